//! Finding the files that run unasked though nothing in their names says so.

use super::Gate;
use crate::exec::Program;
use crate::policy::{Access, AccessRequest, Use, is_start_up_file};
use crate::workspace::{files_in, paths};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

const GIT_PATIENCE: Duration = Duration::from_secs(10);

/// By the folder that was looked at. A command may change them, so they hold only until one runs.
pub type RunUnasked = BTreeMap<PathBuf, Vec<PathBuf>>;

impl Gate {
    /// Looks at the project's root, and at each repository that the call would write in.
    pub(super) async fn find_start_up_files(&self, request: &AccessRequest) {
        let folders = &self.workspace.folders;
        for access in &request.accesses {
            let Access::File(Use::Edit | Use::Create | Use::Delete, place) = access else { continue };
            let above = paths::enclosing(&place.real, &folders.home).skip(1);
            for folder in above.filter(|folder| *folder == folders.root || folder.join(".git").exists()) {
                if self.run_unasked.lock().unwrap().contains_key(folder) {
                    continue;
                }
                let mut found = self.git_hooks(folder).await;
                let listed = files_in(folder, |_| true).into_iter().filter(|path| path.is_symlink());
                found.extend(
                    listed.filter(|link| is_start_up_file(link, folders)).map(|link| paths::resolved(&link)),
                );
                self.run_unasked.lock().unwrap().insert(folder.to_owned(), found);
            }
        }
    }

    /// The folder that git takes its hooks from, whichever of its files says so, and what links there lead to.
    async fn git_hooks(&self, top: &Path) -> Vec<PathBuf> {
        if !top.join(".git").exists() {
            return Vec::new();
        }
        let mut git = Program::new(["git", "rev-parse", "--git-path", "hooks"], GIT_PATIENCE);
        git.stdout_only = true;
        let mut environment = self.environment.clone();
        environment.directory = top.to_owned();
        let named = match git.run(&environment, &self.signals.kill, |_| {}).await {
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
}
