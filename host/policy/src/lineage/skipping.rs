//! Keeps Postgres from working out a view's removed columns, where failing would tell of a masked
//! value.
//!
//! The planner drops an unread item of a view's own select list, unless it is volatile. Nothing else
//! is relied on, since a `WITH` may be materialized and a `UNION` keeps its columns. A view with such
//! an expression anywhere else runs as a query in which they are [switched off](FallibleItems).

use std::collections::BTreeSet;

use rowgate_model::catalog::{Catalog, Relation, Routine};

use super::query::Expr;
use crate::allowlist;
use crate::parser::mention::PrintedItem;
use crate::parser::{definition, syntax};
use crate::splice::Splices;

/// What an item of a select list has in it.
#[derive(Default)]
pub(super) struct ItemFacts {
    pub may_be_volatile: bool,
    /// Whether it calls a function that returns a set.
    pub makes_rows: bool,
}

/// The items of a query's select lists that a masked value could make fail.
#[derive(Default)]
pub(super) struct FallibleItems {
    starts: BTreeSet<usize>,
    /// Whether one cannot be switched off: it makes rows, or is part of `VALUES`.
    pub has_fixed: bool,
}

impl FallibleItems {
    pub fn add(&mut self, item: &Expr, facts: &ItemFacts) {
        match item.start.filter(|_| !facts.makes_rows) {
            Some(start) => self.starts.extend([start]),
            None => self.has_fixed = true,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty() && !self.has_fixed
    }

    /// The query, in which each is a null of its own type. The planner folds such a `CASE` before
    /// anything in it runs.
    pub fn switched_off(&self, sql: &str) -> Option<String> {
        let (tokens, mut splices) = (syntax::scan(sql).ok()?, Splices::default());
        for start in &self.starts {
            let item = PrintedItem::at(*start, &tokens, sql)?;
            splices.insert(*start, "case when false then ".to_owned());
            splices.insert(item.end, format!(" end{}", item.sized_cast));
        }
        Some(splices.apply(sql, 0..sql.len())?.0).filter(|_| !self.has_fixed)
    }
}

/// For an item of the outermost select list that nobody reads.
pub(super) fn is_skipped(item: &ItemFacts, view: &Relation, catalog: &Catalog) -> bool {
    let Some(Ok(uses)) = view.definition.as_ref().map(definition::as_queries) else {
        return false;
    };
    // The functions behind its operators and casts are named nowhere in it.
    let operators = uses.operators.iter();
    let operators = operators.flat_map(|it| catalog.operators.named(&it.name.name));
    let casts = catalog.casts.iter().flat_map(|it| &it.routine);
    let mut unnamed = operators
        .flat_map(|it| &it.routines)
        .chain(casts.filter(|id| view.routines.contains(id)));
    !item.may_be_volatile && unnamed.all(|id| catalog.routines.get(*id).is_some_and(is_steady))
}

/// Whether it gives one value, and is not volatile.
pub(super) fn is_steady(routine: &Routine) -> bool {
    let is_stable = match &routine.signature {
        Some(signature) => !signature.volatile,
        None => allowlist::is_harmless(routine) && !allowlist::varies(&routine.name),
    };
    !routine.returns_set && (routine.immutable || is_stable)
}

/// Whether the `view` reads it with no query and no policy added, either of which could be volatile.
pub(super) fn is_bare(table: &Relation, view: &Relation) -> bool {
    let reads_as_owner = !view.security_invoker && view.owner == table.owner;
    table.is_table() && (!table.rls || (reads_as_owner && !table.rls_forced))
}
