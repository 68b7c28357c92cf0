//! Spells approved changes in SQL with bound parameters, and runs them in one transaction.

use rowgate_policy::catalog::{Attribute, Object};
use rowgate_policy::name::quote;
use rowgate_policy::plan::{ApprovedWrite, Assignment, Change, Event, History, Source};
use rowgate_policy::{Result, RowSet, Verb};
use tokio_postgres::Row;

use super::errors::{self, Sent};
use super::params::Param;
use super::transaction::{Statement, Texts, Transaction};
use super::values::Form;
use super::{Pending, Postgres};
use crate::Changed;

impl Postgres {
    /// Makes the changes, each with its event in the history, and leaves the commit to the caller.
    pub async fn write(&self, write: &ApprovedWrite, bytes: usize) -> Result<Pending<Changed>> {
        let changes = async |transaction: Transaction<'_>| {
            let mut changed = Changed::default();
            for (place, change) in write.changes().enumerate() {
                let (count, row) = transaction.change(&change).await.map_err(|failure| write.at(place, failure))?;
                if count == 0 {
                    return Err(write.at(place, change.no_match()));
                }
                if let Some(history) = write.history() {
                    transaction.record(&history, &history.of_change(&change, &row)).await?;
                }
                changed.count += count;
                changed.rows.push(row);
            }
            Ok(changed)
        };
        self.pending((write.actor(), Sent::Change), bytes, changes).await
    }
}

impl Transaction<'_> {
    /// How many rows it changed, and those rows as far as the caller may read them.
    async fn change(&self, change: &Change<'_>) -> Result<(u64, RowSet)> {
        let shown = change.shown();
        if shown.is_empty() {
            return self.change_unseen(change).await;
        }
        // Row-level security refuses to return a row that the caller may write but not read.
        let may_vanish = change.table.rls && matches!(change.verb, Verb::Create | Verb::SoftDelete);
        if may_vanish {
            self.run("savepoint rowgate").await?;
        }
        match self.query("", &self.spell(change), &returning(&shown)).await {
            Ok(rows) => Ok((rows.len() as u64, self.returned(&rows, &shown)?)),
            Err(denial) if may_vanish && denial.sqlstate.as_deref() == Some("42501") => {
                self.run("rollback to savepoint rowgate").await?;
                self.change_unseen(change).await
            }
            Err(failure) => Err(failure),
        }
    }

    async fn change_unseen(&self, change: &Change<'_>) -> Result<(u64, RowSet)> {
        let count = match change.verb {
            Verb::SoftDelete => self.mark_through_cursor(change).await?,
            _ => self.execute("", &self.spell(change)).await?,
        };
        let (columns, key): (Vec<_>, Vec<_>) = change.known_key().into_iter().unzip();
        let columns = columns.iter().map(|column| self.column(column.name.clone(), column.type_id)).collect();
        Ok((count, RowSet { columns, rows: Vec::from_iter((!key.is_empty()).then_some(key)), truncated: false }))
    }

    /// An update that names a column must leave its row readable. One through a cursor need not,
    /// so it works where a policy hides deleted rows.
    async fn mark_through_cursor(&self, change: &Change<'_>) -> Result<u64> {
        let (table, mut find, mut found) = (change.table.full_name(), Statement::default(), Texts::default());
        find.sql = format!("select from {table} where {} for update", self.by_key(change, &mut find));
        self.declare(&find).await?;
        self.fetch(1, &mut found).await?;
        let mut mark = Statement::default();
        mark.sql = format!(
            "update {table} set {} where current of rowgate",
            settings(change, change.values, &mut mark).join(", ")
        );
        let count = if found.rows.is_empty() { 0 } else { self.execute("", &mark).await? };
        self.run("close rowgate").await.map(|()| count)
    }

    pub(super) async fn record(&self, history: &History<'_>, event: &Event) -> Result<()> {
        let columns = History::WRITTEN.map(quote).join(", ");
        let sql = format!("insert into {} ({columns}) values ($1, $2, $3, $4, $5)", history.table.full_name());
        self.execute("", &Statement { sql, params: event.iter().map(Param::of).collect(), names: Vec::new() })
            .await
            .map(drop)
    }

    fn spell<'c>(&self, change: &Change<'c>) -> Statement<'c> {
        let (table, mut statement) = (change.table.full_name(), Statement::default());
        statement.sql = match change.verb {
            Verb::Create if change.values.is_empty() => format!("insert into {table} default values"),
            Verb::Create => {
                let columns: Vec<_> = change.values.iter().map(|value| quote(&value.column)).collect();
                let values: Vec<_> =
                    change.values.iter().map(|value| expression(change, value, &mut statement)).collect();
                format!("insert into {table} ({}) values ({})", columns.join(", "), values.join(", "))
            }
            Verb::Update | Verb::SoftDelete => {
                let settings = settings(change, change.values, &mut statement).join(", ");
                format!("update {table} set {settings} where {}", self.by_key(change, &mut statement))
            }
            Verb::Delete => format!("delete from {table} where {}", self.by_key(change, &mut statement)),
        };
        statement
    }

    fn by_key<'c>(&self, change: &Change<'c>, statement: &mut Statement<'c>) -> String {
        let mut conditions = settings(change, change.key, statement);
        conditions.extend(self.actor.row_filter(change.table));
        conditions.join(" and ")
    }

    fn returned(&self, rows: &[Row], shown: &[&Attribute]) -> Result<RowSet> {
        let cells = |row: &Row| {
            let cell = |(at, column): (usize, &&Attribute)| {
                Ok(Form::of(column.type_id, self.catalog()).cell(row.try_get(at).map_err(errors::from_server)?))
            };
            shown.iter().enumerate().map(cell).collect()
        };
        Ok(RowSet {
            columns: shown.iter().map(|column| self.column(column.name.clone(), column.type_id)).collect(),
            rows: rows.iter().map(cells).collect::<Result<_>>()?,
            truncated: false,
        })
    }
}

/// Each as `column = value`.
fn settings<'c>(change: &Change<'c>, assignments: &'c [Assignment], statement: &mut Statement<'c>) -> Vec<String> {
    assignments
        .iter()
        .map(|each| format!("{} = {}", quote(&each.column), expression(change, each, statement)))
        .collect()
}

fn expression<'c>(change: &Change<'c>, assignment: &'c Assignment, statement: &mut Statement<'c>) -> String {
    let Assignment { column, value_type, source } = assignment;
    match source {
        Source::Value(cell) => statement.bind(column, Param::typed(cell, value_type)),
        Source::Now => "pg_catalog.now()".to_owned(),
        Source::NextNumber => {
            format!("(select coalesce(pg_catalog.max({}), 0) + 1 from {})", quote(column), change.table.full_name())
        }
    }
}

/// Each value in the text that a read gives. A cast to `text` would differ for some types.
fn returning(columns: &[&Attribute]) -> String {
    let text = |column: &&Attribute| {
        format!("case when pg_catalog.num_nulls({0}) = 0 then pg_catalog.format('%s', {0}) end", quote(&column.name))
    };
    format!(" returning {}", columns.iter().map(text).collect::<Vec<_>>().join(", "))
}
