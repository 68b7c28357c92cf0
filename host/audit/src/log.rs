//! Writes entries as JSON lines, exactly one for each that was opened.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use jiff::Timestamp;
use rowgate_policy::Failure;
use rowgate_policy::name::excerpt;
use uuid::Uuid;

use crate::entry::FORMAT_VERSION;
use crate::{Decision, Entry, Outcome, Recorder, Subject};

pub struct AuditLog {
    sink: Mutex<Box<dyn Write + Send>>,
}

impl AuditLog {
    pub fn stderr() -> Self {
        Self::to(io::stderr())
    }

    pub fn to(sink: impl Write + Send + 'static) -> Self {
        Self { sink: Mutex::new(Box::new(sink)) }
    }

    pub fn open(&self, connector: &str, identity: Subject, tool: &str) -> OpenEntry<'_> {
        OpenEntry {
            log: self,
            time: Timestamp::now(),
            started: Instant::now(),
            connector: connector.to_owned(),
            identity,
            tool: excerpt(tool, 128),
            plugin: None,
            recorder: Recorder::default(),
            written: false,
        }
    }

    fn write(&self, entry: &Entry) {
        let written = serde_json::to_vec(entry).map_err(io::Error::from).and_then(|mut line| {
            line.push(b'\n');
            self.sink.lock().unwrap_or_else(PoisonError::into_inner).write_all(&line)
        });
        if let Err(error) = written {
            tracing::error!("cannot write the audit entry {}: {error}", entry.id);
        }
    }
}

/// The entry of a call under way. If it is dropped rather than closed, it says `cancelled`.
pub struct OpenEntry<'a> {
    log: &'a AuditLog,
    time: Timestamp,
    started: Instant,
    connector: String,
    identity: Subject,
    tool: String,
    plugin: Option<(String, String)>,
    recorder: Recorder,
    written: bool,
}

impl OpenEntry<'_> {
    pub fn recorder(&self) -> Recorder {
        self.recorder.clone()
    }

    pub fn served_by(&mut self, plugin: &str, sha256: String) {
        self.plugin = Some((plugin.to_owned(), sha256));
    }

    pub fn close(mut self, failure: Option<&Failure>) -> Entry {
        self.write(if failure.is_some() { Decision::Failed } else { Decision::Allowed }, failure)
    }

    fn write(&mut self, unless_blocked: Decision, failure: Option<&Failure>) -> Entry {
        use std::mem::take;
        self.written = true;
        let record = take(&mut *self.recorder.lock());
        let refused = record.operations.iter().find(|operation| operation.outcome == Outcome::Blocked);
        let (plugin, plugin_sha256) = self.plugin.take().unzip();
        let entry = Entry {
            version: FORMAT_VERSION,
            id: Uuid::new_v4(),
            time: self.time,
            connector: take(&mut self.connector),
            identity: Subject { sub: record.sub, db_role: record.db_role, ..take(&mut self.identity) },
            plugin,
            plugin_sha256,
            tool: take(&mut self.tool),
            decision: refused.map_or(unless_blocked, |_| Decision::Blocked),
            code: refused.map_or(failure.map(|failure| failure.code), |operation| operation.code),
            reason: refused.and_then(|operation| operation.reason.clone()),
            row_count: record.operations.iter().filter_map(|operation| operation.row_count).sum(),
            operations: record.operations,
            latency_ms: self.started.elapsed().as_micros() as f64 / 1_000.0,
        };
        self.log.write(&entry);
        entry
    }
}

impl Drop for OpenEntry<'_> {
    fn drop(&mut self) {
        if !self.written {
            self.write(Decision::Cancelled, None);
        }
    }
}
