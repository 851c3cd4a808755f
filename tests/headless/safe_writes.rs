//! Writes that keep what they do not mean to change.
