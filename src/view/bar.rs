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
pub const SPIN: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Idle,
    Running,
    Waiting,
}

pub fn format(profile: &Profile, activity: Activity, elapsed: Duration) -> String {
    let (spent, tokens) = (profile.spent, profile.spent.context);
    let base = Style::Bar.group();
    let part = |style: Style, text: &str| {
        format!("%#{}#{}%#{base}#", style.group(), clip::headline(text, 100).replace('%', "%%"))
    };
    let mode = part(
        if profile.mode == Mode::BypassPermissions { Style::Warning } else { Style::Mode },
        profile.mode.name(),
    );
    let mut about = vec![if profile.model.is_empty() { "no model" } else { &profile.model }.to_owned()];
    about.extend((profile.persona != Persona::Default).then(|| profile.persona.name().to_owned()));
    about.splice(..0, profile.phase.clone());
    let about = about.join(" · ");
    let figures = [
        (tokens > 0).then(|| {
            let share = profile.context_window.map(|window| format!("/{}%", tokens * 100 / window));
            format!("{:.1}k{}", tokens as f64 / 1000.0, share.unwrap_or_default())
        }),
        match spent.cost() {
            Some(cost) => {
                (cost > 0.0).then(|| if cost < 0.005 { "<$0.01".to_owned() } else { format!("${cost:.2}") })
            }
            None => (spent.requests > 0).then(|| "$?".to_owned()),
        },
        (spent.total.cached > 0)
            .then(|| format!("{}% cached", spent.total.cached * 100 / spent.total.input.max(1))),
    ];
    // Each figure shows only in a window that has room for it and all before it.
    let mut width = profile.mode.name().len() + about.width() + FRAME_WIDTH;
    let fitting = figures.into_iter().flatten().map(|figure| {
        width += figure.len() + 3;
        format!(
            "%{{%winwidth(0) < {width} ? '' : '%#{}# · {}'%}}",
            Style::Muted.group(),
            figure.replace('%', "%%")
        )
    });
    let figures: String = fitting.collect();
    let state = match activity {
        Activity::Idle => part(Style::Muted, "idle"),
        Activity::Waiting => part(Style::Question, "waiting"),
        Activity::Running => {
            let (glyph, seconds) = (
                SPINNER[(elapsed.as_millis() / SPIN.as_millis()) as usize % SPINNER.len()],
                elapsed.as_secs(),
            );
            let time = if seconds < 60 {
                format!("{seconds}s")
            } else {
                format!("{}m{:02}s", seconds / 60, seconds % 60)
            };
            part(Style::Running, &format!("{glyph} {time}"))
        }
    };
    format!(
        "%#{base}# {mode}  %<{}%#{}#{figures}%#{base}# %= {state} ",
        part(Style::Muted, &about),
        Style::Muted.group()
    )
}
