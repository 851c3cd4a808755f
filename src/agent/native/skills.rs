//! Skills in a chat: invoked, or brought in by what the agent touches.

use crate::chat::Run;
use crate::prompt::tagged;
use crate::protocol::{Attachment, Entry, commands};
use crate::skills::{Skill, SkillPermissions};

const MOST_PER_EVENT: usize = 3;
const BYTES_PER_TURN: usize = 18 << 10;

fn topic(skill: &Skill) -> String {
    format!("skill {}", skill.trigger)
}

fn text(run: &Run, skill: &Skill) -> String {
    let folder = skill.file.parent().map(|folder| run.workspace().name(folder)).unwrap_or_default();
    run.masked(&tagged("skill", &format!("name={:?} folder={folder:?}", skill.name), &skill.body))
}

/// Sets the run's permissions, and gives what goes in front of the user's text.
pub fn invoke(run: &Run, skill: &Skill) -> Attachment {
    run.set_skill_permissions(skill.permissions);
    // An empty briefing marks it as given, so that it does not also bring itself in.
    run.log().append(Entry::Briefing { topic: topic(skill), text: String::new() });
    Attachment {
        label: format!("skill {}", crate::text::clip::headline(&skill.name, 80)),
        text: text(run, skill),
        ..Attachment::default()
    }
}

/// A run that is taken up again is as strict as the skill that began it.
pub fn stay_strict(run: &Run) {
    let state = run.log().state();
    let Some(typed) = state.messages().last().and_then(commands::split) else { return };
    let is_strict = |skill: &Skill| {
        skill.trigger.eq_ignore_ascii_case(typed.name) && skill.permissions == SkillPermissions::Strict
    };
    if run.config().skills.iter().any(is_strict) {
        run.set_skill_permissions(SkillPermissions::Strict);
    }
}

/// Adds the skills that fit what has been touched since the last turn, each once a chat.
pub fn inject(run: &Run) {
    let mut room = BYTES_PER_TURN;
    for touch in run.take_touches() {
        run.heed_strict_skills(&touch);
        let mut skills: Vec<&Skill> = run
            .config()
            .skills
            .iter()
            .filter(|skill| touch.fits(skill))
            .filter(|skill| run.log().state().briefing(&topic(skill)).is_none())
            .collect();
        skills.sort_by(|a, b| a.priority.total_cmp(&b.priority));
        let mut added = 0;
        for skill in skills {
            if added == MOST_PER_EVENT || skill.body.len() > room {
                continue;
            }
            added += 1;
            room -= skill.body.len();
            run.log().append(Entry::Briefing { topic: topic(skill), text: text(run, skill) });
        }
    }
}
