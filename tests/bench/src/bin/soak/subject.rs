//! What a soak needs of a running Rowgate, whichever way it is reached.

use std::path::PathBuf;

use anyhow::Result;
use rowgate_bench::message::Answer;
use rowgate_bench::process::Process;

use crate::calls::Call;
use crate::world::User;

pub trait Subject: Sync {
    /// Whether a request that is cancelled at once has still become a call.
    const HEARS_EVERY_REQUEST: bool;
    /// What it logs when it has taken a new plugin, and when it has kept the old one.
    const RELOADED: &str;
    const NOT_RELOADED: &str;

    fn process(&self) -> &Process;

    /// A client, and who it is: `wanted`, where the client has a say.
    fn connect(&self, wanted: User) -> Result<(impl Client, User)>;

    /// Has it look at its plugins again.
    fn prompt_reload(&self) -> Result<()>;

    /// Ends it, and gives the file that its audit stream went to.
    fn stop(&mut self) -> Result<PathBuf>;
}

/// It has one call in flight at a time.
pub trait Client {
    fn send(&mut self, call: &Call) -> Result<()>;

    fn receive(&mut self) -> Result<Answer>;

    fn cancel(self) -> Result<()>;
}
