//! Follows masked columns through a function's body, and its variables.
//!
//! The order of the statements is not looked at: a variable may hold whatever is ever assigned to
//! it.

use std::collections::HashMap;

use rowgate_model::catalog::{Catalog, Passing, Relation, Routine};
use rowgate_model::name::Name;

use super::columns::{Column, Columns, Value};
use super::query::Query;
use super::trace::Tracer;
use super::{Flow, Given, Obstacle, Survey, from_tree, result_columns, unchanged};
use crate::Mask;
use crate::footprint::Path;
use crate::parser::piece::{Fate, Piece};
use crate::parser::{definition, single_query};

/// How long a chain of variables is followed.
const MAX_ROUNDS: usize = 50;

pub(super) struct Body(Vec<(Query, Piece)>);

/// How a row that is assigned to a variable lands in it.
#[derive(Clone, PartialEq)]
enum Form {
    /// Under the names that it has.
    Record,
    /// By position, under these names and as these types.
    Row(Vec<(String, String)>),
    /// As one value of this type, which is empty where it is not known.
    One(String),
}

impl Body {
    /// Absent unless all of it is written out, and only reads.
    pub fn of(routine: &Routine) -> Option<Self> {
        definition::of_body(routine).ok()?;
        let pieces = definition::pieces(routine).ok()?.into_iter();
        let parsed = pieces.map(|piece| Some((from_tree::parse(&piece)?, piece)));
        parsed.collect::<Option<_>>().map(Self)
    }

    pub fn flow(&self, survey: &mut Survey<'_>, routine: &Routine, given: &Given) -> Flow {
        let (catalog, path) = (survey.catalog, Path::of(routine));
        let (forms, result) = (self.forms(routine, catalog), result_form(routine, catalog));
        let parameters = routine.signature.iter().flat_map(|it| &it.parameters);
        let mut tracer = Tracer::new(survey, path, None);
        let jsonb = forms
            .iter()
            .filter(|(_, it)| **it == Form::One("jsonb".into()));
        tracer.scope.jsonb_variables = jsonb.map(|(name, _)| (*name).to_owned()).collect();
        let inputs = parameters.clone().filter(|it| it.passing != Passing::Out);
        let mut nulls = Vec::new();
        for (place, input) in inputs.enumerate() {
            nulls.extend(input.name.as_ref().filter(|_| given.nulls.contains(&place)));
            let value = if given.headers.contains(&place) {
                Value::Header
            } else {
                Value::Open
            };
            for name in input
                .name
                .iter()
                .cloned()
                .chain([format!("${}", place + 1)])
            {
                tracer
                    .scope
                    .variables
                    .insert(name, Columns::one(None, value.clone()));
            }
        }
        let may_run = |piece: &Piece| piece.needs.iter().all(|name| !nulls.contains(&name));
        let mut returned = None;
        for round in 0.. {
            let before = tracer.scope.variables.clone();
            for (query, piece) in self.0.iter().filter(|(_, piece)| may_run(piece)) {
                tracer.spreads_row = !piece.is_query;
                let row = tracer.query(query);
                match &piece.fate {
                    Fate::Tested => tracer.refuse("depends on", row.whole()),
                    Fate::Returned => returned = either(returned, result.fit(row, &mut tracer)),
                    Fate::Assigned(names) => assign(&mut tracer, names, row, &forms),
                    Fate::Caught | Fate::Declared { .. } => {}
                }
            }
            // In PL/pgSQL, an output is a variable that has a number too.
            for (number, name) in (1..).zip(parameters.clone().map(|it| it.name.as_ref())) {
                let value = name.and_then(|name| tracer.scope.row(name));
                if let Some(row) = value.filter(|row| row.whole().is_masked()) {
                    tracer.scope.variables.insert(format!("${number}"), row);
                }
            }
            if round == MAX_ROUNDS {
                tracer.obstacle = Some(Obstacle::Unfollowed("it is too intricate".into()));
            }
            if round == MAX_ROUNDS || tracer.scope.variables == before {
                break;
            }
        }
        let mut outputs = Columns::default();
        for output in routine.signature.iter().flat_map(|it| it.outputs()) {
            let variable = output.name.as_ref().and_then(|name| tracer.scope.row(name));
            let value = variable.map_or(Value::Constant, |row| row.whole());
            outputs.append(Columns::one(None, value));
        }
        // A single output that is a row is the result itself.
        let columns = result.fit(outputs, &mut tracer);
        let columns = either(returned, columns).unwrap_or_default();
        // Whether an error was caught, and its message, would tell of the value.
        if tracer.computes && self.0.iter().any(|(_, it)| it.fate == Fate::Caught) {
            let held = Value::any(tracer.scope.variables.values().map(Columns::whole));
            let masked = held.unwrap_or_default().or(columns.whole());
            tracer.refuse("catches errors about", masked);
            tracer
                .obstacle
                .get_or_insert(Obstacle::Unfollowed("it catches errors".into()));
        }
        tracer.computes |= columns.whole().is_masked();
        let flow = tracer.finish(columns);
        // A disguise is made of the real value, so nulls could not stand in for that.
        let masks = self.unchanged_masks(survey, routine);
        Flow {
            masks: masks
                .filter(|_| flow.fallible.is_none())
                .unwrap_or_default(),
            ..flow
        }
    }

    /// Only for a function that returns the rows of one query, and does nothing else.
    fn unchanged_masks(
        &self,
        survey: &mut Survey<'_>,
        routine: &Routine,
    ) -> Option<Vec<Option<Mask>>> {
        let [
            (
                query,
                Piece {
                    fate: Fate::Returned,
                    ..
                },
            ),
        ] = self.0.as_slice()
        else {
            return None;
        };
        let count = result_columns(routine, survey.catalog)?.len();
        let inputs = routine.signature.as_ref()?.inputs();
        let variables = inputs.filter_map(|input| input.name.as_deref());
        let variables = Vec::from_iter(variables.chain([routine.name.as_str()]));
        single_query::has_no_variables(routine)
            .then(|| unchanged::masks(survey, query, count, Path::of(routine), &variables))
    }

    fn forms<'a>(&'a self, routine: &'a Routine, catalog: &Catalog) -> HashMap<&'a str, Form> {
        let parameters = routine.signature.iter().flat_map(|it| &it.parameters);
        let parameters = parameters
            .filter_map(|it| Some((it.name.as_deref()?, Form::One(it.declared_type.clone()))));
        let (mut forms, path) = (HashMap::from_iter(parameters), Path::of(routine));
        for (_, piece) in &self.0 {
            let Fate::Declared {
                variable,
                type_name,
                column,
            } = &piece.fate
            else {
                continue;
            };
            let tables = type_name.iter().flat_map(|it| path.relations(catalog, it));
            let form = match (Vec::from_iter(tables).as_slice(), column) {
                _ if type_name.is_none() => Form::UNKNOWN,
                (_, None) if *type_name == Some(Name::bare("record")) => Form::Record,
                ([table], None) => Form::of(table),
                ([table], Some(column)) if let Some(column) = table.column(column) => {
                    Form::One(column.declared_type.clone())
                }
                ([], None) => Form::One(as_in_catalog(piece.sql.trim_start_matches("null::"))),
                _ => Form::UNKNOWN,
            };
            // An inner block may declare the same name anew.
            let known = forms.entry(variable.as_str()).or_insert(form.clone());
            if *known != form {
                *known = Form::UNKNOWN;
            }
        }
        forms
    }
}

fn as_in_catalog(type_name: &str) -> String {
    let type_name = type_name.to_lowercase();
    match type_name.as_str() {
        "bit" => "bit(1)",
        "bool" => "boolean",
        "character" => "character(1)",
        "decimal" => "numeric",
        "int" | "int4" => "integer",
        "int8" => "bigint",
        "timestamp" => "timestamp without time zone",
        "timestamptz" => "timestamp with time zone",
        "varchar" => "character varying",
        other => other,
    }
    .to_owned()
}

fn assign(
    tracer: &mut Tracer<'_, '_>,
    names: &[String],
    row: Columns,
    forms: &HashMap<&str, Form>,
) {
    for (place, name) in names.iter().enumerate() {
        let held = match forms.get(name.as_str()).unwrap_or(&Form::UNKNOWN) {
            form if names.len() == 1 || row.count() == Some(1) => form.fit(row.clone(), tracer),
            form => form.fit(Columns::one(None, row.at(place)), tracer),
        };
        let held = either(tracer.scope.variables.remove(name), held);
        tracer
            .scope
            .variables
            .extend(held.map(|held| (name.clone(), held)));
    }
}

fn either(known: Option<Columns>, more: Columns) -> Option<Columns> {
    known.into_iter().chain([more]).reduce(Columns::or)
}

fn result_form(routine: &Routine, catalog: &Catalog) -> Form {
    match result_columns(routine, catalog) {
        Some(columns) => Form::row(columns.iter().map(|it| (it.name, it.declared_type))),
        None => {
            let declared = routine.signature.as_ref().map(|it| &it.declared_result);
            Form::One(declared.cloned().flatten().unwrap_or_default())
        }
    }
}

impl Form {
    const UNKNOWN: Self = Self::One(String::new());

    fn of(table: &Relation) -> Self {
        let columns = table.columns.iter();
        Self::row(columns.map(|it| (it.name.as_str(), it.declared_type.as_str())))
    }

    fn row<'a>(columns: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        Self::Row(columns.map(|(name, ty)| (name.into(), ty.into())).collect())
    }

    fn fit(&self, row: Columns, tracer: &mut Tracer<'_, '_>) -> Columns {
        let single = row.single();
        // One column may itself be the whole row.
        let row = match row.count() {
            Some(0 | 1) => Columns::unknown(row.whole()),
            _ => row,
        };
        let fitted = match self {
            Self::Record => row,
            Self::Row(columns) => {
                let column = |(place, (name, ty)): (usize, &(String, String))| Column {
                    name: Some(name.clone()),
                    value: row.at(place).converted(ty),
                };
                columns.iter().enumerate().map(column).collect()
            }
            Self::One(ty) => {
                tracer.computes |= single.is_masked();
                Columns::one(None, single.converted(ty))
            }
        };
        tracer.work_out(&fitted);
        fitted
    }
}
