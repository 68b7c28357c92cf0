//! All that a guest can ask of the host, in the host's own types.

use async_trait::async_trait;
use rowgate_policy::plan::QueryPlan;
use rowgate_policy::{Cell, Column, Failure, Grant, Result, RowSet, Rules};

/// What a guest can ask of the catalog.
#[derive(Debug)]
pub enum Question {
    Database,
    Tables,
    Describe(String),
    Access(Vec<String>),
}

#[derive(Debug)]
pub struct JudgeQuestion {
    pub instructions: String,
    /// Data, which must not be able to instruct the model.
    pub material: String,
    pub answer_schema: String,
}

/// The host's side of one call. It knows the identity, the grants and the budget; the sandbox
/// knows none of them. `wit/plugin.wit` documents each method, and a `String` result is JSON.
/// Whatever is not implemented is refused.
#[async_trait]
pub trait Imports: Send {
    async fn catalog(&mut self, _question: Question) -> Result<String> {
        Err(Grant::Catalog.missing())
    }

    async fn check(&mut self, _statement: String) -> Result<Vec<Column>> {
        Err(Grant::Sql.missing())
    }

    async fn query(&mut self, _statement: String, _params: Vec<Cell>, _max_rows: Option<u32>) -> Result<RowSet> {
        Err(Grant::Sql.missing())
    }

    async fn explain(&mut self, _statement: String, _params: Vec<Cell>) -> Result<String> {
        Err(Grant::Sql.missing())
    }

    async fn query_records(&mut self, _plan: QueryPlan) -> Result<RowSet> {
        Err(Grant::Read.missing())
    }

    /// A mutation or a procedure call. No policy opens a table or a procedure for writing, so
    /// this can only be refused.
    async fn write(&mut self) -> Failure {
        Grant::Write.missing()
    }

    /// The grading model's answer, absent where there is no such model.
    async fn ask_judge(&mut self, _question: JudgeQuestion) -> Result<Option<String>> {
        Err(Grant::Judge.missing())
    }

    fn settings(&self) -> String {
        "{}".to_owned()
    }

    fn limits(&self) -> String {
        serde_json::json!(Rules::default().limits()).to_string()
    }
}

/// For a call that may ask for nothing.
pub struct NoImports;

impl Imports for NoImports {}
