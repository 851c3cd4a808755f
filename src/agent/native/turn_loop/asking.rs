//! Getting a sound reply from the model, by mending the request or asking again.

use super::TurnLoop;
use crate::agent::native::compaction::{Compactor, Fullness};
use crate::agent::native::tool_list;
use crate::model::conversation::{Conversation, NUDGE};
use crate::model::{Endpoint, Flaw, ModelRequest, Streamed, Trouble, prints_a_call};
use crate::prompt;
use crate::protocol::{Entry, Event, Reply};
use anyhow::{Result, anyhow, bail};
use serde_json::Value;

/// How often one request is mended and sent again.
const MOST_REMEDIES: u32 = 2;

impl TurnLoop<'_> {
    /// A reply that can be acted on, unless the user stops the run. A flawed one stays out of the chat.
    pub(super) async fn sound_reply(&mut self, endpoint: &Endpoint) -> Result<Option<Reply>> {
        let run = self.run;
        let tools = tool_list::offer(run);
        let mut tries = 1;
        loop {
            let (flaw, reply) = match self.ask(endpoint, &tools).await? {
                Streamed::Whole(reply) if self.prints_a_call(&reply, &tools) => (Flaw::PrintedCall, reply),
                Streamed::Whole(reply) => return Ok(Some(reply)),
                Streamed::Flawed(flaw, reply) => (flaw, reply),
                Streamed::Stopped(partial) => {
                    run.log().append(Entry::Assistant(Reply { stopped: true, ..partial }));
                    return Ok(None);
                }
            };
            run.log().append(Entry::Spent { usage: reply.usage, cost: reply.cost });
            run.announce();
            if tries == Flaw::TRIES {
                let way_on = self.course.way_on("/retry asks again.");
                bail!("{flaw} Gave up after {tries} tries.\n{way_on}");
            }
            tries += 1;
            let reason = format!("{flaw} Trying again ({tries} of {}).", Flaw::TRIES);
            run.link().emit(Event::Retrying { reason: run.masked(&reason) });
            let text = prompt::tagged(NUDGE, "", &run.masked(&flaw.nudge()));
            run.log().append(Entry::Briefing { topic: NUDGE.to_owned(), text });
        }
    }

    /// An inline edit's answer is a code block, whatever that holds.
    fn prints_a_call(&self, reply: &Reply, tools: &[Value]) -> bool {
        reply.calls.is_empty()
            && !reply.cut_off
            && !self.course.is_inline_edit()
            && prints_a_call(&reply.text, tools)
    }

    /// One reply, with the chat shortened first if it must be.
    async fn ask(&mut self, endpoint: &Endpoint, tools: &[Value]) -> Result<Streamed> {
        let run = self.run;
        let compactor = Compactor { run, endpoint };
        let mut remedies = MOST_REMEDIES;
        if !self.cannot_shorten {
            self.cannot_shorten = compactor.look_ahead().await == Fullness::TooFull;
        }
        loop {
            let entries = run.log().state().entries.clone();
            let conversation = &Conversation::of(prompt::SYSTEM.trim_end(), &entries, &endpoint.server());
            let request = ModelRequest { conversation, tools, live: true };
            let failure = match endpoint.stream(&request, run.link(), &run.signals().stop).await {
                Err(failure) if remedies > 0 && failure.trouble != Trouble::Other => failure,
                streamed => return Ok(streamed?),
            };
            remedies -= 1;
            run.link().emit(Event::Retrying { reason: failure.cause.clone() });
            match failure.trouble {
                Trouble::StaleReasoning => run.log().append(Entry::Pruned { before: 0 }),
                _ => compactor.after_overflow().await.map_err(|error| anyhow!("{failure}\n{error:#}"))?,
            }
        }
    }
}
