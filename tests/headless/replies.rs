//! What counts as a finished reply, and what in one is a call.
