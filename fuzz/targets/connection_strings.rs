#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| rowgate_fuzz::connection_strings::check(input));
