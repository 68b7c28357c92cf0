//! The operator's policy as written: the `policy` table of a connector in `host.toml`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub default_access: Access,
    pub max_rows: Option<NonZeroU32>,
    pub max_cell_chars: Option<NonZeroU32>,
    pub max_result_bytes: Option<NonZeroU32>,
    pub timeout_ms: Option<NonZeroU32>,
    /// Functions that pass the gate unexamined, with all of their overloads.
    pub functions: Vec<String>,
    pub tables: BTreeMap<String, TableRules>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    Hidden,
    #[default]
    ReadOnly,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TableRules {
    pub access: Option<Access>,
    /// Allows reading this relation although it goes around row-level security.
    pub bypass_rls: bool,
}

/// How much an agent is shown.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Limits {
    pub max_rows: u32,
    pub max_cell_chars: u32,
    pub max_result_bytes: u32,
}

impl Rules {
    pub fn limits(&self) -> Limits {
        Limits {
            max_rows: self.max_rows.map_or(200, NonZeroU32::get),
            max_cell_chars: self.max_cell_chars.map_or(2_000, NonZeroU32::get),
            max_result_bytes: self.max_result_bytes.map_or(80_000, NonZeroU32::get),
        }
    }

    /// How long one statement may run.
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms.map_or(5_000, NonZeroU32::get).into())
    }
}
