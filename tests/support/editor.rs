//! A real editor, driven by keys. `MISAR_TEST_EDITOR` names it, and the same tests run in each.

use super::neovim::Neovim;
use super::vim::Vim;
use super::{HOST, Project, Value, eventually, json};
use std::process::{Child, Command};

/// The way into one kind of editor.
pub trait Remote {
    /// Types keys, written as in a mapping.
    fn keys(&mut self, keys: &str);
    fn ex(&mut self, commands: &str) -> Result<(), String>;
    fn eval(&mut self, expression: &str) -> Result<Value, String>;
    fn resize(&mut self, columns: u16, lines: u16);
    /// Returns once the keys typed so far have left it waiting for more.
    fn await_blocked(&mut self);
}

pub struct Editor {
    child: Child,
    remote: Box<dyn Remote>,
    picker_title: std::path::PathBuf,
}

const SCREEN: &str = "map(range(1, &lines), {_, row -> trim(join(map(range(1, &columns), {_, col -> screenstring(row, col)}), ''), ' ', 2)})";

pub fn editor_program() -> String {
    std::env::var("MISAR_TEST_EDITOR").unwrap_or("nvim".to_owned())
}

pub fn is_neovim() -> bool {
    editor_program().ends_with("nvim")
}

/// The expression that gives the shim's status.
pub fn shim_status() -> &'static str {
    if is_neovim() { "v:lua.require'misar'.status()" } else { "misar#status()" }
}

/// The start of a call to a function that both shims have in the same module.
pub fn shim(module: &str, function: &str) -> String {
    if is_neovim() {
        format!("v:lua.require'misar.{module}'.{function}")
    } else {
        format!("misar#{module}#{function}")
    }
}

impl Editor {
    pub fn open(project: &Project, files: &[&str]) -> Self {
        Self::with(project, files, "")
    }

    /// `init` is Vim script that runs before plugins load.
    pub fn with(project: &Project, files: &[&str], init: &str) -> Self {
        let plugin = format!(
            "let &rtp = {:?} . ',' . &rtp | let g:misar = {{'hostPath': {HOST:?}}}\n{init}",
            env!("CARGO_MANIFEST_DIR")
        );
        Self::through(project, &plugin, |arguments| {
            let mut command = project.command(editor_program());
            command.args(arguments).arg("--").args(files);
            command
        })
    }

    /// Starts the editor with the command that `launch` makes from the arguments that it needs.
    pub fn through(project: &Project, init: &str, launch: impl FnOnce(&[&str]) -> Command) -> Self {
        let vimrc = project.path(&format!("~/{}.vim", fastrand::u32(..)));
        let start = |preamble: &str, arguments: &[&str]| {
            std::fs::write(&vimrc, format!("{preamble}\nset shortmess+=I noruler\n{init}\n")).unwrap();
            launch(&[arguments, &["-i", "NONE", "-u", vimrc.to_str().unwrap()]].concat())
        };
        let (child, remote) = if is_neovim() { Neovim::start(start) } else { Vim::start(start) };
        let mut editor = Self { child, remote, picker_title: project.path("~/picker") };
        editor.until("v:vim_did_enter");
        editor
    }

    pub fn keys(&mut self, keys: &str) {
        self.remote.keys(keys);
    }

    pub fn await_blocked(&mut self) {
        self.remote.await_blocked();
    }

    #[track_caller]
    pub fn ex(&mut self, commands: &str) {
        self.remote.ex(commands).expect(commands);
    }

    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        self.remote.eval(expression).expect(expression)
    }

    #[track_caller]
    pub fn lua(&mut self, code: &str) -> Value {
        self.eval(&format!("luaeval('loadstring(_A)()', {})", json!(code)))
    }

    pub fn resize(&mut self, columns: u16, lines: u16) {
        self.remote.resize(columns, lines);
        self.until(&format!("&columns == {columns} && &lines == {lines}"));
    }

    #[track_caller]
    pub fn until(&mut self, condition: &str) {
        if !eventually(|| self.eval(&format!("({condition}) ? 1 : 0")) == 1) {
            panic!("never true: {condition}\n{}\n{}", self.screen(), self.messages());
        }
    }

    #[track_caller]
    pub fn until_state(&mut self, state: &str) {
        self.until(&format!("{}.state ==# '{state}'", shim_status()));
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
        let send = if is_neovim() { "v:lua.require'misar'.send" } else { "misar#send" };
        self.ex(&format!("call {send}({})", json!(text)));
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

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn host_pid(&mut self) -> String {
        let children =
            Command::new("pgrep").args(["-P", &self.pid().to_string(), "-x", "misar"]).output().unwrap();
        String::from_utf8(children.stdout).unwrap().lines().last().expect("a host runs").to_owned()
    }

    /// Answers the picker that is about to open; items count from 1.
    #[track_caller]
    pub fn pick(&mut self, title: &str, item: usize) {
        if is_neovim() {
            let announced =
                || std::fs::read_to_string(&self.picker_title).is_ok_and(|own| own.contains(title));
            assert!(eventually(announced), "no picker: {title}");
            std::fs::remove_file(&self.picker_title).unwrap();
        } else {
            self.until_shown(title);
        }
        self.keys(&format!("{item}<CR>"));
    }

    /// Answers the one-line prompt that is about to open.
    pub fn enter(&mut self, text: &str) {
        self.until("mode() ==# 'c'");
        self.keys(&format!("{text}<CR>"));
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
