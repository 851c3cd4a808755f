//! What to debug and with which adapter: from a preset, or from `.vscode/launch.json`.

use crate::symbols::runner::python;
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

pub fn configurations(file: &str) -> Result<Vec<Value>> {
    let document: Option<Value> =
        jsonc_parser::parse_to_serde_value(file, &crate::text::json_dialect()).context(FILE)?;
    Ok(document.and_then(|document| document["configurations"].as_array().cloned()).unwrap_or_default())
}

impl Launch {
    /// `program` is a script, a binary, or `-m MODULE`.
    pub fn preset(program: &str, args: &[String], root: &Path) -> Result<Self> {
        let configuration = match program.strip_prefix("-m ") {
            Some(module) => json!({"type": "debugpy", "module": module.trim(), "args": args}),
            None => {
                json!({"type": if program.ends_with(".py") { "debugpy" } else { "lldb-dap" }, "program": root.join(program), "args": args})
            }
        };
        Self::of(configuration, root)
    }

    /// `program` stands for `${file}`.
    pub fn named(name: &str, file: &str, program: &str, root: &Path) -> Result<Self> {
        let all = configurations(file)?;
        let names: Vec<&str> = all.iter().filter_map(|each| each["name"].as_str()).collect();
        let configuration = all
            .iter()
            .find(|each| each["name"] == name)
            .with_context(|| format!("{FILE} has no `{name}`. It has: {}", names.join(", ")))?;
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
            configuration["request"] != "attach",
            "`{name}` attaches to a running program, and only launching is supported"
        );
        Self::of(serde_json::from_str(&text)?, root)
    }

    fn of(mut arguments: Value, root: &Path) -> Result<Self> {
        let text = |field: &str| arguments[field].as_str().map(String::from);
        let (program, module) = (text("program"), text("module"));
        ensure!(
            program.as_ref().map_or(module.is_some(), |program| root.join(program).is_file()),
            "there is no file {}. A native program must be built first, with debug information",
            program.unwrap_or_default()
        );
        let (adapter, mut words, defaults) = match text("type").unwrap_or_default().as_str() {
            "python" | "debugpy" => {
                let python = text("python").unwrap_or_else(|| {
                    Some(python(root))
                        .filter(|own| own.contains('/'))
                        .map_or("python3".into(), |own| root.join(own).display().to_string())
                });
                (
                    vec![python.clone(), "-m".to_owned(), "debugpy.adapter".to_owned()],
                    vec![python],
                    json!({"subProcess": false, "variablePresentation": {"special": "hide", "function": "hide", "class": "hide"}}),
                )
            }
            "lldb" | "lldb-dap" | "cppdbg" => (vec![lldb()?], Vec::new(), json!({"disableASLR": false})),
            other => bail!("there is no adapter for the type `{other}`; debugpy and lldb-dap are supported"),
        };
        let shown = |program: String| {
            Path::new(&program)
                .strip_prefix(root)
                .map_or(program.clone(), |inside| format!("./{}", inside.display()))
        };
        words.extend(module.map_or_else(
            || text("program").map(shown).into_iter().collect(),
            |module| vec!["-m".to_owned(), module],
        ));
        words.extend(
            arguments["args"].as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from),
        );
        let fields = arguments.as_object_mut().context("a configuration must be an object")?;
        for (name, value) in
            defaults.as_object().into_iter().flatten().chain([(&"cwd".to_owned(), &json!(root))])
        {
            fields.entry(name).or_insert_with(|| value.clone());
        }
        fields.extend([
            ("request".to_owned(), json!("launch")),
            ("console".to_owned(), json!("internalConsole")),
        ]);
        Ok(Self { adapter, arguments, words })
    }
}

/// Debian adds the version to its name.
fn lldb() -> Result<String> {
    let names = ["lldb-dap".to_owned()]
        .into_iter()
        .chain((18..30).rev().map(|version| format!("lldb-dap-{version}")));
    names
        .into_iter()
        .find(|name| which::which(name).is_ok())
        .context("`lldb-dap` is not on PATH. Install LLDB 18 or later")
}
