//! Which rows of a table exist for one caller: those that are not deleted, and within its row scope.

use serde_json::Value;

use crate::catalog::{Attribute, Clause, Relation};
use crate::plan::Purpose;
use crate::resolved::mentions;
use crate::{Actor, Cell};

/// Binds a value for a column, and returns what stands for it in the text.
pub(crate) type Bind<'a> = &'a mut dyn FnMut(&Attribute, Cell) -> String;

impl Actor {
    /// The column that marks the deleted rows of `table`.
    pub(crate) fn marker<'a>(&self, table: &'a Relation) -> Option<&'a Attribute> {
        table.column(self.policy.table(table).soft_delete.as_ref()?)
    }

    /// The indexes that have a masked column, whose order a scan of them would show.
    pub(crate) fn masked_indexes<'a>(&'a self, table: &'a Relation) -> impl Iterator<Item = &'a Clause> {
        let is_masked =
            |index: &&Clause| self.policy.table(table).masked().any(|column| mentions(&index.definition, column));
        table.indexes.iter().filter(is_masked)
    }

    /// The values that a scoped column may have for this caller. A claim that is missing, null,
    /// or no value of the column's type admits none.
    pub(crate) fn scope_of(&self, table: &Relation, column: &Attribute) -> Option<Vec<Cell>> {
        let admitted = |claim: &String| {
            let values = match self.claims().at(claim) {
                Some(Value::Array(values)) => values.as_slice(),
                Some(value) => std::slice::from_ref(value),
                None => &[],
            };
            let scalars = values.iter().filter(|value| value.is_string() || value.is_number() || value.is_boolean());
            let fitted = scalars.filter_map(|value| {
                let cell = column
                    .value_type
                    .coerce(self.engine(), &column.name, &value.clone().into(), Purpose::Compare)
                    .ok()?;
                // The users "07" and "7" are not the same.
                let is_respelled =
                    matches!((value, &cell), (Value::String(text), Cell::Number(digits)) if text != digits);
                (!is_respelled).then_some(cell)
            });
            fitted.collect::<Vec<_>>()
        };
        let claims = self.policy.table(table).scope.iter().filter(|(scoped, _)| *scoped == column.name);
        claims.map(|(_, claim)| admitted(claim)).reduce(|mut both, more| {
            both.retain(|value| more.contains(value));
            both
        })
    }

    /// The condition that keeps the rows that exist for this caller, unless all do.
    pub(crate) fn row_filter(&self, table: &Relation, bind: Bind<'_>) -> Option<String> {
        let dialect = self.engine().dialect();
        let live = self.marker(table).map(|marker| match marker.value_type.is_flag() {
            true => dialect.is_unset(marker),
            false => format!("{} is null", dialect.quote(&marker.name)),
        });
        let scoped =
            table.columns.iter().filter_map(|column| Some(self.is_among(column, &self.scope_of(table, column)?, bind)));
        let conditions: Vec<_> = live.into_iter().chain(scoped).collect();
        (!conditions.is_empty()).then(|| conditions.join(" and "))
    }

    /// The condition that a column has exactly one of these values. The engine's own comparison
    /// stands first, so that an index serves it.
    pub(crate) fn is_among(&self, column: &Attribute, values: &[Cell], bind: Bind<'_>) -> String {
        if values.is_empty() {
            return "1 = 0".to_owned();
        }
        let (dialect, value_type) = (self.engine().dialect(), &column.value_type);
        let mut among = |form: &dyn Fn(String) -> String, subject: String| {
            let operands = values.iter().map(|value| dialect.comparable_value(column, bind(column, value.clone())));
            let bound: Vec<_> = operands.map(form).collect();
            format!("{} in ({})", form(subject), bound.join(", "))
        };
        let name = dialect.quote(&column.name);
        if dialect.exact(value_type, &name).is_none() {
            return among(&|expression| dialect.canonical(value_type, expression), dialect.comparable(column));
        }
        let exact = |expression: String| dialect.exact(value_type, &expression).unwrap_or(expression);
        let indexed = column.sortable.then(|| among(&|expression| expression, name.clone()) + " and ");
        format!("({}{})", indexed.unwrap_or_default(), among(&exact, name))
    }
}
