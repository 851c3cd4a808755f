//! Inline completions: when to ask, what to send, and what of the answer to show.

use crate::config::Config;
use crate::model::infill::{Gap, Infill};
use crate::project::Project;
use crate::protocol::{EditorRequest, Mode, Slice, Typing};
use crate::text::clip;
use crate::text::document::to_lf;
use crate::text::secrets::{MASK, Secrets, has_key_block};
use crate::volunteering::Volunteering;
use anyhow::{Context, Result, anyhow};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, sleep_until};

const DEBOUNCE: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(20);
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
const LINES_BEFORE: usize = 150;
const BYTES_BEFORE: usize = 8000;
const LINES_AFTER: usize = 50;
const BYTES_AFTER: usize = 2500;
const MOST_LINES: usize = 12;

pub struct Completer {
    project: Arc<Project>,
    /// `None` while completions are off.
    config: Option<Config>,
    /// In a row.
    failures: u32,
    resting_until: Instant,
    complaint: String,
}

/// What the settings say.
pub struct Readiness {
    pub enabled: bool,
    pub keys: bool,
    /// Why they are off, where the user has asked for them.
    pub obstacle: Option<anyhow::Error>,
}

impl Completer {
    pub fn new(project: Arc<Project>) -> Self {
        Self { project, config: None, failures: 0, resting_until: Instant::now(), complaint: String::new() }
    }

    /// Reads the project's settings. Broken ones give `None`: they are the chat's to report.
    pub fn begin(&mut self, project: Arc<Project>) -> Option<Readiness> {
        self.project = project;
        self.config = None;
        let config = Config::load(&self.project.sources()).ok()?;
        let mut obstacle = None;
        match config.for_completions() {
            Ok(chosen) => self.config = chosen,
            Err(error) => obstacle = Some(error),
        }
        Some(Readiness { enabled: self.config.is_some(), keys: config.settings.keymaps, obstacle })
    }

    pub fn wants(&self, typing: &Typing) -> bool {
        let Some(config) = &self.config else { return false };
        if Instant::now() < self.resting_until {
            return false;
        }
        let switch = |name: &str| {
            let mut filetypes = config.settings.completion_filetypes.iter();
            filetypes.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, on)| *on)
        };
        let is_switched_on = switch(&typing.filetype).or(switch("*")).unwrap_or(true);
        let is_near_line_end = typing.after.chars().all(|c| ")]}>\"'`;,: ".contains(c));
        // The default mode, since bypass would let every file through.
        let policy = config.policy(Mode::Default, &[]);
        is_near_line_end
            && is_switched_on
            && Volunteering::new(&policy).sends(&self.project.workspace().place(&typing.file))
    }

    fn config(&self) -> Result<&Config> {
        self.config.as_ref().context("completions are off")
    }

    pub async fn fetch_key(&self) -> Result<Option<String>> {
        self.config()?.fetch_key(&Default::default()).await
    }

    /// The text to show at the cursor. It waits a moment first, so that a newer keystroke can drop it unsent.
    pub async fn suggest(&mut self, typing: &Typing, key: Option<String>) -> Result<Option<String>> {
        // The text is fetched during the last of the wait.
        let due = Instant::now() + DEBOUNCE;
        sleep_until(due - DEBOUNCE / 10).await;
        let config = self.config()?;
        let Some(gap) = self.gap(config, typing).await else { return Ok(None) };
        let mut endpoint = config.endpoint()?;
        endpoint.key = key.or(endpoint.key);
        endpoint.patience = Some(PATIENCE);
        let way = config.preset().map_or(Infill::Chat, |preset| preset.infill);
        sleep_until(due).await;

        let mut filled = endpoint.fill(way, &gap).await;
        // A model that the user has named for this may well be one that can only chat.
        let may_only_chat = way != Infill::Chat && config.settings.completion_model.is_some();
        if may_only_chat
            && filled.as_ref().is_err_and(|failure| matches!(failure.status, Some(400 | 404 | 501)))
        {
            filled = endpoint.fill(Infill::Chat, &gap).await;
        }
        let completion = filled.map_err(|failure| anyhow!(failure.without_key(&endpoint).cause))?;
        self.failures = 0;
        let text = fitted(&to_lf(&completion), &gap.suffix);
        Ok((!text.is_empty() && !text.contains(MASK)).then_some(text))
    }

    /// The text around the cursor, masked. `None` if the buffer has moved on, or holds a private key.
    async fn gap(&self, config: &Config, typing: &Typing) -> Option<Gap> {
        let workspace = self.project.workspace();
        let from = typing.row.saturating_sub(LINES_BEFORE);
        let rows_above = typing.row - from;
        let request =
            EditorRequest::Lines { buffer: typing.buffer, from, count: rows_above + 1 + LINES_AFTER };
        let slice: Slice = workspace.editor.as_ref()?.ask(request).await.ok()?;
        let text = to_lf(&slice.text);
        if has_key_block(&text) {
            return None;
        }
        let lines: Vec<&str> = text.split('\n').collect();
        let (above, [_, below @ ..]) = lines.split_at_checked(rows_above)? else { return None };
        let prefix = [above, &[&typing.before]].concat().join("\n");
        let suffix = [&[&*typing.after], below].concat().join("\n");

        self.project.vault().look_nearby();
        let secrets = Secrets::new([config.secret_values(), self.project.vault().values()].concat());
        let prefix = secrets.masked(&prefix);
        let suffix = secrets.masked(&suffix);
        Some(Gap {
            prefix: prefix[prefix.ceil_char_boundary(prefix.len().saturating_sub(BYTES_BEFORE))..].to_owned(),
            suffix: suffix[..suffix.floor_char_boundary(BYTES_AFTER)].to_owned(),
            language: typing.filetype.clone(),
            file: workspace.name(&workspace.place(&typing.file).real),
        })
    }

    /// Rests after a failure. Gives what to tell the user, if it is news.
    pub fn back_off(&mut self, error: &anyhow::Error) -> Option<String> {
        let pause = FIRST_PAUSE * 2u32.pow(self.failures.min(8));
        self.resting_until = Instant::now() + pause.min(LONGEST_PAUSE);
        self.failures += 1;
        let text = format!("Misar: no completions. {}", clip::headline(&format!("{error:#}"), 300));
        let is_news = self.failures == 1 && self.complaint != text;
        self.complaint.clone_from(&text);
        is_news.then_some(text)
    }
}

/// The part of a completion that is worth showing before `suffix`.
fn fitted(completion: &str, suffix: &str) -> String {
    let (rest_of_line, below) = suffix.split_once('\n').unwrap_or((suffix, ""));
    let most_lines = if rest_of_line.trim().is_empty() { MOST_LINES } else { 1 };
    let mut lines: Vec<&str> = completion.trim_end().split('\n').take(most_lines).collect();
    // Models run on into what is already there.
    let following: Vec<&str> = below.lines().filter(|line| !line.trim().is_empty()).collect();
    let repeats = |at: &usize| {
        let rest = lines[*at..].iter().filter(|line| !line.trim().is_empty());
        !following.is_empty() && rest.zip(&following).all(|(new, old)| new == old)
    };
    lines.truncate((1..lines.len()).find(repeats).unwrap_or(lines.len()));
    let text = lines.join("\n");
    let unopened = |text: &str| {
        text.matches([')', ']', '}']).count() > text.matches(['(', '[', '{']).count()
            || text.matches(['"', '\'']).count() % 2 == 1
    };
    let text = text.strip_suffix(rest_of_line.trim()).filter(|_| unopened(&text)).unwrap_or(&text).trim_end();
    if clip::printable(text) == text { text.to_owned() } else { String::new() }
}

#[test]
fn a_completion_is_cut_to_what_is_missing() {
    for (completion, suffix, expected) in [
        ("a\n  b\n}\n\nfn next()", "\n}\n\nfn next()\n", "a\n  b"),
        ("1, 2)\nmore", ")\n", "1, 2"),
        ("f(1)", ")\n", "f(1)"),
        ("\n  body\n", "", "\n  body"),
        (" \n", "", ""),
        ("a\x1b[2J", "", ""),
    ] {
        assert_eq!(fitted(completion, suffix), expected);
    }
}
