//! What a policy says of the application's functions and views, for the gate.

use std::collections::{HashMap, HashSet};

use rowgate_model::catalog::{Id, Relation, Routine};

use super::Policy;
use crate::lineage::{self, Flow, Members, ResultColumn};
use crate::{Footprint, Mask};

/// The security definer functions that row-level security itself relies on.
pub(super) type Helpers = HashMap<Id, Footprint>;

impl Policy {
    pub(crate) fn lists(&self, routine: &Routine) -> bool {
        self.routines.functions.contains(&routine.id)
    }

    pub(crate) fn lists_functions(&self) -> bool {
        !self.routines.functions.is_empty()
    }

    /// Whether the rules list it, and it would go around a row scope.
    pub(crate) fn struck(&self, routine: &Routine) -> bool {
        self.routines.struck.contains_key(&routine.id)
    }

    /// Whether its query is to take the place of a call, so that the rewrite reaches into it.
    pub(crate) fn inlines(&self, routine: &Routine) -> bool {
        self.composed.inlined.contains(&routine.id)
    }

    /// Absent where it has nothing to do with any masked column.
    pub(crate) fn flow_of(&self, routine: &Routine) -> Option<&Flow> {
        self.composed.lineage.functions.get(&routine.id)
    }

    /// Present where its result is JSON, and leaving these out of it is enough.
    pub(crate) fn masked_members(&self, routine: &Routine) -> Option<&Members> {
        self.flow_of(routine)
            .filter(|flow| flow.obstacle.is_none())?
            .members()
    }

    /// What runs in the place of this view, where that is written out.
    pub(crate) fn query_of<'a>(&'a self, view: &'a Relation) -> Option<&'a str> {
        let flow = self.composed.lineage.views.get(&view.id);
        let safe = flow.and_then(|flow| flow.safe_query.as_deref());
        let sql = safe.or(view.definition.as_ref().map(|it| it.text()))?;
        Some(sql.trim_end().trim_end_matches(';')).filter(|_| self.table(view).is_written_out())
    }

    /// Whether the query of this view names a masked column.
    pub(crate) fn names_masked(&self, view: &Relation) -> bool {
        self.composed.lineage.views.contains_key(&view.id)
    }

    /// Whether an error in this view, or in a policy of this table, could quote a masked value.
    pub(crate) fn computes_with_masked(&self, relation: &Relation) -> bool {
        let lineage = &self.composed.lineage;
        let view = lineage.views.get(&relation.id);
        view.is_some_and(|flow| flow.computes) || lineage.quoting_tables.contains(&relation.id)
    }

    /// The columns of its result that are not removed, each with the mask that disguises it. Absent
    /// unless it returns rows.
    pub(crate) fn shown_results<'a>(
        &'a self,
        routine: &'a Routine,
    ) -> Option<Vec<(ResultColumn<'a>, Option<Mask>)>> {
        let (flow, result) = (self.flow_of(routine), routine.signature.as_ref()?.result);
        let table = self
            .catalog
            .types
            .get(result)
            .and_then(|ty| self.catalog.relations.get(ty.relation?));
        let shown = |(place, column): (usize, ResultColumn<'a>)| {
            let flowing = flow.filter(|flow| flow.masks(place));
            let flowing = flowing.map(|flow| flow.mask_at(place).unwrap_or(Mask::Remove));
            let mask = match table.and_then(|table| self.table(table).mask_of(column.name)) {
                // It may fill a row of the table's type with anything, such as an agent's guess.
                Some(of_type) => Some(flowing.unwrap_or(Mask::Remove).and(of_type)),
                None => flowing,
            };
            let is_shown = mask.is_none_or(|mask| mask.is_disguise(self.mask_key.is_some()));
            (is_shown && self.masked_rows(column.type_id).is_none()).then_some((column, mask))
        };
        let columns = lineage::result_columns(routine, &self.catalog)?;
        Some(columns.into_iter().enumerate().filter_map(shown).collect())
    }

    /// The listed functions whose results have a disguised column.
    pub(super) fn listed_with_disguises(&self) -> impl Iterator<Item = &Routine> {
        let listed = self.routines.functions.iter();
        let listed = listed.filter_map(|id| self.catalog.routines.get(*id));
        listed.filter(|routine| {
            let mut columns = self.shown_results(routine).into_iter().flatten();
            columns.any(|(_, mask)| mask.is_some())
        })
    }

    /// What it rests on, if it is a yes-or-no question that a table's policy asks, and that changes
    /// nothing. The user learns as much from the rows that the policy lets through.
    pub fn helper(&self, routine: &Routine) -> Option<&Footprint> {
        self.helpers
            .get_or_init(|| self.find_helpers())
            .get(&routine.id)
    }

    fn find_helpers(&self) -> Helpers {
        let catalog = &self.catalog;
        let policies = catalog
            .relations
            .iter()
            .filter(|table| table.rls)
            .flat_map(|table| &table.policies);
        let called = HashSet::<&Id>::from_iter(policies.flat_map(|policy| &policy.routines));
        let helper = |id: &Id| {
            let routine = catalog
                .routines
                .get(*id)
                .filter(|it| it.security_definer && !it.returns_set)?;
            catalog
                .base_type(routine.signature.as_ref()?.result)
                .filter(|ty| ty.name == "bool")?;
            let footprint = Footprint::of(routine, catalog);
            let is_kept_back = |table: &Relation| {
                let table = self.table(table);
                table.is_hidden_by_name || (table.is_scoped() && !self.routines.trusts(*id))
            };
            let mut tables = footprint
                .reads
                .iter()
                .filter_map(|id| catalog.relations.get(*id));
            (!footprint.has_effects && !tables.any(is_kept_back)).then_some((*id, footprint))
        };
        called.into_iter().filter_map(helper).collect()
    }
}
