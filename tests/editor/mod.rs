mod approvals;
mod buffers;
mod chat;
mod context;
mod lifetime;
mod looks;
mod review;
mod selections;
