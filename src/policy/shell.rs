//! Splits a shell command line into the simple commands that it runs.

use super::Use;
use tree_sitter::{Node, Parser};

const DEEPEST_WRAPPING: usize = 4;

#[derive(Debug, Clone, Default)]
pub struct CommandLine {
    pub source: String,
    /// Every simple command, those inside substitutions and blocks too.
    pub parts: Vec<Part>,
    /// Why the parts do not tell all that the line does.
    pub caution: Option<&'static str>,
    pub redirects: Vec<Redirect>,
    /// While parsing: a `|` has come since the last part.
    in_pipe: bool,
}

#[derive(Debug, Clone)]
pub struct Part {
    pub source: String,
    /// Without their quotes.
    pub words: Vec<String>,
    pub is_piped_into: bool,
}

#[derive(Debug, Clone)]
pub struct Redirect {
    pub file: String,
    pub usage: Use,
}

impl Part {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    /// The words with one space between them, quoted only where the shell needs it.
    pub fn canonical(&self) -> String {
        let plain = |c: char| c.is_alphanumeric() || "_-+=/.,:@%^~".contains(c);
        let quote = |word: &String| match word {
            word if !word.is_empty() && word.chars().all(plain) && !word.starts_with('~') => word.clone(),
            word => format!("'{}'", word.replace('\'', r"'\''")),
        };
        self.words.iter().map(quote).collect::<Vec<_>>().join(" ")
    }
}

impl CommandLine {
    /// The kernel refuses an argument much longer than this.
    pub const LONGEST: usize = 120_000;

    /// The line that runs exactly these words.
    pub fn of_words(words: &[String]) -> Self {
        let mut part = Part { source: String::new(), words: words.to_vec(), is_piped_into: false };
        part.source = part.canonical();
        Self { source: part.source.clone(), parts: vec![part], ..Self::default() }
    }

    pub fn parse(source: &str) -> Self {
        let mut line = Self { source: source.trim().to_owned(), ..Self::default() };
        // The parser and the shell disagree about these, so the shell's reading is the one parsed.
        let joined = source.replace("\\\n", "");
        let odd = |c: char| (c.is_control() || c.is_whitespace()) && !matches!(c, ' ' | '\t' | '\n');
        if joined != source || source.contains(odd) {
            line.doubt("has a line continuation or an unusual blank");
        }
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits the library");
        let tree = parser.parse(&joined, None).expect("parsing has no time limit");
        if tree.root_node().has_error() {
            line.doubt("could not be parsed");
        }
        let mut pending = vec![tree.root_node()];
        let mut read_to = 0;
        while let Some(node) = pending.pop() {
            line.visit(node, &joined);
            if node.child_count() == 0 || node.kind() == "string" {
                // The parser skips some text, such as an escaped blank, that the shell does not.
                if joined.get(read_to..node.start_byte()).is_some_and(|gap| !gap.trim().is_empty()) {
                    line.doubt("could not be parsed");
                }
                read_to = read_to.max(node.end_byte());
            }
            let children: Vec<Node> = node.children(&mut node.walk()).collect();
            pending.extend(children.into_iter().rev());
        }
        if !joined[read_to..].trim().is_empty() {
            line.doubt("could not be parsed");
        }
        line
    }

    /// Every reading of the line that a deny rule should see: wrappers and paths stripped, `sh -c` opened.
    pub fn readings(&self) -> Vec<String> {
        let mut found = Vec::new();
        self.collect_readings(DEEPEST_WRAPPING, &mut found);
        found
    }

    fn collect_readings(&self, depth: usize, found: &mut Vec<String>) {
        found.push(self.source.clone());
        for part in &self.parts {
            found.push(part.source.clone());
            let wraps = super::launchers::wraps(&part.words);
            for start in 0..part.words.len().min(if wraps { 16 } else { 1 }) {
                let words = &part.words[start..];
                found.push(words.join(" "));
                found.push(super::launchers::essentials(words).join(" "));
                if start > 0 && depth > 0 && words[0].contains([' ', ';', '\n']) {
                    Self::parse(&words[0]).collect_readings(depth - 1, found);
                }
            }
        }
    }

    /// Its parts, with those together that `|` joins.
    pub fn pipelines(&self) -> impl Iterator<Item = &[Part]> {
        self.parts.chunk_by(|_, next| next.is_piped_into)
    }

    fn add_part(&mut self, source: &str, words: Vec<String>) {
        let is_piped_into = std::mem::take(&mut self.in_pipe);
        self.parts.push(Part { source: source.to_owned(), words, is_piped_into });
    }

    fn doubt(&mut self, caution: &'static str) {
        self.caution.get_or_insert(caution);
    }

    fn visit_command(&mut self, node: Node, source: &str) {
        let mut nodes = Vec::from_iter(node.child_by_field_name("name"));
        nodes.extend(node.children_by_field_name("argument", &mut node.walk()));
        let span = match (nodes.first(), nodes.last()) {
            (Some(first), Some(last)) => &source[first.start_byte()..last.end_byte()],
            _ => "",
        };
        let words = shlex::split(span).unwrap_or_else(|| span.split_whitespace().map(String::from).collect());
        let bare = unquoted(span);
        if words.len() != nodes.len() || bare.contains(['\n', ';', '&', '|', '<', '>', '(', ')', '#']) {
            self.doubt("is more than plain commands");
        } else if bare.split([' ', '\t']).any(expands) {
            self.doubt("has a word that the shell expands");
        }
        self.add_part(span, words);
    }

    fn visit_redirect(&mut self, node: Node, source: &str) {
        let text = &source[node.byte_range()];
        let targets: Vec<Node> = node.children_by_field_name("destination", &mut node.walk()).collect();
        let target = targets.first().map_or("", |target| &source[target.byte_range()]);
        let to_stream = text.contains(">&") && matches!(target, "1" | "2");
        if targets.len() == 1 && (to_stream || target == "/dev/null") {
            return;
        }
        self.doubt("redirects to or from a file");
        let file = shlex::split(target).unwrap_or_default().concat();
        let usage = if text.contains('>') { Use::Edit } else { Use::Read };
        self.redirects.push(Redirect { file, usage });
    }

    fn visit(&mut self, node: Node, source: &str) {
        let text = &source[node.byte_range()];
        match node.kind() {
            "command" => self.visit_command(node, source),
            "declaration_command" | "unset_command" => {
                self.doubt("sets a variable");
                self.add_part(text, shlex::split(text).unwrap_or_default());
            }
            "file_redirect" => self.visit_redirect(node, source),
            "variable_assignment" => self.doubt("sets a variable"),
            "command_substitution" | "process_substitution" => self.doubt("has a substitution"),
            "simple_expansion" | "expansion" => self.doubt("uses a variable"),
            "&" => self.doubt("runs in the background"),
            "program"
            | "list"
            | "pipeline"
            | "redirected_statement"
            | "command_name"
            | "word"
            | "number"
            | "string"
            | "string_content"
            | "raw_string"
            | "concatenation"
            | "file_descriptor"
            | "comment"
            | "$" => {}
            "|" | "|&" => self.in_pipe = true,
            "&&" | "||" | ";" | "\"" | ">" | ">>" | "<" | ">&" | "&>" => {}
            _ => self.doubt("is more than plain commands"),
        }
    }
}

/// The text with a letter in place of each character that quoting has made harmless.
fn unquoted(text: &str) -> String {
    let mut bare = String::new();
    let mut quote = None;
    let mut escaped = false;
    for (at, c) in text.char_indices() {
        let mut shown = 'x';
        match (quote, c) {
            _ if escaped => escaped = false,
            (None | Some('"'), '\\') => escaped = true,
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            (Some('"'), '$') if text[at..].starts_with("$\"") => {}
            (None, _) | (Some('"'), '$' | '`') => shown = c,
            _ => {}
        }
        bare.push(shown);
    }
    bare
}

fn expands(word: &str) -> bool {
    let braced = word.split_once('{').and_then(|(_, rest)| rest.rsplit_once('}'));
    let braces = braced.is_some_and(|(inner, _)| inner.contains(',') || inner.contains(".."));
    braces
        || word.contains(['*', '?', '[', '$', '`'])
        || word.starts_with(['~', '='])
        || word.contains("=~")
        || word.contains(":~")
}
