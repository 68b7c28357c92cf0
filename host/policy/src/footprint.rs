//! All that a routine reads, writes and calls, at any remove, as far as its text says.
//!
//! That a routine only reads is claimed only if the gate's own parser has accounted for all of it.
//! What one that writes touches is read off its words, and is for people to read.

use std::collections::BTreeSet;

use rowgate_model::catalog::{Body, Catalog, Id, Index, Object, Origin, Relation, Routine};
use rowgate_model::name::{Name, split_identifiers};
use rowgate_model::{Grammar, SettingName};

use crate::allowlist;
use crate::parser::definition;
use crate::parser::uses::Uses;
use crate::words::{self, Word, Words};

/// Postgres's own functions that an agent may not call, and that change nothing.
const INQUIRIES: &str = "current_setting has_function_privilege has_schema_privilege \
    has_table_privilege inet_client_addr pg_backend_pid pg_has_role pg_trigger_depth to_regclass \
    to_regprocedure";

/// The words of a MySQL routine that begin anything but a read.
const MYSQL_EFFECTS: &str = "@ alter analyze call commit create delete do drop dumpfile execute \
    flush grant handler insert install kill load lock next optimize outfile prepare purge rename \
    repair replace reset revoke rollback savepoint session global names start truncate update xa";

/// The schemas in which a stored piece of SQL looks for a bare name. Absent where that depends on
/// who calls it, so that any schema may be meant.
#[derive(Debug, Clone)]
pub(crate) struct Path(Option<Vec<String>>);

impl Path {
    /// For SQL that the server prints, which names every schema but its own.
    pub fn bound() -> Self {
        Self(Some(Vec::new()))
    }

    pub fn of(routine: &Routine) -> Self {
        let own = routine
            .search_path()
            .map(|path| split_identifiers(path, ','));
        match routine.body {
            Body::BoundSql(_) => Self::bound(),
            _ => Self(own.filter(|path| path.iter().all(|schema| schema != "$user"))),
        }
    }

    pub fn relations<'a>(&self, catalog: &'a Catalog, name: &Name) -> Vec<&'a Relation> {
        if catalog.engine.is_postgres() {
            self.find(&catalog.relations, name)
        } else {
            Vec::from_iter(catalog.relation_in_any_case(name))
        }
    }

    pub fn routines<'a>(&self, catalog: &'a Catalog, name: &Name) -> Vec<&'a Routine> {
        self.find(&catalog.routines, name)
    }

    /// The tables and the functions that the names in `uses` may mean.
    pub fn meant_by<'a>(
        &self,
        catalog: &'a Catalog,
        uses: &Uses,
    ) -> (Vec<&'a Relation>, Vec<&'a Routine>) {
        let tables = uses.relations.iter().map(|it| &it.name);
        let callees = uses.calls.iter().map(|it| &it.name);
        (
            tables.flat_map(|it| self.relations(catalog, it)).collect(),
            callees.flat_map(|it| self.routines(catalog, it)).collect(),
        )
    }

    fn find<'a, T: Object>(&self, index: &'a Index<T>, name: &Name) -> Vec<&'a T> {
        let is_meant = |object: &&T| match (&name.schema, &self.0) {
            (Some(schema), _) => object.schema() == schema,
            (None, Some(path)) => {
                object.schema() == "pg_catalog" || path.iter().any(|it| it == object.schema())
            }
            (None, None) => true,
        };
        index.named(&name.name).filter(is_meant).collect()
    }
}

#[derive(Debug, Default)]
pub struct Footprint {
    /// With the views on the way.
    pub reads: BTreeSet<Id>,
    pub writes: BTreeSet<Id>,
    /// The application's own, and itself.
    pub routines: BTreeSet<Id>,
    /// Whether it reads the caller's claims.
    pub looks_at_caller: bool,
    /// The custom settings that it reads.
    pub settings: BTreeSet<SettingName>,
    /// Whether it may do anything but read.
    pub has_effects: bool,
    /// Whether some of it runs SQL from a string, or is in another language.
    pub is_incomplete: bool,
}

impl Footprint {
    pub fn of(routine: &Routine, catalog: &Catalog) -> Self {
        Self::walk(catalog, vec![routine], Vec::new())
    }

    pub fn of_view(view: &Relation, catalog: &Catalog) -> Self {
        Self::walk(catalog, Vec::new(), vec![view])
    }

    fn walk(catalog: &Catalog, called: Vec<&Routine>, relations: Vec<&Relation>) -> Self {
        let mut walk = Walk {
            catalog,
            found: Self::default(),
            routines: Vec::new(),
            relations,
        };
        called.into_iter().for_each(|routine| walk.call(routine));
        loop {
            match (walk.routines.pop(), walk.relations.pop()) {
                (None, None) => return walk.found,
                (routine, relation) => {
                    routine.into_iter().for_each(|it| walk.body(it));
                    relation.into_iter().for_each(|it| walk.query(it));
                }
            }
        }
    }
}

struct Walk<'a> {
    catalog: &'a Catalog,
    found: Footprint,
    /// Those that are still to be looked into.
    routines: Vec<&'a Routine>,
    relations: Vec<&'a Relation>,
}

impl<'a> Walk<'a> {
    fn call(&mut self, routine: &'a Routine) {
        let name = routine.name.as_str();
        if routine.origin == Origin::Application {
            self.routines
                .extend(self.found.routines.insert(routine.id).then_some(routine));
        } else {
            let inquires = allowlist::is_name_lookup(name)
                || INQUIRIES.split_ascii_whitespace().any(|it| it == name);
            let is_read =
                allowlist::is_harmless(routine) || (routine.origin == Origin::Builtin && inquires);
            self.found.has_effects |= !is_read;
            self.found.is_incomplete |= self.catalog.engine.runs_a_string(name, "");
        }
    }

    fn call_all(&mut self, ids: &[Id]) {
        for routine in ids.iter().filter_map(|id| self.catalog.routines.get(*id)) {
            self.call(routine);
        }
    }

    fn read(&mut self, relation: &'a Relation) {
        self.relations
            .extend(self.found.reads.insert(relation.id).then_some(relation));
    }

    fn query(&mut self, view: &'a Relation) {
        let (catalog, query) = (self.catalog, view.definition.as_ref());
        catalog.sources(view).for_each(|source| self.read(source));
        match query
            .filter(|_| catalog.engine.is_postgres())
            .map(definition::as_queries)
        {
            Some(Ok(uses)) => self.uses(uses, &Path::bound()),
            Some(Err(_)) => self.found.has_effects = true,
            None => self.found.has_effects |= view.is_locked,
        }
    }

    fn body(&mut self, routine: &'a Routine) {
        let path = Path::of(routine);
        if !self.catalog.engine.is_postgres() {
            return self.words(routine, &path);
        }
        let mut settings = routine.settings();
        self.found.has_effects |= settings.any(|(name, _)| !allowlist::is_harmless_setting(name));
        match routine.defaults.as_ref().map(definition::as_expressions) {
            Some(Ok(uses)) => self.uses(uses, &Path::bound()),
            other => self.found.has_effects |= other.is_some(),
        }
        match (&routine.body, definition::of_body(routine)) {
            (Body::Aggregate(parts), _) => self.call_all(parts),
            (_, Ok(uses)) => self.uses(uses, &path),
            (_, Err(_)) => self.words(routine, &path),
        }
    }

    fn uses(&mut self, uses: &Uses, path: &Path) {
        let catalog = self.catalog;
        for used in &uses.relations {
            path.relations(catalog, &used.name)
                .into_iter()
                .for_each(|it| self.read(it));
        }
        for call in &uses.calls {
            self.found.looks_at_caller |= call.constant.as_deref().is_some_and(is_claim);
            let setting = call
                .constant
                .as_deref()
                .filter(|_| call.name.name == "current_setting");
            self.found
                .settings
                .extend(setting.and_then(|name| name.parse::<SettingName>().ok()));
            let callees = path.routines(catalog, &call.name);
            // One that is missing here, such as a job queue's, may do anything where it exists.
            self.found.has_effects |= callees.is_empty()
                && call
                    .name
                    .schema
                    .as_ref()
                    .is_some_and(|it| it != "pg_catalog");
            for routine in callees {
                if call.arity.is_none_or(|arity| routine.accepts(arity)) {
                    self.call(routine);
                }
            }
        }
        // `row.name` may be a call.
        for field in &uses.fields {
            for routine in path.routines(catalog, &Name::bare(&field.name)) {
                if routine.takes_row && routine.accepts(1) {
                    self.call(routine);
                }
            }
        }
        for used in &uses.operators {
            for operator in path.find(&catalog.operators, &used.name) {
                self.call_all(&operator.routines);
            }
        }
    }

    fn words(&mut self, routine: &Routine, path: &Path) {
        let (catalog, engine) = (self.catalog, self.catalog.engine);
        let words = routine.source().and_then(|sql| words::cut(engine, sql));
        let is_incomplete = words
            .as_ref()
            .is_none_or(|it| words::runs_a_string(engine, it));
        let words = words.unwrap_or_default();
        self.found.is_incomplete |= is_incomplete;
        self.found.has_effects |= is_incomplete || !engine.speaks(Grammar::MySql);
        for (at, word) in words.iter().enumerate() {
            self.found.looks_at_caller |=
                word.is_constant && is_claim(word.text.trim_matches('\''));
            let setting = Some(word.text.trim_matches('\''))
                .filter(|_| words.follows(at.wrapping_sub(1), "current_setting"));
            self.found
                .settings
                .extend(setting.and_then(|name| name.parse::<SettingName>().ok()));
            let is_call = words.has(at + 1, "(");
            self.found.has_effects |=
                word.is(MYSQL_EFFECTS) && !(is_call && word.is("replace insert truncate"));
            let Some(name) = word.name().filter(|_| !words.has(at + 1, ".")) else {
                continue;
            };
            let schema = words
                .get(at.wrapping_sub(2))
                .filter(|_| words.follows(at, "."));
            let first = if schema.is_some() { at - 2 } else { at };
            let name = Name {
                schema: schema.and_then(Word::name),
                name,
            };
            let is_written = words.follows(first, "update truncate")
                || (words.follows(first, "into from table")
                    && words.follows(first - 1, "insert merge replace delete truncate"));
            if is_written {
                let tables = path.relations(catalog, &name);
                self.found.writes.extend(tables.into_iter().map(Object::id));
            } else if words.follows(first, "from join using only ,") && !is_call {
                path.relations(catalog, &name)
                    .into_iter()
                    .for_each(|it| self.read(it));
            } else if is_call {
                let callees = path.routines(catalog, &name);
                self.found.has_effects |= callees.is_empty()
                    && !allowlist::mysql::is_harmless(&name.name)
                    && !word.is("return elseif while until default");
                callees.into_iter().for_each(|callee| self.call(callee));
            }
        }
    }
}

fn is_claim(setting: &str) -> bool {
    setting.starts_with("request.jwt")
}
