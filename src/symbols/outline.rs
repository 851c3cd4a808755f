//! What one file defines and mentions.

use super::definitions::definitions;
use super::languages::Language;
use crate::text::fuzzy::Letters;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Larger files, and those with longer lines on average, are generated.
pub const LARGEST_SOURCE: usize = 1 << 20;
const LONGEST_USUAL_LINE: usize = 300;
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Function,
    Type,
    Constant,
}

#[derive(Clone)]
pub struct Symbol {
    /// With what it belongs to: `Parser.parse`.
    pub name: Box<str>,
    pub letters: Letters,
    pub kind: Kind,
    rows: Range<u32>,
}

pub struct Outline {
    pub path: PathBuf,
    /// In the file's order.
    pub symbols: Vec<Symbol>,
    /// The hashes of the names that the file mentions, sorted.
    pub words: Vec<u32>,
}

impl Symbol {
    pub fn new(name: &str, kind: Kind, rows: Range<usize>) -> Self {
        Self { name: name.into(), letters: Letters::of(name), kind, rows: rows.start as u32..rows.end as u32 }
    }

    pub fn own_name(&self) -> &str {
        self.name.rsplit(['.', ':']).next().unwrap_or_default()
    }

    /// Whether this is its whole name, or that without some of its owners.
    pub(super) fn is_called(&self, name: &str) -> bool {
        self.name.strip_suffix(name).is_some_and(|owner| owner.is_empty() || owner.ends_with(['.', ':']))
    }

    pub fn rows(&self) -> Range<usize> {
        self.rows.start as usize..self.rows.end as usize
    }

    /// Its rows, with the comments and attributes right above.
    pub fn whole(&self, lines: &[&str]) -> Range<usize> {
        let start = self.rows().start.min(lines.len());
        let preamble = lines[..start].iter().rev().take_while(|line| is_preamble(line)).count();
        start - preamble..self.rows().end.min(lines.len())
    }
}

impl Outline {
    /// It is empty for a file that is no source code, or seems to be generated.
    pub fn of(path: &Path, text: &str) -> Self {
        let is_written =
            text.len() <= LARGEST_SOURCE && text.len() <= (text.lines().count() + 10) * LONGEST_USUAL_LINE;
        let symbols =
            Language::of(path).filter(|_| is_written).and_then(|language| definitions(language, text));
        let code = text.lines().filter(|line| !is_preamble(line));
        let words = if symbols.is_some() { words(code) } else { Vec::new() };
        Self { path: path.to_owned(), symbols: symbols.unwrap_or_default(), words }
    }
}

/// Whether it is a comment, an attribute or the like.
fn is_preamble(line: &str) -> bool {
    const MARKS: [&str; 9] = ["//", "# ", "#[", "@", "/*", "* ", "*/", "--", "template"];
    let line = line.trim_start();
    MARKS.iter().any(|mark| line.starts_with(mark)) || matches!(line.trim_end(), "*" | "#")
}

pub fn hash(name: &str) -> u32 {
    let mut hasher = DefaultHasher::new();
    hasher.write(name.as_bytes());
    hasher.finish() as u32
}

pub fn words<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<u32> {
    let names = lines
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .filter(|word| word.len() > 1);
    let mut hashes: Vec<u32> = names.map(hash).collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes.shrink_to_fit();
    hashes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_gives_its_definitions() {
        for (name, text, expected) in [
            (
                "a.rs",
                "const N: u8 = 1;\nstruct P<T>(T);\nimpl<T> Show for P<T> {\n  fn go() { fn inner() {} }\n}\ntrait Q { fn q(); }",
                "N:1 P:2 P.go:4 Q:6 Q.q:6",
            ),
            (
                "a.py",
                "LIMIT = 3\nx = 1\n@cached\nclass A:\n  def b(self):\n    def c(): pass\nasync def d(): pass",
                "LIMIT:1 A:4 A.b:5 d:7",
            ),
            (
                "a.js",
                "const f = () => {};\nclass A { m() {} n = () => 1 }\nexport const store = make();\nexports.g = function () {};",
                "f:1 A:2 A.m:2 A.n:2 store:3 exports.g:4",
            ),
            (
                "a.ts",
                "interface I { m(): void }\ntype T = 1;\nnamespace N { export enum E {} }\nexport function f<T>() {}",
                "I:1 I.m:1 T:2 N.E:3 f:4",
            ),
            ("a.tsx", "const View = () => <p>hi</p>;", "View:1"),
            (
                "a.go",
                "package a\ntype S[T any] struct{}\nfunc (s *S[T]) M() {}\nfunc F() {}\nconst C = 1",
                "S:2 S.M:3 F:4 C:5",
            ),
            (
                "a.lua",
                "---@class my.Thing: Base\n---@field a string\nlocal M = {}\nfunction M:go() end\nM.f = function() end\n-- plain",
                "my.Thing:1 M:go:4 M.f:5",
            ),
            (
                "a.c",
                "typedef struct n { int a; } node;\nstruct other *declared;\nstatic char **f(void) { return 0; }\n#define M(a) a",
                "node:1 f:3 M:4",
            ),
            (
                "a.cpp",
                "namespace n {\nclass A { int m() { return 1; } };\nint &A::out() {}\n}",
                "n.A:2 A.m:2 n.A::out:3",
            ),
            (
                "A.java",
                "class A {\n  static final int MAX = 1;\n  A() {}\n  record R() {}\n}",
                "A:1 A.MAX:2 A.A:3 A.R:4",
            ),
            (
                "a.rb",
                "module M\n  class C\n    def self.make; end\n    def ok?; end\n  end\nend",
                "M:1 M.C:2 C.make:3 C.ok?:4",
            ),
            ("broken.py", "def fine(): pass\ndef (((\n", "fine:1"),
            ("notes.txt", "def no(): pass", ""),
        ] {
            let outline = Outline::of(Path::new(name), text);
            let found: Vec<String> = outline
                .symbols
                .iter()
                .map(|symbol| format!("{}:{}", symbol.name, symbol.rows().start + 1))
                .collect();
            assert_eq!(found.join(" "), expected, "{name}");
        }
    }
}
