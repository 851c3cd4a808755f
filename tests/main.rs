//! Scenario tests: the real binary, real editors, and a scripted model on loopback.

mod editor;
mod headless;
mod layering;
mod support;
