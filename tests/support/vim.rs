//! Vim on a pseudo-terminal, with a channel of the test's own for looking at it.

use super::{PATIENCE, Remote, Value, eventually, json, signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Child, Command};

/// Neovim's defaults where tests rely on them, and a way to hear of errors.
const PREAMBLE: &str = r#"
set nocompatible hidden laststatus=2 backspace=indent,eol,start ttimeout ttimeoutlen=50 t_RV= t_u7= t_RB= t_RF=
filetype plugin on
if match(readfile(expand('<sfile>')), '^syntax off') < 0 | syntax on | endif
function TestEval(expression)
  try
    return {'Ok': eval(a:expression)}
  catch
    return {'Err': v:exception . ' at ' . v:throwpoint}
  endtry
endfunction
"#;

/// Escape is sent in the form that no other key starts with.
const KEYS: [(&str, &str); 9] = [
    ("C-Right", "\x1b[1;5C"),
    ("C-Down", "\x1b[1;5B"),
    ("CR", "\r"),
    ("Esc", "\x1b[27u"),
    ("Tab", "\t"),
    ("BS", "\x08"),
    ("Up", "\x1bOA"),
    ("Down", "\x1bOB"),
    ("lt", "<"),
];

pub struct Vim {
    pid: u32,
    keyboard: File,
    terminal: File,
    channel: BufReader<TcpStream>,
}

fn size(columns: u16, lines: u16) -> Winsize {
    Winsize { ws_row: lines, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }
}

impl Vim {
    pub fn start(command: impl FnOnce(&str, &[&str]) -> Command) -> (Child, Box<dyn Remote>) {
        let keyboard =
            File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap());
        pty::grantpt(&keyboard).and_then(|()| pty::unlockpt(&keyboard)).unwrap();
        tcsetwinsize(&keyboard, size(100, 30)).unwrap();
        let name = pty::ptsname(&keyboard, Vec::new()).unwrap().into_string().unwrap();
        let terminal = File::options()
            .read(true)
            .write(true)
            .custom_flags(OpenptFlags::NOCTTY.bits() as i32)
            .open(name)
            .unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let connect =
            format!("let g:test = ch_open('{}', {{'waittime': 5000}})", listener.local_addr().unwrap());
        let mut command = command(&format!("{PREAMBLE}{connect}"), &[]);
        let end = || terminal.try_clone().unwrap();
        let spawned = command.env("TERM", "xterm-256color").stdin(end()).stdout(end()).stderr(end()).spawn();
        let child = spawned.expect("Vim is needed: use tests/run, which installs it");
        let mut screen = keyboard.try_clone().unwrap();
        std::thread::spawn(move || std::io::copy(&mut screen, &mut std::io::sink()));

        listener.set_nonblocking(true).unwrap();
        let mut channel = None;
        assert!(
            eventually(|| listener.accept().map(|(stream, _)| channel = Some(stream)).is_ok()),
            "Vim did not start"
        );
        let channel = channel.unwrap();
        channel.set_read_timeout(Some(PATIENCE)).and_then(|()| channel.set_nodelay(true)).unwrap();
        let vim = Self { pid: child.id(), keyboard, terminal, channel: BufReader::new(channel) };
        (child, Box::new(vim))
    }
}

impl Remote for Vim {
    fn keys(&mut self, keys: &str) {
        let mut parts = keys.split('<');
        let mut typed = parts.next().unwrap().to_owned();
        for (name, rest) in parts.map(|part| part.split_once('>').unwrap()) {
            match name.strip_prefix("C-").filter(|letter| letter.len() == 1) {
                Some(letter) => typed.push(char::from(letter.as_bytes()[0] & 0x1f)),
                None => typed.push_str(KEYS.iter().find(|key| key.0 == name).expect(name).1),
            }
            typed.push_str(rest);
        }
        self.keyboard.write_all(typed.as_bytes()).unwrap();
        self.await_blocked();
    }

    fn ex(&mut self, commands: &str) -> Result<(), String> {
        self.eval(&format!("execute({}, '')", json!(commands.lines().collect::<Vec<_>>()))).map(drop)
    }

    fn eval(&mut self, expression: &str) -> Result<Value, String> {
        self.channel
            .get_mut()
            .write_all(format!("{}\n", json!(["call", "TestEval", [expression], -1])).as_bytes())
            .unwrap();
        let mut line = String::new();
        self.channel.read_line(&mut line).map_err(|_| "Vim is stuck")?;
        serde_json::from_str::<(i64, Result<Value, String>)>(&line).map_err(|_| line)?.1
    }

    fn resize(&mut self, columns: u16, lines: u16) {
        tcsetwinsize(&self.keyboard, size(columns, lines)).unwrap();
        signal("WINCH", self.pid);
    }

    /// Vim reads its channels only while it has no key to work on, so it is enough that it has taken them all.
    fn await_blocked(&mut self) {
        let waiting = || {
            rustix::event::poll(
                &mut [rustix::event::PollFd::new(&self.terminal, rustix::event::PollFlags::IN)],
                Some(&Default::default()),
            )
        };
        assert!(eventually(|| waiting() != Ok(1)), "Vim takes no keys");
    }
}
