//! One submission's work: a run, or a slash command that may take time or ask.

use super::compaction::Compactor;
use super::connect::connect;
use super::flow::{self, Flow};
use super::run::Course;
use super::{accounts, choosing, inline_edit, rewind, run, servers, skilled};
use crate::commands::{self, Slash};
use crate::config::{instructions, trust};
use crate::gate::{Gate, Terms};
use crate::protocol::Attachment;
use crate::protocol::{
    Choice, Entry, Event, Level, Link, Named, Outcome, Prompt, Question, QuestionKind, ToolState, refuse,
};
use crate::session::{Chat, Store};
use crate::text::{clip, count};
use crate::tools::{MEMORY_FILE, SaveMemory};
use anyhow::Result;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

const MOST_LISTED_CHATS: usize = 200;

/// Submissions that wait their turn.
#[derive(Clone)]
pub struct Inbox {
    prompts: Arc<Mutex<VecDeque<Prompt>>>,
    link: Arc<Link>,
}

pub struct Job {
    pub gate: Gate,
    pub store: Arc<Store>,
    pub inbox: Inbox,
    pub gates: crate::rest::Gates,
}

pub enum Ended {
    Ran(Outcome),
    Switched(Box<Chat>),
    /// The settings have changed; the prompt, if any, is to be tried with the new ones.
    Reconfigured(Option<Box<Prompt>>),
}

impl Inbox {
    pub fn new(link: Arc<Link>) -> Self {
        Self { prompts: Arc::default(), link }
    }

    pub fn push(&self, prompt: Prompt, will_wait: bool) {
        self.prompts.lock().unwrap().push_back(prompt);
        if will_wait {
            self.announce();
        }
    }

    pub fn push_first(&self, prompt: Prompt) {
        self.prompts.lock().unwrap().push_front(prompt);
    }

    pub fn next(&self) -> Option<Prompt> {
        self.take_if(|_| true)
    }

    /// The next submission, if it is a plain message that can join a run.
    pub fn next_message(&self) -> Option<Prompt> {
        self.take_if(|prompt| commands::parse(&prompt.text).is_none())
    }

    pub fn is_empty(&self) -> bool {
        self.prompts.lock().unwrap().is_empty()
    }

    /// Returns all that waits to the user's input.
    pub fn hand_back(&self) {
        while let Some(prompt) = self.next() {
            self.link.emit(Event::Unsent { text: prompt.text });
        }
    }

    fn take_if(&self, wanted: impl Fn(&Prompt) -> bool) -> Option<Prompt> {
        let prompt = self.prompts.lock().unwrap().pop_front_if(|prompt| wanted(prompt))?;
        self.announce();
        Some(prompt)
    }

    fn announce(&self) {
        let prompts = self.prompts.lock().unwrap();
        self.link
            .emit(Event::Queued { messages: prompts.iter().map(|prompt| prompt.text.clone()).collect() });
    }
}

impl Job {
    pub async fn perform(self, prompt: Prompt) -> Result<Ended> {
        let (text, unprompted) = (prompt.text.clone(), prompt.unprompted);
        let ended = self.dispatch(prompt).await;
        if unprompted {
            return ended;
        }
        // A run reports its own failures, so an error here means that the text got nowhere.
        ended.inspect_err(|_| self.gate.link.emit(Event::Unsent { text }))
    }

    async fn dispatch(&self, mut prompt: Prompt) -> Result<Ended> {
        let (gate, text) = (&self.gate, prompt.text.clone());
        let command = commands::parse(&text);
        let needs_model = matches!(
            command,
            None | Some((Slash::Task(_) | Slash::InlineEdit | Slash::Workflow(_) | Slash::Other, _))
        );
        if needs_model && !gate.config.is_set_up() && choosing::set_up(gate, "").await? {
            return Ok(Ended::Reconfigured(Some(Box::new(prompt))));
        }
        if prompt.focus.on_definition {
            super::lookup::select_definition(gate, &mut prompt.focus).await?;
        }
        let Some((slash, argument)) = command else {
            return run::start(self, prompt, Vec::new(), Flow::resume(gate).await?.into())
                .await
                .map(Ended::Ran);
        };
        let instructions = |text| {
            vec![Attachment { text: crate::prompt::tagged("task", "", text), ..Attachment::default() }]
        };
        match slash {
            Slash::Other => {
                let name = commands::split(&text).unwrap_or_default().0.to_lowercase();
                // Before a skill is marked as given, make sure that the run can start.
                gate.config.endpoint()?;
                let preface = match gate.config.skills.iter().find(|skill| skill.trigger == name) {
                    Some(skill) => vec![skilled::invoke(gate, skill)],
                    None if name.starts_with(crate::mcp::PREFIX) => {
                        servers::prompt(gate, &name, argument).await?
                    }
                    None => Vec::new(),
                };
                return run::start(self, prompt, preface, Course::Free).await.map(Ended::Ran);
            }
            Slash::Mcp => {
                gate.link.emit(Event::Report { text: servers::command(gate, &self.gates, argument).await? })
            }
            Slash::Symbols => super::lookup::symbols(gate, argument).await?,
            Slash::SkillCreator => skilled::create(gate).await?,
            Slash::Task(task) => {
                prompt.text = format!("{} {argument}", task.request).trim_end().to_owned();
                return run::start(self, prompt, instructions(task.instructions), Course::Free)
                    .await
                    .map(Ended::Ran);
            }
            Slash::InlineEdit => {
                prompt.text = argument.to_owned();
                let target = inline_edit::Target::of(gate, &mut prompt).await?;
                return run::start(
                    self,
                    prompt,
                    instructions(crate::prompt::INLINE_EDIT),
                    Course::InlineEdit(target),
                )
                .await
                .map(Ended::Ran);
            }
            Slash::Workflow(name) => {
                let is_under_way = gate.chat.state().stage().is_some_and(|stage| stage.workflow == name);
                match (argument, crate::workflows::named(name)) {
                    (word, _) if word.eq_ignore_ascii_case("cancel") && is_under_way => flow::leave(gate),
                    (word, _) if word.eq_ignore_ascii_case("cancel") => refuse!("No /{name} is under way."),
                    ("", _) if is_under_way && prompt.piped.is_empty() => {
                        return run::retry(self).await.map(Ended::Ran);
                    }
                    (_, workflow) => {
                        gate.config.endpoint()?;
                        let flow = Flow::begin(
                            gate,
                            workflow.expect("the table names a workflow"),
                            argument,
                            &prompt,
                        )
                        .await?;
                        return run::start(self, prompt, Vec::new(), Some(flow).into()).await.map(Ended::Ran);
                    }
                }
            }
            Slash::Retry => return run::retry(self).await.map(Ended::Ran),
            Slash::Models | Slash::Model | Slash::Setup => {
                match slash {
                    Slash::Setup => choosing::set_up(gate, argument).await?,
                    Slash::Model if !argument.is_empty() => {
                        choosing::switch(gate, choosing::named(gate, argument)?).await?
                    }
                    _ => choosing::browse(gate, argument).await?,
                };
                return Ok(Ended::Reconfigured(None));
            }
            Slash::Compact => {
                let endpoint = &connect(gate, &gate.config, gate.config.endpoint()?).await?;
                Compactor { gate, endpoint }.on_request(argument).await?;
            }
            Slash::Context => gate.link.emit(Event::Report { text: accounts::context(gate)? }),
            Slash::New => return Ok(Ended::Switched(Box::new(self.store.create()))),
            Slash::Resume => return self.resume(argument).await,
            Slash::Trust => return self.trust(argument).await,
            Slash::Memory => return self.memory(argument).await,
            Slash::Rewind => return rewind::rewind(gate, argument).await.map(|()| Ended::Reconfigured(None)),
            Slash::Diff => rewind::list_changes(gate).await?,
            Slash::Mode => {
                self.pick("Permission mode").await.into_iter().for_each(|mode| gate.switch_mode(mode))
            }
            Slash::Persona => {
                self.pick("Persona").await.into_iter().for_each(|persona| gate.switch_persona(persona))
            }
            Slash::Help | Slash::Cost | Slash::Enter(_) => refuse!("One command at a time, please."),
        }
        Ok(Ended::Ran(Outcome::Finished))
    }

    async fn pick<T: Named>(&self, title: &str) -> Option<T> {
        let question = Question::picker(title, T::ALL.iter().map(|row| format!("{}: {}", row.1, row.2)));
        Some(T::ALL[self.gate.link.ask(question, &self.gate.signals).await.choice?].0)
    }

    async fn resume(&self, id: &str) -> Result<Ended> {
        let mut id = id.to_owned();
        if id.is_empty() {
            let chats: Vec<_> = self
                .store
                .list()
                .filter(|chat| chat.id != self.gate.chat.id)
                .take(MOST_LISTED_CHATS)
                .collect();
            if chats.is_empty() {
                self.gate.link.remark(Level::Info, "This project has no other chats.");
                return Ok(Ended::Ran(Outcome::Finished));
            }
            let labels = chats
                .iter()
                .map(|chat| format!("{} · {} · {}", clip::headline(&chat.title, 60), ago(chat.age), chat.id));
            match self
                .gate
                .link
                .ask(Question::picker("Resume a chat", labels), &self.gate.signals)
                .await
                .choice
            {
                Some(choice) => id.clone_from(&chats[choice].id),
                None => return Ok(Ended::Ran(Outcome::Finished)),
            }
        }
        if id == self.gate.chat.id {
            return Ok(Ended::Ran(Outcome::Finished));
        }
        Ok(Ended::Switched(Box::new(self.store.open_or_copy(&id)?)))
    }

    async fn trust(&self, argument: &str) -> Result<Ended> {
        let Gate { config, link, signals, .. } = &self.gate;
        let (trust, root) = (&config.trust, config.sources.folders.root.display());
        match argument {
            "revoke" => {
                trust::revoke(&config.sources)?;
                link.remark(Level::Info, "This project is no longer trusted.");
            }
            "" if !trust.has_wishes() => {
                link.remark(Level::Info, "This project asks for nothing that needs trust.")
            }
            "" if trust.is_complete() && !trust.has_untrusted_launch_file() => {
                link.emit(Event::Report {
                    text: format!("Trusted; `/trust revoke` takes that back.\n\n{}", trust.description()),
                });
            }
            "" => {
                let question = Question {
                    kind: QuestionKind::Offer,
                    title: format!("Trust {root}?"),
                    body: trust.description(),
                    reason: "hooks and servers run as you, and these settings change what the agent may do and where your code goes".to_owned(),
                    choices: vec![Choice::new('y', "trust all of this, until it changes")],
                    remedy: "`misar trust` or --trust".to_owned(),
                    ..Question::default()
                };
                if link.ask(question, signals).await.choice.is_none() {
                    return Ok(Ended::Ran(Outcome::Finished));
                }
                trust.grant()?;
                link.remark(Level::Info, "This project is trusted. `/trust revoke` takes that back.");
            }
            _ => refuse!("/trust takes nothing, or `revoke`."),
        }
        Ok(Ended::Reconfigured(None))
    }

    async fn memory(&self, fact: &str) -> Result<Ended> {
        let gate = &self.gate;
        if !fact.is_empty() {
            let result =
                gate.pass("", Box::new(SaveMemory { text: fact.to_owned() }), Terms::Unreviewed).await;
            let outcome = if result.state == ToolState::Done { Outcome::Finished } else { Outcome::Failed };
            gate.chat.append(Entry::ToolResult(result));
            return Ok(Ended::Ran(outcome));
        }
        let files: Vec<_> = instructions::load(&gate.config, &gate.policy()).into_iter().flatten().collect();
        let names: String = files
            .iter()
            .map(|file| format!("- {} ({})\n", file.name, count(file.text.lines().count(), "line")))
            .collect();
        let memory = files.iter().find(|file| file.name.eq_ignore_ascii_case(MEMORY_FILE));
        let text = [
            if files.is_empty() {
                "There are no instruction files. `/init` writes one.\n".to_owned()
            } else {
                format!("Instructions; later ones win:\n{names}")
            },
            memory.map_or("Nothing is remembered yet. `/memory FACT` adds a fact.".to_owned(), |file| {
                file.text.clone()
            }),
        ];
        gate.link.emit(Event::Report { text: text.join("\n") });
        Ok(Ended::Ran(Outcome::Finished))
    }
}

fn ago(age: Duration) -> String {
    match age.as_secs() as usize / 60 {
        0 => "just now".to_owned(),
        minutes @ ..60 => format!("{} ago", count(minutes, "minute")),
        minutes @ ..2880 => format!("{} ago", count(minutes / 60, "hour")),
        minutes => format!("{} ago", count(minutes / 1440, "day")),
    }
}
