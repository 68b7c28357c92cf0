//! Tables, views and what belongs to them.

use serde::{Deserialize, Serialize};

use super::Id;
use crate::gate::Definition;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum RelationKind {
    #[serde(rename = "table")]
    Table,
    #[serde(rename = "partitioned table")]
    PartitionedTable,
    #[serde(rename = "view")]
    View,
    #[serde(rename = "materialized view")]
    MaterializedView,
    #[serde(rename = "foreign table")]
    ForeignTable,
    #[serde(rename = "sequence")]
    Sequence,
}

#[derive(Debug, Deserialize)]
pub struct Relation {
    pub id: Id,
    pub schema: String,
    pub name: String,
    pub kind: RelationKind,
    pub owner: String,
    /// Part of the system catalogs, whose details are not loaded.
    pub system: bool,
    pub row_type: Id,
    pub rls: bool,
    /// Whether row-level security binds the owner too.
    pub rls_forced: bool,
    /// For a view: whether it reads with the caller's rights rather than its owner's.
    pub security_invoker: bool,
    /// For a view: whether its own conditions run before those of the query around it.
    pub security_barrier: bool,
    pub is_partition: bool,
    pub partition_key: Option<String>,
    pub comment: Option<String>,
    /// For a view or a materialized view: its query, with every name qualified.
    pub definition: Option<Definition>,
    #[serde(default)]
    pub parents: Vec<Id>,
    #[serde(default)]
    pub columns: Vec<Attribute>,
    #[serde(default)]
    pub primary_key: Vec<String>,
    #[serde(default)]
    pub unique: Vec<Vec<String>>,
    #[serde(default)]
    pub foreign_keys: Vec<ForeignKey>,
    #[serde(default)]
    pub checks: Vec<Clause>,
    #[serde(default)]
    pub indexes: Vec<Clause>,
    #[serde(default)]
    pub policies: Vec<RowPolicy>,
    #[serde(default)]
    pub privileges: Vec<Privilege>,
}

/// A column of a relation.
#[derive(Debug, Deserialize)]
pub struct Attribute {
    pub name: String,
    pub type_id: Id,
    /// The type as it was declared, such as `character varying(40)`.
    pub declared_type: String,
    pub nullable: bool,
    pub default: Option<String>,
    /// How the database computes the value, if it does.
    pub generated: Option<String>,
    pub comment: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct ForeignKey {
    pub name: String,
    /// Paired by position with `referenced_columns`.
    pub columns: Vec<String>,
    pub references: Id,
    pub referenced_columns: Vec<String>,
    pub on_delete: String,
}

/// A CHECK constraint or an index.
#[derive(Debug, Deserialize)]
pub struct Clause {
    pub name: String,
    pub definition: String,
}

#[derive(Debug, Deserialize)]
pub struct RowPolicy {
    pub name: String,
    /// `SELECT`, `INSERT`, `UPDATE`, `DELETE` or `ALL`.
    pub command: String,
    pub permissive: bool,
    pub roles: Vec<String>,
    pub using: Option<String>,
    pub with_check: Option<String>,
    /// The application's functions that it calls.
    #[serde(default)]
    pub routines: Vec<Id>,
}

#[derive(Debug, Deserialize)]
pub struct Privilege {
    pub role: String,
    pub privilege: String,
    /// Set where the grant covers only this column.
    pub column: Option<String>,
}
