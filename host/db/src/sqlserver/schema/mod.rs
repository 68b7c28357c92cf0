//! Builds the catalog from the rows of `sys.*`. What the login cannot see is taken at its worst.

mod reads;
mod routines;
mod rows;
mod source;
mod tables;

use std::collections::{BTreeSet, HashMap};

use rowgate_policy::Engine;
use rowgate_policy::catalog::{Id, Snapshot};

use rows::Kind;
pub(super) use rows::{Reference, Rows};
pub(super) use tables::IDENTITY;

pub(super) fn snapshot(rows: Rows, references: Vec<Reference>) -> Snapshot {
    let first = rows.default_schema.unwrap_or_else(|| "dbo".to_owned());
    let others: BTreeSet<_> = rows.objects.iter().map(|object| &object.schema).filter(|name| **name != first).collect();
    let schemas = [&first].into_iter().chain(others).cloned().collect();
    let mut snapshot = Snapshot::without_roles(Engine::SqlServer, rows.version, rows.login, schemas);

    let mut columns = Owned::by(rows.columns, |row| row.object);
    let mut parameters = Owned::by(rows.parameters, |row| row.object);
    let mut indexes = Owned::by(rows.index_parts, |row| row.object);
    let mut foreign_keys = Owned::by(rows.foreign_key_parts, |row| row.object);
    let mut checks = Owned::by(rows.checks, |row| row.object);
    let mut predicates = Owned::by(rows.predicates, |row| row.object);
    for object in &rows.objects {
        let (id, columns) = (object.id, columns.take(object.id));
        if let Kind::Table | Kind::View = object.kind {
            let mut relation = tables::relation(object, &columns);
            tables::add_indexes(&mut relation, &indexes.take(id));
            tables::add_foreign_keys(&mut relation, &foreign_keys.take(id));
            tables::add_checks(&mut relation, checks.take(id));
            tables::add_policies(&mut relation, predicates.take(id));
            snapshot.relations.push(relation);
        } else {
            snapshot.routines.push(routines::routine(object, &parameters.take(id), &columns));
        }
    }
    reads::fill(&mut snapshot.relations, &rows.objects, Owned::by(references, |row| row.object));
    snapshot
}

/// Rows in their order, by the object that they belong to.
struct Owned<T>(HashMap<Id, Vec<T>>);

impl<T> Owned<T> {
    fn by(rows: Vec<T>, owner: fn(&T) -> Id) -> Self {
        let mut owned = HashMap::<_, Vec<_>>::new();
        rows.into_iter().for_each(|row| owned.entry(owner(&row)).or_default().push(row));
        Self(owned)
    }

    fn take(&mut self, id: Id) -> Vec<T> {
        self.0.remove(&id).unwrap_or_default()
    }
}
