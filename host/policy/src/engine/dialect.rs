//! What differs between engines in the statements that the host writes.
//!
//! One plan gives the same rows on each: nulls sort last, and text is told apart by its exact characters.

use crate::catalog::{Attribute, ValueType};

pub trait Dialect: Sync {
    fn quote(&self, identifier: &str) -> String {
        crate::name::quote(identifier)
    }

    /// Counted from 1.
    fn placeholder(&self, number: usize) -> String;

    /// A bound cell as a value of that type. It uses the placeholder once.
    fn operand(&self, _: &ValueType, placeholder: String) -> String {
        placeholder
    }

    /// The current time, for a column of that type.
    fn now(&self, value_type: &ValueType) -> String;

    /// A column in a form that the driver can read without loss.
    fn shown(&self, column: &Attribute) -> String {
        self.quote(&column.name)
    }

    /// A column, with its value unchanged, in a form that can be compared, sorted and grouped.
    fn comparable(&self, column: &Attribute) -> String {
        self.quote(&column.name)
    }

    /// A bound value for that column, in the form that [`Self::comparable`] gives the column.
    fn comparable_value(&self, _: &Attribute, operand: String) -> String {
        operand
    }

    /// What `GROUP BY` needs, so that only equal values of a column share a group.
    fn groups(&self, column: &Attribute) -> Vec<String> {
        vec![self.comparable(column)]
    }

    /// What both sides of a filter, and a sort, go by, where one value has several spellings.
    fn canonical(&self, _: &ValueType, expression: String) -> String {
        expression
    }

    /// Where the engine's own `=` may overlook case, accents or spaces: a form that it compares exactly.
    fn exact(&self, _: &ValueType, _expression: &str) -> Option<String> {
        None
    }

    /// `%` and `_` are wildcards, and `\` escapes.
    fn ilike(&self, column: &str, pattern: &str) -> String;

    /// `function` is `count`, `sum`, `avg`, `min` or `max`. Only `count` comes without a column.
    fn aggregate(&self, function: &str, column: Option<&Attribute>) -> String {
        format!("{function}({})", column.map_or("*".to_owned(), |column| self.quote(&column.name)))
    }

    /// The result of that `call`, in the form that Postgres gives it.
    fn shown_aggregate(&self, _function: &str, _: Option<&Attribute>, call: String) -> String {
        call
    }

    /// An item of `ORDER BY`, under which null is the greatest value.
    fn order(&self, term: &str, descending: bool, nullable: bool) -> String;

    /// What ends a `SELECT`.
    fn page(&self, _is_ordered: bool, limit: u64, offset: u32) -> String {
        format!("limit {limit} offset {offset}")
    }

    /// What ends a subquery so that the planner moves no condition into it.
    fn fence(&self) -> &'static str;

    /// The condition that a boolean or a flag is not set.
    fn is_unset(&self, column: &Attribute) -> String {
        format!("coalesce({}, 0) = 0", self.quote(&column.name))
    }

    /// What follows `insert` and `update`, so that a conflict is an error whatever the table says.
    fn on_conflict(&self) -> &'static str {
        ""
    }

    /// What follows the table in an `INSERT` without values.
    fn default_values(&self) -> &'static str {
        "default values"
    }

    fn next_number(&self, table: &str, column: &str) -> String {
        format!("(select coalesce(max({column}), 0) + 1 from {table})")
    }
}
