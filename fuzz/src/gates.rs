//! The input is a statement. What is approved is safe, and what is refused is told nothing secret.

use rowgate_policy::Engine;

use crate::{shop, witness};

pub fn check_postgres(sql: &str) {
    check(Engine::Postgres, sql);
}

pub fn check_tokens(sql: &str) {
    check(Engine::Sqlite, sql);
    check(Engine::MySql, sql);
}

fn check(engine: Engine, sql: &str) {
    match shop::actor(engine).approve_sql(sql, None) {
        Ok(approved) => witness::assert_safe(&approved),
        Err(failure) => {
            shop::assert_discreet(&failure, sql);
            let end = sql.chars().count() + 1;
            assert!(failure.position.is_none_or(|at| (1..=end).contains(&(at as usize))), "{failure:?}");
        }
    }
    // The audit keeps every statement, refused or not, but no value from it.
    let logged = engine.redact(&format!("select 'a private value', {sql}"));
    assert!(!logged.contains("a private value") || sql.contains("a private value"), "{logged}");
}
