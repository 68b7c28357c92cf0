//! Where one launch leaves what spares the next some work.

use std::env;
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
    env::var_os("ROWGATE_CACHE_DIR").map(Into::into).or_else(|| Some(users_caches()?.join("rowgate")))
}

fn users_caches() -> Option<PathBuf> {
    if cfg!(target_os = "macos") {
        return Some(env::home_dir()?.join("Library/Caches"));
    }
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|directory| directory.is_absolute());
    chosen.or_else(|| Some(env::home_dir()?.join(".cache")))
}
