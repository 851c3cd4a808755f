//! Paths that ask whatever the mode allows.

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

/// Matched against a file's name alone, which keeps sweeps over large trees cheap.
const SECRET_NAMES: &str = ".env .env.* .envrc *.env id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk \
    *.pem *.key *.p12 *.pfx *.ppk *.jks *.keystore *.tfstate .netrc .npmrc .pypirc .pgpass .git-credentials \
    credentials credentials.json credentials.toml secrets.json secrets.yaml secrets.yml secrets.toml .mira.json";
const SAMPLE_ENDINGS: [&str; 5] = [".example", ".sample", ".template", ".dist", ".pub"];
const SECRET_FOLDERS: [&str; 4] = [".ssh", ".gnupg", ".aws", ".kube"];

/// Each stands for itself and all below it, at any depth.
const START_UP: &str = ".git .husky .githooks .gitconfig .gitmodules .vscode .idea .mcp.json .mira.json \
    .{misar,mira}/{settings*,keys.json,mcp.json,hooks,skills,plugins} .local/state/misar \
    .nvim.lua .nvimrc .exrc .lazy.lua .vimrc .gvimrc .vim .config/{nvim,vim,fish,git} .envrc \
    .profile .bashrc .bash_profile .bash_login .bash_logout .zshrc .zshenv .zprofile .zlogin";

static SECRETS: LazyLock<GlobSet> =
    LazyLock::new(|| globs(SECRET_NAMES.split_whitespace().map(String::from)));
static START_UP_FILES: LazyLock<GlobSet> =
    LazyLock::new(|| globs(START_UP.split_whitespace().map(|name| format!("**/{name}"))));

/// The patterns are lower-case, and so must be what they are matched against.
fn globs(patterns: impl Iterator<Item = String>) -> GlobSet {
    let glob = |pattern: String| GlobBuilder::new(&pattern).literal_separator(pattern.contains('/')).build();
    GlobSet::new(patterns.map(|pattern| glob(pattern).expect("a valid glob"))).expect("valid globs")
}

pub fn is_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let own_settings = [".misar/settings.local.json", ".mira/settings.local.json", ".misar/keys.json"]
        .iter()
        .any(|own| path.ends_with(own));
    let in_vault =
        path.iter().any(|part| SECRET_FOLDERS.iter().any(|folder| part.eq_ignore_ascii_case(folder)));
    // A Python package or a Go folder may well be called "credentials".
    let listed = SECRETS.is_match(&name) && (name != "credentials" || path.parent().is_some_and(is_hidden));
    (own_settings || in_vault || listed) && !SAMPLE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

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
