//! The built-in providers, as rows of data over the wire formats.

use super::infill::Infill;
use super::{Quirk, Wire};

pub struct Preset {
    pub name: &'static str,
    pub wire: Wire,
    pub base_url: Option<&'static str>,
    pub model: Option<&'static str>,
    /// Where its key is usually kept.
    pub key_variable: Option<&'static str>,
    pub needs_key: bool,
    /// In tokens, for a model that the provider's list says nothing of.
    pub context_window: Option<u64>,
    pub quirks: &'static [Quirk],
    pub infill: Infill,
    /// The model that completes code unasked, where that is no paid chat model. Empty is the chat's own.
    pub completes_with: Option<&'static str>,
}

/// The provider whose server Misar runs itself.
pub const LOCAL: &str = "local";

const OPEN: Preset = Preset {
    name: "",
    wire: Wire::ChatCompletions,
    base_url: None,
    model: None,
    key_variable: None,
    needs_key: false,
    context_window: None,
    quirks: &[],
    infill: Infill::Chat,
    completes_with: None,
};

const fn hosted(
    name: &'static str,
    base_url: &'static str,
    key_variable: &'static str,
    model: &'static str,
    window: u64,
) -> Preset {
    Preset {
        name,
        base_url: Some(base_url),
        key_variable: Some(key_variable),
        model: Some(model),
        needs_key: true,
        context_window: Some(window),
        ..OPEN
    }
}

const TEXT_ONLY: Preset = Preset {
    needs_key: true,
    quirks: &[Quirk::ToolsAsText, Quirk::NoUsageOption, Quirk::NoReasoningBack],
    ..OPEN
};

pub const PRESETS: &[Preset] = &[
    Preset {
        wire: Wire::Anthropic,
        ..hosted("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY", "claude-sonnet-5-6", 200_000)
    },
    Preset {
        wire: Wire::Responses,
        ..hosted("openai", "https://api.openai.com", "OPENAI_API_KEY", "gpt-5.5", 272_000)
    },
    Preset {
        quirks: &[Quirk::NoReasoningBack, Quirk::SignedCalls],
        ..hosted(
            "gemini",
            "https://generativelanguage.googleapis.com/v1beta/openai",
            "GEMINI_API_KEY",
            "gemini-flash-latest",
            1_000_000,
        )
    },
    Preset {
        quirks: &[Quirk::NoReasoningBack],
        ..hosted(
            "openrouter",
            "https://openrouter.ai/api/v1",
            "OPENROUTER_API_KEY",
            "openrouter/auto",
            128_000,
        )
    },
    Preset {
        quirks: &[Quirk::AlwaysReasoningBack],
        infill: Infill::Suffix("beta/completions"),
        ..hosted("deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek-chat", 128_000)
    },
    Preset {
        quirks: &[Quirk::NoReasoningBack, Quirk::NoUsageOption, Quirk::StrictTurns],
        infill: Infill::Suffix("v1/fim/completions"),
        completes_with: Some("codestral-latest"),
        ..hosted("mistral", "https://api.mistral.ai", "MISTRAL_API_KEY", "mistral-medium-latest", 128_000)
    },
    Preset {
        quirks: &[Quirk::NoReasoningBack],
        ..hosted("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b", 128_000)
    },
    Preset {
        name: "misar",
        base_url: Some("https://api.misar.dev"),
        model: Some("misar-default"),
        infill: Infill::Misar,
        completes_with: Some(""),
        ..TEXT_ONLY
    },
    Preset { name: "mira", base_url: Some("https://api.vmira.ai"), model: Some("mira"), ..TEXT_ONLY },
    // Ollama's own default of 4,096 tokens would not hold the tools and one file.
    Preset {
        name: "ollama",
        wire: Wire::Ollama,
        infill: Infill::Suffix("v1/completions"),
        completes_with: Some(""),
        base_url: Some("http://127.0.0.1:11434"),
        context_window: Some(32_768),
        ..OPEN
    },
    // A server with one model ignores the name.
    Preset {
        name: "llamacpp",
        base_url: Some("http://127.0.0.1:9931"),
        model: Some("local"),
        infill: Infill::LlamaCpp,
        completes_with: Some(""),
        key_variable: Some("LLAMA_API_KEY"),
        ..OPEN
    },
    Preset { name: LOCAL, base_url: Some("http://127.0.0.1:0"), context_window: Some(16_384), ..OPEN },
    Preset { name: "openai-compatible", ..OPEN },
];

impl Preset {
    /// Its address, moved by the variable that the server itself would obey.
    pub fn address(&self) -> Option<String> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let moved = match self.name {
            "ollama" => variable("OLLAMA_HOST").map(ollama_address),
            "llamacpp" => variable("LLAMA_ARG_PORT").map(|port| format!("http://127.0.0.1:{port}")),
            _ => None,
        };
        moved.or(self.base_url.map(String::from))
    }
}

/// `OLLAMA_HOST` may lack its scheme and its port.
fn ollama_address(host: String) -> String {
    if host.contains("://") {
        return host;
    }
    let port = if host.contains(':') { "" } else { ":11434" };
    format!("http://{}{port}", host.replace("0.0.0.0", "127.0.0.1"))
}

/// Variables that hold model keys, and so are kept from every child process.
pub fn key_variables() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().filter_map(|preset| preset.key_variable).chain(["MISAR_API_KEY", "MIRA_API_KEY"])
}
