//! One module for each command, and what several of them share.

mod admin;
mod call;
mod completions;
mod doctor;
mod eval;
mod init;
mod plugin;
mod rls;
mod run;
mod serve;
mod stored_rules;

use std::io;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub use admin::admin;
pub use call::call;
pub use completions::completions;
pub use doctor::doctor;
pub use eval::{agent, eval, score};
pub use init::init;
pub use plugin::plugin;
pub use rls::rls;
pub use run::run;
pub use serve::serve;

/// Cancelled by SIGTERM or Ctrl-C, which then no longer end the process by themselves.
fn stop_signal() -> io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signal.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}
