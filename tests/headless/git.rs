use crate::support::*;

fn repository(files: &str) -> Project {
    let project = Project::new(files);
    project.sh("git init -q; git add .; git commit -qm first; git init -q --bare ../remote; git remote add origin ../remote");
    project
}

fn inspect() -> Reply {
    calls(&[("git_status", json!({})), ("git_diff", json!({})), ("git_log", json!({}))])
}

#[test]
fn the_tools_take_a_change_from_status_to_push() {
    let project = repository("--- a\none\n--- gone\nx");
    project.sh("echo two >> a; echo new > 'b*'; echo SECRET=1 > .env; rm gone");
    let commit = call("git_commit", json!({"message": "--amend it"}));
    project.yolo([
        inspect(),
        call("git_create_branch", json!({"name": "topic"})),
        commit,
        call("git_push", json!({})),
    ]);
    let results = project.model.results();
    assert_eq!(results[0], "## main\n M a\n D gone\n?? .env\n?? b*");
    has(&results[1], " one\n+two");
    has(&results[2], "Test: first");
    assert_eq!(
        project.sh("git -C ../remote log --format=%s topic; git ls-files"),
        "--amend it\nfirst\na\nb*\n"
    );
}

#[test]
fn a_commit_takes_its_paths_or_what_is_staged() {
    let project = repository("--- a\n1\n--- b\n1\n--- c\n1");
    project.sh("echo 2 | tee a b c; git add b");
    project.yolo([
        call("git_commit", json!({"message": "a", "paths": ["a"]})),
        call("git_commit", json!({"message": "b"})),
    ]);
    assert_eq!(project.sh("git log -2 --format=%s --name-only; git status -s"), "b\n\nb\na\n\na\n M c\n");
}

#[test]
fn pushes_are_never_forced_and_gits_hooks_run() {
    let project = repository("--- a\n1");
    project.sh("git push -q origin main; git commit -q --amend -m rewritten; git config remote.origin.push '+refs/heads/*:refs/heads/*'; echo 2 > a");
    project.write(".git/hooks/pre-commit", "#!/bin/sh\necho lint failed; exit 1\n");
    project.yolo([
        call("git_push", json!({})),
        call("git_push", json!({"remote": "--force"})),
        call("git_commit", json!({"message": "m"})),
    ]);
    for (result, cause) in project.model.results().iter().zip(["rejected", "no remote", "lint failed"]) {
        has(result, cause);
    }
    assert_eq!(project.sh("git -C ../remote log --format=%s main"), "first\n");
}

#[test]
fn a_rule_about_the_command_covers_the_tool() {
    let project = repository("--- a\n1");
    project.settings(json!({"permissions": {"deny": ["Bash(git push:*)"]}}));
    project.yolo([call("git_push", json!({}))]);
    has(project.model.result(), "denied");
}

#[test]
fn reading_runs_nothing_that_the_repository_names() {
    let project =
        repository("--- a\none\n--- b\none\n--- .gitattributes\na filter=x=y diff=z\nb filter=long");
    project.write("../trap", "#!/bin/sh\ntouch ../sprung\ncat\n");
    project.write(".git/hooks/post-index-change", "#!/bin/sh\ntouch ../sprung\n");
    let keys = "filter.x=y.clean filter.long.process diff.z.textconv diff.z.command diff.external core.fsmonitor core.pager gpg.program";
    project.sh(&format!("echo two | tee a b; for key in {keys}; do git config $key ../trap; done; git config filter.x=y.required true"));
    project.play(&[], [inspect()]);
    has(&project.model.results()[1], "-one\n+two");
    assert!(!project.exists("../sprung"));
    project.sh("git diff a > /dev/null < /dev/null || true; test -e ../sprung");
}

#[test]
fn a_commit_that_failed_takes_everything_when_tried_again() {
    let project = repository("--- a\n1");
    project.write(".git/hooks/pre-commit", "#!/bin/sh\ngrep -q 2 a\n");
    let commit = || call("git_commit", json!({"message": "m"}));
    project.yolo([writes("new", "x"), commit(), replaces("a", "1", "2"), commit()]);
    assert_eq!(project.sh("git log -1 --format=%s --name-only; git status -s"), "m\n\na\nnew\n");
}
