//! Swap files that hold crashed work.
