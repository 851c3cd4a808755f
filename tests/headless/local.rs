use crate::support::*;
use sha2::Digest;

const WEIGHTS: &str = "GGUF and then some weights";
const SAVED: &str = "~/.local/state/misar/weights/owner--repo--m.gguf";

/// Stands in for llama-server: it checks its key, notes how it was started, and answers in one word.
const SERVER: &str = r#"#!/usr/bin/env python3
import http.server, json, os, socketserver, sys
argument = lambda name: sys.argv[sys.argv.index(name) + 1]
if not open(argument("-m")).read().startswith("GGUF"): sys.exit("error loading model: bad magic")
json.dump({"pid": os.getpid(), "argv": sys.argv, "key": os.environ["LLAMA_API_KEY"]}, open(os.environ["HOME"] + "/started", "w"))
class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self, text):
        self.send_response(200 if self.headers["authorization"] == "Bearer " + os.environ["LLAMA_API_KEY"] else 401)
        self.end_headers()
        self.wfile.write(text.encode())
    def do_GET(self): self.answer('{"chat_template_caps": {"supports_tools": false}}')
    def do_POST(self):
        word = "native" if "tools" in json.loads(self.rfile.read(int(self.headers["content-length"]))) else "text"
        if os.path.exists("hang"): os.rename("hang", "hanging"); self.rfile.read()
        self.answer('data: {"choices": [{"delta": {"content": "%s"}, "finish_reason": "stop"}]}\n\n' % word)
socketserver.TCPServer((argument("--host"), int(argument("--port"))), Handler).serve_forever()
"#;

/// A project whose PATH has just the system's few programs that are needed, and `~/bin`.
fn bare_machine() -> Project {
    let mut project = Project::new("--- ~/bin/keep");
    for program in ["sh", "mkdir", "cp"] {
        project.link(&format!("~/bin/{program}"), project.sh(&format!("command -v {program}")).trim());
    }
    let python = project.sh("python3 -c 'import sys; print(sys.executable)'");
    project.write("~/server", SERVER.replace("/usr/bin/env python3", python.trim()));
    project.env = [("PATH", project.path("~/bin").to_str().unwrap().to_owned())].into();
    let sha256: String = sha2::Sha256::digest(WEIGHTS).iter().map(|byte| format!("{byte:02x}")).collect();
    project.model.route(
        "/api/models/owner/repo/tree",
        document(json!([{"path": "m.gguf", "lfs": {"oid": sha256, "size": WEIGHTS.len()}}])),
    );
    project
}

fn with_server() -> Project {
    let project = bare_machine();
    project.link("~/bin/llama-server", project.path("~/server"));
    project
}

fn started(project: &Project) -> Value {
    serde_json::from_str(&project.read("~/started")).unwrap()
}

#[test]
fn a_download_is_asked_for_resumed_and_checked() {
    let project = with_server();
    let (arguments, file) =
        (["models", "--use", "hf:owner/repo/m.gguf", "--yolo"], "/owner/repo/resolve/main/m.gguf");
    has(project.misar(&arguments[..3]).stderr, "Download hf:owner/repo/m.gguf? No");
    assert!(project.model.others().iter().all(|head| !head.contains("/resolve/")));

    project.model.route(file, status(200, "", &WEIGHTS.replace("some", "evil")));
    has(project.misar(&arguments).stderr, "checksum is wrong");
    project.model.route(
        file,
        vec![raw(&format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{}", WEIGHTS.len(), &WEIGHTS[..8]))],
    );
    has(project.misar(&arguments).stderr, "try again to resume");
    assert!(!project.exists(SAVED));

    project.model.route(file, status(302, "location: /store\r\n", ""));
    project.model.route("/store", status(206, "", &WEIGHTS[8..]));
    assert_eq!(project.misar(&arguments).status, 0);
    has(project.model.others().pop().unwrap(), "range: bytes=8-");
    assert_eq!(project.read(SAVED), WEIGHTS);
    assert_eq!(project.misar(&["-p", "hi"]).stdout, "text\n");
}

#[test]
fn the_server_is_a_private_child_that_ends_with_the_host_even_a_killed_one() {
    let project = with_server();
    project.write("my model.gguf", WEIGHTS);
    let arguments = ["--provider", "local", "--model", "my model.gguf", "-p", "hi"];
    assert_eq!(project.misar(&arguments).stdout, "text\n");
    let server = started(&project);
    has(server["argv"].to_string(), r#""--host","127.0.0.1""#);
    lacks(server["argv"].to_string(), server["key"].as_str().unwrap());
    assert!(eventually(|| !is_alive(&server["pid"].to_string())));

    project.write("hang", "");
    let mut host = project.spawn(&arguments);
    assert!(eventually(|| project.exists("hanging")));
    host.kill().and_then(|()| host.wait()).unwrap();
    assert!(eventually(|| !is_alive(&started(&project)["pid"].to_string())));
}

#[test]
fn missing_or_broken_weights_are_named() {
    let project = with_server();
    has(project.misar(&["-p", "/model absent.gguf"]).stderr, "no model file");
    project.write("broken.gguf", "junk");
    has(
        project.misar(&["-p", "/model broken.gguf"]).stderr,
        "llama-server stopped: error loading model: bad magic",
    );
}

#[test]
fn a_missing_server_is_installed_on_request_with_a_package_manager_that_is_present() {
    let project = bare_machine();
    project.write("m.gguf", WEIGHTS);
    has(project.misar(&["-p", "/model m.gguf"]).stderr, "Install llama.cpp");
    project
        .write("~/bin/micromamba", "#!/bin/sh\nmkdir -p \"$4/bin\"; cp ~/server \"$4/bin/llama-server\"\n");
    has(project.misar(&["-p", "/model m.gguf"]).stderr, "Install it? No");
    assert!(!project.exists("~/.local/state/misar/llama.cpp"));
    assert_eq!(project.misar(&["--yolo", "-p", "/model m.gguf"]).status, 0);
    assert_eq!(project.misar(&["-p", "hi"]).stdout, "text\n");
}

#[test]
fn ollama_pulls_on_request_with_progress() {
    let project = Project::new("");
    project.model.route("/api/tags", document(json!({"models": []})));
    project.model.route(
        "/api/pull",
        status(200, "", "{\"total\": 2000000000, \"completed\": 500000000}\n{\"status\": \"success\"}\n"),
    );
    has(project.misar(&["-p", "/model ollama:tiny:1b"]).stderr, "Have Ollama pull tiny:1b? No");
    assert!(project.model.others().iter().all(|head| !head.contains("/api/pull")));
    has(
        project.misar(&["--yolo", "--json", "-p", "/model ollama:tiny:1b"]).stdout,
        "█████░░░░░░░░░░░░░░░ 25% of 2.0 GB",
    );
    project.model.route("/api/pull", status(200, "", "{\"error\": \"file does not exist\"}\n"));
    has(
        project.misar(&["--yolo", "-p", "/model ollama:nope"]).stderr,
        "Cannot pull nope: file does not exist",
    );
}
