//! What recording costs a command, in small and large trees, with and without git.

use crate::measure::{gaps, median, rounds, timed};
use crate::support::*;

const COMMANDS: usize = 40;
const FILES_IN_A_FOLDER: usize = 10;
const FOLDERS_IN_A_FOLDER: usize = 100;

fn tree(files: usize) -> Project {
    let project = Project::new("");
    project.settings(json!({"maxTurns": 500}));
    for file in 0..files {
        let folder = file / FILES_IN_A_FOLDER;
        let name = format!("p{}/m{folder}/f{file}.py", folder / FOLDERS_IN_A_FOLDER);
        project.write(&name, format!("value = {file}\n").repeat(50));
    }
    project
}

/// The milliseconds that each command's turn takes.
fn turns(project: &Project, command: &str) -> Vec<f64> {
    project.model.take_exchanges();
    project.yolo((0..COMMANDS).map(|_| runs(command)));
    gaps(project)
}

/// The same where nothing is recorded: the home folder is no project.
fn unrecorded() -> f64 {
    let mut project = Project::new("");
    project.settings(json!({"maxTurns": 500}));
    project.root = project.home.clone();
    rounds(|| median(turns(&project, "true")))
}

pub fn commands() {
    println!("  a command's turn, unrecorded: {:.2} ms", unrecorded());
    for files in [1_000, 100_000] {
        let project = tree(files);
        let cold = turns(&project, "true")[0];
        let warm = turns(&project, "true")[0];
        println!(
            "  {files} files, no git: the first command takes {cold:.0} ms, and {warm:.0} in the next host"
        );

        project.sh(
            "rm -rf ~/.local/state/misar/versions; git init -q; git add .; git commit -qm first; git gc -q",
        );
        let status = rounds(|| timed(|| drop(project.sh("git status --short"))));
        let runs: Vec<Vec<f64>> = (0..5).map(|_| turns(&project, "true")).collect();
        let first = median(runs.iter().map(|turns| turns[0]));
        let later = median(runs.iter().flat_map(|turns| turns[1..].iter().copied()));
        let stored = project.stored_bytes();
        let writing = median(turns(&project, "echo x >> p0/m0/f0.py"));
        println!(
            "  {files} files in git: the first takes {first:.0} ms (git status: {status:.0}), later ones {later:.2}, \
             one that changes a file {writing:.2}; {stored} bytes copied"
        );
    }
}

pub fn flood() {
    for files in [10_000, 100_000] {
        let project = Project::new("");
        let command = format!(
            "python3 -c \"import os\nfor n in range({files}):\n os.makedirs(f'd{{n // 1000}}', exist_ok=True); open(f'd{{n // 1000}}/{{n}}', 'w').write(str(n))\""
        );
        let alone = timed(|| drop(project.sh(&format!("mkdir ../alone; cd ../alone; {command}"))));
        let recorded = timed(|| drop(project.yolo([runs(&command)])));
        let rewound = timed(|| assert_eq!(project.go_on("/rewind 1 files").status, 0));
        println!(
            "  a command that writes {files} files: {recorded:.0} ms (alone: {alone:.0}); /rewind {rewound:.0}"
        );
    }
}
