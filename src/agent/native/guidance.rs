//! Keeping the model's standing guidance current. A change is appended, so earlier requests stay a prefix.

use crate::changes::ledger::Author;
use crate::chat::{Purpose, Run};
use crate::config::instructions;
use crate::hooks::Moment;
use crate::prompt::{self, tagged};
use crate::protocol::{Cause, Entry, Level, ModelChoice};

pub const PHASE: &str = "phase";
const SESSION_START: &str = "session_start";

pub async fn at_start(run: &Run) {
    note_server(run);
    standing(run);
    if run.chat().purpose() == Purpose::Conversation {
        session_start(run).await;
        crate::afterwards::tell_of_edits_so_far(run.chat()).await;
    }
}

/// Notes where the chat's requests are about to go.
fn note_server(run: &Run) {
    let provider = run.config().settings.provider.clone();
    let choice = ModelChoice { provider, model: run.config().model().unwrap_or_default() };
    if run.log().state().served.as_ref() != Some(&choice) {
        run.log().append(Entry::Served { choice });
    }
}

/// All that needs no hook.
pub fn standing(run: &Run) {
    let root = &run.workspace().folders.root;
    let mut environment = format!(
        "Project root: {}. Paths are relative to it. System: {}.",
        root.display(),
        std::env::consts::OS
    );
    let working = &run.config().sources.directory;
    if working != root {
        environment.push_str(&format!(" The user started in {}.", run.workspace().name(working)));
    }
    brief(run, "environment", &environment);

    let mut rules = Vec::new();
    let mut memory = String::new();
    for file in instructions::load(run.config(), &run.policy()) {
        match file {
            Ok(file) if file.name.eq_ignore_ascii_case(crate::tools::MEMORY_FILE) => memory = file.text,
            Ok(file) => rules.push(format!("From {}:\n{}", file.name, file.text)),
            Err(why) => run.link().remark(Level::Warning, why),
        }
    }
    if rules.len() > 1 {
        rules.push("Where these differ, the later one wins.".to_owned());
    }
    brief(run, "instructions", &run.masked(&rules.join("\n\n")));
    brief(run, "memory", &run.masked(&memory));
    brief(run, "user_instructions", run.config().settings.system_prompt.as_deref().unwrap_or_default());
    each_turn(run);
}

pub fn each_turn(run: &Run) {
    let persona = run.log().state().persona.unwrap_or(run.config().settings.persona);
    brief(run, "persona", prompt::persona(persona));
    brief(run, "mode", prompt::mode(run.mode()));
    if run.log().state().stage().is_none() {
        brief(run, PHASE, "");
    }
}

async fn session_start(run: &Run) {
    if run.log().state().briefing(SESSION_START).is_some() {
        return;
    }
    if !run.config().hooks.has(Moment::SessionStart) {
        return;
    }
    let hook = run.config().hooks.run(Moment::SessionStart, None, run.environment(), &run.signals().stop);
    let recorded = Box::pin(run.recording(Author::of(Cause::Hook), hook));
    let text = match run.watching_for_secrets(recorded).await.flatten() {
        Ok(None) => return,
        Ok(Some(output)) if output.is_empty() => output,
        Ok(Some(output)) => tagged(SESSION_START, "", &run.masked(&output)),
        Err(error) => {
            run.link().remark(Level::Warning, run.masked(&format!("A hook failed. {error:#}")));
            String::new()
        }
    };
    // Logged even when empty: that is how a resumed chat knows that the hook has run.
    run.log().append(Entry::Briefing { topic: SESSION_START.to_owned(), text });
}

pub fn brief(run: &Run, topic: &str, body: &str) {
    let text = tagged(topic, "", if body.is_empty() { "This no longer applies." } else { body });
    let is_news = run.log().state().briefing(topic).map_or(!body.is_empty(), |told| told != text);
    if is_news {
        run.log().append(Entry::Briefing { topic: topic.to_owned(), text });
    }
}
