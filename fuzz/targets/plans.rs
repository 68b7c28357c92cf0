#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| rowgate_fuzz::plans::check(input));
