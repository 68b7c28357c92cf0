//! Finds the account behind `--user`. This is the only time that the login reads a tenant's rows.

use std::time::Duration;

use futures_util::FutureExt;
use rowgate_policy::catalog::{Object, Relation};
use rowgate_policy::name::Name;
use rowgate_policy::{Account, Catalog, Code, Failure, Result, User};
use serde_json::{Map, Value};

use super::params::{Param, bind};
use super::pool::Outcome;
use super::{Postgres, errors};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const OTHER_WAYS: &str = "Give the user's UUID instead, or set `user_lookup` in host.toml to a query that finds it.";

impl Postgres {
    pub async fn account(&self, user: &User, catalog: &Catalog) -> Result<Account> {
        let users = catalog.relations.resolve(&Name::qualified("auth", "users"), &[]);
        let typed = user.to_string();
        if let User::Id(_) = user {
            // The id is enough to act as someone, so a login that may not read the rest does without.
            let found = match users.and_then(|users| lookup(users, "{id} = $1")) {
                Some(query) => match self.accounts(&query, &typed).await {
                    Err(failure) if failure.code == Code::PermissionDenied => Vec::new(),
                    found => found?,
                },
                None => Vec::new(),
            };
            return Ok(found.into_iter().next().unwrap_or(Account { id: typed, email: None, app_metadata: None }));
        }

        let profiles = catalog.relations.resolve(&Name::qualified("public", "profiles"), &[]);
        let by_email = |table: &Relation| {
            let query =
                lookup(table, "pg_catalog.lower(email::pg_catalog.text) operator(pg_catalog.=) pg_catalog.lower($1)");
            Some((table.full_name().to_string(), query.filter(|_| has_column(table, "email"))?))
        };
        let sources: Vec<_> = match &self.user_lookup {
            Some(query) => vec![("`user_lookup`".to_owned(), query.trim().trim_end_matches(';').to_owned())],
            None => users.into_iter().chain(profiles).filter_map(by_email).collect(),
        };
        let mut tried = Vec::new();
        for (source, query) in sources {
            match self.accounts(&query, &typed).await.as_deref() {
                Ok([account]) => {
                    return Ok(Account { email: account.email.clone().or(Some(typed)), ..account.clone() });
                }
                Ok([]) => tried.push(format!("{source} has no such row that the login can see")),
                Ok(_) => return Err(unknown(format!("Several users in {source} have the email {typed}."))),
                Err(failure) if matches!(failure.code, Code::DatabaseUnavailable | Code::Timeout) => {
                    return Err(Failure::clone(failure));
                }
                Err(failure) => tried.push(format!("{source}: {}", failure.reason)),
            }
        }
        let tried = if tried.is_empty() {
            "there is no auth.users or profiles table with emails".to_owned()
        } else {
            tried.join("; ")
        };
        Err(unknown(format!("No user has the email {typed}: {tried}.")))
    }

    /// The first two rows of a query whose first column is the id.
    async fn accounts(&self, query: &str, key: &str) -> Result<Vec<Account>> {
        let query =
            &format!("select pg_catalog.row_to_json(account.*)::pg_catalog.text from ({query}\n) account limit 2");
        let rows = self.metadata.run(TIME_LIMIT, |lease| {
            async move {
                let rows = async {
                    lease.client.batch_execute("begin read only").await?;
                    lease.client.query_typed(query, &bind(&[Param::text(key)])).await
                };
                let result = rows.await.map_err(errors::from_server);
                Outcome { result, rolled_back: lease.client.batch_execute("rollback").await.is_ok() }
            }
            .boxed()
        });
        Ok(rows.await?.iter().filter_map(|row| account(&serde_json::from_str(row.try_get(0).ok()?).ok()?)).collect())
    }
}

fn has_column(table: &Relation, name: &str) -> bool {
    table.columns.iter().any(|column| column.name == name)
}

/// Selects what `table` has of an account. Where a profile has a `user_id`, its `id` is its own.
fn lookup(table: &Relation, condition: &str) -> Option<String> {
    let id = ["user_id", "id"].into_iter().find(|column| has_column(table, column))?;
    let extras = [("email", ", email"), ("raw_app_meta_data", ", raw_app_meta_data as app_metadata")];
    let extras: String =
        extras.into_iter().filter(|(column, _)| has_column(table, column)).map(|(_, sql)| sql).collect();
    Some(format!("select {id}{extras} from {} where {}", table.full_name(), condition.replace("{id}", id)))
}

fn account(row: &Map<String, Value>) -> Option<Account> {
    let id = match row.values().next()? {
        Value::Null => return None,
        Value::String(id) => id.clone(),
        id => id.to_string(),
    };
    let email = row.get("email").and_then(Value::as_str).map(str::to_owned);
    Some(Account { id, email, app_metadata: row.get("app_metadata").filter(|value| !value.is_null()).cloned() })
}

fn unknown(reason: String) -> Failure {
    Failure::new(Code::InvalidArguments, reason).with_hint(OTHER_WAYS)
}
