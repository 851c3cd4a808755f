//! The window bar, in the 'statusline' format of both editors.

use super::Style;
use crate::protocol::{Mode, Named, Persona, Profile};
use crate::text::clip;
use serde::Serialize;
use std::time::Duration;

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
pub const SPIN: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Idle,
    Running,
    Waiting,
}

pub fn format(profile: &Profile, activity: Activity, elapsed: Duration, tokens: u64) -> String {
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
    about.extend((tokens > 0).then(|| match profile.context_window {
        Some(window) => format!("{}%", tokens * 100 / window),
        None => format!("{:.1}k", tokens as f64 / 1000.0),
    }));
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
    format!("%#{base}# {mode}  %<{} %= {state} ", part(Style::Muted, &about.join(" · ")))
}
