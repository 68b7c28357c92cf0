//! Keeps masked values out of what a function returns.
//!
//! A function in the agent's `FROM` can lose columns, as a view does, and JSON can lose members
//! anywhere. Any other result is one value, so no part of it may derive from a masked column.

use rowgate_model::catalog::{Object, Routine};
use rowgate_model::{Code, Failure};

use super::functions::line_to_add;
use super::place::Place;
use super::review::{Cut, Refusal, Review, Verdict};
use crate::lineage::result_columns;
use crate::parser::uses::{Call, Uses};

impl<'a> Review<'a> {
    /// For a call that may mean any of the `overloads`, and that no view or function answers for.
    pub(super) fn keep_masked_out(
        &mut self,
        call: &Call,
        overloads: &[&'a Routine],
        uses: &Uses,
        place: &Place,
    ) -> Verdict {
        let verdict = overloads
            .iter()
            .try_for_each(|routine| self.ensure_clear_of_masks(routine));
        if verdict.is_ok() || place.is_stored() {
            return verdict;
        }
        // Its call is replaced, which takes one that can mean no other function.
        if let ([routine], Some(at)) = (overloads, call.at)
            && let Some(flow) = self.policy.flow_of(routine)
            && flow.obstacle.is_none()
            && flow.has_open_value()
            && routine
                .types
                .iter()
                .all(|id| self.ensure_unmasked(*id).is_ok())
        {
            self.computes_with_masked |= flow.computes;
            if let Some(members) = flow.members() {
                self.cuts.members.insert(at, (routine.id, members.clone()));
            }
            return Ok(());
        }
        let is_alone = overloads.len() == 1;
        let mut results = overloads.iter().map(|it| self.kept_columns(it, is_alone));
        let Some(kept) = results
            .next()
            .flatten()
            .filter(|first| results.all(|it| it.as_ref() == Some(first)))
        else {
            return verdict;
        };
        let Some(from) = uses
            .from_calls
            .iter()
            .find(|it| Some(it.at) == call.at && it.is_plain)
        else {
            let name = &call.name;
            let reason =
                format!("Whole rows of the function {name} have columns that are not available.");
            let hint = format!("Call it by itself in FROM: select * from {name}(…).");
            return Err(Failure::blocked(Code::ColumnDenied, reason, hint).into());
        };
        let mut flows = overloads
            .iter()
            .filter_map(|routine| self.policy.flow_of(routine));
        self.computes_with_masked |= flows.any(|flow| flow.computes);
        let all = overloads
            .iter()
            .filter_map(|routine| result_columns(routine, self.catalog));
        let names = all.flatten().map(|column| column.name.to_owned());
        self.cut_off
            .extend(names.filter(|name| kept.iter().all(|(own, _)| own != name)));
        self.cuts.columns.insert(from.at, kept);
        Ok(())
    }

    /// Absent where leaving out the others is not enough, or leaves nothing. A function that a
    /// masked value could make fail is inlined with nulls, which takes a call that can mean no other.
    fn kept_columns(&self, routine: &Routine, is_alone: bool) -> Option<Cut> {
        let mut inputs = routine.signature.as_ref()?.inputs();
        let is_enough =
            self.policy.flow_of(routine).is_none_or(|flow| {
                flow.obstacle.is_none() && (is_alone || flow.fallible.is_none())
            }) && inputs.all(|input| self.policy.masked_rows(input.type_id).is_none());
        let columns = self
            .policy
            .shown_results(routine)
            .filter(|it| is_enough && !it.is_empty())?;
        Some(
            columns
                .iter()
                .map(|(column, mask)| (column.name.to_owned(), *mask))
                .collect(),
        )
    }

    pub(super) fn ensure_clear_of_masks(&mut self, routine: &Routine) -> Verdict {
        if let Some(flow) = self.policy.flow_of(routine) {
            if flow.obstacle.is_some() || flow.fallible.is_some() || flow.source().is_some() {
                return Err(uses_masked(routine));
            }
            self.computes_with_masked |= flow.computes;
        }
        routine
            .types
            .iter()
            .try_for_each(|id| self.ensure_unmasked(*id))
    }
}

fn uses_masked(routine: &Routine) -> Refusal {
    let reason = format!(
        "The function {} is refused. It uses something that the operator's policy hides.",
        routine.full_name()
    );
    let hint = format!(
        "Query the tables directly. {}",
        line_to_add("trusted", routine)
    );
    Failure::blocked(Code::FunctionDenied, reason, hint).into()
}
