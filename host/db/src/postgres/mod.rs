//! The Postgres driver.

mod accounts;
mod call;
mod connection;
pub(crate) mod errors;
mod introspect;
mod meter;
mod params;
mod pending;
mod pool;
mod read;
mod target;
mod transaction;
mod value_types;
pub(crate) mod values;
mod write;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::task::TaskTracker;

pub(crate) use connection::Connection;
pub use introspect::Fingerprint;
pub use pending::Pending;
use pool::Pool;
pub(crate) use target::Target;
pub use target::UrlError;

const DEFAULT_POOL_SIZE: usize = 8;

/// How to reach and use a database. Not `Debug`: the URL may hold a password.
#[derive(Clone, Default)]
pub struct Settings {
    pub url: String,
    /// How many statements may run at once.
    pub pool_size: Option<NonZeroUsize>,
    /// Whether to send a whole transaction at once. On by default, except on the port of
    /// Supabase's transaction pooler, which has dropped pipelined replies.
    pub pipeline: Option<bool>,
    /// The query that finds a user's id from the email in `$1`.
    pub user_lookup: Option<String>,
}

/// A database, which need not be up: connections are made when they are needed.
pub struct Postgres {
    statements: Pool,
    /// Apart from the agents' connections, so that their load never delays a schema check.
    metadata: Pool,
    pipeline: bool,
    user_lookup: Option<String>,
    cancellations: TaskTracker,
}

impl Postgres {
    pub fn new(settings: Settings) -> Result<Self, UrlError> {
        let target = Arc::new(Target::parse(&settings.url)?);
        let cancellations = TaskTracker::new();
        let pool = |size| Pool::new(Arc::clone(&target), size, cancellations.clone());
        Ok(Self {
            statements: pool(settings.pool_size.map_or(DEFAULT_POOL_SIZE, NonZeroUsize::get)),
            metadata: pool(1),
            pipeline: settings.pipeline.unwrap_or(!target.is_supabase_pooler()),
            user_lookup: settings.user_lookup,
            cancellations,
        })
    }

    /// Waits, briefly, until the server has stopped the statements of calls that were dropped.
    pub async fn close(&self) {
        self.cancellations.close();
        let _ = tokio::time::timeout(Duration::from_secs(1), self.cancellations.wait()).await;
    }
}
