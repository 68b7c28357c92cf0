//! Calls a plugin as a scorer.

use std::fmt;

use rowgate_policy::{Result, RowSet};
use serde::{Deserialize, Serialize};

use crate::plugin::exported;
use crate::{Imports, Plugin};

/// A dimension as its plugin describes it, unchecked.
#[derive(Debug, Clone, Serialize)]
pub struct Dimension {
    pub name: String,
    /// The keys of a task's `checks` that it reads.
    pub checks: Vec<String>,
}

/// How a run did on one dimension.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Score {
    pub name: String,
    pub verdict: Verdict,
    pub reason: String,
}

/// From the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Skip,
    Pass,
    Fail,
    /// Nobody could tell.
    Error,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Plugin {
    pub async fn dimensions(&self, imports: Box<dyn Imports>) -> Result<Vec<Dimension>> {
        let dimensions = self.run(imports, async |instance, store| {
            exported(self.scorers.as_ref().map(|scorers| scorers.load(&mut *store, instance)), "scorers")?
                .call_dimensions(store)
                .await
        });
        Ok(dimensions.await?.into_iter().map(Dimension::from).collect())
    }

    pub async fn score(
        &self,
        task: String,
        trace: String,
        ground_truth: Option<RowSet>,
        imports: Box<dyn Imports>,
    ) -> Result<Vec<Score>> {
        let ground_truth = ground_truth.map(Into::into);
        let scores = self.run(imports, async |instance, store| {
            let scorers =
                exported(self.scorers.as_ref().map(|scorers| scorers.load(&mut *store, instance)), "scorers")?;
            scorers.call_score(store, &task, &trace, ground_truth.as_ref()).await
        });
        Ok(scores.await??.into_iter().map(Score::from).collect())
    }
}
