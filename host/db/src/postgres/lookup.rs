//! Runs the query that finds a user, as the login.

use futures_util::FutureExt;
use rowgate_policy::{Bound, Cell, Column, Result, RowSet};
use serde_json::{Map, Value};

use super::params::{Param, bind};
use super::pool::Outcome;
use super::{Postgres, errors};
use crate::waiting::METADATA_TIMEOUT;

impl Postgres {
    pub(super) async fn read_as_login(&self, query: &Bound) -> Result<RowSet> {
        let sql = &format!(
            "select pg_catalog.row_to_json(account.*)::pg_catalog.text from ({}\n) account limit 2",
            query.sql
        );
        let params = &Vec::from_iter(query.params.iter().map(Param::bound));
        let rows = self.metadata.run(METADATA_TIMEOUT, |lease| {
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
}
