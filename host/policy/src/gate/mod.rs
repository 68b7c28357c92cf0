//! The SQL gate: lets through only statements that read, as the caller, under row-level security.
//!
//! A read-only transaction is not enough, since a plain `SELECT` can call `set_config` and become
//! someone else. So a statement is parsed with Postgres's own grammar ([`statement`]), every name
//! in it is collected ([`walk`]), and each is followed through the catalog ([`review`]). Every
//! step is an allowlist: what the gate does not know, it refuses.

mod allowlist;
mod definition;
mod depth;
mod functions;
mod plpgsql;
mod relations;
mod review;
mod statement;
mod stretch;
mod syntax;
mod tokens;
mod types;
mod uses;
mod walk;

pub use definition::Definition;
pub use depth::MAX_DEPTH;
pub use statement::MAX_STATEMENT_BYTES;
pub use syntax::split_script;
pub(crate) use tokens::is_reserved;
pub use tokens::redact;

use crate::catalog::{Object, Relation, Routine};
use crate::{Actor, Cell, Code, Failure, Result};
use review::Review;
use statement::Statement;

/// A statement that passed the gate, tied to the actor whom it was judged for.
#[derive(Debug)]
pub struct Approved {
    actor: Actor,
    sql: String,
    skipped_chars: u32,
    params: Vec<Cell>,
    tables: Vec<crate::catalog::Id>,
}

impl Approved {
    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// The statement from its first token to its last: no semicolon, no comment around it.
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// How many characters the caller wrote before [`Self::sql`].
    pub fn skipped_chars(&self) -> u32 {
        self.skipped_chars
    }

    pub fn params(&self) -> &[Cell] {
        &self.params
    }

    /// The tables that it reads, through whatever views and functions.
    pub fn tables(&self) -> impl Iterator<Item = &Relation> {
        self.tables.iter().filter_map(|id| self.actor.policy.catalog.relations.get(*id))
    }

    pub fn table_names(&self) -> Vec<String> {
        self.tables().map(|table| table.full_name().to_string()).collect()
    }
}

impl Actor {
    /// Judges a statement that is to run with `params`.
    pub fn approve_read(&self, sql: &str, params: &[Cell]) -> Result<Approved> {
        let approved = self.approve_unbound(sql)?;
        let (wanted, given) = (approved.params.len(), params.len());
        if wanted != given {
            let reason = format!("The statement takes {wanted} parameter(s), and {given} came with it.");
            let hint = "Give one value in `params` for each of $1, $2 and so on.";
            return Err(Failure::new(Code::InvalidArguments, reason).with_hint(hint));
        }
        Ok(Approved { params: params.to_vec(), ..approved })
    }

    /// Judges a statement whose parameters are not known yet. Each is bound to NULL.
    pub fn approve_unbound(&self, sql: &str) -> Result<Approved> {
        self.ensure_fit()?;
        on_own_stack(|| {
            let statement = Statement::read(sql)?;
            let tables = Review::statement(self, &statement.uses).map_err(|refusal| refusal.located_in(&statement))?;
            Ok(Approved {
                actor: self.clone(),
                sql: statement.text.to_owned(),
                skipped_chars: statement.skipped_chars,
                params: vec![Cell::Null; statement.uses.params],
                tables,
            })
        })
    }

    /// The application's functions that `routine` calls, as far as its body can be read.
    pub(crate) fn callees(&self, routine: &Routine) -> Vec<&Routine> {
        on_own_stack(|| functions::callees(self, routine))
    }
}

/// The caller may be on a guest's small stack, whose bounds cannot be known from here.
fn on_own_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(2 * syntax::BASE_STACK, work)
}
