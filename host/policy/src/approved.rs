//! A read that the policy has approved, and the way back from its failures to what the caller sent.

use std::collections::BTreeSet;

use crate::actor::masked;
use crate::catalog::{Id, Object, Relation};
use crate::gate::Positions;
use crate::resolved::mentions;
use crate::{Actor, Cell, Code, Failure};

/// A statement that only reads, tied to the actor whom it was judged for.
#[derive(Debug)]
pub struct Approved {
    pub(crate) actor: Actor,
    pub(crate) sql: String,
    pub(crate) params: Vec<Cell>,
    pub(crate) tables: Vec<Id>,
    pub(crate) author: Author,
}

#[derive(Debug)]
pub(crate) enum Author {
    Caller {
        /// How many characters came before the first token.
        skipped_chars: usize,
        positions: Positions,
        /// The masked columns of the tables that it names.
        masked: BTreeSet<String>,
    },
    /// The host, from a plan. Each parameter is a value for one of these columns.
    Host { columns: Vec<String> },
}

impl Approved {
    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// The statement from its first token to its last: no semicolon, no comment around it.
    pub fn sql(&self) -> &str {
        &self.sql
    }

    pub fn params(&self) -> &[Cell] {
        &self.params
    }

    /// For a plan, the column of each parameter.
    pub fn param_names(&self) -> &[String] {
        match &self.author {
            Author::Host { columns } => columns,
            Author::Caller { .. } => &[],
        }
    }

    /// The tables that it reads, through whatever views and functions.
    pub fn tables(&self) -> impl Iterator<Item = &Relation> {
        self.tables.iter().filter_map(|id| self.actor.policy.catalog.relations.get(*id))
    }

    pub fn table_names(&self) -> Vec<String> {
        self.tables().map(|table| table.full_name().to_string()).collect()
    }

    /// The database's failure on [`Self::sql`], as the caller is to see it.
    pub fn for_caller(&self, failure: Failure) -> Failure {
        let failure = match &self.author {
            Author::Host { .. } => of_plan(failure),
            Author::Caller { skipped_chars, positions, masked: absent } => {
                let written =
                    |at: u32| u32::try_from(positions.original(at.checked_sub(1)? as usize) + skipped_chars + 1).ok();
                let position = failure.position.and_then(written);
                let is_unknown_column = failure.sqlstate.as_deref() == Some("42703");
                match absent.iter().find(|column| is_unknown_column && mentions(&failure.reason, column)) {
                    Some(column) => return Failure { position, ..masked(column) },
                    None => Failure { position, ..failure },
                }
            }
        };
        self.actor.policy.screen(failure)
    }
}

/// Whoever sent a plan wrote no SQL.
pub(crate) fn of_plan(failure: Failure) -> Failure {
    let code = if failure.code == Code::InvalidSql { Code::InvalidArguments } else { failure.code };
    Failure { code, position: None, ..failure }
}
