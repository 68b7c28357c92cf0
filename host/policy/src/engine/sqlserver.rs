//! SQL Server's dialect.

use super::Dialect;
use crate::catalog::ValueType;

pub(super) struct SqlServer;

impl Dialect for SqlServer {
    fn quote(&self, identifier: &str) -> String {
        format!("[{}]", identifier.replace(']', "]]"))
    }

    fn placeholder(&self, number: usize) -> String {
        format!("@P{number}")
    }

    fn now(&self, _: &ValueType) -> String {
        "sysdatetimeoffset()".to_owned()
    }

    fn ilike(&self, column: &str, pattern: &str) -> String {
        format!(r"lower({column}) like lower({pattern}) escape '\'")
    }

    fn order(&self, term: &str, descending: bool, nullable: bool) -> String {
        let direction = if descending { " desc" } else { "" };
        let nulls =
            if nullable { format!("case when {term} is null then 1 else 0 end{direction}, ") } else { String::new() };
        format!("{nulls}{term}{direction}")
    }

    fn page(&self, is_ordered: bool, limit: u64, offset: u32) -> String {
        let order = if is_ordered { "" } else { "order by (select null) " };
        format!("{order}offset {offset} rows fetch next {limit} rows only")
    }

    /// No caller's own conditions run on this engine.
    fn fence(&self) -> &'static str {
        ""
    }
}
