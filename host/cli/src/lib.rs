//! Reads what the operator configures. It is apart from the `host` binary so that it can be fuzzed.

pub mod builtin;
pub mod cache;
pub mod config;
pub mod environment;
pub mod text;
pub mod toml_file;
