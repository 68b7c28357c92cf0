//! All that a guest can ask of the host, in the host's own types.

use async_trait::async_trait;
use rowgate_policy::plan::QueryPlan;
use rowgate_policy::{Cell, Column, Failure, Result, RowSet};

/// What a guest can ask of the catalog.
#[derive(Debug)]
pub enum Question {
    Database,
    Tables,
    Describe(String),
    Access(Vec<String>),
}

/// The host's side of one call. It knows the identity, the grants and the budget; the sandbox
/// knows none of them. `wit/plugin.wit` documents each method, and a `String` result is JSON.
#[async_trait]
pub trait Imports: Send {
    async fn catalog(&mut self, question: Question) -> Result<String>;

    async fn check(&mut self, statement: String) -> Result<Vec<Column>>;
    async fn query(&mut self, statement: String, params: Vec<Cell>, max_rows: Option<u32>) -> Result<RowSet>;
    async fn explain(&mut self, statement: String, params: Vec<Cell>) -> Result<String>;

    async fn query_records(&mut self, plan: QueryPlan) -> Result<RowSet>;
    /// A mutation or a procedure call. No policy opens a table or a procedure for writing, so
    /// this can only be refused.
    async fn write(&mut self) -> Failure;

    /// The grading model's answer, absent where there is no such model.
    async fn ask_judge(&mut self) -> Result<Option<String>>;

    fn settings(&self) -> String;
    fn limits(&self) -> String;
}
