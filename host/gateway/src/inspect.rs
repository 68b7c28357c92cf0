//! Looks at a plugin with no database behind it.

use std::sync::Arc;

use async_trait::async_trait;
use rowgate_policy::plan::QueryPlan;
use rowgate_policy::{Cell, Code, Column, Failure, Result, RowSet, Rules};
use rowgate_sandbox::{Imports, Limits, LoadError, Plugin, Question, Sandbox, Source};
use serde_json::json;

use crate::{Tool, tool};

pub struct Inspection {
    pub plugin: Plugin,
    /// `database-unavailable` where the list depends on the schema.
    pub tools: Result<Vec<Tool>>,
}

pub async fn inspect(sandbox: &Arc<Sandbox>, source: &Source) -> Result<Inspection, LoadError> {
    let plugin = sandbox.load(source, None, Limits::default()).await?;
    let tools =
        plugin.list_tools(Box::new(Offline)).await.and_then(|declared| tool::check_all(declared, plugin.name()));
    Ok(Inspection { plugin, tools })
}

struct Offline;

fn no_database() -> Failure {
    Failure::new(Code::DatabaseUnavailable, "There is no database while a plugin is inspected.")
}

#[async_trait]
impl Imports for Offline {
    async fn catalog(&mut self, _: Question) -> Result<String> {
        Err(no_database())
    }

    async fn check(&mut self, _: String) -> Result<Vec<Column>> {
        Err(no_database())
    }

    async fn query(&mut self, _: String, _: Vec<Cell>, _: Option<u32>) -> Result<RowSet> {
        Err(no_database())
    }

    async fn explain(&mut self, _: String, _: Vec<Cell>) -> Result<String> {
        Err(no_database())
    }

    async fn query_records(&mut self, _: QueryPlan) -> Result<RowSet> {
        Err(no_database())
    }

    async fn write(&mut self) -> Failure {
        no_database()
    }

    async fn ask_judge(&mut self) -> Result<Option<String>> {
        Ok(None)
    }

    fn settings(&self) -> String {
        json!({}).to_string()
    }

    fn limits(&self) -> String {
        json!(Rules::default().limits()).to_string()
    }
}
