//! Crashes, full disks and files that turn read-only.

use crate::support::*;
use std::time::Duration;

const FILES: usize = 6;

fn text(version: usize) -> String {
    format!("version {version}\n{}", "a line that stays the same\n".repeat(4000))
}

fn project(files: &str) -> Project {
    let project = Project::new(files);
    (0..FILES).for_each(|at| project.write(&format!("f{at}"), text(0)));
    project
}

fn is_untouched(project: &Project) -> bool {
    (0..FILES).all(|at| project.read(&format!("f{at}")) == text(0))
}

fn patch(from: usize, new: &str) -> Reply {
    patches(
        &(0..FILES)
            .map(|at| format!("--- a/f{at}\n+++ b/f{at}\n@@\n-version {from}\n{new}"))
            .collect::<String>(),
    )
}

#[test]
fn a_host_killed_at_any_moment_leaves_whole_files_and_a_chat_that_goes_on() {
    for seed in seeds(12) {
        let (project, mut random) = (project(""), fastrand::Rng::with_seed(seed));
        std::fs::hard_link(project.path("f0"), project.path("../linked")).unwrap();
        project.model.script(
            (0..2).map(|from| patch(from, &format!("+version {}\n", from + 1))).chain([held(says("Never."))]),
        );
        let mut host = project.spawn(&["--yolo", "-p", "go"]);
        // The files' own changes say how far it is, however fast the machine.
        let (watched, reached) = (project.path(&format!("f{}", random.usize(..FILES))), random.usize(..2));
        project.model.await_requests(reached + 1);
        assert!(seed % 4 == 0 || eventually(|| std::fs::read_to_string(&watched).unwrap() != text(reached)));
        std::thread::sleep(Duration::from_micros(random.u64(..10_000)));
        host.kill().unwrap();
        host.wait().unwrap();
        project.model.clear();
        project.play(&["-c"], []);
        assert_eq!(project.tree("").len(), FILES, "seed {seed}");
        assert!(
            (0..FILES).all(|at| (0..=2).any(|version| project.read(&format!("f{at}")) == text(version))),
            "seed {seed}"
        );
        assert!(
            project.run(&["-c"], "/rewind 1 files", []).status == 0 && is_untouched(&project),
            "seed {seed}"
        );
    }
}

#[test]
fn a_full_disk_leaves_whole_files_and_a_chat_that_goes_on() {
    let in_namespace = std::process::Command::new("unshare")
        .args(["-rm", "true"])
        .status()
        .is_ok_and(|status| status.success());
    for (full, kilobytes) in [("project", 700), ("project", 900), ("home", 300), ("home", 80)] {
        let project = project("");
        project.play(&[], []);
        project.model.script([patch(0, &"+a line that is added\n".repeat(2000))]);
        let run = format!("'{HOST}' -c --yolo -p grow 2>&1 || true");
        project.write("../fill", format!(
            "cp -a ../{full} ../copy; mount -t tmpfs -o size={kilobytes}k none ../{full}; cd ../project; cp -a ../copy/. ../{full}; {run}
            rm -r ../copy; cp -a ../{full} ../copy; cd ..; umount {full}; cp -a copy/. {full}"
        ));
        // Without a file system of its own to fill, a cap on files' size fails the same writes.
        let said = project.sh(&if in_namespace {
            "unshare -rm sh -e ../fill".to_owned()
        } else {
            format!("trap '' XFSZ; ulimit -f 250; {run}")
        });
        assert!(said.contains("No space left") || said.contains("too large"), "{full} {kilobytes}: {said}");
        assert!(is_untouched(&project) && project.tree("").len() == FILES, "{full} {kilobytes}: {said}");
        project.play(&["-c"], []);
    }
}

#[test]
fn a_file_that_turns_read_only_mid_edit_stops_the_whole_change() {
    let project = project("--- .misar/hooks/pre-tool-use.sh\n#!/bin/sh\nchmod a-w f4");
    project.play(&["--trust", "--yolo"], [patch(0, "+new\n")]);
    has(project.model.result(), "f4: it is read-only");
    assert!(is_untouched(&project));
}
