//! Where an agent runs. Runs that share a database cannot write, and one that can write has a copy
//! of a scratch world to itself, so no eval changes a real database or another run's.

use crate::{Agent, Children, Launch, Result, Task, Trace, World, error};

pub(crate) struct Stage<'a> {
    launch: Launch,
    world: Option<&'a World>,
    readers: Children,
}

impl<'a> Stage<'a> {
    pub fn new(launch: Launch, world: Option<&'a World>) -> Self {
        let database_url = world.map(|world| world.shared.url()).or(launch.database_url.clone());
        let readers = Children::new(Launch { database_url, read_only: true, ..launch.clone() });
        Self { launch, world, readers }
    }

    pub async fn run_read_only(&self, agent: &Agent<'_>, task: &Task) -> Trace {
        agent.run(task, &self.readers, &|_| {}).await
    }

    pub async fn run_on_own_copy(&self, agent: &Agent<'_>, task: &Task) -> Result<Trace> {
        let copy = self.world.ok_or_else(needs_scratch)?.fresh_copy().await;
        let copy = copy.map_err(|cause| error!("cannot copy the world: {cause}"))?;
        let writer = Children::new(Launch { database_url: Some(copy.url()), ..self.launch.clone() });
        let mut trace = agent.run(task, &writer, &|_| {}).await;
        writer.close().await;
        if let Some(expected) = task.expected_state().filter(|_| trace.error.is_none()) {
            match expected.read(&copy).await {
                Ok(found) => trace.final_state = Some(found),
                Err(error) => trace.abort(&error),
            }
        }
        if let Err(cause) = copy.remove().await {
            tracing::warn!("a copy of the world stays until the end: {cause}");
        }
        Ok(trace)
    }

    pub async fn close(self) {
        self.readers.close().await;
    }
}

pub(crate) fn needs_scratch() -> crate::Error {
    error!(
        "it has a final_state, so it writes, and an eval writes only to copies of a scratch database: use --demo or \
         --world DIR"
    )
}
