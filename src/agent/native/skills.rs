//! Skills in a chat: invoked, or brought in by what the agent touches.

use crate::gate::Gate;
use crate::prompt::tagged;
use crate::protocol::{Attachment, Entry};
use crate::skills::{Skill, SkillPermissions};

const MOST_PER_EVENT: usize = 3;
const BYTES_PER_TURN: usize = 18 << 10;

fn topic(skill: &Skill) -> String {
    format!("skill {}", skill.trigger)
}

fn text(gate: &Gate, skill: &Skill) -> String {
    let folder = skill.file.parent().map(|folder| gate.workspace.name(folder)).unwrap_or_default();
    gate.masked(&tagged("skill", &format!("name={:?} folder={folder:?}", skill.name), &skill.body))
}

/// Sets the run's permissions, and gives what goes in front of the user's text.
pub fn invoke(gate: &Gate, skill: &Skill) -> Attachment {
    *gate.permissions.lock().unwrap() = skill.permissions;
    // An empty briefing marks it as given, so that it does not also bring itself in.
    gate.chat.append(Entry::Briefing { topic: topic(skill), text: String::new() });
    Attachment {
        label: format!("skill {}", crate::text::clip::headline(&skill.name, 80)),
        text: text(gate, skill),
        ..Attachment::default()
    }
}

/// A run that is taken up again is as strict as the skill that began it.
pub fn stay_strict(gate: &Gate) {
    let state = gate.chat.state();
    let Some((trigger, _)) = state.messages().last().and_then(crate::commands::split) else { return };
    let is_strict = |skill: &Skill| {
        skill.trigger.eq_ignore_ascii_case(trigger) && skill.permissions == SkillPermissions::Strict
    };
    if gate.config.skills.iter().any(is_strict) {
        *gate.permissions.lock().unwrap() = SkillPermissions::Strict;
    }
}

/// Adds the skills that fit what has been touched since the last turn, each once a chat.
pub fn inject(gate: &Gate) {
    let mut room = BYTES_PER_TURN;
    for touch in std::mem::take(&mut *gate.touched.lock().unwrap()) {
        gate.heed_strict_skills(&touch);
        let mut skills: Vec<&Skill> = gate
            .config
            .skills
            .iter()
            .filter(|skill| touch.fits(skill))
            .filter(|skill| gate.chat.state().briefing(&topic(skill)).is_none())
            .collect();
        skills.sort_by(|a, b| a.priority.total_cmp(&b.priority));
        let affordable =
            |skill: &&Skill| room.checked_sub(skill.body.len()).map(|left| room = left).is_some();
        for skill in skills.into_iter().filter(affordable).take(MOST_PER_EVENT) {
            gate.chat.append(Entry::Briefing { topic: topic(skill), text: text(gate, skill) });
        }
    }
}
