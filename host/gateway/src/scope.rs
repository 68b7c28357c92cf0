//! What one call of a plugin can reach: its grants, its caller and its budget.
//!
//! Every import takes the same steps. It goes on the record, its grant is checked, the policy
//! approves it, and the driver runs what was approved.

use std::sync::Arc;

use async_trait::async_trait;
use rowgate_audit::{Attempt, Kind, Recorder};
use rowgate_db::{Allowance, Fetched};
use rowgate_policy::plan::QueryPlan;
use rowgate_policy::{Actor, Approved, Cell, Code, Column, Failure, Grant, Grants, Result, RowSet};
use rowgate_sandbox::{Imports, JudgeQuestion, Question};
use serde_json::{Value, json};

use crate::Caller;
use crate::budget::Budget;
use crate::database::Database;

pub(crate) struct Scope {
    pub database: Arc<Database>,
    pub caller: Arc<Caller>,
    pub grants: Grants,
    pub settings: Arc<Value>,
    pub recorder: Recorder,
    pub budget: Budget,
}

impl Scope {
    /// Asks the policy. A refusal may be for want of a name that was made a moment ago, so it
    /// stands only once the schema is known to be current.
    async fn consult<T>(&self, ask: impl Fn(&Actor) -> Result<T>) -> Result<T> {
        let policy = self.database.policy().await?;
        let answer = async |policy| {
            let actor = self.caller.actor(policy, &self.database.driver).await?;
            self.recorder.acting_as(&actor);
            ask(&actor)
        };
        match answer(Arc::clone(&policy)).await {
            Err(refusal) if depends_on_schema(&refusal) => match self.database.current_policy().await {
                Ok(current) if !Arc::ptr_eq(&current, &policy) => answer(current).await,
                _ => Err(refusal),
            },
            answer => answer,
        }
    }

    async fn approve_sql(
        &mut self,
        attempt: &Attempt,
        sql: &str,
        params: Option<&[Cell]>,
    ) -> Result<(Approved, Allowance)> {
        let allowance = self.budget.next_query()?;
        attempt.statement(sql);
        self.grants.require(Grant::Sql)?;
        let approve =
            |actor: &Actor| params.map_or_else(|| actor.approve_unbound(sql), |params| actor.approve_read(sql, params));
        let approved = self.consult(approve).await?;
        attempt.tables(approved.table_names());
        Ok((approved, allowance))
    }

    async fn rows(
        &mut self,
        attempt: &Attempt,
        approved: &Approved,
        left: Allowance,
        wanted: Option<u32>,
    ) -> Result<RowSet> {
        let rows = wanted.unwrap_or(self.database.rules.limits().max_rows).min(left.rows);
        let Fetched { value, bytes } = self.database.driver.query(approved, Allowance { rows, ..left }).await?;
        self.budget.spend(value.rows.len(), bytes);
        attempt.row_count(value.rows.len() as u64);
        Ok(value)
    }
}

fn depends_on_schema(refusal: &Failure) -> bool {
    match refusal.code {
        Code::InvalidSql => refusal.sqlstate.as_deref() != Some("42601"),
        Code::InvalidArguments | Code::TableDenied | Code::FunctionDenied | Code::PermissionDenied => true,
        _ => false,
    }
}

#[async_trait]
impl Imports for Scope {
    async fn catalog(&mut self, question: Question) -> Result<String> {
        let attempt = self.recorder.attempt(Kind::Catalog);
        let describe = |actor: &Actor| match &question {
            Question::Database => Ok(actor.describe_database(self.database.overview.as_deref())),
            Question::Tables => Ok(actor.list_tables()),
            Question::Describe(table) => actor.describe_table(table),
            Question::Access(tables) => actor.describe_access(tables),
        };
        let document = async {
            self.grants.require(Grant::Catalog)?;
            self.consult(describe).await
        };
        attempt.finish(document.await.map(|document| document.to_string()))
    }

    async fn check(&mut self, statement: String) -> Result<Vec<Column>> {
        let attempt = self.recorder.attempt(Kind::Check);
        let columns = async {
            let (approved, left) = self.approve_sql(&attempt, &statement, None).await?;
            Ok(self.database.driver.check(&approved, left.bytes).await?.value)
        };
        let columns = columns.await;
        attempt.finish(columns)
    }

    async fn query(&mut self, statement: String, params: Vec<Cell>, max_rows: Option<u32>) -> Result<RowSet> {
        let attempt = self.recorder.attempt(Kind::Query);
        let rows = async {
            let (approved, left) = self.approve_sql(&attempt, &statement, Some(&params)).await?;
            self.rows(&attempt, &approved, left, max_rows).await
        };
        let rows = rows.await;
        attempt.finish(rows)
    }

    async fn explain(&mut self, statement: String, params: Vec<Cell>) -> Result<String> {
        let attempt = self.recorder.attempt(Kind::Explain);
        let explanation = async {
            let (approved, left) = self.approve_sql(&attempt, &statement, Some(&params)).await?;
            let plan = self.database.driver.explain(&approved, left.bytes).await?;
            self.budget.spend(0, plan.bytes);
            Ok(approved.explanation(&plan.value).to_string())
        };
        let explanation = explanation.await;
        attempt.finish(explanation)
    }

    async fn query_records(&mut self, plan: QueryPlan) -> Result<RowSet> {
        let attempt = self.recorder.attempt(Kind::Read);
        let rows = async {
            let left = self.budget.next_query()?;
            self.grants.require(Grant::Read)?;
            let approved = self.consult(|actor| actor.approve_plan(&plan)).await?;
            attempt.statement(approved.sql());
            attempt.tables(approved.table_names());
            self.rows(&attempt, &approved, left, plan.limit).await
        };
        let rows = rows.await;
        attempt.finish(rows)
    }

    async fn write(&mut self) -> Failure {
        let read_only =
            || Failure::blocked(Code::WriteDetected, "This connector only reads.", "Leave the change to the user.");
        self.recorder.attempt(Kind::Write).fail(self.grants.require(Grant::Write).err().unwrap_or_else(read_only))
    }

    async fn ask_judge(&mut self, _: JudgeQuestion) -> Result<Option<String>> {
        self.recorder.attempt(Kind::Judge).finish(self.grants.require(Grant::Judge).map(|()| None))
    }

    fn settings(&self) -> String {
        self.settings.to_string()
    }

    fn limits(&self) -> String {
        json!(self.database.rules.limits()).to_string()
    }
}
