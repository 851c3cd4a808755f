//! Inline completions: when to ask, what to send, and what of the answer to show.

use super::messages::{Op, Typing};
use super::shim::Shim;
use crate::config::Config;
use crate::model::infill::{Gap, Infill};
use crate::project::Project;
use crate::protocol::{EditorRequest, Level, Slice};
use crate::text::clip;
use crate::text::document::to_lf;
use crate::text::secrets::{MASK, Secrets, has_key_block};
use crate::volunteering::Volunteering;
use anyhow::{Context, Result};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::mpsc;

const DEBOUNCE: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(20);
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// Lines and bytes on each side of the cursor.
const BEFORE: (usize, usize) = (150, 8000);
const AFTER: (usize, usize) = (50, 2500);
const MOST_LINES: usize = 12;

pub enum TypingEvent {
    /// Insert mode has begun, so the settings are to be read.
    Begin(Arc<Project>),
    Typed(Typing),
    Cancel,
}

struct Suggester {
    shim: Shim,
    project: Arc<Project>,
    config: Option<Config>,
    /// Failures in a row, and when to try again.
    failures: u32,
    resting_until: Instant,
    complaint: String,
}

pub fn start(shim: Shim, project: Arc<Project>) -> mpsc::UnboundedSender<TypingEvent> {
    let (orders, mut waiting) = mpsc::unbounded_channel();
    let mut suggester = Suggester {
        shim,
        project,
        config: None,
        failures: 0,
        resting_until: Instant::now(),
        complaint: String::new(),
    };
    tokio::spawn(async move {
        let mut next = waiting.recv().await;
        while let Some(order) = next.take() {
            let done = match order {
                TypingEvent::Begin(project) => suggester.begin(project).await,
                // A key command may ask for a password, so the next keystroke must not end it.
                TypingEvent::Typed(typing) if suggester.wants(&typing) => match suggester.fetch_key().await {
                    Ok(key) => tokio::select! {
                        biased;
                        Some(newer) = waiting.recv() => { next = Some(newer); continue }
                        done = suggester.suggest(typing, key) => done,
                    },
                    Err(error) => Err(error),
                },
                TypingEvent::Typed(_) | TypingEvent::Cancel => Ok(()),
            };
            if let Err(error) = done {
                suggester.back_off(&error).await;
            }
            next = waiting.recv().await;
        }
    });
    orders
}

impl Suggester {
    async fn begin(&mut self, project: Arc<Project>) -> Result<()> {
        self.project = project;
        self.config = None;
        // Broken settings are the chat's to report.
        let Ok(config) = Config::load(&self.project.sources()) else { return Ok(()) };
        let chosen = config.for_completions();
        let completes = matches!(chosen, Ok(Some(_)));
        self.shim.run([Op::Completions { enabled: completes, keys: config.settings.keymaps }]).await?;
        self.config = chosen?;
        Ok(())
    }

    fn wants(&self, typing: &Typing) -> bool {
        let Some(config) = self.config.as_ref().filter(|_| Instant::now() >= self.resting_until) else {
            return false;
        };
        let switch = |name: &str| {
            config
                .settings
                .completion_filetypes
                .iter()
                .find(|(own, _)| own.eq_ignore_ascii_case(name))
                .map(|(_, on)| *on)
        };
        // The default mode, since bypass would let every file through.
        let policy = config.policy(crate::protocol::Mode::Default, &[]);
        typing.after.chars().all(|c| ")]}>\"'`;,: ".contains(c))
            && switch(&typing.filetype).or(switch("*")).unwrap_or(true)
            && Volunteering::new(&policy).sends(&self.project.workspace().place(&typing.file))
    }

    async fn fetch_key(&self) -> Result<Option<String>> {
        self.config.as_ref().context("completions are off")?.fetch_key(&Default::default()).await
    }

    async fn suggest(&mut self, typing: Typing, key: Option<String>) -> Result<()> {
        // The text is fetched during the last of the wait.
        let due = tokio::time::Instant::now() + DEBOUNCE;
        tokio::time::sleep_until(due - DEBOUNCE / 10).await;
        let config = self.config.as_ref().context("completions are off")?;
        let from = typing.row.saturating_sub(BEFORE.0);
        let request =
            EditorRequest::Lines { buffer: typing.buffer, from, count: typing.row - from + 1 + AFTER.0 };
        let Ok(Ok(slice)) = self.shim.run([request]).await.map(serde_json::from_value::<Slice>) else {
            return Ok(());
        };
        let text = to_lf(&slice.text);
        if has_key_block(&text) {
            return Ok(());
        }
        let lines: Vec<&str> = text.split('\n').collect();
        let Some((above, [_, below @ ..])) = lines.split_at_checked(typing.row - from) else { return Ok(()) };
        let (prefix, suffix) =
            ([above, &[&typing.before]].concat().join("\n"), [&[&*typing.after], below].concat().join("\n"));
        self.project.vault().look_nearby();
        let secrets = Secrets::new([config.secret_values(), self.project.vault().values()].concat());
        let prefix = secrets.masked(&prefix);
        let suffix = secrets.masked(&suffix);
        let gap = Gap {
            prefix: prefix[prefix.ceil_char_boundary(prefix.len().saturating_sub(BEFORE.1))..].to_owned(),
            suffix: suffix[..suffix.floor_char_boundary(AFTER.1)].to_owned(),
            language: typing.filetype.clone(),
            file: self.project.workspace().name(&self.project.workspace().place(&typing.file).real),
        };
        let mut endpoint = config.endpoint()?;
        (endpoint.key, endpoint.patience) = (key.or(endpoint.key), Some(PATIENCE));
        let way = config.preset().map_or(Infill::Chat, |preset| preset.infill);
        tokio::time::sleep_until(due).await;
        let filled = match endpoint.fill(way, &gap).await {
            // A model that the user has named for this may well be one that can only chat.
            Err(failure)
                if way != Infill::Chat
                    && config.settings.completion_model.is_some()
                    && matches!(failure.status, Some(400 | 404 | 501)) =>
            {
                endpoint.fill(Infill::Chat, &gap).await
            }
            filled => filled,
        };
        let text = fitted(
            &to_lf(&filled.map_err(|failure| anyhow::anyhow!(failure.without_key(&endpoint).cause))?),
            &gap.suffix,
        );
        self.failures = 0;
        if !text.is_empty() && !text.contains(MASK) {
            self.shim.run([Op::Suggestion { text, typing }]).await?;
        }
        Ok(())
    }

    async fn back_off(&mut self, error: &anyhow::Error) {
        self.resting_until = Instant::now() + LONGEST_PAUSE.min(FIRST_PAUSE * 2u32.pow(self.failures.min(8)));
        self.failures += 1;
        let text = format!("Misar: no completions. {}", clip::headline(&format!("{error:#}"), 300));
        if std::mem::replace(&mut self.complaint, text.clone()) != text && self.failures == 1 {
            tracing::warn!("{text}");
            let _ = self.shim.run([Op::Notify { text, level: Level::Warning, always: true }]).await;
        }
    }
}

/// The part of a completion that is worth showing before `suffix`.
fn fitted(completion: &str, suffix: &str) -> String {
    let (rest_of_line, below) = suffix.split_once('\n').unwrap_or((suffix, ""));
    let mut lines: Vec<&str> = completion
        .trim_end()
        .split('\n')
        .take(if rest_of_line.trim().is_empty() { MOST_LINES } else { 1 })
        .collect();
    // Models run on into what is already there.
    let following: Vec<&str> = below.lines().filter(|line| !line.trim().is_empty()).collect();
    let repeats = |at: &usize| {
        !following.is_empty()
            && lines[*at..]
                .iter()
                .filter(|line| !line.trim().is_empty())
                .zip(&following)
                .all(|(new, old)| new == old)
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
