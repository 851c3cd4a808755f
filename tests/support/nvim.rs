//! A real Neovim with a screen attached, driven by keys.

use super::{HOST, PATIENCE, Project, Value, eventually, json};
use rmpv::Value as Packed;
use std::io::{BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};

pub struct Editor {
    child: Child,
    replies: Receiver<Vec<Packed>>,
}

const SCREEN: &str = "map(range(1, &lines), {_, row -> trim(join(map(range(1, &columns), {_, col -> screenstring(row, col)}), ''), ' ', 2)})";

impl Editor {
    pub fn open(project: &Project, files: &[&str]) -> Self {
        Self::with(project, files, "")
    }

    /// `init` is an Ex command line that runs before plugins load.
    pub fn with(project: &Project, files: &[&str], init: &str) -> Self {
        let setup = format!(
            "let &rtp = {:?} . ',' . &rtp | let g:misar = {{'hostPath': {HOST:?}}}",
            env!("CARGO_MANIFEST_DIR")
        );
        let mut command = project.command(std::env::var_os("MISAR_TEST_NVIM").unwrap_or("nvim".into()));
        command
            .args([
                "--embed",
                "--clean",
                "--cmd",
                &setup,
                "--cmd",
                "set shortmess+=I noruler",
                "--cmd",
                init,
                "--",
            ])
            .args(files);
        Self::attach(
            command
                .stdin(Stdio::piped())
                .spawn()
                .expect("Neovim is needed: run tests/run, which installs it"),
        )
    }

    /// Takes over a Neovim that was started with --embed.
    pub fn attach(mut child: Child) -> Self {
        let (sender, replies) = channel();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || {
            while let Ok(Packed::Array(message)) = rmpv::decode::read_value(&mut stdout) {
                if message[0].as_u64() == Some(1) && sender.send(message).is_err() {
                    break;
                }
            }
        });
        let mut editor = Self { child, replies };
        editor.request("nvim_ui_attach", json!([100, 30, {"ext_linegrid": true}]));
        editor.until("v:vim_did_enter");
        editor
    }

    #[track_caller]
    fn request(&mut self, method: &str, arguments: Value) -> Value {
        let mut bytes = Vec::new();
        rmpv::encode::write_value(
            &mut bytes,
            &rmpv::ext::to_value(json!([0, 0, method, arguments])).unwrap(),
        )
        .unwrap();
        self.child.stdin.as_mut().unwrap().write_all(&bytes).unwrap();
        let reply = self
            .replies
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|_| panic!("Neovim is stuck at a prompt: {method} {arguments}"));
        assert!(reply[2].is_nil(), "{method} {arguments}: {}", reply[2]);
        serde_json::to_value(&reply[3]).unwrap()
    }

    pub fn keys(&mut self, keys: &str) {
        self.request("nvim_input", json!([keys]));
    }

    /// Whether it waits for a key, and so answers nothing else.
    pub fn is_blocked(&mut self) -> bool {
        self.request("nvim_get_mode", json!([]))["blocking"] == true
    }

    #[track_caller]
    pub fn ex(&mut self, commands: &str) {
        self.request("nvim_exec2", json!([commands, {}]));
    }

    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        self.request("nvim_eval", json!([expression]))
    }

    #[track_caller]
    pub fn lua(&mut self, code: &str) -> Value {
        self.request("nvim_exec_lua", json!([code, []]))
    }

    pub fn resize(&mut self, columns: usize, lines: usize) {
        self.request("nvim_ui_try_resize", json!([columns, lines]));
    }

    #[track_caller]
    pub fn until(&mut self, condition: &str) {
        if !eventually(|| self.eval(&format!("({condition}) ? 1 : 0")) == 1) {
            panic!("never true: {condition}\n{}\n{}", self.screen(), self.messages());
        }
    }

    #[track_caller]
    pub fn until_state(&mut self, state: &str) {
        self.until(&format!("misar#status().state ==# '{state}'"));
    }

    #[track_caller]
    pub fn until_shown(&mut self, text: &str) {
        assert!(
            eventually(|| self.screen().contains(text)),
            "never on screen: {text}\n{}\n{}",
            self.screen(),
            self.messages()
        );
    }

    #[track_caller]
    pub fn until_said(&mut self, text: &str) {
        assert!(
            eventually(|| self.transcript().contains(text)),
            "never in the chat: {text}\n{}",
            self.transcript()
        );
    }

    /// Sends a message without moving the cursor.
    pub fn send(&mut self, text: &str) {
        self.ex(&format!("call misar#send({})", json!(text)));
    }

    /// Sends a message, and waits for the run's end.
    #[track_caller]
    pub fn ask(&mut self, text: &str) {
        self.send(text);
        self.until_state("idle");
    }

    pub fn screen(&mut self) -> String {
        self.ex("redraw");
        self.joined(SCREEN)
    }

    fn joined(&mut self, list: &str) -> String {
        self.eval(&format!("join({list}, \"\\n\")")).as_str().unwrap().to_owned()
    }

    pub fn buffer(&mut self, name: &str) -> String {
        self.joined(&format!("getbufline('^{name}$', 1, '$')")) + "\n"
    }

    pub fn text(&mut self) -> String {
        self.joined("getline(1, '$')") + "\n"
    }

    pub fn transcript(&mut self) -> String {
        self.buffer("misar://chat")
    }

    pub fn input(&mut self) -> String {
        self.buffer("misar://input").trim_end().to_owned()
    }

    pub fn messages(&mut self) -> String {
        self.joined("[execute('messages'), v:errmsg]")
    }

    pub fn host_pid(&mut self) -> String {
        let hosts = "filter(nvim_list_chans(), {_, chan -> get(chan, 'argv', [0, 0])[1] is# 'host'})";
        self.eval(&format!("jobpid({hosts}[-1].id)")).to_string()
    }

    /// Answers the picker that is about to open; items count from 1.
    #[track_caller]
    pub fn pick(&mut self, title: &str, item: usize) {
        self.until_shown(title);
        self.keys(&format!("{item}<CR>"));
    }

    /// Quits, and waits for the host to be gone too.
    pub fn quit(mut self) {
        let host = self.host_pid();
        self.keys("<C-\\><C-n>:qa!<CR>");
        self.child.wait().unwrap();
        assert!(eventually(|| !super::is_alive(&host)));
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
