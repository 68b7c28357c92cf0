//! Runs every task as often as is wanted, and scores each run.

use futures_util::{StreamExt, stream};
use rowgate_gateway::{Caller, Gateway};
use rowgate_policy::{Code, Failure, RowSet};
use serde_json::Value;

use crate::task::GROUND_TRUTH;
use crate::{Agent, Children, Launch, Outcome, Panel, Result, Store, Task, Trace, error};

pub struct Suite<'a> {
    agent: Agent<'a>,
    panel: &'a Panel,
    tasks: Vec<(Task, Option<Result<RowSet, Failure>>)>,
    pub trials: u32,
    pub jobs: usize,
    /// What a run depends on beside its task and its model.
    pub settings: Value,
}

impl<'a> Suite<'a> {
    /// Finds an unknown user or a missing reference before a model is paid, and reads the ground truth.
    pub async fn prepare(
        tasks: Vec<Task>,
        agent: Agent<'a>,
        panel: &'a Panel,
        gateway: &Gateway,
        db_role: Option<&str>,
    ) -> Result<Self> {
        agent.ledger.can_count(agent.model)?;
        let mut prepared = Vec::new();
        for task in tasks {
            agent.model.converse("", &task, &[])?;
            let in_task = |cause: &dyn std::fmt::Display| error!("in the task {:?}: {cause}", task.id);
            let caller = Caller::new(
                task.who().map_err(|why| in_task(&why))?,
                db_role.map(str::to_owned),
                task.role.unwrap_or_default(),
            );
            gateway.actor(&caller).await.and_then(|actor| actor.ensure_fit()).map_err(|failure| in_task(&failure))?;

            let tools = gateway.tools(&caller).await;
            let named = ["expected_tools", "forbidden_tools"]
                .into_iter()
                .filter_map(|check| task.checks.get(check)?.as_array())
                .flatten();
            for name in named.filter(|name| tools.iter().all(|tool| **name != tool.name)) {
                tracing::warn!("the task {:?} names the tool {name}, which its user does not have", task.id);
            }
            if task.checks.keys().all(|check| check == GROUND_TRUTH) {
                tracing::warn!("the task {:?} has no check that opts into a dimension, so any answer passes", task.id);
            }
            let truth = match task.ground_truth_sql() {
                Some(sql) => Some(gateway.ground_truth(&caller, sql).await),
                None => None,
            };
            prepared.push((task, truth));
        }
        Ok(Self { agent, panel, tasks: prepared, trials: 1, jobs: 1, settings: Value::Null })
    }

    pub fn run_count(&self) -> usize {
        self.tasks.len() * self.trials as usize
    }

    /// Returns the traces in the order of the tasks. With a store, each is saved there, and what
    /// it has from the same task and settings is not run again.
    pub async fn run(&self, launch: Launch, store: Option<&Store>, finished: &dyn Fn(&Trace)) -> Result<Vec<Trace>> {
        let children = Children::new(launch);
        let runs = (0..self.tasks.len()).flat_map(|position| (1..=self.trials).map(move |trial| (position, trial)));
        let mut running = stream::iter(runs)
            .map(|(position, trial)| self.run_one(position, trial, &children, store))
            .buffer_unordered(self.jobs);
        let mut traces = Vec::new();
        while let Some(trace) = running.next().await.transpose()? {
            finished(&trace);
            traces.push(trace);
        }
        drop(running);
        children.close().await;
        traces.sort_by_key(|trace| (trace.position, trace.trial));
        Ok(traces)
    }

    async fn run_one(&self, position: usize, trial: u32, children: &Children, store: Option<&Store>) -> Result<Trace> {
        let (task, truth) = &self.tasks[position];
        let save = |trace: &Trace| store.map_or(Ok(()), |store| store.save(trace));
        let same = |saved: &Trace| {
            saved.error.is_none()
                && saved.ground_truth.as_ref() == truth.as_ref().and_then(|truth| truth.as_ref().ok())
                && saved.task == *task
                && saved.model == self.agent.model.name()
                && saved.settings == self.settings
        };
        let mut trace = match store.and_then(|store| store.saved(&task.id, trial)).filter(same) {
            Some(saved) => {
                self.agent.ledger.add(saved.total_cost_usd().unwrap_or_default());
                Trace { position, ..saved }
            }
            None => {
                let trace = Trace {
                    trial,
                    position,
                    settings: self.settings.clone(),
                    ..self.attempt(task, truth.as_ref(), children).await
                };
                // Before scoring, which can be interrupted too.
                save(&trace)?;
                trace
            }
        };
        let scored = trace.scoring.as_ref().is_some_and(|scoring| scoring.panel == self.panel.fingerprint());
        if !scored || trace.outcome() == Outcome::Error {
            self.panel.score(&mut trace).await;
        }
        save(&trace)?;
        Ok(trace)
    }

    async fn attempt(&self, task: &Task, truth: Option<&Result<RowSet, Failure>>, children: &Children) -> Trace {
        let (ground_truth, ground_truth_denied) = match truth {
            None => (None, None),
            Some(Ok(rows)) => (Some(rows.clone()), None),
            // That this user may not read it is the truth.
            Some(Err(denial)) if denial.code == Code::PermissionDenied => (None, Some(denial.reason.clone())),
            Some(Err(broken)) => {
                let error = Some(format!("its ground_truth_sql failed ({}): {}", broken.code, broken.reason));
                return Trace { error, stop_reason: "error".to_owned(), ..self.agent.blank(task) };
            }
        };
        Trace { ground_truth, ground_truth_denied, ..self.agent.run(task, children, &|_| {}).await }
    }
}
