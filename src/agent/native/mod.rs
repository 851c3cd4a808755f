//! Misar's own agent.

pub mod compaction;
pub mod connect;
pub mod context;
pub mod flow;
pub mod guidance;
pub mod inline_edit;
pub mod skills;
pub mod stall;
pub mod tool_list;
pub mod turn_loop;
