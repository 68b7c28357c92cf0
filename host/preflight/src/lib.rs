//! Has no code but its `build.rs`.
//!
//! Cargo starts first on what most crates wait for. So `policy`, which all the others need, depends
//! on this crate, and a missing tool is found before Wasmtime is compiled rather than after.
