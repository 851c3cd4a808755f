//! Processes that commands start end with them.
