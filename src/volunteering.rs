//! Which files may go to a model though nobody asked for them: as automatic context, or for completions.

use crate::policy::{Folders, Place, Policy};
use crate::text::secrets::has_key_block;
use crate::workspace::{files_in, paths, saved_text, search};
use ignore::gitignore::GitignoreBuilder;
use std::io::Read;
use std::path::Path;

const VERSION_CONTROL: [&str; 9] =
    [".git", ".hg", ".jj", ".svn", ".sl", ".bzr", ".pijul", "_darcs", ".fslckout"];
const OWN_FOLDERS: [&str; 2] = [".misar", ".mira"];
const MANIFESTS: &str = "cargo.toml go.mod go.work package.json deno.json deno.jsonc tsconfig.json pyproject.toml \
    setup.py setup.cfg requirements.txt pipfile pytest.ini tox.ini gemfile rakefile pom.xml build.gradle \
    build.gradle.kts build.sbt project.clj deps.edn makefile gnumakefile cmakelists.txt meson.build configure.ac \
    module.bazel workspace.bazel build.zig composer.json mix.exs rebar.config package.swift pubspec.yaml \
    stack.yaml dune-project elm.json gleam.toml flake.nix project.toml project.godot";
const MANIFEST_ENDINGS: [&str; 8] =
    [".csproj", ".fsproj", ".sln", ".cabal", ".gemspec", ".rockspec", ".nimble", ".xcodeproj"];
const ENCRYPTED_ENDINGS: [&str; 8] = ["gpg", "pgp", "asc", "age", "enc", "aes", "cpt", "vault"];
/// How files start that an editor or its plugins decrypt on opening.
const ENCRYPTED_STARTS: [&str; 7] = [
    "VimCrypt~",
    "$ANSIBLE_VAULT;",
    "-----BEGIN PGP MESSAGE",
    "-----BEGIN AGE ENCRYPTED",
    "age-encryption.org/",
    "Salted__",
    "\0GITCRYPT",
];
/// SOPS encrypts values where they stand.
const ENCRYPTED_VALUE: &str = "ENC[AES256_GCM,data:";
const HEAD_BYTES: u64 = 64 << 10;

/// Judges files of one project. It remembers ignore files, so it serves for one message or completion.
pub struct Volunteering<'a> {
    policy: &'a Policy,
    ignores: Vec<ignore::IncrementalIgnore>,
}

impl<'a> Volunteering<'a> {
    pub fn new(policy: &'a Policy) -> Self {
        Self { policy, ignores: search::walker(&policy.folders.root).build_matchers() }
    }

    /// Whether its name may be told.
    pub fn names(&mut self, place: &Place) -> bool {
        let folders = &self.policy.folders;
        self.policy.volunteers(place)
            && is_in_project(&place.real, folders)
            && !self.is_ignored(&place.real)
            && !self.is_ignored(&place.named)
    }

    /// Whether its text may be sent, going by its name and by what the disk holds.
    pub fn sends(&mut self, place: &Place) -> bool {
        self.names(place)
            && !is_sealed(&place.real)
            && !is_encrypted_by_git(&place.real, &self.policy.folders)
    }

    fn is_ignored(&mut self, path: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(&self.policy.folders.root) else { return false };
        inside.iter().any(|part| VERSION_CONTROL.iter().any(|name| part == *name))
            || self.ignores.iter_mut().any(|ignores| ignores.matched(inside, false).is_ignore())
    }
}

/// Whether a folder above it has version control, `.misar` or a build manifest.
fn is_in_project(file: &Path, folders: &Folders) -> bool {
    let above = || paths::enclosing(file, &folders.home).skip(1);
    let is_marked =
        |folder: &Path| VERSION_CONTROL.iter().chain(&OWN_FOLDERS).any(|name| folder.join(name).exists());
    let is_manifest = |name: &str| {
        MANIFESTS.split_whitespace().any(|known| known == name)
            || MANIFEST_ENDINGS.iter().any(|ending| name.ends_with(ending))
    };
    above().any(is_marked) || above().any(|folder| !files_in(folder, is_manifest).is_empty())
}

/// Whether it is encrypted on the disk, or holds a private key.
fn is_sealed(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if name.rsplit_once('.').is_some_and(|(_, ending)| ENCRYPTED_ENDINGS.contains(&ending)) {
        return true;
    }
    // A buffer may be for a file that is not there yet.
    if !file.is_file() {
        return false;
    }
    let mut head = Vec::new();
    let read = std::fs::File::open(file).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    let head = String::from_utf8_lossy(&head);
    read.is_err()
        || ENCRYPTED_STARTS.iter().any(|start| head.starts_with(start))
        || head.contains(ENCRYPTED_VALUE)
        || has_key_block(&head)
}

/// git-crypt and its like leave the working copy readable, and encrypt in a filter.
fn is_encrypted_by_git(file: &Path, folders: &Folders) -> bool {
    let encrypts = |attribute: &str| {
        let filter = attribute.strip_prefix("filter=").unwrap_or_default();
        ["crypt", "sops", "age", "strongbox"].iter().any(|tool| filter.contains(tool))
    };
    paths::enclosing(file, &folders.home).skip(1).any(|folder| {
        let Ok(Some(attributes)) = saved_text(&folder.join(".gitattributes")) else { return false };
        let mut patterns = GitignoreBuilder::new(folder);
        for line in attributes.lines().filter(|line| line.split_whitespace().any(encrypts)) {
            // A pattern that cannot be read matches nothing for git either.
            let _ = patterns.add_line(None, line.split_whitespace().next().unwrap_or_default());
        }
        patterns.build().is_ok_and(|patterns| patterns.matched(file, false).is_ignore())
    })
}
