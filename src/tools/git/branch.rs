//! `git_create_branch`.

use super::repository::Repository;
use super::writing::{command, git, running};
use crate::policy::Access;
use crate::tools::{Action, Context, Spec, Tool};
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Create a branch and switch to it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateBranch {
    name: String,
}

impl Tool for CreateBranch {
    const SPEC: Spec = Spec::changes("git_create_branch", "Branch");

    fn subject(&self) -> String {
        self.name.clone()
    }

    fn accesses(&self, _: &Context) -> Result<Vec<Access>> {
        Ok(vec![running(&["switch", "-c", &self.name])])
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        // git would read `@{-1}` as another name than the one that is shown.
        let is_plain = !self.name.starts_with('-') && !self.name.contains("@{");
        ensure!(is_plain, "`{}` is not a branch name", self.name);
        let start = Repository::open(cx).await?.branch().await?;
        let arguments = ["switch", "-c", &self.name];
        let shown = format!(
            "{}\n# from {}",
            command(&arguments).source,
            start.as_deref().unwrap_or("the detached HEAD")
        );
        Ok(Action::Run { programs: vec![git(&arguments)], shown })
    }
}
