use crate::support::*;

#[test]
fn a_request_is_fetched_with_git_and_reviewed_file_by_file() {
    for reference in ["pull", "merge-requests"] {
        let project = Project::new("--- a.py\none\ntwo");
        project.pull_request(reference, "echo three >> a.py; echo HIDDEN > .env; seq 9000 > big");
        project.sh("echo mine >> a.py");
        let state = || project.sh("git status --porcelain; git for-each-ref; cat a.py; ls .git");
        let before = state();
        let run = project.run(
            &[],
            "/review-pr #7",
            [
                says("- [low] a.py:3: odd"),
                says("- **[High]** `big:12`: wrong\n## Critical\n- `big:13` loses data at 10:30"),
            ],
        );
        assert!(
            run.status == 0 && run.stderr.contains("3 findings with a place. Nothing was posted."),
            "{}",
            run.stderr
        );
        let sent = project.model.everything();
        ["The subject", "3\\t+three", "9000\\t+9000", "big, continued"]
            .iter()
            .for_each(|part| has(&sent, part));
        assert!(!sent.contains("HIDDEN") && project.model.requests().len() > 2);
        assert_eq!(state(), before);
    }
}

#[test]
fn gh_is_used_where_it_works() {
    let gh = "#!/bin/sh\necho \"$*\" >> ../asked\n[ $2 = view ] && echo '{\"title\": \"TITLE\", \"body\": \"BODY\"}' || printf 'diff --git a/x b/x\\n--- a/x\\n+++ b/x\\n@@ -4 +4 @@\\n-a\\n+b\\n'";
    let mut project = Project::new(&format!("--- ~/bin/gh\n{gh}"));
    project
        .env
        .insert("PATH", format!("{}:{}", project.path("~/bin").display(), std::env::var("PATH").unwrap()));
    project.sh("git init -q");
    assert_eq!(project.run(&[], "/review-pr 7", []).status, 0);
    ["TITLE\n\nBODY", "4\t+b"].iter().for_each(|part| has(project.model.prompt(), part));
    assert_eq!(project.read("../asked"), "pr view 7 --json title,body\npr diff 7 --color never\n");
}

#[test]
fn each_obstacle_has_its_message_and_the_repositorys_programs_ask() {
    let project = Project::new("--- a\nx");
    let said = |prompt| project.run(&[], prompt, []).stderr;
    has(said("/review-pr 7"), "not in a git repository");
    project.sh("git init -q");
    has(said("/review-pr 7"), "git remote add origin");
    project.pull_request("pull", "echo y > a");
    has(said("/review-pr 8"), "no pull or merge request 8");
    project.sh("git config remote.origin.uploadpack 'touch ran; git-upload-pack'");
    has(said("/review-pr 7"), "remote.origin.uploadpack");
    assert!(!project.exists("ran") && project.model.requests().is_empty());
}
