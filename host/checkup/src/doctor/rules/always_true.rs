//! Permissive write policies that admit every row.

use rowgate_policy::Actor;
use rowgate_policy::catalog::{Object, RowPolicy};
use rowgate_policy::name::quote_if_needed;

use super::policies::{Case, Clause};
use crate::doctor::finding::{Finding, listed};
use crate::doctor::rule;
use crate::doctor::site::{applies, covers, names};
use crate::doctor::sql::truth::is_always_true;

const WRITES: [&str; 3] = ["INSERT", "UPDATE", "DELETE"];

pub fn check(case: Case<'_, '_>) -> Option<Finding> {
    let Case { site, policy, .. } = case;
    if !policy.permissive || policy.command == "SELECT" {
        return None;
    }
    let roles = site.subjects(policy);
    let (open, sound): (Vec<_>, Vec<_>) = case.clauses().partition(|(_, text)| is_always_true(&site.library, text));
    if roles.is_empty() || open.is_empty() {
        return None;
    }
    let (note, condition) = match (sound.first(), owner_column(case)) {
        (Some((_, text)), _) => ("This holds both clauses to the same condition.", (*text).to_owned()),
        (None, Some(owner)) => ("This keeps each user to their own rows.", format!("{owner} = (select auth.uid())")),
        (None, None) => ("This closes it. Put the condition that was meant in place of `false`.", "false".to_owned()),
    };
    let reads = if policy.command == "ALL" && open.iter().any(|(clause, _)| *clause == Clause::Using) {
        "\n-- It narrows reads too: to keep them open, add a policy for SELECT."
    } else {
        ""
    };
    let fix = format!("-- {note}{reads}\n{}", case.alter(open.iter().map(|(clause, _)| (*clause, condition.clone()))));
    let clauses = listed(open.iter().map(|(clause, _)| format!("`{}`", clause.keyword())));
    let what = format!("for {} is always true in {clauses}, for {}", policy.command, names(roles.iter().copied()));
    let mut finding = case.finding(&rule::ALWAYS_TRUE, &what, fix);
    let mut writes = WRITES.iter().filter(|command| covers(policy, command));
    if writes.all(|command| roles.iter().all(|role| is_narrowed(case, role, command))) {
        finding.soften("Only a restrictive policy keeps users' rows apart.");
    }
    Some(finding)
}

/// Whether a restrictive policy looks at each row that this command finds or leaves.
fn is_narrowed(case: Case<'_, '_>, role: &Actor, command: &str) -> bool {
    let library = &case.site.library;
    let tests_row = |clause: Option<&String>| {
        let tree = clause.filter(|text| !is_always_true(library, text)).and_then(|text| library.condition(text));
        tree.is_some_and(|tree| tree.columns().any(|name| case.table.column(name).is_some()))
    };
    let narrows = |policy: &RowPolicy| {
        (command == "INSERT" || tests_row(policy.using.as_ref()))
            && (command == "DELETE" || tests_row(policy.with_check.as_ref().or(policy.using.as_ref())))
    };
    let mut policies = case.table.policies.iter();
    policies.any(|policy| !policy.permissive && covers(policy, command) && applies(policy, role) && narrows(policy))
}

/// The one column that refers to `auth.users`, if the table has just one.
fn owner_column(case: Case<'_, '_>) -> Option<String> {
    let users = case.site.catalog.relations.named("users").find(|table| table.schema() == "auth")?;
    let keys =
        case.table.foreign_keys.iter().filter(|key| key.references == users.id && key.referenced_columns == ["id"]);
    match keys.flat_map(|key| &key.columns).collect::<Vec<_>>()[..] {
        [column] if case.site.is_supabase() => Some(quote_if_needed(column)),
        _ => None,
    }
}
