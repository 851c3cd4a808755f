use super::*;
use crate::protocol::{Attachment, Message, ToolCall, ToolResult, ToolState};

const SERVER: &str = "here";

fn user(text: &str) -> Entry {
    Entry::User(Message { text: text.into(), attachments: Vec::new() })
}

fn picture() -> Image {
    Image { media_type: "image/png".into(), base64: "AAAA".into() }
}

fn user_with_picture(attached: &str, text: &str) -> Entry {
    let attachment = Attachment { text: attached.into(), image: Some(picture()), ..Attachment::default() };
    Entry::User(Message { text: text.into(), attachments: vec![attachment] })
}

fn reply_from(server: &str, text: &str) -> Entry {
    Entry::Assistant(Reply { text: text.into(), server: server.into(), ..Reply::default() })
}

fn reply(text: &str) -> Entry {
    reply_from(SERVER, text)
}

fn calls(ids: &[&str]) -> Entry {
    let call = |id: &&str| ToolCall { id: id.to_string(), name: "read".into(), ..ToolCall::default() };
    let calls = ids.iter().map(call).collect();
    Entry::Assistant(Reply { text: "calling".into(), calls, server: SERVER.into(), ..Reply::default() })
}

fn result(id: &str, output: &str) -> Entry {
    Entry::ToolResult(ToolResult { id: id.into(), ..ToolResult::done("", output) })
}

fn result_with_picture(id: &str, output: &str) -> Entry {
    Entry::ToolResult(ToolResult { id: id.into(), images: vec![picture()], ..ToolResult::done("", output) })
}

fn briefing(topic: &str, text: &str) -> Entry {
    Entry::Briefing { topic: topic.into(), text: text.into() }
}

fn compacted(summary: &str, kept_from: usize) -> Entry {
    Entry::Compacted { summary: summary.into(), kept_from }
}

/// A line for the system text and for each turn, with ` + ` between joined texts.
fn sent(entries: &[Entry]) -> Vec<String> {
    let entries: Vec<Arc<Entry>> = entries.iter().cloned().map(Arc::new).collect();
    let conversation = Conversation::of("system", &entries, SERVER);
    let mut lines = vec![conversation.system.clone()];
    lines.extend(conversation.turns.iter().map(line));
    lines.iter().map(|line| line.replace("\n\n", " + ")).collect()
}

fn line(turn: &Turn) -> String {
    match turn {
        Turn::User { text, images } => format!("user: {text}{}", " [picture]".repeat(images.len())),
        Turn::Assistant { reply, signed: true } => format!("signed: {}", reply.text),
        Turn::Assistant { reply, signed: false } => format!("unsigned: {}", reply.text),
        Turn::Result { id, tool, output, failed: false } => format!("{tool} {id}: {output}"),
        Turn::Result { id, tool, output, failed: true } => format!("{tool} {id} failed: {output}"),
    }
}

#[test]
fn entries_fold_into_turns() {
    let declined = Entry::ToolResult(ToolResult {
        id: "b".into(),
        ..ToolResult::declined(crate::protocol::Denial::Rejected, "", "no")
    });
    let entries = [
        user("look"),
        Entry::Mode { mode: None },
        calls(&["a", "b"]),
        result("a", "text"),
        declined,
        reply("done"),
    ];

    let sent = sent(&entries);

    assert_eq!(
        sent,
        ["system", "user: look", "signed: calling", "read a: text", "read b failed: no", "signed: done"]
    );
}

#[test]
fn neighbouring_user_texts_are_joined() {
    for (entries, expected) in [
        (vec![user("a"), user("b")], "user: a + b"),
        (vec![user("a"), user("")], "user: a"),
        (vec![user("a"), reply(" \n"), user("b")], "user: a + b"),
        (vec![user_with_picture("file", "a")], "user: file + a [picture]"),
    ] {
        assert_eq!(sent(&entries), ["system", expected]);
    }
}

#[test]
fn pictures_follow_the_last_result() {
    let entries = [calls(&["a", "b"]), result_with_picture("a", "one"), result("b", "two")];

    let sent = sent(&entries);

    assert_eq!(sent[2..], ["read a: one", "read b: two", "user: The tools' pictures. [picture]"]);
}

#[test]
fn only_briefings_before_the_first_turn_join_the_system_text() {
    let entries = [
        briefing("mode", "plan"),
        briefing("persona", ""),
        user("a"),
        reply("b"),
        briefing("mode", "edit"),
        user("c"),
    ];

    let sent = sent(&entries);

    assert_eq!(sent, ["system + plan", "user: a", "signed: b", "user: edit + c"]);
}

#[test]
fn the_result_of_a_call_that_the_user_made_is_the_users_text() {
    let entries = [calls(&["a"]), result("a", "text"), result("", "listing"), user("why?")];

    let sent = sent(&entries);

    assert_eq!(sent[2..], ["read a: text", "user: listing + why?"]);
}

#[test]
fn pruning_shortens_only_long_output_before_its_place() {
    let long = "x".repeat(601);
    let short = "x".repeat(600);
    let stub = format!("{}…\n[The rest was pruned to save room.]", "x".repeat(300));
    for (output, before, expected) in [(&long, 2, &stub), (&long, 1, &long), (&short, 2, &short)] {
        let entries = [calls(&["a"]), result("a", output), Entry::Pruned { before }];

        let sent = sent(&entries);

        assert_eq!(sent[2], format!("read a: {expected}"));
    }
}

#[test]
fn pruning_takes_attachments_and_pictures_but_not_the_users_words() {
    let words = "w".repeat(1000);
    let entries = [
        user_with_picture(&"x".repeat(1000), &words),
        calls(&["a"]),
        result_with_picture("a", "text"),
        Entry::Pruned { before: 3 },
        Entry::Pruned { before: 0 },
    ];

    let sent = sent(&entries);

    assert!(sent[1].ends_with(&format!("pruned to save room.] + {words}")));
    assert_eq!(sent[2..], ["unsigned: calling", "read a: text"]);
}

#[test]
fn the_last_summary_stands_in_for_what_is_not_kept() {
    for (kept_from, expected) in [
        (3, &["user: second + c", "unsigned: d"][..]),
        (4, &["user: second", "unsigned: d"]),
        (99, &["user: second"]),
    ] {
        let entries = [
            user("a"),
            reply("b"),
            compacted("first", 1),
            user("c"),
            reply("d"),
            compacted("second", kept_from),
        ];

        let sent = sent(&entries);

        assert_eq!(sent[1..], *expected);
    }
}

#[test]
fn the_latest_briefing_of_each_topic_outlives_a_summary() {
    let entries = [
        briefing("mode", "plan"),
        briefing("persona", "tutor"),
        user("a"),
        briefing("mode", "edit"),
        briefing(NUDGE, "go on"),
        compacted("summary", 5),
    ];

    let sent = sent(&entries);

    assert_eq!(sent, ["system + tutor + edit", "user: summary"]);
}

#[test]
fn signed_reasoning_goes_back_only_to_its_own_server() {
    let entries = [user("a"), reply_from("elsewhere", "b"), user("c"), reply_from(SERVER, "d")];

    let sent = sent(&entries);

    assert_eq!(sent[2..], ["unsigned: b", "user: c", "signed: d"]);
}

#[test]
fn signed_reasoning_is_dropped_once_what_came_before_it_changes() {
    for (event, expected) in [
        (Entry::Pruned { before: 0 }, "unsigned: b"),
        (compacted("summary", 0), "unsigned: b"),
        (Entry::Tools { digest: "new".into() }, "unsigned: b"),
        (Entry::Mode { mode: None }, "signed: b"),
    ] {
        let entries = [user("a"), reply("b"), event, user("c"), reply("d")];

        let sent = sent(&entries);

        assert_eq!(sent[2..], [expected, "user: c", "signed: d"]);
    }
}

/// Servers cache a request's start.
#[test]
fn a_request_only_grows_at_its_end() {
    let failed = ToolResult { id: "a".into(), state: ToolState::Failed, ..ToolResult::default() };
    let choices = [
        user("a"),
        reply("b"),
        reply(""),
        reply_from("elsewhere", "c"),
        calls(&["a", "b"]),
        Entry::ToolResult(failed),
        result("b", "text"),
        result("", "listing"),
        briefing("mode", "plan"),
        briefing(NUDGE, "go on"),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let mut entries = Vec::new();
        for _ in 0..12 {
            let before = sent(&entries).join("\n");

            entries.push(choices[random.usize(..choices.len())].clone());

            let after = sent(&entries).join("\n");
            assert!(after.starts_with(&before), "{before}\nbecame\n{after}");
        }
    }
}
