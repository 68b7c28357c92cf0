//! Tells whether a schema is still the one that was read, with as little work as the server allows.
//!
//! The digest scans the catalog's row versions, which takes longer the more tables there are. It is
//! not asked for while the moment is the same, since a schema changes only when a transaction ends.

use serde::{Deserialize, Serialize};
use serde_json::Result;

use super::parts::Rows;
use super::row;
use crate::Fingerprint;

pub(super) const SERVER: &str = include_str!("server.sql");
const MOMENT: &str = include_str!("moment.sql");
const DIGEST: &str = include_str!("fingerprint.sql");

/// What a catalog depends on besides the schema.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Server {
    pub version: String,
    pub login: String,
    pub instance: String,
    #[serde(default)]
    pub search_path: String,
}

/// A schema's digest, and when it was last found to have it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct State {
    moment: Option<String>,
    digest: Option<String>,
}

impl State {
    /// Asks for the state that follows this one.
    pub fn query(&self) -> String {
        // It may come from a file, and goes into SQL.
        let is_plain = |moment: &&str| moment.chars().all(|c| c.is_ascii_digit() || " .,:".contains(c));
        let before = self.moment.as_deref().filter(is_plain).unwrap_or_default();
        format!(
            "select moment, case when moment is distinct from '{before}' then ({DIGEST}) end as digest from (select ({MOMENT})) now (moment)"
        )
    }

    /// Takes the rows of [`Self::query`].
    pub fn next(&self, rows: &Rows) -> Result<Self> {
        let Self { moment, digest } = rows.first().map(row::read).transpose()?.unwrap_or_default();
        Ok(Self { moment, digest: digest.or_else(|| self.digest.clone()) })
    }

    pub fn is_same_schema(&self, other: &Self) -> bool {
        self.digest == other.digest
    }

    pub fn fingerprint(&self, server: &Server) -> Fingerprint {
        let schema = format!("{} {}", server.search_path, self.digest.as_deref().unwrap_or_default());
        Fingerprint { schema, instance: server.instance.clone() }
    }
}
