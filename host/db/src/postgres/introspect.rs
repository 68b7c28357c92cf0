//! Reads the catalog, and tells cheaply whether it has changed. But for the user lookup, it reads no
//! tenant's rows.

use std::time::Duration;

use futures_util::FutureExt;
use rowgate_policy::catalog::Snapshot;
use rowgate_policy::{Bound, Catalog, Cell, Code, Column, Failure, Result, RowSet};
use serde_json::{Map, Value};
use tokio_postgres::SimpleQueryMessage;

use super::params::{Param, bind};
use super::pool::Outcome;
use super::{Postgres, errors, value_types};
use crate::{Fingerprint, failures};

const FINGERPRINT: &str = include_str!("fingerprint.sql");
const CATALOG: &str = include_str!("catalog.sql");
const OLDEST_VERSION: u32 = 15;
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// With only `pg_catalog` on the path, no one's function can stand in for a built-in one while
/// the login's rights are in force, and stored definitions are printed with qualified names.
const BEGIN: &str = "begin isolation level repeatable read read only;
    select pg_catalog.current_setting('search_path');
    set local search_path = pg_catalog, pg_temp;
    set local standard_conforming_strings = on;
    set local quote_all_identifiers = off;
    set local jit = off;
    set local statement_timeout = '30s';
    set local lock_timeout = '3s'";

impl Postgres {
    pub(super) async fn read_fingerprint(&self) -> Result<Fingerprint> {
        Ok(Fingerprint(self.ask_metadata::<2>(&[FINGERPRINT]).await?.join(" ")))
    }

    pub(super) async fn read_catalog(&self) -> Result<(Catalog, Fingerprint)> {
        let [search_path, digest, json] = match self.ask_metadata(&[FINGERPRINT, CATALOG]).await {
            Ok(answers) => answers,
            // An object that is dropped at that moment can fail the query.
            Err(failure) if failure.sqlstate.as_deref() == Some("XX000") => {
                self.ask_metadata(&[FINGERPRINT, CATALOG]).await?
            }
            Err(failure) => return Err(failure),
        };
        let mut snapshot: Snapshot =
            serde_json::from_str(&json).map_err(|error| failures::unreadable("the schema", &error))?;
        let major =
            snapshot.version.split(|c: char| !c.is_ascii_digit()).next().and_then(|major| major.parse::<u32>().ok());
        if major.is_none_or(|major| major < OLDEST_VERSION) {
            let reason = format!("This is Postgres {}, and Rowgate needs {OLDEST_VERSION} or later.", snapshot.version);
            return Err(Failure::new(Code::DatabaseUnavailable, reason).with_hint("Upgrade the server."));
        }
        snapshot.search_path.clone_from(&search_path);
        value_types::fill(&mut snapshot);
        Ok((snapshot.into(), Fingerprint([search_path, digest].join(" "))))
    }

    pub(super) async fn read_as_login(&self, query: &Bound) -> Result<RowSet> {
        let sql = &format!(
            "select pg_catalog.row_to_json(account.*)::pg_catalog.text from ({}\n) account limit 2",
            query.sql
        );
        let params = &Vec::from_iter(query.params.iter().map(Param::bound));
        let rows = self.metadata.run(TIME_LIMIT, |lease| {
            async move {
                let rows = async {
                    lease.client.batch_execute("begin read only").await?;
                    lease.client.query_typed(sql, &bind(params)).await
                };
                let result = rows.await.map_err(errors::from_server);
                Outcome { result, rolled_back: lease.client.batch_execute("rollback").await.is_ok() }
            }
            .boxed()
        });
        let rows: Vec<Map<String, Value>> =
            rows.await?.iter().filter_map(|row| serde_json::from_str(row.try_get(0).ok()?).ok()).collect();
        let names = rows.first().into_iter().flat_map(Map::keys);
        Ok(RowSet {
            columns: names.map(|name| Column { name: name.clone(), type_name: String::new() }).collect(),
            rows: rows.into_iter().map(|row| row.into_values().map(Cell::from).collect()).collect(),
            truncated: false,
        })
    }

    /// The login's search path, and then the one value of each query, all from one snapshot.
    async fn ask_metadata<const N: usize>(&self, queries: &[&str]) -> Result<[String; N]> {
        let script = &format!("{BEGIN};\n{};\nrollback", queries.join(";\n"));
        let replies = self.metadata.run(TIME_LIMIT, |lease| {
            async move {
                let result = lease.client.simple_query(script).await.map_err(errors::from_server);
                Outcome { rolled_back: result.is_ok(), result }
            }
            .boxed()
        });
        let replies = replies.await.map_err(|failure| match failure.code {
            Code::DatabaseUnavailable => failure,
            _ => Failure { sqlstate: failure.sqlstate, ..failures::unreadable("the schema", &failure.reason) },
        })?;
        let values = replies.iter().filter_map(|reply| match reply {
            SimpleQueryMessage::Row(row) => row.try_get(0).ok()?.map(str::to_owned),
            _ => None,
        });
        values.collect::<Vec<_>>().try_into().map_err(|_| failures::unreadable("the schema", &"a reply is missing"))
    }
}
