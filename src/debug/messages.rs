//! What debug adapters send, as far as it is used.

use crate::text::lenient::{self, List, shapes};
use serde_json::Value;

shapes! {
    #[serde(tag = "type", rename_all = "camelCase")]
    enum Envelope {
        Response { request_seq: u64, success: bool, message: Option<String>, body: Value },
        Request { seq: Value, command: Value },
    }

    #[serde(tag = "event", rename_all = "camelCase")]
    pub enum Event {
        Initialized,
        Stopped { body: Stop },
        Exited { body: Exit },
        Terminated,
        Output { body: Output },
        Process { body: Process },
    }

    #[derive(Clone)]
    #[serde(rename_all = "camelCase")]
    pub struct Stop {
        /// Like every id, it goes back as it came.
        pub thread_id: Value,
        pub reason: String,
        pub text: String,
        pub description: String,
    }

    #[serde(rename_all = "camelCase")]
    pub struct Exit {
        pub exit_code: Option<i64>,
    }

    pub struct Output {
        pub category: String,
        pub output: String,
    }

    #[serde(rename_all = "camelCase")]
    pub struct Process {
        pub system_process_id: Option<u64>,
    }

    struct Refusal {
        error: Explanation,
    }

    struct Explanation {
        format: Option<String>,
    }

    #[serde(rename_all = "camelCase")]
    pub struct Capabilities {
        pub exception_breakpoint_filters: List<ExceptionFilter>,
    }

    pub struct ExceptionFilter {
        pub filter: Value,
        pub default: bool,
    }

    pub struct Breakpoints {
        pub breakpoints: List<Breakpoint>,
    }

    pub struct Breakpoint {
        pub verified: bool,
        pub line: Value,
    }

    pub struct Threads {
        pub threads: List<Thread>,
    }

    pub struct Thread {
        pub id: Value,
    }

    #[serde(rename_all = "camelCase")]
    pub struct StackTrace {
        pub stack_frames: Vec<Value>,
    }

    pub struct Frame {
        pub id: Value,
        pub name: String,
        pub source: Source,
        pub line: Option<usize>,
    }

    pub struct Source {
        pub path: Option<String>,
    }

    pub struct Scopes {
        pub scopes: List<Scope>,
    }

    #[serde(rename_all = "camelCase")]
    pub struct Scope {
        pub variables_reference: u64,
    }

    #[serde(rename_all = "camelCase")]
    pub struct Evaluation {
        pub result: String,
        pub variables_reference: u64,
    }

    pub struct Variables {
        pub variables: List<Variable>,
    }

    pub struct Variable {
        pub name: String,
        pub value: String,
        pub r#type: String,
    }
}

pub enum Message {
    Response {
        request: u64,
        response: Response,
    },
    /// The adapter wants something of its client.
    Request {
        seq: Value,
        command: Value,
    },
    Event(Event),
}

pub enum Response {
    Body(Value),
    Refused { cause: String },
}

impl Message {
    pub fn of(sent: &Value) -> Self {
        match lenient::read(sent) {
            Envelope::Response { request_seq, success: true, body, .. } => {
                Self::Response { request: request_seq, response: Response::Body(body) }
            }
            Envelope::Response { request_seq, message, body, .. } => {
                let refusal: Refusal = lenient::read(&body);
                let cause =
                    refusal.error.format.or(message).unwrap_or_else(|| "the debugger refused".to_owned());
                Self::Response { request: request_seq, response: Response::Refused { cause } }
            }
            Envelope::Request { seq, command } => Self::Request { seq, command },
            Envelope::Unknown => Self::Event(lenient::read(sent)),
        }
    }
}
