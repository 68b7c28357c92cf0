//! A private Postgres server that lasts as long as its owner, for the demo world and for tests.

mod cluster;
mod programs;

use std::io;

pub use cluster::Cluster;
use rowgate_policy::Failure;
use rowgate_policy::name::quote;

use crate::postgres::{Connection, Target, errors};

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
    #[error("{script} failed: {cause}")]
    Script { script: String, cause: String },
}

impl Cluster {
    /// Makes a database, runs the scripts in it in order, and returns its URL.
    pub async fn create_database(&self, name: &str, scripts: &[Script<'_>]) -> Result<String, Error> {
        let create = Script { name: "creating the database", sql: &format!("create database {}", quote(name)) };
        self.run("postgres", &[create]).await?;
        self.run(name, scripts).await?;
        Ok(self.url(name))
    }

    async fn run(&self, database: &str, scripts: &[Script<'_>]) -> Result<(), Error> {
        let target = Target::parse(&self.url(database)).map_err(io::Error::other)?;
        let connection = Connection::open(&target).await?;
        for script in scripts {
            let done = connection.client.batch_execute(script.sql).await;
            done.map_err(|error| Error::Script { script: script.name.to_owned(), cause: errors::cause(&error) })?;
        }
        Ok(())
    }
}
