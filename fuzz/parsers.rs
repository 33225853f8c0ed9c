//! One binary for every parser, since each would take minutes to link. `ci/fuzz` names the parser.
#![no_main]

use std::sync::LazyLock;

static PARSER: LazyLock<String> =
    LazyLock::new(|| std::env::var("HOOKPROOF_PARSER").expect("ci/fuzz sets HOOKPROOF_PARSER"));

libfuzzer_sys::fuzz_target!(|input: &[u8]| hookproof::fuzz::feed(&PARSER, input));
