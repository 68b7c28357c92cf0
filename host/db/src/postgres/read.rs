//! Runs an approved statement in a read-only transaction, as its actor, and rolls back.
//!
//! Everything is set for the transaction only and no statement is named, so nothing outlives a
//! call, and a pooler may hand the server's connection to someone else afterwards.

use std::pin::pin;

use futures_util::{FutureExt, StreamExt};
use rowgate_policy::catalog::Id;
use rowgate_policy::{Approved, Catalog, Cell, Code, Column, Failure, Result, RowSet};
use serde_json::Value;
use tokio_postgres::{Client, Row, SimpleQueryMessage, SimpleQueryRow};

use super::params::{self, Param, bind};
use super::pool::Outcome;
use super::values::{FieldTypes, Form, RawJson, type_name};
use super::{Connection, Postgres, errors};

/// The most that one statement may bring back.
#[derive(Debug, Clone, Copy)]
pub struct Allowance {
    pub rows: u32,
    pub bytes: usize,
}

/// A result, and how many bytes the server sent for it.
#[derive(Debug)]
pub struct Fetched<T> {
    pub value: T,
    pub bytes: usize,
}

/// The claims in both of the forms that `auth.uid()` has read over the years, so that no value
/// left on the connection by a default or another client can win over ours.
const BECOME_ACTOR: &str = "select
    pg_catalog.set_config('role', $1, true),
    pg_catalog.set_config('request.jwt.claims', $2, true),
    pg_catalog.set_config('request.jwt.claim', '', true),
    pg_catalog.set_config('request.jwt.claim.sub', $3, true),
    pg_catalog.set_config('request.jwt.claim.role', $4, true),
    pg_catalog.set_config('request.jwt.claim.email', $5, true),
    pg_catalog.set_config('search_path', $6, true),
    pg_catalog.set_config('statement_timeout', $7, true),
    pg_catalog.set_config('row_security', 'on', true),
    pg_catalog.set_config('standard_conforming_strings', 'on', true),
    pg_catalog.set_config('client_encoding', 'UTF8', true),
    pg_catalog.set_config('extra_float_digits', '3', true),
    pg_catalog.set_config('cursor_tuple_fraction', '1', true)";

impl Postgres {
    /// Rows up to the allowance. If the bytes run out after a row or more, those are the result.
    pub async fn query(&self, approved: &Approved, allowance: Allowance) -> Result<Fetched<RowSet>> {
        self.statements
            .run(approved.actor().timeout(), |lease| self.read(lease, approved).rows(allowance).boxed())
            .await
    }

    /// Has the server plan the statement and check its grants. No row is computed.
    pub async fn check(&self, approved: &Approved, bytes: usize) -> Result<Fetched<Vec<Column>>> {
        self.statements.run(approved.actor().timeout(), |lease| self.read(lease, approved).columns(bytes).boxed()).await
    }

    /// The top node of the statement's `EXPLAIN ANALYZE`, unscreened.
    pub async fn explain(&self, approved: &Approved, bytes: usize) -> Result<Fetched<Value>> {
        self.statements.run(approved.actor().timeout(), |lease| self.read(lease, approved).plan(bytes).boxed()).await
    }

    fn read<'a>(&self, connection: &'a Connection, approved: &'a Approved) -> Read<'a> {
        Read { connection, client: &connection.client, approved, pipeline: self.pipeline }
    }
}

struct Read<'a> {
    connection: &'a Connection,
    client: &'a Client,
    approved: &'a Approved,
    pipeline: bool,
}

/// Rows as the server spells them.
#[derive(Default)]
struct Texts {
    names: Vec<String>,
    rows: Vec<SimpleQueryRow>,
}

impl Read<'_> {
    async fn rows(self, allowance: Allowance) -> Outcome<Fetched<RowSet>> {
        self.connection.meter.allow(allowance.bytes);
        let params = match self.params().await {
            Ok(params) => params,
            Err(failure) => return self.outcome(Err(failure), false),
        };
        let mut texts = Texts::default();
        // One row more than is wanted tells whether there are more.
        let (types, fetched, rolled_back) = self.cursor(&params, u64::from(allowance.rows) + 1, &mut texts).await;
        let cut_short = self.connection.meter.is_spent() && fetched.is_err() && !texts.rows.is_empty();
        let rows = types.and_then(|types| {
            if !cut_short {
                fetched?;
            }
            let forms: Vec<_> = types.iter().map(|id| Form::of(*id, self.catalog())).collect();
            let cells = |row: &SimpleQueryRow| {
                let cell = |(at, form): (usize, &Form)| Ok(form.cell(row.try_get(at).map_err(errors::from_server)?));
                forms.iter().enumerate().map(cell).collect::<Result<Vec<Cell>>>()
            };
            let wanted = allowance.rows as usize;
            Ok(RowSet {
                rows: texts.rows.iter().take(wanted).map(cells).collect::<Result<_>>()?,
                truncated: cut_short || texts.rows.len() > wanted,
                columns: self.named(texts.names, &types),
            })
        });
        self.outcome(rows, rolled_back)
    }

    async fn columns(self, bytes: usize) -> Outcome<Fetched<Vec<Column>>> {
        self.connection.meter.allow(bytes);
        let params: Vec<_> = self.approved.params().iter().map(Param::of).collect();
        let mut texts = Texts::default();
        let (types, fetched, rolled_back) = self.cursor(&params, 0, &mut texts).await;
        self.outcome(types.and_then(|types| fetched.map(|()| self.named(texts.names, &types))), rolled_back)
    }

    /// Step by step, since `EXPLAIN` would run outside a transaction too, were that not begun.
    async fn plan(self, bytes: usize) -> Outcome<Fetched<Value>> {
        self.connection.meter.allow(bytes);
        let plan = async {
            let params = self.params().await?;
            self.begin().await?;
            self.become_actor().await?;
            let row = self.ask("explain (analyze, costs off, timing off, format json) ", "", &params).await?;
            let json: RawJson = row.try_get(0).map_err(errors::from_server)?;
            let mut plans: Value = serde_json::from_slice(json.0).map_err(|_| {
                Failure::new(Code::LimitExceeded, "The plan is nested too deeply to show.")
                    .with_hint("Explain a part of the query.")
            })?;
            Ok(plans.pointer_mut("/0/Plan").map(Value::take).unwrap_or_default())
        };
        let plan = plan.await;
        self.outcome(plan, self.roll_back().await)
    }

    /// The whole transaction. A cursor gives values as text, bound parameters and a cap on rows
    /// together. Each request is sent when it is first polled, so joining them in order makes one
    /// round trip; and should `begin` fail, so does `declare`, and nothing is fetched.
    async fn cursor(&self, params: &[Param<'_>], count: u64, texts: &mut Texts) -> (Result<Vec<Id>>, Result<()>, bool) {
        let (begin, actor) = (self.begin(), self.become_actor());
        let (declare, types) = (self.declare(params), self.column_types(params));
        let (fetch, roll_back) = (self.fetch(count, texts), self.roll_back());
        let (begin, actor, declare, types, fetch, rolled_back) = if self.pipeline {
            tokio::join!(biased; begin, actor, declare, types, fetch, roll_back)
        } else {
            (begin.await, actor.await, declare.await, types.await, fetch.await, roll_back.await)
        };
        // After the first error, the rest only say that the transaction was aborted.
        (begin.and(actor).and(declare).and(types), fetch, rolled_back)
    }

    async fn begin(&self) -> Result<()> {
        self.client.batch_execute("begin read only").await.map_err(errors::from_server)
    }

    async fn become_actor(&self) -> Result<()> {
        let actor = self.approved.actor();
        let claim = |name| actor.claims().text(name).unwrap_or_default();
        // The host's own deadline comes first. The server's is for when the host is gone.
        let timeout = (actor.timeout().as_millis() + 500).min(i32::MAX as u128).to_string();
        let claims = actor.claims().to_json();
        let settings =
            [actor.db_role(), &claims, claim("sub"), claim("role"), claim("email"), actor.path_setting(), &timeout];
        let done = self.client.execute_typed(BECOME_ACTOR, &bind(&settings.map(Param::text))).await;
        done.map(drop).map_err(errors::from_server)
    }

    async fn declare(&self, params: &[Param<'_>]) -> Result<()> {
        const PREFIX: &str = "declare rowgate no scroll cursor for ";
        let done = self.client.execute_typed(&format!("{PREFIX}{}", self.approved.sql()), &bind(params)).await;
        done.map(drop).map_err(|error| self.in_statement(error, PREFIX))
    }

    /// The reply to `fetch` has the types too, but the client library drops them.
    async fn column_types(&self, params: &[Param<'_>]) -> Result<Vec<Id>> {
        let row = self.ask_without_running("row(q.*)", params).await?;
        row.try_get(0).map(|FieldTypes(types)| types).map_err(errors::from_server)
    }

    async fn fetch(&self, count: u64, texts: &mut Texts) -> Result<()> {
        let fetch = format!("fetch forward {count} from rowgate");
        let mut messages = pin!(self.client.simple_query_raw(&fetch).await.map_err(errors::from_server)?);
        while let Some(message) = messages.next().await {
            match message.map_err(|error| Failure { position: None, ..errors::from_server(error) })? {
                SimpleQueryMessage::RowDescription(columns) => {
                    texts.names = columns.iter().map(|c| c.name().to_owned()).collect()
                }
                SimpleQueryMessage::Row(row) => texts.rows.push(row),
                _ => {}
            }
        }
        Ok(())
    }

    async fn roll_back(&self) -> bool {
        self.client.batch_execute("rollback").await.is_ok()
    }

    /// A JSON array may stand for an SQL array or for JSON. Only the server knows which, so a
    /// statement with such a parameter costs a transaction more.
    async fn params(&self) -> Result<Vec<Param<'_>>> {
        let cells = self.approved.params();
        let mut params: Vec<_> = cells.iter().map(Param::of).collect();
        let arrays: Vec<_> =
            cells.iter().enumerate().filter_map(|(at, cell)| Some((at, params::elements(cell)?))).collect();
        if arrays.is_empty() {
            return Ok(params);
        }
        self.begin().await?;
        self.become_actor().await?;
        let placeholders: Vec<_> = arrays.iter().map(|(at, _)| format!("${}", at + 1)).collect();
        let nulls: Vec<_> = cells.iter().map(|_| Param(None)).collect();
        let row = self.ask_without_running(&format!("row({})", placeholders.join(", ")), &nulls).await?;
        let FieldTypes(types) = row.try_get(0).map_err(errors::from_server)?;
        self.client.batch_execute("rollback").await.map_err(errors::from_server)?;
        for ((at, items), type_id) in arrays.iter().zip(types) {
            if let Some(element) = self.catalog().base_type(type_id).and_then(|ty| ty.element) {
                params[*at] = Param::array(items, Form::of(element, self.catalog()) == Form::Json);
            }
        }
        Ok(params)
    }

    /// Evaluates `expression` beside the statement, which is planned as `q` and never run.
    async fn ask_without_running(&self, expression: &str, params: &[Param<'_>]) -> Result<Row> {
        self.ask(&format!("select {expression} from (select) s left join ("), ") q on false", params).await
    }

    async fn ask(&self, prefix: &str, suffix: &str, params: &[Param<'_>]) -> Result<Row> {
        let sql = format!("{prefix}{}{suffix}", self.approved.sql());
        self.client.query_typed_one(&sql, &bind(params)).await.map_err(|error| self.in_statement(error, prefix))
    }

    /// An error with its position in what the caller wrote, not in what was sent.
    fn in_statement(&self, error: tokio_postgres::Error, prefix: &str) -> Failure {
        let failure = errors::from_server(error);
        let position = failure.position.and_then(|at| at.checked_sub(u32::try_from(prefix.len()).ok()?));
        Failure { position: position.map(|at| at + self.approved.skipped_chars()), ..failure }
    }

    fn catalog(&self) -> &Catalog {
        self.approved.actor().policy().catalog()
    }

    fn named(&self, names: Vec<String>, types: &[Id]) -> Vec<Column> {
        names
            .into_iter()
            .zip(types)
            .map(|(name, id)| Column { name, type_name: type_name(*id, self.catalog()) })
            .collect()
    }

    fn outcome<T>(&self, result: Result<T>, rolled_back: bool) -> Outcome<Fetched<T>> {
        let meter = &self.connection.meter;
        let result = match result {
            Ok(value) => Ok(Fetched { value, bytes: meter.received() }),
            Err(_) if meter.is_spent() => {
                Err(Failure::new(Code::LimitExceeded, "The result is larger than one call may fetch.")
                    .with_hint("Select fewer columns, or a part of a long value: left(body, 2000)."))
            }
            Err(failure) => Err(self.approved.actor().policy().screen(failure)),
        };
        Outcome { result, rolled_back }
    }
}
