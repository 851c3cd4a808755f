//! Random chats, in which the model and the user do whatever they can at any time.
//! The mock checks that every request is valid; the rest is checked here.

use crate::support::*;

const SLOTS: usize = 4;
const MODES: [&str; 5] = ["default", "acceptEdits", "bypassPermissions", "explore", "plan"];

/// The expression that gives the open question, or 0.
fn question() -> &'static str {
    if is_neovim() { "luaeval('require(\"misar.status\").question or 0')" } else { "g:misar#status#question" }
}

/// The function that sends the host a message, if one runs.
fn notify() -> String {
    shim(if is_neovim() { "channel" } else { "host" }, "notify")
}

struct Simulation<'a> {
    project: &'a Project,
    editor: Editor,
    random: fastrand::Rng,
    count: usize,
    mode: &'static str,
    /// What the user has typed into the file, and what they have sent.
    typed: Vec<String>,
    sent: Vec<String>,
    /// The agent's marks, by edits and by commands, at the last check; and whether the user has said yes since.
    marks: (Vec<String>, String),
    agreed: bool,
}

impl Simulation<'_> {
    fn mark(&mut self, kind: &str) -> String {
        self.count += 1;
        format!("{kind}-{}.", self.count)
    }

    fn tool(&mut self) -> (&'static str, Value) {
        let (slot, mark, other) = (self.random.usize(..SLOTS), self.mark("agent"), self.mark("agent"));
        match self.random.usize(..6) {
            0 => ("read_file", json!({"path": "file"})),
            1 => ("write_file", json!({"path": mark, "content": "new\n"})),
            2 => ("run_command", json!({"command": format!("echo {mark} >> ../ran")})),
            3 => (
                "apply_patch",
                json!({"patch": format!("--- a/file\n+++ b/file\n@@\n slot 0\n+{mark}\n@@\n slot 3\n+{other}\n")}),
            ),
            _ => (
                "replace_in_file",
                json!({"path": "file", "old": format!("slot {slot}\n"), "new": format!("slot {slot}\n{mark}\n")}),
            ),
        }
    }

    fn reply(&mut self) -> Reply {
        let tools: Vec<_> = (0..self.random.usize(1..4)).map(|_| self.tool()).collect();
        let mut reply = calls(&tools);
        match self.random.usize(..16) {
            0 => drop(reply.pop()),
            1 => reply = status(400, "", r#"{"error": {"code": "context_length_exceeded"}}"#),
            2 | 3 => reply.insert(self.random.usize(1..reply.len()), Step::Hold),
            4 | 5 => reply = says("Some words."),
            _ => {}
        }
        reply
    }

    fn state(&mut self) -> String {
        self.editor.eval(shim_status())["state"].as_str().unwrap().to_owned()
    }

    fn send(&mut self) {
        let text = self.mark("sent");
        self.editor.send(&text);
        self.sent.push(text);
    }

    fn type_a_line(&mut self) {
        let (text, line) = (self.mark("typed"), self.random.usize(..SLOTS * 2));
        self.editor.ex(&format!("call appendbufline(g:file, {line}, '{text}')"));
        if self.random.bool() {
            self.editor.ex(if is_neovim() {
                "lua require('misar.buffer').inside(vim.g.file, function() vim.cmd('silent write') end)"
            } else {
                "call misar#buffers#execute(g:file, 'silent write')"
            });
        }
        self.typed.push(text);
    }

    fn kill(&mut self) {
        signal("KILL", self.editor.host_pid());
        self.editor.until("getbufline('misar://chat', '$')[0] =~# 'host has stopped'");
        self.project.model.clear();
        // Bypass is not restored.
        self.editor.ask(&format!("/mode {}", self.mode));
    }

    fn decide_a_hunk(&mut self) {
        let (key, row) =
            (self.random.choice(["accept_hunk", "reject_hunk", "next"]).unwrap(), self.random.usize(..20));
        let question = question();
        let moves =
            if is_neovim() { "luaeval('require(\"misar.answers\").moves')" } else { "g:misar#review#moves" };
        let press = format!(
            "{{'type': 'press', 'question': {question}, 'key': '{key}', 'buffer': g:file, 'row': {row}, 'visible': [0, 99], 'moves': {moves}}}"
        );
        let sent = format!("{}(g:file) && {}({press})", shim("review", "has"), notify());
        self.agreed |= self.editor.eval(&sent) == 1;
    }

    /// Interferes with a run until it is over.
    fn see_through(&mut self) {
        let over = eventually(|| {
            match (self.state().as_str(), self.random.usize(..48)) {
                ("idle", _) => return true,
                (_, 0) => self.editor.ex("MisarStop"),
                (_, 1) => self.send(),
                (_, 2 | 3) => self.type_a_line(),
                (_, 4) if self.random.usize(..4) == 0 => self.kill(),
                ("waiting", 5..24) if self.mode != "plan" => {
                    self.agreed = true;
                    self.editor.ex("MisarAccept");
                }
                ("waiting", 24..32) => self.editor.ex("MisarReject"),
                ("waiting", 32..35) => self.editor.ex("MisarReject not so"),
                ("waiting", 35..) => self.decide_a_hunk(),
                ("running", 5..12) => self.project.model.release(),
                _ => {}
            }
            false
        });
        assert!(over, "the run never ended:\n{}", self.editor.transcript());
        self.project.model.clear();
    }

    fn rewind(&mut self) {
        let scope = self.random.choice(["both", "files", "conversation"]).unwrap();
        self.editor.send(&format!("/rewind {} {scope}", self.random.usize(1..3)));
        // Each call lets a few of the host's requests through, so the line comes at any point of the rewind.
        (0..self.random.usize(..12)).for_each(|_| drop(self.state()));
        if self.random.bool() {
            self.type_a_line();
        }
        // The first answer to "You changed this too" keeps the user's text.
        assert!(eventually(|| {
            let pick = format!("{{'type': 'picked', 'question': {}, 'choice': 0}}", question());
            self.editor.ex(&format!("call {}({pick})", notify()));
            self.state() == "idle"
        }));
        self.editor.ex(if is_neovim() { "echo" } else { "call popup_clear()" });
        self.agreed = true;
    }

    fn step(&mut self) {
        match self.random.usize(..12) {
            0 => self.rewind(),
            1 => self.editor.ask("/compact"),
            2 => self.type_a_line(),
            3 | 4 => {
                self.mode = self.random.choice(MODES).unwrap();
                self.editor.ask(&format!("/mode {}", self.mode));
            }
            _ => {
                let replies: Vec<Reply> = (0..self.random.usize(1..4)).map(|_| self.reply()).collect();
                self.project.model.script(replies);
                self.send();
                self.see_through();
            }
        }
        self.check();
    }

    fn check(&mut self) {
        let (file, ran) = (self.editor.buffer("file"), self.project.read("../ran"));
        self.typed
            .iter()
            .for_each(|text| assert_eq!(file.matches(text.as_str()).count(), 1, "{text} in\n{file}"));
        let stored: String =
            self.project.logs().iter().map(|log| std::fs::read_to_string(log).unwrap()).collect();
        let kept = stored + &self.editor.input();
        self.sent.iter().for_each(|text| has(&kept, text));

        let names = self
            .project
            .tree("")
            .into_keys()
            .map(|path| path.file_name().unwrap().to_string_lossy().into_owned());
        let edits: Vec<String> =
            file.lines().map(String::from).chain(names).filter(|line| line.starts_with("agent-")).collect();
        assert!(edits.iter().all(|mark| file.matches(mark.as_str()).count() <= 1), "{file}");
        assert!(ran.lines().all(|line| ran.matches(line).count() == 1), "{ran}");
        let free = self.agreed || self.mode == "bypassPermissions";
        assert!(
            edits == self.marks.0 || free || self.mode == "acceptEdits",
            "{} edited: {edits:?}",
            self.mode
        );
        assert!(ran == self.marks.1 || free && self.mode != "explore", "{} ran {ran}", self.mode);
        (self.marks, self.agreed) = ((edits, ran), false);
    }

    /// The next request, and the messages, results and totals on screen.
    fn live_state(&mut self) -> (String, Vec<String>, String) {
        self.editor.ask("/context");
        let transcript = self.editor.transcript();
        let shown = transcript
            .lines()
            .filter(|line| line.starts_with(['✓', '−']) || line.starts_with("sent-"))
            .map(String::from)
            .collect();
        let totals = self.editor.eval(&format!("[{0}.tokens, {0}.mode]", shim_status())).to_string();
        (self.project.read("~/.local/state/misar/request.json"), shown, totals)
    }
}

#[test]
fn random_chats_lose_nothing_repeat_nothing_keep_to_their_mode_and_replay() {
    for seed in seeds(15) {
        println!("seed {seed}");
        let project = Project::new(&format!(
            "--- file\n{}",
            (0..SLOTS).map(|at| format!("slot {at}\nbetween {at}\n")).collect::<String>()
        ));
        project.write("../ran", "");
        // Pickers are answered by message, so Neovim's must not block.
        let pickers = if is_neovim() { "lua vim.ui.select = function() end" } else { "" };
        let mut editor = Editor::with(&project, &["file"], &format!("set noswapfile\n{pickers}"));
        editor.ex("let g:file = bufnr()");
        editor.ask("hello");
        let (typed, sent, marks) = Default::default();
        let mut chat = Simulation {
            project: &project,
            editor,
            random: fastrand::Rng::with_seed(seed),
            count: 0,
            mode: "default",
            typed,
            sent,
            marks,
            agreed: false,
        };
        (0..8).for_each(|_| chat.step());
        let live = chat.live_state();
        chat.kill();
        assert!(eventually(|| chat.live_state() == live), "{live:#?}\n{:#?}", chat.live_state());
    }
}
