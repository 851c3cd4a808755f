#![no_main]

use std::sync::LazyLock;

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("PARSER names one"));

libfuzzer_sys::fuzz_target!(|input: &[u8]| misar::fuzzing::run(&PARSER, input));
