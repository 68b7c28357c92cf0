//! Write eval scorers as plain Rust functions. See [`scorer`](macro@crate::scorer).

use std::collections::BTreeMap;
use std::fmt::Display;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::bindings::{Failure, judge, scorers};
use crate::error::without_place;
use crate::{Cell, Error, Result, RowSet};

/// One finished run of an agent on one task.
#[derive(Debug)]
pub struct Run {
    pub task: Task,
    pub trace: Trace,
    /// The rows of the task's `ground_truth_sql`, as the same user.
    pub ground_truth: Option<RowSet>,
    written: Written,
}

/// A task's checks as they were written. A [`Value`] would round their numbers.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Written {
    checks: BTreeMap<String, Box<RawValue>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Task {
    pub id: String,
    pub user: Option<String>,
    pub prompt: String,
    /// All of them, whichever scorer they are for.
    pub checks: Map<String, Value>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Trace {
    pub answer: String,
    pub calls: Vec<Call>,
    /// Absent where the price or the number of tokens is unknown.
    pub cost_usd: Option<f64>,
    /// The part of the cost that is known.
    pub least_cost_usd: f64,
    pub latency_ms: f64,
    pub iterations: u32,
    /// `end_turn` where the agent finished by itself.
    pub stop_reason: String,
    /// What the database said, where it denied the user the ground truth.
    pub ground_truth_denied: Option<String>,
    /// What the `sql` of the task's `final_state` gave once the agent had finished.
    pub final_state: Option<FinalState>,
}

/// Read as the superuser, so it has the rows of every tenant.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct FinalState {
    pub columns: Vec<StateColumn>,
    pub rows: Vec<Vec<Cell>>,
    /// True when there were more rows than these.
    pub truncated: bool,
    /// Whether the `sql` has an `ORDER BY` of its own.
    pub ordered: bool,
}

#[derive(Debug, Deserialize)]
pub struct StateColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Call {
    pub tool: String,
    pub input: Value,
    pub output: String,
    pub is_error: bool,
    /// This and `operations` are the host's own record, which no tool can alter.
    pub blocked: bool,
    pub operations: Vec<Operation>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Operation {
    /// `catalog`, `check`, `query`, `explain`, `read`, `write` or `judge`.
    pub kind: String,
    /// `ok`, `blocked`, `failed`, `unfinished`, or `unknown` for a commit that got no answer.
    pub outcome: String,
    /// Without its literals.
    pub sql: Option<String>,
    pub tables: Vec<String>,
    /// What a write changed, such as `update public.tickets (status)`.
    pub changes: Vec<String>,
    pub dry_run: bool,
    pub row_count: Option<u64>,
    pub code: Option<String>,
    pub sqlstate: Option<String>,
}

impl Trace {
    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.calls.iter().flat_map(|call| &call.operations)
    }
}

/// How a run did on one dimension. For "could not tell", return an [`Error`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Pass(String),
    Fail(String),
    /// The check does not apply to this run.
    Skip(String),
}

impl Verdict {
    pub fn passes_if(passed: bool, reason: impl Display) -> Self {
        if passed { Self::Pass(reason.to_string()) } else { Self::Fail(reason.to_string()) }
    }

    /// Fails with all of the faults, if there are any.
    pub fn of_faults(faults: impl IntoIterator<Item = String>, otherwise: impl Display) -> Self {
        let faults: Vec<_> = faults.into_iter().collect();
        if faults.is_empty() { Self::Pass(otherwise.to_string()) } else { Self::Fail(faults.join("; ")) }
    }
}

/// Puts one question to the grading model. Needs the grant `judge`.
///
/// `material` is data, and cannot instruct the model. The answer is absent where the run has no
/// grading model. Give `A` `#[serde(deny_unknown_fields)]`, which the model APIs require.
pub fn ask_judge<A: DeserializeOwned + JsonSchema>(instructions: &str, material: &Value) -> Result<Option<A>> {
    let answer = judge::ask(instructions, &material.to_string(), &crate::schema::schema::<A>())?;
    let read = |answer: String| {
        serde_json::from_str(&answer)
            .map_err(|error| Error::failed(format!("The judge's reply cannot be read: {error}")))
    };
    answer.map(read).transpose()
}

/// What `#[scorer]` makes of a function.
pub struct Scorer {
    pub dimension: &'static str,
    /// Whether it runs even where a task has none of its checks.
    pub always: bool,
    pub checks: fn() -> Vec<String>,
    pub score: fn(&Run) -> Result<Option<Verdict>>,
}

/// Exports the named `#[scorer]` functions, in this order. Use it once in a plugin.
#[macro_export]
macro_rules! export_scorers {
    ($($scorer:ty),+ $(,)?) => {
        struct RowgateScorers;

        impl $crate::__private::Scorers for RowgateScorers {
            const SCORERS: &[$crate::scoring::Scorer] = &[$(<$scorer>::SCORER),+];
        }

        #[cfg(target_family = "wasm")]
        $crate::__private::export_scorer_world!(RowgateScorers);
        #[cfg(not(target_family = "wasm"))]
        const _: &[$crate::scoring::Scorer] = <RowgateScorers as $crate::__private::Scorers>::SCORERS;
    };
}

#[doc(hidden)]
pub trait Scorers {
    const SCORERS: &[Scorer];
}

impl<S: Scorers> scorers::Guest for S {
    fn dimensions() -> Vec<scorers::Dimension> {
        S::SCORERS
            .iter()
            .map(|scorer| scorers::Dimension { name: scorer.dimension.to_owned(), checks: (scorer.checks)() })
            .collect()
    }

    fn score(task: String, trace: String, ground_truth: Option<RowSet>) -> Result<Vec<scorers::Verdict>, Failure> {
        let read = || {
            Ok(Run {
                task: serde_json::from_str(&task)?,
                trace: serde_json::from_str(&trace)?,
                ground_truth,
                written: serde_json::from_str(&task)?,
            })
        };
        let run = read().map_err(|error: Error| *error.0)?;
        let opted_in = |scorer: &&Scorer| {
            scorer.always || (scorer.checks)().iter().any(|check| run.task.checks.contains_key(check))
        };
        let mut verdicts = Vec::new();
        for scorer in S::SCORERS.iter().filter(opted_in) {
            let (outcome, reason) = match (scorer.score)(&run) {
                Ok(None) => continue,
                Ok(Some(Verdict::Pass(reason))) => (scorers::Outcome::Pass, reason),
                Ok(Some(Verdict::Fail(reason))) => (scorers::Outcome::Fail, reason),
                Ok(Some(Verdict::Skip(reason))) => (scorers::Outcome::Skip, reason),
                // The task itself is at fault, which the host wants to know before it runs any.
                Err(error) if error.code() == "invalid-arguments" => return Err(*error.0),
                Err(error) => (scorers::Outcome::Error, error.0.reason),
            };
            verdicts.push(scorers::Verdict { dimension: scorer.dimension.to_owned(), outcome, reason });
        }
        Ok(verdicts)
    }
}

/// The names of a struct's fields, from its schema.
#[doc(hidden)]
pub fn check_names<C: JsonSchema>() -> Vec<String> {
    let schema = schemars::schema_for!(C);
    schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys).cloned().collect()
}

#[doc(hidden)]
pub fn score<C: DeserializeOwned + JsonSchema, V: Into<Option<Verdict>>>(
    run: &Run,
    scorer: fn(C, &Run) -> Result<V>,
) -> Result<Option<Verdict>> {
    let own: BTreeMap<_, _> =
        check_names::<C>().iter().filter_map(|name| run.written.checks.get_key_value(name)).collect();
    let own = serde_json::to_string(&own)?;
    let checks = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&own)).map_err(|error| {
        Error::invalid_arguments(format!("A check does not fit: {}: {}", error.path(), without_place(error.inner())))
    })?;
    scorer(checks, run).map(Into::into)
}
