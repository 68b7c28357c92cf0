//! Keeps Postgres from working out a view's removed columns, where failing would tell of a masked
//! value.
//!
//! The planner drops an unread item of a view's own select list, unless it is volatile. Nothing else
//! is relied on: a `WITH` may be materialized, and a policy may make any subquery volatile. A view
//! with such an expression anywhere else runs as its [`switched_off`] query.

use std::collections::BTreeSet;

use rowgate_model::catalog::{Id, Routine};

use super::query::{Expr, Shape};
use super::trace::Tracer;
use crate::allowlist;
use crate::parser::mention::item_end;
use crate::parser::syntax;
use crate::splice::Splices;

impl Tracer<'_, '_> {
    /// For an item of the outermost select list that nobody reads.
    pub fn is_skipped(&self, item: &Expr) -> bool {
        let catalog = self.survey.catalog;
        let operators = catalog.operators.iter().flat_map(|it| &it.routines);
        let mut unwritten = operators.chain(catalog.casts.iter().flat_map(|it| &it.routine));
        let is_known_steady = |id: &Id| catalog.routines.get(*id).is_some_and(is_steady);
        self.calls_only_steady(item) && unwritten.all(is_known_steady)
    }

    fn calls_only_steady(&self, expr: &Expr) -> bool {
        let mut parts = Vec::from_iter(&expr.windows);
        match &expr.shape {
            Shape::Choice(branches) => parts.extend(branches.iter().map(|it| &it.expr)),
            Shape::Truth(of) | Shape::Cast(of, _) => parts.push(of),
            Shape::Operator(_, operands) => parts.extend(operands.iter()),
            _ => {}
        }
        for call in &expr.calls {
            parts.extend(
                call.arguments
                    .iter()
                    .chain(&call.order)
                    .chain([&call.filter]),
            );
        }
        let mut routines = expr.calls.iter().flat_map(|call| self.routines(call));
        expr.subqueries.is_empty()
            && expr.tests.is_empty()
            && routines.all(is_steady)
            && super::with_room(|| parts.into_iter().all(|it| self.calls_only_steady(it)))
    }
}

/// Whether it gives one value, and is not volatile.
fn is_steady(routine: &Routine) -> bool {
    let is_stable = match &routine.signature {
        Some(signature) => !signature.volatile,
        None => allowlist::is_harmless(routine) && !allowlist::varies(&routine.name),
    };
    !routine.returns_set && (routine.immutable || is_stable)
}

/// The query, in which each item that starts at one of the `starts` is a null of its own type. The
/// planner folds such a `CASE` before anything in it runs.
pub(super) fn switched_off(sql: &str, starts: &BTreeSet<Option<usize>>) -> Option<String> {
    let (tokens, mut splices) = (syntax::scan(sql).ok()?, Splices::default());
    for start in starts {
        splices.insert((*start)?, "case when false then ".to_owned());
        splices.insert(item_end(&tokens, sql, (*start)?)?, " end".to_owned());
    }
    Some(splices.apply(sql, 0..sql.len())?.0)
}
