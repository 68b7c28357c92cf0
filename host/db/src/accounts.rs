//! Finds the account behind `--user`. This is the only time that the login reads a tenant's rows.

use rowgate_policy::catalog::{Object, Relation, ValueType};
use rowgate_policy::name::Name;
use rowgate_policy::{Account, Bound, Catalog, Cell, Code, Engine, Failure, Result, RowSet, User};

use crate::Db;

const OTHER_WAYS: &str = "Give the user's UUID instead, or set `user_lookup` in host.toml to a query that finds it.";

impl Db {
    pub async fn account(&self, user: &User, catalog: &Catalog) -> Result<Account> {
        let users = catalog.relations.resolve(&Name::qualified("auth", "users"), &[]);
        let typed = user.to_string();
        if let User::Id(_) = user {
            // The id is enough to act as someone, so a login that may not read the rest does without.
            let found = match users.and_then(|users| lookup(catalog, users, "{id} = $1")) {
                Some(query) => match self.accounts(&query, &typed).await {
                    Err(failure) if failure.code == Code::PermissionDenied => Vec::new(),
                    found => found?,
                },
                None => Vec::new(),
            };
            return Ok(found.into_iter().next().unwrap_or(Account { id: typed, email: None, app_metadata: None }));
        }

        let (profiles, has_email) = match catalog.engine {
            Engine::Postgres => (
                vec![Name::qualified("public", "profiles")],
                "pg_catalog.lower(email::pg_catalog.text) operator(pg_catalog.=) pg_catalog.lower($1)",
            ),
            _ => (vec![Name::bare("profiles"), Name::bare("users")], "lower(email) = lower($1)"),
        };
        let path = Vec::from_iter(catalog.schemas.first().map(|schema| schema.name.clone()));
        let profiles = profiles.iter().filter_map(|name| catalog.relations.resolve(name, &path));
        let by_email = |table: &Relation| {
            let query = lookup(catalog, table, has_email);
            Some((table.full_name().to_string(), query.filter(|_| table.column("email").is_some())?))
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
            "there is no table of users or profiles with emails".to_owned()
        } else {
            tried.join("; ")
        };
        Err(unknown(format!("No user has the email {typed}: {tried}.")))
    }

    /// The first two rows of a query whose first column is the id.
    async fn accounts(&self, query: &str, key: &str) -> Result<Vec<Account>> {
        let (mut bound, mut pieces) = (Bound::new(self.engine()), query.split("$1"));
        let start = pieces.next().unwrap_or_default().to_owned();
        bound.sql = pieces.fold(start, |sql, piece| {
            sql + &bound.bind("user", &ValueType::Text { max_chars: None }, Cell::Text(key.to_owned())) + piece
        });
        let found = self.driver.look_up(&bound).await?;
        Ok(found.rows.iter().filter_map(|row| account(&found, row)).collect())
    }
}

/// Selects what `table` has of an account. Where a profile has a `user_id`, its `id` is its own.
fn lookup(catalog: &Catalog, table: &Relation, condition: &str) -> Option<String> {
    let id = ["user_id", "id"].into_iter().find(|column| table.column(column).is_some())?;
    let extras = [("email", ", email"), ("raw_app_meta_data", ", raw_app_meta_data as app_metadata")];
    let extras: String =
        extras.into_iter().filter(|(column, _)| table.column(column).is_some()).map(|(_, sql)| sql).collect();
    Some(format!(
        "select {id}{extras} from {} where {}",
        catalog.engine.qualified(table),
        condition.replace("{id}", id)
    ))
}

fn account(found: &RowSet, row: &[Cell]) -> Option<Account> {
    let named = |name: &str| {
        row.get(found.columns.iter().position(|column| column.name == name)?).filter(|cell| **cell != Cell::Null)
    };
    Some(Account {
        id: row.first()?.text()?.to_owned(),
        email: named("email").and_then(Cell::text).map(str::to_owned),
        app_metadata: named("app_metadata").and_then(|cell| serde_json::from_str(cell.text()?).ok()),
    })
}

fn unknown(reason: String) -> Failure {
    Failure::new(Code::InvalidArguments, reason).with_hint(OTHER_WAYS)
}
