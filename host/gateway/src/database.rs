//! Keeps the resolved policy in step with the database's schema.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rowgate_db::{Fingerprint, Postgres};
use rowgate_policy::{Code, Failure, Policy, Result, Rules};

/// Past this age a call sets off a check, but does not wait for it.
const CHECK_AFTER: Duration = Duration::from_secs(1);
/// No call is judged by a schema that was last seen longer ago than this.
const MAX_AGE: Duration = Duration::from_secs(2);

/// A database, with the operator's rules for it.
pub(crate) struct Database {
    pub driver: Postgres,
    pub rules: Arc<Rules>,
    pub overview: Option<String>,
    known: Mutex<Option<Known>>,
    /// Held during a check. It keeps the last outage and when that was seen, for those in the queue.
    checking: tokio::sync::Mutex<Option<(Instant, Failure)>>,
}

#[derive(Clone)]
struct Known {
    /// An error while the rules do not fit the schema.
    policy: Result<Arc<Policy>>,
    fingerprint: Fingerprint,
    as_of: Instant,
}

impl Database {
    pub fn new(driver: Postgres, rules: Rules, overview: Option<String>) -> Arc<Self> {
        Arc::new(Self {
            driver,
            rules: Arc::new(rules),
            overview,
            known: Mutex::default(),
            checking: Default::default(),
        })
    }

    pub async fn policy(self: &Arc<Self>) -> Result<Arc<Policy>> {
        let recent = self.known().as_ref().map(|known| (known.as_of, known.policy.clone()));
        let Some((as_of, policy)) = recent.filter(|(as_of, _)| as_of.elapsed() < MAX_AGE) else {
            return self.current_policy().await;
        };
        if as_of.elapsed() > CHECK_AFTER && self.checking.try_lock().is_ok() {
            tokio::spawn(Arc::clone(self).policy_as_of(as_of + CHECK_AFTER));
        }
        policy
    }

    /// The policy for the schema as it is now.
    pub async fn current_policy(self: &Arc<Self>) -> Result<Arc<Policy>> {
        // In a task of its own, a long load outlasts the call that began it and serves the next.
        let check = tokio::spawn(Arc::clone(self).policy_as_of(Instant::now()));
        check.await.unwrap_or_else(|error| Err(Failure::new(Code::DatabaseUnavailable, error.to_string())))
    }

    async fn policy_as_of(self: Arc<Self>, wanted: Instant) -> Result<Arc<Policy>> {
        let mut outage = self.checking.lock().await;
        let known = self.known().clone();
        match (&known, &*outage) {
            (Some(known), _) if known.as_of >= wanted => return known.policy.clone(),
            (_, Some((seen, failure))) if *seen >= wanted => return Err(failure.clone()),
            _ => {}
        }
        let known = self.check(known).await.inspect_err(|failure| *outage = Some((Instant::now(), failure.clone())))?;
        self.known().insert(known).policy.clone()
    }

    async fn check(&self, known: Option<Known>) -> Result<Known> {
        let as_of = Instant::now();
        if let Some(known) = known
            && self.driver.fingerprint().await? == known.fingerprint
        {
            return Ok(Known { as_of, ..known });
        }
        let (catalog, fingerprint) = self.driver.catalog().await?;
        let policy = Policy::resolve(Arc::clone(&self.rules), Arc::new(catalog)).map(Arc::new);
        Ok(Known { policy, fingerprint, as_of })
    }

    fn known(&self) -> MutexGuard<'_, Option<Known>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
