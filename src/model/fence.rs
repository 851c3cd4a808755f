//! The lines that open and close Markdown code blocks, as models write them.

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Fence {
    mark: char,
    length: usize,
    pub indent: usize,
    /// It names a language, and so cannot close a block.
    labelled: bool,
}

impl Fence {
    pub fn of(line: &str) -> Option<Self> {
        let body = line.trim_start_matches([' ', '\t']);
        let mark = body.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
        let label = body.trim_start_matches(mark);
        let fence = Self {
            mark,
            length: body.len() - label.len(),
            indent: line.len() - body.len(),
            labelled: !label.trim().is_empty(),
        };
        (fence.length >= 3 && !label.contains(mark)).then_some(fence)
    }

    /// Whether it could be taken for a fence of the block that `opener` began.
    pub fn rivals(self, opener: Self) -> bool {
        self.mark == opener.mark && self.length >= opener.length && self.indent < opener.indent + 4
    }
}

/// An open code block. Models put one block in another without a longer fence, so a fence that names a
/// language opens an inner block.
#[derive(Debug, Clone, Copy)]
pub struct Block {
    opener: Fence,
    inner_blocks: usize,
}

impl Block {
    pub fn new(opener: Fence) -> Self {
        Self { opener, inner_blocks: 0 }
    }

    /// The block after one more line, unless that closes it.
    pub fn after(self, line: &str) -> Option<Self> {
        let inner_blocks = match Fence::of(line).filter(|fence| fence.rivals(self.opener)) {
            None => self.inner_blocks,
            Some(fence) if fence.labelled => self.inner_blocks + 1,
            Some(_) => self.inner_blocks.checked_sub(1)?,
        };
        Some(Self { inner_blocks, ..self })
    }
}
