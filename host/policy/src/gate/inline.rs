//! Puts a function's query in the place of its call, so that a filter reaches the tables in it.
//!
//! The arguments stay where they stand, and become a row that the query refers to as an outer one:
//!
//! ```sql
//! (select rowgate_result.c0::int4 as f
//!  from (values ((…)::text)) rowgate_arguments ("$1")
//!  cross join lateral (select "$1" as name) f
//!  left join lateral (select * from (…the query…) rowgate_result limit 1) rowgate_result (c0) on true)
//! ```
//!
//! So a column still hides an argument of the same name, as it does in the function. `VALUES`
//! refuses an aggregate among the arguments, which a subquery would work out over the wrong rows.
//!
//! A call whose JSON loses members becomes such a subquery too, whether or not the query is put in.

use pg_query::ParserOptions;
use pg_query::protobuf::Token as Kind;
use rowgate_model::Result;
use rowgate_model::catalog::{Body, Id, Object, Routine, Signature};
use rowgate_model::name::{quote, split_identifiers};
use rowgate_model::{Code, Failure};

use super::functions::own_path;
use super::review::Cut;
use crate::lineage::{Members, result_columns};
use crate::parser::mention::{Argument, Invocation};
use crate::parser::refusals::cannot_rewrite;
use crate::parser::uses::{Call, FromCall, Uses};
use crate::parser::{definition, single_query, syntax, walk};
use crate::splice::Splices;
use crate::{Actor, allowlist};

const RESULT: &str = "rowgate_result";

/// The calls that are to be replaced, each with its function.
pub(super) fn calls<'a, 'u>(
    actor: &'a Actor,
    uses: &'u Uses,
    path: &[String],
) -> Vec<(&'u Call, &'a Routine)> {
    let policy = &*actor.policy;
    let inlined = |call: &'u Call| {
        let mut overloads = policy
            .catalog
            .routines
            .candidates(&call.name, path)
            .into_iter();
        let is_meant =
            |it: &&Routine| policy.inlines(it) && call.arity.is_none_or(|n| it.accepts(n));
        Some((call, overloads.find(is_meant)?))
    };
    uses.calls.iter().filter_map(inlined).collect()
}

/// Its query, with a schema in front of each table, and `$1` as the column `"$1"`.
pub(super) fn query(actor: &Actor, routine: &Routine) -> Result<String> {
    let sql = single_query::of(routine).ok_or_else(cannot_rewrite)?;
    let tokens = syntax::scan(&sql)?;
    let path = match routine.body {
        Body::BoundSql(_) => ["pg_catalog".to_owned()].into(),
        _ => own_path(actor, routine).unwrap_or_else(|| actor.search_path().into()),
    };
    let mut splices = Splices::default();
    for used in walk::uses(&sql, &tokens, ParserOptions::DEFAULT)?.relations {
        let table = actor.policy.catalog.relations.resolve(&used.name, &path);
        let (table, at) = table.zip(used.at).ok_or_else(cannot_rewrite)?;
        if used.name.schema.is_none() {
            splices.insert(at, format!(" {}.", quote(&table.schema)));
        }
    }
    let inputs = Vec::from_iter(routine.signature.iter().flat_map(|it| it.inputs()));
    let is_dot = |at: usize| {
        tokens
            .get(at)
            .is_some_and(|token| token.kind == Kind::Ascii46)
    };
    let spelling = |name: &str| {
        let spells = |at: &usize| {
            split_identifiers(tokens[*at].text(&sql), ',') == [name] && !is_dot(at.wrapping_sub(1))
        };
        Vec::from_iter((0..tokens.len()).filter(spells))
    };
    let mut arguments = Vec::new();
    for (number, input) in (1..).zip(inputs) {
        // In `r.id`, the argument `r` would be taken for a table. If it stands alone too, it may
        // be one.
        let is_row = actor
            .policy
            .catalog
            .types
            .get(input.type_id)
            .is_some_and(|ty| ty.relation.is_some());
        let named = input
            .name
            .as_deref()
            .filter(|_| is_row)
            .map(spelling)
            .unwrap_or_default();
        if named.iter().all(|at| is_dot(at + 1)) {
            arguments.extend(
                named
                    .into_iter()
                    .map(|at| (&tokens[at], format!("${number}"))),
            );
        }
    }
    let params = tokens.iter().filter(|token| token.kind == Kind::Param);
    for (token, name) in params
        .map(|it| (it, it.text(&sql).to_owned()))
        .chain(arguments)
    {
        splices.replace(
            token.start..token.start + token.text(&sql).len(),
            format!(" ({}) ", quote(&name)),
        );
    }
    let has_columns = result_columns(routine, &actor.policy.catalog).is_some_and(|it| it.len() > 1);
    if let Some(row) = single_query::only_output(&sql).filter(|_| has_columns) {
        splices.insert(row.start, " (".to_owned());
        splices.insert(row.end, ").* ".to_owned());
    }
    Ok(splices
        .apply(&sql, 0..sql.len())
        .ok_or_else(cannot_rewrite)?
        .0)
}

/// One call that is being replaced.
pub(super) struct Replacement<'a> {
    pub actor: &'a Actor,
    pub routine: &'a Routine,
    pub invocation: Invocation,
    /// Where it stands in `FROM`.
    pub from: Option<&'a FromCall>,
    /// Whether it is a source in `FROM` in some other form.
    pub is_other_source: bool,
    /// Whether it is an output by itself, and gives that its name.
    pub names_output: bool,
    /// The columns to keep, where some are masked.
    pub kept: Option<&'a Cut>,
    /// The select list that gives them.
    pub cut: Option<String>,
    /// Those that its JSON goes without.
    pub members: Option<&'a Members>,
}

impl Replacement<'_> {
    /// Leaves the call as it is, inside the subquery.
    pub fn splice_call(&self, splices: &mut Splices) -> Result<()> {
        let signature = self.routine.signature.as_ref().ok_or_else(cannot_rewrite)?;
        let (outputs, places) = self.outputs(signature)?;
        let (before, after) = self.surroundings(signature, splices)?;
        let call = &self.invocation.bytes;
        splices.insert(call.start, format!(" {before}(select {outputs} from "));
        splices.insert(call.end, format!(" {RESULT} ({places}) offset 0){after} "));
        Ok(())
    }

    /// `query` is the function's, rewritten.
    pub fn splice_query(&self, query: &str, splices: &mut Splices) -> Result<()> {
        let signature = self.routine.signature.as_ref().ok_or_else(cannot_rewrite)?;
        let (outputs, places) = self.outputs(signature)?;
        let (mut before, mut after) = self.surroundings(signature, splices)?;
        if let Some(kept) = &self.cut {
            before += &format!("(select {kept} from ");
            after = format!(" {RESULT}){after}");
        }

        let inputs = Vec::from_iter(signature.inputs());
        let (mut text, mut done) = (
            format!(" {before}(select {outputs} from (values (null"),
            self.invocation.bytes.start,
        );
        let mut given = Vec::new();
        for (place, Argument { name, value }) in self.invocation.arguments.iter().enumerate() {
            let place = match name {
                Some(_) => inputs.iter().position(|input| input.name == *name),
                None => Some(place),
            };
            let place = place
                .filter(|it| *it < inputs.len() && !given.contains(it))
                .ok_or_else(|| self.misfit())?;
            splices.replace(done..value.start, text + ", (");
            (text, done) = (format!("){}", self.cast(inputs[place].type_id)?), value.end);
            given.push(place);
        }
        let defaults = single_query::defaults(self.routine);
        for (place, input) in inputs.iter().enumerate() {
            if !given.contains(&place) {
                let default = (place + defaults.len())
                    .checked_sub(inputs.len())
                    .ok_or_else(|| self.misfit())?;
                text += &format!(", ({}){}", defaults[default], self.cast(input.type_id)?);
                given.push(place);
            }
        }

        let column = |place: usize| format!(r#""${}""#, place + 1);
        let columns = String::from_iter(given.iter().map(|place| format!(", {}", column(*place))));
        let named = inputs.iter().enumerate();
        let named = named.filter_map(|(place, it)| {
            Some(format!("{} as {}", column(place), quote(it.name.as_ref()?)))
        });
        let strict = given.iter().filter(|_| self.routine.is_strict);
        let runs = String::from_iter(
            strict.map(|place| format!(" and pg_catalog.num_nulls({}) = 0", column(*place))),
        );
        let (join, limit) = if self.routine.returns_set {
            ("join", "")
        } else {
            ("left join", "limit 1")
        };
        text += &format!(
            ")) rowgate_arguments (rowgate_none{columns}) cross join lateral (select {}) {} \
             {join} lateral (select * from ({query}) {RESULT} {limit}) {RESULT} ({places}) on true{runs} offset 0){after} ",
            Vec::from_iter(named).join(", "),
            quote(&self.routine.name),
        );
        splices.replace(done..self.invocation.bytes.end, text);
        Ok(())
    }

    /// The list to select, and the names that the query's columns get for it.
    fn outputs(&self, signature: &Signature) -> Result<(String, String)> {
        let alias = self.from.and_then(|from| from.alias.as_deref());
        let columns = match result_columns(self.routine, &self.actor.policy.catalog) {
            Some(row) if self.from.is_some() => {
                row.iter().map(|it| (it.name, it.type_id)).collect()
            }
            _ if self.routine.returns_row => return Err(self.only_in_from()),
            _ => vec![(alias.unwrap_or(&self.routine.name), signature.result)],
        };
        let (mut outputs, mut places) = (Vec::new(), Vec::new());
        for (place, (name, type_id)) in columns.into_iter().enumerate() {
            if self
                .kept
                .is_none_or(|kept| kept.iter().any(|(it, _)| it == name))
            {
                let mut value = format!("{RESULT}.c{place}{}", self.cast(type_id)?);
                if let Some(members) = self.members {
                    value = members.removed_from(&value, signature);
                }
                outputs.push(format!("{value} as {}", quote(name)));
            }
            places.push(format!("c{place}"));
        }
        Ok((outputs.join(", "), places.join(", ")))
    }

    /// What stands before and after the subquery.
    fn surroundings(
        &self,
        signature: &Signature,
        splices: &mut Splices,
    ) -> Result<(String, String)> {
        let (catalog, name) = (&self.actor.policy.catalog, quote(&self.routine.name));
        // An array of arrays would be taken apart too far.
        let may_unnest = !self.routine.returns_row
            && catalog
                .base_type(signature.result)
                .is_some_and(|ty| ty.element.is_none());
        let Some(from) = self.from else {
            // A subquery without a column from outside would run once for all rows.
            let calls = definition::of_body(self.routine)
                .into_iter()
                .flat_map(|uses| &uses.calls);
            if self.is_other_source
                || calls
                    .into_iter()
                    .any(|call| allowlist::varies(&call.name.name))
            {
                return Err(self.only_in_from());
            }
            let alias = if self.names_output {
                format!(" as {name}")
            } else {
                String::new()
            };
            return match self.routine.returns_set {
                // With the cast, `= any(…)` takes it for an array and not for a subquery.
                false => Ok((String::new(), self.cast(signature.result)? + &alias)),
                true if may_unnest => {
                    Ok(("pg_catalog.unnest(array".to_owned(), format!("){alias}")))
                }
                true => Err(self.only_in_from()),
            };
        };
        if !from.is_plain {
            return Err(self.only_in_from());
        }
        let lateral = if self.invocation.is_lateral {
            ""
        } else {
            "lateral "
        };
        let alias = if from.alias.is_none() {
            format!(" {name}")
        } else {
            String::new()
        };
        let Some(column) = signature
            .outputs()
            .find_map(|it| it.name.as_deref())
            .filter(|_| may_unnest)
        else {
            return Ok((lateral.to_owned(), alias));
        };
        // The alias of a function with one output is that value, where a subquery's is a row.
        let mut columns = format!(" ({}) ", quote(column));
        if from.alias.is_some() {
            let columns = std::mem::take(&mut columns);
            self.invocation
                .bare_alias_end
                .into_iter()
                .for_each(|end| splices.insert(end, columns.clone()));
        }
        Ok((
            format!("{lateral}pg_catalog.unnest(array"),
            format!("){alias}{columns}"),
        ))
    }

    fn cast(&self, type_id: Id) -> Result<String> {
        let ty = self
            .actor
            .policy
            .catalog
            .types
            .get(type_id)
            .ok_or_else(cannot_rewrite)?;
        Ok(format!("::{}.{}", quote(&ty.schema), quote(&ty.name)))
    }

    fn only_in_from(&self) -> Failure {
        let name = self.routine.full_name();
        let reason = format!(
            "The function {name} reads rows or columns that the policy leaves out, which cannot be done where it stands."
        );
        Failure::blocked(
            Code::FunctionDenied,
            reason,
            format!(
                "Call it by itself in FROM, without ROWS FROM or WITH ORDINALITY: select * from {name}(…)."
            ),
        )
    }

    fn misfit(&self) -> Failure {
        let reason = format!(
            "function {} does not take these arguments",
            self.routine.full_name()
        );
        Failure::new(Code::InvalidSql, reason)
            .with_sqlstate("42883")
            .with_hint("get_db_schema shows the arguments of each function.")
    }
}
