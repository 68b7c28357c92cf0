//! The schema as the caller may see it. Needs the grant `catalog`.
//!
//! A table is named as a person would: `tickets`, `sales.orders` or `"Line Items"`. Each type
//! keeps the keys that it has no field for in `more`, and serializes back to what the host sent.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Result;
use crate::bindings::catalog;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Database {
    /// Such as `postgres`.
    pub engine: String,
    pub version: String,
    /// The database role that statements run as.
    pub role: String,
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Table {
    pub schema: String,
    pub name: String,
    /// Quoted, and so safe to put in a statement.
    pub sql_name: String,
    /// `table`, `partitioned table`, `view`, `materialized view` or `foreign table`.
    pub kind: String,
    /// Whether row-level security is on.
    pub rls: bool,
    /// Whether the caller has a grant to select from it, and the gate would let that through.
    pub readable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// Filled only by [`describe`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<TableColumn>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub primary_key: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub foreign_keys: Vec<ForeignKey>,
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TableColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub nullable: bool,
    /// What it may hold, where an enum or a check lists that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ForeignKey {
    pub name: String,
    /// Paired by position with `referenced_columns`.
    pub columns: Vec<String>,
    pub references: String,
    pub referenced_columns: Vec<String>,
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

/// Who may read some tables. `wit/plugin.wit` has the keys of the entries.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Access {
    /// Each table's policies and grants.
    pub tables: Vec<Value>,
    /// The functions that those policies call.
    pub functions: Vec<Value>,
}

pub fn database() -> Result<Database> {
    Ok(serde_json::from_str(&catalog::database()?)?)
}

/// Every table and view, by schema and name, with partitions folded into their parent.
pub fn tables() -> Result<Vec<Table>> {
    Ok(serde_json::from_str(&catalog::tables()?)?)
}

/// One table, with its columns, keys, checks and indexes.
pub fn describe(table: &str) -> Result<Table> {
    Ok(serde_json::from_str(&catalog::describe(table)?)?)
}

pub fn access(tables: &[String]) -> Result<Access> {
    Ok(serde_json::from_str(&catalog::access(tables)?)?)
}
