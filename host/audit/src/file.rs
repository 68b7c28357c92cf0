//! The audit file. It only grows, a whole line at a time, so several processes can share it.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

#[derive(Debug)]
pub(crate) struct AuditFile {
    file: File,
    path: PathBuf,
    /// Whether the last write stopped in the middle of its line.
    torn: Mutex<bool>,
    directory_is_synced: AtomicBool,
}

impl AuditFile {
    /// Creates it for its owner alone, and closes a line that a crash left open.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
        let mut last = *b"\n";
        if let Some(end) = file.metadata()?.len().checked_sub(1) {
            file.read_at(&mut last, end)?;
        }
        if last != *b"\n" {
            file.write_all(b"\n")?;
        }
        Ok(Self { file, path: path.canonicalize()?, torn: Mutex::new(false), directory_is_synced: false.into() })
    }

    /// One `write`, never continued: another process's line could land between two.
    pub fn append(&self, line: &[u8]) -> io::Result<()> {
        let mut torn = self.torn.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = if *torn { &[b"\n", line].concat() } else { line };
        *torn = (&self.file).write(bytes)? < bytes.len();
        if *torn { Err(io::Error::new(ErrorKind::WriteZero, "only a part of the line was written")) } else { Ok(()) }
    }

    /// Blocks until the lines are on disk, and the file's name too: whichever process created it
    /// may not have synced that.
    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()?;
        if let Some(directory) = self.path.parent().filter(|_| !self.directory_is_synced.load(Ordering::Acquire)) {
            File::open(directory)?.sync_all()?;
            self.directory_is_synced.store(true, Ordering::Release);
        }
        Ok(())
    }
}
