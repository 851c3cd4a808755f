//! Putting a walk on screen. Every drawing starts from the file as it stands.

use super::{Loaded, Place, Walk};
use crate::afterwards::{File, Item, Shape};
use crate::frontend::editor::messages::{Map, Op};
use crate::frontend::editor::reviewer::split;
use crate::protocol::{Event, Overview};
use crate::view::afterwards::Page;
use crate::view::review::{Canvas, Decorations};
use anyhow::Result;

/// The hunks on either side of the shown one that get their marks.
const DRAWN_AROUND: usize = 25;
const MOST_LISTED: usize = 12;

impl Walk {
    /// Puts a hunk on screen, and the cursor on it.
    pub(super) async fn visit(&mut self, file: &File, hunk: usize) -> Result<()> {
        let left = self.shown.replace(Place { item: file.item.clone(), hunk });
        if let Some(left) = left.filter(|left| left.item != file.item) {
            self.redraw(&left.item).await;
        }
        self.list(Some(file)).await;
        let buffer = self.load(file).await?.buffer;
        let canvas = serde_json::from_value(self.shim.run([Op::ReviewShow { buffer, enter: true }]).await?)?;
        let shown = file.hunks.get(hunk).filter(|_| file.is_in_place());
        let row = shown.map_or(0, |hunk| hunk.new.start);
        let height = shown.map_or(0, |hunk| hunk.old.len() + hunk.new.len()) + 2;
        let moves = self.moves + 1;
        let scroll = Op::ReviewScroll { buffer, row, height, enter: true, hint: String::new(), moves };
        let marks = self.marks(file, canvas);
        self.shim.run([marks, scroll]).await?;
        self.moves = moves;
        Ok(())
    }

    /// After typing in a buffer, or when the user has opened one of the files themselves.
    pub(super) async fn refresh(&mut self, buffer: u64) -> Result<()> {
        let mut item = self.item_in(buffer);
        if item.is_none() {
            let buffers = self.chat.workspace().buffers(false).await?;
            let path = buffers.into_iter().find(|(_, each)| each.id == buffer).map(|(path, _)| path);
            item = self.items.iter().find(|item| Some(&item.path) == path.as_ref()).cloned();
        }
        let Some(item) = item else { return Ok(()) };
        let file = File::examine(&self.chat, &item).await;
        match &file {
            Some(file) if file.is_in_place() || self.item_in(buffer).is_some() => self.draw(file).await?,
            Some(_) => {}
            None => self.wipe(&item).await,
        }
        if file.is_some() && !self.items.contains(&item) {
            let at = self.items.partition_point(|each| each.rank() < item.rank());
            self.items.insert(at, item);
        }
        self.list(file.as_ref()).await;
        Ok(())
    }

    pub(super) fn item_in(&self, buffer: u64) -> Option<Item> {
        let (path, _) = self.loaded.iter().find(|(_, loaded)| loaded.canvas.buffer == buffer)?;
        Some(self.items.iter().find(|item| item.path == *path).cloned().unwrap_or_else(|| Item::at(path)))
    }

    /// For a file that may have been decided on. Its buffer may be gone with it.
    pub(super) async fn redraw(&mut self, item: &Item) {
        match File::examine(&self.chat, item).await {
            Some(file) if self.loaded.contains_key(&item.path) => _ = self.draw(&file).await,
            Some(_) => {}
            None => self.wipe(item).await,
        }
    }

    async fn wipe(&mut self, item: &Item) {
        self.tallies.remove(&item.path);
        if let Some(loaded) = self.loaded.get(&item.path) {
            let buffer = loaded.canvas.buffer;
            let _ = self
                .shim
                .run([Op::ReviewMarks { buffer, afresh: true, decorations: Decorations::default() }])
                .await;
        }
    }

    pub(super) async fn draw(&mut self, file: &File) -> Result<()> {
        let canvas = self.load(file).await?;
        let marks = self.marks(file, canvas);
        self.shim.run([marks]).await.map(drop)
    }

    async fn load(&mut self, file: &File) -> Result<Canvas> {
        let path = file.item.path.clone();
        let stand_in = (!file.is_in_place()).then(|| file.stand_in());
        let known = self.loaded.get(&path).filter(|loaded| loaded.stand_in == stand_in);
        let load = Op::ReviewLoad {
            path: path.clone(),
            label: if file.shape == Shape::Deleted { "deleted" } else { "unreviewed" },
            lines: stand_in.as_deref().map(split),
            keys: Map::all(self.question, &self.bindings, &self.prefix),
            buffer: known.map(|loaded| loaded.canvas.buffer),
        };
        let canvas = serde_json::from_value(self.shim.run([load]).await?)?;
        self.loaded.insert(path, Loaded { canvas, stand_in, drawn: 0..0 });
        Ok(canvas)
    }

    fn marks(&mut self, file: &File, canvas: Canvas) -> Op {
        let shown = self.shown.as_ref().filter(|shown| shown.item == file.item);
        let shown = shown.map(|shown| shown.hunk.min(file.parts() - 1));
        let centre = shown.unwrap_or(0);
        let drawn = centre.saturating_sub(DRAWN_AROUND)..(centre + DRAWN_AROUND).min(file.parts());
        let page = Page {
            path: &file.item.path,
            tally: file.tally(),
            before: &file.before,
            after: &file.after,
            hunks: &file.hunks,
            shown,
            comments: self.comments.on(file, &drawn),
            bindings: &self.bindings,
            canvas,
        };
        let decorations = match file.shape {
            _ if file.is_in_place() => page.in_place(drawn.clone()),
            Shape::Deleted if !file.is_generated => page.as_a_whole(file.before.lines().count()),
            _ => page.as_a_whole(0),
        };
        if let Some(loaded) = self.loaded.get_mut(&file.item.path) {
            loaded.drawn = drawn;
        }
        Op::ReviewMarks { buffer: canvas.buffer, afresh: true, decorations }
    }

    /// Lists the files around the shown one. No others are read, however many there are.
    async fn list(&mut self, fresh: Option<&File>) {
        if let Some(file) = fresh {
            self.tallies.insert(file.item.path.clone(), file.tally());
        }
        let position = |walk: &Self| {
            walk.items.iter().position(|item| walk.shown.iter().any(|shown| shown.item == *item))
        };
        let last_start = self.items.len().saturating_sub(MOST_LISTED);
        let earlier = position(self).unwrap_or(0).saturating_sub(MOST_LISTED / 2).min(last_start);
        let mut files = Vec::new();
        while files.len() < MOST_LISTED
            && let Some(item) = self.items.get(earlier + files.len())
        {
            if let Some(tally) = self.tallies.get(&item.path) {
                files.push(tally.clone());
            } else if let Some(file) = File::examine(&self.chat, item).await {
                self.tallies.insert(item.path.clone(), file.tally());
            } else {
                self.items.remove(earlier + files.len());
            }
        }
        let overview = Overview { files, earlier, total: self.items.len(), shown: position(self) };
        self.chat.link().emit(Event::Remaining(overview));
    }
}
