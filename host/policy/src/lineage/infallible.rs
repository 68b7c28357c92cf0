//! Which expressions fail for no value. Any that is not listed here counts as one that may.

use rowgate_model::catalog::{Origin, Type};

use super::columns::{Kind, Value};
use super::query::{Call, Expr, Shape};
use super::trace::Tracer;
use crate::parser::uses::COMPARISONS;

/// Postgres's functions that fail for no value, by the type that they return.
const INFALLIBLE: &[(&str, &str)] = &[
    (
        "btrim concat concat_ws initcap left lower ltrim md5 replace right rtrim split_part string_agg upper",
        "text",
    ),
    ("count", "bigint"),
    (
        "json_agg json_build_array json_build_object json_strip_nulls row_to_json to_json",
        "json",
    ),
    (
        "jsonb_agg jsonb_build_array jsonb_build_object jsonb_strip_nulls to_jsonb",
        "jsonb",
    ),
    ("max min", ARGUMENTS_TYPE),
];
pub(super) const ARGUMENTS_TYPE: &str = "anyelement";

const TEXT: &[&str] = &["text", "character varying", "varchar"];
/// The other types whose values can all be compared with whatever the server compares them with.
const COMPARABLE: &[&str] = &["bigint", "boolean", "integer", "smallint", "uuid"];

impl Tracer<'_, '_> {
    /// For any values at all, masked or not.
    pub fn may_fail(&self, expr: &Expr) -> bool {
        super::with_room(|| match (&expr.shape, expr.calls.first()) {
            (Shape::Null, _) => false,
            (Shape::Name, _) => self.has_computed_source,
            (Shape::Truth(of) | Shape::Cast(of, "text" | "varchar"), _) => self.may_fail(of),
            (Shape::Choice(branches), _) => branches.iter().any(|it| self.may_fail(&it.expr)),
            (Shape::Operator(name, operands), _) => {
                let is_listed = COMPARISONS.contains(&name.as_str())
                    || (name == "||" && (operands.iter().any(is_words) || self.is_text(expr)));
                !(is_listed && self.is_postgres_own(name))
                    || operands.iter().any(|it| self.may_fail(it))
            }
            (Shape::Call, Some(call)) => {
                let mut parts = call
                    .arguments
                    .iter()
                    .chain(&call.order)
                    .chain([&call.filter]);
                self.infallible(call).is_none() || parts.any(|it| self.may_fail(it))
            }
            _ => !expr.is_constant(),
        })
    }

    /// Whether it is surely text, and so no array, which `||` may refuse for its dimensions.
    fn is_text(&self, expr: &Expr) -> bool {
        super::with_room(|| match (&expr.shape, expr.as_name()) {
            (Shape::Operator(name, operands), _) => {
                name == "||" && operands.iter().all(|it| self.is_text(it))
            }
            (Shape::Name, Some(parts)) => {
                let value = self.scope.look_up(parts);
                let is_column = |ty: &str| is_among(ty, &[TEXT]);
                (value.is_masked() && are_among(&[value], &[TEXT]))
                    || self.scope.is_surely(parts, is_column, |_| false)
            }
            _ => is_words(expr),
        })
    }

    /// Whether a masked value among these `operands` could keep another from running, and so from
    /// failing. The planner takes a variable for a constant, and drops what that makes needless.
    pub fn may_fold_away<'e>(
        &self,
        operands: impl IntoIterator<Item = &'e Expr>,
        values: &[Value],
    ) -> bool {
        let decides = |value: &Value| value.is_masked() && value.members().is_none();
        let deciders = values.iter().filter(|it| decides(it)).count();
        let mut all = operands.into_iter().zip(values);
        self.scope.has_masked_variable()
            && all.any(|(it, value)| deciders > usize::from(decides(value)) && self.may_fail(it))
    }

    /// The type that it returns, if it is one of [`INFALLIBLE`].
    pub fn infallible(&self, call: &Call) -> Option<&'static str> {
        let name = call.name.name.as_str();
        // An object's key must not be null.
        let mut keys = call.arguments.iter().step_by(2);
        let has_fixed_keys = !name.ends_with("_object") || keys.all(Expr::is_constant);
        let has_field = name != "split_part" || call.arguments.last().is_some_and(is_positive);
        let (_, result) = INFALLIBLE
            .iter()
            .find(|(names, _)| names.split(' ').any(|it| it == name))?;
        (has_fixed_keys && has_field && !self.is_overloaded(call)).then_some(result)
    }

    /// The same, where the types of its masked `arguments` are known.
    pub fn infallible_on(&self, call: &Call, arguments: &[Value]) -> Option<&'static str> {
        // Arrays, unlike these, would have to agree in their dimensions.
        let gathers = call.name.name == "array_agg" && are_among(arguments, &[TEXT, COMPARABLE]);
        let array = (gathers && !self.is_overloaded(call)).then_some("anyarray");
        array.or_else(|| self.infallible(call))
    }

    fn is_overloaded(&self, call: &Call) -> bool {
        let mut routines = self.routines(call).into_iter();
        routines.any(|it| it.origin == Origin::Application)
    }

    /// What an operator gives, if it fails for no value of its masked `operands`.
    pub fn infallible_operator(&self, name: &str, operands: &[Value; 2]) -> Option<Kind> {
        let typed = |name: &str| Kind::Typed(name.into());
        let (operator, result) = match name {
            "||" if are_among(operands, &[TEXT]) => (name, typed("text")),
            "->" | "->>" if !operands[1].is_masked() && are_among(operands, &[&["jsonb"]]) => {
                let result = typed(if name == "->" { "jsonb" } else { "text" });
                return self.is_postgres_own_on_json(name).then_some(result);
            }
            _ if !are_among(operands, &[TEXT, COMPARABLE]) => return None,
            "nullif" => ("=", operands[0].kind().cloned().unwrap_or(Kind::Untyped)),
            _ if COMPARISONS.contains(&name) => (name, typed("boolean")),
            _ => return None,
        };
        self.is_postgres_own(operator).then_some(result)
    }

    /// Whether no operator of that name was added that takes one of Postgres's own types.
    fn is_postgres_own(&self, operator: &str) -> bool {
        self.added_operands(operator)
            .all(|ty| ty.is_some_and(|ty| ty.schema != "pg_catalog"))
    }

    pub fn is_postgres_own_on_json(&self, operator: &str) -> bool {
        self.added_operands(operator)
            .all(|ty| ty.is_some_and(|ty| !matches!(ty.name.as_str(), "json" | "jsonb")))
    }

    /// The types that the added operators of that name take.
    fn added_operands(&self, operator: &str) -> impl Iterator<Item = Option<&Type>> {
        let catalog = self.survey.catalog;
        let operators = catalog.operators.named(operator);
        operators
            .flat_map(|it| &it.operands)
            .map(|id| catalog.base_type(*id))
    }
}

/// Whether each of them that is masked has one of these `types`.
fn are_among(values: &[Value], types: &[&[&str]]) -> bool {
    let mut kinds = values.iter().filter_map(Value::kind);
    kinds.all(|kind| matches!(kind, Kind::Typed(own) if is_among(own, types)))
}

fn is_among(ty: &str, types: &[&[&str]]) -> bool {
    let bare = ty.split('(').next().filter(|_| !ty.ends_with(']'));
    bare.is_some_and(|bare| types.iter().any(|list| list.contains(&bare)))
}

/// A literal that cannot be an array's.
fn is_words(expr: &Expr) -> bool {
    expr.literal().is_some_and(|it| !it.starts_with('{'))
}

fn is_positive(number: &Expr) -> bool {
    number.position.is_some_and(|it| it > 0)
}
