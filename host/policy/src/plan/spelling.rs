//! Spells approved changes in their engine's dialect, with every value bound.

use super::{Assignment, Change, Source};
use crate::{Bound, Verb};

impl Change<'_> {
    /// `output` stands before `VALUES` or `WHERE`, where SQL Server names the columns to return.
    pub fn statement(&self, output: &str) -> Bound {
        let engine = self.actor.engine();
        let (dialect, table, mut bound) = (engine.dialect(), engine.qualified(self.table), Bound::new(engine));
        let on_conflict = dialect.on_conflict();
        bound.sql = match self.verb {
            Verb::Create if self.values.is_empty() => {
                format!("insert{on_conflict} into {table}{output} {}", dialect.default_values())
            }
            Verb::Create => {
                let columns: Vec<_> = self.values.iter().map(|value| dialect.quote(&value.column)).collect();
                let values: Vec<_> = self.values.iter().map(|value| self.expression(value, &mut bound)).collect();
                format!(
                    "insert{on_conflict} into {table} ({}){output} values ({})",
                    columns.join(", "),
                    values.join(", ")
                )
            }
            Verb::Update | Verb::SoftDelete => {
                let settings = self.settings(&mut bound);
                format!("update{on_conflict} {table} set {settings}{output} where {}", self.condition(&mut bound))
            }
            Verb::Delete => format!("delete from {table}{output} where {}", self.condition(&mut bound)),
        };
        bound
    }

    /// What follows `SET`.
    pub fn settings(&self, bound: &mut Bound) -> String {
        self.equations(self.values, bound).join(", ")
    }

    /// What follows `WHERE`: the key, among the rows that exist for the caller.
    pub fn condition(&self, bound: &mut Bound) -> String {
        let mut conditions = self.equations(self.key, bound);
        conditions.extend(
            self.actor.row_filter(self.table, &mut |column, value| bound.bind(&column.name, &column.value_type, value)),
        );
        conditions.join(" and ")
    }

    fn equations(&self, assignments: &[Assignment], bound: &mut Bound) -> Vec<String> {
        let dialect = bound.engine.dialect();
        assignments
            .iter()
            .map(|each| format!("{} = {}", dialect.quote(&each.column), self.expression(each, bound)))
            .collect()
    }

    fn expression(&self, Assignment { column, value_type, source }: &Assignment, bound: &mut Bound) -> String {
        let dialect = bound.engine.dialect();
        match source {
            Source::Value(cell) => bound.bind(column, value_type, cell.clone()),
            Source::Now => dialect.now(value_type),
            Source::NextNumber => dialect.next_number(&bound.engine.qualified(self.table), &dialect.quote(column)),
        }
    }
}
