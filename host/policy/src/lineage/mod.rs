//! Follows masked columns through views and functions, to the columns of their results.
//!
//! A column that derives from a masked one can be left out, and so can a member of a function's
//! JSON. Any other use, such as a filter, shows in every column and in the number of rows, and is an [`Obstacle`]. So is code that cannot be
//! followed.

mod body;
mod columns;
mod expression;
mod from_tree;
mod from_words;
mod infallible;
mod json;
mod members;
mod query;
mod scope;
mod skipping;
mod trace;
mod unchanged;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use rowgate_model::Grammar;
use rowgate_model::catalog::{Attribute, Catalog, Id, Object, Relation, RelationKind, Routine};
use rowgate_model::name::quote_if_needed;

use crate::footprint::Path;
use crate::parser::fragments::queries;
use crate::parser::piece::Fate;
use crate::parser::syntax::with_room;
use crate::postgres_tokens::has_whole_row;
use crate::rules::Mask;
use body::Body;
use columns::{Column, Columns, Kind, Value};
pub(crate) use members::Members;
use trace::Tracer;

/// How often functions that call each other are gone through, at most.
const MAX_ROUNDS: usize = 10;

/// What the policy says, as far as it matters here.
pub(crate) trait Masks {
    fn mask_of(&self, relation: &Relation, column: &str) -> Option<Mask>;
    /// Whether the operator lets it give masked values away.
    fn trusts(&self, routine: &Routine) -> bool;
    /// For a routine that cannot be followed: whether it may use a masked column at all.
    fn may_be_used_by(&self, routine: &Routine) -> bool;
}

/// Why a view or a function cannot be offered at all. It names what the policy hides, so it is for
/// the operator.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// How it uses which masked column.
    Uses(&'static str, Arc<str>),
    Unfollowed(Arc<str>),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uses(usage, column) => write!(f, "it {usage} the masked column {column}"),
            Self::Unfollowed(why) => {
                write!(
                    f,
                    "it may use a masked column, which cannot be followed since {why}"
                )
            }
        }
    }
}

/// What a view or a function does with masked columns.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Flow {
    columns: Columns,
    pub obstacle: Option<Obstacle>,
    /// Whether an error in it could quote a masked value.
    pub computes: bool,
    /// What would close it if it ran as it is: whether it fails would tell of the masked values.
    pub fallible: Option<Obstacle>,
    /// For a view, its query without the expressions that a masked value could make fail.
    pub safe_query: Option<Arc<str>>,
    /// By place, the mask of each column, where that is known. Any other that is masked is removed.
    masks: Vec<Option<Mask>>,
    /// For a view, the places of the columns that its query makes from a masked one.
    inherited: Vec<usize>,
}

impl Flow {
    fn of(columns: Columns) -> Self {
        Self {
            columns,
            ..Self::default()
        }
    }

    fn unfollowed(why: String) -> Self {
        Self {
            obstacle: Some(Obstacle::Unfollowed(why.into())),
            ..Self::of(Columns::unknown(Value::Open))
        }
    }

    fn or(self, other: Self) -> Self {
        Self {
            columns: self.columns.or(other.columns),
            obstacle: self.obstacle.or(other.obstacle),
            computes: self.computes || other.computes,
            fallible: self.fallible.or(other.fallible),
            ..Self::default()
        }
    }

    pub fn mask_at(&self, place: usize) -> Option<Mask> {
        *self.masks.get(place)?
    }

    pub fn inherits(&self, place: usize) -> bool {
        self.inherited.contains(&place)
    }

    /// Whether the column at that place of its result derives from a masked one.
    pub fn masks(&self, place: usize) -> bool {
        self.columns.at(place).is_masked()
    }

    /// The masked column that some part of its result derives from.
    pub fn source(&self) -> Option<Arc<str>> {
        match self.columns.whole() {
            Value::Masked { column, .. } => Some(column),
            _ => None,
        }
    }

    /// Present where its result is JSON that is clear of masks once these are left out.
    pub fn members(&self) -> Option<&Members> {
        // A result that is one value is one column without a name.
        let only = self.columns.iter().next().filter(|it| it.name.is_none());
        only?
            .value
            .members()
            .filter(|_| self.columns.count() == Some(1))
    }

    /// Whether its result can be given as one value, if need be without some members.
    pub fn has_open_value(&self) -> bool {
        self.source().is_none() || self.members().is_some()
    }

    /// Whether that column can be given as a pseudonym or by its last characters.
    pub fn disguises(&self, place: usize) -> bool {
        self.mask_at(place).is_some_and(|mask| mask != Mask::Remove)
    }

    /// Its obstacle, or else the masked column for which all `count` columns of its result are
    /// removed.
    pub fn obstacle_for(&self, count: usize) -> Option<Obstacle> {
        let source = self
            .source()
            .filter(|_| !self.has_open_value())
            .filter(|_| (0..count).all(|place| self.masks(place) && !self.disguises(place)));
        self.obstacle
            .clone()
            .or(source
                .map(|column| Obstacle::Uses("returns nothing but what derives from", column)))
    }

    fn is_clean(&self) -> bool {
        self.obstacle.is_none()
            && self.fallible.is_none()
            && !self.computes
            && self.source().is_none()
    }
}

/// The views and functions that masked columns flow into.
#[derive(Debug, Default)]
pub(crate) struct Lineage {
    /// With every view whose query names a masked column, whatever comes of it.
    pub views: HashMap<Id, Flow>,
    pub functions: HashMap<Id, Flow>,
    /// Those with a policy of row-level security whose error could quote a masked value.
    pub quoting_tables: HashSet<Id>,
}

impl Lineage {
    /// Follows every view, and these `functions`.
    pub fn of(catalog: &Catalog, masks: &dyn Masks, functions: &[&Routine]) -> Self {
        let mut survey = Survey {
            catalog,
            masks,
            bodies: HashMap::new(),
            flows: HashMap::new(),
            earlier: HashMap::new(),
            underway: HashSet::new(),
            met_a_circle: false,
            carriers: HashSet::new(),
        };
        let views = catalog
            .relations
            .iter()
            .filter(|view| !view.reads.is_empty() || !view.routines.is_empty());
        let subjects = Vec::from_iter(
            views.map(|view| Subject::Relation(view.id)).chain(
                functions
                    .iter()
                    .map(|it| Subject::Function(it.id, Given::default())),
            ),
        );
        let is_settled = (0..MAX_ROUNDS).any(|_| {
            survey.earlier = std::mem::take(&mut survey.flows);
            subjects.iter().for_each(|it| drop(survey.flow(it.clone())));
            !survey.met_a_circle || survey.flows == survey.earlier
        });
        let mut lineage = Self::default();
        for subject in subjects {
            let flow = match is_settled {
                true => survey.flow(subject.clone()),
                false => Flow::unfollowed("some functions call each other too intricately".into()),
            };
            match subject {
                Subject::Relation(id) if survey.carriers.contains(&id) => {
                    lineage.views.insert(id, flow);
                }
                Subject::Function(id, _) if !flow.is_clean() => {
                    lineage.functions.insert(id, flow);
                }
                _ => {}
            }
        }
        let tables = catalog.relations.iter().filter(|it| it.rls);
        lineage.quoting_tables = tables
            .filter(|it| survey.has_fallible_policy(it))
            .map(Object::id)
            .collect();
        lineage
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Subject {
    Relation(Id),
    Function(Id, Given),
}

/// What is known of a call's arguments, by their places.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
struct Given {
    /// Those that are made of the request's headers alone.
    headers: Vec<usize>,
    nulls: Vec<usize>,
}

struct Survey<'a> {
    catalog: &'a Catalog,
    masks: &'a dyn Masks,
    bodies: HashMap<Id, Option<Rc<Body>>>,
    flows: HashMap<Subject, Flow>,
    /// Those of the round before, which stand in for a function that calls itself.
    earlier: HashMap<Subject, Flow>,
    underway: HashSet<Subject>,
    met_a_circle: bool,
    /// The views that had to be followed.
    carriers: HashSet<Id>,
}

impl Survey<'_> {
    fn flow(&mut self, subject: Subject) -> Flow {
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
        Flow {
            columns: columns.collect(),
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
            Grammar::Postgres => from_tree::parse(queries(sql, Fate::Returned).ok()?.first()?),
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

    fn has_fallible_policy(&mut self, table: &Relation) -> bool {
        let policies = table.policies.iter().filter(|it| it.covers("SELECT"));
        policies
            .filter_map(|it| it.using.as_ref())
            .any(|condition| {
                let sql = format!("select {condition} from {}", table.full_name());
                let pieces = queries(&sql, Fate::Returned).unwrap_or_default();
                pieces
                    .first()
                    .and_then(from_tree::parse)
                    .is_some_and(|query| {
                        let mut tracer = Tracer::new(self, Path::bound(), Some(table));
                        let columns = tracer.query(&query);
                        tracer.finish(columns).fallible.is_some()
                    })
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

pub(crate) struct ResultColumn<'a> {
    pub name: &'a str,
    pub declared_type: &'a str,
    pub type_id: Id,
}

/// The columns of a function's result, if that is a row.
pub(crate) fn result_columns<'a>(
    routine: &'a Routine,
    catalog: &'a Catalog,
) -> Option<Vec<ResultColumn<'a>>> {
    let signature = routine.signature.as_ref()?;
    let column = |name, declared_type, type_id| ResultColumn {
        name,
        declared_type,
        type_id,
    };
    if let Some(table) = catalog
        .types
        .get(signature.result)
        .and_then(|ty| catalog.relations.get(ty.relation?))
    {
        let columns = table.columns.iter();
        return Some(
            columns
                .map(|it| column(&it.name, &it.declared_type, it.type_id))
                .collect(),
        );
    }
    let outputs = signature
        .outputs()
        .map(|it| Some(column(it.name.as_deref()?, &it.declared_type, it.type_id)));
    outputs
        .collect::<Option<Vec<_>>>()
        .filter(|outputs| !outputs.is_empty())
}
