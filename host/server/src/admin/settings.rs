//! The `[admin]` table of `host.toml`.

use std::path::Path;

use rowgate_db::store::is_same_database;
use serde::Deserialize;

const DEFAULT_FILE: &str = "rowgate-admin.db";

/// Not `Debug`, since the URL may hold a password.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AdminSettings {
    pub url: String,
}

impl Default for AdminSettings {
    fn default() -> Self {
        Self { url: format!("sqlite:{DEFAULT_FILE}") }
    }
}

impl AdminSettings {
    /// Whether a store was named, or has been made in the default place.
    pub fn is_in_use(&self, directory: &Path) -> bool {
        *self != Self::default() || directory.join(DEFAULT_FILE).exists()
    }

    /// Fails if `url`, which is that of `what` (such as `the connector app`), names the admin store's
    /// database: an agent that could write there could make itself a key. Only the URLs are
    /// compared, so a second name for one server goes unnoticed.
    pub fn ensure_apart_from(&self, what: &str, url: &str, directory: &Path) -> Result<(), String> {
        if is_same_database(&self.url, url, directory) {
            return Err(format!(
                "the admin store and {what} are the same database; give `url` under [admin] a database of its own"
            ));
        }
        Ok(())
    }
}
