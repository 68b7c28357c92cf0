//! Follows every name that a statement uses through the catalog, until nothing new turns up.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rowgate_model::catalog::{Catalog, Id};
use rowgate_model::name::excerpt;
use rowgate_model::{Code, Failure};

use super::place::{Holder, Place, Reader};
use super::statement::Statement;
use super::types_in_play::TypesInPlay;
use crate::lineage::Members;
use crate::parser::syntax::BASE_STACK;
use crate::parser::uses::{Offset, Uses};
use crate::{Actor, Definitions, Footprint, Policy};

/// A failure, and the spot in the agent's statement that led to it.
pub(super) struct Refusal {
    pub failure: Box<Failure>,
    pub at: Offset,
    /// Whether the fault lies with the view around a table, which is then the one to fix.
    pub wrong_reader: bool,
}

pub(super) type Verdict = Result<(), Refusal>;

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self {
            failure: Box::new(failure),
            at: None,
            wrong_reader: false,
        }
    }
}

impl Refusal {
    /// A name that the catalog lacks, in the server's words.
    pub fn unknown(sqlstate: &str, reason: String, hint: impl Into<String>) -> Self {
        Failure::new(Code::InvalidSql, reason)
            .with_sqlstate(sqlstate)
            .with_hint(hint)
            .into()
    }

    pub fn at(self, at: Offset) -> Self {
        Self { at, ..self }
    }

    pub fn located_in(self, statement: &Statement<'_>) -> Failure {
        Failure {
            position: self.at.map(|at| statement.position(at)),
            ..*self.failure
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Visit {
    Relation { id: Id, with_children: bool },
    Routine { id: Id, is_inlined: bool },
    Type { id: Id, made: bool },
}

/// What is known of a statement that has passed.
pub(super) struct Passed {
    /// Those that it reads.
    pub tables: Vec<Id>,
    pub definitions: Option<Definitions>,
    pub needs_fences: bool,
    pub cuts: Cuts,
    /// The columns that those leave out.
    pub cut_off: BTreeSet<String>,
    pub computes_with_masked: bool,
}

/// What the agent's calls lose, by where each stands.
#[derive(Default)]
pub(super) struct Cuts {
    /// For one in `FROM`, the columns of its result that are not removed.
    pub columns: HashMap<usize, Cut>,
    /// For one that returns JSON, the function and the members that are removed.
    pub members: BTreeMap<usize, (Id, Members)>,
}

/// Each column with the mask that disguises it.
pub(super) type Cut = Vec<(String, Option<crate::Mask>)>;

pub(super) struct Review<'a> {
    pub actor: &'a Actor,
    pub policy: &'a Policy,
    pub catalog: &'a Catalog,
    pub tables: BTreeSet<Id>,
    /// Whether a view or a function may read a table that the caller could not.
    pub needs_fences: bool,
    pub cuts: Cuts,
    /// The columns that those leave out.
    pub cut_off: BTreeSet<String>,
    /// Whether an error could quote a masked value.
    pub computes_with_masked: bool,
    /// Of the functions that passed as helpers of row-level security.
    pub footprints: Vec<&'a Footprint>,
    pub types: TypesInPlay<'a>,
    /// Whether the agent itself has named a type in a schema that is closed to it.
    pub names_unexposed_type: bool,
    visited: HashSet<(Visit, Place)>,
}

impl<'a> Review<'a> {
    /// Judges an agent's statement.
    pub fn statement(actor: &'a Actor, uses: &Uses) -> Result<Passed, Refusal> {
        let mut review = Self {
            actor,
            policy: &actor.policy,
            catalog: &actor.policy.catalog,
            tables: BTreeSet::new(),
            needs_fences: false,
            cuts: Cuts::default(),
            cut_off: BTreeSet::new(),
            computes_with_masked: false,
            footprints: Vec::new(),
            types: TypesInPlay::default(),
            names_unexposed_type: false,
            visited: HashSet::new(),
        };
        let place = Place {
            session_path: actor.search_path().into(),
            bound: false,
            holder: Holder::Agent,
            reader: Reader::Caller,
            is_behind_api: false,
            is_of_type: false,
            is_followed: false,
        };
        review.uses(uses, &[], &place)?;
        // This comes last, because it depends on all the types that the statement brought in.
        review.unwritten_calls(&place)?;
        Ok(Passed {
            definitions: review.definitions(),
            needs_fences: review.needs_fences,
            cuts: review.cuts,
            cut_off: review.cut_off,
            computes_with_masked: review.computes_with_masked,
            tables: review.tables.into_iter().collect(),
        })
    }

    /// Absent where the verdict rests on no view and on no function's body.
    fn definitions(&self) -> Option<Definitions> {
        let (mut relations, mut routines) = (Vec::new(), Vec::new());
        for (visit, _) in &self.visited {
            match visit {
                Visit::Relation { id, .. } => relations.push(id),
                Visit::Routine { id, .. } => routines.push(id),
                Visit::Type { .. } => {}
            }
        }
        for footprint in &self.footprints {
            relations.extend(&footprint.reads);
            routines.extend(&footprint.routines);
        }
        let relations = relations
            .iter()
            .filter_map(|id| self.catalog.relations.get(**id));
        let routines = routines
            .iter()
            .filter_map(|id| self.catalog.routines.get(**id));
        if routines.clone().next().is_none() && relations.clone().all(|it| it.definition.is_none())
        {
            return None;
        }
        let paths = self
            .visited
            .iter()
            .flat_map(|(_, place)| place.session_path.iter());
        let own = relations
            .clone()
            .map(|it| &it.schema)
            .chain(routines.clone().map(|it| &it.schema));
        Some(Definitions {
            schemas: paths.chain(own).cloned().collect(),
            relations: relations.map(|it| it.name.clone()).collect(),
            routines: routines.map(|it| it.name.clone()).collect(),
        })
    }

    /// `variables` are the names here that stand for plain values, such as a function's arguments.
    pub fn uses(&mut self, uses: &Uses, variables: &[String], place: &Place) -> Verdict {
        self.types.makes_values |= uses.has_untyped_values;
        // Each nested view or function recurses through here, and the limit on a statement's depth
        // does not bound that nesting.
        stacker::maybe_grow(BASE_STACK, 2 * BASE_STACK, || {
            uses.relations
                .iter()
                .try_for_each(|used| self.relation_use(used, place).map_err(|no| no.at(used.at)))?;
            self.code(uses, variables, place)
        })
    }

    /// All but its relations.
    pub fn code(&mut self, uses: &Uses, variables: &[String], place: &Place) -> Verdict {
        uses.calls
            .iter()
            .try_for_each(|call| self.call(call, uses, place).map_err(|no| no.at(call.at)))?;
        uses.types
            .iter()
            .try_for_each(|used| self.type_use(used, place).map_err(|no| no.at(used.at)))?;
        uses.operators
            .iter()
            .try_for_each(|used| self.operator_use(used, place).map_err(|no| no.at(used.at)))?;
        uses.fields
            .iter()
            .try_for_each(|field| self.field(field, uses, variables, place))
    }

    /// Whether this is new. The first refusal ends a review, so what was visited before has
    /// passed, or is still being judged further up.
    pub fn first(&mut self, visit: Visit, place: &Place) -> bool {
        self.visited.insert((visit, place.clone()))
    }

    /// The reason of a refusal from inside a definition, fit to follow the name that led there.
    pub fn cause(&self, inner: &Refusal) -> String {
        if self.policy.mentions_secret(&inner.failure.reason, None) {
            "It uses something that the operator's policy hides.".to_owned()
        } else {
            excerpt(&inner.failure.reason, 600)
        }
    }

    /// The hint of such a refusal, where it still helps and names nothing hidden.
    pub fn advice<'r>(&self, inner: &'r Refusal) -> Option<&'r str> {
        let secret = self
            .policy
            .mentions_secret(&inner.failure.to_string(), None);
        inner
            .failure
            .hint
            .as_deref()
            .filter(|_| inner.failure.blocked && !secret)
    }
}
