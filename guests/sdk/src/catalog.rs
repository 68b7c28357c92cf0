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
    /// What the operator wrote about it, in Markdown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overview: Option<String>,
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
    /// Which of `create`, `update`, `soft-delete` and `delete` are open to the caller.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verbs: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// Filled only by [`describe`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<TableColumn>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub primary_key: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub foreign_keys: Vec<ForeignKey>,
    /// The column that marks deleted rows, which no read returns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soft_delete: Option<String>,
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

impl Table {
    /// Whether its name or its comment has this text, in any case.
    pub fn mentions(&self, text: &str) -> bool {
        any_mentions([&self.name, &self.sql_name].into_iter().chain(&self.comment), text)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TableColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// The same on every engine: `boolean`, `flag` (a boolean stored as 0 or 1), `integer`, `decimal`,
    /// `float`, `text`, `uuid`, `date`, `time`, `timestamp`, `json`, `binary`, `array` or `other`.
    pub kind: String,
    pub nullable: bool,
    /// What it may hold, where an enum or a check lists that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// `required` or `optional`, where a create may set it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_create: Option<String>,
    /// Whether an update may set it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_update: bool,
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

impl TableColumn {
    pub fn is_required_on_create(&self) -> bool {
        self.on_create.as_deref() == Some("required")
    }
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

/// A procedure or a function that the policy lists.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Procedure {
    /// What [`records::procedure`](crate::records::procedure) takes. It tells overloads apart.
    pub id: String,
    pub schema: String,
    pub name: String,
    /// Whether a call needs the grant `write`, rather than `read`.
    pub writes: bool,
    #[serde(default)]
    pub arguments: Vec<Parameter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

impl Procedure {
    /// Whether its name or its comment has this text, in any case.
    pub fn mentions(&self, text: &str) -> bool {
        any_mentions([&self.name].into_iter().chain(&self.comment), text)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Parameter {
    /// ASCII letters, digits and `_`, and never `dry_run`.
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// As [`TableColumn::kind`].
    pub kind: String,
    pub required: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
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

pub fn procedures() -> Result<Vec<Procedure>> {
    Ok(serde_json::from_str(&catalog::procedures()?)?)
}

fn any_mentions<'a>(mut places: impl Iterator<Item = &'a String>, text: &str) -> bool {
    let text = text.to_lowercase();
    places.any(|place| place.to_lowercase().contains(&text))
}
