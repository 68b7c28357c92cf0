//! The source of `scorer.wasm`: a dimension for each outcome, whose reason is something that it was given.

wit_bindgen::generate!({ path: "../../wit", world: "scorer-plugin" });

use exports::rowgate::plugin::scorers::{Dimension, Guest, Outcome, Verdict};
use rowgate::plugin::types::{Failure, RowSet};

const DIMENSIONS: [(&str, Outcome); 4] =
    [("passes", Outcome::Pass), ("fails", Outcome::Fail), ("skips", Outcome::Skip), ("errs", Outcome::Error)];

struct Plugin;

impl Guest for Plugin {
    fn dimensions() -> Vec<Dimension> {
        DIMENSIONS.map(|(name, _)| Dimension { name: name.into(), checks: vec!["frozen".into()] }).into()
    }

    fn score(task: String, trace: String, ground_truth: Option<RowSet>) -> Result<Vec<Verdict>, Failure> {
        let reasons = [
            format!("{ground_truth:?}"),
            format!("The task has its check: {}", task.contains(r#""frozen""#)),
            format!("The trace has an answer: {}", trace.contains(r#""answer""#)),
            "It always does.".into(),
        ];
        let verdict = |((name, outcome), reason): ((&str, _), _)| Verdict { dimension: name.into(), outcome, reason };
        Ok(DIMENSIONS.into_iter().zip(reasons).map(verdict).collect())
    }
}

export!(Plugin);
