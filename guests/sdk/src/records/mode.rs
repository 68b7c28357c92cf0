//! Whether a write is kept, and how to tell the agent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{RowSet, Shown};

/// Whether a write is kept. As a tool's argument it is a boolean: `#[serde(default)] dry_run: Mode`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(from = "bool")]
#[schemars(description = "If true, shows what would change and keeps nothing.")]
pub enum Mode {
    #[default]
    Commit,
    /// Runs the write and rolls it back. Triggers fire, and sequence values are used up.
    DryRun,
}

impl From<bool> for Mode {
    fn from(dry_run: bool) -> Self {
        if dry_run { Self::DryRun } else { Self::Commit }
    }
}

/// The rows of a write, in the form of the built-in tools' results.
#[derive(Debug, Serialize)]
pub struct Written {
    applied: bool,
    dry_run: bool,
    #[serde(flatten)]
    rows: Shown,
}

impl Mode {
    pub fn is_dry_run(self) -> bool {
        self == Self::DryRun
    }

    /// Shows what a write returned. It cannot fail, since an agent would try the write again.
    pub fn report(self, rows: &RowSet) -> Written {
        let rows =
            rows.show().unwrap_or_else(|_| Shown::nothing("The write worked, but its rows are too large to show."));
        Written { applied: !self.is_dry_run(), dry_run: self.is_dry_run(), rows }
    }
}
