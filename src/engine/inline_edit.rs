//! An edit of just the selection: the model writes the new text, and the engine puts it in place.

use super::lookup::select_definition;
use crate::config::InlineEditMode;
use crate::gate::{Gate, Terms};
use crate::protocol::{Change, Entry, Focus, Named, Outcome, Prompt, Request, ToolResult, ToolState, refuse};
use crate::text::document::to_lf;
use crate::text::lines;
use crate::text::selection::Selection;
use crate::tools::RangeEdit;
use anyhow::Result;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use std::path::PathBuf;

pub struct Target {
    path: PathBuf,
    selection: Selection,
    /// The buffer when the selection was made. What is typed later is merged, as for any edit.
    snapshot: String,
}

impl Target {
    pub async fn of(gate: &Gate, prompt: &mut Prompt) -> Result<Self> {
        if let Some(editor) = gate.workspace.editor.as_ref().filter(|_| prompt.focus.selection.is_none()) {
            prompt.focus = editor.ask(Request::LastSelection).await?;
            if prompt.focus.selection.is_none() {
                prompt.focus.snapshot = Some(select_definition(gate, &mut prompt.focus).await?);
            }
        }
        let Focus { file, selection: Some(selection), snapshot: Some(snapshot), .. } = &mut prompt.focus
        else {
            refuse!("An inline edit needs a selection: select some text in the editor first.");
        };
        let Some(file) = file else { refuse!("An inline edit needs a buffer with a file name.") };
        if gate.mode().is_read_only() {
            refuse!("{} mode is read-only. `/mode default` leaves it.", gate.mode().name());
        }
        let path = gate.workspace.place(file).real;
        if let Err(error) = gate
            .writer()
            .check(&[Change::Write {
                path: path.clone(),
                before: Some(to_lf(snapshot)),
                after: to_lf(snapshot),
            }])
            .await
            && error.root_cause().to_string().ends_with("read-only")
        {
            refuse!("{} is read-only.", gate.workspace.name(&path));
        }
        // In a file with mixed endings, some of the buffer's lines end in a carriage return.
        selection
            .lines
            .iter_mut()
            .for_each(|line| line.truncate(line.strip_suffix('\r').unwrap_or(line).len()));
        Ok(Self { path, selection: selection.clone(), snapshot: to_lf(snapshot) })
    }

    /// The run's outcome; `None` if the model should try again.
    pub async fn apply(&self, gate: &Gate, reply: &str) -> Result<Option<Outcome>> {
        let Some(new) = code_block(reply) else {
            anyhow::bail!("The model gave no replacement, so nothing was changed.")
        };
        let path = gate.workspace.name(&self.path);
        let result = match self.edited(&new) {
            Ok(after) => {
                let change =
                    Change::Write { path: self.path.clone(), before: Some(self.snapshot.clone()), after };
                let direct = gate.config.settings.inline_edit_mode == InlineEditMode::Direct;
                let edit = Box::new(RangeEdit { path, old: self.selection.text(), new, change });
                gate.pass("", edit, if direct { Terms::Unreviewed } else { Terms::Usual }).await
            }
            Err(error) => {
                gate.chat.append(Entry::ToolResult(ToolResult {
                    label: format!("Edit {path}"),
                    ..ToolResult::failed(&error)
                }));
                return Ok(None);
            }
        };
        gate.chat.append(Entry::ToolResult(result.clone()));
        match result.state {
            _ if result.was_sent_back() => Ok(None),
            ToolState::Failed => anyhow::bail!("The inline edit was not made: {}.", result.summary),
            _ => Ok(Some(Outcome::Finished)),
        }
    }

    fn edited(&self, new: &str) -> Result<String> {
        let all = lines(&self.snapshot);
        let touched = (self.selection.line - 1).min(all.len())..self.selection.last_line().min(all.len());
        let middle = self.selection.replaced(new)?;
        let ends_line =
            all[touched.clone()].last().is_none_or(|line| line.ends_with('\n')) && !middle.is_empty();
        Ok([
            all[..touched.start].concat().as_str(),
            &middle,
            if ends_line { "\n" } else { "" },
            &all[touched.end..].concat(),
        ]
        .concat())
    }
}

/// The last fenced block of a reply, without its final line break.
fn code_block(reply: &str) -> Option<String> {
    let (mut code, mut inside) = (None, false);
    for event in Parser::new(&to_lf(reply)) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                (code, inside) = (Some(String::new()), true)
            }
            Event::Text(text) if inside => code.get_or_insert_default().push_str(&text),
            _ => inside = false,
        }
    }
    code.map(|code: String| code.strip_suffix('\n').unwrap_or(&code).to_owned())
}
