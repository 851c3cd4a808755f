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
    let importer = Importer { file, folders };
    let mut files = Vec::new();
    for import in language.imports().captures_iter(text).take(MOST_IMPORTS) {
        for found in importer.resolve(language.family, import[1].trim()) {
            let found = paths::resolved(&found);
            if found != file && !files.contains(&found) {
                files.push(found);
            }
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
    for base in bases {
        for prefix in prefixes {
            for ending in endings {
                let path = base.join(prefix).join(format!("{name}{ending}"));
                if path.is_file() {
                    return Some(path);
                }
            }
        }
    }
    None
}

impl Importer<'_> {
    fn resolve(&self, family: Family, import: &str) -> Vec<PathBuf> {
        let above = &self.folders[..];
        let slashed = import.replace('.', "/");
        let found = match family {
            Family::Rust => return use_paths(import).iter().filter_map(|path| self.rust(path)).collect(),
            Family::Python => return self.python(import),
            Family::Go => return self.go(import).unwrap_or_default(),
            Family::Script => self.script(import),
            Family::Java => first(above, &["", "main/java"], &slashed, &[".java"]),
            Family::C => first(above, &["", "include"], import, &[""]),
            Family::Lua => first(above, &["lua", ""], &slashed, &[".lua", "/init.lua"]),
            Family::Ruby => first(above, &["", "lib"], import.trim_end_matches(".rb"), &[".rb"]),
        };
        found.into_iter().collect()
    }

    fn script(&self, import: &str) -> Option<PathBuf> {
        let name = import.strip_suffix(".js").unwrap_or(import);
        if name.starts_with('.') {
            return first(&self.folders[..1], &[""], name, &SCRIPT_ENDINGS);
        }
        let root = *self.folders.last()?;
        let unaliased = name.strip_prefix("@/").or(name.strip_prefix("~/")).unwrap_or(name);
        first(&[root], &["src", ""], unaliased, &SCRIPT_ENDINGS)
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
                "crate" => folder = self.crate_folder()?.to_owned(),
                "super" => {
                    folder.pop();
                }
                "self" => {}
                name => folder.push(name),
            }
            let Some(file) = module_file(&folder) else { break };
            found = Some(file);
        }
        found
    }

    fn crate_folder(&self) -> Option<&Path> {
        let is_top = |folder: &&Path| folder.join("lib.rs").is_file() || folder.join("main.rs").is_file();
        self.folders.iter().copied().find(is_top)
    }

    fn python(&self, import: &str) -> Vec<PathBuf> {
        let (module, names) = import.split_once(" import ").unwrap_or(("", import));
        let dots = module.len() - module.trim_start_matches('.').len();
        let bases =
            if dots > 0 { self.folders.get(dots - 1..dots).unwrap_or_default() } else { &self.folders };
        let find = |name: String| {
            first(bases, &["", "src"], &format!("./{}", name.replace('.', "/")), &[".py", "/__init__.py"])
        };
        let mut found = Vec::new();
        if !module.is_empty() {
            found.extend(find(module.to_owned()));
        }
        for item in names.split(',') {
            let mut words = item.split(|c: char| c.is_whitespace() || "()".contains(c));
            if let Some(name) = words.find(|word| !word.is_empty()) {
                found.extend(find(format!("{module}.{name}")));
            }
        }
        found
    }

    fn go(&self, import: &str) -> Option<Vec<PathBuf>> {
        for top in &self.folders {
            let Ok(Some(manifest)) = saved_text(&top.join("go.mod")) else { continue };
            let module = manifest.lines().find_map(|line| line.strip_prefix("module "))?;
            let package = import.strip_prefix(module.trim())?.trim_start_matches('/');
            let is_source = |name: &str| name.ends_with(".go") && !name.ends_with("_test.go");
            return Some(files_in(&top.join(package), is_source));
        }
        None
    }
}

/// `a::{b, c::D}` as `a b` and `a c D`.
fn use_paths(tree: &str) -> Vec<Vec<&str>> {
    let mut paths = Vec::new();
    let mut path = Vec::new();
    let mut depths = Vec::new();
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let before = path.len();
        let names = piece.trim_end_matches(['{', '}', ',']).split("::");
        path.extend(names.filter_map(|part| part.split_whitespace().next()));
        if piece.ends_with('{') {
            depths.push(path.len());
            continue;
        }
        if path.len() > before {
            paths.push(path.clone());
        }
        if piece.ends_with('}') {
            depths.pop();
        }
        path.truncate(depths.last().copied().unwrap_or(0));
    }
    paths
}
