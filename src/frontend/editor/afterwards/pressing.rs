//! What each key does in a walk. A decision takes effect at once.

use super::{Place, Walk};
use crate::afterwards::{self, File, Item};
use crate::frontend::editor::messages::{Op, Press};
use crate::frontend::editor::reviewer::split;
use crate::view::keys::Key;
use anyhow::{Result, ensure};
use std::cmp::Ordering;

/// The hunk that a key is meant for.
struct Aim {
    file: File,
    hunk: usize,
    /// Where the cursor is, compared to the hunk.
    side: Ordering,
    is_on_screen: bool,
}

impl Walk {
    pub(super) async fn press(&mut self, press: &Press) -> Result<()> {
        let chat = self.chat.clone();
        let _deciding = chat.deciding().lock().await;
        // A message or a Stop has ended the review, and the next run may be writing.
        if !chat.link().is_asking() {
            return Ok(());
        }
        let words = press.comment.as_deref().map(str::trim).filter(|words| !words.is_empty());
        match press.key {
            Key::Leave => self.is_over = true,
            Key::Choose(_) => {
                afterwards::accept_all(&self.chat).await;
                self.is_over = true;
            }
            Key::No => self.reject_all(words).await?,
            Key::Unreject => self.unreject().await?,
            Key::Open(at) => {
                self.go_on(self.items.get(at).map(|item| Place { item: item.clone(), hunk: 0 })).await?
            }
            _ => match self.aim(press).await {
                Some(aim) => self.press_at(press.key, words, aim).await?,
                None => self.go_on(self.shown.clone()).await?,
            },
        }
        Ok(())
    }

    async fn press_at(&mut self, key: Key, words: Option<&str>, aim: Aim) -> Result<()> {
        let Aim { file, hunk, side, is_on_screen } = aim;
        let chat = &self.chat;
        match key {
            Key::Comment if let Some(words) = words => return self.comment(&file, hunk, words).await,
            Key::SideBySide => return self.side_by_side(&file).await,
            Key::Next => return self.step_on(&file, hunk + usize::from(side.is_ge())).await,
            Key::Previous => return self.step_back(&file, hunk.checked_sub(usize::from(side.is_le()))).await,
            // Nobody should decide on what they have not seen, so the first press only goes there.
            _ if !is_on_screen => return self.visit(&file, hunk).await,
            Key::Comment => {
                self.shown = Some(Place { item: file.item.clone(), hunk });
                return self.shim.run([Op::AskComment { question: self.question }]).await.map(drop);
            }
            Key::AcceptHunk => afterwards::accept_hunk(chat, &file, hunk)?,
            Key::AcceptFile => afterwards::accept_file(chat, &file),
            Key::RejectHunk => afterwards::reject_hunk(chat, &file, hunk).await?,
            Key::RejectFile => afterwards::reject_files(chat, std::slice::from_ref(&file.item)).await?,
            _ => return self.visit(&file, hunk).await,
        }
        self.tallies.remove(&file.item.path);
        self.shown = Some(Place { item: file.item, hunk });
        self.go_on(self.shown.clone()).await
    }

    /// The hunk nearest to the cursor or, from any other window, the shown one.
    async fn aim(&self, press: &Press) -> Option<Aim> {
        // A key that was typed ahead means the hunk that the cursor is on its way to.
        let is_typed_ahead = press.moves < self.moves && press.buffer != 0;
        let here = self.item_in(press.buffer).filter(|_| !is_typed_ahead);
        let shown = self.shown.as_ref()?;
        let file = File::examine(&self.chat, here.as_ref().unwrap_or(&shown.item)).await?;
        if here.is_none() || !file.is_in_place() {
            let hunk = if file.is_in_place() { shown.hunk.min(file.parts() - 1) } else { 0 };
            return Some(Aim {
                file,
                hunk,
                side: Ordering::Equal,
                is_on_screen: is_typed_ahead || here.is_some(),
            });
        }
        let last_row = file.after.lines().count().saturating_sub(1);
        let nearest_row = |hunk: usize| {
            let rows = &file.hunks[hunk].new;
            press.row.clamp(rows.start, rows.end.saturating_sub(1).max(rows.start)).min(last_row)
        };
        let hunk = (0..file.parts())
            .min_by_key(|hunk| (nearest_row(*hunk).abs_diff(press.row), *hunk != shown.hunk))?;
        let row = nearest_row(hunk);
        let (top, bottom) = press.visible;
        let is_drawn = self.loaded.get(&file.item.path).is_some_and(|loaded| loaded.drawn.contains(&hunk));
        Some(Aim {
            file,
            hunk,
            side: press.row.cmp(&row),
            is_on_screen: is_drawn && (top..=bottom).contains(&row),
        })
    }

    /// Visits the first hunk that is left from `place` on, and around. With none left, the walk is over.
    pub(super) async fn go_on(&mut self, place: Option<Place>) -> Result<()> {
        if self.items.is_empty() {
            self.items = afterwards::items(&self.chat);
        }
        let mut at = place
            .as_ref()
            .map_or(0, |place| self.items.partition_point(|item| item.rank() < place.item.rank()));
        let mut hunk =
            place.filter(|place| self.items.get(at) == Some(&place.item)).map_or(0, |place| place.hunk);
        while !self.items.is_empty() {
            at %= self.items.len();
            match File::examine(&self.chat, &self.items[at]).await {
                Some(file) if hunk < file.parts() => return self.visit(&file, hunk).await,
                Some(_) => at += 1,
                None => self.drop_item(at),
            }
            hunk = 0;
        }
        self.is_over = true;
        Ok(())
    }

    /// Its file is looked at again when the walk ends, so that `u` can bring it back until then.
    fn drop_item(&mut self, at: usize) {
        let item = self.items.remove(at);
        self.tallies.remove(&item.path);
    }

    async fn step_on(&mut self, file: &File, hunk: usize) -> Result<()> {
        self.go_on(Some(Place { item: file.item.clone(), hunk })).await
    }

    /// With no `hunk`, to the last one of the file before.
    async fn step_back(&mut self, file: &File, hunk: Option<usize>) -> Result<()> {
        if let Some(hunk) = hunk {
            return self.visit(file, hunk).await;
        }
        let mut at = self.items.partition_point(|item| item.rank() < file.item.rank());
        while !self.items.is_empty() {
            at = (at + self.items.len() - 1) % self.items.len();
            match File::examine(&self.chat, &self.items[at]).await {
                Some(file) => return self.visit(&file, file.parts() - 1).await,
                None => self.drop_item(at),
            }
        }
        Ok(())
    }

    /// It stays open for what could not be rejected.
    async fn reject_all(&mut self, reason: Option<&str>) -> Result<()> {
        let rejected = afterwards::reject_files(&self.chat, &afterwards::items(&self.chat)).await;
        self.comments.reason = reason.map(String::from);
        afterwards::settle_spent(&self.chat).await;
        self.start_over(None).await?;
        rejected
    }

    async fn unreject(&mut self) -> Result<()> {
        let steps = self.chat.log().state().unreviewed.last_rejection().map(<[_]>::to_vec);
        afterwards::take_back_rejection(&self.chat).await?;
        let first = steps.into_iter().flatten().find(|step| step.is_of_file());
        self.start_over(first.map(|step| Place { item: Item::at(&step.path), hunk: 0 })).await
    }

    /// For when any file may have changed.
    async fn start_over(&mut self, place: Option<Place>) -> Result<()> {
        self.items = afterwards::items(&self.chat);
        self.tallies.clear();
        self.go_on(place).await
    }

    async fn comment(&mut self, file: &File, hunk: usize, words: &str) -> Result<()> {
        self.comments.add(file, hunk, words);
        self.visit(file, hunk).await
    }

    async fn side_by_side(&self, file: &File) -> Result<()> {
        ensure!(!file.hunks.is_empty(), "{} has no lines to compare.", file.name);
        let comparison = Op::SideBySide {
            path: file.item.path.clone(),
            labels: ["before", "after"],
            before: split(&file.before),
            after: split(&file.after),
        };
        self.shim.run([comparison]).await.map(drop)
    }
}
