//! The window bar, in the 'statusline' format of both editors.

use super::Style;
use crate::protocol::{Mode, Named, Persona, Profile};
use crate::text::clip;
use serde::Serialize;
use std::time::Duration;
use unicode_width::UnicodeWidthStr;

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
/// The gaps, and the longest state.
const FRAME_WIDTH: usize = 14;
const SEPARATOR: &str = " · ";
pub const SPIN: Duration = Duration::from_millis(100);

/// Ordered by how much it needs the user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Idle,
    Running,
    Waiting,
}

pub struct Bar<'a> {
    pub profile: &'a Profile,
    pub activity: Activity,
    pub elapsed: Duration,
    /// The name that the user has given the chat.
    pub name: Option<&'a str>,
    /// Set where the chat's project does not go without saying.
    pub project: Option<String>,
    pub others_running: usize,
    pub others_waiting: usize,
}

pub fn format(bar: &Bar) -> String {
    let mode = bar.profile.mode;
    let mode_style = if mode == Mode::BypassPermissions { Style::Warning } else { Style::Mode };
    let about = about(bar);
    let mut width = mode.name().len() + about.width() + FRAME_WIDTH;
    let mut others = String::new();
    for (count, word, style) in
        [(bar.others_waiting, "waiting", Style::Question), (bar.others_running, "running", Style::Muted)]
    {
        if count > 0 {
            let text = format!("+{count} {word}");
            width += text.len() + SEPARATOR.width();
            others.push_str(&format!("{}{SEPARATOR}", styled(style, &text)));
        }
    }
    let muted = Style::Muted.group();
    // Each figure shows only in a window that has room for it and all before it.
    let mut fitting = String::new();
    for figure in figures(bar.profile) {
        width += figure.len() + SEPARATOR.width();
        let figure = figure.replace('%', "%%");
        fitting.push_str(&format!("%{{%winwidth(0) < {width} ? '' : '%#{muted}#{SEPARATOR}{figure}'%}}"));
    }
    let base = Style::Bar.group();
    let mode = styled(mode_style, mode.name());
    let about = styled(Style::Muted, &about);
    format!("%#{base}# {mode}  %<{about}%#{muted}#{fitting}%#{base}# %= {others}{} ", state(bar))
}

fn styled(style: Style, text: &str) -> String {
    format!("%#{}#{}%#{}#", style.group(), clip::headline(text, 100).replace('%', "%%"), Style::Bar.group())
}

/// A narrow window loses the start of this, so which chat it is comes last.
fn about(bar: &Bar) -> String {
    let profile = bar.profile;
    let mut parts: Vec<&str> = profile.phase.as_deref().into_iter().collect();
    parts.push(if profile.model.is_empty() { "no model" } else { &profile.model });
    if profile.persona != Persona::Default {
        parts.push(profile.persona.name());
    }
    parts.extend(bar.name);
    parts.extend(bar.project.as_deref());
    parts.join(SEPARATOR)
}

fn figures(profile: &Profile) -> Vec<String> {
    let spent = profile.spent;
    let mut figures = Vec::new();
    if spent.context > 0 {
        let share = profile.context_window.map(|window| format!("/{}%", spent.context * 100 / window));
        figures.push(format!("{:.1}k{}", spent.context as f64 / 1000.0, share.unwrap_or_default()));
    }
    match spent.cost() {
        Some(cost) if cost >= 0.005 => figures.push(format!("${cost:.2}")),
        Some(cost) if cost > 0.0 => figures.push("<$0.01".to_owned()),
        None if spent.requests > 0 => figures.push("$?".to_owned()),
        _ => {}
    }
    if spent.total.cached > 0 {
        figures.push(format!("{}% cached", spent.total.cached * 100 / spent.total.input.max(1)));
    }
    figures
}

fn state(bar: &Bar) -> String {
    match bar.activity {
        Activity::Idle => styled(Style::Muted, "idle"),
        Activity::Waiting => styled(Style::Question, "waiting"),
        Activity::Running => {
            let glyph = SPINNER[(bar.elapsed.as_millis() / SPIN.as_millis()) as usize % SPINNER.len()];
            let time = match bar.elapsed.as_secs() {
                seconds @ ..60 => format!("{seconds}s"),
                seconds => format!("{}m{:02}s", seconds / 60, seconds % 60),
            };
            styled(Style::Running, &format!("{glyph} {time}"))
        }
    }
}
