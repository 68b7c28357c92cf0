//! Takes each policy through the rules for policies.

use rowgate_policy::catalog::{Object, Relation, RowPolicy};
use rowgate_policy::name::quote_if_needed;

use super::{always_true, claims, per_row, recursion, ungranted};
use crate::doctor::finding::Finding;
use crate::doctor::rule::{self, Rule};
use crate::doctor::site::covers;
use crate::doctor::sql::claims::Claims;
use crate::doctor::{Level, Site};

/// Supabase's tables whose policies are written by the application.
const LENT: [(&str, &str); 3] = [("storage", "objects"), ("storage", "buckets"), ("realtime", "messages")];

pub fn check(site: &Site<'_>) -> Vec<Finding> {
    let (claims, mut findings) = (Claims::new(&site.library), Vec::new());
    for table in site.catalog.relations.iter() {
        let is_own = site.is_applications(table);
        if !is_own && !LENT.contains(&(&table.schema, &table.name)) {
            continue;
        }
        for policy in &table.policies {
            let case = Case { site, table, policy };
            // Both are fixed by moving the condition into a function.
            let failure = recursion::check(case, &claims).or_else(|| ungranted::check(case, &claims));
            let faults = [claims::editable(case, &claims), failure, always_true::check(case)];
            let mut found: Vec<_> = faults.into_iter().flatten().collect();
            // Its fix restates the policy, and so would undo theirs.
            if found.is_empty() {
                found.extend(per_row::check(case));
            }
            found.extend(
                [claims::missing(case, &claims), without_condition(case), unreadable(case)].into_iter().flatten(),
            );
            findings.extend(found.into_iter().filter(|finding| is_own || finding.level == Level::Error));
        }
    }
    findings
}

/// One policy, where it stands.
#[derive(Clone, Copy)]
pub struct Case<'s, 'a> {
    pub site: &'s Site<'a>,
    pub table: &'a Relation,
    pub policy: &'a RowPolicy,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clause {
    Using,
    Check,
}

impl Clause {
    pub const BOTH: [Self; 2] = [Self::Using, Self::Check];

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Using => "using",
            Self::Check => "with check",
        }
    }
}

/// The clause that decides a `command` in the role of `clause`, if that command has such a one.
pub fn deciding<'a>(policy: &'a RowPolicy, command: &str, clause: Clause) -> Option<(Clause, &'a str)> {
    let using = policy.using.as_deref().map(|text| (Clause::Using, text));
    match (clause, command) {
        _ if !covers(policy, command) => None,
        (Clause::Using, "INSERT") | (Clause::Check, "SELECT" | "DELETE") => None,
        (Clause::Using, _) => using,
        (Clause::Check, _) => policy.with_check.as_deref().map(|text| (Clause::Check, text)).or(using),
    }
}

impl<'a> Case<'_, 'a> {
    pub fn clauses(self) -> impl Iterator<Item = (Clause, &'a str)> {
        let both = [(Clause::Using, &self.policy.using), (Clause::Check, &self.policy.with_check)];
        both.into_iter().filter_map(|(clause, text)| Some((clause, text.as_deref()?)))
    }

    /// `what` goes on from "The policy NAME".
    pub fn finding(self, rule: &'static Rule, what: &str, fix: String) -> Finding {
        let facts = format!("The policy {} {what}.", quote_if_needed(&self.policy.name));
        Finding::new(rule, self.table.full_name(), facts, fix)
    }

    pub fn alter(self, clauses: impl IntoIterator<Item = (Clause, String)>) -> String {
        let clauses = clauses.into_iter().map(|(clause, text)| format!("\n  {} ({text})", clause.keyword()));
        format!("alter policy {}{};", self.target(), String::from_iter(clauses))
    }

    pub fn target(self) -> String {
        format!("{} on {}", quote_if_needed(&self.policy.name), self.table.full_name())
    }
}

/// A missing `WITH CHECK` falls back on `USING`, and a missing `USING` on nothing.
fn without_condition(case: Case<'_, '_>) -> Option<Finding> {
    let RowPolicy { command, using, with_check, .. } = case.policy;
    let lacked = match command.as_str() {
        "INSERT" | "ALL" if with_check.is_some() => return None,
        _ if using.is_some() => return None,
        "INSERT" => Clause::Check,
        _ => Clause::Using,
    };
    let fix = format!(
        "-- This keeps what it does today. Put the condition that was meant in its place.\n{}",
        case.alter([(lacked, (!case.policy.permissive).to_string())])
    );
    Some(case.finding(&rule::NO_CONDITION, &format!("for {command} has no `{}` clause", lacked.keyword()), fix))
}

fn unreadable(case: Case<'_, '_>) -> Option<Finding> {
    let unread = case.clauses().filter(|(_, text)| case.site.library.condition(text).is_none());
    let closed: Vec<_> = unread.map(|(clause, _)| (clause, "false".to_owned())).collect();
    closed.first()?;
    let fix = format!("-- This closes it. Put a flatter condition in place of `false`.\n{}", case.alter(closed));
    Some(case.finding(&rule::UNREADABLE, "is nested too deeply to be read", fix))
}
