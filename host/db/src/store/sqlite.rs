//! A store in a SQLite file, which only its owner may read.

use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rowgate_policy::Result;
use rusqlite::types::Value as Stored;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::{Row, Step, Value};
use crate::failures;

const MAX_IDLE: usize = 4;
/// How long to wait for another writer.
const PATIENCE: Duration = Duration::from_secs(5);

type Error = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct File(Arc<Shared>);

struct Shared {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
}

impl File {
    pub fn at(path: PathBuf) -> Self {
        Self(Arc::new(Shared { path, idle: Mutex::default() }))
    }

    pub async fn run(&self, steps: Vec<Step>) -> Result<Vec<Row>> {
        let shared = Arc::clone(&self.0);
        let rows =
            tokio::task::spawn_blocking(move || shared.run(&steps)).await.unwrap_or_else(|error| Err(error.into()));
        rows.map_err(|error| failures::unavailable(format!("{}: {error}.", self.0.path.display())))
    }

    /// Reads on this thread, which for a few rows is quicker than handing them to another. It waits for no lock.
    pub fn read_at_once(&self, step: &Step) -> Option<Vec<Row>> {
        let connection = self.0.idle().pop()?;
        connection.busy_timeout(Duration::ZERO).ok()?;
        let rows = query(&connection, step).ok()?;
        connection.busy_timeout(PATIENCE).ok()?;
        self.0.keep(connection);
        Some(rows)
    }
}

impl Shared {
    fn run(&self, steps: &[Step]) -> Result<Vec<Row>, Error> {
        let idle = self.idle().pop();
        let mut connection = idle.map_or_else(|| open(&self.path), Ok)?;
        let rows = match steps {
            [only] => query(&connection, only)?,
            several => {
                let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
                let rows = several.iter().try_fold(Vec::new(), |_, step| query(&transaction, step))?;
                transaction.commit().map(|()| rows)?
            }
        };
        self.keep(connection);
        Ok(rows)
    }

    fn keep(&self, connection: Connection) {
        let mut idle = self.idle();
        if idle.len() < MAX_IDLE {
            idle.push(connection);
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn open(path: &Path) -> Result<Connection, Error> {
    // Only a new file is opened here: closing one that SQLite has open would release its locks.
    match std::fs::File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => return Err(error.into()),
        _ => {}
    }
    let connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    // Where two hosts switch a new file at once, SQLite fails one without waiting.
    let start = Instant::now();
    while let Err(error) = connection.execute_batch("pragma journal_mode = wal") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || start.elapsed() > PATIENCE {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    connection.execute_batch("pragma synchronous = full; pragma foreign_keys = on")?;
    Ok(connection)
}

fn query(connection: &Connection, (sql, params): &Step) -> rusqlite::Result<Vec<Row>> {
    let mut statement = connection.prepare_cached(&sql.replace('$', "?"))?;
    let params = params.iter().map(|value| match value {
        Value::Null => Stored::Null,
        Value::Integer(number) => Stored::Integer(*number),
        Value::Real(number) => Stored::Real(*number),
        Value::Text(text) => Stored::Text(text.clone()),
    });
    let value = |stored| match stored {
        Stored::Integer(number) => Value::Integer(number),
        Stored::Real(number) => Value::Real(number),
        Stored::Text(text) => Value::Text(text),
        Stored::Null | Stored::Blob(_) => Value::Null,
    };
    let width = statement.column_count();
    let row = |row: &rusqlite::Row<'_>| (0..width).map(|at| row.get(at).map(value)).collect::<Result<_, _>>().map(Row);
    statement.query_map(rusqlite::params_from_iter(params), row)?.collect()
}
