//! A yes covers what was shown, for as long as was said.
