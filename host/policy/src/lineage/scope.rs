//! What a name in a query may mean: the sources and the variables that are in scope.
//!
//! A name stands for all that it could mean, however the server's own rules would choose.

use std::collections::{HashMap, HashSet};

use rowgate_model::catalog::Relation;

use super::columns::{Columns, Kind, Value};
use super::query::Expr;

#[derive(Default)]
pub(super) struct Scope<'a> {
    pub sources: Vec<InScope<'a>>,
    pub variables: HashMap<String, Columns>,
    pub jsonb_variables: HashSet<String>,
}

pub(super) struct InScope<'a> {
    pub alias: Option<String>,
    pub columns: Columns,
    /// Whether its alias has a list of columns. A table's whole row keeps the table's own names.
    pub is_renamed: bool,
    /// Where it is surely this one.
    pub table: Option<&'a Relation>,
}

impl Scope<'_> {
    /// The source or the variable of that name.
    pub fn row(&self, name: &str) -> Option<Columns> {
        let sources = self.sources_named(name).map(|it| &it.columns);
        let rows = sources.chain(self.variables.get(name));
        rows.cloned().reduce(Columns::or)
    }

    /// Present only where it can mean nothing else, and its columns have these names in it.
    pub fn row_named_by(&self, expr: &Expr) -> Option<Columns> {
        let name = match expr.as_name()? {
            [name] if self.column(name).is_none() => name,
            [name, star] if star == "*" => name,
            _ => return None,
        };
        let is_renamed = self.sources_named(name).any(|it| it.is_renamed);
        self.row(name).filter(|_| !is_renamed)
    }

    pub fn look_up(&self, parts: &[String]) -> Value {
        // `row.name` is the call `name(row)` where there is no such column.
        let field = |pair: &[String]| {
            let row = self.row(&pair[0])?;
            Some(match row.named(&pair[1]) {
                _ if pair[1] == "*" => row.whole(),
                column => column.unwrap_or_else(|| row.whole().into_kind(Kind::Fallible)),
            })
        };
        // A qualifier that is no row's is a block's label, or the alias of a join's keys.
        let bare = || {
            let name = parts.last()?;
            let rows = self.sources_named(name).map(|it| it.columns.whole());
            let variable = self.variables.get(name).map(Columns::single);
            Value::any(rows.chain(variable).chain(self.column(name)))
        };
        let qualified = Value::any(parts.windows(2).filter_map(field));
        qualified.or_else(bare).unwrap_or(Value::Open)
    }

    pub fn has_masked_variable(&self) -> bool {
        self.variables.values().any(|it| it.whole().is_masked())
    }

    /// Whether it is surely a variable or a table's column of that type.
    pub fn is_jsonb(&self, parts: &[String]) -> bool {
        let is_column = |ty: &str| ty == "jsonb";
        self.is_surely(parts, is_column, |name| self.jsonb_variables.contains(name))
    }

    /// Whether all that the name may mean passes: a table's column by its type, a variable by its name.
    pub fn is_surely(
        &self,
        parts: &[String],
        is_column: impl Fn(&str) -> bool,
        is_variable: impl Fn(&str) -> bool,
    ) -> bool {
        let (qualifier, name) = match parts {
            [name] => (None, name),
            [qualifier, name] => (Some(qualifier), name),
            _ => return false,
        };
        let meant = self.sources.iter().filter(|it| {
            (qualifier.is_none() || it.alias.as_ref() == qualifier)
                && it.columns.named(name).is_some()
        });
        let columns = meant.map(|it| {
            let column = it.table.and_then(|table| table.column(name));
            !it.is_renamed && column.is_some_and(|column| is_column(&column.declared_type))
        });
        let variable = self.variables.get_key_value(qualifier.unwrap_or(name));
        let variable = variable.map(|(name, _)| is_variable(name));
        columns.chain(variable).reduce(|a, b| a && b) == Some(true)
    }

    fn sources_named(&self, name: &str) -> impl Iterator<Item = &InScope<'_>> {
        let sources = self.sources.iter();
        sources.filter(move |it| it.alias.as_deref() == Some(name))
    }

    /// Absent if no source can have a column of that name.
    fn column(&self, name: &str) -> Option<Value> {
        Value::any(self.sources.iter().filter_map(|it| it.columns.named(name)))
    }
}
