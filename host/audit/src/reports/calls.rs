//! The entries themselves, newest first, a page at a time.

use jiff::Timestamp;
use rowgate_db::store::Row;
use rowgate_policy::{Code, Failure, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::Reports;
use super::filter::{Filter, given};
use crate::Decision;
use crate::buffer::table::word;

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 500;
const MAX_SEARCH_BYTES: usize = 1_000;

#[derive(Debug, Clone, Default, Deserialize)]
pub struct CallsQuery {
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub connector: Option<String>,
    /// The entry's `user`, or else its `sub`, or else its `db_role`.
    pub identity: Option<String>,
    pub tool: Option<String>,
    pub decision: Option<Decision>,
    /// Plain text anywhere in the entry, in either case.
    pub search: Option<String>,
    /// The `next` of the page before.
    pub before: Option<String>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Calls {
    pub calls: Vec<Value>,
    pub next: Option<String>,
}

impl Reports {
    pub async fn calls(&self, query: &CallsQuery) -> Result<Calls> {
        if query.search.as_ref().is_some_and(|text| text.len() > MAX_SEARCH_BYTES) {
            let reason = format!("`search` may have at most {MAX_SEARCH_BYTES} bytes.");
            return Err(Failure::new(Code::InvalidArguments, reason));
        }
        let limit = query.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT);
        let Filter { sql: filter, mut params } = Filter::between(query.since, query.until)
            .named("connector", query.connector.as_deref())
            .named("who", query.identity.as_deref())
            .named("tool", query.tool.as_deref())
            .and("decision =", word(query.decision))
            .containing(query.search.as_deref())
            .before(given(query.before.as_deref()).map(place_of).transpose()?);
        // One more than the page tells whether another follows.
        let sql = format!(
            "select began_us, id, entry from rowgate_audit where {filter} order by began_us desc, id desc limit {}",
            params.bind(limit as i64 + 1)
        );
        let rows = self.table.query(&sql, params).await?;
        Ok(Calls {
            calls: rows.iter().take(limit).filter_map(|row| serde_json::from_str(row.text(2)?).ok()).collect(),
            next: rows.get(limit).and(rows.get(limit - 1)).and_then(cursor_at),
        })
    }
}

fn cursor_at(row: &Row) -> Option<String> {
    Some(format!("{}_{}", row.integer(0)?, row.text(1)?))
}

fn place_of(cursor: &str) -> Result<(i64, String)> {
    let parse = |(time, id): (&str, &str)| Some((time.parse().ok()?, Uuid::try_parse(id).ok()?.to_string()));
    let place = cursor.split_once('_').and_then(parse);
    place.ok_or_else(|| Failure::new(Code::InvalidArguments, "`before` must be the `next` of an earlier answer."))
}
