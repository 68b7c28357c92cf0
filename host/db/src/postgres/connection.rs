//! One open connection, and stopping whatever it is running.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use bytes::BytesMut;
use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_postgres::Client;

use super::connect::Route;
use super::wire::Wire;
use crate::meter::Meter;

/// The socket closes when this is dropped.
pub(crate) struct Connection {
    pub client: Client,
    pub(super) meter: Arc<Meter>,
    pub(super) route: Route,
    pub(super) wire: Wire,
    /// What an [exchange](Self::exchange) has read and not yet taken.
    pub(super) inbox: Mutex<BytesMut>,
    /// Whether an exchange has had a statement completed since this was last lent, so that it was alive then.
    pub(super) has_begun: AtomicBool,
}

impl Connection {
    /// Cancels until the server has nothing left to do. One request is not enough: the server
    /// ignores a cancellation that falls between two statements of a pipeline.
    pub(super) async fn interrupt(&self) {
        const ATTEMPTS: u32 = 20;
        const PATIENCE: Duration = Duration::from_millis(250);
        let mut idle_or_closed = pin!(async {
            match self.wire.is_lent() {
                true => drop(self.take_replies(|_| Ok(())).await),
                false => drop(self.client.check_connection().await),
            }
        });
        for _ in 0..ATTEMPTS {
            let _ = timeout(PATIENCE * 4, self.route.cancel(&self.client)).await;
            if timeout(PATIENCE, &mut idle_or_closed).await.is_ok() {
                return;
            }
        }
    }
}
