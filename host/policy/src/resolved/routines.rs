//! The functions and procedures that the rules list, and so trust.

use std::collections::{BTreeMap, HashSet};

use super::names::Names;
use crate::catalog::{Id, Object, Routine};
use crate::rules::At;
use crate::{Result, Rules};

#[derive(Debug, Clone)]
pub(super) struct Routines {
    /// Those that SQL may call.
    pub functions: HashSet<Id>,
    pub procedures: Vec<Procedure>,
}

/// A procedure or a function that can be called without SQL.
#[derive(Debug, Clone)]
pub(crate) struct Procedure {
    /// Its qualified name, with the types of its arguments where it has overloads.
    pub id: String,
    pub routine: Id,
    pub writes: bool,
    /// What callers name its inputs, in order.
    pub arguments: Vec<String>,
}

impl Routines {
    pub fn listed(rules: &Rules, names: &Names<'_>, at: &At) -> Result<Self> {
        let mut functions = HashSet::new();
        for name in rules.functions.iter().flatten() {
            functions.extend(names.routines("function", name, &at.key("functions").key(name))?.iter().map(|r| r.id));
        }
        let mut procedures = BTreeMap::new();
        for name in rules.procedures.iter().flatten() {
            let at = at.key("procedures").key(name);
            let overloads = names.routines("procedure", name, &at)?;
            for routine in &overloads {
                let procedure = Procedure::of(routine, overloads.len() > 1).ok_or_else(|| {
                    let problem = format!("lists `{name}`, which only SQL can call");
                    at.mistake(
                        &problem,
                        "Wrap it in a function of your own, whose arguments and result have plain types.",
                    )
                })?;
                procedures.insert(procedure.id.clone(), procedure);
            }
        }
        Ok(Self { functions, procedures: procedures.into_values().collect() })
    }

    /// A role without a list of its own has the connector's.
    pub fn narrowed(&self, role: &Rules, names: &Names<'_>, at: &At) -> Result<Self> {
        let own = Self::listed(role, names, at)?;
        if !own.functions.is_subset(&self.functions) {
            return Err(at.key("functions").widens("lists a function that the connector does not"));
        }
        if let Some(extra) = own.procedures.iter().find(|own| self.procedures.iter().all(|p| p.id != own.id)) {
            return Err(at.key("procedures").widens(&format!("lists {}, which the connector does not", extra.id)));
        }
        Ok(Self {
            functions: if role.functions.is_some() { own.functions } else { self.functions.clone() },
            procedures: if role.procedures.is_some() { own.procedures } else { self.procedures.clone() },
        })
    }
}

impl Procedure {
    fn of(routine: &Routine, overloaded: bool) -> Option<Self> {
        let signature = routine.signature.as_ref()?;
        let types: Vec<_> = signature.inputs().map(|input| input.declared_type.as_str()).collect();
        let types = if overloaded { format!("({})", types.join(", ")) } else { String::new() };
        let arguments = signature.inputs().zip(1..).map(|(input, number)| match input.name.as_deref() {
            Some(name) if is_fit_for_clients(name) => name.to_owned(),
            _ => format!("arg{number}"),
        });
        Some(Self {
            id: format!("{}{types}", routine.full_name()),
            routine: routine.id,
            writes: signature.volatile,
            arguments: arguments.collect(),
        })
    }
}

fn is_fit_for_clients(name: &str) -> bool {
    let is_made_up = name.strip_prefix("arg").is_some_and(|number| number.parse::<u32>().is_ok());
    (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && name != "dry_run"
        && !is_made_up
}
