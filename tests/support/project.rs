//! A scratch project with its own home folder and its own model.

use super::{Model, Reply, Value, Wire};
use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub const HOST: &str = env!("CARGO_BIN_EXE_misar");

pub struct Project {
    pub root: PathBuf,
    pub home: PathBuf,
    pub model: Model,
    pub env: BTreeMap<&'static str, String>,
    _folder: tempfile::TempDir,
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// In `files`, a line `--- name` starts each file. `~/name` is in the home folder.
    pub fn new(files: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        let model = Model::start();
        let env = [
            ("MISAR_PROVIDER", "openai-compatible"),
            ("MISAR_MODEL", "mock"),
            ("MISAR_BASE_URL", &model.url),
        ];
        let env = env.map(|(name, value)| (name, value.to_owned())).into();
        let project =
            Self { root: base.join("project"), home: base.join("home"), model, env, _folder: folder };
        std::fs::create_dir_all(project.path(".misar")).unwrap();
        project.write(
            "~/.gitconfig",
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n",
        );
        for file in format!("\n{files}").split("\n--- ").skip(1) {
            let (name, text) = file.split_once('\n').unwrap_or((file, ""));
            project.write(name, format!("{}\n", text.trim_end_matches('\n')));
        }
        project
    }

    /// A project whose model speaks this wire.
    pub fn speaking(wire: Wire, files: &str) -> Self {
        let mut project = Self::new(files);
        project.env.extend([
            ("MISAR_PROVIDER", wire.provider().to_owned()),
            ("MISAR_API_KEY", "sk-made-up-0001".to_owned()),
        ]);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        name.strip_prefix("~/").map_or_else(|| self.root.join(name), |name| self.home.join(name))
    }

    /// A script, one that starts with `#!`, gets its run bit.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, &bytes).unwrap();
        if bytes.as_ref().starts_with(b"#!") {
            self.chmod(name, 0o755);
        }
    }

    pub fn chmod(&self, name: &str, mode: u32) {
        std::fs::set_permissions(self.path(name), std::fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn link(&self, name: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    pub fn settings(&self, settings: Value) {
        self.write("~/.misar/settings.json", settings.to_string());
    }

    /// The project's MCP servers, trusted.
    pub fn servers(&self, servers: Value) {
        self.write(".misar/mcp.json", serde_json::json!({"mcpServers": servers}).to_string());
        assert_eq!(self.misar(&["trust"]).status, 0);
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn exists(&self, name: &str) -> bool {
        self.path(name).symlink_metadata().is_ok()
    }

    /// Every file below `folder`, with its bytes.
    pub fn tree(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let walk = ignore::WalkBuilder::new(self.path(folder)).standard_filters(false).build().flatten();
        walk.filter_map(|entry| Some((entry.path().to_owned(), std::fs::read(entry.path()).ok()?))).collect()
    }

    /// Every file, link and folder in the project but git's, with its mode and its bytes or target.
    pub fn exact_tree(&self) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
        let mut walk = ignore::WalkBuilder::new(&self.root);
        walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
        let describe = |entry: ignore::DirEntry| {
            let path = entry.path();
            let target = path.read_link().map(|target| target.into_os_string().into_encoded_bytes());
            let bytes = target.or_else(|_| std::fs::read(path)).unwrap_or_default();
            let mode = path.symlink_metadata().unwrap().permissions().mode();
            (path.strip_prefix(&self.root).unwrap().to_owned(), (mode, bytes))
        };
        walk.build().flatten().map(describe).collect()
    }

    /// Goes on with the last chat, with nobody to ask.
    pub fn go_on(&self, prompt: &str) -> Run {
        self.misar(&["-c", "--yolo", "-p", prompt])
    }

    /// The bytes that the stored versions of files take.
    pub fn stored_bytes(&self) -> usize {
        let objects = self.tree("~/.local/state/misar/versions").into_iter();
        objects
            .filter(|(path, _)| !path.parent().unwrap().ends_with("journals"))
            .map(|(_, bytes)| bytes.len())
            .sum()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.home)
            .env("LANG", "C.UTF-8")
            .env("PYTHONDONTWRITEBYTECODE", "1");
        // Whatever looks for a local server or a download finds this project's own mock.
        let url = &self.model.url;
        command
            .env("OLLAMA_HOST", url)
            .env("HF_ENDPOINT", url)
            .env("LLAMA_ARG_PORT", url.rsplit(':').next().unwrap());
        command
            .envs(&self.env)
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn sh(&self, script: &str) -> String {
        let run = Run::of(self.command("sh").args(["-ec", script]).spawn().unwrap());
        assert_eq!(run.status, 0, "{script}: {}", run.stderr);
        run.stdout
    }

    /// Commits the project, and gives it a remote on disk whose request 7 is what `edit` does.
    pub fn pull_request(&self, kind: &str, edit: &str) {
        self.sh(&format!(
            "git init -q; git add .; git commit -qm first; git clone -q . ../remote; git remote add origin ../remote; cd ../remote
            git checkout -qb topic; {edit}; git add .; git commit -qm 'The subject'; git update-ref refs/{kind}/7/head HEAD; git checkout -q main; git branch -qD topic"
        ));
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.command(HOST).args(arguments).spawn().unwrap()
    }

    pub fn misar(&self, arguments: &[&str]) -> Run {
        Run::of(self.spawn(arguments))
    }

    pub fn piped(&self, arguments: &[&str], input: &[u8]) -> Run {
        let mut child = self.command(HOST).args(arguments).stdin(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input);
        Run::of(child)
    }

    /// A headless run with these flags, in which the model gives these replies. It must finish.
    #[track_caller]
    pub fn play(&self, flags: &[&str], replies: impl IntoIterator<Item = Reply>) -> Run {
        self.model.script(replies);
        let run = self.misar(&[flags, &["-p", "go"]].concat());
        assert_eq!(run.status, 0, "{}", run.stderr);
        run
    }

    #[track_caller]
    pub fn yolo(&self, replies: impl IntoIterator<Item = Reply>) -> Run {
        self.play(&["--yolo"], replies)
    }

    /// A headless run of this prompt, however it ends.
    pub fn run(&self, flags: &[&str], prompt: &str, replies: impl IntoIterator<Item = Reply>) -> Run {
        self.model.script(replies);
        self.misar(&[flags, &["-p", prompt]].concat())
    }

    pub fn config(&self, flags: &[&str]) -> Value {
        let run = self.misar(&[&["config", "--json"], flags].concat());
        serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr))
    }

    pub fn logs(&self) -> Vec<PathBuf> {
        self.tree("~/.local/state/misar/chats")
            .into_keys()
            .filter(|path| path.ends_with("log.jsonl"))
            .collect()
    }
}

impl Run {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

/// Files as users have them, each before and after "one\ntwo" becomes "one\n2é\nmore".
pub fn awkward_files() -> Vec<(&'static str, Vec<u8>, Vec<u8>)> {
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(order).collect::<Vec<u8>>()
    };
    vec![
        ("crlf", b"one\r\ntwo\r\nend\r\n".into(), "one\r\n2é\r\nmore\r\nend\r\n".into()),
        ("mixed", b"top\none\r\ntwo\r\nend\n".into(), "top\none\r\n2é\r\nmore\r\nend\n".into()),
        ("unended", b"one\ntwo".into(), "one\n2é\nmore".into()),
        ("bom", "\u{feff}one\ntwo\n".into(), "\u{feff}one\n2é\nmore\n".into()),
        ("stray", b"\xc3\xa9 \xff\none\ntwo\n".into(), b"\xc3\xa9 \xff\none\n2\xc3\xa9\nmore\n".into()),
        (
            "utf16le",
            utf16("日🙂\r\none\r\ntwo\r\n", u16::to_le_bytes),
            utf16("日🙂\r\none\r\n2é\r\nmore\r\n", u16::to_le_bytes),
        ),
        ("utf16be", utf16("one\ntwo\n", u16::to_be_bytes), utf16("one\n2é\nmore\n", u16::to_be_bytes)),
    ]
}

/// The entry of a scripted MCP server with these faults.
pub fn scripted_server(faults: &[&str]) -> Value {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/mcp_server.py");
    serde_json::json!({"command": "python3", "args": ([&[script], faults].concat())})
}

/// A Python project whose one test fails until `-` becomes `+`.
pub const BUGGY: &str = "--- pytest.ini\n--- cart.py\ndef total(a, b):\n    result = a - b\n    return result\n\
    --- test_cart.py\nfrom cart import total\ndef test_total(): assert total(2, 3) == 5\n--- main.py\nfrom cart import total\nprint(total(2, 3))";
