//! The one way from a tool call to its effect: decide, hook, ask, recheck, apply, hook, log.

mod approval;
mod debugging;
mod editing;
mod external;
mod preview;
mod review;
mod running;
mod staging;
mod starring;
mod start_up;

use crate::config::Config;
use crate::exec::Environment;
use crate::hooks::{self, Moment};
use crate::log::ChatLog;
use crate::mcp::{self, Hub};
use crate::policy::{Access, AccessRequest, Policy, Rule, Verdict};
use crate::protocol::{
    Answer, Change, Detail, Entry, Event, Level, Link, Mode, Persona, Question, Signals, ToolCall, ToolResult,
};
use crate::skills::{Skill, SkillPermissions};
use crate::text::clip;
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
    /// The user has answered a question with "accept all edits".
    accepts_edits: bool,
    /// The command that the user has agreed to for the workflow under way.
    pub test_command: Option<String>,
}

/// Everything that one job works with.
pub struct Gate {
    pub link: Arc<Link>,
    pub workspace: Arc<Workspace>,
    pub symbols: Arc<crate::symbols::Index>,
    pub chat: Arc<ChatLog>,
    pub config: Arc<Config>,
    pub grants: Arc<Mutex<Grants>>,
    pub signals: Signals,
    pub environment: Environment,
    pub shell: String,
    pub hub: Arc<Hub>,
    pub debugger: Arc<crate::debug::Debugger>,
    /// What this run's skills say about permissions.
    pub permissions: Mutex<SkillPermissions>,
    /// What has been touched since skills were last matched against it.
    pub touched: Mutex<Vec<Touch>>,
    pub vault: Arc<crate::vault::Vault>,
    pub starring: starring::Starring,
    pub run_unasked: Mutex<start_up::RunUnasked>,
}

/// One call or message: its files, from the project's root, and its commands.
#[derive(Default)]
pub struct Touch {
    pub paths: Vec<String>,
    pub commands: Vec<String>,
}

impl Touch {
    pub fn fits(&self, skill: &Skill) -> bool {
        self.paths.iter().any(|path| skill.fits_path(path))
            || self.commands.iter().any(|command| skill.fits_command(command))
    }
}

/// How a caller narrows or eases the chat's mode for one call.
#[derive(Clone, Copy, PartialEq)]
pub enum CallMode {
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
struct Invocation<'a> {
    id: &'a str,
    label: String,
    call: &'a dyn Call,
    request: AccessRequest,
    call_mode: CallMode,
}

impl Gate {
    pub fn mode(&self) -> Mode {
        match self.chosen_mode() {
            Mode::Default if self.grants.lock().unwrap().accepts_edits => Mode::AcceptEdits,
            mode => mode,
        }
    }

    fn chosen_mode(&self) -> Mode {
        self.chat.state().mode.unwrap_or(self.config.settings.permission_mode)
    }

    pub fn switch_mode(&self, mode: Mode) {
        self.grants.lock().unwrap().accepts_edits = false;
        if mode != self.chosen_mode() {
            self.chat.append(Entry::Mode { mode: Some(mode) });
        }
        self.announce();
    }

    /// The mode `acceptEdits`, as an answer grants it: a reopened chat does not have it.
    pub fn accept_edits_for_now(&self) {
        if self.chosen_mode().is_read_only() {
            self.chat.append(Entry::Mode { mode: Some(Mode::Default) });
        }
        self.grants.lock().unwrap().accepts_edits = true;
        self.announce();
    }

    /// A skill that has lifted the questions did so for its own work, not for the user's next message.
    pub fn end_unrestricted(&self) {
        let mut permissions = self.permissions.lock().unwrap();
        if *permissions == SkillPermissions::Unrestricted {
            *permissions = SkillPermissions::Usual;
        }
    }

    /// A strict skill tightens the rest of any run that touches what it is for.
    pub fn heed_strict_skills(&self, touch: &Touch) {
        if self
            .config
            .skills
            .iter()
            .any(|skill| skill.permissions == SkillPermissions::Strict && touch.fits(skill))
        {
            *self.permissions.lock().unwrap() = SkillPermissions::Strict;
        }
    }

    pub fn switch_persona(&self, persona: Persona) {
        self.chat.append(Entry::Persona { persona: Some(persona) });
        self.announce();
    }

    /// Tells the frontend which settings are in force.
    pub fn announce(&self) {
        let mode = self.mode();
        let state = self.chat.state();
        self.link.emit(Event::Profile(self.config.profile(&state, mode)));
    }

    pub async fn ask(&self, question: Question) -> Answer {
        self.link.ask(question, &self.signals).await
    }

    pub async fn pick(&self, title: &str, labels: impl IntoIterator<Item = String>) -> Option<usize> {
        self.ask(Question::picker(title, labels)).await.choice
    }

    pub fn policy(&self) -> Policy {
        let (mode, permissions) = (self.mode(), *self.permissions.lock().unwrap());
        let mode = if permissions == SkillPermissions::Unrestricted && !mode.is_read_only() {
            Mode::BypassPermissions
        } else {
            mode
        };
        Policy {
            strict: permissions == SkillPermissions::Strict,
            run_unasked: self.run_unasked.lock().unwrap().values().flatten().cloned().collect(),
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

    /// The result of a model's call, whatever is wrong with it.
    pub async fn call(&self, call: &ToolCall, call_mode: CallMode) -> ToolResult {
        match self.parse(call) {
            Ok(parsed) => self.pass(&call.id, parsed, call_mode).await,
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

    pub async fn pass(&self, id: &str, mut call: Box<dyn Call>, call_mode: CallMode) -> ToolResult {
        let cx = self.context();
        let completed = call.fill_defaults(&cx).await;
        let argument = call.subject();
        // Models like absolute paths; readers do not need the root each time.
        let label = call.label().replace(&format!(" {}/", self.workspace.folders.root.display()), " ");
        self.link.emit(Event::Tool { id: id.to_owned(), label: label.clone(), output: String::new() });
        let outcome = async {
            self.config.trust.ensure_settled()?;
            completed?;
            let request = AccessRequest { tool: call.name(), argument, accesses: call.accesses(&cx)? };
            let invocation = Invocation { id, label: label.clone(), call: &*call, request, call_mode };
            // On the heap, or every caller's future would carry all that any tool can do.
            Box::pin(self.see_through(&invocation, &cx)).await
        };
        let result = outcome.await.unwrap_or_else(|error| {
            let failure = ToolResult::failed(&error);
            ToolResult { output: self.masked(&failure.output), ..failure }
        });
        let summary = self.masked(&result.summary);
        let detail = result.detail.map(|detail| match detail {
            Detail::Diff(diff) => Detail::Diff(self.masked(&diff)),
            other => other,
        });
        ToolResult { id: id.to_owned(), label, summary, detail, ..result }
    }

    /// The result's output is starred.
    async fn see_through(&self, invocation: &Invocation<'_>, cx: &Context<'_>) -> Result<ToolResult> {
        let mut touch = self.touch_of(&invocation.request);
        self.heed_strict_skills(&touch);
        if let Verdict::Deny(reason) = self.decide(invocation) {
            return Ok(denied(&reason));
        }
        if self.policy().mode != Mode::BypassPermissions {
            self.find_start_up_files(&invocation.request).await;
        }
        if let Err(error) = self.hook(Moment::BeforeTool, invocation.call, None).await {
            let cause = self.masked(&format!("{error:#}"));
            self.link.remark(Level::Warning, format!("Blocked by a hook. {cause}"));
            return Ok(ToolResult::declined(
                "blocked by a hook",
                format!("A hook blocked this call. {cause}"),
            ));
        }
        let has_leave = self.reads_secret_with_leave(invocation);
        let mut result =
            Box::pin(self.carry_out(invocation, cx)).await.unwrap_or_else(|error| ToolResult::failed(&error));
        result.output =
            if has_leave { self.masked_lightly(&result.output) } else { self.masked(&result.output) };
        if result.state != crate::protocol::ToolState::Declined {
            touch.paths.extend(result.diffed.clone());
            self.touched.lock().unwrap().push(touch);
        }
        if !invocation.call.spec().read_only {
            self.symbols.note_change();
        }
        if let Err(error) = self.hook(Moment::AfterTool, invocation.call, Some(&result.output)).await {
            let cause = self.masked(&format!("{error:#}"));
            self.link.remark(Level::Warning, format!("A hook failed. {cause}"));
            result.output.push_str(&format!("\nA hook then failed. {cause}"));
        }
        Ok(result)
    }

    async fn carry_out(&self, invocation: &Invocation<'_>, cx: &Context<'_>) -> Result<ToolResult> {
        if invocation.call.spec().read_only
            && let Some(refusal) = self.approve(invocation, None).await?
        {
            return Ok(refusal);
        }
        let action = self.signals.kill.run_until_cancelled(invocation.call.action(cx)).await;
        match action.unwrap_or_else(|| Err(anyhow!("the user stopped it"))) {
            Ok(Action::Done(result)) => Ok(result),
            Ok(Action::Change(changes)) => self.change(invocation, changes).await,
            Ok(Action::Invoke { route }) => {
                self.with_program(invocation, self.invoke(invocation, &route)).await
            }
            Ok(Action::Debug { order, shown }) => {
                self.with_program(invocation, self.debug(invocation, order, &shown)).await
            }
            Ok(Action::Run { programs, shown }) => {
                let run = async {
                    let asking = ("Run this command?".to_owned(), crate::text::fenced("sh", &shown));
                    match self.approve(invocation, Some(asking)).await? {
                        Some(refusal) => Ok(refusal),
                        None => self.with_buffer_reload(Box::pin(self.run(invocation, &programs))).await,
                    }
                };
                self.with_program(invocation, run).await
            }
            // Why an edit fails can tell what a file holds, so the right to read it comes first.
            Err(error) if !invocation.call.spec().read_only => self
                .approve(&invocation.reads_only(), None)
                .await?
                .ok_or(starring::explain_miss(invocation, error)),
            Err(error) => Err(error),
        }
    }

    async fn change(&self, invocation: &Invocation<'_>, mut changes: Vec<Change>) -> Result<ToolResult> {
        if let Err(error) = self.unstar(&mut changes) {
            return self.approve(&invocation.reads_only(), None).await?.ok_or(error);
        }
        let is_to_tests = |change| crate::symbols::testing::is_to_tests(change, &self.workspace.folders.root);
        match invocation.call_mode {
            CallMode::Staging => self.stage(invocation, changes).await,
            CallMode::TestsOnly if !changes.iter().all(is_to_tests) => {
                Ok(denied("only tests may change here. If the code is at fault, say so"))
            }
            _ => self.edit(invocation, changes).await,
        }
    }

    /// Work that hands the call to a program, which may read or change anything.
    async fn with_program(
        &self,
        invocation: &Invocation<'_>,
        work: impl Future<Output = Result<ToolResult>>,
    ) -> Result<ToolResult> {
        starring::ensure_starless(invocation)?;
        let result = self.watching_for_secrets(Box::pin(work)).await;
        self.run_unasked.lock().unwrap().clear();
        result
    }

    fn touch_of(&self, request: &AccessRequest) -> Touch {
        let mut places = Vec::new();
        let mut commands = Vec::new();
        for access in request.accesses.iter().filter(|_| !self.config.skills.is_empty()) {
            match access {
                Access::File(_, place) => places.push(place),
                Access::Run { line, operands } => {
                    commands.extend(line.readings());
                    places.extend(operands);
                }
                Access::External { operands } => places.extend(operands),
                Access::Concern(_) => {}
            }
        }
        let spellings = places.into_iter().flat_map(|place| [&place.named, &place.real]);
        Touch { paths: spellings.map(|path| self.workspace.name(path)).collect(), commands }
    }

    fn decide(&self, invocation: &Invocation) -> Verdict {
        let mut policy = self.policy();
        policy.by_default.writes |= invocation.call_mode == CallMode::Unreviewed;
        if invocation.call_mode == CallMode::ReadOnly && !invocation.call.spec().read_only {
            return Verdict::Deny("nothing may change at this point".to_owned());
        }
        let runs = invocation.request.accesses.iter().any(|access| !matches!(access, Access::File(..)));
        if runs && matches!(invocation.call_mode, CallMode::Staging | CallMode::TestsOnly) {
            return Verdict::Deny("this phase only reads and edits".to_owned());
        }
        match policy.decide(&invocation.request) {
            Verdict::Ask { .. } if invocation.call_mode == CallMode::Approved => Verdict::Allow,
            Verdict::Ask { .. }
                if !policy.strict
                    && !invocation.has_concern()
                    && self.grants.lock().unwrap().calls.contains(&invocation.identity()) =>
            {
                Verdict::Allow
            }
            verdict => verdict,
        }
    }

    /// While a question was open, links may have moved and the mode may have changed.
    fn recheck(&self, invocation: &Invocation) -> Result<Option<ToolResult>> {
        let places =
            |accesses: &[Access]| -> HashSet<std::path::PathBuf> {
                accesses
                    .iter()
                    .filter_map(|access| {
                        if let Access::File(_, place) = access { Some(place.real.clone()) } else { None }
                    })
                    .collect()
            };
        let now = places(&invocation.call.accesses(&self.context())?);
        ensure!(
            now.is_superset(&places(&invocation.request.accesses)),
            "a path changed while the user was being asked. Try again"
        );
        Ok(if let Verdict::Deny(reason) = self.decide(invocation) { Some(denied(&reason)) } else { None })
    }

    async fn hook(&self, moment: Moment, call: &dyn Call, result: Option<&str>) -> Result<()> {
        if self.config.hooks.has(moment) {
            let call = hooks::Call { tool: &call.name(), arguments: &call.arguments(), result };
            let hook = self.config.hooks.run(moment, Some(call), &self.environment, &self.signals.kill);
            self.watching_for_secrets(hook).await?;
        }
        Ok(())
    }
}

impl Invocation<'_> {
    /// The same words may meet another concern next time.
    fn has_concern(&self) -> bool {
        self.request.accesses.iter().any(|access| matches!(access, Access::Concern(_)))
    }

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
