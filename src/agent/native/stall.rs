//! Noticing a run that reads and reads and gets nowhere.

use crate::protocol::ToolCall;
use crate::text::{clip, count};
use crate::tools;
use std::collections::HashSet;

#[derive(Default)]
pub struct Stall {
    turns: u32,
    /// The calls of those turns, each once, as the chat shows them.
    labels: Vec<String>,
    /// Every call of the run.
    made: HashSet<String>,
}

impl Stall {
    /// The report, when this turn is the `limit`th idle one in a row. The count then starts again.
    pub fn after_turn(&mut self, calls: &[ToolCall], may_write: bool, limit: u32) -> Option<String> {
        let mut novel = false;
        let mut labels = Vec::new();
        for call in calls {
            let (label, arguments) = match tools::parse(&call.name, &call.arguments) {
                Ok(parsed) => (parsed.label(), parsed.arguments().to_string()),
                Err(_) => (call.name.clone(), call.arguments.clone()),
            };
            novel |= self.made.insert(crate::text::digest(format!("{} {arguments}", call.name)));
            labels.push(label);
        }
        // Where reading is the whole job, only going in circles is a stall.
        let idle = if may_write { calls.iter().all(|call| tools::is_read_only(&call.name)) } else { !novel };
        if !idle || limit == 0 {
            self.turns = 0;
            self.labels.clear();
            return None;
        }
        self.turns += 1;
        for label in labels {
            if !self.labels.contains(&label) {
                self.labels.push(label);
            }
        }
        if self.turns < limit {
            return None;
        }
        self.turns = 0;
        let labels = std::mem::take(&mut self.labels);
        let doing = if may_write { "only read" } else { "only repeated earlier calls" };
        let turns = count(limit as usize, "turn");
        Some(format!(
            "The run may have stalled: for {turns} in a row the agent has {doing}. {}",
            clip::start(&labels.join("; "), 600)
        ))
    }
}
