//! What goes to the model though nobody asked for it.

use crate::support::*;

/// Files that must stay at home, each marked WREN, beside `plain.py`, which may go.
fn project_with_private_files() -> (Project, Vec<&'static str>) {
    let mut project = Project::new(
        "--- .gitignore\nlocal/\n--- .gitattributes\nvault/** filter=git-crypt\n--- plain.py\nHERON = 1\n\
         --- local/deep/settings.py\nWREN\n--- excluded.py\nWREN\n--- prod.tfvars\nWREN\n--- diary.txt.gpg\nWREN\n\
         --- vault/a.py\nWREN\n--- vars.yml\n$ANSIBLE_VAULT;1.1;AES256\nWREN\n--- ~/outside.py\nWREN\n\
         --- server\nWREN\n-----BEGIN PRIVATE KEY-----\nbWFkZXVw\n-----END PRIVATE KEY-----",
    );
    project.sh("git init -q; echo excluded.py > .git/info/exclude; ln -s local/deep/settings.py link.py");
    project.env.insert("MISAR_PROVIDER", "llamacpp".to_owned());
    project.model.route("/infill", document(json!({"content": "suggested"})));
    // Neither the mode nor an allow rule widens what is volunteered.
    project.settings(
        json!({"permissionMode": "bypassPermissions", "permissions": {"allow": ["Read(prod.tfvars)"]}}),
    );
    let names = "local/deep/settings.py link.py excluded.py prod.tfvars diary.txt.gpg vault/a.py vars.yml server \
                 ../home/outside.py";
    (project, names.split_whitespace().collect())
}

fn completions_sent(project: &Project) -> String {
    json!(project.model.posts()).to_string()
}

#[test]
fn no_private_file_goes_with_a_message() {
    let (project, names) = project_with_private_files();
    let mut editor = Editor::open(&project, &[]);

    for name in names.into_iter().chain(["plain.py"]) {
        editor.ex(&format!("silent edit {name}"));
        editor.ask("hello");
    }

    has(project.model.everything(), "HERON");
    lacks(project.model.everything(), "WREN");
    lacks(project.model.everything(), "excluded.py");
}

#[test]
fn no_private_file_is_sent_for_a_completion() {
    let (project, names) = project_with_private_files();
    let mut editor = Editor::with(&project, &[], "set hidden");

    for name in names.into_iter().chain(["plain.py"]) {
        editor.ex(&format!("silent edit {name}"));
        editor.keys("GA");
        editor.until("mode() ==# 'i'");
        // Nothing tells of a request that is not made, so its time is let pass.
        editor.ex("let g:paused = 0 | call timer_start(250, {-> execute('let g:paused = 1')})");
        editor.until("g:paused");
        if name == "plain.py" {
            editor.until_shown("suggested");
        }
        editor.keys("<Esc>");
        editor.until("mode() ==# 'n'");
    }

    has(completions_sent(&project), "HERON");
    lacks(completions_sent(&project), "WREN");
}

#[test]
fn a_folder_volunteers_nothing_until_it_is_a_project() {
    let project = Project::new("--- notes.txt\nWREN");
    project.sh("rmdir .misar");
    let mut editor = Editor::open(&project, &["notes.txt"]);

    editor.ask("hello");
    lacks(project.model.everything(), "notes.txt");

    project.write("Makefile", "");
    editor.ask("hello");
    has(project.model.everything(), "WREN");
}

#[test]
fn secrets_in_an_ordinary_file_are_starred_in_context_and_completions() {
    let (project, _) = project_with_private_files();
    project.write(".env", "PASSWORD=crane-4711\n");
    project.write("plain.py", format!("login('crane-4711', 'glpat-{}')\nHERON = ", "crane4711".repeat(3)));
    let mut editor = Editor::open(&project, &["plain.py"]);

    editor.ask("hello");
    editor.keys("GA");
    editor.until_shown("suggested");

    for sent in [project.model.everything(), completions_sent(&project)] {
        has(&sent, "login('[key hidden by Misar]', '[key hidden by Misar]')");
    }
}

#[test]
fn a_secret_that_is_mentioned_asks_unless_it_was_picked_from_the_menu() {
    let project =
        Project::new("--- secrets.yml\npassword: wren-4711\n--- prod.tfvars\npassword = \"crane-4711\"");
    let mut editor = Editor::open(&project, &[]);
    editor.keys(":Misar<CR>");

    editor.send("why does -e @secrets.yml fail?");
    editor.until_said("Attach this to your message?");
    editor.keys("<C-g>n");
    editor.until_state("idle");
    lacks(project.model.everything(), "wren-4711");

    editor.keys("@prod.tf");
    editor.until("pumvisible()");
    editor.keys("<Tab> and <C-r>='@secrets.yml please'<CR><CR>");
    editor.until_state("waiting");
    has(editor.transcript(), "secrets.yml may hold secrets");
    editor.keys("<C-g>y");
    editor.until_state("idle");
    has(project.model.prompt(), "wren-4711");
    has(project.model.prompt(), "crane-4711");
}
