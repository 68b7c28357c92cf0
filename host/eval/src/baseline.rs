//! Compares a run with an earlier one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rowgate_sandbox::{Score, Verdict};
use serde::{Deserialize, Serialize};

use crate::store::{RESULTS, read_versioned};
use crate::{Outcome, Result, Tally, Trace};

/// An earlier run's `results.json`.
#[derive(Debug, Deserialize)]
pub struct Baseline {
    results: Vec<Earlier>,
}

#[derive(Debug, Deserialize)]
struct Earlier {
    id: String,
    outcome: Outcome,
    dimensions: Vec<Score>,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Comparison {
    pub regressed: Vec<Change>,
    pub improved: Vec<Change>,
    /// Tasks that only one of the two runs judged.
    pub not_compared: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Change {
    pub id: String,
    /// Pass rates.
    pub before: f64,
    pub after: f64,
    /// Those that fail now and did not then.
    pub dimensions: Vec<String>,
}

#[derive(Default)]
struct Record<'a> {
    tally: Tally,
    failing: BTreeSet<&'a String>,
}

fn by_task<'a>(runs: impl Iterator<Item = (&'a String, Outcome, &'a [Score])>) -> BTreeMap<&'a String, Record<'a>> {
    let mut records = BTreeMap::<_, Record<'_>>::new();
    for (id, outcome, scores) in runs {
        let record = records.entry(id).or_default();
        record.tally.add(outcome);
        record.failing.extend(scores.iter().filter(|score| score.verdict == Verdict::Fail).map(|score| &score.name));
    }
    records
}

impl Baseline {
    pub fn read(directory: &Path) -> Result<Self> {
        read_versioned(&directory.join(RESULTS))
    }

    pub(crate) fn compare(&self, traces: &[Trace]) -> Comparison {
        let then = by_task(self.results.iter().map(|run| (&run.id, run.outcome, run.dimensions.as_slice())));
        let now = by_task(traces.iter().map(|trace| (&trace.task.id, trace.outcome(), trace.dimensions())));
        let mut comparison = Comparison::default();
        for id in then.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
            let judged =
                |records: &'_ BTreeMap<_, Record<'_>>| records.get(id).and_then(|record| record.tally.pass_rate());
            let Some((before, after)) = judged(&then).zip(judged(&now)) else {
                comparison.not_compared.push((*id).clone());
                continue;
            };
            let dimensions: Vec<_> =
                now[id].failing.difference(&then[id].failing).map(|name| (*name).clone()).collect();
            let change = Change { id: (*id).clone(), before, after, dimensions };
            if after < before || !change.dimensions.is_empty() {
                comparison.regressed.push(change);
            } else if after > before {
                comparison.improved.push(change);
            }
        }
        comparison
    }
}

impl Comparison {
    /// A headline, and then a line for each regression.
    pub fn lines(&self) -> Vec<String> {
        let (regressed, improved, not_compared) = (self.regressed.len(), self.improved.len(), self.not_compared.len());
        let line = |Change { id, before, after, dimensions }: &Change| {
            let newly =
                if dimensions.is_empty() { String::new() } else { format!("; now fails {}", dimensions.join(", ")) };
            format!("{id} regressed: passed {:.0}% of its trials, now {:.0}%{newly}", before * 100.0, after * 100.0)
        };
        let headline =
            format!("Against the baseline: {regressed} worse, {improved} better, {not_compared} not compared.");
        [headline].into_iter().chain(self.regressed.iter().map(line)).collect()
    }
}
