//! Programs and options that run other programs, which a wildcard rule does not vouch for.

/// Programs whose later words are a command.
const WRAPPERS: &[&str] = &[
    "env", "sudo", "doas", "xargs", "time", "timeout", "nice", "nohup", "stdbuf", "setsid", "watch",
    "command", "builtin", "exec", "eval", "sh", "bash", "zsh", "dash", "fish",
];

/// Each program with the words that make it run something or write somewhere.
const RISKY: &[(&str, &str)] = &[
    (
        "git",
        "--exec --upload-pack --receive-pack --ext-diff --output --open-files-in-pager --template --no-index",
    ),
    ("git clone", "-c -u --config"),
    ("git rebase", "-x"),
    ("git grep", "-O"),
    ("git bisect", "run"),
    ("git submodule", "foreach"),
    ("git", "config difftool mergetool filter-branch"),
    ("find", "-exec -execdir -ok -okdir -delete -fprint -fprint0 -fprintf -fls"),
    ("fd", "-x -X --exec --exec-batch"),
    ("rg", "--pre --hostname-bin"),
    ("sort", "-o --output --compress-program"),
    ("tar", "-I -F --to-command --use-compress-program --checkpoint-action --info-script --rsh-command"),
    ("rsync", "-e --rsh --rsync-path"),
    ("make", "-E --eval"),
    ("cargo", "--config"),
    ("go", "-exec -toolexec -vettool --exec --toolexec"),
    ("npm", "--script-shell --node-options --call"),
];

/// git's own options that take a value and stand before its subcommand.
const GIT_VALUED: [&str; 6] = ["-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env"];

fn program(words: &[String]) -> &str {
    words.first().map_or("", |word| word.rsplit('/').next().unwrap_or(word))
}

pub fn wraps(words: &[String]) -> bool {
    WRAPPERS.contains(&program(words)) || program(words) == "find"
}

/// The command with no folder before its program and, for git, no options before its subcommand.
pub fn essentials(words: &[String]) -> Vec<&str> {
    let mut rest = words.get(1..).unwrap_or_default();
    while program(words) == "git" && rest.first().is_some_and(|word| word.starts_with('-')) {
        rest = rest.get(if GIT_VALUED.contains(&rest[0].as_str()) { 2 } else { 1 }..).unwrap_or_default();
    }
    [program(words)].into_iter().chain(rest.iter().map(String::as_str)).collect()
}

pub fn risky_word(words: &[String]) -> Option<&str> {
    let name = program(words);
    let plain = essentials(words);
    if WRAPPERS.contains(&name) {
        return Some(name);
    }
    let arguments = words.get(1..)?.iter().map(String::as_str);
    let mut git_options = arguments.clone().take(words.len() - plain.len());
    if let Some(option) = git_options.find(|word| !matches!(*word, "--no-pager" | "-P" | "--version")) {
        return Some(option);
    }
    let first_operand = arguments.clone().position(|word| !word.starts_with('-'));
    for (at, word) in arguments.clone().enumerate() {
        let may_be_script = Some(at) == first_operand || word.starts_with('-');
        if may_be_script && is_risky_script(name, word) {
            return Some(word);
        }
    }
    arguments.clone().find(|word| is_listed(word, &plain))
}

fn is_risky_script(program: &str, script: &str) -> bool {
    match program {
        "awk" | "gawk" => script.contains("system") || script.contains(['|', '>']),
        "sed" => !is_plain_sed(script),
        _ => false,
    }
}

/// Whether [`RISKY`] has this word for the command with these essentials.
fn is_listed(word: &str, essentials: &[&str]) -> bool {
    for (command, risky_words) in RISKY {
        let command: Vec<&str> = command.split(' ').collect();
        let Some(rest) = essentials.strip_prefix(&command[..]) else { continue };
        // A bare word counts only as the subcommand: `git log -- config` is harmless.
        let is_subcommand = rest.first() == Some(&word);
        let fits = |risky: &str| {
            if risky.starts_with('-') { is_option(word, risky) } else { is_subcommand && word == risky }
        };
        if risky_words.split(' ').any(fits) {
            return true;
        }
    }
    false
}

/// Options come abbreviated (`--upload`), with a value (`--exec=x`) or bundled (`-ix`).
fn is_option(word: &str, option: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    match option.len() {
        2 => !word.starts_with("--") && word.starts_with('-') && word.contains(&option[1..]),
        _ => name == option || (name.len() > 3 && name.starts_with("--") && option.starts_with(name)),
    }
}

/// sed scripts can execute and write. Printing a range of lines does neither.
fn is_plain_sed(word: &str) -> bool {
    matches!(word, "-n" | "-E") || word.chars().all(|c| c.is_ascii_digit() || ",;$pq".contains(c))
}
