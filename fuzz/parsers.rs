//! Feeds libFuzzer's inputs to the target that `FUZZ_TARGET` names.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8]) -> bool> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    batonlog::fuzz::target(&name).expect("FUZZ_TARGET must name a folder of fuzz/seeds")
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    TARGET(input);
});
