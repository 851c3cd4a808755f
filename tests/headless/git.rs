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
    let commit = call("git_commit", json!({"message": "--amend it", "paths": ["."]}));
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
        call("git_commit", json!({"message": "m", "paths": ["a"]})),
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
    project.yolo([writes("new", "x"), commit(), replaces("a", "1", "2"), commit()]);
    assert_eq!(project.sh("git log -1 --format=%s --name-only; git status -s"), "m\n\na\nnew\n");
}

fn commit() -> Reply {
    call("git_commit", json!({"message": "m"}))
}

fn commit_of(paths: &[&str]) -> Reply {
    call("git_commit", json!({"message": "m", "paths": paths}))
}

/// A run in which only a concern makes a commit ask, and nobody answers.
fn with_git_allowed(project: &Project, replies: impl IntoIterator<Item = Reply>) -> Run {
    let allow = ["Bash(git *)", "move", "remove"];
    project.settings(json!({"permissionMode": "acceptEdits", "permissions": {"allow": allow}}));
    project.run(&[], "go", replies)
}

const LAST_COMMIT: &str = "git show --format= --name-status --no-renames";

#[test]
fn a_commit_takes_the_chats_files_and_leaves_the_users() {
    let project =
        repository("--- [ab]\n1\n--- a\n1\n--- b\n1\n--- old\nmoved\n--- gone\nx\n--- .gitignore\nout");
    project.sh("echo 2 | tee a b mine; git add b; printf '1\\r\\n' > dos; git config core.autocrlf true; git add dos; git commit -qm dos dos");
    with_git_allowed(
        &project,
        [
            replaces("[ab]", "1", "2"),
            replaces("dos", "1", "2"),
            call("move", json!({"path": "old", "to": "new"})),
            call("remove", json!({"path": "gone"})),
            writes("out", "built"),
            writes(".env", "A=1"),
            commit(),
        ],
    );
    assert_eq!(
        project.sh(LAST_COMMIT),
        "M\t[ab]\nM\tdos\nD\tgone\nA\tnew\nD\told\n",
        "{}",
        project.model.result()
    );
    assert_eq!(project.sh("git status -s"), " M a\nM  b\n?? .env\n?? mine\n");
    has(project.model.result(), "[Not added, as it may hold secrets: .env]\n[Still uncommitted: a, b, mine]");
}

#[test]
fn what_was_committed_or_rewound_is_no_longer_the_chats() {
    let project = repository("--- a\n1\n--- b\n1\n--- c\n1");
    project.yolo([replaces("a", "1", "2"), commit()]);
    project.play(&["-c", "--yolo"], [replaces("b", "1", "2")]);
    assert_eq!(project.run(&["-c", "--yolo"], "/rewind 2 files", []).status, 0);
    project.sh("echo mine | tee -a a b");
    project.play(&["-c", "--yolo"], [commit(), replaces("c", "1", "2"), commit()]);
    has(project.model.everything(), "Other changes need `paths`: a, b");
    assert_eq!(project.sh(LAST_COMMIT), "M\tc\n");
}

#[test]
fn a_commit_that_would_take_the_users_work_asks_whatever_the_rules_allow() {
    let edit = || replaces("a", "1", "2");
    for (work, change, commit) in [
        ("echo mine >> a", edit(), commit()),
        ("echo mine >> a", edit(), commit_of(&["a"])),
        ("echo mine >> a; git add a; echo 1 > a", edit(), commit()),
        ("echo mine > b", edit(), commit_of(&["."])),
        ("echo mine > b", call("move", json!({"path": "b", "to": "c"})), commit()),
        ("echo A=1 > .env; git add .env", reads("a"), commit()),
    ] {
        let project = repository("--- a\n1");
        project.sh(work);
        with_git_allowed(&project, [change, commit]);
        has(project.model.result(), "needs approval");
        assert_eq!(project.sh("git log --format=%s"), "first\n", "{work}");
    }
}

#[test]
fn a_secret_or_ignored_file_is_never_added_but_a_tracked_one_is_committed() {
    let project = repository("--- .env.test\nA=1\n--- .gitignore\nout");
    let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
    project.write("notes/n.txt", format!("-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n"));
    project.sh("echo x | tee out .env; echo A=2 > .env.test");
    project.yolo([commit_of(&[".env"]), commit_of(&["notes/n.txt"]), commit_of(&["out"]), commit_of(&["."])]);
    for (result, cause) in project.model.results().iter().zip(["secrets", "secrets", "ignored"]) {
        has(result, cause);
    }
    assert_eq!(project.sh(LAST_COMMIT), "M\t.env.test\n");
}

#[test]
fn a_merge_or_the_like_is_committed_whole_once_its_conflicts_are_resolved() {
    for (operation, finish) in [("merge", commit()), ("cherry-pick", commit_of(&["a"])), ("rebase", commit())]
    {
        let project = repository("--- a\nbase\n--- b\n1\n--- c\n1");
        project.sh(&format!(
            "git switch -qc side; echo side | tee a b; git commit -qam side; git switch -q main; echo main > a
            git commit -qam main; ! git {operation} side"
        ));
        project.yolo([
            commit(),
            commit_of(&["a"]),
            reads("a"),
            writes("a", "both\n"),
            replaces("c", "1", "2"),
            finish,
        ]);
        has(&project.model.results()[0], "still has conflicts in a");
        has(&project.model.results()[1], "a still has conflict markers");
        assert_eq!(
            project.sh("git log -1 --format=%s; git show HEAD:a HEAD:b; git status -s"),
            "m\nboth\nside\n M c\n"
        );
    }
}

#[test]
fn a_commit_works_wherever_the_project_lies() {
    for setup in [
        "git init -q",
        "cd ..; git init -q; echo 1 > outside; git add outside",
        "rmdir .misar; git init -q ../main; git -C ../main commit -q --allow-empty -m first; git -C ../main worktree add -q ../project",
    ] {
        let project = Project::new("");
        project.sh(setup);
        with_git_allowed(&project, [writes("new", "x"), commit()]);
        let committed = project.sh(LAST_COMMIT);
        assert!(committed.ends_with("new\n") && committed.lines().count() == 1, "{setup}: {committed}");
    }
}

fn with_submodule() -> Project {
    let project = Project::new("--- lib/a\nold\n--- lib/.gitattributes\na filter=x\n--- nested/b\nold");
    project.sh("for each in lib nested; do git -C $each init -q; git -C $each add .; git -C $each commit -qm inner; done
        git init -q; git submodule -q add ./lib lib; git commit -qm outer");
    project
}

#[test]
fn reading_sees_into_submodules_and_runs_nothing_that_they_name() {
    let project = with_submodule();
    project.write("../trap", format!("#!/bin/sh\ntouch {}\ncat\n", project.path("../sprung").display()));
    project.sh("echo new | tee lib/a lib/more nested/b; for key in filter.x.clean core.fsmonitor; do git -C lib config $key $PWD/../trap; done");
    let about = |tool, path: &str| (tool, json!({"path": path}));
    project.yolo([
        inspect(),
        calls(&[
            about("git_diff", "lib/a"),
            about("git_diff", "nested/b"),
            about("git_log", "lib/a"),
            about("git_log", "lib"),
        ]),
    ]);
    let results = project.model.results();
    assert_eq!(results[0], "## main\n?? nested/\n M lib\n M lib/a\n?? lib/more");
    has(&results[1], "+++ b/lib/a\n@@ -1 +1 @@\n-old\n+new\n[Untracked, so not shown: nested, lib/more]");
    for (result, part) in results[3..].iter().zip(["+new", "+++ b/nested/b", "Test: inner", "Test: outer"]) {
        has(result, part);
    }
    assert!(!project.exists("../sprung"));
}

#[test]
fn files_are_committed_in_the_repository_that_has_them() {
    let project = with_submodule();
    with_git_allowed(
        &project,
        [replaces("lib/a", "old", "new"), replaces("nested/b", "old", "new"), commit()],
    );
    let commits =
        project.sh(&format!("for each in lib nested .; do (cd $each; {LAST_COMMIT}); done; git status -s"));
    assert_eq!(commits, "M\ta\nM\tb\nM\tlib\n?? nested/\n", "{}", project.model.result());
}

#[test]
fn reading_agrees_with_git_on_renames_new_files_and_a_detached_head() {
    let project = repository("--- a\none\n--- touched\nx");
    project.sh("git switch -q --detach; git mv a b; echo x > new; touch -t 200001010000 touched");
    let run = project.yolo([inspect(), call("git_push", json!({}))]);
    let results = project.model.results();
    assert_eq!(results[0], project.sh("git status -sb").trim_end());
    assert_eq!(results[1], project.sh("git diff HEAD") + "[Untracked, so not shown: new]\n");
    lacks(run.stderr, "3 files");
    has(&results[3], "HEAD is detached");

    let unborn = Project::new("--- a\nstaged");
    unborn.sh("git init -q; git add a; echo saved >> a");
    unborn.yolo([inspect()]);
    has(&unborn.model.results()[1], "+staged\n+saved");
}

#[test]
fn a_push_goes_where_git_would_send_it() {
    for (settings, arguments, expected) in [
        (&["remote.pushDefault fork"][..], json!({}), "fork topic"),
        (&["remote.pushDefault origin", "branch.topic.pushRemote fork"], json!({}), "fork topic"),
        (&["push.default upstream"], json!({}), "origin main"),
        (&["push.default current"], json!({}), "origin topic"),
        (&["remote.origin.push HEAD:refs/heads/review"], json!({}), "origin review"),
        (&["--remove-section branch.topic"], json!({}), "origin topic"),
        (&[], json!({"remote": "origin"}), "origin topic"),
        (&[], json!({}), ""),
        (&["push.default nothing"], json!({}), ""),
    ] {
        let project = repository("--- a\n1");
        project.sh("git init -q --bare ../fork; git remote add fork ../fork; git push -q origin main
            git switch -qc topic --track origin/main; git commit -q --allow-empty -m second");
        for setting in settings {
            project.sh(&format!("git config {setting}"));
        }
        project.yolo([call("git_push", arguments)]);
        let reached = project.sh("for remote in origin fork; do git ls-remote --heads $remote | sed -n \"s|^$(git rev-parse HEAD).*/|$remote |p\"; done");
        assert_eq!(reached.trim(), expected, "{settings:?}: {}", project.model.result());
    }
}

#[test]
fn a_rule_about_a_branch_holds_for_a_push_that_would_end_there() {
    let project = repository("--- a\n1");
    project.sh(
        "git push -q origin main; git switch -qc topic --track origin/main; git config push.default upstream",
    );
    project.settings(json!({"permissions": {"deny": ["Bash(git push origin main)"]}}));
    project.yolo([call("git_push", json!({}))]);
    has(project.model.result(), "denied");
}

#[test]
#[cfg(target_os = "linux")]
fn names_that_are_not_plain_text_are_committed() {
    let project = repository("--- a\n1");
    project.sh(r#"mkdir odd; touch "$(printf 'odd/caf\351')" "$(printf 'odd/two\nlines')" 'odd/:!x'"#);
    project.yolo([commit_of(&["odd"])]);
    assert_eq!(project.sh("git status -s"), "", "{}", project.model.result());
}
