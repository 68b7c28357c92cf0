//! SQLite's dialect.

use super::Dialect;
use crate::catalog::ValueType;

pub(super) struct Sqlite;

impl Dialect for Sqlite {
    fn placeholder(&self, _: usize) -> String {
        "?".to_owned()
    }

    fn now(&self, value_type: &ValueType) -> String {
        match value_type {
            ValueType::Date => "date('now')",
            ValueType::Time { .. } => "time('now')",
            _ => "datetime('now')",
        }
        .to_owned()
    }

    fn exact(&self, value_type: &ValueType, expression: &str) -> Option<String> {
        matches!(value_type, ValueType::Text { .. } | ValueType::Other).then(|| format!("{expression} collate binary"))
    }

    fn ilike(&self, column: &str, pattern: &str) -> String {
        format!(r"lower({column}) like lower({pattern}) escape '\'")
    }

    fn order(&self, term: &str, descending: bool, nullable: bool) -> String {
        match (descending, nullable) {
            (false, false) => term.to_owned(),
            (true, false) => format!("{term} desc"),
            (false, true) => format!("{term} nulls last"),
            (true, true) => format!("{term} desc nulls first"),
        }
    }

    fn fence(&self) -> &'static str {
        "limit -1 offset 0"
    }

    fn on_conflict(&self) -> &'static str {
        " or abort"
    }
}
