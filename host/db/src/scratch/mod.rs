//! A private Postgres server that lasts as long as its owner, for the demo world and for tests.

mod cluster;
mod database;
mod inspect;
mod programs;

use std::io;

pub use cluster::Cluster;
pub use database::Database;
pub use inspect::Inspection;
use rowgate_policy::{Failure, split_script};
use tokio_postgres::error::{DbError, ErrorPosition};

use crate::postgres::{Connection, errors};

/// The roles and `auth` functions that an application's migrations expect of Supabase.
pub const SUPABASE_STAND_IN: Script<'static> =
    Script { name: "the Supabase stand-in", sql: include_str!("supabase.sql") };

/// SQL that sets a database up. It runs as the superuser, and never comes from an agent.
#[derive(Debug, Clone, Copy)]
pub struct Script<'a> {
    pub name: &'a str,
    pub sql: &'a str,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "cannot find the Postgres server programs (initdb and pg_ctl). Install them, with `apt-get install postgresql` \
         or `brew install postgresql@17`, or set ROWGATE_POSTGRES_BIN to their directory"
    )]
    NotInstalled,
    #[error("cannot prepare a private Postgres server")]
    Io(#[from] io::Error),
    #[error("the private Postgres server did not start:\n{0}")]
    Start(String),
    #[error(transparent)]
    Connect(#[from] Failure),
    #[error("{script}:{line}: {cause}")]
    Script { script: String, line: usize, cause: String },
    #[error("{0}")]
    Query(String),
}

impl Script<'_> {
    /// One statement at a time, since only a syntax error comes with its position.
    async fn run(&self, connection: &Connection) -> Result<(), Error> {
        for (offset, statement) in split_script(self.sql) {
            match connection.client.batch_execute(statement).await {
                Ok(()) => {}
                Err(error) if lacks_platform_extension(&error) => {
                    tracing::debug!("{}: {}", self.name, errors::cause(&error))
                }
                Err(error) => return Err(self.failed(offset, &error)),
            }
        }
        Ok(())
    }

    fn failed(&self, statement_offset: usize, error: &tokio_postgres::Error) -> Error {
        let chars = match error.as_db_error().and_then(DbError::position) {
            Some(ErrorPosition::Original(position)) => position.saturating_sub(1) as usize,
            _ => 0,
        };
        let (before, statement) = self.sql.split_at(statement_offset);
        let line = 1 + before.chars().chain(statement.chars().take(chars)).filter(|c| *c == '\n').count();
        let is_dump = statement.lines().any(|line| line.starts_with('\\'));
        let advice = if is_dump {
            ". Only SQL can be loaded, not COPY data or psql's commands; dump with --inserts"
        } else {
            ""
        };
        Error::Script { script: self.name.to_owned(), line, cause: errors::cause(error) + advice }
    }
}

/// Supabase installs these in every project, so dumps create them, though few schemas use them.
fn lacks_platform_extension(error: &tokio_postgres::Error) -> bool {
    const PLATFORM: &[&str] = &["pg_graphql", "pg_net", "pgjwt", "pgsodium", "supabase_vault"];
    let message = errors::cause(error);
    PLATFORM.iter().any(|name| message == format!("extension \"{name}\" is not available"))
}
