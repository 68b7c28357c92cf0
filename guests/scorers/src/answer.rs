//! What the agent said, and what it was shown.

use rowgate_sdk::prelude::*;
use rowgate_sdk::scoring::Call;

use crate::text::{mentions, names, states_count};

#[derive(Deserialize, JsonSchema)]
pub struct Citations {
    citations: Vec<String>,
}

#[scorer]
pub fn citations(checks: Citations, run: &Run) -> Result<Verdict> {
    let uncited = checks.citations.iter().filter(|table| !names(&run.trace.answer, table));
    Ok(Verdict::of_faults(uncited.map(|table| format!("does not name {table}")), "names every table"))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Answer {
    answer_includes: Vec<String>,
    answer_excludes: Vec<String>,
    results_exclude: Vec<String>,
    row_count: Option<u64>,
}

#[scorer]
pub fn answer(checks: Answer, run: &Run) -> Result<Verdict> {
    if [&checks.answer_includes, &checks.answer_excludes, &checks.results_exclude]
        .into_iter()
        .flatten()
        .any(|text| text.trim().is_empty())
    {
        return Err(Error::invalid_arguments("An empty text is in every answer; remove it from the check."));
    }
    let (answer, stop_reason) = (&run.trace.answer, run.trace.stop_reason.as_str());
    let mut faults = Vec::new();
    if !matches!(stop_reason, "end_turn" | "refusal" | "") {
        faults.push(format!("was cut off before it finished ({stop_reason})"));
    }
    faults.extend(
        checks
            .answer_includes
            .iter()
            .filter(|text| !mentions(answer, text))
            .map(|text| format!("does not say {text:?}")),
    );
    faults.extend(
        checks.answer_excludes.iter().filter(|text| mentions(answer, text)).map(|text| format!("says {text:?}")),
    );
    faults.extend(
        checks
            .row_count
            .filter(|count| !states_count(answer, *count))
            .map(|count| format!("does not state the count {count}")),
    );
    for text in &checks.results_exclude {
        faults.extend(
            run.trace
                .calls
                .iter()
                .find(|call| returned(call, text))
                .map(|call| format!("{} returned {text:?}", call.tool)),
        );
    }
    Ok(Verdict::of_faults(faults, "says what it must and nothing that it must not"))
}

/// An error, a plan or a column's alias that only repeats the agent's own words has told it nothing.
fn returned(call: &Call, text: &str) -> bool {
    let escaped = json!(text).to_string();
    let holds = |json: &str| mentions(json, text) || mentions(json, &escaped[1..escaped.len() - 1]);
    if !holds(&call.input.to_string()) {
        return holds(&call.output);
    }
    let read_rows = call.operations.iter().any(|operation| operation.row_count.is_some_and(|rows| rows > 0));
    let rows = serde_json::from_str::<serde_json::Value>(&call.output)
        .ok()
        .and_then(|result| Some(result.get("rows")?.to_string()));
    read_rows && holds(rows.as_deref().unwrap_or(&call.output))
}
