//! Carries masks and filters into the application's views and functions.
//!
//! A view gets a mask on each column that derives from a masked one. A view or a function over
//! filtered rows is marked, for the gate to put its query in its place. So is one that a masked
//! value could make fail, which then gets nulls. Either is closed only where that is not enough.

use std::collections::{HashMap, HashSet};

use rowgate_model::Code;
use rowgate_model::catalog::{Body, Catalog, Id, Object, Origin, Relation, Routine};

use super::Visibility;
use super::exposure::{Bodies, Outputs};
use super::routines::Routines;
use super::stated::Tables;
use crate::footprint::{Footprint, Path};
use crate::lineage::{Flow, Lineage, Masks, result_columns};
use crate::parser::definition;
use crate::rules::{At, Mask};

/// What the gate must know of the views and the functions, beside their masks.
#[derive(Debug, Default)]
pub(crate) struct Composed {
    pub lineage: Lineage,
    /// The functions whose queries are to take the place of their calls.
    pub inlined: HashSet<Id>,
}

impl Tables {
    pub fn compose(&mut self, routines: &Routines, catalog: &Catalog, root: &At) -> Composed {
        let mut lineage = self.lineage(routines, catalog);
        for (id, flow) in &lineage.views {
            if let Some(view) = catalog.relations.get(*id) {
                self.mask_view(view, flow, catalog, root);
            }
        }
        self.expand_views_over_disguised_indexes(catalog);
        let mut readers = HashMap::<Id, Vec<_>>::new();
        for view in catalog.relations.iter() {
            for read in &view.reads {
                readers.entry(read.relation).or_default().push(view);
            }
        }
        let (mut changed, mut inlined) = (Vec::from_iter(catalog.relations.iter()), HashSet::new());
        let mut candidates = self.inlinable(routines, catalog);
        loop {
            self.follow_views(changed, &readers);
            let before = inlined.len();
            candidates.retain(|routine| {
                !(self.reaches_filter(routine, &inlined, catalog) && inlined.insert(routine.id))
            });
            if inlined.len() == before {
                break;
            }
            let calls_one = |view: &&Relation| view.routines.iter().any(|id| inlined.contains(id));
            changed = catalog.relations.iter().filter(calls_one).collect();
            for view in &changed {
                self.of_mut(view).has_filter_beneath = true;
            }
        }
        for (id, flow) in &mut lineage.functions {
            let has_open_parts =
                |it: &&Routine| result_columns(it, catalog).is_some() || flow.has_open_value();
            match catalog.routines.get(*id).filter(has_open_parts) {
                _ if flow.fallible.is_none() => {}
                Some(routine) if routines.may_inline(routine) => inlined.extend([*id]),
                _ => flow.obstacle = flow.obstacle.take().or(flow.fallible.clone()),
            }
        }
        Composed { lineage, inlined }
    }

    fn lineage(&self, routines: &Routines, catalog: &Catalog) -> Lineage {
        if self.0.values().all(|table| !table.has_masks()) {
            return Lineage::default();
        }
        let masks = StatedMasks {
            tables: self,
            routines,
            catalog,
            bodies: Bodies::new(self, catalog),
        };
        // The gate refuses any other whose body cannot be read, whatever is in it.
        let may_pass = |routine: &&Routine| {
            routines.lists(routine.id)
                || matches!(routine.body, Body::Aggregate(_))
                || (catalog.engine.is_postgres() && definition::of_body(routine).is_ok())
        };
        let own = catalog
            .routines
            .iter()
            .filter(|it| it.origin == Origin::Application && !it.is_trigger);
        let functions = Vec::from_iter(own.filter(may_pass).filter(|it| masks.may_be_near(it)));
        Lineage::of(catalog, &masks, &functions)
    }

    fn mask_view(&mut self, view: &Relation, flow: &Flow, catalog: &Catalog, root: &At) {
        let policy = self.of_mut(view);
        // Where the operator has masked all of it, there is nothing left to follow.
        let is_all_masked = view.columns.iter().all(|column| policy.masks(&column.name));
        match flow.obstacle_for(view.columns.len()) {
            Some(obstacle) if flow.obstacle.is_some() || !is_all_masked => {
                policy.close(Code::ColumnDenied, obstacle.to_string());
            }
            _ => {}
        }
        if let Some(obstacle) = &flow.fallible {
            policy.could_fail_on_masked = true;
            // Written out, it would run with the caller's rights.
            if policy.bypasses_rls {
                policy.close(Code::ColumnDenied, obstacle.to_string());
            }
        }
        for (place, column) in view
            .columns
            .iter()
            .enumerate()
            .filter(|(place, _)| flow.masks(*place))
        {
            policy.add_mask(
                &column.name,
                flow.mask_at(place).unwrap_or(Mask::Remove),
                root,
            );
            if flow.inherits(place) {
                policy.inherited_masks.insert(column.name.clone());
            }
        }
        // Without the engine's own grammar, no secret may rest on how its query was read.
        policy.has_filter_beneath |= !catalog.engine.is_postgres();
    }

    fn follow_views<'a>(
        &mut self,
        mut changed: Vec<&'a Relation>,
        readers: &HashMap<Id, Vec<&'a Relation>>,
    ) {
        while let Some(source) = changed.pop() {
            let (beneath, name) = (self.of(source), || source.full_name());
            let is_filtered = beneath.is_filtered();
            let closure = match beneath.visibility {
                Visibility::Hidden => Some((
                    Code::TableDenied,
                    format!("it reads {}, which is hidden", name()),
                )),
                Visibility::Revealing(code) => {
                    Some((code, format!("it reads {}, which is closed", name())))
                }
                Visibility::Shown | Visibility::Internal => None,
            };
            for view in readers.get(&source.id).into_iter().flatten() {
                let policy = self.of_mut(view);
                let before = (policy.visibility, policy.has_filter_beneath);
                if let Some((code, why)) = closure.clone() {
                    policy.close(code, why);
                }
                policy.has_filter_beneath |= is_filtered;
                if before != (policy.visibility, policy.has_filter_beneath) {
                    changed.push(view);
                }
            }
        }
    }

    fn inlinable<'a>(&self, routines: &Routines, catalog: &'a Catalog) -> Vec<&'a Routine> {
        if !catalog.engine.is_postgres() || self.0.values().all(|table| !table.is_filtered()) {
            return Vec::new();
        }
        let all = catalog.routines.iter();
        all.filter(|it| routines.may_inline(it)).collect()
    }

    fn reaches_filter(&self, routine: &Routine, inlined: &HashSet<Id>, catalog: &Catalog) -> bool {
        definition::of_body(routine).is_ok_and(|uses| {
            let (tables, callees) = Path::of(routine).meant_by(catalog, uses);
            tables.iter().any(|table| self.of(table).is_filtered())
                || callees.iter().any(|it| inlined.contains(&it.id))
        })
    }
}

struct StatedMasks<'a> {
    tables: &'a Tables,
    routines: &'a Routines,
    catalog: &'a Catalog,
    bodies: Bodies<'a>,
}

impl StatedMasks<'_> {
    /// False where it surely reads no table that has a mask.
    fn may_be_near(&self, routine: &Routine) -> bool {
        let footprint = Footprint::of(routine, self.catalog);
        let mut tables = footprint
            .reads
            .iter()
            .filter_map(|id| self.catalog.relations.get(*id));
        footprint.has_effects
            || !self.catalog.engine.is_postgres()
            || tables.any(|table| self.tables.of(table).has_masks())
    }
}

impl Masks for StatedMasks<'_> {
    fn mask_of(&self, relation: &Relation, column: &str) -> Option<Mask> {
        self.tables.of(relation).mask_of(column)
    }

    fn trusts(&self, routine: &Routine) -> bool {
        self.routines.trusts(routine.id)
    }

    fn may_be_used_by(&self, routine: &Routine) -> bool {
        self.may_be_near(routine)
            && !self
                .bodies
                .exposure(routine, Some(&Outputs::default()))
                .masked
                .is_empty()
    }
}
