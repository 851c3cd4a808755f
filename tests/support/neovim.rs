//! Neovim, embedded with a screen attached.

use super::{PATIENCE, Remote, Value, eventually, json};
use rmpv::Value as Packed;
use std::io::{BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

/// Neovim 0.10 answers no request while its picker is open, so the picker announces itself in a file.
const PREAMBLE: &str = "lua local stock = vim.ui.select; vim.ui.select = function(items, options, done) \
    vim.fn.writefile({ options.prompt }, vim.env.HOME .. '/picker'); stock(items, options, done) end";

pub struct Neovim {
    stdin: ChildStdin,
    replies: Receiver<Vec<Packed>>,
}

impl Neovim {
    pub fn start(command: impl FnOnce(&str, &[&str]) -> Command) -> (Child, Box<dyn Remote>) {
        let spawned = command(PREAMBLE, &["--embed"]).stdin(Stdio::piped()).spawn();
        let mut child = spawned.expect("Neovim is needed: use tests/run, which installs it");
        let (sender, replies) = channel();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || {
            while let Ok(Packed::Array(message)) = rmpv::decode::read_value(&mut stdout) {
                if message[0].as_u64() == Some(1) && sender.send(message).is_err() {
                    break;
                }
            }
        });
        let mut neovim = Self { stdin: child.stdin.take().unwrap(), replies };
        neovim.request("nvim_ui_attach", json!([100, 30, {"ext_linegrid": true}])).unwrap();
        (child, Box::new(neovim))
    }

    fn request(&mut self, method: &str, arguments: Value) -> Result<Value, String> {
        let mut bytes = Vec::new();
        rmpv::encode::write_value(
            &mut bytes,
            &rmpv::ext::to_value(json!([0, 0, method, arguments])).unwrap(),
        )
        .unwrap();
        self.stdin.write_all(&bytes).unwrap();
        let reply =
            self.replies.recv_timeout(PATIENCE).map_err(|_| "Neovim is gone, or stuck at a prompt")?;
        if reply[2].is_nil() {
            Ok(serde_json::to_value(&reply[3]).unwrap())
        } else {
            Err(reply[2].to_string())
        }
    }
}

impl Remote for Neovim {
    fn keys(&mut self, keys: &str) {
        self.request("nvim_input", json!([keys])).unwrap();
    }

    fn ex(&mut self, commands: &str) -> Result<(), String> {
        self.request("nvim_exec2", json!([commands, {}])).map(drop)
    }

    fn eval(&mut self, expression: &str) -> Result<Value, String> {
        self.request("nvim_eval", json!([expression]))
    }

    fn resize(&mut self, columns: u16, lines: u16) {
        self.request("nvim_ui_try_resize", json!([columns, lines])).unwrap();
    }

    fn await_blocked(&mut self) {
        assert!(eventually(|| self.request("nvim_get_mode", json!([])).unwrap()["blocking"] == true));
    }
}
