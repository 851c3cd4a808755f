//! The one way from a tool call to its effect: decide, hook, ask, recheck, apply, hook, log.

mod approval;
mod debugging;
mod disk;
mod editing;
mod external;
mod offering;
mod preview;
mod recovery;
mod review;
mod running;
mod staging;
pub mod writer;

use crate::config::Config;
use crate::hooks::{self, Moment};
use crate::mcp::{self, Hub};
use crate::policy::{Access, Policy, Request, Rule, Verdict};
use crate::process::Environment;
use crate::protocol::{
    Answer, Detail, Entry, Event, Level, Link, Mode, Persona, Question, Signals, ToolCall, ToolResult,
};
use crate::session::Chat;
use crate::skills::Rigour;
use crate::text::{clip, masked};
use crate::tools::{self, Action, Call, Context};
use crate::workspace::Workspace;
use anyhow::{Result, anyhow, ensure};
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

/// What the user has allowed for one chat. It is not stored.
#[derive(Default)]
pub struct Grants {
    rules: Vec<Rule>,
    /// Whole calls, for those that no rule can describe.
    calls: HashSet<String>,
}

/// Everything that one job works with.
pub struct Gate {
    pub link: Arc<Link>,
    pub workspace: Arc<Workspace>,
    pub symbols: Arc<crate::symbols::Index>,
    pub chat: Arc<Chat>,
    pub config: Arc<Config>,
    pub grants: Arc<Mutex<Grants>>,
    pub signals: Signals,
    pub environment: Environment,
    pub shell: String,
    pub hub: Arc<Hub>,
    pub debugger: Arc<crate::debug::Debugger>,
    /// What this run's skills say about permissions.
    pub rigour: Mutex<Rigour>,
    /// What has been touched since skills were last matched against it.
    pub touched: Mutex<Vec<Touch>>,
}

/// One call or message: its files, from the project's root, and its commands.
#[derive(Default)]
pub struct Touch {
    pub paths: Vec<String>,
    pub commands: Vec<String>,
}

/// How a caller narrows or eases the chat's mode for one call.
#[derive(Clone, Copy, PartialEq)]
pub enum Terms {
    Usual,
    ReadOnly,
    Unreviewed,
    /// Edits are collected for one review, and nothing else may change.
    Staging,
    /// Only tests may change.
    TestsOnly,
    /// The caller speaks for the user, so what would ask is allowed.
    Approved,
}

/// One call on its way through.
struct Passage<'a> {
    id: &'a str,
    label: String,
    call: &'a dyn Call,
    request: Request,
    terms: Terms,
}

impl Gate {
    pub fn mode(&self) -> Mode {
        self.chat.state().mode.unwrap_or(self.config.settings.permission_mode)
    }

    pub fn switch_mode(&self, mode: Mode) {
        if mode != self.mode() {
            self.chat.append(Entry::Mode { mode: Some(mode) });
            self.announce();
        }
    }

    pub fn switch_persona(&self, persona: Persona) {
        self.chat.append(Entry::Persona { persona: Some(persona) });
        self.announce();
    }

    /// Tells the frontend which settings are in force.
    pub fn announce(&self) {
        let state = self.chat.state();
        self.link.emit(Event::Profile(self.config.profile(&state)));
    }

    pub async fn ask(&self, question: Question) -> Answer {
        self.link.ask(question, &self.signals).await
    }

    pub async fn pick(&self, title: &str, labels: impl IntoIterator<Item = String>) -> Option<usize> {
        self.ask(Question::picker(title, labels)).await.choice
    }

    pub fn policy(&self) -> Policy {
        let (mode, rigour) = (self.mode(), *self.rigour.lock().unwrap());
        let mode = if rigour == Rigour::Unrestricted && !mode.is_read_only() {
            Mode::BypassPermissions
        } else {
            mode
        };
        Policy {
            strict: rigour == Rigour::Strict,
            ..self.config.policy(mode, &self.grants.lock().unwrap().rules)
        }
    }

    pub fn context(&self) -> Context<'_> {
        let Self { workspace, symbols, chat, environment, shell, signals, .. } = self;
        Context {
            workspace,
            symbols,
            policy: Arc::new(self.policy()),
            chat,
            environment,
            shell,
            signals,
            launch_file: self.config.trust.launch_file(),
        }
    }

    pub fn masked(&self, text: &str) -> String {
        masked(text, self.config.secrets().iter().map(String::as_str))
    }

    /// The result of a model's call, whatever is wrong with it.
    pub async fn call(&self, call: &ToolCall, terms: Terms) -> ToolResult {
        match self.parse(call) {
            Ok(parsed) => self.pass(&call.id, parsed, terms).await,
            Err(error) => ToolResult {
                id: call.id.clone(),
                label: clip::headline(&call.name, 60),
                ..ToolResult::failed(&error)
            },
        }
    }

    fn parse(&self, call: &ToolCall) -> Result<Box<dyn Call>> {
        if !call.name.starts_with(mcp::PREFIX) {
            let parsed = tools::parse(&call.name, &call.arguments)?;
            ensure!(self.offers(parsed.spec().needs), "there is no tool `{}` here", call.name);
            return Ok(parsed);
        }
        let Some(route) = self.hub.tools().into_iter().find(|route| route.name == call.name) else {
            let mut servers = self.hub.states().into_iter().map(|(server, _)| server);
            let server = servers.find(|server| {
                call.name.starts_with(&format!("{}{}__", mcp::PREFIX, mcp::sanitised(server)))
            });
            server.map(|server| self.hub.running(&server)).transpose()?;
            anyhow::bail!("there is no tool `{}`", call.name);
        };
        Ok(Box::new(tools::External { route, arguments: tools::object(&call.arguments)? }))
    }

    pub async fn pass(&self, id: &str, mut call: Box<dyn Call>, terms: Terms) -> ToolResult {
        let cx = self.context();
        let completed = call.fill_defaults(&cx).await;
        let argument = call.argument();
        // Models like absolute paths; readers do not need the root each time.
        let label =
            self.masked(&call.label().replace(&format!(" {}/", self.workspace.folders.root.display()), " "));
        self.link.emit(Event::Tool { id: id.to_owned(), label: label.clone(), output: String::new() });
        let outcome = async {
            completed?;
            let request = Request { tool: call.name(), argument, accesses: call.touches(&cx)? };
            // On the heap, or every caller's future would carry all that any tool can do.
            Box::pin(
                self.see_through(&Passage { id, label: label.clone(), call: &*call, request, terms }, &cx),
            )
            .await
        };
        let result = outcome.await.unwrap_or_else(|error| ToolResult::failed(&error));
        let (output, summary) = (self.masked(&result.output), self.masked(&result.summary));
        let detail = result.detail.map(|detail| match detail {
            Detail::Diff(diff) => Detail::Diff(self.masked(&diff)),
            other => other,
        });
        ToolResult { id: id.to_owned(), label, output, summary, detail, ..result }
    }

    async fn see_through(&self, passage: &Passage<'_>, cx: &Context<'_>) -> Result<ToolResult> {
        if let Verdict::Deny(reason) = self.decide(passage) {
            return Ok(denied(&reason));
        }
        if let Err(error) = self.hook(Moment::BeforeTool, passage.call, None).await {
            self.link.remark(Level::Warning, self.masked(&format!("Blocked by a hook. {error:#}")));
            return Ok(ToolResult::declined(
                "blocked by a hook",
                format!("A hook blocked this call. {error:#}"),
            ));
        }
        let mut result =
            Box::pin(self.carry_out(passage, cx)).await.unwrap_or_else(|error| ToolResult::failed(&error));
        if result.state != crate::protocol::ToolState::Declined {
            self.note_touch(&passage.request, &result);
        }
        if !passage.call.spec().read_only {
            self.symbols.note_change();
        }
        if let Err(error) =
            self.hook(Moment::AfterTool, passage.call, Some(&self.masked(&result.output))).await
        {
            self.link.remark(Level::Warning, self.masked(&format!("A hook failed. {error:#}")));
            result.output.push_str(&format!("\nA hook then failed. {error:#}"));
        }
        Ok(result)
    }

    async fn carry_out(&self, passage: &Passage<'_>, cx: &Context<'_>) -> Result<ToolResult> {
        if passage.call.spec().read_only
            && let Some(refusal) = self.approve(passage, None).await?
        {
            return Ok(refusal);
        }
        let action = self.signals.kill.run_until_cancelled(passage.call.action(cx)).await;
        match action.unwrap_or_else(|| Err(anyhow!("the user stopped it"))) {
            Ok(Action::Done(result)) => Ok(result),
            Ok(Action::Invoke { route }) => self.invoke(passage, &route).await,
            Ok(Action::Debug { order, shown }) => self.debug(passage, order, &shown).await,
            Ok(Action::Change(changes)) if passage.terms == Terms::Staging => {
                self.stage(passage, changes).await
            }
            Ok(Action::Change(changes))
                if passage.terms == Terms::TestsOnly
                    && !changes.iter().all(|change| {
                        crate::symbols::testing::is_to_tests(change, &self.workspace.folders.root)
                    }) =>
            {
                Ok(denied("only tests may change here. If the code is at fault, say so"))
            }
            Ok(Action::Change(changes)) => self.edit(passage, changes).await,
            Ok(Action::Run { programs, shown }) => match self
                .approve(passage, Some(("Run this command?".to_owned(), crate::text::fenced("sh", &shown))))
                .await?
            {
                Some(refusal) => Ok(refusal),
                None => self.squared(Box::pin(self.run(passage, &programs))).await,
            },
            // Why an edit fails can tell what a file holds, so the right to read it comes first.
            Err(error) if !passage.call.spec().read_only => {
                self.approve(&passage.reads_only(), None).await?.ok_or(error)
            }
            Err(error) => Err(error),
        }
    }

    fn note_touch(&self, request: &Request, result: &ToolResult) {
        let mut touch = Touch { paths: result.diffed.clone(), ..Touch::default() };
        for access in &request.accesses {
            match access {
                Access::File(_, place) => touch.paths.push(self.workspace.name(&place.named)),
                Access::Run { line, .. } => touch.commands.extend(line.readings()),
                Access::External { .. } | Access::Concern(_) => {}
            }
        }
        self.touched.lock().unwrap().push(touch);
    }

    fn decide(&self, passage: &Passage) -> Verdict {
        let mut policy = self.policy();
        policy.by_default.writes |= passage.terms == Terms::Unreviewed;
        if passage.terms == Terms::ReadOnly && !passage.call.spec().read_only {
            return Verdict::Deny("nothing may change at this point".to_owned());
        }
        let runs = passage.request.accesses.iter().any(|access| !matches!(access, Access::File(..)));
        if runs && matches!(passage.terms, Terms::Staging | Terms::TestsOnly) {
            return Verdict::Deny("this phase only reads and edits".to_owned());
        }
        match policy.decide(&passage.request) {
            Verdict::Ask { .. } if passage.terms == Terms::Approved => Verdict::Allow,
            Verdict::Ask { .. }
                if !policy.strict && self.grants.lock().unwrap().calls.contains(&passage.identity()) =>
            {
                Verdict::Allow
            }
            verdict => verdict,
        }
    }

    /// While a question was open, links may have moved and the mode may have changed.
    fn recheck(&self, passage: &Passage) -> Result<Option<ToolResult>> {
        let places =
            |accesses: &[Access]| -> HashSet<std::path::PathBuf> {
                accesses
                    .iter()
                    .filter_map(|access| {
                        if let Access::File(_, place) = access { Some(place.real.clone()) } else { None }
                    })
                    .collect()
            };
        let now = places(&passage.call.touches(&self.context())?);
        ensure!(
            now.is_superset(&places(&passage.request.accesses)),
            "a path changed while the user was being asked. Try again"
        );
        Ok(if let Verdict::Deny(reason) = self.decide(passage) { Some(denied(&reason)) } else { None })
    }

    async fn hook(&self, moment: Moment, call: &dyn Call, result: Option<&str>) -> Result<()> {
        if !self.config.hooks.scripts.is_empty() {
            let call = hooks::Call { tool: &call.name(), arguments: &call.arguments(), result };
            self.config.hooks.run(moment, Some(call), &self.environment, &self.signals.kill).await?;
        }
        Ok(())
    }
}

impl Passage<'_> {
    fn identity(&self) -> String {
        format!("{} {}", self.request.tool, self.call.arguments())
    }

    fn reads_only(&self) -> Self {
        let mut request = self.request.clone();
        request.accesses.retain(|access| matches!(access, Access::File(crate::policy::Use::Read, _)));
        Self { request, label: self.label.clone(), ..*self }
    }
}

fn denied(reason: &str) -> ToolResult {
    ToolResult::declined(reason, format!("Not done: {reason}. Do not try to get around this."))
}
