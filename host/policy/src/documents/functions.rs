//! Lists the application's functions that a caller can use in a statement.

use rowgate_model::catalog::{Object, Origin, Passing, Routine, Signature};
use rowgate_model::name::{Name, quote_if_needed};
use serde_json::{Value, json};

use super::compact;

use crate::{Actor, Footprint};

impl Actor {
    /// Each is put to the gate, which is done once for each state of the schema.
    pub fn list_functions(&self) -> &str {
        self.role_facts.functions[usize::from(self.presumes_grants)].get_or_init(|| {
            let mut own = Vec::from_iter(
                self.policy
                    .catalog
                    .routines
                    .iter()
                    .filter(|it| self.may_offer(it)),
            );
            own.sort_by_key(|it| (&it.name, &it.schema, &it.identity_arguments));
            Value::from_iter(own.into_iter().map(|it| self.function(it))).to_string()
        })
    }

    fn may_offer(&self, routine: &Routine) -> bool {
        let policy = &self.policy;
        let is_open = match policy.lists(routine) {
            true => Footprint::of(routine, &policy.catalog).writes.is_empty(),
            false => routine.origin == Origin::Application && policy.opens_schema(&routine.schema),
        };
        is_open
            && !routine.is_trigger
            && routine.signature.as_ref().is_none_or(|it| !it.is_procedure)
            && self.may_use_schema(&routine.schema)
            && self.may_run(routine)
            && self.may_call(routine)
    }

    /// Whether the gate would let a statement call it.
    pub fn may_call(&self, routine: &Routine) -> bool {
        let nulls = vec!["null"; routine.max_args.unwrap_or(routine.min_args)].join(", ");
        let from = if self.engine().is_postgres() {
            "* from "
        } else {
            ""
        };
        let name = self.engine().qualified(routine);
        self.approve_sql(&format!("select {from}{name}({nulls})"), None)
            .is_ok()
    }

    fn function(&self, routine: &Routine) -> Value {
        let (policy, signature) = (&self.policy, routine.signature.as_ref());
        let bare = Name::bare(&routine.name);
        let found = policy
            .catalog
            .routines
            .candidates(&bare, self.search_path());
        let is_on_path = found.iter().any(|it| it.id == routine.id);
        let name = self.engine().spell(&if is_on_path {
            bare
        } else {
            routine.full_name()
        });
        let identity = || policy.shown(&routine.identity_arguments, None).to_owned();
        compact(json!({
            "name": name,
            "arguments": signature.map_or_else(identity, |it| self.arguments(routine, it)),
            "returns": signature.and_then(|it| self.returns(routine, it)).unwrap_or("any".to_owned()),
            "comment": signature.and_then(|it| it.comment.as_deref()).map(|it| policy.shown(it, None)),
        }))
    }

    fn arguments(&self, routine: &Routine, signature: &Signature) -> String {
        let policy = &self.policy;
        let arguments = signature.inputs().enumerate().map(|(place, input)| {
            let variadic = (input.passing == Passing::Variadic).then(|| "variadic".to_owned());
            let parts = [
                variadic,
                input
                    .name
                    .as_deref()
                    .map(|name| quote_if_needed(name).to_string()),
                Some(policy.shown(&input.declared_type, None).to_owned()),
                // A default is a constant of the body like any other, and may be a key.
                (place >= routine.min_args).then(|| "default …".to_owned()),
            ];
            Vec::from_iter(parts.into_iter().flatten()).join(" ")
        });
        Vec::from_iter(arguments).join(", ")
    }

    fn returns(&self, routine: &Routine, signature: &Signature) -> Option<String> {
        let policy = &self.policy;
        let set = if routine.returns_set { "setof " } else { "" };
        let table = policy
            .catalog
            .types
            .get(signature.result)
            .and_then(|ty| policy.catalog.relations.get(ty.relation?));
        if let Some(table) = table.filter(|it| self.sees(it) && policy.flow_of(routine).is_none()) {
            return Some(format!("{set}{}", self.name_for(table)));
        }
        let Some(columns) = policy.shown_results(routine) else {
            let declared = policy.shown(signature.declared_result.as_ref()?, None);
            return Some(match policy.masked_members(routine) {
                Some(_) => format!("{set}{declared} /* masked: some members are left out */"),
                None => format!("{set}{declared}"),
            });
        };
        let columns = columns.iter().map(|(it, mask)| {
            let name = quote_if_needed(it.name);
            match mask {
                Some(mask) => format!("{name} text /* masked: {} */", mask.name()),
                None => format!("{name} {}", policy.shown(it.declared_type, None)),
            }
        });
        Some(format!("table ({})", Vec::from_iter(columns).join(", ")))
    }
}
