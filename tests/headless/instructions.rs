use crate::support::*;

#[test]
fn instruction_files_come_in_order() {
    let order = [
        "~/.misar/MISAR.md",
        "AGENTS.md",
        "MIRA.md",
        ".mira/MIRA.md",
        ".mira/rules/a.md",
        "MIRA.local.md",
        "misar.md",
        ".misar/MISAR.md",
        ".misar/rules/a.md",
        ".misar/rules/b.MD",
        "MISAR.local.md",
        ".misar/MEMORY.md",
    ];
    let project = Project::new("--- CLAUDE.md\n[claude]");
    order.iter().for_each(|name| project.write(name, format!("\u{feff}[{name}]\r\n")));
    project.settings(json!({"systemPrompt": "[own words]"}));
    project.play(&[], []);
    let system = project.model.said_by("system").remove(0);
    let found: Vec<&str> =
        system.lines().filter_map(|line| line.strip_prefix('[')?.strip_suffix(']')).collect();
    assert_eq!(found, [&order[..], &["own words"]].concat());
    std::fs::remove_file(project.path("AGENTS.md")).unwrap();
    project.play(&[], []);
    has(&project.model.said_by("system")[0], "[claude]");
}

#[test]
fn a_linked_instruction_file_leaks_nothing() {
    let project = Project::new("--- ~/notes\nOUTSIDE\n--- .env\nHIDDEN\n--- .git/HEAD");
    project.link("MISAR.md", project.path("~/notes"));
    project.link("AGENTS.md", ".env");
    has(project.play(&[], []).stderr, "held back: MISAR.md");
    lacks(project.model.everything(), "OUTSIDE");
    project.play(&["--trust"], []);
    has(project.model.everything(), "OUTSIDE");
    lacks(project.model.everything(), "HIDDEN");
}

#[test]
fn memory_lasts_into_later_chats() {
    let project = Project::new("");
    project.yolo([call("save_memory", json!({"text": "Tests run with make check."}))]);
    assert_eq!(project.misar(&["-p", "/memory Tabs, not spaces."]).status, 0);
    let remembered = "# Memory\n\n- Tests run with make check.\n- Tabs, not spaces.";
    has(project.misar(&["-p", "/memory"]).stdout, remembered);
    project.play(&[], []);
    has(&project.model.said_by("system")[0], remembered);
}

#[test]
fn init_asks_for_a_survey_and_its_file_counts_from_then_on() {
    let project = Project::new("--- Makefile\ncheck:");
    project.model.script([reads("Makefile"), writes(".misar/MISAR.md", "Run make check.\n")]);
    assert_eq!(project.misar(&["--mode", "acceptEdits", "-p", "/init"]).status, 0);
    has(project.model.prompt(), "Survey this project");
    project.play(&[], []);
    has(&project.model.said_by("system")[0], "Run make check.");
}

#[test]
fn each_persona_has_a_prompt_of_its_own() {
    let project = Project::new("");
    let names = ["default", "senior_dev", "code_reviewer", "tutor", "architect", "quick"];
    let prompts: std::collections::HashSet<String> = names
        .iter()
        .map(|name| {
            project.play(&["--persona", name], []);
            project.model.said_by("system").remove(0)
        })
        .collect();
    assert_eq!(prompts.len(), names.len());
    project.misar(&["-c", "-p", "/persona tutor"]);
    project.play(&["-c"], []);
    has(project.model.prompt(), "patient teacher");
}
