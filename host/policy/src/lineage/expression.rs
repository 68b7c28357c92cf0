//! Follows masked columns through one expression, within the scope that a [`Tracer`] has.

use rowgate_model::catalog::{Origin, Passing, Routine};

use super::columns::{Columns, Kind, Value};
use super::infallible::ARGUMENTS_TYPE;
use super::query::{Branch, Call, Expr, Part, Shape};
use super::trace::Tracer;
use super::{Flow, Given, Obstacle, Subject, skipping};
use crate::parser::single_query;

impl<'a> Tracer<'_, 'a> {
    pub fn value(&mut self, expr: &Expr) -> Value {
        let value = super::with_room(|| match &expr.shape {
            Shape::Choice(branches) => self.choice(branches),
            Shape::Truth(of) => match self.value(of) {
                // No member of a JSON value decides whether there is one.
                value if value.members().is_some() && !value.is_fallible() => Value::Open,
                value => value.into_kind(Kind::Typed("boolean".into())),
            },
            Shape::Cast(of, "varchar") => self.value(of).converted("text"),
            Shape::Cast(of, to) => self.value(of).converted(to),
            Shape::Operator(name, operands) => self.operator(name, operands),
            _ => self.computed(expr),
        });
        self.computes |= value.is_masked() && !expr.is_name();
        value
    }

    fn computed(&mut self, expr: &Expr) -> Value {
        let mut parts = Vec::from_iter(expr.names.iter().map(|it| self.scope.look_up(it)));
        for window in &expr.windows {
            self.condition("sorts by", window);
        }
        for call in &expr.calls {
            parts.push(self.result_of(call));
        }
        let subqueries = expr.subqueries.iter().map(|query| (query, false));
        for (query, is_test) in subqueries.chain(expr.tests.iter().map(|query| (query, true))) {
            let earlier = self.obstacle.take();
            let row = self.query(query).single();
            let inner = std::mem::replace(&mut self.obstacle, earlier);
            parts.push(self.confined(inner, if is_test { Value::Open } else { row }));
        }
        let value = Value::any(parts).unwrap_or_default();
        match expr.shape {
            Shape::Name | Shape::Subquery | Shape::Call => value,
            _ => value.into_kind(Kind::Fallible),
        }
    }

    fn result_of(&mut self, call: &Call) -> Value {
        let (arguments, flow) = self.call(call);
        let given = Value::any(arguments.iter().cloned()).unwrap_or_default();
        if self.routines(call).iter().any(|it| it.returns_set) {
            self.item.makes_rows = true;
            self.refuse("joins by", given.clone());
            self.obstacle = self.obstacle.take().or(flow.obstacle.clone());
        }
        let own = self.confined(flow.obstacle, flow.columns.single());
        let order = Value::any(call.order.iter().map(|key| self.value(key))).unwrap_or_default();
        // It decides for which rows the arguments are worked out.
        let filter = self.value(&call.filter).into_kind(Kind::Fallible);
        let arrangement = order.or(filter);
        let is_arranged_by_masked = call.is_distinct || arrangement.is_masked();
        let taken = given.or(arrangement);
        if !taken.is_masked() {
            return taken.or(own);
        }
        let mut value = taken.or(own);
        let is_strict = self.routines(call).iter().any(|it| it.is_strict);
        let parses_json = self.has_unparsed_json && call.name.name.contains("json");
        if parses_json || (is_strict && self.may_fold_away(&call.arguments, &arguments)) {
            value = value.into_kind(Kind::Fallible);
        }
        match self.infallible_on(call, &arguments) {
            Some(ARGUMENTS_TYPE) => value.with_members(None),
            Some(result) => {
                let members = self.members_built_by(call, arguments);
                value
                    .into_kind(Kind::Typed(result.into()))
                    .with_members(members.filter(|_| !is_arranged_by_masked))
            }
            None => value.into_kind(Kind::Fallible),
        }
    }

    fn operator(&mut self, name: &str, operands: &[Expr; 2]) -> Value {
        let values = operands.each_ref().map(|operand| self.value(operand));
        let either = Value::any(values.clone()).unwrap_or_default();
        if !either.is_masked() {
            return either;
        }
        if self.may_fold_away(operands, &values) {
            return either.into_kind(Kind::Fallible);
        }
        if let Some(value) = self.json_operator(name, operands, &values) {
            return value;
        }
        let result = self.infallible_operator(name, &values);
        either.into_kind(result.unwrap_or(Kind::Fallible))
    }

    /// Picking one of several values cannot fail. But a branch that can would tell, by failing or
    /// not, of the masked value that chose it.
    fn choice(&mut self, branches: &[Branch]) -> Value {
        let values = Vec::from_iter(branches.iter().map(|branch| self.value(&branch.expr)));
        let all = || branches.iter().zip(&values);
        let decider = all().position(|(branch, value)| {
            branch.part != Part::Result && value.is_masked() && value.members().is_none()
        });
        let mut chosen_by_masked = decider.into_iter().flat_map(|at| &branches[at + 1..]);
        let results = all().filter(|(branch, _)| branch.part != Part::Test);
        let mut results = results.map(|(_, value)| value.clone());
        let result = Value::any(results.clone()).unwrap_or_default();
        // `AND` and `OR` have only tests, and the planner may settle them in any order.
        let is_unordered = results.clone().next().is_none();
        let parts = branches.iter().map(|branch| &branch.expr);
        let kind = match result.kind() {
            _ if is_unordered && self.may_fold_away(parts, &values) => Kind::Fallible,
            _ if chosen_by_masked.any(|branch| self.may_fail(&branch.expr)) => Kind::Fallible,
            Some(kind) if results.all(|it| it != Value::Open) => kind.clone(),
            _ => Kind::Untyped,
        };
        let members = result.members().filter(|_| decider.is_none()).cloned();
        let value = Value::any(values).unwrap_or_default();
        value.into_kind(kind).with_members(members)
    }

    /// In a view, a subquery or a call that filters by a masked column spoils only its own value.
    fn confined(&mut self, obstacle: Option<Obstacle>, value: Value) -> Value {
        match obstacle {
            Some(Obstacle::Uses(_, column)) if self.view.is_some() => {
                Value::masked(Kind::Fallible, column)
            }
            obstacle => {
                self.obstacle = self.obstacle.take().or(obstacle);
                value
            }
        }
    }

    pub fn routines(&self, call: &Call) -> Vec<&'a Routine> {
        let mut routines = self.path.routines(self.survey.catalog, &call.name);
        routines.retain(|routine| routine.accepts(call.arguments.len()));
        routines
    }

    /// The values of its arguments, and what the function adds to them.
    pub fn call(&mut self, call: &Call) -> (Vec<Value>, Flow) {
        let arguments = Vec::from_iter(call.arguments.iter().map(|it| self.value(it)));
        let headers = (0..call.by_position).filter(|at| arguments[*at] == Value::Header);
        let headers = Vec::from_iter(headers);
        let own = match (
            call.name.name.as_str(),
            call.arguments.first().and_then(Expr::literal),
        ) {
            ("current_setting", Some("request.headers")) => Value::Header,
            ("current_setting", _) => Value::Open,
            _ => Value::Constant,
        };
        let mut flows = Vec::new();
        for routine in self.routines(call) {
            self.item.may_be_volatile |= !skipping::is_steady(routine);
            flows.push(match routine.origin {
                Origin::Application => {
                    let (headers, nulls) = (headers.clone(), nulls(call, routine));
                    self.survey
                        .flow(Subject::Function(routine.id, Given { headers, nulls }))
                }
                Origin::Builtin | Origin::Extension(_) => Flow::of(Columns::unknown(own.clone())),
            });
        }
        let mut flow = flows
            .into_iter()
            .reduce(Flow::or)
            .unwrap_or_else(|| Flow::of(Columns::unknown(Value::Open)));
        flow.obstacle = flow.obstacle.or(flow.fallible.take());
        // This is how an application looks up the API key of a request. There is no key here, and
        // an agent cannot send one, so what is found tells it nothing.
        if !headers.is_empty() && headers.len() == arguments.len() {
            flow.obstacle
                .take_if(|obstacle| matches!(obstacle, Obstacle::Uses(..)));
            flow.computes = false;
        }
        self.computes |= flow.computes;
        self.has_unparsed_json |= flow.has_unparsed_json;
        self.is_fed_by_call |= flow.source().is_some();
        (arguments, flow)
    }
}

/// The places of the arguments that the call gives as null, or leaves to a default of null.
fn nulls(call: &Call, routine: &Routine) -> Vec<usize> {
    let inputs = Vec::from_iter(routine.signature.iter().flat_map(|it| it.inputs()));
    let defaults = single_query::defaults(routine);
    let is_null = |place: &usize| match call.arguments.get(*place) {
        _ if inputs[*place].passing == Passing::Variadic => false,
        Some(argument) => *place < call.by_position && matches!(argument.shape, Shape::Null),
        None if call.by_position < call.arguments.len() => false,
        None => (place + defaults.len())
            .checked_sub(inputs.len())
            .is_some_and(|at| defaults[at].starts_with("NULL::")),
    };
    (0..inputs.len()).filter(is_null).collect()
}
