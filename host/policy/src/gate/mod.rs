//! The SQL gate: lets through only statements that read, as the caller, under row-level security.
//!
//! A read-only transaction is not enough, since a plain `SELECT` can call `set_config` and become
//! someone else. So a statement is parsed with Postgres's own grammar ([`statement`]), every name
//! in it is collected ([`walk`]), and each is followed through the catalog ([`review`]). Every
//! step is an allowlist: what the gate does not know, it refuses. What passes is then kept from masked
//! columns and filtered rows ([`rewrite`]).

mod allowlist;
mod definition;
mod depth;
mod functions;
mod mention;
mod plpgsql;
mod relations;
mod review;
mod rewrite;
mod select;
mod splice;
mod statement;
mod stretch;
mod syntax;
mod tokens;
mod types;
mod uses;
mod walk;

pub use definition::Definition;
pub use depth::MAX_DEPTH;
pub(crate) use splice::Positions;
pub use statement::MAX_STATEMENT_BYTES;
pub use syntax::split_script;
pub(crate) use tokens::is_reserved;
pub use tokens::redact;

use crate::approved::Author;
use crate::catalog::{Id, Object, Relation, Routine};
use crate::{Actor, Approved, Cell, Code, Failure, Result};
use review::Review;
use rewrite::Rewritten;
use statement::Statement;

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
        self.judge(sql, |statement, tables| {
            let unchanged = || Rewritten { sql: statement.text().to_owned(), ..Rewritten::default() };
            let Rewritten { sql, positions, masked } = rewrite::rewrite(self, statement)?.unwrap_or_else(unchanged);
            let author = Author::Caller { skipped_chars: statement.skipped_chars(), positions, masked };
            Ok(Approved { actor: self.clone(), sql, params: vec![Cell::Null; statement.uses.params], tables, author })
        })
    }

    /// The gate's verdict on reading all of a relation, and the tables which that reads.
    pub(crate) fn judge_whole(&self, relation: &Relation) -> Result<Vec<Id>> {
        self.judge(&format!("table {}", relation.full_name()), |_, tables| Ok(tables)).map_err(crate::approved::of_plan)
    }

    fn judge<T>(&self, sql: &str, passed: impl FnOnce(&Statement<'_>, Vec<Id>) -> Result<T>) -> Result<T> {
        self.ensure_fit()?;
        on_own_stack(|| {
            let statement = Statement::read(sql)?;
            let tables = Review::statement(self, &statement.uses).map_err(|refusal| refusal.located_in(&statement))?;
            passed(&statement, tables)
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
