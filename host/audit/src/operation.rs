//! The host's record of what a plugin tried during one call.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rowgate_policy::{Actor, Code, Failure, redact};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Catalog,
    Check,
    Query,
    Explain,
    Read,
    Write,
    Judge,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    Blocked,
    Failed,
    /// The call ended first.
    Unfinished,
}

#[derive(Debug, Clone, Serialize)]
pub struct Operation {
    pub kind: Kind,
    pub outcome: Outcome,
    /// Without its literals and comments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sqlstate: Option<String>,
    /// Only for the host's own refusals.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// How often the same was tried again.
    #[serde(skip_serializing_if = "is_zero")]
    pub repeats: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

#[derive(Debug, Default)]
pub(crate) struct Record {
    pub operations: Vec<Operation>,
    pub sub: Option<String>,
    pub db_role: Option<String>,
}

/// Shared between a call's entry and the code behind its imports.
#[derive(Debug, Clone, Default)]
pub struct Recorder(Arc<Mutex<Record>>);

impl Recorder {
    /// Notes an operation before it starts, so that it is on the record if the call is dropped.
    /// A guest does one thing at a time, so this operation is the last until it is finished.
    pub fn attempt(&self, kind: Kind) -> Attempt {
        self.lock().operations.push(Operation {
            kind,
            outcome: Outcome::Unfinished,
            sql: None,
            tables: Vec::new(),
            row_count: None,
            code: None,
            sqlstate: None,
            reason: None,
            repeats: 0,
        });
        Attempt(self.clone())
    }

    pub fn acting_as(&self, actor: &Actor) {
        let mut record = self.lock();
        record.sub = actor.claims().text("sub").map(str::to_owned);
        record.db_role = Some(actor.db_role().to_owned());
    }

    pub fn is_empty(&self) -> bool {
        self.lock().operations.is_empty()
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An operation under way.
#[must_use]
pub struct Attempt(Recorder);

impl Attempt {
    pub fn statement(&self, sql: &str) {
        let sql = redact(sql);
        self.update(|operation| operation.sql = Some(sql));
    }

    pub fn tables(&self, tables: Vec<String>) {
        self.update(|operation| operation.tables = tables);
    }

    pub fn row_count(&self, rows: u64) {
        self.update(|operation| operation.row_count = Some(rows));
    }

    /// Records how it ended, and passes that on.
    pub fn finish<T>(self, result: Result<T, Failure>) -> Result<T, Failure> {
        match &result {
            Ok(_) => self.close(None),
            Err(failure) => self.close(Some(failure)),
        }
        result
    }

    pub fn fail(self, failure: Failure) -> Failure {
        self.close(Some(&failure));
        failure
    }

    /// Operations without a statement are folded into an earlier one that ended alike. Those with
    /// one are counted by the call's budget, so the record is bounded whatever a guest does.
    fn close(self, failure: Option<&Failure>) {
        let operations = &mut self.0.lock().operations;
        let Some(mut ended) = operations.pop() else { return };
        ended.outcome =
            failure.map_or(Outcome::Ok, |failure| if failure.blocked { Outcome::Blocked } else { Outcome::Failed });
        ended.code = failure.map(|failure| failure.code);
        ended.sqlstate = failure.and_then(|failure| failure.sqlstate.clone());
        ended.reason = failure.filter(|failure| failure.blocked).map(|failure| failure.reason.clone());
        let likeness = |operation: &Operation| {
            operation.sql.is_none().then_some((operation.kind, operation.outcome, operation.code))
        };
        match operations.iter_mut().find(|earlier| ended.sql.is_none() && likeness(earlier) == likeness(&ended)) {
            Some(earlier) => earlier.repeats += 1,
            None => operations.push(ended),
        }
    }

    fn update(&self, change: impl FnOnce(&mut Operation)) {
        self.0.lock().operations.last_mut().map(change);
    }
}
