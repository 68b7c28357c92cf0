//! Goes from view to view and from function to function, and follows each of them once.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use rowgate_model::Grammar;
use rowgate_model::catalog::{Attribute, Catalog, Id, Object, Relation, RelationKind, Routine};
use rowgate_model::name::quote_if_needed;

use super::body::Body;
use super::columns::{Column, Columns, Kind, Value};
use super::query::Query;
use super::trace::Tracer;
use super::{Flow, Masks, from_tree, from_words, unchanged};
use crate::footprint::Path;
use crate::parser::fragments::queries;
use crate::parser::piece::Fate;
use crate::parser::syntax::with_room;
use crate::postgres_tokens::has_whole_row;
use crate::rules::Mask;

/// How often functions that call each other are gone through, at most.
const MAX_ROUNDS: usize = 10;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Relation(Id),
    Function(Id, Given),
}

/// What is known of a call's arguments, by their places.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Given {
    /// Those that are made of the request's headers alone.
    pub headers: Vec<usize>,
    pub nulls: Vec<usize>,
}

pub(super) struct Survey<'a> {
    pub catalog: &'a Catalog,
    masks: &'a dyn Masks,
    bodies: HashMap<Id, Option<Rc<Body>>>,
    flows: HashMap<Subject, Flow>,
    /// Those of the round before, which stand in for a function that calls itself.
    earlier: HashMap<Subject, Flow>,
    underway: HashSet<Subject>,
    met_a_circle: bool,
    /// The views that had to be followed.
    pub carriers: HashSet<Id>,
}

impl<'a> Survey<'a> {
    pub fn new(catalog: &'a Catalog, masks: &'a dyn Masks) -> Self {
        Self {
            catalog,
            masks,
            bodies: HashMap::new(),
            flows: HashMap::new(),
            earlier: HashMap::new(),
            underway: HashSet::new(),
            met_a_circle: false,
            carriers: HashSet::new(),
        }
    }

    /// Goes through the `subjects` until nothing changes. False if that takes too long.
    pub fn settle(&mut self, subjects: &[Subject]) -> bool {
        (0..MAX_ROUNDS).any(|_| {
            self.earlier = std::mem::take(&mut self.flows);
            subjects.iter().for_each(|it| drop(self.flow(it.clone())));
            !self.met_a_circle || self.flows == self.earlier
        })
    }

    pub fn flow(&mut self, subject: Subject) -> Flow {
        if let Some(known) = self.flows.get(&subject) {
            return known.clone();
        }
        if !self.underway.insert(subject.clone()) {
            self.met_a_circle = true;
            let unknown = || Flow::of(Columns::unknown(Value::Open));
            let mut flow = self.earlier.get(&subject).cloned().unwrap_or_else(unknown);
            // JSON that holds itself would be deeper in each round.
            if flow.members().is_some() {
                flow.columns = Columns::one(None, flow.columns.whole());
            }
            return flow;
        }
        let catalog = self.catalog;
        let flow = with_room(|| match &subject {
            Subject::Relation(id) => catalog.relations.get(*id).map(|it| self.relation(it)),
            Subject::Function(id, given) => {
                catalog.routines.get(*id).map(|it| self.function(it, given))
            }
        });
        self.underway.remove(&subject);
        self.flows
            .entry(subject)
            .or_insert(flow.unwrap_or_default())
            .clone()
    }

    fn relation(&mut self, relation: &Relation) -> Flow {
        let query = if self.carries(relation) {
            self.carriers.insert(relation.id);
            self.query_of(relation)
        } else {
            Flow::default()
        };
        let is_postgres = self.catalog.engine.is_postgres();
        let columns = relation.columns.iter().enumerate().map(|(place, column)| {
            let name = &column.name;
            let own = self.masks.mask_of(relation, name).map(|_| {
                let column = format!("{}.{}", relation.full_name(), quote_if_needed(name));
                Value::masked(Kind::Untyped, column.into())
            });
            let value = query.columns.at(place).or(own.unwrap_or(Value::Open));
            Column {
                name: Some(if is_postgres {
                    name.clone()
                } else {
                    name.to_lowercase()
                }),
                value: value.into_kind(Kind::Typed(column.declared_type.as_str().into())),
            }
        });
        let is_inherited = |place: &usize| query.columns.at(*place).is_masked();
        let mask = |(place, column): (usize, &Attribute)| {
            let beneath =
                is_inherited(&place).then(|| query.mask_at(place).unwrap_or(Mask::Remove));
            let own = self.masks.mask_of(relation, &column.name);
            own.into_iter().chain(beneath).reduce(Mask::and)
        };
        let columns = Columns::from_iter(columns);
        let both = relation.columns.iter().zip(columns.iter());
        let masked = both.filter(|(_, it)| it.value.is_masked());
        let has_unparsed_json = masked
            .flat_map(|(it, _)| self.catalog.types_in(it.type_id))
            .any(|ty| ty.name == "json");
        Flow {
            has_unparsed_json,
            columns,
            masks: relation.columns.iter().enumerate().map(mask).collect(),
            inherited: (0..relation.columns.len()).filter(is_inherited).collect(),
            ..query
        }
    }

    /// Whether a masked value can get into its query. What it reads is known without parsing it.
    fn carries(&mut self, view: &Relation) -> bool {
        let catalog = self.catalog;
        let reads_whole_rows = || {
            let query = view.definition.as_ref();
            query.is_none_or(|query| catalog.engine.is_postgres() && has_whole_row(query))
        };
        let by_reading = view.reads.iter().any(|read| {
            let flow = self.flow(Subject::Relation(read.relation));
            let columns = catalog
                .relations
                .get(read.relation)
                .into_iter()
                .flat_map(|it| &it.columns);
            let is_read = |(place, column): (usize, &Attribute)| {
                flow.masks(place) && read.columns.contains(&column.name)
            };
            self.carriers.contains(&read.relation)
                || (flow.source().is_some()
                    && (columns.enumerate().any(is_read) || reads_whole_rows()))
        });
        by_reading
            || view.routines.iter().any(|id| {
                !self
                    .flow(Subject::Function(*id, Given::default()))
                    .is_clean()
            })
    }

    fn query_of(&mut self, view: &Relation) -> Flow {
        let engine = self.catalog.engine;
        let sql = view.definition.as_ref().map(|it| it.text().trim());
        let query = sql.and_then(|sql| match engine.grammar()? {
            Grammar::Postgres => parse(sql),
            Grammar::Sqlite | Grammar::MySql => from_words::parse(engine, sql),
        });
        let Some((sql, query)) = sql.zip(query) else {
            return Flow::unfollowed(format!("the query of {} cannot be read", view.full_name()));
        };
        let mut tracer = Tracer::new(self, Path::bound(), Some(view));
        let columns = tracer.query(&query);
        if columns
            .count()
            .is_some_and(|count| count != view.columns.len())
        {
            return Flow::unfollowed(format!(
                "the columns of {} do not match its query",
                view.full_name()
            ));
        }
        let items = std::mem::take(&mut tracer.fallible_items);
        let mut flow = tracer.finish(columns);
        // Elsewhere the query always gets nulls, and a materialized view has run already.
        if !engine.is_postgres() || view.kind != RelationKind::View {
            flow.fallible = None;
        } else if !items.is_empty() {
            flow.safe_query = items.switched_off(sql).map(Arc::from);
            let unsafe_as_it_is = flow.fallible.clone().filter(|_| flow.safe_query.is_none());
            flow.obstacle = flow.obstacle.or(unsafe_as_it_is);
        }
        Flow {
            masks: unchanged::masks(self, &query, view.columns.len(), Path::bound(), &[]),
            ..flow
        }
    }

    /// Whether a masked value could make one of the table's policies fail.
    pub fn has_fallible_policy(&mut self, table: &Relation) -> bool {
        let policies = table.policies.iter().filter(|it| it.covers("SELECT"));
        let as_query = |condition| parse(&format!("select {condition} from {}", table.full_name()));
        let mut queries = policies.filter_map(|it| as_query(it.using.as_ref()?));
        queries.any(|query| {
            let mut tracer = Tracer::new(self, Path::bound(), Some(table));
            let columns = tracer.query(&query);
            tracer.finish(columns).fallible.is_some()
        })
    }

    fn function(&mut self, routine: &Routine, given: &Given) -> Flow {
        let open = Flow::of(Columns::unknown(Value::Open));
        if self.masks.trusts(routine) {
            return open;
        }
        let is_postgres = self.catalog.engine.is_postgres();
        let body = self.bodies.entry(routine.id);
        match body
            .or_insert_with(|| is_postgres.then(|| Body::of(routine))?.map(Rc::new))
            .clone()
        {
            Some(body) => body.flow(self, routine, given),
            None if self.masks.may_be_used_by(routine) => Flow::unfollowed(format!(
                "{} writes, runs SQL from a string, or cannot be read",
                routine.full_name()
            )),
            None => open,
        }
    }
}

fn parse(postgres: &str) -> Option<Query> {
    from_tree::parse(queries(postgres, Fate::Returned).ok()?.first()?)
}
