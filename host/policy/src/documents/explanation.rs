//! Explains a result: its size, its plan, and the policies that shaped it.
//!
//! The plan is rebuilt from an allowlist, because estimates, timings and the counts of inner
//! nodes all tell of rows that the caller may not see.

use serde_json::{Map, Value, json};

use super::compact;
use crate::catalog::Relation;
use crate::{Actor, Approved};

/// The keys of an `EXPLAIN` node that are kept, and their names here.
const KEPT: &[(&str, &str)] = &[
    ("Node Type", "node"),
    ("Join Type", "join"),
    ("Subplan Name", "subplan"),
    ("Relation Name", "relation"),
    ("CTE Name", "cte"),
    ("Function Name", "function"),
    ("Index Name", "index"),
    ("Index Cond", "index_condition"),
    ("Recheck Cond", "recheck_condition"),
    ("Hash Cond", "hash_condition"),
    ("Merge Cond", "merge_condition"),
    ("Join Filter", "join_filter"),
    ("One-Time Filter", "one_time_filter"),
    ("Filter", "filter"),
    ("Sort Key", "sort_key"),
    ("Group Key", "group_key"),
];

impl Approved {
    /// Takes the top node of Postgres's `EXPLAIN (ANALYZE, FORMAT JSON)`. Other drivers use its keys.
    pub fn explanation(&self, top: &Value) -> Value {
        let actor = self.actor();
        // Postgres 18 prints counts with decimals.
        let row_count = top["Actual Rows"].as_f64().unwrap_or_default() as u64;
        let mut plan = actor.plan_node(top);
        plan["actual_rows"] = row_count.into();
        let tables: Value = self.tables().map(|table| actor.policies_on_reading(table)).collect();
        json!({"role": actor.db_role(), "row_count": row_count, "tables": tables, "plan": plan})
    }
}

impl Actor {
    fn plan_node(&self, node: &Value) -> Value {
        let (mut kept, relation) = (Map::new(), node["Relation Name"].as_str());
        for (theirs, ours) in KEPT {
            let text = match &node[theirs] {
                Value::String(text) => text.clone(),
                Value::Array(keys) => keys.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "),
                _ => continue,
            };
            kept.insert((*ours).to_owned(), self.policy.shown(&text, relation).into());
        }
        // A policy may read a hidden table, whose columns and indexes its node would name.
        if relation.is_some_and(|name| self.policy.mentions_secret(name, None)) {
            kept.retain(|key, _| key == "node" || key == "relation");
        } else if let Some(inputs) = node["Plans"].as_array() {
            kept.insert("inputs".to_owned(), inputs.iter().map(|input| self.plan_node(input)).collect());
        }
        Value::Object(kept)
    }

    fn policies_on_reading(&self, table: &Relation) -> Value {
        let reads = table.policies.iter().filter(|policy| policy.covers("SELECT"));
        let applied: Vec<_> = reads.filter(|policy| self.applies(table, policy)).collect();
        let scope = self.scope_policy(table);
        let note = if !table.rls && scope.is_some() {
            "A row is visible if it matches the caller's claims. Without such a claim, none is.".to_owned()
        } else if !table.rls {
            "Row-level security is off for this table.".to_owned()
        } else if applied.iter().any(|policy| policy.permissive) {
            "A row is visible if one permissive policy admits it and every restrictive one does.".to_owned()
        } else {
            format!("No policy lets the role {} read this table, so it shows no rows.", self.db_role())
        };
        compact(json!({
            "table": self.name_for(table),
            "rls": self.limits_rows(table),
            "policies": applied.iter().map(|policy| self.row_policy(table, policy)).chain(scope).collect::<Value>(),
            "note": note,
        }))
    }
}
