//! A database's schema at one moment, and how its objects bear on each other.

mod api;
mod snapshot;
mod supabase;
mod tenants;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

pub use crate::objects::*;
pub use api::{Api, PreRequest, StoredSetting};
pub use snapshot::Snapshot;
pub use supabase::{is_built_upon, is_supabase_schema};

use crate::Engine;
use crate::name::Name;

#[derive(Debug)]
pub struct Catalog {
    pub engine: Engine,
    pub version: String,
    pub login: String,
    pub search_path: String,
    /// The session's, where it was chosen for the database, the login or the connection.
    pub time_zone: Option<String>,
    /// Whether its encoding is `SQL_ASCII`. In names and definitions, U+FFFD then stands for a byte
    /// that is not UTF-8.
    pub holds_any_bytes: bool,
    pub api: Api,
    pub relations: Index<Relation>,
    pub routines: Index<Routine>,
    pub operators: Index<Operator>,
    pub types: Index<Type>,
    pub casts: Vec<Cast>,
    pub schemas: Vec<Arc<Schema>>,
    /// Whether the operator chose the `search_path`, so that no role's own replaces it.
    pub is_path_fixed: bool,
    /// The schema of the one tenant whose catalog this is. The others' schemas are not in it.
    pub tenant: Option<String>,
    /// The custom settings that the policies read, and that a new session has a value for.
    pub preset_settings: BTreeSet<String>,
    roles: Arc<HashMap<String, DbRole>>,
    children: Arc<HashMap<Id, Vec<Id>>>,
    /// The relations by their names in lower case, for engines that overlook case.
    folded: HashMap<String, Vec<Id>>,
}

impl Catalog {
    pub fn new(engine: Engine, mut snapshot: Snapshot) -> Self {
        snapshot
            .relations
            .sort_by(|a, b| (&a.schema, &a.name).cmp(&(&b.schema, &b.name)));
        let mut children = HashMap::<_, Vec<_>>::new();
        for relation in &snapshot.relations {
            for parent in &relation.parents {
                children.entry(*parent).or_default().push(relation.id);
            }
        }
        let mut folded = HashMap::<_, Vec<_>>::new();
        for relation in snapshot.relations.iter().filter(|_| !engine.is_postgres()) {
            folded
                .entry(relation.name.to_ascii_lowercase())
                .or_default()
                .push(relation.id);
        }
        let mut catalog = Self {
            engine,
            version: snapshot.version,
            login: snapshot.login,
            search_path: snapshot.search_path,
            time_zone: snapshot.time_zone,
            holds_any_bytes: snapshot.holds_any_bytes,
            api: Api::default(),
            relations: Index::new(snapshot.relations),
            routines: Index::new(snapshot.routines),
            operators: Index::new(snapshot.operators),
            types: Index::new(snapshot.types),
            casts: snapshot.casts,
            schemas: snapshot.schemas.into_iter().map(Arc::new).collect(),
            is_path_fixed: false,
            tenant: None,
            preset_settings: BTreeSet::new(),
            roles: Arc::new(
                snapshot
                    .roles
                    .into_iter()
                    .map(|role| (role.name.clone(), role))
                    .collect(),
            ),
            children: Arc::new(children),
            folded,
        };
        for SharedPrivileges {
            relations,
            privileges,
        } in snapshot.grants
        {
            for id in relations {
                if let Some(relation) = catalog.relations.get_mut(id) {
                    relation.privileges = Arc::clone(&privileges);
                }
            }
        }
        catalog.api = Api::of(&catalog, snapshot.settings);
        catalog
    }

    pub fn role(&self, name: &str) -> Option<&DbRole> {
        self.roles.get(name)
    }

    pub fn roles(&self) -> impl Iterator<Item = &DbRole> {
        self.roles.values()
    }

    /// For an engine without a search path: whether a bare name means one in this schema.
    pub fn is_own_schema(&self, name: &str) -> bool {
        let is_exact = self.schemas.iter().any(|schema| schema.name == name);
        self.schemas.first().is_some_and(|own| {
            own.name == name || (!is_exact && own.name.eq_ignore_ascii_case(name))
        })
    }

    /// For such an engine: the relation of that name, or else one that differs from it only in
    /// case.
    pub fn relation_in_any_case(&self, name: &Name) -> Option<&Relation> {
        let is_there = |relation: &&Relation| match name
            .schema
            .as_ref()
            .filter(|schema| !self.is_own_schema(schema))
        {
            Some(schema) => relation.schema == *schema,
            None => self.is_own_schema(&relation.schema),
        };
        let alike = self
            .folded
            .get(&name.name.to_ascii_lowercase())?
            .iter()
            .filter_map(|id| self.relations.get(*id));
        alike
            .filter(is_there)
            .min_by_key(|relation| relation.name != name.name)
    }

    /// Whether the database has `auth.uid()` and Supabase's roles.
    pub fn is_supabase(&self) -> bool {
        self.role(ANON).is_some()
            && self.role(SIGNED_IN).is_some()
            && self
                .routines
                .named("uid")
                .any(|routine| routine.schema == "auth")
    }

    /// The tables that `relation` is a partition or a child of, at any distance.
    pub fn ancestors<'a>(&'a self, relation: &'a Relation) -> Vec<&'a Relation> {
        self.kin(relation, |relation| &relation.parents)
    }

    /// The farthest of those that has row-level security.
    pub fn protected_ancestor<'a>(&'a self, relation: &'a Relation) -> Option<&'a Relation> {
        self.ancestors(relation)
            .into_iter()
            .rfind(|parent| parent.rls)
    }

    /// The partitions and children of `relation`, at any distance.
    pub fn descendants<'a>(&'a self, relation: &'a Relation) -> Vec<&'a Relation> {
        self.kin(relation, |relation| {
            self.children.get(&relation.id).map_or(&[], Vec::as_slice)
        })
    }

    fn kin<'a>(
        &'a self,
        from: &'a Relation,
        next: impl Fn(&'a Relation) -> &'a [Id],
    ) -> Vec<&'a Relation> {
        let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), next(from).to_vec());
        while let Some(id) = pending.pop() {
            if let Some(relation) = self.relations.get(id).filter(|_| seen.insert(id)) {
                pending.extend(next(relation));
                found.push(relation);
            }
        }
        found
    }

    /// The relations in the [`reads`](Relation::reads) of `relation`.
    pub fn sources(&self, relation: &Relation) -> impl Iterator<Item = &Relation> {
        relation
            .reads
            .iter()
            .filter_map(|read| self.relations.get(read.relation))
    }

    /// The foreign keys that say what the rows of `table` refer to. One may be declared on a table
    /// that it is part of, or only on its partitions.
    pub fn keys_of<'a>(&'a self, table: &'a Relation) -> Vec<&'a ForeignKey> {
        let partitions = self
            .descendants(table)
            .into_iter()
            .filter(|part| part.is_partition);
        let keys = [table]
            .into_iter()
            .chain(self.ancestors(table))
            .chain(partitions)
            .flat_map(|part| &part.foreign_keys);
        let mut seen = HashSet::new();
        let is_whole = |key: &&ForeignKey| {
            !key.columns.is_empty() && key.columns.len() == key.referenced_columns.len()
        };
        keys.filter(is_whole)
            .filter(|key| seen.insert((&key.columns, key.references, &key.referenced_columns)))
            .collect()
    }

    /// The type that holds the values of `id`: itself, unless it is a domain.
    pub fn base_type(&self, id: Id) -> Option<&Type> {
        std::iter::successors(self.types.get(id), |ty| self.types.get(ty.base?)).last()
    }

    /// The relations whose whole rows are in the values of a type, at any depth.
    pub fn rows_in(&self, type_id: Id) -> Vec<&Relation> {
        let types = self.types_in(type_id).into_iter();
        types.filter_map(|ty| self.row_of(ty)).collect()
    }

    /// A type, and those that its values are made of, at any depth.
    pub fn types_in(&self, type_id: Id) -> Vec<&Type> {
        let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![type_id]);
        while let Some(id) = pending.pop() {
            let Some(ty) = self.types.get(id).filter(|_| seen.insert(id)) else {
                continue;
            };
            let columns = self.row_of(ty).into_iter().flat_map(|it| &it.columns);
            pending.extend(ty.base.iter().chain(&ty.element).chain(&ty.parts));
            pending.extend(columns.map(|column| column.type_id));
            found.push(ty);
        }
        found
    }

    fn row_of(&self, ty: &Type) -> Option<&Relation> {
        let id = ty.relation.filter(|_| ty.kind != TypeKind::Builtin)?;
        self.relations.get(id)
    }
}
