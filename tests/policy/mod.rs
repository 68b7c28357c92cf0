//! What the policy hides, masks and opens, on the shop of `cases/shop.sql`.

mod composed;
mod disguises;
mod effects;
mod exposure;
mod failures;
mod faults;
mod functions;
mod json_members;
mod marked;
mod masks;
mod mistakes;
mod procedures;
mod random_code;
mod roles;
mod scopes;
mod shown;
mod writes;

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::*;

const SHOP: &str = include_str!("../cases/shop.sql");
const POLICY: &str = include_str!("../cases/shop.toml");

/// With pseudonyms and last digits in place of its removed columns.
fn disguising_policy() -> String {
    POLICY
        .replace(
            r#"["card_number", "email"]"#,
            "{ card_number = 'pseudonym', email = 'last4' }",
        )
        .replace(r#"["address"]"#, "{ address = 'pseudonym' }")
}

fn new_shop() -> Database {
    Database::with(&[SHIM, SHOP])
}

/// Shared, so no test may change it.
fn shop() -> &'static Database {
    static SHARED: LazyLock<Database> = LazyLock::new(new_shop);
    &SHARED
}

fn alice(shop: &Database) -> Host {
    shop.configured(POLICY).user(ALICE)
}

/// Every row that a write could touch.
fn state(shop: &Database) -> String {
    shop.psql(
        "table customers order by id; table orders order by 1, 2; table contacts; table changes",
    )
}

fn updated(dataset: &str, id: Value, payload: Value) -> Value {
    json!({"type": "item-updated", "dataset": dataset, "item_id": id, "payload": payload})
}

fn created(dataset: &str, payload: Value) -> Value {
    json!({"type": "item-created", "dataset": dataset, "payload": payload})
}

fn column_names(result: &Value) -> Vec<&str> {
    result["columns"]
        .as_array()
        .unwrap()
        .iter()
        .map(|column| column["name"].as_str().unwrap())
        .collect()
}
