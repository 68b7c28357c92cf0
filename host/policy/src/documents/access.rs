//! Describes who may read a table: its policies, its grants, and the functions behind them.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::compact;
use crate::catalog::{Object, Relation, Routine, RowPolicy};
use crate::{Actor, Result};

impl Actor {
    pub fn describe_access(&self, names: &[String]) -> Result<Value> {
        let mut seen = HashSet::new();
        let mut tables = names.iter().map(|name| self.table(name)).collect::<Result<Vec<_>>>()?;
        // The policies that shape a view are those of the tables beneath it.
        let views =
            tables.iter().filter(|table| table.definition.is_some()).filter_map(|view| self.judge_whole(view).ok());
        let beneath: Vec<_> = views.flatten().collect();
        tables.extend(
            beneath.into_iter().filter_map(|id| self.policy.catalog.relations.get(id)).filter(|table| self.sees(table)),
        );
        tables.retain(|table| seen.insert(table.id));
        let functions = self.functions_behind(&tables).into_iter().map(|routine| {
            compact(json!({
                "name": self.policy.shown(&routine.full_name().to_string(), None),
                "arguments": self.policy.shown(&routine.arguments, None),
                "security_definer": routine.security_definer,
                "body": routine.source().map(|body| self.policy.shown(body, None)),
            }))
        });
        Ok(json!({
            "tables": tables.iter().map(|table| self.access(table)).collect::<Value>(),
            "functions": functions.collect::<Value>(),
        }))
    }

    fn access(&self, table: &Relation) -> Value {
        let mut grants = BTreeMap::<_, Vec<_>>::new();
        let is_masked = |column: &String| self.policy.table(table).masks(column);
        for grant in table.privileges.iter().filter(|grant| !grant.column.as_ref().is_some_and(is_masked)) {
            let columns = grant.column.as_ref().map(|column| format!(" ({column})")).unwrap_or_default();
            grants.entry(&grant.role).or_default().push(format!("{}{columns}", grant.privilege));
        }
        json!({
            "table": self.name_for(table),
            "rls": self.limits_rows(table),
            "forced": table.rls_forced,
            "policies": table.policies.iter().map(|policy| self.row_policy(table, policy)).chain(self.scope_policy(table)).collect::<Value>(),
            "grants": grants,
        })
    }

    /// Whether the database's row-level security, or a row scope, picks its rows by user.
    pub(super) fn limits_rows(&self, table: &Relation) -> bool {
        table.rls || !self.policy.table(table).scope.is_empty()
    }

    /// A row scope in the form of the restrictive policy that it amounts to.
    pub(super) fn scope_policy(&self, table: &Relation) -> Option<Value> {
        let scope = self.policy.table(table).scope.iter();
        let condition = scope
            .map(|(column, claim)| format!("{column} = claim('{claim}')"))
            .reduce(|a, b| format!("{a} and {b}"))?;
        let condition = self.screened(table, Some(&condition));
        Some(json!({
            "name": "row_scope",
            "command": "ALL",
            "permissive": false,
            "roles": ["public"],
            "applies": true,
            "using": condition,
            "with_check": condition,
        }))
    }

    pub(super) fn applies(&self, table: &Relation, policy: &RowPolicy) -> bool {
        table.rls && self.is_subject_to(policy)
    }

    pub(super) fn row_policy(&self, table: &Relation, policy: &RowPolicy) -> Value {
        compact(json!({
            "name": self.screened(table, Some(&policy.name)),
            "command": policy.command,
            "permissive": policy.permissive,
            "roles": policy.roles,
            "applies": self.applies(table, policy),
            "using": self.screened(table, policy.using.as_deref()),
            "with_check": self.screened(table, policy.with_check.as_deref()),
        }))
    }

    /// The functions that the policies of these tables call, directly or through each other.
    fn functions_behind(&self, tables: &[&Relation]) -> Vec<&Routine> {
        let called = tables.iter().flat_map(|table| &table.policies).flat_map(|policy| &policy.routines);
        let mut pending: Vec<_> = called.filter_map(|id| self.policy.catalog.routines.get(*id)).collect();
        let mut found = BTreeMap::new();
        while let Some(routine) = pending.pop() {
            if found.insert((&routine.schema, &routine.name, routine.id), routine).is_none() {
                pending.extend(self.callees(routine));
            }
        }
        found.into_values().collect()
    }
}
