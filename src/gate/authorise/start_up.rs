//! Finding the files that run unasked though nothing in their names says so.

use crate::chat::Run;
use crate::exec::Program;
use crate::policy::{Access, AccessRequest, Use, is_start_up_file};
use crate::workspace::{files_in, paths};
use std::path::{Path, PathBuf};
use std::time::Duration;

const GIT_PATIENCE: Duration = Duration::from_secs(10);

/// Looks at the project's root, and at each repository that the call would write in.
pub async fn find(run: &Run, request: &AccessRequest) {
    let folders = run.project().folders();
    for access in &request.accesses {
        let Access::File(Use::Edit | Use::Create | Use::Delete, place) = access else { continue };
        let above = paths::enclosing(&place.real, &folders.home).skip(1);
        for folder in above.filter(|folder| *folder == folders.root || folder.join(".git").exists()) {
            if run.knows_start_up_files(folder) {
                continue;
            }
            let mut found = git_hooks(run, folder).await;
            for path in files_in(folder, |_| true) {
                if path.is_symlink() && is_start_up_file(&path, folders) {
                    found.push(paths::resolved(&path));
                }
            }
            run.note_start_up_files(folder, found);
        }
    }
}

/// The folder that git takes its hooks from, whichever of its files says so, and what links there lead to.
async fn git_hooks(run: &Run, top: &Path) -> Vec<PathBuf> {
    if !top.join(".git").exists() {
        return Vec::new();
    }
    let mut git = Program::new(["git", "rev-parse", "--git-path", "hooks"], GIT_PATIENCE);
    git.stdout_only = true;
    let mut environment = run.environment().clone();
    environment.directory = top.to_owned();
    let named = match git.run(&environment, &run.signals().kill, |_| {}).await {
        Ok(finished) if finished.ending.is_success() => finished.output.text(),
        _ => ".git/hooks".to_owned(),
    };
    let folder = paths::resolved(&top.join(named.trim_end_matches('\n')));
    let mut hooks: Vec<PathBuf> =
        files_in(&folder, |_| true).iter().map(|hook| paths::resolved(hook)).collect();
    hooks.retain(|hook| !hook.starts_with(&folder));
    hooks.push(folder);
    hooks
}
