//! Raw SQL. `gate.rs` has more ways to nest on Postgres.

use serde_json::json;

use super::{Limit, TOOLS, assert_hold, call, list, on_postgres, on_sqlite, sql};

fn padded(bytes: usize) -> String {
    format!("select 1{}", " ".repeat(bytes - 8))
}

fn bracketed(levels: usize) -> String {
    format!("select {}1{}", "(".repeat(levels), ")".repeat(levels))
}

fn of_masked_tables(count: usize) -> String {
    format!("select 1 where 1 in ({})", list(count, |_| "(select id from wide)".to_owned()))
}

#[test]
fn on_postgres_each_limit_holds() {
    assert_hold(&[
        Limit {
            says: "the limit is 100000",
            just_under: 100_000,
            far_over: 3_900_000,
            with: |n| sql(on_postgres, padded(n)),
        },
        Limit { says: "500 levels", just_under: 495, far_over: 49_000, with: |n| sql(on_postgres, bracketed(n)) },
        Limit {
            says: "500 levels",
            just_under: 495,
            far_over: 99_000,
            with: |signs| sql(on_postgres, format!("select {}1", "+".repeat(signs))),
        },
        Limit {
            says: "500 levels",
            just_under: 495,
            far_over: 24_000,
            with: |comments| {
                sql(on_postgres, format!("select 1 {} {}", "/*".repeat(comments), "*/ ".repeat(comments.min(500))))
            },
        },
        Limit { says: "2 MB", just_under: 295, far_over: 4_000, with: |n| sql(on_postgres, of_masked_tables(n)) },
        Limit {
            says: "$32767",
            just_under: 12_000,
            far_over: 2_000_000_000,
            // A statement is too long before it has used them all.
            with: |last| {
                let before = list(last.min(12_000) - 1, |n| format!("${}", n + 1));
                call(on_postgres(TOOLS), "validate_sql", json!({"sql": format!("select 1 in ({before}, ${last})")}))
            },
        },
    ]);
}

#[test]
fn on_sqlite_each_limit_holds() {
    assert_hold(&[
        Limit {
            says: "the limit is 100000",
            just_under: 100_000,
            far_over: 3_900_000,
            with: |n| sql(on_sqlite, padded(n)),
        },
        Limit { says: "500 levels", just_under: 495, far_over: 49_000, with: |n| sql(on_sqlite, bracketed(n)) },
        Limit { says: "2 MB", just_under: 295, far_over: 4_000, with: |n| sql(on_sqlite, of_masked_tables(n)) },
        Limit {
            says: "16 MiB",
            just_under: 16,
            far_over: 30_000,
            with: |uses| {
                let sql = format!("select 1 where 1 in ({})", list(uses, |_| "$1".to_owned()));
                call(on_sqlite(TOOLS), "run_readonly_sql", json!({"sql": sql, "params": ["x".repeat(1 << 20)]}))
            },
        },
        Limit {
            says: "64 MiB",
            just_under: 67_000_000,
            far_over: 2_000_000_000,
            with: |bytes| sql(on_sqlite, format!("select length(randomblob({bytes}))")),
        },
    ]);
}

#[test]
fn the_longest_statement_of_each_shape_is_answered_under_the_caps() {
    let among = |count, item: &str| format!("select 1 from notes where id in ({})", list(count, |_| item.to_owned()));
    for statement in [
        among(49_000, "1"),
        among(14_000, "abs(1)"),
        format!("with {} select 1", list(4_000, |n| format!("c{n} as (values (1))"))),
        format!("select 1{}", ";".repeat(99_000)),
        format!("select '{}' as signs", "+/*".repeat(33_000)),
    ] {
        println!("{statement:.60}");
        sql(on_postgres, statement.clone()).exits(0);
        sql(on_sqlite, statement).exits(0);
    }
}
