//! `host plugin`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::args::PluginCommand;
use crate::{Status, builtin, terminal};

pub async fn plugin(command: PluginCommand) -> Result<Status> {
    match command {
        PluginCommand::Export { name, out } => export(&name, out),
    }
}

fn export(name: &str, out: Option<PathBuf>) -> Result<Status> {
    let (name, bytes) = builtin::find(name.strip_prefix("builtin:").unwrap_or(name))?;
    let path = out.unwrap_or_else(|| format!("{name}.wasm").into());
    std::fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
    terminal::print(&format!("Wrote {}. Serve it with: host run --plugin {0}", path.display()))?;
    Ok(Status::Fine)
}
