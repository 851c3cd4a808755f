use crate::support::*;

/// An editor with a copy of the plugin and no host, whose `cargo` is this script.
fn with_copy(project: &mut Project, cargo: &str) -> Editor {
    project.write("~/bin/cargo", format!("#!/bin/sh\n{cargo}"));
    project
        .env
        .insert("PATH", format!("{}:{}", project.path("~/bin").display(), std::env::var("PATH").unwrap()));
    project.sh(&format!(
        "mkdir ~/plugin; cd '{}'; cp -r plugin autoload lua Cargo.toml ~/plugin",
        env!("CARGO_MANIFEST_DIR")
    ));
    Editor::through(project, "set rtp^=~/plugin", |arguments| {
        let mut command = project.command(editor_program());
        command.args(arguments);
        command
    })
}

#[test]
fn a_missing_or_stale_host_is_built_in_the_background() {
    let mut project = Project::new("");
    let cargo = format!(
        "printf '    Building [=>  ] 7/30: x\\r' >&2; until [ -e ~/go ]; do sleep 0.05; done; mkdir -p target/release; ln -sf '{HOST}' target/release/misar"
    );
    let mut editor = with_copy(&mut project, &cargo);
    editor.ex("MisarInstall");
    editor.until_shown("7/30");
    editor.keys(":Misar<CR>first<CR>");
    editor.until_said("still being built");
    assert_eq!(editor.input(), "first");
    project.write("~/go", "");
    editor.until_said("Ask about this project");
    editor.until("execute('messages') =~# 'Misar is built'");
    editor.keys("<CR>");
    editor.until_said("Done.");
    editor.until_state("idle");
    lacks(editor.transcript(), "MisarInstall");

    let update = |year: u32| {
        project.sh(&format!(
            "cd ~/plugin/autoload/misar; echo '\" New.' >> menu.vim; touch -t {year}01010000 menu.vim"
        ))
    };
    update(2020);
    editor.ex("MisarInstall");
    editor.until("execute('messages') =~# 'is built.*is built'");
    let examine = shim(if is_neovim() { "health" } else { "host" }, "examine");
    editor.until(&format!("{examine}()[0].text =~# 'starts on first use'"));
    editor.ask("second");
    editor.until_said("before the plugin's last update. :MisarInstall");
    assert_eq!(project.model.said_by("user"), ["first", "second"]);

    // This editor has loaded the shim from before this update.
    update(2099);
    editor.ex("MisarInstall");
    editor.until("execute('messages') =~# 'Restart the editor'");
}

#[test]
fn a_failed_build_says_why() {
    let mut project = Project::new("");
    let mut editor = with_copy(&mut project, "echo 'error: no linker' >&2; echo 'more detail' >&2; exit 101");
    editor.ex("MisarInstall");
    editor.until("execute('messages') =~# 'did not build.*no linker'");
    has(editor.buffer("misar://build"), "more detail");
}
