//! Collects what a PL/pgSQL function uses, if all that it runs is written out in its body.

use pg_query::ParserOptions;
use serde_json::{Map, Value};

use super::definition::{fragment, not_a_read, queries};
use super::uses::Uses;
use crate::Result;

/// The statements that only compute, branch, or run SQL that stands in the body.
const STATEMENTS: &[&str] = &[
    "assert",
    "assign",
    "block",
    "case",
    "execsql",
    "exit",
    "forc",
    "foreach_a",
    "fori",
    "fors",
    "getdiag",
    "if",
    "loop",
    "perform",
    "raise",
    "return",
    "return_next",
    "return_query",
    "while",
];

pub(super) fn uses(create_function: &str) -> Result<Uses> {
    let tree = pg_query::parse_plpgsql(create_function).map_err(|_| not_a_read("Its body could not be parsed."))?;
    let mut uses = Uses::default();
    let mut pending = vec![&tree];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(node) => {
                note(node, &mut uses)?;
                pending.extend(node.values());
            }
            _ => {}
        }
    }
    Ok(uses)
}

fn note(node: &Map<String, Value>, uses: &mut Uses) -> Result<()> {
    for (key, value) in node {
        match (key.as_str(), key.strip_prefix("PLpgSQL_stmt_")) {
            ("dynquery", _) | (_, Some("dynexecute" | "dynfors")) => {
                return Err(not_a_read("It runs SQL from a string."));
            }
            (_, Some(statement)) if !STATEMENTS.contains(&statement) => {
                return Err(not_a_read(&format!("It runs {}.", statement.to_ascii_uppercase())));
            }
            ("PLpgSQL_expr", _) => uses.absorb(expression(value)?),
            // A variable's type can run code: a domain has checks.
            ("typname", _) => {
                let declared = value
                    .as_str()
                    .and_then(|name| fragment(&format!("null::{name}"), ParserOptions::PLPGSQL_EXPR).ok());
                uses.absorb(declared.unwrap_or_default());
            }
            _ => {}
        }
    }
    Ok(())
}

fn expression(node: &Value) -> Result<Uses> {
    let text = node["query"].as_str().unwrap_or_default();
    match node["parseMode"].as_u64().unwrap_or_default() {
        0 => queries(text),
        2 => fragment(text, ParserOptions::PLPGSQL_EXPR),
        3 => fragment(text, ParserOptions::PLPGSQL_ASSIGN1),
        4 => fragment(text, ParserOptions::PLPGSQL_ASSIGN2),
        5 => fragment(text, ParserOptions::PLPGSQL_ASSIGN3),
        _ => Err(not_a_read("Its body could not be parsed.")),
    }
}
