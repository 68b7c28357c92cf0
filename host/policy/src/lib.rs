//! Decides what an agent may do. Pure: no I/O, no clock.
//!
//! The operator's [`Rules`] and a database's [`Catalog`] resolve into a [`Policy`]. A policy and
//! an [`Identity`] give an [`Actor`], which describes the schema as that caller sees it and turns
//! statements into [`Approved`] values. Nothing else can make one, and drivers take a caller's SQL
//! in no other form.

mod actor;
pub mod catalog;
mod documents;
mod failure;
mod gate;
mod grant;
mod identity;
pub mod name;
pub mod plan;
mod resolved;
mod rules;
mod value;

pub use actor::Actor;
pub use catalog::Catalog;
pub use failure::{Code, Failure, Result};
pub use gate::{Approved, MAX_DEPTH, MAX_STATEMENT_BYTES, redact, split_script};
pub use grant::{Grant, Grants};
pub use identity::{Account, Claims, Identity, Role, User};
pub use resolved::Policy;
pub use rules::{Access, Limits, Rules, TableRules};
pub use value::{Cell, Column, RowSet};
