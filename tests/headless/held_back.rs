//! Settings and hooks that wait for trust fail closed.
