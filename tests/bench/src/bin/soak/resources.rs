//! What Rowgate still holds between laps: connections, descriptors and memory.

use std::time::Duration;

use anyhow::{Result, ensure};
use rowgate_bench::postgres::Database;
use rowgate_bench::process::Process;
use rowgate_bench::waiting::eventually;

use crate::world::POOL_SIZE;

/// One more than the pool reads the schema.
const MAX_CONNECTIONS: usize = POOL_SIZE + 1;
/// For cancelled calls and a replaced configuration to wind down.
const TIME_TO_SETTLE: Duration = Duration::from_secs(15);
/// What the allocator may add to a process that holds no more.
const MAX_GROWTH_MIB: f64 = 4.0;

#[derive(Default)]
pub struct Resources {
    /// The fewest descriptors that it has been seen to need beside its connections.
    own_descriptors: Option<usize>,
    /// After each lap.
    resident_mib: Vec<f64>,
}

impl Resources {
    /// Says what it holds.
    pub fn check_at_rest(&mut self, process: &Process, database: &Database) -> Result<String> {
        let (connections, descriptors) = eventually(TIME_TO_SETTLE, || self.settled(process, database))?;
        let own = descriptors.saturating_sub(connections);
        self.own_descriptors = Some(self.own_descriptors.map_or(own, |fewest| fewest.min(own)));
        let resident = process.resident_mib()?;
        self.resident_mib.push(resident);
        Ok(format!("{resident:.1} MiB, {connections} connections, {descriptors} descriptors"))
    }

    fn settled(&self, process: &Process, database: &Database) -> Result<(usize, usize)> {
        let states =
            database.psql("select coalesce(state, 'starting') from pg_stat_activity where usename = 'rowgate'")?;
        let states: Vec<_> = states.lines().collect();
        let is_at_rest = states.len() <= MAX_CONNECTIONS && states.iter().all(|state| *state == "idle");
        ensure!(
            is_at_rest,
            "a leaked connection: at most {MAX_CONNECTIONS} may be left, all idle, and there are {states:?}"
        );
        let open = process.descriptors()?;
        if let Some(most) = self.own_descriptors.map(|own| own + MAX_CONNECTIONS) {
            ensure!(open.len() <= most, "a leaked descriptor: {most} would do, and {} are open: {open:?}", open.len());
        }
        Ok((states.len(), open.len()))
    }

    /// Holds the last quarter of the laps against the second; the first is the warm-up. Medians, since
    /// one lap can end with freed memory not yet handed back.
    pub fn check_memory(&self) -> Result<String> {
        let (laps, quarter) = (&self.resident_mib, self.resident_mib.len() / 4);
        let (early, late) = (median(&laps[quarter..2 * quarter]), median(&laps[laps.len() - quarter..]));
        let change = format!("memory went from {early:.1} to {late:.1} MiB");
        ensure!(late <= early + MAX_GROWTH_MIB, "{change}, and may grow by {MAX_GROWTH_MIB} at most");
        Ok(change)
    }
}

fn median(figures: &[f64]) -> f64 {
    let mut sorted = figures.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}
