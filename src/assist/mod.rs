//! Help in the user's own buffers, chat or no chat. It gives data, and a frontend draws it.

pub mod inline_completion;
pub mod lenses;
