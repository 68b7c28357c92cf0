//! Follows masked columns through views and functions, to the columns of their results.
//!
//! A column that derives from a masked one can be left out, and so can a member of a function's
//! JSON. Any other use, such as a filter, shows in every column and in the number of rows, and is
//! an [`Obstacle`]. So is code that cannot be followed.

mod body;
mod columns;
mod expression;
mod flow;
mod from_tree;
mod from_words;
mod infallible;
mod json;
mod members;
mod query;
mod scope;
mod skipping;
mod survey;
mod trace;
mod unchanged;

use std::collections::{HashMap, HashSet};

use rowgate_model::catalog::{Catalog, Id, Object, Relation, Routine};

use crate::parser::syntax::with_room;
use crate::rules::Mask;
pub(crate) use flow::{Flow, Obstacle};
pub(crate) use members::Members;
use survey::{Given, Subject, Survey};

/// What the policy says, as far as it matters here.
pub(crate) trait Masks {
    fn mask_of(&self, relation: &Relation, column: &str) -> Option<Mask>;
    /// Whether the operator lets it give masked values away.
    fn trusts(&self, routine: &Routine) -> bool;
    /// For a routine that cannot be followed: whether it may use a masked column at all.
    fn may_be_used_by(&self, routine: &Routine) -> bool;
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
        let mut survey = Survey::new(catalog, masks);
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
        let is_settled = survey.settle(&subjects);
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
