//! `/help`.

use super::row::at_once;
use super::{Call, Ended, Row, table};
use crate::text::clip;
use anyhow::Result;

pub const ROWS: &[Row] =
    &[Row::new("help", "", "list these commands", |call| Box::pin(help(call))).timed(at_once)];

async fn help(call: Call) -> Result<Ended> {
    let line =
        |command: &str, about: &str| format!("- `/{}` {}\n", command.trim_end(), clip::headline(about, 200));
    let mut lines: String =
        table().map(|row| line(&format!("{} {}", row.name, row.argument), row.about)).collect();
    // Help is most needed when the settings are broken.
    if let Ok(run) = call.run().await {
        for skill in run.config().skills.iter() {
            lines += &line(&skill.trigger, &skill.description);
        }
    }
    call.report(format!("{lines}\n`@path` attaches a file or folder. `:help misar` has the rest."))
}

#[test]
fn the_generated_list_in_the_help_is_current() {
    let line = |row: &Row| format!("    /{:<21}{}\n", format!("{} {}", row.name, row.argument), row.about);
    crate::generated::check_list("*misar-slash*", table().map(line).collect());
}
