//! What to debug and with which adapter: from a preset, or from `.vscode/launch.json`.

use crate::symbols::runner::python;
use crate::text::lenient::{self, List, shapes};
use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use std::path::Path;

pub const FILE: &str = ".vscode/launch.json";

#[derive(Clone)]
pub struct Launch {
    pub adapter: Vec<String>,
    /// The arguments of the protocol's `launch` request.
    pub arguments: Value,
    /// The command line that it amounts to, for the rules.
    pub words: Vec<String>,
}

shapes! {
    struct Document {
        configurations: Vec<Value>,
    }

    /// The fields that are not just passed on.
    struct Configuration {
        name: Option<String>,
        r#type: String,
        request: String,
        program: Option<String>,
        module: Option<String>,
        python: Option<String>,
        args: List<String>,
    }
}

pub fn configurations(file: &str) -> Result<Vec<Value>> {
    let document: Option<Value> =
        jsonc_parser::parse_to_serde_value(file, &crate::text::json_dialect()).context(FILE)?;
    let document: Document = lenient::read(&document.unwrap_or_default());
    Ok(document.configurations)
}

impl Launch {
    /// `program` is a script, a binary, or `-m MODULE`.
    pub fn preset(program: &str, args: &[String], root: &Path) -> Result<Self> {
        let configuration = match program.strip_prefix("-m ") {
            Some(module) => json!({"type": "debugpy", "module": module.trim(), "args": args}),
            None => {
                let kind = if program.ends_with(".py") { "debugpy" } else { "lldb-dap" };
                json!({"type": kind, "program": root.join(program), "args": args})
            }
        };
        Self::of(configuration, root)
    }

    /// `program` stands for `${file}`.
    pub fn named(name: &str, file: &str, program: &str, root: &Path) -> Result<Self> {
        let all = configurations(file)?;
        let name_of = |each: &Value| lenient::read::<Configuration>(each).name;
        let Some(configuration) = all.iter().find(|each| name_of(each).as_deref() == Some(name)) else {
            let names: Vec<String> = all.iter().filter_map(name_of).collect();
            bail!("{FILE} has no `{name}`. It has: {}", names.join(", "));
        };
        let inner = |path: &Path| json!(path.to_string_lossy()).to_string().trim_matches('"').to_owned();
        let mut text = configuration
            .to_string()
            .replace("${workspaceFolder}", &inner(root))
            .replace("${workspaceRoot}", &inner(root));
        if !program.is_empty() {
            text = text.replace("${file}", &inner(&root.join(program)));
        }
        if let Some((_, variable)) = text.split_once("${") {
            bail!(
                "`{name}` needs ${{{}}}, which has no value here. Give `program` instead",
                variable.split('}').next().unwrap_or_default()
            );
        }
        ensure!(
            lenient::read::<Configuration>(configuration).request != "attach",
            "`{name}` attaches to a running program, and only launching is supported"
        );
        Self::of(serde_json::from_str(&text)?, root)
    }

    fn of(mut arguments: Value, root: &Path) -> Result<Self> {
        let Configuration { r#type, program, module, python, args, .. } = lenient::read(&arguments);
        let exists = match &program {
            Some(program) => root.join(program).is_file(),
            None => module.is_some(),
        };
        ensure!(
            exists,
            "there is no file {}. A native program must be built first, with debug information",
            program.unwrap_or_default()
        );
        let mut words = Vec::new();
        let mut defaults = Vec::new();
        let adapter = match r#type.as_str() {
            "python" | "debugpy" => {
                let python = python.unwrap_or_else(|| interpreter(root));
                words.push(python.clone());
                let hidden = json!({"special": "hide", "function": "hide", "class": "hide"});
                defaults.push(("subProcess", json!(false)));
                defaults.push(("variablePresentation", hidden));
                vec![python, "-m".to_owned(), "debugpy.adapter".to_owned()]
            }
            "lldb" | "lldb-dap" | "cppdbg" => {
                defaults.push(("disableASLR", json!(false)));
                vec![lldb()?]
            }
            other => bail!("there is no adapter for the type `{other}`; debugpy and lldb-dap are supported"),
        };
        defaults.push(("cwd", json!(root)));
        if let Some(module) = module {
            words.extend(["-m".to_owned(), module]);
        } else if let Some(program) = program {
            words.push(as_typed(program, root));
        }
        words.extend(args);

        let fields = arguments.as_object_mut().context("a configuration must be an object")?;
        for (name, value) in defaults {
            fields.entry(name).or_insert(value);
        }
        fields.insert("request".to_owned(), json!("launch"));
        fields.insert("console".to_owned(), json!("internalConsole"));
        Ok(Self { adapter, arguments, words })
    }
}

fn interpreter(root: &Path) -> String {
    let python = python(root);
    if python.contains('/') { root.join(python).display().to_string() } else { python.to_owned() }
}

/// As one would name it in the project's root.
fn as_typed(program: String, root: &Path) -> String {
    match Path::new(&program).strip_prefix(root) {
        Ok(inside) => format!("./{}", inside.display()),
        Err(_) => program,
    }
}

/// Debian adds the version to its name.
fn lldb() -> Result<String> {
    let versioned = (18..30).rev().map(|version| format!("lldb-dap-{version}"));
    let mut names = std::iter::once("lldb-dap".to_owned()).chain(versioned);
    names
        .find(|name| which::which(name).is_ok())
        .context("`lldb-dap` is not on PATH. Install LLDB 18 or later")
}
