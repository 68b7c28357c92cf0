//! The source of `tool.wasm`: one tool for each function that the contract lets a plugin import.
//!
//! A document is passed on as it is. Anything else is returned as Rust prints it, field by field.

wit_bindgen::generate!({ path: "../../wit", world: "tool-plugin" });

use std::fmt::Debug;

use exports::rowgate::plugin::tools::{Guest, Tool};
use rowgate::plugin::records::{Aggregate, Field, Filter, Mutation, Order, QueryPlan};
use rowgate::plugin::types::{Cell, Failure};
use rowgate::plugin::{catalog, context, judge, records, sql};

type Call = fn(&str) -> Result<String, Failure>;

const TOOLS: &[(&str, Call)] = &[
    ("catalog_database", |_| catalog::database()),
    ("catalog_tables", |_| catalog::tables()),
    ("catalog_find_tables", catalog::find_tables),
    ("catalog_describe", |_| catalog::describe("pets")),
    ("catalog_access", |_| catalog::access(&["pets".into()])),
    ("catalog_procedures", |_| catalog::procedures()),
    ("sql_check", |_| {
        printed((sql::check("table pets")?, sql::check("select nothing"), sql::check("drop table pets")))
    }),
    ("sql_query", |_| {
        let statement = "select $1::text, $2::bool, $3::int, $4::text, $5::jsonb from pets";
        let params = [Cell::Null, Cell::Boolean(true), number(7), text("é"), Cell::Json("[1]".into())];
        printed(sql::query(statement, &params, Some(1))?)
    }),
    ("sql_explain", |_| sql::explain("select name from pets where legs = $1", &[number(4)])),
    ("records_query", |_| {
        printed(records::query(&QueryPlan {
            table: "pets".into(),
            columns: vec!["name".into()],
            aggregates: vec![Aggregate { function: "max".into(), column: Some("legs".into()) }],
            filters: vec![Filter { column: "legs".into(), op: "in".into(), values: vec![number(2), number(4)] }],
            order_by: vec![Order { column: "name".into(), descending: true }],
            limit: Some(1),
            offset: 1,
        })?)
    }),
    ("records_check", |_| printed(records::check(&[update("legs"), update("wings")])?)),
    ("records_mutate", |_| printed(records::mutate(&[update("legs")], false)?)),
    ("records_call_procedure", |_| printed(records::call_procedure("public.twice", &[field("n", 21)], true)?)),
    ("records_history", |_| printed(records::history(Some("pets"), Some(1), 0)?)),
    ("judge_ask", |_| printed(judge::ask("Is it a pet?", "A cat.", r#"{"type": "object"}"#)?)),
    ("context_log", |_| {
        use context::Level::{Debug, Error, Info, Warn};
        printed([Debug, Info, Warn, Error].map(|level| context::log(level, &format!("{level:?}"))).len())
    }),
    ("context_settings", |_| Ok(context::settings())),
    ("context_limits", |_| Ok(context::limits())),
];

struct Plugin;

impl Guest for Plugin {
    fn list_tools() -> Result<Vec<Tool>, Failure> {
        let tool = |&(name, _): &(&str, Call)| Tool {
            name: name.into(),
            description: "Calls the import of this name.".into(),
            input_schema: r#"{"type": "object"}"#.into(),
            needs: if name.starts_with("records") { vec!["read".into(), "write".into()] } else { Vec::new() },
            destructive: name == "records_mutate",
        };
        Ok(TOOLS.iter().map(tool).collect())
    }

    fn call_tool(name: String, args: String) -> Result<String, Failure> {
        let (_, call) = TOOLS.iter().find(|(listed, _)| *listed == name).expect("the host calls only what is listed");
        Ok(format!(r#"{{"ok": true, "got": {}}}"#, call(&args)?))
    }
}

export!(Plugin);

/// For this text, a Rust string is a JSON string.
fn printed(value: impl Debug) -> Result<String, Failure> {
    Ok(format!("{:?}", format!("{value:?}")))
}

fn update(column: &str) -> Mutation {
    Mutation { table: "pets".into(), verb: "update".into(), key: vec![field("id", 1)], values: vec![field(column, 3)] }
}

fn field(name: &str, value: u32) -> Field {
    Field { name: name.into(), value: number(value) }
}

fn number(value: u32) -> Cell {
    Cell::Number(value.to_string())
}

fn text(value: &str) -> Cell {
    Cell::Text(value.into())
}
