//! The languages that the index knows, as rows of data.

use regex::Regex;
use std::path::Path;
use std::sync::OnceLock;
use tree_sitter_language::LanguageFn;

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Rust,
    Python,
    Script,
    Go,
    Lua,
    C,
    Java,
    Ruby,
}

pub struct Language {
    pub family: Family,
    pub endings: &'static [&'static str],
    pub grammar: LanguageFn,
    /// Kinds of syntax node, parted by spaces.
    pub functions: &'static str,
    pub types: &'static str,
    /// Those that only lend their name to what is inside.
    pub scopes: &'static str,
    pub constants: &'static str,
    /// Those that give a value a name, and count if the value is a function or the name a constant's.
    pub bindings: &'static str,
    /// A pattern whose first group is what a file imports.
    imports: &'static str,
    /// The names of a file's tests, with `{}` for its own stem and `{.}` for its own ending.
    pub tests: &'static [&'static str],
}

const SCRIPT: Language = Language {
    family: Family::Script,
    endings: &["js", "jsx", "mjs", "cjs"],
    grammar: tree_sitter_javascript::LANGUAGE,
    functions: "function_declaration generator_function_declaration method_definition function_signature method_signature abstract_method_signature",
    types: "class_declaration abstract_class_declaration interface_declaration type_alias_declaration enum_declaration",
    scopes: "internal_module",
    constants: "",
    bindings: "variable_declarator assignment_expression pair field_definition public_field_definition",
    imports: r#"(?:from|import|require)[ \t(]*['"]([^'"\n]+)"#,
    tests: &["{}.test.{.}", "{}.spec.{.}", "{}.test.ts", "{}.test.js", "{}.{.}"],
};

const C: Language = Language {
    family: Family::C,
    endings: &["c"],
    grammar: tree_sitter_c::LANGUAGE,
    functions: "function_definition",
    types: "struct_specifier enum_specifier union_specifier class_specifier type_definition alias_declaration",
    scopes: "namespace_definition",
    constants: "preproc_function_def",
    bindings: "",
    imports: r#"#[ \t]*include[ \t]*["<]([^">\n]+)"#,
    tests: &["{}_test.{.}", "test_{}.{.}", "{}_unittest.{.}", "{}_test.cc", "{}_test.cpp"],
};

static LANGUAGES: [Language; 11] = [
    Language {
        family: Family::Rust,
        endings: &["rs"],
        grammar: tree_sitter_rust::LANGUAGE,
        functions: "function_item function_signature_item macro_definition",
        types: "struct_item enum_item union_item trait_item type_item",
        scopes: "impl_item",
        constants: "const_item static_item",
        bindings: "",
        imports: r"(?m)^[ \t]*(?:pub[^ ]* )?use ([^;]+);",
        tests: &["{}/tests.rs", "{}_tests.rs", "{}_test.rs", "{}.rs"],
    },
    Language {
        family: Family::Python,
        endings: &["py", "pyi"],
        grammar: tree_sitter_python::LANGUAGE,
        functions: "function_definition",
        types: "class_definition type_alias_statement",
        scopes: "",
        constants: "",
        bindings: "assignment",
        imports: r"(?m)^[ \t]*(?:from|import) +([^\n(#]+(?:\([^)]*\))?)",
        tests: &["test_{}.py", "{}_test.py"],
    },
    SCRIPT,
    Language {
        endings: &["ts", "mts", "cts"],
        grammar: tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        ..SCRIPT
    },
    Language { endings: &["tsx"], grammar: tree_sitter_typescript::LANGUAGE_TSX, ..SCRIPT },
    Language {
        family: Family::Go,
        endings: &["go"],
        grammar: tree_sitter_go::LANGUAGE,
        functions: "function_declaration method_declaration",
        types: "type_spec type_alias",
        scopes: "",
        constants: "const_spec",
        bindings: "",
        imports: r#"(?m)^(?:import)?[ \t]+(?:[^ \t\n"]+ )?"([^"\n]+)"$"#,
        tests: &["{}_test.go"],
    },
    Language {
        family: Family::Lua,
        endings: &["lua"],
        grammar: tree_sitter_lua::LANGUAGE,
        functions: "function_declaration",
        // Lua's types stand in its annotations.
        types: "comment",
        scopes: "",
        constants: "",
        bindings: "assignment_statement field",
        imports: r#"require[ \t(]*['"]([^'"\n]+)"#,
        tests: &["{}_spec.lua", "test_{}.lua", "{}_test.lua"],
    },
    C,
    Language {
        endings: &["h", "cc", "cpp", "cxx", "hh", "hpp", "hxx"],
        grammar: tree_sitter_cpp::LANGUAGE,
        ..C
    },
    Language {
        family: Family::Java,
        endings: &["java"],
        grammar: tree_sitter_java::LANGUAGE,
        functions: "method_declaration constructor_declaration",
        types: "class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration",
        scopes: "",
        constants: "",
        bindings: "variable_declarator",
        imports: r"(?m)^import +(?:static +)?([^;\n]+);",
        tests: &["{}Test.java", "{}Tests.java", "{}IT.java"],
    },
    Language {
        family: Family::Ruby,
        endings: &["rb", "rake"],
        grammar: tree_sitter_ruby::LANGUAGE,
        functions: "method singleton_method",
        types: "class module",
        scopes: "",
        constants: "",
        bindings: "assignment",
        imports: r#"require(?:_relative)?[ \t(]*['"]([^'"\n]+)"#,
        tests: &["{}_spec.rb", "{}_test.rb", "test_{}.rb"],
    },
];

impl Language {
    pub const COUNT: usize = LANGUAGES.len();

    pub fn of(path: &Path) -> Option<&'static Self> {
        let ending = path.extension()?;
        LANGUAGES.iter().find(|language| language.endings.iter().any(|own| ending.eq_ignore_ascii_case(own)))
    }

    pub fn number(&self) -> usize {
        LANGUAGES.element_offset(self).expect("every language is a row")
    }

    pub fn imports(&self) -> &'static Regex {
        static COMPILED: [OnceLock<Regex>; Language::COUNT] = [const { OnceLock::new() }; _];
        COMPILED[self.number()].get_or_init(|| Regex::new(self.imports).expect("a valid pattern"))
    }
}
