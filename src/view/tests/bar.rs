use crate::protocol::{Mode, Profile, Spent, Usage};
use crate::view::bar::{self, Activity, Bar};
use std::time::Duration;

fn idle(profile: &Profile) -> Bar<'_> {
    Bar {
        profile,
        activity: Activity::Idle,
        elapsed: Duration::ZERO,
        name: None,
        project: None,
        others_running: 0,
        others_waiting: 0,
    }
}

#[track_caller]
fn assert_shows(bar: &Bar, expected: &str) {
    let text = bar::format(bar);
    assert!(text.contains(expected), "`{expected}` is not in `{text}`");
}

#[test]
fn the_state_says_what_the_chat_is_doing() {
    let profile = Profile::default();
    for (activity, millis, expected) in [
        (Activity::Idle, 0, "%#MisarMuted#idle"),
        (Activity::Waiting, 0, "%#MisarQuestion#waiting"),
        (Activity::Running, 59_100, "%#MisarRunning#⠙ 59s"),
        (Activity::Running, 65_000, "%#MisarRunning#⠋ 1m05s"),
    ] {
        let bar = Bar { activity, elapsed: Duration::from_millis(millis), ..idle(&profile) };

        assert_shows(&bar, expected);
    }
}

#[test]
fn the_figures_say_what_was_spent() {
    let one = Spent { requests: 1, ..Spent::default() };
    for (spent, expected) in [
        (Spent { context: 2500, ..one }, " · 2.5k/25%%'"),
        (Spent { known_cost: 1.234, ..one }, " · $1.23'"),
        (Spent { known_cost: 0.001, ..one }, " · <$0.01'"),
        (Spent { unpriced: 1, ..one }, " · $?'"),
        (Spent { total: Usage { input: 200, cached: 50, ..Usage::default() }, ..one }, " · 25%% cached'"),
    ] {
        let profile = Profile { spent, context_window: Some(10_000), ..Profile::default() };

        assert_shows(&idle(&profile), expected);
    }
}

#[test]
fn a_name_is_never_read_as_a_format() {
    let profile = Profile::default();

    let bar = Bar { name: Some("%{1+1}"), project: Some("shop".into()), ..idle(&profile) };

    assert_shows(&bar, "no model · %%{1+1} · shop");
}

#[test]
fn bypassing_and_other_chats_stand_out() {
    let profile = Profile { mode: Mode::BypassPermissions, ..Profile::default() };

    let bar = Bar { others_waiting: 1, others_running: 2, ..idle(&profile) };

    assert_shows(&bar, "%#MisarWarning#bypassPermissions");
    assert_shows(&bar, "%#MisarQuestion#+1 waiting");
    assert_shows(&bar, "%#MisarMuted#+2 running");
}
