//! Reads the catalog, from the server or from an earlier launch, and tells cheaply whether it has
//! changed. It reads no tenant's rows.

mod cache;
mod parts;
mod row;
mod script;
mod state;
mod value_types;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rowgate_policy::catalog::Snapshot;
use rowgate_policy::{Catalog, Result};
use tokio::task::spawn_blocking;

use super::pool::Pool;
use crate::Fingerprint;
use cache::{Cache, Entry};
use script::{ask, unreadable};
use state::{Server, State};

pub(super) struct CatalogReader {
    cache: Option<Cache>,
    /// Absent until the server has answered once.
    last_seen: Mutex<Option<State>>,
}

impl CatalogReader {
    pub fn new(cache_directory: Option<PathBuf>) -> Self {
        Self { cache: cache_directory.and_then(Cache::new), last_seen: Mutex::default() }
    }

    pub async fn fingerprint(&self, pool: &Pool) -> Result<Fingerprint> {
        let before = self.last_seen().clone().unwrap_or_default();
        let (server, state, []) = ask(pool, &before, []).await?;
        Ok(self.seen(&server, state))
    }

    pub async fn catalog(&self, pool: &Pool) -> Result<(Catalog, Fingerprint)> {
        // A later read is for a schema that has just changed.
        let is_first = self.last_seen().is_none();
        if let Some(cache) = self.cache.as_ref().filter(|_| is_first)
            && let Some(kept) = self.read_kept(pool, cache).await?
        {
            return Ok(kept);
        }
        match self.read_anew(pool).await {
            // An object that is dropped at that moment can fail a query.
            Err(failure) if failure.sqlstate.as_deref() == Some("XX000") => self.read_anew(pool).await,
            read => read,
        }
    }

    /// An earlier launch's catalog, if the server confirms it. It is decoded in the meantime.
    async fn read_kept(&self, pool: &Pool, cache: &Cache) -> Result<Option<(Catalog, Fingerprint)>> {
        let server = script::server(pool).await?;
        let Some(entry) = cache.read(&server) else { return Ok(None) };
        let kept = entry.state.clone();
        let decoding = spawn_blocking(move || Some((Catalog::from(entry.snapshot()?), entry)));
        let (confirmed_by, state, []) = ask(pool, &kept, []).await?;
        if confirmed_by != server || !state.is_same_schema(&kept) {
            return Ok(None);
        }
        let Ok(Some((catalog, mut entry))) = decoding.await else { return Ok(None) };
        if state != kept {
            entry.state = state.clone();
            cache.write(&server, &entry);
        }
        tracing::debug!("the schema is as an earlier launch read it");
        Ok(Some((catalog, self.seen(&server, state))))
    }

    async fn read_anew(&self, pool: &Pool) -> Result<(Catalog, Fingerprint)> {
        let (server, state, answers) = ask(pool, &State::default(), parts::QUERIES).await?;
        let (cache, whose, when) = (self.cache.clone(), server.clone(), state.clone());
        let assembling = spawn_blocking(move || {
            let Server { version, login, search_path, .. } = whose.clone();
            let snapshot = Snapshot { version, login, ..parts::assemble(answers, search_path).map_err(unreadable)? };
            if let Some(cache) = cache
                && let Some(entry) = Entry::new(when, &snapshot)
            {
                cache.write(&whose, &entry);
            }
            Result::<_>::Ok(Catalog::from(snapshot))
        });
        let catalog = assembling.await.map_err(unreadable)??;
        Ok((catalog, self.seen(&server, state)))
    }

    fn seen(&self, server: &Server, state: State) -> Fingerprint {
        self.last_seen().insert(state).fingerprint(server)
    }

    fn last_seen(&self) -> MutexGuard<'_, Option<State>> {
        self.last_seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
