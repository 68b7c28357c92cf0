//! Views and materialized views that show a table's rows without its policies, at any depth.

use std::collections::{BTreeMap, HashMap, HashSet};

use rowgate_policy::Actor;
use rowgate_policy::catalog::{Id, Object, Relation, RelationKind};

use super::revoke;
use super::tables::may_show_more;
use crate::doctor::finding::{Finding, listed};
use crate::doctor::proof::{Question, Suspicion};
use crate::doctor::rule;
use crate::doctor::site::{Site, may_touch, names, read_policies};

pub fn check<'a>(site: &Site<'a>, view: &'a Relation) -> Option<Suspicion<'a>> {
    let (mut leak, mut roles) = (Leak::default(), Vec::new());
    for caller in site.reaching(view) {
        if let Some(found) = (Search { site, caller, views: HashMap::new() }).leak(view, caller) {
            leak.absorb(found);
            roles.push(caller);
        }
    }
    if roles.is_empty() {
        return None;
    }
    let tables = listed(leak.tables.values().map(|table| table.full_name()));
    let (rule, how) = match view.kind {
        RelationKind::MaterializedView => (&rule::MATERIALIZED_VIEW, format!("holds a copy of rows of {tables}")),
        _ if !view.security_invoker && leak.culprits.len() == 1 => {
            (&rule::VIEW, format!("reads {tables} with its owner's rights"))
        }
        _ => {
            let others = leak.culprits.values().filter(|other| other.id != view.id).map(|other| other.full_name());
            (&rule::VIEW, format!("reads {tables} by way of {}", listed(others)))
        }
    };
    let facts = format!("It {how}, and is open to {}.", names(roles));
    let fix = Vec::from_iter(leak.culprits.values().filter_map(|culprit| fix(site, culprit))).join("\n");
    let question = Question::View { view, tables: leak.tables.into_values().collect() };
    Some(Suspicion { finding: Finding::new(rule, view.full_name(), facts, fix), question: Some(question) })
}

fn fix(site: &Site<'_>, culprit: &Relation) -> Option<String> {
    match culprit.kind {
        RelationKind::View => Some(format!("alter view {} set (security_invoker = true);", culprit.full_name())),
        _ if site.api.iter().any(|role| may_touch(role, culprit)) => revoke::close(site, culprit),
        _ => None,
    }
}

#[derive(Clone, Default)]
struct Leak<'a> {
    /// The tables whose policies are skipped.
    tables: BTreeMap<Id, &'a Relation>,
    /// What skips them.
    culprits: BTreeMap<Id, &'a Relation>,
}

impl<'a> Leak<'a> {
    fn of(tables: impl IntoIterator<Item = &'a Relation>) -> Option<Self> {
        let tables = BTreeMap::from_iter(tables.into_iter().map(|table| (table.id, table)));
        (!tables.is_empty()).then_some(Self { tables, culprits: BTreeMap::new() })
    }

    fn through(mut self, culprit: &'a Relation) -> Self {
        self.culprits.insert(culprit.id, culprit);
        self
    }

    fn absorb(&mut self, other: Self) {
        self.tables.extend(other.tables);
        self.culprits.extend(other.culprits);
    }
}

struct Search<'s, 'a> {
    site: &'s Site<'a>,
    caller: &'s Actor,
    /// A view's verdict does not depend on what is above it.
    views: HashMap<Id, Option<Leak<'a>>>,
}

impl<'a> Search<'_, 'a> {
    /// What the caller gets when `reader` reads `relation` for them.
    fn leak(&mut self, relation: &'a Relation, reader: &Actor) -> Option<Leak<'a>> {
        let is_caller = reader.db_role() == self.caller.db_role();
        match relation.kind {
            _ if is_caller && !may_touch(reader, relation) => None,
            RelationKind::MaterializedView => Some(Leak::of(self.copied_by(relation))?.through(relation)),
            RelationKind::View => self.view(relation),
            _ if relation.rls || is_users(relation) => {
                let is_bound = self.site.binds(relation, reader)
                    && !may_show_more(&read_policies(relation, reader), &read_policies(relation, self.caller));
                Leak::of((!is_caller && !is_bound).then_some(relation))
            }
            _ => Some(Leak::of(self.guard_of(relation))?.through(relation)),
        }
    }

    /// A `security_invoker` view reads as the caller even beneath a view that does not.
    fn view(&mut self, view: &'a Relation) -> Option<Leak<'a>> {
        if let Some(known) = self.views.get(&view.id) {
            return known.clone();
        }
        self.views.insert(view.id, None);
        let reader = if view.security_invoker { self.caller.clone() } else { self.site.role(&view.owner)? };
        let catalog = self.site.catalog;
        let beneath = view.reads.iter().filter_map(|read| catalog.relations.get(read.relation));
        let leak = beneath.filter_map(|relation| self.leak(relation, &reader)).reduce(|mut all, next| {
            all.absorb(next);
            all
        });
        let leak = leak.map(|leak| if view.security_invoker { leak } else { leak.through(view) });
        self.views.insert(view.id, leak.clone());
        leak
    }

    /// The guarded tables that a materialized view is filled from, also through functions.
    fn copied_by(&self, copy: &'a Relation) -> Vec<&'a Relation> {
        let library = &self.site.library;
        let (mut found, mut pending) = (Vec::new(), vec![library.uses(library.view(copy))]);
        let (mut relations, mut routines) = (HashSet::new(), HashSet::new());
        while let Some(uses) = pending.pop() {
            for relation in uses.relations.into_iter().filter(|relation| relations.insert(relation.id)) {
                found.extend(self.guard_of(relation));
                pending.push(library.uses(library.view(relation)));
            }
            let called = uses.routines.into_iter().filter(|routine| routines.insert(routine.id));
            pending.extend(called.map(|routine| library.uses_of(routine)));
        }
        found
    }

    /// The table whose row-level security is meant for the rows of this one: itself, a parent or a child.
    fn guard_of(&self, table: &'a Relation) -> Option<&'a Relation> {
        let catalog = self.site.catalog;
        let own = (table.rls || is_users(table)).then_some(table);
        own.or_else(|| catalog.ancestors(table).into_iter().rfind(|parent| parent.rls))
            .or_else(|| catalog.descendants(table).into_iter().find(|child| child.rls))
    }
}

/// Supabase guards it, though a stand-in for Supabase may not.
fn is_users(table: &Relation) -> bool {
    (table.schema.as_str(), table.name.as_str()) == ("auth", "users")
}
