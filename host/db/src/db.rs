//! One database, whatever its engine: picks the driver, and fits its failures to the caller.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use rowgate_policy::plan::ApprovedCall;
use rowgate_policy::{Actor, Approved, Catalog, Cell, Column, Engine, Result, RowSet};
use serde_json::Value;

use crate::driver::{Driver, Reading};
use crate::mysql::MySql;
use crate::postgres::{Postgres, is_connection_string};
use crate::sqlite::Sqlite;
use crate::sqlserver::SqlServer;
use crate::{Allowance, Fetched, Fingerprint};

const DEFAULT_POOL_SIZE: usize = 8;

/// How to reach and use a database. Not `Debug`: the URL may hold a password.
#[derive(Clone, Default)]
pub struct Settings {
    pub url: String,
    /// What a relative path in the URL is relative to.
    pub directory: PathBuf,
    /// How many statements may run at once.
    pub pool_size: Option<NonZeroUsize>,
    /// For Postgres: whether to send a whole transaction at once. On by default, except on the
    /// port of Supabase's transaction pooler, which has dropped pipelined replies.
    pub pipeline: Option<bool>,
    /// The query that finds a user's id from the email in `$1`.
    pub user_lookup: Option<String>,
    /// For Postgres: where catalogs are kept between launches. It must be this user's alone.
    pub catalog_cache: Option<PathBuf>,
}

impl Settings {
    pub(crate) fn pool_size(&self) -> usize {
        self.pool_size.map_or(DEFAULT_POOL_SIZE, NonZeroUsize::get)
    }
}

/// Why the settings cannot work. It never repeats a URL, which may hold a password.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UrlError(pub(crate) String);

/// The opening of a read, which the database works on while its statement is judged. The default is none.
#[derive(Default)]
pub struct HeadStart(Option<Box<dyn Reading>>);

pub struct Db {
    engine: Engine,
    pool_size: usize,
    pub(crate) driver: Box<dyn Driver>,
    pub(crate) user_lookup: Option<String>,
}

impl Db {
    /// The database need not be up.
    pub fn new(settings: Settings) -> Result<Self, UrlError> {
        let scheme = settings.url.trim().split_once(':').map(|(scheme, _)| scheme).unwrap_or_default();
        let (engine, driver): (_, Box<dyn Driver>) = match scheme {
            _ if is_connection_string(&settings.url) => (Engine::Postgres, Box::new(Postgres::new(&settings)?)),
            "sqlite" => (Engine::Sqlite, Box::new(Sqlite::new(&settings)?)),
            "mysql" | "mariadb" => (Engine::MySql, Box::new(MySql::new(&settings)?)),
            "sqlserver" | "mssql" => (Engine::SqlServer, Box::new(SqlServer::new(&settings)?)),
            _ => {
                return Err(UrlError(
                    "the database URL must start with postgres://, sqlite:, mysql:// or sqlserver://, or be \
                     `host=… dbname=…` pairs for Postgres"
                        .to_owned(),
                ));
            }
        };
        if settings.pipeline.is_some() && engine != Engine::Postgres {
            return Err(UrlError(format!("`pipeline` is for Postgres, and means nothing to {engine}; remove it")));
        }
        Ok(Self { engine, pool_size: settings.pool_size(), driver, user_lookup: settings.user_lookup })
    }

    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// How many statements may run at once.
    pub fn pool_size(&self) -> usize {
        self.pool_size
    }

    pub async fn fingerprint(&self) -> Result<Fingerprint> {
        self.driver.fingerprint().await
    }

    pub async fn catalog(&self) -> Result<(Catalog, Fingerprint)> {
        self.driver.catalog().await
    }

    /// Spares the first statement the wait for a connection.
    pub async fn connect_early(&self) {
        self.driver.connect_early().await;
    }

    /// It holds a connection, so use it or drop it without waiting for anything else.
    pub fn head_start(&self, actor: &Actor, params: &[Cell]) -> HeadStart {
        HeadStart(actor.ensure_fit().ok().and_then(|()| self.driver.head_start(actor, params)))
    }

    pub async fn query(&self, approved: &Approved, allowance: Allowance, start: HeadStart) -> Result<Fetched<RowSet>> {
        let rows = if let HeadStart(Some(reading)) = start
            && let Some(rows) = reading.query(approved, allowance).await
        {
            rows
        } else {
            self.driver.query(approved, allowance).await
        };
        let mut rows = rows.map_err(|failure| approved.for_caller(failure))?;
        approved.name_for_caller(&mut rows.value.columns);
        Ok(rows)
    }

    pub async fn check(&self, approved: &Approved, bytes: usize) -> Result<Vec<Column>> {
        let mut columns = self.driver.check(approved, bytes).await.map_err(|failure| approved.for_caller(failure))?;
        approved.name_for_caller(&mut columns);
        Ok(columns)
    }

    pub async fn explain(&self, approved: &Approved, bytes: usize) -> Result<Fetched<Value>> {
        let plan = self.driver.explain(approved, bytes).await.map_err(|failure| approved.for_caller(failure))?;
        Ok(Fetched { value: approved.explanation(&plan.value), ..plan })
    }

    /// For a procedure that does not write.
    pub async fn call_reading(&self, call: &ApprovedCall<'_>, allowance: Allowance) -> Result<Fetched<RowSet>> {
        self.driver.call(call, allowance).await.map_err(|failure| call.for_caller(failure))
    }

    /// Waits, briefly, until the server has stopped the statements of calls that were dropped.
    pub async fn close(&self) {
        self.driver.close().await;
    }
}
