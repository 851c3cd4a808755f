//! What would have made a question needless, in the command line's terms.

use crate::protocol::Remedy;

pub fn worded(remedy: &Remedy) -> String {
    match remedy {
        Remedy::Nothing => String::new(),
        Remedy::Permission { rules, is_plain_edit } => permission(rules, *is_plain_edit),
        Remedy::Presence => "a terminal or the editor".to_owned(),
        Remedy::Bypass => "--yolo".to_owned(),
        Remedy::Trust => "`misar trust` or --trust".to_owned(),
        Remedy::UsualModel => "`misar models --use NAME`, or MISAR_PROVIDER".to_owned(),
        Remedy::Settings => "the settings".to_owned(),
        Remedy::WrittenSkill => "a terminal, or write the file yourself".to_owned(),
        Remedy::MoreReadOnlyTurns => "a higher `maxReadOnlyTurns`, or 0".to_owned(),
        Remedy::WritingMode => "a second run with --continue and another --mode".to_owned(),
        Remedy::Workflow(name) => format!("-c --yolo -p /{name}"),
    }
}

fn permission(rules: &[String], is_plain_edit: bool) -> String {
    let flags = if is_plain_edit { "--mode acceptEdits or --yolo" } else { "--yolo" };
    if rules.is_empty() {
        return flags.to_owned();
    }
    format!("{flags}, or {} under permissions.allow", serde_json::json!(rules))
}
