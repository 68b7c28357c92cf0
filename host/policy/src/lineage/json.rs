//! Finds where in the JSON that a function builds the masked values land.
//!
//! It knows a few forms, in which the keys and the nesting are fixed by the code. Any other makes
//! the JSON masked as a whole.

use super::columns::{Columns, Kind, Value};
use super::members::{Members, Step};
use super::query::{Call, Expr, Part, Shape};
use super::trace::Tracer;

type Paths = Vec<Vec<Step>>;

impl Tracer<'_, '_> {
    /// For a call of one of Postgres's own functions, whose arguments have these `values`.
    pub fn members_built_by(&self, call: &Call, values: Vec<Value>) -> Option<Members> {
        let arguments = call.arguments.iter().zip(values);
        let arguments = arguments.map(|(argument, value)| self.paths_in(argument, &value));
        let arguments = Vec::from_iter(arguments);
        let name = call.name.name.replace("jsonb", "json");
        Members::at(match name.as_str() {
            "to_json" | "row_to_json" | "json_strip_nulls" => arguments.concat(),
            "json_agg" | "json_build_array" => under(&Step::Element, arguments.concat()),
            "json_build_object" => {
                let keys = call.arguments.iter().step_by(2);
                let values = arguments.into_iter().skip(1).step_by(2);
                let members = keys
                    .zip(values)
                    .map(|(key, paths)| member(key.literal(), paths));
                members.flatten().collect()
            }
            _ => return None,
        })
    }

    /// To the masked parts of its JSON form. The empty path is to all of it.
    fn paths_in(&self, expr: &Expr, value: &Value) -> Paths {
        // What has one column may be that column itself.
        let is_row = |row: &Columns| row.count().is_some_and(|count| count > 1);
        let Some(row) = self.scope.row_named_by(expr).filter(is_row) else {
            return paths_of(value);
        };
        let columns = row.iter();
        let members = columns.map(|it| member(it.name.as_deref(), paths_of(&it.value)));
        members.flatten().collect()
    }

    /// What an operator on JSON makes of these `values`, of which one is masked. Absent for any
    /// other operator.
    pub fn json_operator(
        &self,
        name: &str,
        operands: &[Expr; 2],
        [left, right]: &[Value; 2],
    ) -> Option<Value> {
        if !self.is_postgres_own_on_json(name) {
            return None;
        }
        let either = left.clone().or(right.clone());
        let jsonb = |members| {
            let kind = Kind::Typed("jsonb".into());
            either.clone().into_kind(kind).with_members(members)
        };
        if self.concatenates_jsonb(name, operands) {
            return Some(jsonb(either.members().and_then(concatenated)));
        }
        let members = left.members().filter(|_| !right.is_masked())?;
        match (name, operands[1].literal()) {
            ("-", _) => Some(jsonb(Some(members.clone()))),
            ("->" | "->>", Some(key)) => {
                let key = Step::Key(key.into());
                let is_masked = members.paths().any(|path| path.first() == Some(&key));
                Some(match is_masked || left.is_fallible() {
                    true => either.into_kind(Kind::Untyped),
                    false => Value::Open,
                })
            }
            _ => None,
        }
    }

    /// With text on either side, `||` would put a member wherever that text says.
    fn concatenates_jsonb(&self, operator: &str, operands: &[Expr; 2]) -> bool {
        // A literal takes on the type of what it meets.
        let typed = || {
            operands
                .iter()
                .filter(|it| !matches!(it.shape, Shape::Literal(_)))
        };
        operator == "||" && typed().next().is_some() && typed().all(|it| self.is_jsonb(it))
    }

    fn is_jsonb(&self, expr: &Expr) -> bool {
        super::with_room(|| match (&expr.shape, expr.calls.first()) {
            (Shape::Cast(_, to), _) => *to == "jsonb",
            (Shape::Operator(name, operands), _) => self.concatenates_jsonb(name, operands),
            // The server gives all of its results one type.
            (Shape::Choice(branches), _) => branches
                .iter()
                .any(|it| it.part != Part::Test && self.is_jsonb(&it.expr)),
            (Shape::Name, _) => expr.as_name().is_some_and(|it| self.scope.is_jsonb(it)),
            (Shape::Call, Some(call)) => {
                let routines = self.routines(call);
                let mut results = routines.iter().map(|it| {
                    let declared = it.signature.as_ref()?.declared_result.as_deref();
                    declared.filter(|ty| *ty == "jsonb")
                });
                self.infallible(call) == Some("jsonb")
                    || (!routines.is_empty() && results.all(|it| it.is_some()))
            }
            _ => false,
        })
    }
}

/// Those of `a || b`, where either has these `members`. An object becomes an element if the other
/// is no object.
fn concatenated(members: &Members) -> Option<Members> {
    let in_object = members
        .paths()
        .filter(|it| it.first() != Some(&Step::Element));
    Members::at(
        members
            .paths()
            .chain(under(&Step::Element, in_object.collect())),
    )
}

fn paths_of(value: &Value) -> Paths {
    match value.members() {
        Some(members) => members.paths().collect(),
        None => Vec::from_iter(value.is_masked().then(Vec::new)),
    }
}

/// Under a key that is not known, a masked value spoils the whole object.
fn member(key: Option<&str>, paths: Paths) -> Paths {
    match key {
        Some(key) => under(&Step::Key(key.into()), paths),
        None => Vec::from_iter(paths.first().map(|_| Vec::new())),
    }
}

fn under(step: &Step, mut paths: Paths) -> Paths {
    paths
        .iter_mut()
        .for_each(|path| path.insert(0, step.clone()));
    paths
}
