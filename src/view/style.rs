//! The highlight groups.

macro_rules! styles {
    ($($name:ident => $link:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq)]
        #[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String"))]
        #[allow(dead_code, reason = "the shims use some groups by name")]
        pub enum Style { $($name,)* }

        impl Style {
            /// Each group's name, and the standard group that it links to by default.
            pub const LINKS: &[(&str, &str)] = &[$((concat!("Misar", stringify!($name)), $link),)*];
        }
    };
}

styles! {
    User => "Function",
    Agent => "String",
    Muted => "Comment",
    Done => "Added",
    Failed => "ErrorMsg",
    Warning => "WarningMsg",
    Running => "Special",
    Question => "Question",
    Key => "Special",
    Path => "Directory",
    Bar => "WinBar",
    Mode => "ModeMsg",
    Heading => "Title",
    Bold => "@markup.strong",
    Italic => "@markup.italic",
    Strike => "@markup.strikethrough",
    Link => "Underlined",
    Bullet => "Special",
    Markup => "Comment",
    Code => "Identifier",
    CodeBlock => "CursorLine",
    Plus => "Added",
    Minus => "Removed",
    Hunk => "CursorLine",
    Added => "DiffAdd",
    Removed => "DiffDelete",
    AddedWord => "DiffText",
    RemovedWord => "DiffText",
    Paused => "Visual",
    Lens => "NonText",
    Ghost => "Comment",
    Comment => "Comment",
    String => "String",
    Number => "Number",
    Constant => "Constant",
    Keyword => "Keyword",
    Function => "Function",
    Type => "Type",
    Special => "Special",
}

impl Style {
    pub fn group(self) -> &'static str {
        Self::LINKS[self as usize].0
    }
}

impl serde::Serialize for Style {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.group())
    }
}

#[test]
fn the_generated_list_in_the_help_is_current() {
    let line =
        |(group, link): &(&str, &str)| format!("    {group:<18}{link:<24}{:>32}\n", format!("*hl-{group}*"));
    crate::generated::check_list("*misar-highlight-list*", Style::LINKS.iter().map(line).collect());
}
