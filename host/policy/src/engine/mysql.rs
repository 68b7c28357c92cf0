//! The dialect of MySQL and MariaDB.

use super::Dialect;
use crate::catalog::ValueType;

pub(super) struct MySql;

impl Dialect for MySql {
    fn quote(&self, identifier: &str) -> String {
        format!("`{}`", identifier.replace('`', "``"))
    }

    fn placeholder(&self, _: usize) -> String {
        "?".to_owned()
    }

    fn now(&self, _: &ValueType) -> String {
        "now()".to_owned()
    }

    fn exact(&self, value_type: &ValueType, expression: &str) -> Option<String> {
        matches!(value_type, ValueType::Text { .. })
            .then(|| format!("cast(convert({expression} using utf8mb4) as binary)"))
    }

    fn ilike(&self, column: &str, pattern: &str) -> String {
        format!("lower(convert({column} using utf8mb4)) collate utf8mb4_bin like lower({pattern})")
    }

    fn order(&self, term: &str, descending: bool, nullable: bool) -> String {
        let direction = if descending { " desc" } else { "" };
        if nullable { format!("({term}) is null{direction}, {term}{direction}") } else { format!("{term}{direction}") }
    }

    fn fence(&self) -> &'static str {
        "limit 9223372036854775807"
    }

    fn default_values(&self) -> &'static str {
        "() values ()"
    }

    /// An `INSERT` may read its own table only through a derived one.
    fn next_number(&self, table: &str, column: &str) -> String {
        format!("(select n from (select coalesce(max({column}), 0) + 1 as n from {table}) highest)")
    }
}
