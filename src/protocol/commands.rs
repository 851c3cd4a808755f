//! Telling a slash command from a message.

pub struct Typed<'a> {
    /// Without its slash.
    pub name: &'a str,
    pub argument: &'a str,
}

/// `None` for an ordinary message, such as one that starts with a path.
pub fn split(text: &str) -> Option<Typed<'_>> {
    let rest = text.trim().strip_prefix('/')?;
    let (name, argument) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
    is_name.then_some(Typed { name, argument: argument.trim() })
}

/// Whether it is a command with too few words to be worth keeping.
pub fn is_short(text: &str) -> bool {
    split(text).is_some() && text.split_whitespace().nth(3).is_none()
}
