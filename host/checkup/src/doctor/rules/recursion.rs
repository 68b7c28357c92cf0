//! Policies that lead back to their own table.
//!
//! Postgres fails in two ways. While it expands subqueries and views, it refuses to meet a table again
//! if the policies for reading it have any subquery, even `(select auth.uid())`. A function starts
//! afresh, so there only a true cycle counts, which overflows the stack.

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use pg_query::protobuf::Token;
use rowgate_policy::Actor;
use rowgate_policy::catalog::{Object, Relation, RelationKind, Routine, RowPolicy};
use rowgate_policy::name::{Name, quote_if_needed};

use super::functions::{PRIVATE_SCHEMA, pinned_path};
use super::policies::{Case, Clause};
use super::{claims, per_row};
use crate::doctor::finding::Finding;
use crate::doctor::rule;
use crate::doctor::site::{covers, read_policies};
use crate::doctor::sql::claims::Claims;
use crate::doctor::sql::edit::{dollar_quoted, replace_tokens};
use crate::doctor::sql::truth::is_always_true;
use crate::doctor::sql::{Expr, Uses};

pub fn check(case: Case<'_, '_>, claims: &Claims<'_>) -> Option<Finding> {
    let search = Search { case, presumes_subquery: false };
    let cycles: Vec<_> =
        case.clauses().filter_map(|(clause, text)| Some((clause, text, search.cycle(clause, text)?))).collect();
    let way = &cycles.first()?.2;
    let what = match way.as_slice() {
        [] => "reads its own table".to_owned(),
        _ => format!("comes back to its own table through {}", way.join(", then ")),
    };
    let mended = |text: &str| claims::mend(case, claims, text).unwrap_or_else(|| text.to_owned());
    let fix = move_into_functions(case, cycles.iter().map(|(clause, text, _)| (*clause, mended(text))));
    Some(case.finding(&rule::RECURSION, &what, fix))
}

/// What must be run before a read policy gains its table's first subquery, lest another policy recurse.
pub fn prepare_for_subquery(case: Case<'_, '_>) -> Vec<String> {
    let others = case.table.policies.iter().filter(|_| covers(case.policy, "SELECT"));
    let fixes = others.map(|policy| Case { policy, ..case }).filter_map(|case| {
        let recurses =
            |presumes_subquery, clause, text| Search { case, presumes_subquery }.cycle(clause, text).is_some();
        let at_risk =
            case.clauses().filter(|(clause, text)| recurses(true, *clause, text) && !recurses(false, *clause, text));
        let at_risk: Vec<_> = at_risk.map(|(clause, text)| (clause, text.to_owned())).collect();
        let note = "-- First, another policy that reads this table would recurse once this one has a subquery.";
        (!at_risk.is_empty()).then(|| format!("{note}\n{}", move_into_functions(case, at_risk)))
    });
    fixes.collect()
}

struct Search<'s, 'a> {
    case: Case<'s, 'a>,
    presumes_subquery: bool,
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Relation(&'a Relation),
    Routine(&'a Routine),
}

#[derive(Clone)]
struct Step {
    /// Whose policies apply: beneath a view, its owner's.
    reader: Actor,
    /// `current_user`, which a security definer function changes.
    user: Actor,
    is_in_function: bool,
    way: Vec<String>,
}

impl<'a> Search<'_, 'a> {
    /// The shortest way from this clause back to its table, for any role that the policy binds.
    fn cycle(&self, clause: Clause, text: &str) -> Option<Vec<String>> {
        let Case { site, table, policy } = self.case;
        let named = policy.roles.iter().filter_map(|role| site.role(role));
        let mut roles = site.subjects(policy).into_iter().cloned().chain(named).filter(|role| site.binds(table, role));
        roles.find_map(|role| {
            let start = Step { reader: role.clone(), user: role, is_in_function: false, way: Vec::new() };
            self.cycle_from(self.uses(policy, text), start, clause)
        })
    }

    fn cycle_from(&self, uses: Uses<'a>, start: Step, clause: Clause) -> Option<Vec<String>> {
        let (mut pending, mut seen) = (VecDeque::from([(uses, start)]), HashSet::new());
        while let Some((Uses { relations, routines }, step)) = pending.pop_front() {
            for place in relations.into_iter().map(Place::Relation).chain(routines.into_iter().map(Place::Routine)) {
                let (id, name) = match place {
                    Place::Relation(table) if table.id == self.case.table.id && self.recurses(&step, clause) => {
                        return Some(step.way);
                    }
                    Place::Relation(table) if table.id == self.case.table.id => continue,
                    Place::Relation(relation) => (relation.id, relation.full_name().to_string()),
                    Place::Routine(routine) => (routine.id, format!("{}()", routine.full_name())),
                };
                let roles = [&step.reader, &step.user].map(|role| role.db_role().to_owned());
                if seen.insert((id, name.clone(), roles, step.is_in_function)) {
                    let mut next = step.clone();
                    next.way.push(name);
                    pending.extend(self.enter(place, next));
                }
            }
        }
        None
    }

    fn enter(&self, place: Place<'a>, mut step: Step) -> Option<(Uses<'a>, Step)> {
        let site = self.case.site;
        let uses = match place {
            Place::Routine(routine) => {
                if routine.security_definer {
                    step.user = site.role(&routine.owner)?;
                }
                (step.reader, step.is_in_function) = (step.user.clone(), true);
                site.library.uses_of(routine)
            }
            Place::Relation(view) if view.kind == RelationKind::View => {
                step.reader = if view.security_invoker { step.user.clone() } else { site.role(&view.owner)? };
                site.library.uses(site.library.view(view))
            }
            Place::Relation(table) if site.binds(table, &step.reader) => {
                let (policies, mut all) = (read_policies(table, &step.reader), Uses::default());
                for policy in &policies {
                    let uses = self.uses(policy, policy.using.as_deref()?);
                    all.relations.extend(uses.relations);
                    all.routines.extend(uses.routines.into_iter().filter(|_| self.is_evaluated(policy, &policies)));
                }
                all
            }
            Place::Relation(_) => return None,
        };
        Some((uses, step))
    }

    /// Whether it fails on reading the policy's own table at this step.
    fn recurses(&self, step: &Step, clause: Clause) -> bool {
        let Case { site, table, policy: own } = self.case;
        let policies = read_policies(table, &step.reader);
        site.binds(table, &step.reader)
            && if step.is_in_function {
                clause == Clause::Using
                    && policies.iter().any(|policy| policy.name == own.name)
                    && self.is_evaluated(own, &policies)
            } else {
                policies.into_iter().any(|policy| self.has_subquery(Case { policy, ..self.case }))
            }
    }

    fn has_subquery(&self, case: Case<'_, '_>) -> bool {
        case.clauses().any(|(_, text)| {
            let tree = case.site.library.condition(text);
            tree.is_some_and(|tree| tree.walk().skip(1).any(|part| matches!(part, Expr::Query(_))))
                || (self.presumes_subquery && per_row::has_repeated_calls(case, text))
        })
    }

    /// The planner drops every permissive policy beside one that is always true.
    fn is_evaluated(&self, policy: &RowPolicy, among: &[&RowPolicy]) -> bool {
        let mut permissive = among.iter().filter(|other| other.permissive).filter_map(|other| other.using.as_deref());
        !policy.permissive || !permissive.any(|clause| is_always_true(&self.case.site.library, clause))
    }

    /// The catalog knows which overloads a policy calls.
    fn uses(&self, policy: &RowPolicy, text: &str) -> Uses<'a> {
        let library = &self.case.site.library;
        let mut uses = library.uses(library.condition(text));
        uses.routines.retain(|routine| policy.routines.contains(&routine.id));
        uses
    }
}

/// Moves each clause into a function of the row, whose owner the policies do not bind.
fn move_into_functions(case: Case<'_, '_>, clauses: impl IntoIterator<Item = (Clause, String)>) -> String {
    let (table, row, path) = (case.table.full_name(), quote_if_needed(&case.table.name), pinned_path(case.site, None));
    let mut sql = format!(
        "-- Run this as a role that bypasses row-level security. The condition's subqueries then see\n\
         -- every row, so check that it does not count on their policies.\n\
         create schema if not exists {PRIVATE_SCHEMA};\n"
    );
    let mut calls = Vec::new();
    for (clause, text) in clauses {
        let function = function_name(&case.policy.name, clause);
        // Inside the function, `current_user` would be its owner.
        let is_user = |token| matches!(token, Token::CurrentUser | Token::CurrentRole | Token::User);
        let condition = replace_tokens(&text, |token, _| is_user(token).then(|| "$2".to_owned()));
        let (parameter, argument) = if condition == text { ("", "") } else { (", name", ", current_user") };
        sql += &format!(
            "create or replace function {function}({table}{parameter}) returns boolean\n  \
             language sql stable security definer set search_path = {path}\n  as {};\n",
            dollar_quoted(&format!(" select {condition} from (select ($1).*) {row} "))
        );
        calls.push((clause, format!("{function}({row}.*{argument})")));
    }
    sql + &case.alter(calls)
}

/// Postgres cuts a name at 63 bytes, so a long one ends in a digest of all of it.
fn function_name(policy: &str, clause: Clause) -> Name {
    const MAX_BYTES: usize = 48;
    let mut name = policy[..policy.floor_char_boundary(MAX_BYTES)].to_owned();
    if name != policy {
        let mut digest = DefaultHasher::new();
        policy.hash(&mut digest);
        name += &format!("_{:08x}", digest.finish() >> 32);
    }
    Name::qualified(PRIVATE_SCHEMA, &(name + if clause == Clause::Using { "_using" } else { "_check" }))
}
