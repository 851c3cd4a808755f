//! Edits through buffers that are stale, new or in another encoding.
