//! Finding the definitions in a syntax tree.

use super::{Kind, Language, Symbol};
use std::ops::{ControlFlow, Range};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use tree_sitter::{Node, ParseOptions, Parser, Tree};

const LONGEST_NAME: usize = 200;
/// Recovering from syntax errors can take very long.
const LONGEST_PARSE: Duration = Duration::from_secs(2);
const FUNCTION_VALUES: [&str; 4] = ["arrow_function", "function_expression", "function_definition", "lambda"];
/// Nodes that are often huge, and hold no definitions.
const BARREN: [&str; 6] = ["initializer_list", "literal_value", "token_tree", "array", "list", "dictionary"];

#[derive(Clone, Copy)]
enum Role {
    Defines(Kind),
    Scope,
    Binding,
    Barren,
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
            let (_, role) = table.iter().find(|(kinds, _)| kinds.split(' ').any(|own| own == kind))?;
            Some(*role)
        };
        (0..grammar.node_kind_count() as u16).map(role).collect()
    })
}

fn parse(language: &Language, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    let started = Instant::now();
    parser.set_language(&language.grammar.into()).expect("the grammar fits the library");
    let mut in_time = |_: &_| {
        if started.elapsed() < LONGEST_PARSE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    let mut from_byte = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
    parser.parse_with_options(&mut from_byte, None, Some(options))
}

/// A type or scope that is open.
struct Owner<'a> {
    name: &'a str,
    end_byte: usize,
}

pub fn definitions(language: &Language, text: &str) -> Option<Vec<Symbol>> {
    let tree = parse(language, text)?;
    let roles = roles(language);
    let mut cursor = tree.walk();
    let mut symbols = Vec::new();
    let mut owners: Vec<Owner> = Vec::new();
    loop {
        let node = cursor.node();
        let role = roles.get(usize::from(node.kind_id())).copied().flatten();
        let mut descends = !matches!(role, Some(Role::Barren));
        if let Some(role) = role
            && let Some(name) = name_of(node, role, text).filter(|name| is_name(name))
        {
            owners.retain(|owner| owner.end_byte > node.start_byte());
            let kind = kind_of(node, role);
            if let Some(kind) = kind {
                let owner = receiver(node, text).or(owners.last().map(|owner| owner.name));
                let whole_name = owner.map_or(name.to_owned(), |owner| format!("{owner}.{name}"));
                symbols.push(Symbol::new(&whole_name, kind, rows(node)));
            }
            descends = matches!(kind, None | Some(Kind::Type)) && node.kind() != "type_definition";
            owners.push(Owner { name, end_byte: node.end_byte() });
        }
        if descends && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                symbols.shrink_to_fit();
                return Some(symbols);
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
    while last.kind() == "comment"
        && let Some(next) = last.next_sibling()
        && next.kind() == "comment"
        && next.start_position().row == last.end_position().row + 1
    {
        last = next;
    }
    let end = last.end_position();
    node.start_position().row..end.row + usize::from(end.column > 0)
}

/// The name that a node defines or lends, if it is one that counts.
fn name_of<'a>(node: Node, role: Role, text: &'a str) -> Option<&'a str> {
    let field = |names: &[&str]| names.iter().find_map(|name| node.child_by_field_name(name));
    let spelled = |node: Node| text.get(node.byte_range());
    match role {
        Role::Barren => None,
        Role::Scope => spelled(field(&["name", "type"])?).map(bare),
        Role::Defines(_) if node.kind() == "comment" => annotated_name(spelled(node)?),
        Role::Defines(_) if node.kind().ends_with("_specifier") && field(&["body"]).is_none() => None,
        Role::Defines(_) => {
            let mut name = field(&["name", "left", "declarator"])?;
            // In C the name is at the bottom of the declarator.
            while name.kind().ends_with("_declarator") {
                name = name.child_by_field_name("declarator").or(name.named_child(0))?;
            }
            spelled(name).map(bare)
        }
        Role::Binding => {
            let name = spelled(field(&["name", "left", "key", "property"]).or(node.named_child(0))?)?;
            let counts = is_function(bound_value(node)?) || is_constant(node, name);
            counts.then_some(name)
        }
    }
}

/// `None` for a node that defines nothing itself.
fn kind_of(node: Node, role: Role) -> Option<Kind> {
    match role {
        Role::Defines(kind) => Some(kind),
        Role::Binding if bound_value(node).is_some_and(is_function) => Some(Kind::Function),
        Role::Binding => Some(Kind::Constant),
        Role::Scope | Role::Barren => None,
    }
}

/// The type that a Lua comment declares.
fn annotated_name(comment: &str) -> Option<&str> {
    let tags = ["---@class ", "---@alias ", "---@enum "];
    let rest = tags.iter().find_map(|tag| comment.strip_prefix(tag))?;
    rest.split([' ', ':']).find(|word| !word.starts_with('('))
}

fn bound_value(binding: Node) -> Option<Node> {
    let value = binding.named_children(&mut binding.walk()).last()?;
    if value.kind() == "expression_list" { value.named_child(0) } else { Some(value) }
}

fn is_function(value: Node) -> bool {
    FUNCTION_VALUES.contains(&value.kind())
}

fn is_constant(binding: Node, name: &str) -> bool {
    let shouts =
        name.len() > 2 && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    match binding.kind() {
        "pair" | "field" => false,
        "variable_declarator" => shouts || is_exported(binding),
        _ => shouts,
    }
}

fn is_exported(declarator: Node) -> bool {
    let statement = declarator.parent().and_then(|list| list.parent());
    statement.is_some_and(|statement| statement.kind() == "export_statement")
}

/// The type that a Go method belongs to.
fn receiver<'a>(node: Node, text: &'a str) -> Option<&'a str> {
    let parameter = node.child_by_field_name("receiver")?.named_child(0)?;
    let kind = parameter.child_by_field_name("type")?;
    text.get(kind.byte_range()).map(bare)
}

/// Without pointers and type arguments.
fn bare(name: &str) -> &str {
    let name = name.rsplit_once(">::").map_or(name, |(_, own)| own);
    name.split(['<', '[']).next().unwrap_or_default().rsplit([' ', '*', '&']).next().unwrap_or_default()
}
