//! A transaction that writes, from its start until the caller decides how it ends.

use std::time::Duration;

use rowgate_policy::{Actor, Code, Failure, Result};
use tokio::time::timeout;

use super::Postgres;
use super::errors::{self, Sent};
use super::pool::Lease;
use super::transaction::Transaction;
use crate::Fetched;

/// Changes that are made and not yet committed. Dropping it rolls them back.
pub struct Pending<T> {
    lease: Lease<'static>,
    actor: Actor,
    sent: Sent,
    value: Fetched<T>,
}

impl Postgres {
    /// Runs `work` once, as `actor`. If it fails, nothing has changed.
    pub(super) async fn pending<T>(
        &self,
        (actor, sent): (&Actor, Sent),
        bytes: usize,
        work: impl AsyncFnOnce(Transaction<'_>) -> Result<T>,
    ) -> Result<Pending<T>> {
        let limit = actor.timeout();
        let mut lease = self.statements.begin(limit).await?;
        lease.meter.allow(bytes);
        let transaction = Transaction { client: &lease.client, actor, sent };
        let changes = timeout(limit, async {
            transaction.become_actor().await?;
            work(transaction).await
        });
        let result = changes.await.map_err(|_| unchanged(errors::timed_out(limit)))?;
        match lease.meter.account(result) {
            Ok(value) => Ok(Pending { lease, actor: actor.clone(), sent, value }),
            Err(failure) => {
                roll_back(&mut lease, limit).await;
                Err(unchanged(failure))
            }
        }
    }
}

impl<T> Pending<T> {
    pub fn value(&self) -> &Fetched<T> {
        &self.value
    }

    /// It is never tried again: without an answer, no one can tell whether it took effect.
    pub async fn commit(mut self) -> Result<T> {
        self.lease.meter.allow(usize::MAX);
        match self.step("commit").await {
            Err(lost) if matches!(lost.code, Code::DatabaseUnavailable | Code::Timeout) => Err(Failure {
                reason: format!("The outcome is unknown: the database did not confirm the commit. {}", lost.reason),
                ..lost.with_hint("Do not repeat the write. Read the rows to see whether it took effect.")
            }),
            answered => {
                self.lease.release();
                answered.map(|()| self.value.value)
            }
        }
    }

    /// Fails where a check that waits for the commit would have.
    pub async fn roll_back(mut self) -> Result<T> {
        let checked = self.step("set constraints all immediate").await;
        roll_back(&mut self.lease, self.actor.timeout()).await;
        checked.map(|()| self.value.value)
    }

    async fn step(&self, sql: &str) -> Result<()> {
        let (transaction, limit) =
            (Transaction { client: &self.lease.client, actor: &self.actor, sent: self.sent }, self.actor.timeout());
        timeout(limit, transaction.run(sql)).await.unwrap_or_else(|_| Err(errors::timed_out(limit)))
    }
}

async fn roll_back(lease: &mut Lease<'_>, limit: Duration) {
    if matches!(timeout(limit, lease.client.batch_execute("rollback")).await, Ok(Ok(()))) && !lease.meter.is_spent() {
        lease.release();
    }
}

/// The advice for a slow read or an outage would leave open whether the write happened.
fn unchanged(failure: Failure) -> Failure {
    let is_interruption = matches!(failure.code, Code::DatabaseUnavailable | Code::Timeout);
    let failure = Failure { position: None, ..failure };
    if is_interruption { failure.with_hint("Nothing was changed, so it is safe to try again.") } else { failure }
}
