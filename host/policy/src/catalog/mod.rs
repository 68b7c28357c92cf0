//! A database's schema at one moment, and name resolution over it.

mod lazy;
mod relation;
mod role;
mod routine;
mod types;
mod value_type;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use lazy::LazyList;
pub use relation::{
    Attribute, Clause, ForeignKey, Privilege, Read, Relation, RelationKind, RowPolicy, SharedPrivileges,
};
pub use role::{ANON, DbRole, READ_ALL, SIGNED_IN, Schema};
pub use routine::{Body, Operator, Origin, Parameter, Passing, Routine, Signature};
pub use types::{Cast, Type, TypeKind};
pub use value_type::ValueType;

use crate::name::{Name, quote};
use crate::{Engine, lexical};

/// The database's own identifier for an object.
pub type Id = u32;

/// What a driver reads from the database.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    #[serde(skip)]
    pub engine: Engine,
    pub version: String,
    pub login: String,
    /// The login's `search_path` setting, as written.
    pub search_path: String,
    pub schemas: Vec<Schema>,
    pub roles: Vec<DbRole>,
    pub relations: Vec<Relation>,
    pub grants: Vec<SharedPrivileges>,
    pub routines: Vec<Routine>,
    pub operators: Vec<Operator>,
    pub types: Vec<Type>,
    /// Only those that were added to the database.
    pub casts: Vec<Cast>,
}

impl Snapshot {
    /// The start of one for an engine without roles: the login may use each of the `schemas`, and
    /// a bare name means one in the first.
    pub fn without_roles(engine: Engine, version: String, login: String, schemas: Vec<String>) -> Self {
        Self {
            engine,
            version,
            search_path: schemas.first().map(|schema| quote(schema)).unwrap_or_default(),
            schemas: schemas.into_iter().map(|name| Schema { name, users: vec!["public".to_owned()] }).collect(),
            roles: vec![DbRole { name: login.clone(), assumable: true, ..DbRole::default() }],
            login,
            ..Self::default()
        }
    }
}

/// An object that lives in a schema.
pub trait Object {
    fn id(&self) -> Id;
    fn schema(&self) -> &str;
    fn name(&self) -> &str;

    fn full_name(&self) -> Name {
        Name::qualified(self.schema(), self.name())
    }
}

macro_rules! objects {
    ($($kind:ty),*) => {$(
        impl Object for $kind {
            fn id(&self) -> Id {
                self.id
            }
            fn schema(&self) -> &str {
                &self.schema
            }
            fn name(&self) -> &str {
                &self.name
            }
        }
    )*};
}
objects!(Relation, Routine, Operator, Type);

/// The objects of one kind, by id and by name.
#[derive(Debug)]
pub struct Index<T> {
    objects: Vec<T>,
    by_id: HashMap<Id, usize>,
    /// Positions, in the order of the names there.
    by_name: Vec<usize>,
}

impl<T: Object> Index<T> {
    fn new(objects: Vec<T>) -> Self {
        let by_id = objects.iter().enumerate().map(|(at, object)| (object.id(), at)).collect();
        let mut by_name = Vec::from_iter(0..objects.len());
        by_name.sort_by_key(|&at| objects[at].name());
        Self { objects, by_id, by_name }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> {
        self.objects.iter()
    }

    pub fn get(&self, id: Id) -> Option<&T> {
        self.by_id.get(&id).map(|&at| &self.objects[at])
    }

    /// The objects of that name in any schema.
    pub fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let from = &self.by_name[self.by_name.partition_point(|&at| self.objects[at].name() < name)..];
        let count = from.iter().take_while(|&&at| self.objects[at].name() == name).count();
        from[..count].iter().map(|&at| &self.objects[at])
    }

    /// Every object that `name` can mean, in the order of `path`.
    pub fn candidates(&self, name: &Name, path: &[String]) -> Vec<&T> {
        let schemas = name.schema.as_ref().map_or(path, std::slice::from_ref);
        let within = |schema| self.named(&name.name).filter(move |object| object.schema() == schema);
        schemas.iter().map(String::as_str).flat_map(within).collect()
    }

    /// The object that the server would pick.
    pub fn resolve(&self, name: &Name, path: &[String]) -> Option<&T> {
        self.candidates(name, path).into_iter().next()
    }
}

#[derive(Debug)]
pub struct Catalog {
    pub engine: Engine,
    pub version: String,
    pub login: String,
    pub search_path: String,
    pub relations: Index<Relation>,
    pub routines: Index<Routine>,
    pub operators: Index<Operator>,
    pub types: Index<Type>,
    pub casts: Vec<Cast>,
    pub schemas: Vec<Schema>,
    roles: HashMap<String, DbRole>,
    children: HashMap<Id, Vec<Id>>,
    /// The relations by their names in lower case, for engines that overlook case.
    folded: HashMap<String, Vec<Id>>,
}

impl From<Snapshot> for Catalog {
    fn from(mut snapshot: Snapshot) -> Self {
        snapshot.relations.sort_by(|a, b| (&a.schema, &a.name).cmp(&(&b.schema, &b.name)));
        let mut children = HashMap::<_, Vec<_>>::new();
        for relation in &snapshot.relations {
            for parent in &relation.parents {
                children.entry(*parent).or_default().push(relation.id);
            }
        }
        let mut folded = HashMap::<_, Vec<_>>::new();
        for relation in snapshot.relations.iter().filter(|_| snapshot.engine != Engine::Postgres) {
            folded.entry(relation.name.to_ascii_lowercase()).or_default().push(relation.id);
        }
        let mut catalog = Self {
            engine: snapshot.engine,
            version: snapshot.version,
            login: snapshot.login,
            search_path: snapshot.search_path,
            relations: Index::new(snapshot.relations),
            routines: Index::new(snapshot.routines),
            operators: Index::new(snapshot.operators),
            types: Index::new(snapshot.types),
            casts: snapshot.casts,
            schemas: snapshot.schemas,
            roles: snapshot.roles.into_iter().map(|role| (role.name.clone(), role)).collect(),
            children,
            folded,
        };
        for SharedPrivileges { relations, privileges } in snapshot.grants {
            for &at in relations.iter().filter_map(|id| catalog.relations.by_id.get(id)) {
                catalog.relations.objects[at].privileges = Arc::clone(&privileges);
            }
        }
        if matches!(catalog.engine, Engine::Sqlite | Engine::MySql) {
            for at in 0..catalog.relations.objects.len() {
                let reads = lexical::reads_of(&catalog.relations.objects[at], &catalog);
                catalog.relations.objects[at].reads.extend(reads.into_iter().flatten());
            }
        }
        catalog
    }
}

impl Catalog {
    pub fn role(&self, name: &str) -> Option<&DbRole> {
        self.roles.get(name)
    }

    pub fn roles(&self) -> impl Iterator<Item = &DbRole> {
        self.roles.values()
    }

    /// For an engine without a search path: whether a bare name means one in this schema.
    pub(crate) fn is_own_schema(&self, name: &str) -> bool {
        let is_exact = self.schemas.iter().any(|schema| schema.name == name);
        self.schemas.first().is_some_and(|own| own.name == name || (!is_exact && own.name.eq_ignore_ascii_case(name)))
    }

    /// For such an engine: the relation of that name, or else one that differs from it only in case.
    pub(crate) fn relation_in_any_case(&self, name: &Name) -> Option<&Relation> {
        let is_there = |relation: &&Relation| match name.schema.as_ref().filter(|schema| !self.is_own_schema(schema)) {
            Some(schema) => relation.schema == *schema,
            None => self.is_own_schema(&relation.schema),
        };
        let alike = self.folded.get(&name.name.to_ascii_lowercase())?.iter().filter_map(|id| self.relations.get(*id));
        alike.filter(is_there).min_by_key(|relation| relation.name != name.name)
    }

    /// Whether the database has `auth.uid()` and Supabase's roles.
    pub fn is_supabase(&self) -> bool {
        self.role(ANON).is_some()
            && self.role(SIGNED_IN).is_some()
            && self.routines.named("uid").any(|routine| routine.schema == "auth")
    }

    /// The tables that `relation` is a partition or a child of, at any distance.
    pub fn ancestors<'a>(&'a self, relation: &'a Relation) -> Vec<&'a Relation> {
        self.kin(relation, |relation| &relation.parents)
    }

    /// The partitions and children of `relation`, at any distance.
    pub fn descendants<'a>(&'a self, relation: &'a Relation) -> Vec<&'a Relation> {
        self.kin(relation, |relation| self.children.get(&relation.id).map_or(&[], Vec::as_slice))
    }

    fn kin<'a>(&'a self, from: &'a Relation, next: impl Fn(&'a Relation) -> &'a [Id]) -> Vec<&'a Relation> {
        let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), next(from).to_vec());
        while let Some(id) = pending.pop() {
            if let Some(relation) = self.relations.get(id).filter(|_| seen.insert(id)) {
                pending.extend(next(relation));
                found.push(relation);
            }
        }
        found
    }

    /// The type that holds the values of `id`: itself, unless it is a domain.
    pub fn base_type(&self, id: Id) -> Option<&Type> {
        std::iter::successors(self.types.get(id), |ty| self.types.get(ty.base?)).last()
    }

    /// The relations whose whole rows are in the values of a type, at any depth.
    pub(crate) fn rows_in(&self, type_id: Id) -> Vec<&Relation> {
        let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![type_id]);
        while let Some(id) = pending.pop() {
            let Some(ty) = self.types.get(id).filter(|ty| ty.kind != TypeKind::Builtin && seen.insert(id)) else {
                continue;
            };
            let relation = ty.relation.and_then(|id| self.relations.get(id));
            pending.extend(ty.base.iter().chain(&ty.element).chain(&ty.parts));
            pending.extend(relation.iter().flat_map(|relation| &relation.columns).map(|column| column.type_id));
            found.extend(relation);
        }
        found
    }
}
