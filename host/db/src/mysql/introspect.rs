//! Reads the catalog. It reads no tenant's rows.

use std::time::Duration;

use rowgate_policy::catalog::Snapshot;
use rowgate_policy::{Catalog, Code, Engine, Failure, Result};

use super::session::{Access, Session};
use super::{MySql, listings, routines, tables};
use crate::{Fingerprint, failures};

const TIME_LIMIT: Duration = Duration::from_secs(30);

impl MySql {
    /// With the connector's database as the default one.
    pub(super) async fn as_login<T>(&self, work: impl AsyncFnOnce(&mut Session) -> Result<T>) -> Result<T> {
        self.metadata.run(Access::Read { rows: None }, TIME_LIMIT, work).await
    }
}

pub(super) async fn catalog(session: &mut Session) -> Result<(Catalog, Fingerprint)> {
    // No snapshot covers the schema. Taken first, this differs next time if a change comes meanwhile.
    let fingerprint = session.fingerprint().await?;
    let databases = listings::DATABASES.read(session).await?;
    let [database, login] = databases.first().cloned().unwrap_or_default();
    let schemas = databases.into_iter().map(|[name, _]| name).collect();
    let snapshot = Snapshot {
        relations: tables::read(session, &database).await?,
        routines: routines::read(session, &database).await?,
        ..Snapshot::without_roles(Engine::MySql, session.version.clone(), login, schemas)
    };
    Ok((snapshot.into(), fingerprint))
}

pub(super) fn unreadable(failure: Failure) -> Failure {
    match failure.code {
        Code::DatabaseUnavailable => failure,
        _ => Failure { sqlstate: failure.sqlstate, ..failures::unreadable("the schema", &failure.reason) },
    }
}

pub(super) fn unless_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}
