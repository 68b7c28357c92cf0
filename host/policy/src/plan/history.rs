//! The table in which each write leaves its events, and each caller's view of their own.
//!
//! The policy may have narrowed since an event was stored, so what is read back keeps only the
//! tables and columns that the caller can see now.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::{ApprovedCall, Assignment, Change, Source};
use crate::approved::Author;
use crate::catalog::{Object, Relation};
use crate::name::quote;
use crate::{Actor, Approved, Cell, Code, Failure, Result, RowSet, Verb};

pub(crate) const COLUMNS: [&str; 7] = ["id", "at", "actor", "type", "dataset", "item_id", "payload"];

/// Where one caller's events go.
#[derive(Debug)]
pub struct History<'a> {
    pub table: &'a Relation,
    /// The caller's `sub`. Callers without one are told apart by all of their claims.
    actor: String,
}

/// The values of [`History::WRITTEN`].
pub type Event = [Cell; 5];

impl History<'_> {
    /// The database fills in the other columns.
    pub const WRITTEN: [&'static str; 5] = ["actor", "type", "dataset", "item_id", "payload"];

    /// `row` is what the change returned, which has the key of a new row.
    pub fn of_change(&self, change: &Change<'_>, row: &RowSet) -> Event {
        let returned =
            |name: &String| row.rows.first()?.get(row.columns.iter().position(|c| c.name == *name)?).cloned();
        let value = |assignment: &Assignment| match &assignment.source {
            Source::Value(cell) => Some(cell.clone()),
            Source::Now | Source::NextNumber => returned(&assignment.column),
        };
        let given = |name: &String| change.key.iter().chain(change.values).find(|given| given.column == *name);
        let key = change
            .table
            .primary_key
            .iter()
            .filter_map(|name| Some((name.as_str(), returned(name).or_else(|| value(given(name)?))?)));
        let values = change.values.iter().filter_map(|given| Some((given.column.as_str(), value(given)?)));
        let (kind, payload) = match change.verb {
            Verb::Create => ("item-created", object(values)),
            Verb::Update => ("item-updated", object(values)),
            Verb::SoftDelete | Verb::Delete => ("item-deleted", Cell::Null),
        };
        self.event(kind, change.table.full_name().to_string(), object(key), payload)
    }

    pub fn of_call(&self, call: &ApprovedCall<'_>) -> Event {
        let arguments = call.arguments().iter().filter_map(|(name, value)| Some((*name, value.clone()?)));
        self.event("procedure-called", call.id().to_owned(), Cell::Null, object(arguments))
    }

    fn event(&self, kind: &str, dataset: String, item_id: Cell, payload: Cell) -> Event {
        [Cell::Text(self.actor.clone()), Cell::Text(kind.to_owned()), Cell::Text(dataset), item_id, payload]
    }
}

fn object<'a>(fields: impl Iterator<Item = (&'a str, Cell)>) -> Cell {
    Value::Object(fields.map(|(name, cell)| (name.to_owned(), cell.to_json())).collect()).into()
}

impl Actor {
    pub(super) fn history(&self) -> Option<History<'_>> {
        let table = self.policy.catalog.relations.get(self.policy.history?)?;
        let sub = self.claims().text("sub").filter(|sub| !sub.is_empty() && !sub.starts_with('{'));
        Some(History { table, actor: sub.map_or_else(|| self.claims().to_json(), str::to_owned) })
    }

    /// A page of the caller's events, newest first, to be passed through [`Self::show_history`].
    pub fn approve_history(&self, table: Option<&str>, max_rows: u32, offset: u32) -> Result<Approved> {
        self.ensure_fit()?;
        let History { table: history, actor } = self.history().ok_or_else(|| {
            let hint = "The operator can name one in `policy.history_table`.";
            Failure::blocked(Code::CapabilityDenied, "This connector has no history table.", hint)
        })?;
        let procedures = || self.policy.procedures().iter().map(|procedure| procedure.id.clone());
        let datasets: Vec<_> = match table {
            Some(id) if procedures().any(|listed| listed == id) => vec![id.to_owned()],
            Some(table) => vec![self.table(table)?.full_name().to_string()],
            None => self.datasets().into_keys().chain(procedures()).collect(),
        };
        // The actor stands in the list too, so that it is never empty.
        let params: Vec<_> = [actor].into_iter().chain(datasets).map(Cell::Text).collect();
        let listed: Vec<_> = (1..=params.len()).map(|number| format!("${number}")).collect();
        let columns: Vec<_> = COLUMNS.into_iter().filter(|column| *column != "actor").map(quote).collect();
        let sql = format!(
            "select {} from {} where actor = $1 and dataset in ({}) order by id desc limit {} offset {offset}",
            columns.join(", "),
            history.full_name(),
            listed.join(", "),
            u64::from(max_rows) + 1,
        );
        Ok(Approved {
            actor: self.clone(),
            sql,
            params,
            tables: vec![history.id],
            author: Author::Host { columns: Vec::new() },
        })
    }

    pub fn show_history(&self, mut events: RowSet) -> RowSet {
        let datasets = self.datasets();
        for event in &mut events.rows {
            let [_, _, _, dataset, item_id, payload] = event.as_mut_slice() else { continue };
            let Some(table) = dataset.text().and_then(|name| datasets.get(name)) else { continue };
            let visible = |cell: &Cell| {
                let mut fields: Map<String, Value> = serde_json::from_str(cell.text()?).ok()?;
                fields.retain(|name, _| self.column_of(table, name).is_ok());
                Some(fields)
            };
            *item_id = match visible(item_id).filter(|key| !key.is_empty()) {
                Some(key) if table.primary_key.len() == 1 => key.into_values().next().map_or(Cell::Null, Cell::from),
                key => key.map_or(Cell::Null, |key| Value::Object(key).into()),
            };
            *payload = visible(payload).map_or(Cell::Null, |payload| Value::Object(payload).into());
            *dataset = Cell::Text(self.name_for(table).to_string());
        }
        events
    }

    /// The visible tables, by the names under which their events are stored.
    fn datasets(&self) -> HashMap<String, &Relation> {
        let tables = self.visible_relations().filter(|relation| relation.is_table());
        tables.map(|table| (table.full_name().to_string(), table)).collect()
    }
}
