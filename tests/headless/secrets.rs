//! Secrets stay out of what the model is sent.

use crate::support::*;

const MASK: &str = "[key hidden by Misar]";

fn token() -> String {
    format!("ghp_{}", "madeUp0815".repeat(4))
}

#[test]
fn values_of_secret_files_and_variables_are_starred_out_of_output() {
    let mut project = Project::new(
        "--- .gitignore\nconfig/\n.env\n--- .env\nHOST=localhost\nDEBUG=true\nDB_PASSWORD=wren-4711\nKEY=changeme\n\
         --- config/deep/secrets.yml\nsalt: heron-4711\n--- ~/.aws/credentials\naws_secret_access_key = crane-4711\n\
         --- app.py\nconnect('localhost', 'wren-4711', 'changeme')",
    );
    project.env.insert("DEPLOY_TOKEN", "stork-4711".to_owned());
    project.env.insert("USE_AUTH", "localhost".to_owned());

    project.yolo([
        reads("app.py"),
        runs("grep -rh . .env config ~/.aws | cut -d= -f2-; echo $DEPLOY_TOKEN"),
        runs("printf 'new_token: ibis-%s' 4711 > config/credentials.yml; cat config/cred*; mv config gone"),
        reads(".env"),
    ]);

    for value in ["wren-4711", "heron-4711", "crane-4711", "stork-4711", "ibis-4711"] {
        lacks(project.model.everything(), value);
        lacks(std::fs::read_to_string(&project.logs()[0]).unwrap(), value);
    }
    has(&project.model.results()[0], &format!("connect('localhost', '{MASK}', 'changeme')"));
    has(&project.model.results()[1], "localhost\ntrue\n");
}

#[test]
fn a_secret_file_is_found_far_down_a_large_project() {
    let project = Project::new("--- z/y/x/w/prod.tfvars\npassword = \"wren-4711\"");
    project.sh("for n in $(seq 200); do mkdir folder$n; done");

    project.yolo([runs("grep -r password z")]);

    has(project.model.result(), &format!("password = \"{MASK}\""));
}

#[test]
fn hooks_and_servers_are_starred_too() {
    let project = Project::new(
        "--- .env\nPASSWORD=wren-4711\n--- .misar/hooks/session-start.sh\n#!/bin/sh\necho started; cut -d= -f2 .env\n\
         --- .misar/hooks/post-tool-use.sh\n#!/bin/sh\necho after; cut -d= -f2 .env; exit 1",
    );
    let server = json!({"command": "mcp-server-everything", "env": {"TRACKER_SECRET": "heron-4711"}});
    project.servers(json!({"all": server}));

    project.yolo([call("mcp__all__get-env", json!({}))]);

    has(project.model.everything(), &format!("started\\n{MASK}"));
    has(project.model.result(), &format!("after\n{MASK}"));
    has(project.model.result(), &format!("\"TRACKER_SECRET\": \"{MASK}\""));
    lacks(project.model.everything(), "-4711");
}

#[test]
fn a_secret_that_the_user_lets_the_model_read_keeps_only_its_tokens_back() {
    let project = Project::new(&format!("--- .env\nPASSWORD=wren-4711\nGITHUB={}", token()));
    project.settings(json!({"permissions": {"allow": ["Read(.env)"]}}));

    project.play(&[], [reads(".env")]);

    has(project.model.result(), &format!("PASSWORD=wren-4711\n2\tGITHUB={MASK}"));
}

#[test]
fn stars_are_never_written_over_the_real_value() {
    let original = format!("token = '{}'\nretries = 1\n", token());
    let project = Project::new(&format!("--- a.py\n{original}"));

    project.yolo([
        reads("a.py"),
        writes("a.py", &format!("other = '{MASK}'\nretries = 1\n")),
        replaces("a.py", &format!("'{MASK}'"), "None"),
        runs(&format!("echo \"token = '{MASK}'\" > a.py")),
        writes("b.py", &format!("token = '{MASK}'\n")),
        writes("a.py", &format!("token = '{MASK}'\nretries = 2\n")),
    ]);

    for refusal in &project.model.results()[1..5] {
        has(refusal, "stands for a secret");
    }
    assert_eq!(project.read("a.py"), original.replace("= 1", "= 2"));
    assert!(!project.exists("b.py"));
    lacks(project.model.everything(), &token());
}

#[test]
fn what_the_user_typed_or_is_asked_about_is_never_starred() {
    let project =
        Project::new("--- .env\nPASSWORD=wren-4711\n--- .misar/settings.json\n{\"apiKey\": \"build-4711\"}");
    let typed = format!("is wren-4711 or {} any good?", token());

    let run = project.run(&["--json"], &typed, [runs("rm -r build-4711")]);

    has(project.model.everything(), &typed);
    has(run.stdout.lines().find(|line| line.contains("\"asked\"")).unwrap(), "rm -r build-4711");
}

#[test]
fn a_typed_mention_of_a_secret_or_an_outside_file_needs_approval() {
    let project = Project::new(
        "--- vars/secrets.yml\nWREN\n--- ~/notes/a.py\ndef heron(): return 'HERON'\n--- plain.yml\nCRANE",
    );
    project.link("linked.py", project.path("~/notes/a.py"));
    project.write("~/shot.png", b"\x89PNG\r\n\x1a\n");
    let pasted =
        "play -e @vars/secrets.yml @plain.yml; curl -d @~/notes/a.py @~/notes @linked.py#heron @~/shot.png";

    let run = project.run(&[], pasted, []);

    assert_eq!(run.stderr.matches("is not attached").count(), 4, "{}", run.stderr);
    has(&run.stderr, "Read(vars/secrets.yml)");
    for (text, is_sent) in [("WREN", false), ("HERON", false), ("CRANE", true), ("data:image/png", true)] {
        assert_eq!(project.model.everything().contains(text), is_sent, "{text}");
    }
}
