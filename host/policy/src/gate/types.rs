//! Judges the code that types bring along: domain checks, casts and operators.
//!
//! The server runs some of it unasked, so a review tracks which added types can occur in the
//! statement, and at its end judges whatever those could set off.

use std::collections::HashSet;

use rowgate_model::catalog::{Cast, Id, Object, Operator, Relation, Type, TypeKind};
use rowgate_model::name::Name;
use rowgate_model::{Code, Failure};

use super::place::Place;
use super::review::{Refusal, Review, Verdict, Visit};
use crate::allowlist;
use crate::parser::definition;
use crate::parser::uses::{COMPARISONS, OperatorUse, TypeUse};

/// The types whose values are looked up in the system catalogs, less those of text search.
const CATALOG_LOOKUPS: &[&str] = &[
    "aclitem",
    "regcollation",
    "regnamespace",
    "regoper",
    "regoperator",
    "regproc",
    "regprocedure",
    "regrole",
];

impl<'a> Review<'a> {
    pub(super) fn type_use(&mut self, used: &TypeUse, place: &Place) -> Verdict {
        match self.catalog.types.resolve(&used.name, &place.path()) {
            Some(ty) => self.cast_to(ty, place),
            // In PL/pgSQL, `sqlstate '…'` and `variable%type` look like types. A missing one fails
            // the call.
            None if place.is_stored() => Ok(()),
            None => Err(Refusal::unknown(
                "42704",
                format!("type {} does not exist", used.name),
                "The dialect is PostgreSQL.",
            )),
        }
    }

    pub(super) fn cast_to(&mut self, ty: &'a Type, place: &Place) -> Verdict {
        let element = ty
            .element
            .and_then(|id| self.catalog.types.get(id))
            .unwrap_or(ty);
        let name = element.name.as_str();
        if element.kind == TypeKind::Builtin
            && (CATALOG_LOOKUPS.contains(&name)
                || (allowlist::is_name_lookup(name) && self.policy.hides_names()))
        {
            let reason = format!("The type {name} reads the system catalogs.");
            return Err(Failure::blocked(
                Code::FunctionDenied,
                reason,
                "Use list_tables or describe_table.",
            )
            .into());
        }
        // A row type shows its table's columns. The application's own code may know them.
        if !place.is_stored() {
            let own = element
                .relation
                .and_then(|id| self.catalog.relations.get(id));
            if let Some(relation) = own
                .into_iter()
                .chain(self.catalog.rows_in(ty.id))
                .find(|rows| self.policy.closes(rows))
            {
                return Err(self.actor.hidden(relation, &Name::bare(name)).into());
            }
            self.ensure_unmasked(ty.id)?;
            self.names_unexposed_type |=
                element.kind != TypeKind::Builtin && !self.policy.opens_functions_of(&ty.schema);
        }
        self.value_of(ty.id, true, place)
    }

    /// The place of what a type brings along. That is the application's own doing, unless the
    /// agent has reached for a type that the API does not offer.
    fn of_type(&self, place: &Place) -> Place {
        Place {
            is_of_type: !self.names_unexposed_type,
            ..place.clone()
        }
    }

    /// Refuses the row type of a table with masked columns, whose values have them all.
    pub(super) fn ensure_unmasked(&self, type_id: Id) -> Verdict {
        let Some(table) = self.policy.masked_rows(type_id) else {
            return Ok(());
        };
        let reason = format!(
            "Whole rows of {} have columns that are not available.",
            self.actor.name_for(table)
        );
        let reason = self.policy.shown(&reason, None);
        Err(Failure::blocked(Code::ColumnDenied, reason, "Select from the table itself.").into())
    }

    /// Notes that a relation's rows, and so the types of its columns, occur in the statement.
    pub(super) fn rows_of(&mut self, relation: &Relation, place: &Place) -> Verdict {
        self.value_of(relation.row_type, false, place)
    }

    /// Notes that values of a type occur. If they are `made` here rather than read from a table,
    /// the checks of a domain run on them.
    pub(super) fn value_of(&mut self, id: Id, made: bool, place: &Place) -> Verdict {
        let Some(ty) = self.catalog.types.get(id) else {
            return Ok(());
        };
        if made {
            self.types.targets.insert(id);
        }
        // A type that passed as the application's own is judged again once the agent names it.
        if ty.kind == TypeKind::Builtin
            || !self.first(Visit::Type { id, made }, &self.of_type(place))
        {
            return Ok(());
        }
        self.types.present.insert(id);
        for check in ty.checks.iter().filter(|_| made) {
            let inside = self
                .of_type(place)
                .called(self.policy.opens_schema(&ty.schema));
            let verdict = definition::as_expressions(check)
                .map_err(Refusal::from)
                .and_then(|uses| self.uses(uses, &[], &inside));
            verdict.map_err(|inner| {
                self.refused(&format!("check of the domain {}", ty.full_name()), &inner)
            })?;
        }
        let relation = ty.relation.and_then(|id| self.catalog.relations.get(id));
        let columns = relation
            .into_iter()
            .flat_map(|relation| &relation.columns)
            .map(|column| column.type_id);
        let mut parts = ty
            .base
            .iter()
            .chain(&ty.element)
            .chain(&ty.parts)
            .copied()
            .chain(columns);
        parts.try_for_each(|part| self.value_of(part, made, place))
    }

    pub(super) fn operator_use(&mut self, used: &OperatorUse, place: &Place) -> Verdict {
        let yields_to_builtin =
            used.name.schema.is_none() && COMPARISONS.contains(&used.name.name.as_str());
        // A stored NULLIF or USING is printed without the schema of its operator.
        let operators = if place.bound && yields_to_builtin {
            self.catalog.operators.named(&used.name.name).collect()
        } else {
            self.catalog.operators.candidates(&used.name, &place.path())
        };
        if operators.is_empty() {
            let reason = format!("operator does not exist: {}", used.name.name);
            return Err(Refusal::unknown(
                "42883",
                reason,
                "The dialect is PostgreSQL.",
            ));
        }
        for operator in operators
            .into_iter()
            .filter(|operator| operator.operands.len() == used.arity)
        {
            let added = |id: &Id| {
                self.catalog
                    .types
                    .get(*id)
                    .is_some_and(|ty| ty.kind == TypeKind::Added)
            };
            if !(yields_to_builtin && operator.operands.iter().all(added)) {
                self.operator(operator, place)?;
            } else if !self
                .types
                .comparisons
                .iter()
                .any(|(noted, at)| noted.id == operator.id && at == place)
            {
                self.types.comparisons.push((operator, place.clone()));
            }
        }
        Ok(())
    }

    fn operator(&mut self, operator: &Operator, place: &Place) -> Verdict {
        let place = &match self.policy.opens_schema(&operator.schema) {
            true => self.of_type(place),
            false => place.clone(),
        };
        let verdict = operator
            .routines
            .iter()
            .try_for_each(|id| self.routine_by_id(*id, place));
        verdict.map_err(|inner| self.refused(&format!("operator {}", operator.name), &inner))
    }

    /// Judges what the types in play can set off. That may bring more types into play.
    pub(super) fn unwritten_calls(&mut self, place: &Place) -> Verdict {
        let mut casts: Vec<&Cast> = self.catalog.casts.iter().collect();
        let mut built = HashSet::new();
        loop {
            if let Some(id) = self.types.unopened.pop_first() {
                self.value_of(id, false, place)?;
            } else if let Some(&id) = self
                .types
                .makes_values
                .then(|| self.types.present.difference(&built).next())
                .flatten()
            {
                built.insert(id);
                self.value_of(id, true, place)?;
            } else if let Some(at) = casts.iter().position(|cast| self.may_apply(cast)) {
                let cast = casts.swap_remove(at);
                let verdict = cast
                    .routine
                    .map_or(Ok(()), |id| self.routine_by_id(id, &self.of_type(place)));
                verdict.map_err(|inner| self.refused("cast that it may need", &inner))?;
                self.value_of(cast.target, false, place)?;
            } else if let Some(at) = self
                .types
                .comparisons
                .iter()
                .position(|(op, _)| op.operands.iter().any(|id| self.may_occur(*id)))
            {
                let (operator, place) = self.types.comparisons.swap_remove(at);
                self.operator(operator, &place)?;
            } else {
                return Ok(());
            }
        }
    }

    fn may_occur(&self, id: Id) -> bool {
        let ty = self.catalog.types.get(id);
        self.types.present.contains(&id)
            || ty.is_none_or(|ty| {
                ty.kind == TypeKind::Builtin
                    || ty.element.is_some_and(|element| self.may_occur(element))
            })
    }

    fn may_apply(&self, cast: &Cast) -> bool {
        let Some(target) = self.catalog.types.get(cast.target) else {
            return true;
        };
        let asked = self.types.targets.contains(&target.id)
            || target
                .element
                .is_some_and(|id| self.types.targets.contains(&id));
        // `to_json` and its kin look for a cast to JSON on their own.
        let automatic = cast.automatic || matches!(target.name.as_str(), "json" | "jsonb");
        self.may_occur(cast.source) && (asked || (automatic && self.may_occur(target.id)))
    }

    fn refused(&self, what: &str, inner: &Refusal) -> Refusal {
        let reason = format!("The {what} is refused. {}", self.cause(inner));
        Failure::blocked(
            Code::FunctionDenied,
            reason,
            self.advice(inner).unwrap_or("Do without it."),
        )
        .into()
    }
}
