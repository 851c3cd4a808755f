//! What commands, hooks and servers change is recorded, and a rewind is exact.

use crate::support::*;

const COMMIT: &str = "git init -q; git add -A; git commit -qm first";

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}

#[track_caller]
fn rewinds_exactly(project: &Project, command: &str) {
    let before = project.exact_tree();
    project.yolo([runs(command)]);
    has(project.model.result(), "[exit 0]");
    assert_ne!(project.exact_tree(), before, "{command} changed nothing");

    let run = project.go_on("/rewind 1 files");

    assert_eq!(run.status, 0, "{command}: {}", run.stderr);
    assert_eq!(project.exact_tree(), before, "{command}: {}", run.stderr);
}

#[test]
fn whatever_a_command_does_is_taken_back_with_or_without_git() {
    let commands = [
        "echo more >> a; rm dir/b; echo new > c",
        "rm -rf dir data",
        "mv dir moved; mv a dir",
        "chmod 755 a; chmod 700 dir",
        "printf 'one\\r\\n' > a",
        "cp -p a ../time; echo ONE > a; touch -r ../time a",
        "rm link; ln -s dir/b link; rm a; ln -s link a",
        "rm a; mkdir -p a/deep; echo x > a/deep/x",
        "mv dir ../away; ln -s ../away dir",
        "mkdir -p new/empty; rmdir dir/empty",
        "head -c 300000 /dev/urandom > data/kept.db",
        "echo x > \"$(printf 'odd\\nname \\303')\"",
    ];
    for setup in ["true", COMMIT] {
        for command in commands {
            let project =
                Project::new("--- a\none\n--- dir/b\ntwo\n--- .gitignore\ndata/\n--- data/kept.db\nrows");
            project.sh(&format!("ln -s a link; mkdir dir/empty; chmod 600 dir/b; {setup}"));

            rewinds_exactly(&project, command);
        }
    }
}

#[test]
fn work_that_a_checkout_drops_comes_back_and_git_is_left_alone() {
    let project = Project::new("--- a\nold");
    project.sh(&format!("{COMMIT}; echo \"a day's work\" > a; echo draft > untracked"));
    project.yolo([runs("git checkout a; git clean -fq")]);
    let git = project.tree(".git");

    project.go_on("/rewind 1 files");

    assert_eq!(project.read("a"), "a day's work\n");
    assert_eq!(project.read("untracked"), "draft\n");
    assert_eq!(project.tree(".git"), git);
}

#[test]
fn a_clean_checkout_is_not_copied_and_what_a_change_needs_outlasts_git() {
    let project = Project::new("");
    project.write("touched", noise(1000));
    project.write("untouched", noise(1_000_000));
    project.sh(&format!("touch -t 202001010000 *; {COMMIT}"));
    project.yolo([runs("echo x > touched")]);
    assert!(project.stored_bytes() < 10_000, "{}", project.stored_bytes());
    project.sh("rm -rf .git");

    project.go_on("/rewind 1 files");

    assert_eq!(project.bytes("touched"), noise(1000));
}

#[test]
fn files_that_git_converts_come_back_as_they_lay_and_no_filter_runs() {
    let project = Project::new("--- .gitattributes\nshouted filter=shout\n*.txt text\n--- shouted\nquiet");
    project.write("mixed.txt", "one\r\ntwo\n");
    project.sh("git init -q; git config filter.shout.clean 'tr a-z A-Z'; touch -t 202001010000 *; git add -A; git commit -qm first");
    project.sh("for way in clean smudge; do git config filter.shout.$way 'touch ../ran; cat'; done");

    rewinds_exactly(&project, "rm shouted mixed.txt");

    assert!(!project.exists("../ran"));
}

#[test]
fn nested_repositories_and_a_project_below_the_top_are_recorded() {
    let project = Project::new("--- a\none\n--- inner/b\ntwo");
    project.sh("touch -t 202001010000 a inner/b; cd inner; git init -q; git add .; git commit -qm inner");
    project.sh("cd ..; git init -q; git add project/a; git commit -qm outer");

    rewinds_exactly(&project, "echo x >> a; echo x >> inner/b");
}

#[test]
fn build_output_is_not_recorded_unless_it_is_tracked() {
    let project = Project::new(
        "--- .gitignore\ntarget/\ngen/\ndist/\n--- target/old\nx\n--- dist/tracked\nx\n--- a\none",
    );
    project.sh("git init -q; git add -f dist a; git commit -qm first");
    project.yolo([runs("mkdir gen node_modules; for f in target/old gen/x node_modules/x dist/tracked a; do echo new > $f; done")]);

    has(project.go_on("/rewind 1 files").stderr, "Restored 2 files.");

    assert_eq!(project.read("dist/tracked"), "x\n");
    for name in ["target/old", "gen/x", "node_modules/x"] {
        assert_eq!(project.read(name), "new\n", "{name}");
    }
}

#[test]
fn a_formatter_after_an_edit_is_not_the_user() {
    let project = Project::new("--- a.py\nx = 1");
    project.yolo([replaces("a.py", "x = 1", "x=2"), runs("echo 'x = 2' > a.py")]);

    project.go_on("/rewind 1 files");

    assert_eq!(project.read("a.py"), "x = 1\n");
}

#[test]
fn hooks_and_servers_are_recorded_as_authors() {
    let project =
        Project::new("--- .misar/hooks/post-tool-use.sh\n#!/bin/sh\necho formatted >> a\n--- a\none");
    project.servers(json!({"files": {"command": "mcp-server-filesystem", "args": [project.root]}}));
    let before = project.exact_tree();
    project.yolo([call("mcp__files__write_file", json!({"path": project.path("served"), "content": "x"}))]);
    let log = std::fs::read_to_string(&project.logs()[0]).unwrap();
    has(&log, r#""cause":"server""#);
    has(&log, r#""cause":"hook""#);

    project.go_on("/rewind 1 files");

    assert_eq!(project.exact_tree(), before);
}

#[test]
fn a_rewind_can_be_taken_back_once_with_its_messages() {
    let project = Project::new("--- a\none");
    project.yolo([runs("echo two > a; mkdir d; echo x > d/x"), says("THE ANSWER")]);
    let after = project.exact_tree();
    project.go_on("/rewind 1 both");
    assert_eq!(project.read("a"), "one\n");

    assert_eq!(project.go_on("/rewind undo").status, 0);

    assert_eq!(project.exact_tree(), after);
    has(project.go_on("/rewind undo").stderr, "no rewind to take back");
    project.model.forget_requests();
    project.go_on("more");
    has(project.model.everything(), "THE ANSWER");
    project.go_on("/rewind 2 files");
    assert_eq!(project.exact_tree(), after);
    project.go_on("/rewind 1 files");
    assert_eq!(project.read("a"), "one\n");
}

#[test]
fn a_rewind_says_first_that_head_has_moved() {
    let project = Project::new("--- a\none");
    project.sh(COMMIT);
    project.yolo([replaces("a", "one", "two"), runs("git commit -qam second")]);

    let told = project.go_on("/rewind 1 files").stderr;

    assert!(told.find("HEAD has moved").unwrap() < told.find("Restored 1 file").unwrap());
    assert_eq!(project.sh("git log --format=%s"), "second\nfirst\n");
    assert_eq!(project.read("a"), "one\n");
}

#[test]
fn twenty_edits_of_a_large_file_store_little_more_than_one() {
    let project = Project::new("");
    project.write("big", format!("v0\n{}", hex::encode(noise(1_000_000)).replace("00", "\n")));

    project.yolo((0..20).map(|at| replaces("big", &format!("v{at}\n"), &format!("v{}\n", at + 1))));

    assert!(project.read("big").starts_with("v20\n"));
    assert!(project.stored_bytes() < 3_000_000, "{}", project.stored_bytes());
}

#[test]
fn copies_go_with_the_last_chat_that_refers_to_them() {
    let project = Project::new("");
    project.write("old", noise(500_000));
    project.yolo([runs("rm old")]);
    let expired = project.logs().remove(0);
    project.write("recent", noise(1000));
    project.yolo([runs("rm recent")]);
    project.sh(&format!("touch -t 202001010000 '{}'", expired.display()));
    project.settings(json!({"sessionRetentionHours": 1}));

    project.go_on("/rewind 1 files");

    assert!(project.stored_bytes() < 10_000, "{}", project.stored_bytes());
    assert_eq!(project.bytes("recent"), noise(1000));
}

#[test]
fn the_store_is_private_and_a_user_who_keeps_no_chats_gets_none() {
    let project = Project::new("--- a\none");
    project.settings(json!({"sessionRetentionHours": 0}));
    project.yolo([runs("rm a")]);
    assert!(!project.exists("~/.local/state/misar/versions"));

    project.settings(json!({}));
    project.yolo([runs("echo x > a")]);

    assert_ne!(project.stored_bytes(), 0);
    assert_eq!(project.sh("find ~/.local/state/misar/versions -perm -004 -o -perm -040"), "");
}

/// The user saves files in `mine` between the agent's messages.
#[test]
fn after_any_mix_of_edits_commands_and_saves_a_rewind_gives_the_earlier_tree_with_the_users_changes() {
    const NAMES: [&str; 6] = ["a", "b", "d", "d/a", "d/e", "d/e/a"];
    for seed in seeds(12) {
        let mut random = fastrand::Rng::with_seed(seed);
        let project = Project::new("--- a\none\n--- d/a\ntwo\n--- mine/notes\nmine");
        if random.bool() {
            project.sh(&format!("touch -t 202001010000 a d/a; {COMMIT}"));
        }
        let mut earlier = Vec::new();
        let mut story = Vec::new();
        for message in 0..3 {
            earlier.push(project.exact_tree());
            for turn in 0..4 {
                let name = random.choice(NAMES).unwrap();
                let other = random.choice(NAMES).unwrap();
                let text = format!("{message}.{turn}\n");
                let commands = [
                    format!("echo {turn} >> {name}"),
                    format!("rm -rf {name}"),
                    format!("rm -rf {name}; mkdir -p {name}"),
                    format!("mv {name} {other}"),
                    format!("test -L {name} || chmod 750 {name}"),
                    format!("rm -rf {name}; ln -s {other} {name}"),
                ];
                let (tool, arguments) = match random.usize(..9) {
                    0 => ("write_file", json!({"path": format!("{name}{turn}"), "content": text})),
                    1 => ("remove", json!({"path": name})),
                    2 => ("move", json!({"path": name, "to": other})),
                    kind => ("run_command", json!({"command": commands[kind - 3]})),
                };
                story.push(format!("{tool} {arguments}"));
                project.model.script([call(tool, arguments)]);
            }
            let flags: &[&str] = if message == 0 { &["--yolo"] } else { &["--yolo", "-c"] };
            project.play(flags, []);
            project.write(
                &format!("mine/{}", random.choice(["notes", "new"]).unwrap()),
                format!("save {message}"),
            );
        }
        let message = random.usize(..3);
        let last = project.exact_tree();
        let mut expected = earlier[message].clone();
        expected.extend(last.clone().into_iter().filter(|(path, _)| path.starts_with("mine")));

        let run = project.go_on(&format!("/rewind {} both", message + 1));

        assert_eq!(project.exact_tree(), expected, "seed {seed}, to {message}: {}{story:#?}", run.stderr);
        let run = project.go_on("/rewind undo");
        assert_eq!(project.exact_tree(), last, "seed {seed}, undone: {}{story:#?}", run.stderr);
    }
}
