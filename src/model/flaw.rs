//! Replies that arrive whole, but in which the model has not finished.

use crate::text::clip;

/// Finish reasons are open-ended, so each kind is known by parts of words. Any other is a good end.
const FAULT_SIGNS: [&str; 24] = [
    "error",
    "fail",
    "fault",
    "malformed",
    "invalid",
    "unexpected",
    "unspecified",
    "other",
    "missing",
    "too_many",
    "insufficient",
    "exhausted",
    "load",
    "busy",
    "unavailable",
    "rate_limit",
    "timeout",
    "timed_out",
    "abort",
    "cancel",
    "interrupt",
    "pause",
    "repetition",
    "language",
];
const CUT_SIGNS: [&str; 16] = [
    "length",
    "max_",
    "limit",
    "context",
    "incomplete",
    "truncat",
    "filter",
    "refusal",
    "safety",
    "recitation",
    "prohibited",
    "block",
    "spii",
    "sensitive",
    "guardrail",
    "moderation",
];

/// What a finish reason means, on any wire.
#[derive(Debug, Clone, PartialEq)]
pub enum Ending {
    Done,
    Calls,
    /// By the token limit or a filter, which would do the same again.
    CutOff,
    Fault(String),
}

impl Ending {
    pub fn of(reason: &str) -> Self {
        let lower = reason.to_lowercase();
        let shows = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
        match lower.as_str() {
            "tool_calls" | "tool_call" | "tool_use" | "function_call" => Self::Calls,
            _ if shows(&FAULT_SIGNS) => Self::Fault(clip::headline(reason, 200)),
            _ if shows(&CUT_SIGNS) => Self::CutOff,
            _ => Self::Done,
        }
    }
}

/// Why a reply is not taken. The model is told, and asked again.
#[derive(Debug, Clone, PartialEq)]
pub enum Flaw {
    Empty,
    StillThinking,
    /// The server's finish reason.
    Fault(String),
    /// The server announced calls, and sent none.
    MissingCall,
    /// The server could not read a call, and said this.
    RefusedCall(String),
    UnreadableCall {
        why: String,
        call: String,
    },
    CutOffCall,
    PrintedCall,
}

impl Flaw {
    /// How often the model is asked for one reply.
    pub const TRIES: u32 = 3;

    /// What the model is told.
    pub fn nudge(&self) -> String {
        const AGAIN: &str =
            "Make the call again, in the form that you were told to use, with valid arguments.";
        match self {
            Self::Empty | Self::StillThinking => {
                "Your last reply had no answer and no tool call outside its thinking. \
                 Go on: act, or give your answer."
                    .to_owned()
            }
            Self::Fault(reason) => {
                format!("Your last reply was lost, and none of it was run: the server gave `{reason}`. \
                 Give it again.")
            }
            Self::MissingCall => format!("Your last reply's tool call did not arrive. {AGAIN}"),
            Self::RefusedCall(cause) => format!("Your last reply's tool call was not run. {cause} {AGAIN}"),
            Self::UnreadableCall { why, call } => {
                format!("No call of your last reply was run, since this one is malformed ({why}):\n\
                 {call}\n{AGAIN}")
            }
            Self::CutOffCall => {
                "The token limit cut your last reply off in a tool call, so nothing was run. Send less at a time."
                    .to_owned()
            }
            Self::PrintedCall => format!(
                "Your last reply printed a tool call as text or in a code block, so it was not run. {AGAIN} \
                 If it was only an example, put it in a code block and say so."
            ),
        }
    }
}

impl std::fmt::Display for Flaw {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Empty => f.write_str("The model's reply was empty."),
            Self::StillThinking => f.write_str("The model's reply ended in the middle of its thinking."),
            Self::Fault(reason) => write!(f, "The server ended the reply with `{reason}`."),
            Self::MissingCall => f.write_str("The server announced a tool call, but sent none."),
            Self::RefusedCall(cause) => f.write_str(cause),
            Self::UnreadableCall { why, .. } => write!(f, "The model wrote a malformed tool call: {why}."),
            Self::CutOffCall => f.write_str("The token limit (`maxTokens`) cut a tool call off."),
            Self::PrintedCall => f.write_str("The model printed a tool call instead of making it."),
        }
    }
}
