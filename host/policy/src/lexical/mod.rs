//! The gate for engines whose grammar the host does not have.

use crate::{Actor, Approved, Cell, Code, Engine, Failure, Result};

pub(crate) fn approve(_: &Actor, _: &str, _: Option<&[Cell]>, _by_host: bool) -> Result<Approved> {
    Err(Failure::new(Code::InvalidSql, "The gate has no rules for this engine."))
}

pub(crate) fn redact(_: Engine, sql: &str) -> String {
    format!("({} bytes)", sql.len())
}
