//! Leaves one entry for every call, however it ends.
//!
//! An entry holds only what the host saw. It has no row data: statements lose their literals,
//! and the words of the database and of plugins, which can quote rows, are left out.

mod entry;
mod log;
mod operation;

pub use entry::{Decision, Entry, Subject};
pub use log::{AuditLog, OpenEntry};
pub use operation::{Attempt, Kind, Operation, Outcome, Recorder};
