//! Ollama's own API. Its `/v1` cannot raise the context size, and drops old messages without a word.

pub mod request;
pub mod stream;
