//! How much a request may bring back, and how much it did.

use rowgate_policy::RowSet;

/// The most that one statement may bring back.
#[derive(Debug, Clone, Copy)]
pub struct Allowance {
    pub rows: u32,
    pub bytes: usize,
}

impl Allowance {
    #[must_use]
    pub fn at_most(self, rows: u32) -> Self {
        Self { rows: self.rows.min(rows), ..self }
    }
}

/// A result, and how many bytes the server sent for it.
#[derive(Debug)]
pub struct Fetched<T> {
    pub value: T,
    pub bytes: usize,
}

/// What a write came to.
#[derive(Debug, Default)]
pub struct Changed {
    /// The rows that its own statements changed. A trigger, a cascade or a procedure's body adds none.
    pub count: u64,
    /// What each of its statements returned.
    pub rows: Vec<RowSet>,
}
