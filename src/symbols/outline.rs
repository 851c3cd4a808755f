//! One file's definitions, from its syntax tree.

use super::languages::Language;
use crate::text::fuzzy::Letters;
use std::hash::{DefaultHasher, Hasher};
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use tree_sitter::{Node, ParseOptions, Parser};

/// Larger files, and those with longer lines on average, are generated.
pub const LARGEST_SOURCE: usize = 1 << 20;
const LONGEST_USUAL_LINE: usize = 300;
const LONGEST_NAME: usize = 200;
/// Recovering from syntax errors can take very long.
const LONGEST_PARSE: Duration = Duration::from_secs(2);
const FUNCTION_VALUES: [&str; 4] = ["arrow_function", "function_expression", "function_definition", "lambda"];
/// Nodes that are often huge, and hold no definitions.
const BARREN: [&str; 6] = ["initializer_list", "literal_value", "token_tree", "array", "list", "dictionary"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Function,
    Type,
    Constant,
}

#[derive(Clone, Copy)]
enum Role {
    Defines(Kind),
    Scope,
    Binding,
    Barren,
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

    pub fn rows(&self) -> Range<usize> {
        self.rows.start as usize..self.rows.end as usize
    }

    /// Its rows, with the comments and attributes right above.
    pub fn whole(&self, lines: &[&str]) -> Range<usize> {
        let start = self.rows().start.min(lines.len());
        start - lines[..start].iter().rev().take_while(|line| is_preamble(line)).count()
            ..self.rows().end.min(lines.len())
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
    ["//", "# ", "#[", "@", "/*", "* ", "*/", "--", "template"]
        .iter()
        .any(|mark| line.trim_start().starts_with(mark))
        || matches!(line.trim(), "*" | "#")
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

/// By the number of a node's kind.
fn roles(language: &Language) -> &'static [Option<Role>] {
    static ALL: [OnceLock<Vec<Option<Role>>>; Language::COUNT] = [const { OnceLock::new() }; _];
    ALL[language.number()].get_or_init(|| {
        let grammar = tree_sitter::Language::new(language.grammar);
        let table = [
            (language.functions, Role::Defines(Kind::Function)),
            (language.types, Role::Defines(Kind::Type)),
            (language.constants, Role::Defines(Kind::Constant)),
            (language.scopes, Role::Scope),
            (language.bindings, Role::Binding),
            (&BARREN.join(" "), Role::Barren),
        ];
        let role = |id: u16| {
            let kind = grammar.node_kind_for_id(id).filter(|_| grammar.node_kind_is_named(id))?;
            table.iter().find(|(kinds, _)| kinds.split(' ').any(|own| own == kind)).map(|row| row.1)
        };
        (0..grammar.node_kind_count() as u16).map(role).collect()
    })
}

fn definitions(language: &Language, text: &str) -> Option<Vec<Symbol>> {
    let (mut parser, started) = (Parser::new(), Instant::now());
    parser.set_language(&language.grammar.into()).expect("the grammar fits the library");
    let mut in_time = |_: &_| {
        if started.elapsed() < LONGEST_PARSE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    let tree = parser.parse_with_options(
        &mut |at, _| text.as_bytes().get(at..).unwrap_or_default(),
        None,
        Some(options),
    )?;

    let (roles, mut cursor, mut symbols) = (roles(language), tree.walk(), Vec::new());
    // The types and scopes that are open, each with the byte where it ends.
    let mut owners: Vec<(&str, usize)> = Vec::new();
    loop {
        let node = cursor.node();
        let role = roles.get(usize::from(node.kind_id())).copied().flatten();
        let mut descends = !matches!(role, Some(Role::Barren));
        if let Some((name, kind)) =
            role.and_then(|role| defined(node, role, text)).filter(|(name, _)| is_name(name))
        {
            owners.retain(|(_, end)| *end > node.start_byte());
            let owner = receiver(node, text).or(owners.last().map(|owner| owner.0));
            let whole_name = owner.map_or(name.to_owned(), |owner| format!("{owner}.{name}"));
            symbols.extend(kind.map(|kind| Symbol::new(&whole_name, kind, rows(node))));
            descends = matches!(kind, None | Some(Kind::Type)) && node.kind() != "type_definition";
            owners.push((name, node.end_byte()));
        }
        if !(descends && cursor.goto_first_child()) {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    symbols.shrink_to_fit();
                    return Some(symbols);
                }
            }
        }
    }
}

fn is_name(name: &str) -> bool {
    (1..LONGEST_NAME).contains(&name.len())
        && !name.contains(|c: char| c.is_control() || "({[\"' ".contains(c))
}

fn rows(node: Node) -> Range<usize> {
    let mut last = node;
    // An annotation goes on for as long as the comments do.
    while let Some(next) =
        Some(last).filter(|last| last.kind() == "comment").and_then(|last| last.next_sibling())
        && next.kind() == "comment"
        && next.start_position().row == last.end_position().row + 1
    {
        last = next;
    }
    let end = last.end_position();
    node.start_position().row..end.row + usize::from(end.column > 0)
}

/// The name that a node defines, and its kind unless it is a scope.
fn defined<'a>(node: Node, role: Role, text: &'a str) -> Option<(&'a str, Option<Kind>)> {
    let field = |names: &[&str]| names.iter().find_map(|name| node.child_by_field_name(name));
    let spelled = |node: Node| text.get(node.byte_range());
    match role {
        Role::Barren => None,
        Role::Scope => Some((bare(spelled(field(&["name", "type"])?)?), None)),
        Role::Defines(kind) if node.kind() == "comment" => {
            let rest = ["---@class ", "---@alias ", "---@enum "]
                .iter()
                .find_map(|tag| spelled(node)?.strip_prefix(tag))?;
            Some((rest.split([' ', ':']).find(|word| !word.starts_with('('))?, Some(kind)))
        }
        Role::Defines(_) if node.kind().ends_with("_specifier") && field(&["body"]).is_none() => None,
        Role::Defines(kind) => {
            let mut name = field(&["name", "left", "declarator"])?;
            // In C the name is at the bottom of the declarator.
            while name.kind().ends_with("_declarator") {
                name = name.child_by_field_name("declarator").or(name.named_child(0))?;
            }
            Some((bare(spelled(name)?), Some(kind)))
        }
        Role::Binding => {
            let name = spelled(field(&["name", "left", "key", "property"]).or(node.named_child(0))?)?;
            let value = node.named_children(&mut node.walk()).last()?;
            let value = if value.kind() == "expression_list" { value.named_child(0)? } else { value };
            let is_exported = || {
                node.kind() == "variable_declarator"
                    && node
                        .parent()
                        .and_then(|list| list.parent())
                        .is_some_and(|above| above.kind() == "export_statement")
            };
            let shouts = name.len() > 2
                && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
            match FUNCTION_VALUES.contains(&value.kind()) {
                true => Some((name, Some(Kind::Function))),
                false => (shouts && !matches!(node.kind(), "pair" | "field") || is_exported())
                    .then_some((name, Some(Kind::Constant))),
            }
        }
    }
}

/// The type that a Go method belongs to.
fn receiver<'a>(node: Node, text: &'a str) -> Option<&'a str> {
    Some(bare(text.get(
        node.child_by_field_name("receiver")?.named_child(0)?.child_by_field_name("type")?.byte_range(),
    )?))
}

/// Without pointers and type arguments.
fn bare(name: &str) -> &str {
    let name = name.rsplit_once(">::").map_or(name, |(_, own)| own);
    name.split(['<', '[']).next().unwrap_or_default().rsplit([' ', '*', '&']).next().unwrap_or_default()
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
