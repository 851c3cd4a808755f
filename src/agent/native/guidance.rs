//! Keeping the model's standing guidance current. A change is appended, so earlier requests stay a prefix.

use crate::config::instructions;
use crate::gate::Gate;
use crate::hooks::Moment;
use crate::prompt::{self, tagged};
use crate::protocol::{Entry, Level};

pub const PHASE: &str = "phase";
const SESSION_START: &str = "session_start";

pub async fn at_start(gate: &Gate) {
    crate::chat::opening::note_server(gate);
    standing(gate);
    session_start(gate).await;
}

/// All that needs no hook.
pub fn standing(gate: &Gate) {
    let root = &gate.workspace.folders.root;
    let mut environment = format!(
        "Project root: {}. Paths are relative to it. System: {}.",
        root.display(),
        std::env::consts::OS
    );
    if let Some(working) = std::env::current_dir().ok().filter(|working| working != root) {
        environment.push_str(&format!(" The user started in {}.", gate.workspace.name(&working)));
    }
    brief(gate, "environment", &environment);

    let (mut rules, mut memory) = (Vec::new(), String::new());
    for file in instructions::load(&gate.config, &gate.policy()) {
        match file {
            Ok(file) if file.name.eq_ignore_ascii_case(crate::tools::MEMORY_FILE) => memory = file.text,
            Ok(file) => rules.push(format!("From {}:\n{}", file.name, file.text)),
            Err(why) => gate.link.remark(Level::Warning, why),
        }
    }
    if rules.len() > 1 {
        rules.push("Where these differ, the later one wins.".to_owned());
    }
    brief(gate, "instructions", &gate.masked(&rules.join("\n\n")));
    brief(gate, "memory", &gate.masked(&memory));
    brief(gate, "user_instructions", gate.config.settings.system_prompt.as_deref().unwrap_or_default());
    each_turn(gate);
}

pub fn each_turn(gate: &Gate) {
    let persona = gate.chat.state().persona.unwrap_or(gate.config.settings.persona);
    brief(gate, "persona", prompt::persona(persona));
    brief(gate, "mode", prompt::mode(gate.mode()));
    if gate.chat.state().stage().is_none() {
        brief(gate, PHASE, "");
    }
}

async fn session_start(gate: &Gate) {
    if gate.chat.state().briefing(SESSION_START).is_some() {
        return;
    }
    if !gate.config.hooks.has(Moment::SessionStart) {
        return;
    }
    let hook = gate.config.hooks.run(Moment::SessionStart, None, &gate.environment, &gate.signals.stop);
    let text = match gate.watching_for_secrets(hook).await {
        Ok(None) => return,
        Ok(Some(output)) if output.is_empty() => output,
        Ok(Some(output)) => tagged(SESSION_START, "", &gate.masked(&output)),
        Err(error) => {
            gate.link.remark(Level::Warning, gate.masked(&format!("A hook failed. {error:#}")));
            String::new()
        }
    };
    // Logged even when empty: that is how a resumed chat knows that the hook has run.
    gate.chat.append(Entry::Briefing { topic: SESSION_START.to_owned(), text });
}

pub fn brief(gate: &Gate, topic: &str, body: &str) {
    let text = tagged(topic, "", if body.is_empty() { "This no longer applies." } else { body });
    let is_news = gate.chat.state().briefing(topic).map_or(!body.is_empty(), |told| told != text);
    if is_news {
        gate.chat.append(Entry::Briefing { topic: topic.to_owned(), text });
    }
}
