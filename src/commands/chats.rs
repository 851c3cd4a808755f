//! Starting, naming and switching chats. None of it disturbs a run.

use super::row::{at_once, at_once_if_told, beside};
use super::{Call, Destination, Ended, Row};
use crate::chat::{Chat, Opening};
use crate::log::Listing;
use crate::protocol::{Entry, Level, refuse};
use crate::text::{clip, count};
use anyhow::Result;
use std::sync::Arc;
use std::time::Duration;

const MOST_LISTED: usize = 200;
const MOST_RUNNING: usize = 32;
const LONGEST_NAME: usize = 60;

pub const ROWS: &[Row] = &[
    Row::new("new", "", "start a fresh chat", |call| Box::pin(new(call))).timed(at_once),
    Row::new("chats", "", "pick among the open chats", |call| Box::pin(chats(call))).timed(beside),
    Row::new("rename", "name", "name this chat", |call| Box::pin(rename(call))).timed(at_once),
    Row::new("resume", "[id]", "reopen an earlier chat", |call| Box::pin(resume(call)))
        .timed(at_once_if_told),
];

async fn new(call: Call) -> Result<Ended> {
    call.chat.ensure_open().await?;
    ensure_room(&call)?;
    Ok(Ended::Left(Destination::New(Opening::Blank(None))))
}

fn ensure_room(call: &Call) -> Result<()> {
    if call.roster.all().iter().filter(|chat| chat.is_running()).count() >= MOST_RUNNING {
        refuse!("{MOST_RUNNING} chats are running, which is the limit. Stop one first; /chats lists them.");
    }
    Ok(())
}

async fn chats(call: Call) -> Result<Ended> {
    let mut chats = call.roster.all();
    chats.sort_by_key(|chat| chat.id());
    let has_several_projects = chats.iter().any(|chat| chat.project().root() != call.chat.project().root());
    let items = chats
        .into_iter()
        .map(|chat| (describe(&chat, &call, has_several_projects), chat))
        .collect::<Vec<_>>();
    let picked = call.chat.link().pick("Open chats", items, &call.signals).await;
    Ok(picked.map_or(Ended::DONE, |chat| Ended::Left(Destination::Open(chat))))
}

fn describe(chat: &Chat, call: &Call, with_project: bool) -> String {
    let is_current = chat.id() == call.chat.id();
    let state = if chat.link().is_asking() {
        "waiting"
    } else if chat.is_running() {
        "running"
    } else {
        "idle"
    };
    let mut parts = vec![state.to_owned(), chat.title()];
    if with_project {
        parts.push(clip::headline(&chat.project().name(), LONGEST_NAME));
    }
    let spent = chat.log().state().spent;
    match spent.cost() {
        Some(cost) => parts.push(format!("${cost:.2}")),
        None if spent.requests > 0 => parts.push("$?".to_owned()),
        None => {}
    }
    if is_current {
        parts.push("this chat".to_owned());
    }
    parts.join(" · ")
}

async fn rename(call: Call) -> Result<Ended> {
    if call.argument.is_empty() {
        refuse!("Give the name, as in `/rename Parser fix`.");
    }
    let run = call.run().await?;
    run.log().append(Entry::Named { name: clip::headline(&call.argument, LONGEST_NAME) });
    Ok(Ended::DONE)
}

async fn resume(call: Call) -> Result<Ended> {
    call.chat.ensure_open().await?;
    let id = if call.argument.is_empty() { pick_stored(&call).await } else { Some(call.argument.clone()) };
    let Some(id) = id.filter(|id| *id != call.chat.log().id()) else { return Ok(Ended::DONE) };
    if let Some(open) = open_chat(&call, &id) {
        if !open.is_running() {
            open.forget_leave();
        }
        return Ok(Ended::Left(Destination::Open(open)));
    }
    ensure_room(&call)?;
    let stored = tokio::task::block_in_place(|| call.chat.project().store().open_or_copy(&id))?;
    Ok(Ended::Left(Destination::New(Opening::Take(Box::new(stored)))))
}

fn open_chat(call: &Call, id: &str) -> Option<Arc<Chat>> {
    let root = call.chat.project().root();
    call.roster.all().into_iter().find(|chat| chat.project().root() == root && chat.log().id() == id)
}

async fn pick_stored(call: &Call) -> Option<String> {
    let own = call.chat.log().id();
    let others = call.chat.project().store().list().filter(|chat| chat.id != own);
    let items: Vec<_> = others.take(MOST_LISTED).map(|chat| (label(&chat), chat.id)).collect();
    if items.is_empty() {
        call.chat.link().remark(Level::Info, "This project has no other chats.");
        return None;
    }
    call.chat.link().pick("Resume a chat", items, &call.signals).await
}

fn label(chat: &Listing) -> String {
    let title = chat.name.as_ref().unwrap_or(&chat.first_prompt);
    format!("{} · {} · {}", clip::headline(title, LONGEST_NAME), ago(chat.age), chat.id)
}

fn ago(age: Duration) -> String {
    match age.as_secs() as usize / 60 {
        0 => "just now".to_owned(),
        minutes @ ..60 => format!("{} ago", count(minutes, "minute")),
        minutes @ ..2880 => format!("{} ago", count(minutes / 60, "hour")),
        minutes => format!("{} ago", count(minutes / 1440, "day")),
    }
}
