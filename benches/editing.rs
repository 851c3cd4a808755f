//! What the user waits for in the editor.

use crate::measure::*;
use crate::support::*;
use std::time::{Duration, Instant};

pub fn reopen() {
    for messages in [200, 2000, 20_000] {
        let project = Project::new("");
        project.model.script([says(SECTION), says("The very last line.")]);
        let mut editor = warm(&project, &[]);
        editor.ask("last");
        editor.quit();
        let log = std::fs::read_to_string(&project.logs()[0]).unwrap();
        let lines: Vec<&str> =
            log.split_inclusive('\n').filter(|line| !line.starts_with(r#"{"type":"tools""#)).collect();
        let (start, turns) = lines.split_at(lines.len() - 4);
        std::fs::write(
            &project.logs()[0],
            [start.concat(), turns[..2].concat().repeat(messages / 2), turns[2..].concat()].concat(),
        )
        .unwrap();
        let measure = || {
            let (mut editor, mut shown, mut whole) = (Editor::open(&project, &[]), 0.0, 0.0);
            editor.resize(160, 50);
            let stall = stall(&mut editor, |editor| {
                shown = until(editor, "Misar", "getbufline('misar://chat', '$') ==# ['The very last line.']");
                whole = shown
                    + until(
                        editor,
                        "",
                        &format!(
                            "!empty(getbufline('misar://chat', {}))",
                            messages / 2 * (SECTION.lines().count() + 7)
                        ),
                    );
            });
            editor.quit();
            [shown, whole, stall]
        };
        let all: Vec<_> = (0..3).map(|_| measure()).collect();
        let [shown, whole, stall] = [0, 1, 2].map(|at| median(all.iter().map(|round| round[at])));
        println!("  {messages} messages: last screen in {shown:.0} ms, all in {whole:.0}, stall {stall:.1}");
    }
}

pub fn buffers() {
    let [one, many, more] = [1, 200, 2000].map(|count| {
        let (project, names): (_, Vec<String>) =
            (Project::new(""), (0..count).map(|at| format!("src/f{at}.txt")).collect());
        names.iter().for_each(|name| project.write(name, source(100)));
        let mut editor = warm(&project, &names.iter().map(String::as_str).collect::<Vec<_>>());
        editor.ex("silent call map(range(1, bufnr('$')), 'bufload(v:val)')");
        median((0..15).map(|_| {
            std::thread::sleep(Duration::from_millis(50));
            let start = Instant::now();
            editor.ask("go");
            ms(project.model.take_exchanges()[0].arrived - start)
        }))
    });
    println!(
        "  send to request: {one:.1} ms with 1 buffer, {many:.1} with 200 ({:.1}x), {more:.1} with 2000",
        many / one
    );
}

/// The stalls while a change is shown and while it is applied, and the time until it shows.
fn change(lines: usize, reply: impl Fn(usize) -> Reply) -> [f64; 3] {
    let project = Project::new("");
    project.write("big.py", source(lines));
    let mut editor = warm(&project, &["big.py"]);
    std::thread::sleep(Duration::from_millis(1500));
    let round = |round| {
        project.model.script([reply(round)]);
        let mut shown = 0.0;
        let marks = match is_neovim() {
            true => "nvim_buf_get_extmarks(0, nvim_create_namespace('misar.review'), 0, -1, {'limit': 1})",
            false => "sign_getplaced('%', {'group': 'misar'})[0].signs",
        };
        let showing = stall(&mut editor, |editor| {
            shown = until(
                editor,
                "Misar go",
                &format!("{}.state ==# 'waiting' && !empty({marks})", shim_status()),
            );
            // The marks further away follow, and their stalls count too.
            let host = editor.host_pid();
            let mut before = -1.0;
            while std::mem::replace(&mut before, cpu_seconds(&host)) != before {
                std::thread::sleep(Duration::from_millis(300));
            }
        });
        [
            showing,
            stall(&mut editor, |editor| {
                _ = until(editor, "MisarAccept", &format!("{}.state ==# 'idle'", shim_status()))
            }),
            shown,
        ]
    };
    let all: Vec<_> = (0..ROUNDS).map(round).collect();
    [0, 1, 2].map(|at| median(all.iter().map(|round| round[at])))
}

pub fn edit() {
    for lines in [1000, 100_000] {
        let [showing, applying, shown] =
            change(lines, |round| replaces("big.py", &format!("value + {}\n", 100 + round), "value\n"));
        let project = Project::new("");
        project.write("big.py", source(lines));
        let mut editor = Editor::with(&project, &["big.py"], "set noswapfile");
        let floor = rounds(|| stall(&mut editor, |editor| editor.ex("call setline(400, '') | silent write")));
        println!(
            "  one of {lines} lines: shown in {shown:.0} ms; stall {showing:.1} ms to show, {applying:.1} to apply (:write alone: {floor:.1})"
        );
    }
}

pub fn review() {
    for hunks in [20, 200, 2000] {
        let hunk = |at: usize, round: usize| {
            format!(
                "@@\n def step_{0}(value):\n-    total = value + {0}\n+    total = value - {0}\n",
                at * ROUNDS + round
            )
        };
        let patch = |round| {
            patches(&format!(
                "--- a/big.py\n+++ b/big.py\n{}",
                (0..hunks).map(|at| hunk(at, round)).collect::<String>()
            ))
        };
        let [showing, applying, shown] = change(hunks * ROUNDS * 4, patch);
        println!(
            "  {hunks} hunks: shown in {shown:.0} ms; stall {showing:.1} ms to show, {applying:.1} to apply"
        );
    }
}

pub fn completion() {
    for lines in [500, 50_000] {
        let mut project = Project::new("");
        project.env.insert("MISAR_PROVIDER", "llamacpp".to_owned());
        project.write("big.py", source(lines));
        project.model.route("/infill", document(json!({"content": " + first\n    second"})));
        let mut editor = Editor::with(&project, &["big.py"], "set noswapfile");
        editor.keys(&format!("{}GA", lines / 2 + 2));
        let module = if is_neovim() { "ghost" } else { "suggestion" };
        let is_shown = format!("{}()", shim(module, "is_shown"));
        let retype = format!("call {}() | doautocmd TextChangedI", shim(module, "dismiss"));
        editor.until(&is_shown);
        let took = median((0..11).map(|_| until(&mut editor, &retype, &is_shown)));
        println!("  in {lines} lines: {:.1} ms beyond the debounce", took - 100.0);
    }
}
