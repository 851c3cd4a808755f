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
    let learnt = LEARNT.lock().unwrap();
    learnt.iter().filter(|(own, _)| own == subject).map(|(_, quirk)| *quirk).collect()
}

pub fn learn(subject: String, quirk: Quirk) {
    LEARNT.lock().unwrap().push((subject, quirk));
}

/// The quirk that a server's refusal names, of those that are not among `known`.
pub fn named_in(refusal: &str, known: &[Quirk]) -> Option<Quirk> {
    let refusal = refusal.to_lowercase();
    for (quirk, signs) in SIGNS {
        if !known.contains(quirk) && signs.iter().any(|sign| refusal.contains(sign)) {
            return Some(*quirk);
        }
    }
    None
}
