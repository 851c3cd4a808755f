//! Paths that ask whatever the mode allows.

use super::secret_names::is_secret;
use super::{Folders, Place, Use};
use globset::{GlobBuilder, GlobSet};
use std::path::Path;
use std::sync::LazyLock;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Protection {
    Secret,
    /// Writing here runs code later, or widens the agent's own rights.
    StartUp,
    Outside,
    NoProject,
}

/// What other programs run or obey unasked. Each stands for itself and all below it, at any depth.
const START_UP: [&str; 7] = [
    // Misar and other agents
    ".{misar,mira}/{settings*,keys.json,mcp.json,hooks,skills,plugins} .mira.json .local/state/misar .mcp.json \
     .claude .claude.json .codex .gemini .cursor .windsurf .continue .opencode opencode.json opencode.jsonc \
     .aider.conf.yml .agents/skills .github/hooks",
    // Version control and its hooks
    ".git .hg .svn .jj .gitconfig .gitmodules .config/git .githooks .git-hooks .husky .huskyrc* .lintstagedrc* \
     lint-staged.config.* .pre-commit-config.{yaml,yml} prek.toml {lefthook,lefthook-local}.{yml,yaml,toml,json} .lefthook* .overcommit.yml \
     .simple-git-hooks.*",
    // Continuous integration
    ".{github,gitea,forgejo}/{workflows,actions} .gitlab-ci.{yml,yaml} *.gitlab-ci.yml .gitlab/ci .ci .circleci \
     .buildkite .builds .semaphore .teamcity .tekton .woodpecker .woodpecker.{yml,yaml} .drone.yml .travis.yml \
     .cirrus.yml appveyor.yml .appveyor.yml azure-pipelines.{yml,yaml} bitbucket-pipelines.yml \
     cloudbuild.{yml,yaml} buildspec.yml jenkinsfile .readthedocs.{yml,yaml}",
    // Editors and debuggers
    ".nvim .nvim.lua .nvimrc .exrc _exrc .lazy.lua .vimrc _vimrc .gvimrc .lvimrc .local.vimrc .vimrc.local .vim \
     .config/{nvim,vim} .neoconf.json .luarc.json .luarc.jsonc .vimspector.json .ycm_extra_conf.py .clangd \
     rust-analyzer.toml .vscode *.code-workspace .idea .zed .helix .dir-locals.el .gdbinit .lldbinit",
    // Toolchains and package managers
    ".cargo/{config,config.toml} rust-toolchain rust-toolchain.toml .npmrc .yarnrc .yarnrc.yml \
     .yarn/{plugins,releases} .pnpmfile.cjs bunfig.toml node_modules .bundle/config .mvn gradle/wrapper \
     .venv venv/{bin,pyvenv.cfg} site-packages sitecustomize.py usercustomize.py pip.conf .irbrc .pryrc .rprofile",
    // Development environments
    ".envrc .envrc.* .direnv .mise mise.toml mise.*.toml .mise.toml .mise.*.toml .config/mise .config/mise.toml \
     .rtx.toml .tool-versions .devcontainer .devcontainer.json .gitpod.yml",
    // Shells
    ".profile .bashrc .bash_profile .bash_login .bash_logout .zshrc .zshenv .zprofile .zlogin .config/fish \
     .tmux.conf .ssh",
];

/// The patterns are lower-case, and so must be what they are matched against.
static START_UP_FILES: LazyLock<GlobSet> = LazyLock::new(|| {
    let glob = |name: &str| GlobBuilder::new(&format!("**/{name}")).literal_separator(true).build();
    let names = START_UP.iter().flat_map(|names| names.split_whitespace());
    GlobSet::new(names.map(|name| glob(name).expect("a valid glob"))).expect("valid globs")
});

impl Protection {
    pub fn covers(self, path: &Path, folders: &Folders) -> bool {
        match self {
            Self::Secret => is_secret(path) || path == folders.home.join(".misar/settings.json"),
            Self::StartUp => {
                // A project that lives in ~/.config/nvim was opened in order to be edited.
                let below_root =
                    path.strip_prefix(&folders.root).unwrap_or(path).to_string_lossy().to_lowercase();
                let own_rights = [".misar", ".mira"].iter().any(|name| folders.root.ends_with(name));
                own_rights || Path::new(&below_root).ancestors().any(|path| START_UP_FILES.is_match(path))
            }
            Self::Outside => !path.starts_with(&folders.root),
            Self::NoProject => !folders.is_project(),
        }
    }
}

pub fn of(usage: Use, place: &Place, folders: &Folders) -> impl Iterator<Item = Protection> {
    let by_name = if usage == Use::Read { Protection::Secret } else { Protection::StartUp };
    let by_place = [Protection::Outside, Protection::NoProject];
    let named = place.spellings().any(|path| by_name.covers(path, folders)).then_some(by_name);
    named.into_iter().chain(by_place.into_iter().filter(|guard| guard.covers(&place.real, folders)))
}

impl std::fmt::Display for Protection {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Secret => "may hold secrets",
            Self::StartUp => "can run code or change the agent's rights",
            Self::Outside => "is outside the project",
            Self::NoProject => "is in no project: Misar was started in your home folder or /",
        })
    }
}
