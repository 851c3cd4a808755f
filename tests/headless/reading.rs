use crate::support::*;

const FILES: &str = "--- .gitignore\nbuild/\n--- build/out.rs\nneedle\n--- src/a.rs\nhay\nneedle one\n--- src/deep/b.rs\nneedle two\n--- .github/ci.yml\nneedle three";

#[test]
fn searches_honour_ignore_files() {
    let project = Project::new(FILES);
    project.write("crlf.txt", "needle four\r\n");
    project.write("blob", b"\0needle");
    project.play(
        &[],
        [calls(&[
            ("grep", json!({"pattern": "needle \\w+$"})),
            ("grep", json!({"pattern": "(?i)NEEDLE", "path": "src/deep", "glob": "*.rs"})),
            ("glob", json!({"pattern": "*.rs"})),
            ("glob", json!({"pattern": "src/*.rs"})),
            ("list_dir", json!({})),
            ("grep", json!({"pattern": "absent"})),
        ])],
    );
    let expected = [
        ".github/ci.yml:1:needle three\ncrlf.txt:1:needle four\nsrc/a.rs:2:needle one\nsrc/deep/b.rs:1:needle two",
        "src/deep/b.rs:1:needle two",
        "src/a.rs\nsrc/deep/b.rs",
        "src/a.rs",
        ".github/\n.gitignore\n.misar/\nblob\ncrlf.txt\nsrc/",
        "Nothing found.",
    ];
    assert_eq!(project.model.results(), expected);
}

#[test]
fn long_results_are_cut_and_say_how_to_go_on() {
    let project = Project::new("");
    project.write("many", "line\n".repeat(5000));
    project.write("wide", format!("{}needle{}", "🙂".repeat(3000), "日".repeat(3000)));
    project.play(
        &[],
        [
            reads("many"),
            call("grep", json!({"pattern": "line"})),
            reads("wide"),
            call("grep", json!({"pattern": "needle"})),
        ],
    );
    let results = project.model.results();
    has(&results[0], "2000\tline\n[The file has 5000 lines; the next is 2001.]");
    has(&results[1], "many:200:line\n[4800 more");
    has(&results[2], "cut short");
    has(&results[3], "🙂needle日");
    assert!(results[3].len() < 400);
}

#[test]
fn special_and_huge_files_are_refused_at_once() {
    let project = Project::new("");
    project.sh("mkfifo pipe");
    std::fs::File::create(project.path("huge")).unwrap().set_len(1 << 30).unwrap();
    project.play(&[], [reads("pipe"), reads("huge"), reads(".")]);
    for (result, cause) in
        project.model.results().iter().zip(["not a regular file", "larger than 64 MiB", "folder"])
    {
        has(result, cause);
    }
}

#[test]
fn the_reads_of_one_turn_run_side_by_side() {
    // Each hook waits for the other, so in series the first would time out.
    let hook =
        "#!/bin/sh\ntouch \"met-$1\"\nuntil [ -e met-glob ] && [ -e met-read_file ]; do sleep 0.01; done";
    let project = Project::new(&format!("--- a\nx\n--- .misar/hooks/pre-tool-use.sh\n{hook}"));
    project.play(
        &["--trust"],
        [calls(&[("read_file", json!({"path": "a"})), ("glob", json!({"pattern": "a"}))])],
    );
    assert_eq!(project.model.results(), ["1\tx\n", "a"]);
}

#[test]
fn mentions_attach_files_and_folders() {
    let project = Project::new(&format!("{FILES}\n--- src/.env\nSECRET=1\n--- my notes.md\nspaced"));
    let run = project.misar(&["-p", "See @src, @my\\ notes.md and @missing.rs. Ask @alice."]);
    let prompt = project.model.prompt();
    ["needle two", "spaced"].iter().for_each(|part| has(&prompt, part));
    lacks(prompt, "SECRET");
    has(&run.stderr, "@missing.rs is not attached");
    lacks(run.stderr, "alice");
}
