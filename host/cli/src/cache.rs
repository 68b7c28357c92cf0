//! Where one launch leaves what spares the next some work.

use std::path::PathBuf;

pub fn compiled() -> Option<PathBuf> {
    Some(root()?.join("compiled"))
}

/// The gate goes by what is kept there, so the directory is used only if it is this user's alone.
pub fn catalogs() -> Option<PathBuf> {
    let directory = root()?.join("catalogs");
    let private = rowgate_sandbox::make_private(&directory);
    private.inspect_err(|error| tracing::warn!("not caching schemas in {}: {error}", directory.display())).ok()?;
    Some(directory)
}

fn root() -> Option<PathBuf> {
    std::env::var_os("ROWGATE_CACHE_DIR").map(Into::into).or_else(|| Some(dirs::cache_dir()?.join("rowgate")))
}
