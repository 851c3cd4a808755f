//! One submission's work: a run, or a slash command that may take time or ask.

use crate::agent::native::compaction::Compactor;
use crate::agent::native::connect::connect;
use crate::agent::native::flow::{self, Flow};
use crate::agent::native::turn_loop::{self as run, Course};
use crate::agent::native::{inline_edit, skills};
use crate::chat::inbox::Inbox;
use crate::chat::opening as chats;
use crate::commands::{self, Slash};
use crate::commands::{
    diff as changes, memory, rewind, select_model as choosing, servers, skill_creator, symbols,
    trust as trusting, usage as accounts,
};
use crate::gate::Gate;
use crate::log::{ChatLog, Store};
use crate::protocol::{Attachment, Event, Level, Named, Outcome, Prompt, refuse};
use anyhow::Result;
use std::sync::Arc;

pub struct Job {
    pub gate: Gate,
    pub store: Arc<Store>,
    pub inbox: Inbox,
    pub gates: crate::rest::Gates,
}

pub enum Ended {
    Ran(Outcome),
    Switched(Box<ChatLog>),
    /// The settings have changed; the prompt, if any, is to be tried with the new ones.
    Reconfigured(Option<Box<Prompt>>),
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
        let needs_server = matches!(
            command,
            Some((Slash::Retry | Slash::Compact | Slash::Models | Slash::Model | Slash::Setup, _))
        );
        if (needs_model || needs_server) && gate.config.trust.doubt().is_some() {
            if trusting::ask(gate).await? {
                return Ok(Ended::Reconfigured(Some(Box::new(prompt))));
            }
            gate.config.trust.ensure_settled()?;
        }
        if needs_model && !gate.config.is_set_up() && choosing::set_up(gate, "").await? {
            return Ok(Ended::Reconfigured(Some(Box::new(prompt))));
        }
        if prompt.focus.on_definition {
            symbols::select_definition(gate, &mut prompt.focus).await?;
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
                    Some(skill) => vec![skills::invoke(gate, skill)],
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
            Slash::Symbols => symbols::symbols(gate, argument).await?,
            Slash::SkillCreator => skill_creator::create(gate).await?,
            Slash::Task(task) => {
                prompt.text = format!("{} {argument}", task.request).trim_end().to_owned();
                return run::start(self, prompt, instructions(task.instructions), Course::Free)
                    .await
                    .map(Ended::Ran);
            }
            Slash::InlineEdit if argument.is_empty() && gate.workspace.editor.is_some() => {
                gate.link.remark(
                    Level::Info,
                    "Say what to change in the last selection, or else the definition at the cursor.",
                );
                gate.link.emit(Event::Draft { text: "/inline-edit ".to_owned() });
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
            Slash::Cancel(name) if gate.chat.state().is_in(name) => flow::leave(gate),
            Slash::Cancel(name) => refuse!("No /{name} is under way."),
            Slash::Workflow(name)
                if argument.is_empty() && prompt.piped.is_empty() && gate.chat.state().is_in(name) =>
            {
                return run::retry(self).await.map(Ended::Ran);
            }
            Slash::Workflow(name) => {
                gate.config.endpoint()?;
                let workflow = crate::workflows::named(name).expect("the table names a workflow");
                let flow = Flow::begin(gate, workflow, argument, &prompt).await?;
                return run::start(self, prompt, Vec::new(), Some(flow).into()).await.map(Ended::Ran);
            }
            Slash::Retry => {
                skills::stay_strict(gate);
                return run::retry(self).await.map(Ended::Ran);
            }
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
            Slash::Resume => {
                if let Some(chat) = chats::resume(gate, &self.store, argument).await? {
                    return Ok(Ended::Switched(Box::new(chat)));
                }
            }
            Slash::Trust => return trusting::trust(gate, argument).await.map(|()| Ended::Reconfigured(None)),
            Slash::Memory => return Ok(Ended::Ran(memory::memory(gate, argument).await)),
            Slash::Rewind => return rewind::rewind(gate, argument).await.map(|()| Ended::Reconfigured(None)),
            Slash::Diff => changes::list_changes(gate).await?,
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
        let labels = T::ALL.iter().map(|row| format!("{}: {}", row.1, row.2));
        Some(T::ALL[self.gate.pick(title, labels).await?].0)
    }
}
