//! Work that grows with the repository.

use crate::measure::*;
use crate::support::*;
use std::path::PathBuf;

fn project_in(variable: &str) -> Project {
    let crates = || PathBuf::from(std::env::var("CARGO_HOME").expect("cargo runs this")).join("registry/src");
    let mut project = Project::new("");
    project.root = std::env::var_os(variable).map_or_else(crates, PathBuf::from);
    project
}

fn files(project: &Project, more: &str) -> String {
    project.sh(&format!("rg --files --hidden -g '!.git' {more} | wc -l")).trim().to_owned()
}

pub fn search() {
    let project = project_in("MISAR_BENCH_TREE");
    let mut editor = warm(&project, &[]);
    editor.ex(&format!(
        "call win_execute({}(), ['edit unsaved.txt', 'call setline(1, \"needle\")'])",
        shim("window", "for_files")
    ));
    println!("  {} files", files(&project, ""));
    for (tool, pattern, floor) in
        [("grep", "needle", "-n"), ("grep", r"\w+_timeout\(", "-n"), ("glob", "*test*.h", "--files -g")]
    {
        let (mut own, mut headless, mut rg) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            rg.push(timed(|| {
                drop(project.sh(&format!("rg --hidden -g '!.git' {floor} '{pattern}' . | wc -l")))
            }));
            project.model.script([call(tool, json!({"pattern": pattern}))]);
            editor.ask("go");
            own.push(gaps(&project)[0]);
            project.play(&[], [call(tool, json!({"pattern": pattern}))]);
            headless.push(gaps(&project)[0]);
        }
        let [own, headless, rg] = [own, headless, rg].map(median);
        println!(
            "  {tool} {pattern}: rg {rg:.0} ms; editor {:.2}x, misar -p {:.2}x",
            own / rg,
            headless / rg
        );
    }
}

/// The median and the slowest key, in milliseconds, of typing each word after `start`.
fn keys(editor: &mut Editor, start: &str, words: &[&str]) -> (f64, f64) {
    let request = shim("channel", "request");
    let mut key = |text: String| {
        let ask = format!(
            "let g:since = reltime() | let g:menu = {request}({{'type': 'complete', 'text': '{text}'}}) | let g:took = reltimefloat(reltime(g:since))"
        );
        rounds(|| {
            editor.ex(&ask);
            editor.eval("g:took").as_f64().unwrap() * 1000.0
        })
    };
    let times: Vec<f64> = words
        .iter()
        .flat_map(|word| (1..=word.len()).map(|typed| format!("{start}{}", &word[..typed])))
        .map(&mut key)
        .collect();
    (median(times.clone()), times.into_iter().fold(0.0, f64::max))
}

pub fn mention() {
    let project = project_in("MISAR_BENCH_TREE");
    let mut editor = warm(&project, &[]);
    editor.keys(":Misar<CR>");
    editor.until("mode() ==# 'i'");
    let first = until(&mut editor, "call feedkeys('@')", "pumvisible()");
    let (usual, worst) = keys(&mut editor, "@", &["src/test", "readme", "netcore", "e/i"]);
    println!(
        "  {} files: first menu in {first:.0} ms; a key takes {usual:.1} ms, at worst {worst:.1}",
        files(&project, "")
    );
}

pub fn index() {
    let project = project_in("MISAR_BENCH_SOURCES");
    let (mut editor, mut built) = (warm(&project, &[]), 0.0);
    let stall = stall(&mut editor, |editor| {
        built = until(editor, "Misar /symbols qqqqzzzz", &format!("{}.state ==# 'idle'", shim_status()))
    });
    let sources = files(&project, "-g '*.{rs,py,js,ts,tsx,go,lua,c,h,cc,cpp,java,rb}'");
    println!(
        "  {sources} source files: indexed in {:.1} s, stall {stall:.1} ms, host {:.0} MB",
        built / 1000.0,
        peak_memory(&editor.host_pid())
    );
    let (usual, worst) = keys(&mut editor, "/symbols ", &["parse", "NewReader", "tmout"]);
    println!("  a warm query takes {usual:.1} ms, at worst {worst:.1}");
    let map = rounds(|| {
        project.model.script([call("repo_map", json!({}))]);
        editor.ask("go");
        gaps(&project)[0]
    });
    println!("  repo_map takes {map:.0} ms");
}
