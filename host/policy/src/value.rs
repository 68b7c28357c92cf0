//! Values on their way to and from a database.

use serde::{Deserialize, Serialize};

/// One value, never rounded.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cell {
    Null,
    Boolean(bool),
    /// Digits. In a result, only those that every JSON reader takes without loss.
    Number(String),
    Text(String),
    Json(String),
}

impl Cell {
    /// The value as the database spells it.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Null => None,
            Self::Boolean(true) => Some("true"),
            Self::Boolean(false) => Some("false"),
            Self::Number(text) | Self::Text(text) | Self::Json(text) => Some(text),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub type_name: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowSet {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
    /// True when the database had more rows than these.
    pub truncated: bool,
}
