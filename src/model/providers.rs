//! The built-in providers.

pub struct Preset {
    pub name: &'static str,
    pub base_url: Option<&'static str>,
    pub model: Option<&'static str>,
    /// Where its key is usually kept.
    pub key_variable: Option<&'static str>,
    pub needs_key: bool,
}

const OPEN: Preset = Preset { name: "", base_url: None, model: None, key_variable: None, needs_key: false };

pub const PRESETS: &[Preset] = &[
    Preset {
        name: "misar",
        base_url: Some("https://api.misar.dev"),
        model: Some("misar-default"),
        needs_key: true,
        ..OPEN
    },
    Preset {
        name: "mira",
        base_url: Some("https://api.vmira.ai"),
        model: Some("mira"),
        needs_key: true,
        ..OPEN
    },
    Preset {
        name: "llamacpp",
        base_url: Some("http://127.0.0.1:9931"),
        // A server with one model ignores the name.
        model: Some("local"),
        key_variable: Some("LLAMA_API_KEY"),
        ..OPEN
    },
    Preset { name: "openai-compatible", ..OPEN },
];

/// Variables that hold model keys, and so are kept from every child process.
pub const KEY_VARIABLES: &[&str] = &[
    "MISAR_API_KEY",
    "MIRA_API_KEY",
    "LLAMA_API_KEY",
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
    "GEMINI_API_KEY",
    "OPENROUTER_API_KEY",
    "DEEPSEEK_API_KEY",
    "MISTRAL_API_KEY",
    "GROQ_API_KEY",
];
