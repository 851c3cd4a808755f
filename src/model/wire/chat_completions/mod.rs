//! OpenAI's Chat Completions, as most servers speak it.

pub mod request;
pub mod stream;
