//! The ways in which servers of one wire format differ. Some are known beforehand; others a refusal teaches.

use std::sync::Mutex;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Quirk {
    /// It has no `tools` field, so calls travel as text.
    ToolsAsText,
    NoImages,
    NoUsageOption,
    /// It wants `max_completion_tokens` for `max_tokens`.
    CompletionTokens,
    /// The model cannot be asked to reason.
    NoThinking,
    NoReasoningBack,
    /// Every reply goes back with its reasoning, even if that is empty.
    AlwaysReasoningBack,
    /// Every call needs a signature, also one from another provider.
    SignedCalls,
    /// Call ids are nine letters and digits, and no user message may follow a tool result.
    StrictTurns,
}

/// What a refusal says when the request lacked each quirk.
const SIGNS: &[(Quirk, &[&str])] = &[
    (
        Quirk::ToolsAsText,
        &[
            "support tool",
            "support function",
            "tools is not supported",
            "tool calling is not supported",
            "tools param requires",
            "enable-auto-tool-choice",
        ],
    ),
    (Quirk::NoImages, &["support image", "image input", "multimodal", "`image_url`"]),
    (Quirk::NoUsageOption, &["stream_options"]),
    (Quirk::CompletionTokens, &["max_completion_tokens"]),
    (Quirk::NoReasoningBack, &["reasoning_content"]),
    (
        Quirk::NoThinking,
        &[
            "adaptive",
            "reasoning.summary",
            "reasoning summaries",
            "'reasoning'",
            "encrypted content is not supported",
        ],
    ),
];

/// For each server and model, until the host ends.
static LEARNT: Mutex<Vec<(String, Quirk)>> = Mutex::new(Vec::new());

pub fn learnt(subject: &str) -> Vec<Quirk> {
    LEARNT.lock().unwrap().iter().filter(|(own, _)| own == subject).map(|(_, quirk)| *quirk).collect()
}

/// Whether the refusal names a quirk that is not among `known`.
pub fn learn(subject: &str, known: &[Quirk], refusal: &str) -> bool {
    let refusal = refusal.to_lowercase();
    let named = SIGNS
        .iter()
        .find(|(quirk, signs)| !known.contains(quirk) && signs.iter().any(|sign| refusal.contains(sign)));
    named.inspect(|(quirk, _)| LEARNT.lock().unwrap().push((subject.to_owned(), *quirk))).is_some()
}
