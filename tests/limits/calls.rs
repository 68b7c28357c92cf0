//! Typed reads, writes, and the request that carries a call. `protocol.rs` has the message over stdio.

use serde_json::json;

use super::{Limit, TOOLS, TYPED, assert_hold, call, on_postgres, on_sqlite};
use crate::support::{ALICE, AUTH, Host, HttpReply, Ran, Service, assert_contains, token};

fn filters(host: fn(&str) -> Host, count: usize) -> Ran {
    call(
        host(TYPED),
        "search_notes",
        json!({"filters": vec![json!({"column": "body", "op": "eq", "value": "a"}); count]}),
    )
}

fn values(host: fn(&str) -> Host, count: usize) -> Ran {
    call(host(TYPED), "search_notes", json!({"filters": [{"column": "body", "op": "in", "value": vec!["a"; count]}]}))
}

#[test]
fn each_limit_on_a_plan_holds() {
    assert_hold(&[
        Limit { says: "1000 columns, filters", just_under: 1_000, far_over: 20_000, with: |n| filters(on_postgres, n) },
        Limit { says: "1000 columns, filters", just_under: 1_000, far_over: 20_000, with: |n| filters(on_sqlite, n) },
        Limit { says: "1000 values", just_under: 1_000, far_over: 100_000, with: |n| values(on_postgres, n) },
        Limit { says: "1000 values", just_under: 1_000, far_over: 100_000, with: |n| values(on_sqlite, n) },
        Limit {
            says: "one call may change 100",
            just_under: 100,
            far_over: 10_000,
            with: |count| {
                let event = json!({"type": "item-updated", "dataset": "notes", "item_id": 1, "payload": {"body": "b"}});
                call(on_sqlite(TOOLS), "mutate_db", json!({"events": vec![event; count]}))
            },
        },
        Limit {
            says: "recursion limit",
            just_under: 120,
            far_over: 1_000_000,
            with: |levels| {
                let arguments =
                    format!(r#"{{"sql": "select $1", "params": {}{}}}"#, "[".repeat(levels), "]".repeat(levels));
                call(on_sqlite(TOOLS), "run_readonly_sql", arguments)
            },
        },
    ]);
}

#[test]
fn a_body_of_four_megabytes_is_served_and_a_far_larger_one_is_not_read() {
    let host = on_sqlite(TOOLS);
    let config = std::fs::read_to_string(host.directory().join("host.toml")).unwrap();
    let service = Service::start(host.file("host.toml", config + AUTH));
    let client = service.client(&token(ALICE, json!({})));
    let long = json!({"sql": "select length($1)", "params": ["x".repeat(3_999_000)]});
    assert_eq!(client.call("run_readonly_sql", long).rows(), json!([[3_999_000]]));

    let refusal = HttpReply::read(client.open("POST", "/mcp/app", 1 << 40).unwrap()).unwrap();
    assert_eq!(refusal.status, 413);
    assert_contains(refusal.body, "4000000");
}
