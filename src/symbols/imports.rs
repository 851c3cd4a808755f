//! Which of the project's files a file imports, by each language's conventions.

use super::{Family, Language};
use crate::workspace::{files_in, paths, saved_text};
use std::path::{Path, PathBuf};

const MOST_IMPORTS: usize = 100;
const SCRIPT_ENDINGS: [&str; 8] =
    [".ts", ".tsx", ".d.ts", ".js", ".jsx", "/index.ts", "/index.tsx", "/index.js"];

struct Importer<'a> {
    file: &'a Path,
    /// Its folder, and those above up to the project's root.
    folders: Vec<&'a Path>,
}

pub fn of(file: &Path, text: &str, root: &Path) -> Vec<PathBuf> {
    let folders: Vec<&Path> =
        file.ancestors().skip(1).take_while(|folder| folder.starts_with(root)).collect();
    let Some(language) = Language::of(file).filter(|_| !folders.is_empty()) else { return Vec::new() };
    let (importer, mut files) = (Importer { file, folders }, Vec::new());
    for import in language.imports().captures_iter(text).take(MOST_IMPORTS) {
        for found in importer.resolve(language.family, import[1].trim()) {
            files.extend(
                Some(paths::resolved(&found)).filter(|found| found != file && !files.contains(found)),
            );
        }
    }
    files
}

/// Whether it is the kind of file that hands on what others define.
pub fn is_facade(file: &Path) -> bool {
    file.file_stem()
        .is_some_and(|stem| ["index", "__init__", "mod", "lib", "init"].iter().any(|name| stem == *name))
}

fn first(bases: &[&Path], prefixes: &[&str], name: &str, endings: &[&str]) -> Option<PathBuf> {
    let folders = bases.iter().flat_map(|base| prefixes.iter().map(move |prefix| base.join(prefix)));
    folders
        .flat_map(|folder| endings.iter().map(move |ending| folder.join(format!("{name}{ending}"))))
        .find(|path| path.is_file())
}

impl Importer<'_> {
    fn resolve(&self, family: Family, import: &str) -> Vec<PathBuf> {
        let (here, above, slashed) = (&self.folders[..1], &self.folders[..], import.replace('.', "/"));
        let found = match family {
            Family::Rust => return use_paths(import).iter().filter_map(|path| self.rust(path)).collect(),
            Family::Python => return self.python(import),
            Family::Go => return self.go(import).unwrap_or_default(),
            Family::Script => {
                let name = import.strip_suffix(".js").unwrap_or(import);
                match name.strip_prefix("@/").or(name.strip_prefix("~/")) {
                    _ if name.starts_with('.') => first(here, &[""], name, &SCRIPT_ENDINGS),
                    aliased => first(
                        &above[above.len() - 1..],
                        &["src", ""],
                        aliased.unwrap_or(name),
                        &SCRIPT_ENDINGS,
                    ),
                }
            }
            Family::Java => first(above, &["", "main/java"], &slashed, &[".java"]),
            Family::C => first(above, &["", "include"], import, &[""]),
            Family::Lua => first(above, &["lua", ""], &slashed, &[".lua", "/init.lua"]),
            Family::Ruby => first(above, &["", "lib"], import.trim_end_matches(".rb"), &[".rb"]),
        };
        found.into_iter().collect()
    }

    /// The file of the deepest module that the path names.
    fn rust(&self, path: &[&str]) -> Option<PathBuf> {
        let module_file = |folder: &Path| {
            [
                folder.with_extension("rs"),
                folder.join("mod.rs"),
                folder.join("lib.rs"),
                folder.join("main.rs"),
            ]
            .into_iter()
            .find(|file| file.is_file())
        };
        let mut folder = if is_facade(self.file) || self.file.ends_with("main.rs") {
            self.folders[0].to_owned()
        } else {
            self.file.with_extension("")
        };
        let mut found = None;
        for part in path {
            match *part {
                "crate" => {
                    folder = self
                        .folders
                        .iter()
                        .find(|folder| folder.join("lib.rs").is_file() || folder.join("main.rs").is_file())?
                        .to_path_buf()
                }
                "super" => _ = folder.pop(),
                "self" => {}
                name => folder.push(name),
            }
            let Some(file) = module_file(&folder) else { break };
            found = Some(file);
        }
        found
    }

    fn python(&self, import: &str) -> Vec<PathBuf> {
        let (module, names) = import.split_once(" import ").unwrap_or(("", import));
        let dots = module.len() - module.trim_start_matches('.').len();
        let bases =
            if dots > 0 { self.folders.get(dots - 1..dots).unwrap_or_default() } else { &self.folders };
        let find = |name: String| {
            first(bases, &["", "src"], &format!("./{}", name.replace('.', "/")), &[".py", "/__init__.py"])
        };
        let names = names.split(',').filter_map(|name| {
            name.split(|c: char| c.is_whitespace() || "()".contains(c)).find(|word| !word.is_empty())
        });
        let inner = names.filter_map(|name| find(format!("{module}.{name}")));
        (!module.is_empty()).then(|| find(module.to_owned())).flatten().into_iter().chain(inner).collect()
    }

    fn go(&self, import: &str) -> Option<Vec<PathBuf>> {
        let (top, manifest) = self
            .folders
            .iter()
            .find_map(|folder| Some((folder, saved_text(&folder.join("go.mod")).ok()??)))?;
        let inside =
            import.strip_prefix(manifest.lines().find_map(|line| line.strip_prefix("module "))?.trim())?;
        Some(files_in(&top.join(inside.trim_start_matches('/')), |name| {
            name.ends_with(".go") && !name.ends_with("_test.go")
        }))
    }
}

/// `a::{b, c::D}` as `a b` and `a c D`.
fn use_paths(tree: &str) -> Vec<Vec<&str>> {
    let (mut paths, mut path, mut depths) = (Vec::new(), Vec::new(), Vec::new());
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let before = path.len();
        path.extend(
            piece
                .trim_end_matches(['{', '}', ','])
                .split("::")
                .filter_map(|part| part.split_whitespace().next()),
        );
        if piece.ends_with('{') {
            depths.push(path.len());
            continue;
        }
        paths.extend((path.len() > before).then(|| path.clone()));
        depths.truncate(depths.len().saturating_sub(usize::from(piece.ends_with('}'))));
        path.truncate(depths.last().copied().unwrap_or(0));
    }
    paths
}
