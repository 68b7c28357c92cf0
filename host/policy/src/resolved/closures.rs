//! Tells the operator what the rules close without naming it.

use std::collections::HashMap;

use rowgate_model::catalog::{Id, Object, Origin, Relation, RelationKind, Routine};
use serde::Serialize;

use super::{Policy, Visibility};
use crate::footprint::{Footprint, Path};
use crate::lineage::result_columns;
use crate::parser::definition;
use crate::parser::uses::Uses;

/// A view or a function that a mask, a row scope or a hidden table has closed. It names what the
/// policy hides, so no agent is given it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Closure {
    pub kind: &'static str,
    pub name: String,
    /// It begins with "it".
    pub why: String,
}

impl std::fmt::Display for Closure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the {} {} is closed: {}", self.kind, self.name, self.why)
    }
}

impl Policy {
    /// Only what an agent could otherwise have used.
    pub fn closures(&self) -> Vec<Closure> {
        let for_rows = self.closed_for_rows();
        let views = self.catalog.relations.iter().filter_map(|view| {
            let why = self.why_view_is_closed(view, &for_rows)?;
            Some(Closure {
                kind: "view",
                name: view.full_name().to_string(),
                why,
            })
        });
        let functions = self.catalog.routines.iter().filter_map(|routine| {
            let is_offered =
                self.lists(routine) || self.struck(routine) || self.opens_schema(&routine.schema);
            let why = for_rows
                .get(&routine.id)
                .cloned()
                .or_else(|| self.closed_for_masks(routine));
            Some(Closure {
                kind: "function",
                name: routine.full_name().to_string(),
                why: why.filter(|_| is_offered)?,
            })
        });
        let mut closures = Vec::from_iter(views.chain(functions));
        closures.sort();
        closures.dedup();
        closures
    }

    fn why_view_is_closed(
        &self,
        view: &Relation,
        functions: &HashMap<Id, String>,
    ) -> Option<String> {
        let policy = Some(self.table(view)).filter(|it| !it.is_unexposed && !view.is_table())?;
        if policy.visibility != Visibility::Shown {
            return policy.closed_because.clone();
        }
        if policy.has_filter_beneath
            && (view.kind != RelationKind::View || self.catalog.engine.grammar().is_none())
        {
            return Some(
                "it reads filtered rows, and the filter cannot be put inside it".to_owned(),
            );
        }
        let called = view.routines.iter().find(|id| functions.contains_key(id))?;
        Some(calls_closed(self.catalog.routines.get(*called)?))
    }

    /// The functions that a hidden table or a filter has closed, with the reasons.
    fn closed_for_rows(&self) -> HashMap<Id, String> {
        let struck = self
            .routines
            .struck
            .iter()
            .filter(|(id, _)| !self.composed.inlined.contains(id));
        let mut closed = HashMap::from_iter(struck.map(|(id, why)| (*id, why.clone())));
        if !self.restricts_anything() || !self.catalog.engine.is_postgres() {
            return closed;
        }
        let is_judged = |it: &&Routine| {
            it.origin == Origin::Application
                && !it.security_definer
                && !it.is_trigger
                && !self.lists(it)
        };
        let judged = self.catalog.routines.iter().filter(is_judged);
        let mut open =
            Vec::from_iter(judged.filter_map(|it| Some((it, definition::of_body(it).ok()?))));
        let mut before = None;
        while before.replace(open.len()) != Some(open.len()) {
            open.retain(|(routine, uses)| {
                let why = self.obstacle_in(routine, uses, &closed);
                why.map(|why| closed.entry(routine.id).or_insert(why))
                    .is_none()
            });
        }
        closed
    }

    fn obstacle_in(
        &self,
        routine: &Routine,
        uses: &Uses,
        closed: &HashMap<Id, String>,
    ) -> Option<String> {
        let is_inlined = self.inlines(routine);
        let in_table = |table: &Relation| {
            let (policy, name) = (self.table(table), table.full_name());
            match policy.visibility {
                Visibility::Hidden if policy.is_hidden_by_name => Some(format!("it reads {name}, which is hidden")),
                Visibility::Revealing(_) => Some(format!("it reads {name}, which is closed")),
                _ => (policy.is_filtered() && !is_inlined)
                    .then(|| format!("it reads {name}, whose rows can be filtered only in a function that is one query with plain arguments")),
            }
        };
        let (tables, callees) = Path::of(routine).meant_by(&self.catalog, uses);
        tables.into_iter().find_map(in_table).or_else(|| {
            callees
                .into_iter()
                .find(|it| closed.contains_key(&it.id) || (self.inlines(it) && !is_inlined))
                .map(calls_closed)
        })
    }

    fn closed_for_masks(&self, routine: &Routine) -> Option<String> {
        let flow = self.flow_of(routine)?;
        let may_pass = !routine.security_definer || self.helper(routine).is_some();
        let would_pass =
            self.lists(routine) || (may_pass && !Footprint::of(routine, &self.catalog).has_effects);
        let count = result_columns(routine, &self.catalog).map_or(0, |columns| columns.len());
        Some(flow.obstacle_for(count).filter(|_| would_pass)?.to_string())
    }
}

fn calls_closed(callee: &Routine) -> String {
    format!(
        "it calls {}, which reads what the policy keeps back",
        callee.full_name()
    )
}
