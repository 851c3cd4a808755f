//! Opening the editor with the plugin that is embedded in this binary.

use crate::config::{Config, Sources};
use crate::frontend::editor::{Launch, plugin};
use crate::platform::process;
use crate::protocol::refuse;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// These run after the user's config, which may reset 'runtimepath'. Paths come by variable, never as Ex text.
const IN_NEOVIM: &str = "lua vim.o.rtp = vim.fn.escape(vim.env.MISAR_PLUGIN, ',') .. ',' .. vim.o.rtp; require('misar.launch').run()";
const IN_VIM: &str = "let &rtp = escape($MISAR_PLUGIN, ',') . ',' . &rtp | call misar#commands#launch()";

/// The editor chooses, because a program named `vim` may be Neovim.
fn start_up() -> String {
    format!("execute has('nvim') ? {IN_NEOVIM:?} : {IN_VIM:?}")
}

pub fn editor(sources: &Sources, files: &[PathBuf], launch: &Launch) -> Result<()> {
    // Broken settings are reported in the editor, where they can be mended.
    let setting = Config::load(sources).ok().and_then(|config| config.settings.editor);
    let argv = find(setting.as_deref())?;
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]).args(["-c", &start_up(), "--"]).args(files);
    let plugin = plugin::unpack(&sources.state).context("cannot unpack the plugin")?;
    command.env("MISAR_PLUGIN", plugin);
    command.env("MISAR_HOST", std::env::current_exe()?).env("MISAR_LAUNCH", serde_json::to_string(launch)?);
    Err(process::replace_with(&mut command)).with_context(|| format!("cannot start {}", argv[0]))
}

/// The editor's command line: the setting if it names nvim or vim, else Neovim, else Vim.
pub fn find(setting: Option<&str>) -> Result<Vec<String>> {
    let is_ours = |argv: &Vec<String>| {
        argv.first()
            .and_then(|program| Path::new(program).file_stem())
            .is_some_and(|name| name == "nvim" || name == "vim")
    };
    if let Some(argv) = setting.and_then(shlex::split).filter(is_ours) {
        if which::which(&argv[0]).is_err() {
            refuse!("The setting `editor` names `{}`, which was not found.", argv[0]);
        }
        return Ok(argv);
    }
    for (program, oldest) in [("nvim", [0, 10]), ("vim", [9, 0])] {
        if version(program).is_some_and(|version| version[..] >= oldest[..]) {
            return Ok(vec![program.to_owned()]);
        }
    }
    refuse!("Misar needs Neovim 0.10 or Vim 9.0, and found neither. Without an editor, use: misar -p \"…\"");
}

/// The first numbers that `--version` prints: "NVIM v0.10.4", "VIM - Vi IMproved 9.1".
fn version(program: &str) -> Option<Vec<u32>> {
    let output = Command::new(program).arg("--version").stdin(Stdio::null()).output().ok()?.stdout;
    let text = String::from_utf8_lossy(&output);
    Some(text.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).take(2).collect())
}
