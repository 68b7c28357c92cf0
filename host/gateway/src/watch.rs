//! Picks up plugins that are rebuilt while the gateway serves.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rowgate_sandbox::Source;

use crate::{Caller, Gateway};

/// Polling works on every file system, and follows a file that is replaced rather than rewritten.
const POLL: Duration = Duration::from_millis(150);

/// Differs between two versions of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp {
    inode: u64,
    bytes: u64,
    modified: SystemTime,
}

impl Stamp {
    pub fn of(source: &Source) -> Option<Self> {
        let Source::File(path) = source else { return None };
        let file = path.metadata().ok()?;
        Some(Self { inode: file.ino(), bytes: file.len(), modified: file.modified().ok()? })
    }
}

impl Gateway {
    /// Reloads each plugin file that changes, until this future is dropped. A new file that
    /// would have stopped the start leaves the old one serving.
    pub async fn watch(&self, caller: &Arc<Caller>) -> std::convert::Infallible {
        let (mut last_seen, mut last_tried) = (HashMap::new(), HashMap::new());
        loop {
            tokio::time::sleep(POLL).await;
            for (at, toolbox) in self.toolboxes().iter().enumerate() {
                let Some(stamp) = Stamp::of(&toolbox.spec.source) else { continue };
                // A file that changed since the last look may still be being written.
                let settled = last_seen.insert(at, stamp) == Some(stamp);
                if settled && toolbox.stamp != Some(stamp) && last_tried.insert(at, stamp) != Some(stamp) {
                    match self.replace(at, toolbox.spec.clone(), caller).await {
                        Ok(()) => tracing::info!("reloaded {}", toolbox.spec.source),
                        Err(error) => {
                            tracing::warn!("still serving the old {}: {:?}", toolbox.spec.source, error.to_string())
                        }
                    }
                }
            }
        }
    }
}
