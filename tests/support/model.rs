//! A scripted Chat Completions server that refuses what real ones refuse.

use super::{Value, Wire, eventually, json};
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Instant;

#[derive(Clone)]
pub enum Step {
    Send(Vec<u8>),
    /// Waits for `Model::release`.
    Hold,
}

pub type Reply = Vec<Step>;

pub const STREAM: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n";

pub fn raw(text: &str) -> Step {
    Step::Send(text.into())
}

pub fn event(data: Value) -> Step {
    raw(&format!("data: {data}\n\n"))
}

pub fn delta(delta: Value) -> Step {
    event(json!({"choices": [{"index": 0, "delta": delta}]}))
}

pub fn content(text: &str) -> Step {
    delta(json!({"content": text}))
}

pub fn finish(reason: &str) -> Step {
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 1200, "completion_tokens": 34}});
    raw(&format!(
        "data: {}\n\ndata: {usage}\n\ndata: [DONE]\n\n",
        json!({"choices": [{"delta": {}, "finish_reason": reason}]})
    ))
}

pub fn stream(steps: impl IntoIterator<Item = Step>) -> Reply {
    [raw(STREAM)].into_iter().chain(steps).collect()
}

pub fn says(text: &str) -> Reply {
    stream([content(text), finish("stop")])
}

pub fn calls(calls: &[(&str, Value)]) -> Reply {
    static IDS: AtomicUsize = AtomicUsize::new(0);
    let call = |(index, (name, arguments)): (usize, &(&str, Value))| {
        let id = format!("call_{}", IDS.fetch_add(1, Ordering::Relaxed));
        delta(
            json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments.to_string()}}]}),
        )
    };
    stream(calls.iter().enumerate().map(call).chain([finish("tool_calls")]))
}

pub fn call(name: &str, arguments: Value) -> Reply {
    calls(&[(name, arguments)])
}

pub fn runs(command: &str) -> Reply {
    call("run_command", json!({"command": command}))
}

pub fn reads(path: &str) -> Reply {
    call("read_file", json!({"path": path}))
}

pub fn writes(path: &str, content: &str) -> Reply {
    call("write_file", json!({"path": path, "content": content}))
}

pub fn replaces(path: &str, old: &str, new: &str) -> Reply {
    call("replace_in_file", json!({"path": path, "old": old, "new": new}))
}

pub fn patches(patch: &str) -> Reply {
    call("apply_patch", json!({"patch": patch}))
}

/// Sent only after `Model::release`.
pub fn held(reply: Reply) -> Reply {
    [Step::Hold].into_iter().chain(reply).collect()
}

pub fn status(code: u16, headers: &str, body: &str) -> Reply {
    vec![raw(&format!(
        "HTTP/1.1 {code} X\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n{body}",
        body.len()
    ))]
}

pub fn document(value: Value) -> Reply {
    status(200, "content-type: application/json\r\n", &value.to_string())
}

/// The same stream in HTTP chunks of these sizes, which reach the parser one by one whatever the socket does.
pub fn chunked(reply: &Reply, mut size: impl FnMut() -> usize) -> Reply {
    let bytes: Vec<u8> = reply
        .iter()
        .flat_map(|step| if let Step::Send(bytes) = step { &bytes[..] } else { &[] })
        .copied()
        .collect();
    let (mut rest, mut body) = (&bytes[STREAM.len()..], Vec::new());
    while !rest.is_empty() {
        let chunk = rest.split_off(..size().min(rest.len())).unwrap();
        body.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    vec![
        raw(&STREAM.replace("connection:", "transfer-encoding: chunked\r\nconnection:")),
        Step::Send(body),
        raw("0\r\n\r\n"),
    ]
}

#[derive(Clone)]
pub struct Request {
    pub head: String,
    pub body: Value,
}

/// When a request had arrived, when its answer began, and its size.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "the benchmarks read it")]
pub struct Exchange {
    pub arrived: Instant,
    pub answered: Instant,
    pub bytes: usize,
}

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    requests: Vec<Request>,
    releases: usize,
    faults: Vec<String>,
    /// Answers to requests other than for a reply, by the start of the path.
    routes: Vec<(String, Reply)>,
    others: Vec<String>,
    posts: Vec<(String, Value)>,
    times: Vec<Exchange>,
}

pub struct Model {
    pub url: String,
    shared: Arc<(Mutex<State>, Condvar)>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), shared: Arc::default() };
        let shared = model.shared.clone();
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || serve(connection, &shared));
            }
        });
        model
    }

    /// Adds replies. Once they are used up, the model says "Done."
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.shared.0.lock().unwrap().script.extend(replies);
    }

    /// Drops the replies that have not been asked for.
    pub fn clear(&self) {
        self.shared.0.lock().unwrap().script.clear();
    }

    pub fn forget_requests(&self) {
        self.shared.0.lock().unwrap().requests.clear();
    }

    /// Answers every request for this path, which is not a chat route, until it is routed anew.
    pub fn route(&self, path: &str, reply: Reply) {
        self.shared.0.lock().unwrap().routes.insert(0, (path.to_owned(), reply));
    }

    /// The heads of the requests that were not for a reply.
    pub fn others(&self) -> Vec<String> {
        self.shared.0.lock().unwrap().others.clone()
    }

    /// The path and body of those that had one.
    pub fn posts(&self) -> Vec<(String, Value)> {
        self.shared.0.lock().unwrap().posts.clone()
    }

    #[allow(dead_code, reason = "the benchmarks use it")]
    pub fn take_exchanges(&self) -> Vec<Exchange> {
        std::mem::take(&mut self.shared.0.lock().unwrap().times)
    }

    pub fn release(&self) {
        self.shared.0.lock().unwrap().releases += 1;
        self.shared.1.notify_all();
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.0.lock().unwrap().requests.clone()
    }

    #[track_caller]
    pub fn await_requests(&self, count: usize) {
        assert!(eventually(|| self.requests().len() >= count), "request {count} never came");
    }

    /// The messages of the last request.
    pub fn messages(&self) -> Vec<Value> {
        self.requests().last().expect("no request came").body["messages"].as_array().unwrap().clone()
    }

    pub fn said_by(&self, role: &str) -> Vec<String> {
        let messages = self.messages().into_iter().filter(|message| message["role"] == role);
        messages.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
    }

    pub fn results(&self) -> Vec<String> {
        self.said_by("tool")
    }

    pub fn result(&self) -> String {
        self.results().pop().expect("no tool result came")
    }

    pub fn prompt(&self) -> String {
        self.said_by("user").pop().unwrap()
    }

    /// The names of the tools in the last request.
    pub fn tools(&self) -> Vec<String> {
        let tools =
            self.requests().last().expect("no request came").body["tools"].as_array().unwrap().clone();
        tools.iter().map(|tool| tool["function"]["name"].as_str().unwrap().to_owned()).collect()
    }

    pub fn everything(&self) -> String {
        self.requests().iter().map(|request| request.body.to_string()).collect()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        let faults = std::mem::take(&mut self.shared.0.lock().unwrap().faults);
        assert!(faults.is_empty() || std::thread::panicking(), "invalid requests: {faults:?}");
    }
}

fn serve(mut connection: TcpStream, (state, released): &(Mutex<State>, Condvar)) -> Option<()> {
    connection.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(connection.try_clone().ok()?);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let (path, head) = (head.first()?.split(' ').nth(1)?, head.join("\n"));
    let arrived = Instant::now();
    let reply = {
        let mut state = state.lock().unwrap();
        if let Some(wire) = Wire::of(path) {
            let body: Value = serde_json::from_slice(&body).unwrap();
            state.faults.extend(wire.fault(&head, &body));
            state.requests.push(Request { head, body });
            state.script.pop_front().unwrap_or_else(|| wire.says("Done."))
        } else {
            state.others.push(head);
            state.posts.extend(serde_json::from_slice(&body).map(|body| (path.to_owned(), body)));
            state
                .routes
                .iter()
                .find(|route| path.starts_with(&route.0))
                .map_or(status(404, "", ""), |route| route.1.clone())
        }
    };
    state.lock().unwrap().times.push(Exchange { arrived, answered: Instant::now(), bytes: body.len() });
    for step in reply {
        match step {
            Step::Send(bytes) => connection.write_all(&bytes).ok()?,
            Step::Hold => {
                released.wait_while(state.lock().unwrap(), |state| state.releases == 0).unwrap().releases -= 1
            }
        }
    }
    Some(())
}
