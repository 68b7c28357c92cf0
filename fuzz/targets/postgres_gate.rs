#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| rowgate_fuzz::gates::check_postgres(input));
