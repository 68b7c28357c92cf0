//! Reads the catalog, and tells cheaply whether it has changed. It reads no tenant's rows.

use std::time::Duration;

use futures_util::FutureExt;
use rowgate_policy::catalog::Snapshot;
use rowgate_policy::{Catalog, Code, Failure, Result};
use tokio_postgres::SimpleQueryMessage;

use super::pool::Outcome;
use super::{Postgres, errors, value_types};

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

/// Differs between any two states of the schema, the roles and the search path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fingerprint([String; 2]);

impl Postgres {
    pub async fn fingerprint(&self) -> Result<Fingerprint> {
        Ok(Fingerprint(self.ask_metadata(&[FINGERPRINT]).await?))
    }

    pub async fn catalog(&self) -> Result<(Catalog, Fingerprint)> {
        let [search_path, digest, json] = match self.ask_metadata(&[FINGERPRINT, CATALOG]).await {
            Ok(answers) => answers,
            // An object that is dropped at that moment can fail the query.
            Err(failure) if failure.sqlstate.as_deref() == Some("XX000") => {
                self.ask_metadata(&[FINGERPRINT, CATALOG]).await?
            }
            Err(failure) => return Err(failure),
        };
        let mut snapshot: Snapshot =
            serde_json::from_str(&json).map_err(|error| errors::unreadable("the schema", &error))?;
        let major =
            snapshot.version.split(|c: char| !c.is_ascii_digit()).next().and_then(|major| major.parse::<u32>().ok());
        if major.is_none_or(|major| major < OLDEST_VERSION) {
            let reason = format!("This is Postgres {}, and Rowgate needs {OLDEST_VERSION} or later.", snapshot.version);
            return Err(Failure::new(Code::DatabaseUnavailable, reason).with_hint("Upgrade the server."));
        }
        snapshot.search_path.clone_from(&search_path);
        value_types::fill(&mut snapshot);
        Ok((snapshot.into(), Fingerprint([search_path, digest])))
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
            _ => Failure { sqlstate: failure.sqlstate, ..errors::unreadable("the schema", &failure.reason) },
        })?;
        let values = replies.iter().filter_map(|reply| match reply {
            SimpleQueryMessage::Row(row) => row.try_get(0).ok()?.map(str::to_owned),
            _ => None,
        });
        values.collect::<Vec<_>>().try_into().map_err(|_| errors::unreadable("the schema", &"a reply is missing"))
    }
}
