//! Calls of the procedures that the policy lists. Their bodies do not pass the gate.

use rowgate_model::catalog::{Routine, Signature};
use rowgate_model::name::{excerpt, quote};
use rowgate_model::request::Field;
use rowgate_model::{Cell, Code, Failure, Result, RowSet};

use super::mutation::distinct;
use super::{Problems, invalid, suggestion};
use crate::Actor;
use crate::approved::of_plan;
use crate::resolved::Procedure;

/// A call that the policy allows, tied to the actor whom it was judged for.
#[derive(Debug)]
pub struct ApprovedCall<'a> {
    pub(super) actor: &'a Actor,
    procedure: &'a Procedure,
    routine: &'a Routine,
    signature: &'a Signature,
    /// For each input: its name for callers, and its value unless it is left to its default.
    arguments: Vec<(&'a str, Option<Cell>)>,
}

impl<'a> ApprovedCall<'a> {
    pub fn actor(&self) -> &'a Actor {
        self.actor
    }

    pub fn id(&self) -> &'a str {
        &self.procedure.id
    }

    pub fn routine(&self) -> &'a Routine {
        self.routine
    }

    pub fn signature(&self) -> &'a Signature {
        self.signature
    }

    pub fn writes(&self) -> bool {
        self.procedure.writes
    }

    pub fn arguments(&self) -> &[(&'a str, Option<Cell>)] {
        &self.arguments
    }

    /// What to select from a call of it on Postgres, in place of `*`: a table's columns that are
    /// not masked, or JSON without its masked members.
    pub fn select_list(&self) -> Option<String> {
        let (policy, name) = (&*self.actor.policy, quote(&self.routine.name));
        if let Some(members) = policy.masked_members(self.routine) {
            let value = members.removed_from(&name, self.signature);
            return Some(format!("{value} as {name}"));
        }
        let columns = policy.visible_columns(policy.masked_rows(self.signature.result)?);
        Some(Vec::from_iter(columns.map(|it| quote(&it.name))).join(", "))
    }

    /// Its result, less the columns that a masked one flows into.
    pub fn without_masked(&self, mut result: RowSet) -> RowSet {
        for at in (0..result.columns.len()).rev() {
            if self
                .procedure
                .masked
                .contains(&result.columns[at].name.to_lowercase())
            {
                result.columns.remove(at);
                result
                    .rows
                    .iter_mut()
                    .filter(|row| at < row.len())
                    .for_each(|row| drop(row.remove(at)));
            }
        }
        result
    }

    /// The database's failure, as the caller is to see it.
    pub fn for_caller(&self, failure: Failure) -> Failure {
        let (policy, failure) = (&self.actor.policy, of_plan(failure));
        if self.procedure.may_quote_masked {
            policy.screen_values(self.id(), failure)
        } else {
            policy.screen(failure)
        }
    }
}

impl Actor {
    pub fn approve_call(&self, id: &str, given: &[Field]) -> Result<ApprovedCall<'_>> {
        let procedures = self.policy.procedures();
        let found = procedures
            .iter()
            .find(|procedure| procedure.id == id)
            .and_then(|procedure| {
                let routine = self.policy.catalog.routines.get(procedure.routine)?;
                Some((procedure, routine, routine.signature.as_ref()?))
            });
        let (procedure, routine, signature) = found.ok_or_else(|| {
            let reason = format!(
                "The policy lists no procedure `{}` for this caller.",
                excerpt(id, 130)
            );
            let ids = procedures.iter().map(|procedure| procedure.id.as_str());
            Failure::blocked(
                Code::FunctionDenied,
                reason,
                suggestion(id, ids, "procedures"),
            )
        })?;
        self.ensure_fit()?;
        if procedure.writes {
            self.ensure_can_write()?;
        }
        // A result's own columns can be picked; a row within one of them cannot.
        let whole = self
            .policy
            .catalog
            .types
            .get(signature.result)
            .is_some_and(|ty| ty.relation.is_some());
        let mut nested = signature
            .parameters
            .iter()
            .map(|p| p.type_id)
            .chain((!whole).then_some(signature.result));
        if nested.any(|type_id| self.policy.masked_rows(type_id).is_some()) {
            let reason =
                format!("{id} passes whole rows that have columns which are not available.");
            return Err(Failure::blocked(
                Code::ColumnDenied,
                reason,
                "Read the table itself.",
            ));
        }

        let (mut problems, names) = (Problems::default(), || {
            procedure.arguments.iter().map(String::as_str)
        });
        for field in distinct(given) {
            if let Some(Field { name, .. }) = problems
                .note(field)
                .filter(|field| names().all(|name| name != field.name))
            {
                let reason = format!("{id} has no argument `{}`.", excerpt(name, 80));
                problems
                    .0
                    .push(invalid(reason).with_hint(suggestion(name, names(), "arguments")));
            }
        }
        let mut skipped = None;
        let arguments = signature
            .inputs()
            .zip(names())
            .enumerate()
            .map(|(at, (input, name))| {
                let value = match (given.iter().find(|field| field.name == name), skipped) {
                    (None, _) if at < routine.min_args => {
                        Err(invalid(format!("`{name}` is required.")))
                    }
                    (None, _) => {
                        skipped = Some(name);
                        Ok(None)
                    }
                    // An argument without a name can only go by position, so none before it may be
                    // left out.
                    (Some(_), Some(before)) if input.name.is_none() => Err(invalid(format!(
                        "`{name}` is passed by position, so it needs `{before}` too."
                    ))),
                    (Some(field), _) => self
                        .storable(&input.value_type, name, &field.value)
                        .map(Some),
                };
                (name, problems.note(value).flatten())
            });
        let arguments = arguments.collect();
        problems.into_result().map(|()| ApprovedCall {
            actor: self,
            procedure,
            routine,
            signature,
            arguments,
        })
    }
}
