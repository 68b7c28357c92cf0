//! The schemas that belong to Supabase, and not to an application on it.

use super::Relation;

/// Supabase's own schemas, which stay hidden unless the policy names them or a table in them.
const SUPABASE_SCHEMAS: &[&str] = &[
    "auth",
    "storage",
    "realtime",
    "_realtime",
    "vault",
    "extensions",
    "pgbouncer",
    "net",
    "cron",
    "pgmq",
    "pgtle",
    "_analytics",
    "_supavisor",
];
const SUPABASE_SCHEMA_PREFIXES: &[&str] = &["graphql", "pgsodium", "supabase_"];

pub fn is_supabase_schema(schema: &str) -> bool {
    SUPABASE_SCHEMAS.contains(&schema)
        || SUPABASE_SCHEMA_PREFIXES
            .iter()
            .any(|prefix| schema.starts_with(prefix))
}

/// Whether it is one of Supabase's tables that applications build their own views on.
pub fn is_built_upon(table: &Relation) -> bool {
    matches!(
        (table.schema.as_str(), table.name.as_str()),
        ("auth", "users") | ("storage", "buckets" | "objects")
    )
}
