//! OpenAI's Responses API, with nothing stored on the server.

pub mod request;
pub mod stream;
