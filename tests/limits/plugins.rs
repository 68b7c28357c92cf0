//! What a plugin may be, and what one call of it may use. `sandbox.rs` has its time and its stack.

use serde_json::{Value, json};

use super::{Limit, assert_hold, call, on_postgres, on_sqlite};
use crate::support::{Ran, component, guest};

const PAGE_BYTES: usize = 64 << 10;

fn misdeed(tool: &str, arguments: Value) -> Ran {
    let ran = call(on_postgres(guest("misbehaving").to_str().unwrap()), tool, arguments);
    // What the plugin logged and each query that it made are there too, within limits of their own.
    Ran { stderr: format!("{:.3000}", ran.stderr), ..ran }
}

fn queries(sql: &str, times: usize) -> Ran {
    misdeed("repeat_query", json!({"sql": sql, "times": times}))
}

fn go(plugin: Vec<u8>) -> Ran {
    call(on_sqlite("p.wasm").file("p.wasm", plugin), "go", json!({}))
}

fn declaring(module: &str) -> Ran {
    go(component("0.1.0", "", module, ""))
}

fn running(module: &str, on_call: &str) -> Ran {
    go(component("0.1.0", "", module, on_call))
}

/// Spaces, and then a digit.
fn result_of(bytes: usize) -> Ran {
    let (pages, last) = (bytes.div_ceil(PAGE_BYTES), PAGE_BYTES + bytes - 1);
    let on_call = format!(
        "(drop (memory.grow (i32.const {pages})))
         (memory.fill (i32.const {PAGE_BYTES}) (i32.const 32) (i32.const {bytes}))
         (i32.store8 (i32.const {last}) (i32.const 49))
         (i32.store (i32.const 260) (i32.const {PAGE_BYTES}))
         (i32.store (i32.const 264) (i32.const {bytes}))"
    );
    running("", &on_call)
}

#[test]
fn each_limit_on_a_calls_queries_holds() {
    assert_hold(&[
        Limit { says: "100 queries", just_under: 100, far_over: 1 << 40, with: |times| queries("select 1", times) },
        Limit {
            says: "20000 rows",
            just_under: 20,
            far_over: 1 << 40,
            with: |times| queries("select generate_series(1, 1000)", times),
        },
        Limit {
            says: "may fetch (16 MiB in all)",
            just_under: 16,
            far_over: 1 << 40,
            with: |times| queries("select repeat('x', 1000000)", times),
        },
    ]);
}

#[test]
fn each_limit_on_a_running_guest_holds() {
    fn repeated(tool: &str, times: usize) -> Ran {
        misdeed(tool, json!({"times": times}))
    }
    assert_hold(&[
        // Each timer takes two.
        Limit { says: "1000 handles", just_under: 495, far_over: 1 << 40, with: |n| repeated("hoard_handles", n) },
        Limit { says: "64 KiB of output", just_under: 65, far_over: 1 << 40, with: |n| repeated("flood_stdout", n) },
        Limit { says: "64 KiB of output", just_under: 1_024, far_over: 1 << 40, with: |n| repeated("flood_log", n) },
        Limit {
            says: "128 MiB of memory",
            just_under: 2_047,
            far_over: 65_000,
            with: |pages| running("", &format!("(drop (memory.grow (i32.const {pages})))")),
        },
        Limit {
            says: "100000 table elements",
            just_under: 100_000,
            far_over: 2_000_000_000,
            with: |elements| {
                running("(table 0 funcref)", &format!("(drop (table.grow (ref.null func) (i32.const {elements})))"))
            },
        },
        Limit { says: "more than 1 MiB", just_under: 1 << 20, far_over: 15 << 20, with: result_of },
        Limit { says: "16 MiB at once", just_under: 1 << 20, far_over: 120 << 20, with: result_of },
    ]);
}

#[test]
fn each_limit_on_a_component_holds() {
    assert_hold(&[
        Limit {
            says: "of 4",
            just_under: 4,
            far_over: 100,
            with: |memories| declaring(&"(memory 0)".repeat(memories - 1)),
        },
        Limit {
            says: "of 16",
            just_under: 16,
            far_over: 100,
            with: |tables| declaring(&"(table 0 funcref)".repeat(tables)),
        },
        Limit {
            says: "of 64",
            just_under: 64,
            far_over: 900,
            with: |instances| {
                let more = "(core instance (instantiate $empty))".repeat(instances - 1);
                go(component("0.1.0", &format!("(core module $empty) {more}"), "", ""))
            },
        },
    ]);
}
