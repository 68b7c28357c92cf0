//! Finds the account behind `--user`. This is the only time that the login reads a tenant's rows.

use rowgate_policy::catalog::{Object, Relation, ValueType};
use rowgate_policy::name::Name;
use rowgate_policy::{Account, Bound, Catalog, Cell, Code, Engine, Failure, Result, RowSet, User};

use crate::Db;
use crate::failures::is_interruption;

const OTHER_WAYS: &str = "Give the user's UUID instead, or set `user_lookup` in host.toml to a query that finds it.";

/// What `host init` proposes for a login that may not read the table of users.
const FUNCTION: (&str, &str) = ("rowgate", "account");

/// The SQL that makes that function, and lets only `login` call it. `None` if there are no users with emails.
pub fn lookup_function(catalog: &Catalog, login: &str) -> Option<String> {
    let table = tables_of_users(catalog).find(|table| table.column("email").is_some())?;
    let (id, (schema, name)) = (id_column(table)?, FUNCTION);
    let metadata = if table.column("raw_app_meta_data").is_some() { "u.raw_app_meta_data" } else { "null" };
    Some(format!(
        "create schema if not exists {schema};
create or replace function {schema}.{name}(text) returns table (id text, email text, app_metadata jsonb)
  language sql stable security definer set search_path = ''
begin atomic
  select u.{id}::text, u.email::text, {metadata}::jsonb from {table} u
  where u.{id}::text = $1 or lower(u.email::text) = lower($1)
  limit 2;
end;
revoke all on function {schema}.{name}(text) from public;
grant usage on schema {schema} to {login};
grant execute on function {schema}.{name}(text) to {login};
",
        table = table.full_name(),
    ))
}

impl Db {
    pub async fn account(&self, user: &User, catalog: &Catalog) -> Result<Account> {
        let typed = user.to_string();
        let (schema, name) = FUNCTION;
        let has_function = catalog.routines.resolve(&Name::qualified(schema, name), &[]).is_some();
        let function = has_function.then(|| (format!("{schema}.{name}"), format!("select * from {schema}.{name}($1)")));
        if let User::Id(_) = user {
            let users = catalog.relations.resolve(&Name::qualified("auth", "users"), &[]);
            let table = users.and_then(|users| lookup(catalog, users, "{id} = $1"));
            for query in table.into_iter().chain(function.map(|(_, query)| query)) {
                match self.accounts(&query, &typed).await.map(|found| found.into_iter().next()) {
                    Ok(Some(account)) => return Ok(account),
                    Err(failure) if failure.code != Code::PermissionDenied => return Err(failure),
                    // The id is enough to act as someone, so a login that may not read the rest does without.
                    Ok(None) | Err(_) => {}
                }
            }
            return Ok(Account { id: typed, email: None, app_metadata: None });
        }

        let has_email = match catalog.engine {
            Engine::Postgres => "pg_catalog.lower(email::pg_catalog.text) operator(pg_catalog.=) pg_catalog.lower($1)",
            _ => "lower(email) = lower($1)",
        };
        let by_email = |table: &Relation| {
            let query = lookup(catalog, table, has_email);
            Some((table.full_name().to_string(), query.filter(|_| table.column("email").is_some())?))
        };
        let sources: Vec<_> = match &self.user_lookup {
            Some(query) => vec![("`user_lookup`".to_owned(), query.trim().trim_end_matches(';').to_owned())],
            None => function.into_iter().chain(tables_of_users(catalog).filter_map(by_email)).collect(),
        };
        let mut tried = Vec::new();
        for (source, query) in sources {
            match self.accounts(&query, &typed).await.as_deref() {
                Ok([account]) => {
                    return Ok(Account { email: account.email.clone().or(Some(typed)), ..account.clone() });
                }
                // The function has looked where this login may not.
                Ok([]) if source == format!("{schema}.{name}") => {
                    return Err(unknown(format!("No user has the email {typed}.")));
                }
                Ok([]) => tried.push(format!("{source} has no such row that the login can see")),
                Ok(_) => return Err(unknown(format!("Several users in {source} have the email {typed}."))),
                Err(failure) if is_interruption(failure) => {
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

/// In the order in which they are tried.
fn tables_of_users(catalog: &Catalog) -> impl Iterator<Item = &Relation> {
    let profiles = match catalog.engine {
        Engine::Postgres => vec![Name::qualified("public", "profiles")],
        _ => vec![Name::bare("profiles"), Name::bare("users")],
    };
    let path = Vec::from_iter(catalog.schemas.first().map(|schema| schema.name.clone()));
    let names = [Name::qualified("auth", "users")].into_iter().chain(profiles);
    names.filter_map(move |name| catalog.relations.resolve(&name, &path))
}

/// Where a profile has a `user_id`, its `id` is its own.
fn id_column(table: &Relation) -> Option<&'static str> {
    ["user_id", "id"].into_iter().find(|column| table.column(column).is_some())
}

/// Selects what `table` has of an account.
fn lookup(catalog: &Catalog, table: &Relation, condition: &str) -> Option<String> {
    let id = id_column(table)?;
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
