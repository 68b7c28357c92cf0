//! Makes a plugin's instances, and keeps one ready, so that a call waits neither for its own to be
//! made nor for the last one to be cleared away. No instance ever serves two calls.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use tokio::sync::OwnedSemaphorePermit;
use wasmtime::Store;
use wasmtime::component::{Instance, InstancePre};

use crate::desk::Desk;
use crate::instance::{self, Guest};
use crate::{Limits, Sandbox};

pub(crate) struct Nursery {
    pub sandbox: Arc<Sandbox>,
    pub name: Arc<str>,
    pub limits: Limits,
    pub pre: InstancePre<Guest>,
    ready: Mutex<Option<Ready>>,
}

struct Ready {
    store: Store<Guest>,
    instance: Instance,
    _place: OwnedSemaphorePermit,
}

impl Nursery {
    pub fn new(sandbox: Arc<Sandbox>, name: Arc<str>, limits: Limits, pre: InstancePre<Guest>) -> Arc<Self> {
        Arc::new(Self { sandbox, name, limits, pre, ready: Mutex::default() })
    }

    /// A store whose time starts now, with its instance if that is made already.
    pub fn take(&self) -> (Store<Guest>, Option<Instance>) {
        let Some(Ready { mut store, instance, .. }) = self.ready().take() else { return (self.store(), None) };
        instance::start(&mut store);
        (store, Some(instance))
    }

    /// Drops what a call has `used` once its reply is on its way, and makes the next instance.
    pub fn renew_after(self: &Arc<Self>, used: impl Send + 'static) {
        let nursery = Arc::clone(self);
        tokio::spawn(async move {
            // This lets all else that can run go first.
            tokio::task::yield_now().await;
            drop(used);
            if nursery.ready().is_none()
                && let Some(ready) = nursery.make_at_once()
            {
                *nursery.ready() = Some(ready);
            }
        });
    }

    /// One that fails, asks the host something, or runs past a tick of the clock is left for a call to make.
    fn make_at_once(&self) -> Option<Ready> {
        let place = Arc::clone(&self.sandbox.places_for_ready).try_acquire_owned().ok()?;
        let (_running, mut store) = (self.sandbox.clock.run(), self.store());
        let instance = self.pre.instantiate_async(&mut store).now_or_never()?.ok()?;
        Some(Ready { store, instance, _place: place })
    }

    fn store(&self) -> Store<Guest> {
        instance::store(&self.sandbox.engine, Arc::clone(&self.name), self.limits, Desk::default())
    }

    fn ready(&self) -> MutexGuard<'_, Option<Ready>> {
        self.ready.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
