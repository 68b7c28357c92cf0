//! Second opinions on an approved read. None shares code with a gate.

mod mysql;
mod postgres;
mod sqlite;

use rowgate_policy::{Approved, Engine};

use crate::shop::{HIDDEN, MASKED};

pub fn assert_safe(approved: &Approved) {
    let sql = approved.sql();
    assert!(approved.tables().all(|table| table.name != HIDDEN && !table.system), "it reads what is hidden: {sql}");
    match approved.actor().engine() {
        Engine::Postgres => postgres::assert_safe(sql),
        Engine::Sqlite => sqlite::assert_safe(sql, approved.params()),
        Engine::MySql => mysql::assert_safe(sql),
        // Only plans run there, so every word is the host's.
        Engine::SqlServer => assert!([HIDDEN, MASKED, ";"].iter().all(|word| !sql.contains(word)), "{sql}"),
    }
}
