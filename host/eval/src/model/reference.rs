//! Plays a task's own solution through the real tools, and builds the answer from what they return.

use std::vec;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{Conversation, ToolResult, ToolUse, Turn};
use crate::task::{Reference, ReferenceStep};
use crate::trace::Tokens;
use crate::{Result, Task, error};

pub(super) struct Playback {
    steps: vec::IntoIter<ReferenceStep>,
    answer: String,
    results: Vec<Value>,
}

impl Playback {
    /// A task without a reference has one in its ground truth: run that, and report it.
    pub fn of(task: &Task) -> Result<Self> {
        let from_ground_truth = |sql: &str| Reference {
            steps: vec![ReferenceStep {
                tool: "run_readonly_sql".to_owned(),
                arguments: [("sql".to_owned(), json!(sql))].into_iter().collect(),
            }],
            answer: "{/0/row_count} row(s): {/0/rows}".to_owned(),
        };
        let reference = task.reference.clone().or_else(|| task.ground_truth_sql().map(from_ground_truth));
        let Reference { steps, answer } = reference.ok_or_else(|| {
            error!("the task {:?} has no `reference` or `ground_truth_sql` to play; add one, or use a model", task.id)
        })?;
        Ok(Self { steps: steps.into_iter(), answer, results: Vec::new() })
    }
}

#[async_trait]
impl Conversation for Playback {
    async fn next(&mut self, results: Vec<ToolResult>) -> Result<Turn> {
        self.results.extend(
            results.into_iter().map(|result| serde_json::from_str(&result.text).unwrap_or(Value::String(result.text))),
        );
        let (text, calls, stop_reason) = match self.steps.next() {
            Some(step) => (
                String::new(),
                vec![ToolUse { id: String::new(), name: step.tool, input: step.arguments.into() }],
                "tool_use",
            ),
            None => (fill(&self.answer, &json!(self.results)), Vec::new(), "end_turn"),
        };
        Ok(Turn { text, calls, stop_reason: stop_reason.to_owned(), tokens: Some(Tokens::default()) })
    }
}

/// Replaces each `{/…}` with what that JSON pointer finds.
fn fill(template: &str, results: &Value) -> String {
    let mut pieces = template.split("{/");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |answer, piece| {
        let (pointer, rest) = piece.split_once('}').unwrap_or((piece, ""));
        answer + &results.pointer(&format!("/{pointer}")).map_or("(missing)".to_owned(), prose) + rest
    })
}

fn prose(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(prose).collect::<Vec<_>>().join(if items.iter().any(Value::is_array) {
            "; "
        } else {
            ", "
        }),
        other => other.to_string(),
    }
}
