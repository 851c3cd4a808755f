//! Anthropic's Messages API.

pub mod request;
pub mod stream;
