//! The stored form of an entry.

use jiff::Timestamp;
use rowgate_policy::{Code, Role};
use serde::Serialize;
use uuid::Uuid;

use crate::Operation;

/// Changes when a key goes or changes its meaning. Keys may be added within a version.
pub(crate) const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Serialize)]
pub struct Entry {
    #[serde(rename = "audit")]
    pub version: u32,
    pub id: Uuid,
    /// When the call began.
    pub time: Timestamp,
    pub connector: String,
    pub identity: Subject,
    /// Absent where no plugin has such a tool.
    pub plugin: Option<String>,
    pub plugin_sha256: Option<String>,
    pub tool: String,
    pub decision: Decision,
    pub code: Option<Code>,
    /// Why the host refused, in its own words.
    pub reason: Option<String>,
    pub operations: Vec<Operation>,
    pub row_count: u64,
    pub latency_ms: f64,
}

/// Whom a call was for.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Subject {
    /// As the operator named the user.
    pub user: Option<String>,
    /// These two are known once the database has been reached.
    pub sub: Option<String>,
    pub db_role: Option<String>,
    pub role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allowed,
    /// The host refused one of its operations, whatever the plugin went on to say.
    Blocked,
    Failed,
    Cancelled,
}
