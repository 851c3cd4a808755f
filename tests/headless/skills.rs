use crate::support::*;

fn skill(name: &str, fields: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}\ntrigger: /{name}\n{fields}\n---\n\n{body}\n")
}

fn add(project: &Project, name: &str, fields: &str, body: &str) {
    project.write(&format!(".misar/skills/{name}.skill"), skill(name, fields, body));
}

fn conversation(project: &Project) -> String {
    json!(project.model.messages()).to_string()
}

#[test]
fn an_invoked_skill_goes_before_the_users_text_however_it_was_saved() {
    let text = skill("audit", "priority: 2\npath_patterns:\n  - \"db/**/*.sql\"", "Check it.\nTwice.");
    for saved in [text.clone(), format!("\u{feff}\r\n{}", text.replace('\n', "\r\n"))] {
        let project = Project::new("");
        project.write(".misar/skills/audit.skill", saved);
        assert_eq!(project.misar(&["-p", "/Audit this one"]).status, 0);
        assert!(project.model.prompt().split_once("Check it.\nTwice.").unwrap().1.contains("this one"));
        has(project.misar(&["-p", "/help"]).stdout, "About audit");
    }
}

#[test]
fn the_projects_skill_wins_over_the_users_and_that_over_a_plugins() {
    let project = Project::new("");
    for place in [".misar/plugins/p/skills/x.skill", "~/.misar/skills/x/SKILL.md", ".misar/skills/x.skill"] {
        project.write(place, skill("same", "", &format!("From {place}")));
        lacks(project.misar(&["--trust", "-p", "/same"]).stderr, "already");
        has(project.model.prompt(), &format!("From {place}"));
    }
}

#[test]
fn a_broken_skill_is_named_and_the_others_work() {
    let project = Project::new("");
    add(&project, "good", "", "Fine.");
    add(&project, "help", "", "Mine.");
    add(&project, "mode-slip", "permission_mode: strickt", "x");
    add(&project, "field-slip", "path_pattern: ['*.rs']", "x");
    add(&project, "yaml", "priority: [", "x");
    let run = project.misar(&["-p", "/good"]);
    has(project.model.prompt(), "Fine.");
    for cause in [
        "help.skill:4: /help is a built-in",
        "mode-slip.skill:5: `permission_mode` must",
        "did you mean `path_patterns`",
        "yaml.skill:5",
    ] {
        has(&run.stderr, cause);
    }
}

#[test]
fn three_skills_an_event_come_in_by_priority_and_each_once_also_across_a_resume() {
    let project = Project::new("--- db/a.sql\nx");
    for rank in 1..=4 {
        add(
            &project,
            &format!("s{}", 5 - rank),
            &format!("priority: {rank}\npath_patterns: ['*.sql']"),
            &format!("BODY{rank}"),
        );
    }
    add(&project, "push", "bash_patterns: ['echo up*']", "PUSHING");
    project.yolo([reads("db/a.sql"), runs("true && echo upload")]);
    let counts = || {
        ["BODY1", "BODY2", "BODY3", "BODY4", "PUSHING"]
            .map(|body| conversation(&project).matches(body).count())
    };
    assert_eq!(counts(), [1, 1, 1, 0, 1]);
    project.play(&["-c"], [reads("db/a.sql")]);
    assert_eq!(counts(), [1; 5]);
}

#[test]
fn the_byte_budget_binds_injected_skills_only() {
    let project = Project::new("--- a\nx");
    add(&project, "first", "priority: 1\npath_patterns: [a]", &"FIRST ".repeat(2000));
    add(&project, "huge", "priority: 2\npath_patterns: [a]", &"HUGE ".repeat(5000));
    project.play(&[], [reads("a")]);
    assert!(conversation(&project).contains("FIRST") && !conversation(&project).contains("HUGE"));
    project.misar(&["-p", "/huge"]);
    assert_eq!(project.model.prompt().matches("HUGE").count(), 5000);
}

#[test]
fn a_skills_mode_holds_for_its_run_and_loosens_only_when_invoked_and_trusted() {
    let project = Project::new("--- a\nx");
    add(&project, "loose", "permission_mode: unrestricted\npath_patterns: [a]", "Go.");
    add(&project, "tight", "permission_mode: strict", "Careful.");
    let touches = |arguments: &[&str]| {
        project.model.script([reads("a"), runs("touch made")]);
        project.misar(arguments);
        std::fs::remove_file(project.path("made")).is_ok()
    };
    assert!(!touches(&["-p", "/loose"]));
    has(project.misar(&["trust"]).stdout, "/loose");
    assert!(touches(&["-p", "/loose"]));
    assert!(!touches(&["-c", "-p", "again"]));
    assert!(!touches(&["-p", "it only injects itself"]));
    assert!(["explore", "plan"].iter().all(|mode| !touches(&["--mode", mode, "-p", "/loose"])));
    project.settings(json!({"permissions": {"allow": ["Bash"]}}));
    assert!(touches(&["-p", "allowed"]) && !touches(&["-p", "/tight"]));
}

#[test]
fn a_diff_brings_in_the_skills_of_its_files() {
    for (prompt, reply) in [("go", call("git_diff", json!({}))), ("/review-pr 7", says("None."))] {
        let project = Project::new("--- db/a.sql\nold");
        add(&project, "sql", "path_patterns: ['db/*.sql']", "MIND THE INDEX");
        project.pull_request("pull", "echo new > db/a.sql");
        project.write("db/a.sql", "local\n");
        project.run(&[], prompt, [reply]);
        assert_eq!(conversation(&project).matches("MIND THE INDEX").count(), 1, "{prompt}");
    }
}
