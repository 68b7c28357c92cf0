//! The tools that describe the database.

use rowgate_sdk::catalog::Table;
use rowgate_sdk::prelude::*;

use crate::fit::fit;

/// No result has room for more, so more are not prepared.
const MAX_TABLES: usize = 1_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    /// Only this schema's tables.
    schema: Option<String>,
    /// Only tables with this text in their name or comment, in any case.
    search: Option<String>,
}

/// Lists the tables and views, with their comments and whether row-level security (rls) is on.
/// Start here. In SQL, write a table as its sql_name. For a number of rows, run count(*).
#[tool(needs(catalog))]
pub fn list_tables(Listing { schema, search }: Listing) -> Result<impl Serialize> {
    let search = search.unwrap_or_default();
    let wanted = |table: &Table| {
        schema.as_ref().is_none_or(|schema| schema.is_empty() || schema.eq_ignore_ascii_case(&table.schema))
            && table.mentions(&search)
    };
    let mut tables = catalog::tables()?;
    tables.retain(wanted);
    let table_count = tables.len();
    tables.truncate(MAX_TABLES);
    let hint = "Not all tables are shown. Narrow the list with `schema` or `search`.";
    fit(json!({"table_count": table_count, "tables": tables}), table_count > MAX_TABLES, hint)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneTable {
    /// A table or a view, such as tickets or sales.orders.
    table: String,
}

/// Describes one table or view: its columns with their types, defaults, allowed values and
/// comments, and its keys, checks and indexes.
#[tool(needs(catalog))]
pub fn describe_table(OneTable { table }: OneTable) -> Result<impl Serialize> {
    fit(json!(catalog::describe(&table)?), false, "The table is too large to describe in full.")
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnyTable {
    /// One table; leave it out for all.
    table: Option<String>,
}

/// Shows who may read what: each row-level security policy with its command, roles and condition
/// and whether it applies to this user, the grants, and the functions that the policies call. Use
/// it to explain missing rows or a denied permission.
#[tool(needs(catalog))]
pub fn get_policies(AnyTable { table }: AnyTable) -> Result<impl Serialize> {
    let mut names = match table.filter(|table| !table.is_empty()) {
        Some(table) => vec![table],
        None => catalog::tables()?.into_iter().map(|table| table.sql_name).collect(),
    };
    let cut = names.len() > MAX_TABLES;
    names.truncate(MAX_TABLES);
    let access = catalog::access(&names)?;
    let result = json!({"role": catalog::database()?.role, "tables": access.tables, "functions": access.functions});
    fit(result, cut, "Not everything is shown. Name one table in `table`.")
}
