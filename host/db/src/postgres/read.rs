//! Runs an approved statement in a read-only transaction, as its actor, and rolls back.

use futures_util::FutureExt;
use rowgate_policy::catalog::Id;
use rowgate_policy::{Actor, Approved, Code, Column, Failure, Result, RowSet};
use serde_json::Value;

use super::errors::{self, Sent};
use super::meter::Meter;
use super::params::{self, Param};
use super::pool::Outcome;
use super::transaction::{Statement, Texts, Transaction};
use super::values::{Form, RawJson};
use super::{Connection, Postgres};
use crate::{Allowance, Fetched};

const BEGIN: &str = "begin read only";

impl Postgres {
    pub(super) async fn read_rows(&self, approved: &Approved, allowance: Allowance) -> Result<Fetched<RowSet>> {
        let actor = approved.actor();
        let rows = self.statements.run(actor.timeout(), |lease| {
            async move {
                let read = self.read(lease, actor, allowance.bytes);
                match read.statement(approved).await {
                    Ok(statement) => read.rows(&statement, allowance.rows).await,
                    Err(failure) => read.outcome(Err(failure), false),
                }
            }
            .boxed()
        });
        rows.await
    }

    pub(super) async fn read_columns(&self, approved: &Approved, bytes: usize) -> Result<Vec<Column>> {
        let (actor, statement) = (approved.actor(), &as_given(approved));
        let rows = self.statements.run(actor.timeout(), |lease| {
            async move {
                let (read, mut texts) = (self.read(lease, actor, bytes), Texts::default());
                let (types, fetched, rolled_back) = read.cursor(statement, 0, &mut texts).await;
                read.outcome(
                    types.and_then(|types| fetched.and_then(|()| read.transaction.rows(texts, &types, 0))),
                    rolled_back,
                )
            }
            .boxed()
        });
        rows.await.map(|rows| rows.value.columns)
    }

    pub(super) async fn read_plan(&self, approved: &Approved, bytes: usize) -> Result<Fetched<Value>> {
        let actor = approved.actor();
        let plan = self.statements.run(actor.timeout(), |lease| self.read(lease, actor, bytes).plan(approved).boxed());
        plan.await
    }

    pub(super) fn read<'a>(&self, connection: &'a Connection, actor: &'a Actor, bytes: usize) -> Read<'a> {
        connection.meter.allow(bytes);
        let transaction = Transaction { client: &connection.client, actor, sent: Sent::Read };
        Read { transaction, meter: &connection.meter, pipeline: self.pipeline }
    }
}

pub(super) struct Read<'a> {
    transaction: Transaction<'a>,
    meter: &'a Meter,
    pipeline: bool,
}

impl Read<'_> {
    pub async fn rows(self, statement: &Statement<'_>, wanted: u32) -> Outcome<Fetched<RowSet>> {
        let mut texts = Texts::default();
        // One row more than is wanted tells whether there are more.
        let (types, fetched, rolled_back) = self.cursor(statement, u64::from(wanted) + 1, &mut texts).await;
        let cut_short = self.meter.is_spent() && fetched.is_err() && !texts.rows.is_empty();
        let rows = types.and_then(|types| {
            if !cut_short {
                fetched?;
            }
            let rows = self.transaction.rows(texts, &types, wanted as usize)?;
            Ok(RowSet { truncated: rows.truncated || cut_short, ..rows })
        });
        self.outcome(rows, rolled_back)
    }

    /// Step by step, since `EXPLAIN` would run outside a transaction too, were that not begun.
    async fn plan(self, approved: &Approved) -> Outcome<Fetched<Value>> {
        let plan = async {
            let statement = self.statement(approved).await?;
            self.transaction.run(BEGIN).await?;
            self.transaction.become_actor().await?;
            let rows = self
                .transaction
                .query("explain (analyze, costs off, timing off, format json) ", &statement, "")
                .await?;
            let json = rows.first().map(|row| row.try_get(0)).transpose().map_err(errors::from_server)?;
            let mut plans: Value = serde_json::from_slice(json.map_or(&[], |RawJson(json)| json)).map_err(|_| {
                Failure::new(Code::LimitExceeded, "The plan is nested too deeply to show.")
                    .with_hint("Explain a part of the query.")
            })?;
            Ok(plans.pointer_mut("/0/Plan").map(Value::take).unwrap_or_default())
        };
        let plan = plan.await;
        self.outcome(plan, self.transaction.run("rollback").await.is_ok())
    }

    /// The whole transaction. Each request is sent when it is first polled, so joining them in
    /// order makes one round trip; and should `begin` fail, so does `declare`, and nothing is fetched.
    async fn cursor(
        &self,
        statement: &Statement<'_>,
        count: u64,
        texts: &mut Texts,
    ) -> (Result<Vec<Id>>, Result<()>, bool) {
        let steps = &self.transaction;
        let (begin, actor) = (steps.run(BEGIN), steps.become_actor());
        let (declare, types) = (steps.declare(statement), steps.column_types(statement));
        let (fetch, roll_back) = (steps.fetch(count, texts), steps.run("rollback"));
        let (begin, actor, declare, types, fetch, rolled_back) = if self.pipeline {
            tokio::join!(biased; begin, actor, declare, types, fetch, roll_back)
        } else {
            (begin.await, actor.await, declare.await, types.await, fetch.await, roll_back.await)
        };
        // After the first error, the rest only say that the transaction was aborted.
        (begin.and(actor).and(declare).and(types), fetch, rolled_back.is_ok())
    }

    /// A JSON array may stand for an SQL array or for JSON. Only the server knows which, so a
    /// statement with such a parameter costs a transaction more.
    async fn statement<'s>(&self, approved: &'s Approved) -> Result<Statement<'s>> {
        let (mut statement, cells, steps) = (as_given(approved), approved.params(), &self.transaction);
        let arrays: Vec<_> =
            cells.iter().enumerate().filter_map(|(at, cell)| Some((at, params::elements(cell)?))).collect();
        if arrays.is_empty() {
            return Ok(statement);
        }
        steps.run(BEGIN).await?;
        steps.become_actor().await?;
        let placeholders: Vec<_> = arrays.iter().map(|(at, _)| format!("${}", at + 1)).collect();
        let unbound = Statement { params: cells.iter().map(|_| Param(None)).collect(), ..as_given(approved) };
        let types = steps.types_of(&placeholders.join(", "), &unbound).await?;
        steps.run("rollback").await?;
        for ((at, items), type_id) in arrays.iter().zip(types) {
            if let Some(element) = steps.catalog().base_type(type_id).and_then(|ty| ty.element) {
                statement.params[*at] = Param::array(items, Form::of(element, steps.catalog()) == Form::Json);
            }
        }
        Ok(statement)
    }

    fn outcome<T>(&self, result: Result<T>, rolled_back: bool) -> Outcome<Fetched<T>> {
        Outcome { result: self.meter.account(result), rolled_back }
    }
}

fn as_given(approved: &Approved) -> Statement<'_> {
    Statement {
        sql: approved.sql().to_owned(),
        params: approved.params().iter().map(Param::of).collect(),
        names: approved.param_names().iter().map(String::as_str).collect(),
    }
}
