//! What a frontend can do for the engine, which never asks which one it has.

#[derive(Debug, Clone, Copy, Default)]
pub struct Capabilities {
    /// It has buffers, selections, a quickfix list and terminals.
    pub buffers: bool,
    /// It has an input that can be given the start of a message.
    pub drafts: bool,
    /// It can go to a place in a file, and keep a list of places.
    pub navigation: bool,
    /// The user is there to be asked, whatever the mode.
    pub attended: bool,
    /// It stays when a run ends, so the user can go on from there.
    pub outlasts_runs: bool,
}
