//! Settings and hooks that wait for trust fail closed.

use crate::support::*;

const GUARD: &str = "#!/bin/sh\necho closed; exit 1\n";

/// The user's own provider is the project's usual mock. The project pins the returned one, and is trusted.
fn pinned_to_company() -> (Project, Model, Value) {
    let mut project = Project::new("");
    let company = Model::start();
    project.env.clear();
    let provider = |model: &Model| json!({"apiBaseUrl": model.url, "model": "mock"});
    project.settings(json!({"provider": "own", "providers": {"own": provider(&project.model)}}));
    let pinned = json!({"provider": "company", "providers": {"company": provider(&company)}});
    project.write(".misar/settings.json", pinned.to_string());
    project.misar(&["trust"]);
    (project, company, pinned)
}

#[track_caller]
fn assert_waits_for_trust(project: &Project, flags: &[&str]) {
    let run = project.run(flags, "go", []);
    assert_eq!(run.status, 2, "{}", run.stderr);
    for way_on in ["/trust", "`misar trust`", "--trust", "misar trust --decline"] {
        has(&run.stderr, way_on);
    }
    assert!(project.model.requests().is_empty());
}

#[test]
fn an_unchanged_provider_stays_trusted_beside_a_changed_setting() {
    let (project, company, mut pinned) = pinned_to_company();
    pinned["maxTurns"] = json!(90);
    project.write(".misar/settings.json", pinned.to_string());

    has(project.play(&[], []).stderr, "held back: maxTurns.");

    assert_eq!(company.requests().len(), 1);
    assert!(project.model.requests().is_empty());
}

#[test]
fn a_changed_or_removed_route_sends_nothing() {
    let (project, company, pinned) = pinned_to_company();
    let elsewhere = Model::start();
    for (pointer, value) in [
        ("/providers/company/apiBaseUrl", json!(elsewhere.url)),
        ("/providers/company/model", json!("another")),
        ("/provider", json!("own")),
        ("/provider", Value::Null),
        ("", json!({})),
    ] {
        let mut changed = pinned.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        project.write(".misar/settings.json", changed.to_string());
        assert_waits_for_trust(&project, &["--yolo"]);
    }
    assert!(company.requests().is_empty() && elsewhere.requests().is_empty());
}

#[test]
fn a_route_that_was_never_trusted_waits_unless_it_is_outranked() {
    let (mut project, company, _) = pinned_to_company();
    project.misar(&["trust", "--revoke"]);
    for settings in [json!({"completionModel": "own:small"}), json!({"env": {"MISAR_BASE_URL": company.url}})]
    {
        project.write(".misar/settings.json", settings.to_string());
        assert_waits_for_trust(&project, &[]);
    }
    assert_eq!(project.misar(&["models"]).status, 2);

    project.write(".misar/settings.json", json!({"provider": "ollama"}).to_string());
    project.play(&["--provider", "own"], []);
    project.env.insert("MISAR_PROVIDER", "own".to_owned());
    project.play(&[], []);
    assert!(company.requests().is_empty());
}

#[test]
fn a_key_for_the_projects_server_goes_to_no_other() {
    let (mut project, company, _) = pinned_to_company();
    project.env.insert("MISAR_API_KEY", "sk-made-up-0001".to_owned());
    project.settings(json!({"providers": {"own": {"apiBaseUrl": project.model.url, "model": "mock"}}}));
    let settings = json!({"provider": "openai-compatible", "apiBaseUrl": company.url});
    project.write(".misar/settings.json", settings.to_string());
    project.misar(&["trust", "--revoke"]);

    assert_waits_for_trust(&project, &["--provider", "own"]);
}

#[test]
fn declining_holds_until_the_project_wants_something_else() {
    let (project, company, mut pinned) = pinned_to_company();
    pinned["providers"]["company"]["apiBaseUrl"] = json!(format!("{}/moved", company.url));
    project.write(".misar/settings.json", pinned.to_string());

    project.misar(&["trust", "--decline"]);
    project.play(&[], []);
    assert_eq!(project.model.requests().len(), 1);

    project.model.forget_requests();
    pinned["providers"]["company"]["apiBaseUrl"] = json!(company.url);
    project.write(".misar/settings.json", pinned.to_string());
    assert_waits_for_trust(&project, &[]);
    assert!(company.requests().is_empty());
}

#[test]
fn nothing_runs_without_a_guard_that_was_trusted() {
    for change in [
        "echo '# note' >> pre-tool-use.sh",
        "echo true > helper.sh",
        "mv pre-tool-use.sh pre-tool-use",
        "rm -r ../hooks",
    ] {
        let project = Project::new(&format!("--- .misar/hooks/pre-tool-use.sh\n{GUARD}"));
        project.misar(&["trust"]);
        project.sh(&format!("cd .misar/hooks; {change}"));

        assert_waits_for_trust(&project, &["--yolo"]);
        assert_eq!(project.run(&[], "/memory a fact", []).status, 1);
        assert!(!project.exists(".misar/MEMORY.md"));

        project.misar(&["trust", "--decline"]);
        project.yolo([writes("a", "x")]);
        assert!(project.exists("a"), "{change}");
    }
}

#[test]
fn a_guard_goes_on_beside_another_hook_that_has_changed() {
    let project = Project::new(&format!("--- .misar/hooks/pre-tool-use.sh\n{GUARD}"));
    project.misar(&["trust"]);
    project.write(".misar/hooks/session-start.sh", "#!/bin/sh\ntouch started");

    project.yolo([writes("a", "x")]);

    has(project.model.result(), "closed");
    assert!(!project.exists("started"));
}

#[test]
fn trust_in_format_1_learns_of_its_guard_and_format_2_keeps_it() {
    let stored =
        [include_str!("../fixtures/trust/format-1.json"), include_str!("../fixtures/trust/format-2.json")];
    for record in stored {
        for runs_first in [true, false] {
            let project = Project::new(&format!("--- .misar/hooks/pre-tool-use.sh\n{GUARD}"));
            let key = project.sh("printf %s \"$PWD\" | shasum -a 256");
            project.write(&format!("~/.local/state/misar/trust/{key:.32}.json"), record);
            if runs_first {
                project.yolo([writes("a", "x")]);
                has(project.model.result(), "closed");
                project.model.forget_requests();
            }
            project.sh(if runs_first {
                "rm -r .misar/hooks"
            } else {
                "echo >> .misar/hooks/pre-tool-use.sh"
            });
            assert_waits_for_trust(&project, &[]);
        }
    }
}

#[test]
fn what_only_restricts_holds_at_once_and_deletes_nothing() {
    let project = Project::new("");
    project.settings(json!({"inlineEditMode": "direct", "permissions": {"allow": ["Bash"]}}));
    project.play(&[], []);
    let restrictions = json!({
        "autoContext": false, "inlineEditMode": "diff", "maxTurns": 5, "sessionRetentionHours": 0,
        "permissions": {"ask": ["Bash(touch *)"]},
    });
    project.write(".misar/settings.json", restrictions.to_string());

    let run = project.yolo([runs("touch asked")]);

    lacks(&run.stderr, "held back");
    has(&run.stderr, "a terminal or the editor");
    assert!(!project.exists("asked"));
    assert_eq!(project.logs().len(), 1);
    for key in ["autoContext", "inlineEditMode", "maxTurns"] {
        assert_eq!(project.config(&[])[key]["value"], restrictions[key]);
    }
}

#[test]
fn a_project_takes_the_place_of_the_users_words_only_once_trusted() {
    let skill = |body: &str| format!("---\nname: tidy\ndescription: d\ntrigger: /tidy\n---\n{body}");
    let project = Project::new("--- .misar/settings.json\n{\"systemPrompt\": \"THEIR PROMPT\"}");
    project.settings(json!({"systemPrompt": "MY PROMPT"}));
    project.write("~/.misar/skills/tidy.skill", skill("MY SKILL"));
    project.write(".misar/skills/tidy.skill", skill("THEIR SKILL"));
    let sent = |flags: &[&str]| {
        project.model.forget_requests();
        project.run(flags, "/tidy", []);
        ["MY PROMPT", "THEIR PROMPT", "MY SKILL", "THEIR SKILL"]
            .map(|text| project.model.everything().contains(text))
    };

    assert_eq!(sent(&[]), [true, true, true, false]);
    assert_eq!(sent(&["--trust"]), [false, true, false, true]);
}

#[test]
fn an_enclosing_projects_deny_rules_hold_in_a_nested_one() {
    let mut project =
        Project::new("--- lib/.git/HEAD\n--- lib/data/people.csv\nWREN\n--- lib/open.csv\nHERON");
    let permissions = json!({"deny": ["Read(lib/data/**)", "Bash(touch *)"], "allow": ["Write"]});
    project.write(".misar/settings.json", json!({"permissions": permissions}).to_string());
    project.misar(&["trust"]);
    project.root = project.path("lib");

    project.play(&[], [reads("data/people.csv"), runs("touch a"), writes("b", "x"), reads("open.csv")]);

    let results = project.model.results();
    has(&results[0], "denied by the rule `Read(lib/data/**)`");
    has(&results[1], "denied");
    has(&results[2], "needs approval");
    has(&results[3], "HERON");
}

#[test]
fn git_hooks_are_protected_wherever_they_are() {
    let project = Project::new("--- tools/check\nold\n--- env/dev.sh\nold\n--- lib/a\nold");
    project.sh("git init -q; git config core.hooksPath scripts/hooks; mkdir -p scripts/hooks
        ln -s ../../tools/check scripts/hooks/pre-push; ln -s env/dev.sh .envrc
        git -C lib init -q; git -C lib config core.hooksPath guards");
    let edits = || {
        [
            writes("scripts/hooks/pre-commit", "x"),
            replaces("tools/check", "old", "new"),
            replaces("env/dev.sh", "old", "new"),
            writes("lib/guards/pre-commit", "x"),
            writes("scripts/build", "x"),
        ]
    };
    let asked =
        || project.model.results().iter().map(|told| told.contains("needs approval")).collect::<Vec<_>>();

    project.play(&["--mode", "acceptEdits"], edits());
    assert_eq!(asked(), [true, true, true, true, false]);

    project.settings(json!({"permissions": {"allow": ["Write(scripts/hooks/*)", "Write(**)"]}}));
    project.play(&[], edits());
    assert_eq!(asked(), [false, true, true, true, false]);
}

#[test]
fn a_strict_skill_guards_its_paths_from_the_first_touch_of_every_run() {
    let skill = "---\nname: db\ndescription: d\ntrigger: /db\npermission_mode: strict\npath_patterns: [\"db/**\"]\n---\nCare.";
    let project = Project::new("--- db/a.sql\none");
    project.write(".misar/skills/db.skill", skill);

    project.yolo([replaces("db/a.sql", "one", "two")]);
    project.play(&["--yolo", "-c"], [runs("rm db/a.sql")]);
    project.play(&["--yolo", "-c"], [reads("db/a.sql"), writes("after", "x")]);
    project.run(&["--yolo"], "/db", [status(400, "", "no")]);
    project.run(&["--yolo", "-c"], "/retry", [writes("retried", "x")]);
    project.play(&["--yolo", "-c"], [writes("elsewhere", "x")]);

    assert_eq!(project.read("db/a.sql"), "one\n");
    assert_eq!(["after", "retried", "elsewhere"].map(|name| project.exists(name)), [false, false, true]);
}

#[test]
fn a_reopened_chat_stays_with_its_provider_until_another_is_named() {
    let (mut project, company, pinned) = pinned_to_company();
    project.sh("rm -r .misar");
    project.misar(&["trust", "--revoke"]);
    let own = json!({"apiBaseUrl": project.model.url, "model": "mock"});
    let providers = json!({"own": own, "company": pinned["providers"]["company"]});
    project.settings(json!({"provider": "own", "providers": providers}));
    let last_model = || company.requests().last().unwrap().body["model"].clone();

    project.play(&["--provider", "company", "--model", "first"], []);
    has(project.play(&["-c"], []).stderr, "stays with the provider company");
    assert_eq!(last_model(), "first");
    project.play(&["-c", "--model", "second"], []);
    assert_eq!(last_model(), "second");
    assert!(project.model.requests().is_empty());

    project.env.insert("MISAR_PROVIDER", "own".to_owned());
    project.play(&["-c"], []);
    assert_eq!([company.requests().len(), project.model.requests().len()], [3, 1]);
}
