//! Writes entries as JSON lines, exactly one for each that was opened.

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use rowgate_policy::Failure;
use rowgate_policy::name::excerpt;
use tokio::runtime::{Handle, RuntimeFlavor};

use crate::file::AuditFile;
use crate::record::Record;
use crate::{Decision, Entry, Recorder, Subject};

pub struct AuditLog {
    sink: Mutex<Box<dyn Write + Send>>,
    file: Option<Arc<AuditFile>>,
}

impl AuditLog {
    pub fn stderr() -> Self {
        Self::to(io::stderr())
    }

    pub fn to(sink: impl Write + Send + 'static) -> Self {
        Self { sink: Mutex::new(Box::new(sink)), file: None }
    }

    /// Appends each entry to this file too, and before that the intent of each write.
    pub fn with_file(self, path: &Path) -> io::Result<Self> {
        Ok(Self { file: Some(Arc::new(AuditFile::open(path)?)), ..self })
    }

    pub fn open(&self, connector: &str, identity: Subject, tool: &str) -> OpenEntry<'_> {
        let (connector, tool, file) = (connector.to_owned(), excerpt(tool, 128), self.file.clone());
        let recorder = Recorder::of(Record { connector, identity, tool, file, ..Record::default() });
        OpenEntry { log: self, recorder, written: false }
    }

    /// A fault of the file does not keep the entry from the sink, nor the other way round.
    fn write(&self, entry: &Entry, durably: bool) -> io::Result<()> {
        let line = entry.line()?;
        let filed = self.file.as_ref().map_or(Ok(()), |file| {
            file.append(&line)?;
            if durably { blocking(|| file.sync()) } else { Ok(()) }
        });
        filed.and(self.sink.lock().unwrap_or_else(PoisonError::into_inner).write_all(&line))
    }
}

/// An entry is also written on drop, which cannot await. The thread's other tasks move on meanwhile.
fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}

/// The entry of a call under way. If it is dropped rather than closed, it says `cancelled`.
pub struct OpenEntry<'a> {
    log: &'a AuditLog,
    recorder: Recorder,
    written: bool,
}

impl OpenEntry<'_> {
    pub fn recorder(&self) -> Recorder {
        self.recorder.clone()
    }

    pub fn served_by(&mut self, plugin: &str, sha256: String) {
        self.recorder.lock().plugin = Some((plugin.to_owned(), sha256));
    }

    pub fn close(mut self, failure: Option<&Failure>) -> Entry {
        self.write(if failure.is_some() { Decision::Failed } else { Decision::Allowed }, failure)
    }

    fn write(&mut self, ended: Decision, failure: Option<&Failure>) -> Entry {
        self.written = true;
        let record = self.recorder.lock();
        let entry = record.entry(ended, failure.map(|failure| failure.code));
        if let Err(error) = self.log.write(&entry, record.has_intent) {
            tracing::error!("cannot write the audit entry {}: {error}", entry.id);
        }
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
