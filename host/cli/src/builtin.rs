//! The plugins that the binary carries. They are components like any other.

use std::path::Path;

use anyhow::{Context, Result};
use rowgate_sandbox::Source;

pub const DEFAULT: &str = "builtin:tools";

pub const SCORERS: &str = "builtin:scorers";

const BUILTINS: &[(&str, &[u8])] = &[
    ("scorers", include_bytes!(concat!(env!("OUT_DIR"), "/scorers.wasm"))),
    ("tools", include_bytes!(concat!(env!("OUT_DIR"), "/tools.wasm"))),
];

pub fn find(name: &str) -> Result<(&'static str, &'static [u8])> {
    BUILTINS.iter().copied().find(|(builtin, _)| *builtin == name).with_context(|| {
        let names: Vec<_> = BUILTINS.iter().map(|(name, _)| *name).collect();
        format!("there is no built-in plugin {name:?}; the built-ins are: {}", names.join(", "))
    })
}

/// `builtin:NAME`, or a path relative to `base`.
pub fn source(plugin: &str, base: &Path) -> Result<Source> {
    match plugin.strip_prefix("builtin:") {
        Some(name) => find(name).map(|(name, bytes)| Source::Builtin { name, bytes }),
        None => Ok(Source::File(base.join(plugin))),
    }
}
