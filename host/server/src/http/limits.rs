//! Counts each identity's requests and calls in flight, so that no one can starve the rest.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tokio::sync::Semaphore;

use super::refusal::{Refusal, Why};
use super::settings::LimitSettings;

#[derive(Default)]
pub(super) struct Usage(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    in_flight: u32,
    by_identity: HashMap<String, Account>,
    /// How many accounts there were after the idle ones were last dropped.
    kept: usize,
}

struct Account {
    in_flight: u32,
    /// How many requests it could make at once. It grows back to a second's worth.
    allowance: f64,
    last_request: Instant,
    /// By connector, and by how many there are, which a reload can change.
    turns: HashMap<(String, usize), Arc<Semaphore>>,
    /// Subscriptions last as long as a client does, so they are counted apart from calls.
    streams: Arc<Semaphore>,
}

/// A request's place, which it gives up when this is dropped.
pub(super) struct Place<'a> {
    usage: &'a Usage,
    identity: String,
    pub streams: Arc<Semaphore>,
}

impl Usage {
    pub fn enter(&self, identity: &str, limits: LimitSettings) -> Result<Place<'_>, Refusal> {
        let (mut counts, now, rate) = (self.counts(), Instant::now(), limits.requests_per_second());
        if counts.by_identity.len() > 2 * counts.kept {
            counts.by_identity.retain(|_, account| {
                account.in_flight > 0
                    || Arc::strong_count(&account.streams) > 1
                    || (now - account.last_request).as_secs() < 1
            });
            counts.kept = counts.by_identity.len();
        }
        let Counts { in_flight, by_identity, .. } = &mut *counts;
        let fresh = || Account {
            in_flight: 0,
            allowance: rate.into(),
            last_request: now,
            turns: HashMap::new(),
            streams: Arc::new(Semaphore::new(limits.calls_per_identity() as usize)),
        };
        let account = by_identity.entry(identity.to_owned()).or_insert_with(fresh);
        let earned = (now - std::mem::replace(&mut account.last_request, now)).as_secs_f64() * f64::from(rate);
        account.allowance = (account.allowance + earned).min(rate.into());

        if account.allowance < 1.0 {
            return Err(Why::Rate.because(format!("An identity may make {rate} requests a second.")));
        }
        if account.in_flight >= limits.calls_per_identity() {
            return Err(Why::IdentityBusy
                .because(format!("An identity may have {} calls in flight.", limits.calls_per_identity())));
        }
        if *in_flight >= limits.calls_in_flight() {
            return Err(Why::ServiceBusy.because("The service has as many calls in flight as it may. Try again."));
        }
        account.allowance -= 1.0;
        account.in_flight += 1;
        *in_flight += 1;
        Ok(Place { usage: self, identity: identity.to_owned(), streams: Arc::clone(&account.streams) })
    }

    pub fn in_flight(&self) -> u32 {
        self.counts().in_flight
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Place<'_> {
    /// What this identity's calls on a connector queue for, so that only `at_once` of them run.
    pub fn turns(&self, connector: &str, at_once: usize) -> Option<Arc<Semaphore>> {
        let mut counts = self.usage.counts();
        let turns = counts.by_identity.get_mut(&self.identity)?.turns.entry((connector.to_owned(), at_once));
        Some(Arc::clone(turns.or_insert_with(|| Arc::new(Semaphore::new(at_once)))))
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut counts = self.usage.counts();
        counts.in_flight -= 1;
        counts.by_identity.get_mut(&self.identity).into_iter().for_each(|account| account.in_flight -= 1);
    }
}
