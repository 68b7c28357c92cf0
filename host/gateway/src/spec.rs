//! The operator's terms for one plugin.

use std::sync::Arc;
use std::time::Duration;

use rowgate_policy::name::nearest;
use rowgate_policy::{Grants, Rules};
use rowgate_sandbox::{Digest, Limits, Source};
use serde_json::{Map, Value};

use crate::Tool;

#[derive(Debug, Clone)]
pub struct PluginSpec {
    pub source: Source,
    pub sha256: Option<Digest>,
    pub grants: Grants,
    /// Put in front of the name of each of its tools.
    pub prefix: String,
    /// The tools to offer, by the plugin's own names; all where absent.
    pub keep: Option<Vec<String>>,
    pub time: Option<Duration>,
    pub memory_bytes: Option<usize>,
    /// An object, which the plugin can read.
    pub settings: Arc<Value>,
}

impl PluginSpec {
    pub fn new(source: Source) -> Self {
        Self {
            source,
            sha256: None,
            grants: Grants::TOOL_DEFAULT,
            prefix: String::new(),
            keep: None,
            time: None,
            memory_bytes: None,
            settings: Arc::new(Map::new().into()),
        }
    }

    pub(crate) fn limits(&self, rules: &Rules) -> Limits {
        let default = Limits::default();
        Limits {
            // By default, a plugin can outlast one slow statement and report it.
            time: self.time.unwrap_or(default.time.max(2 * rules.timeout())),
            memory_bytes: self.memory_bytes.unwrap_or(default.memory_bytes),
        }
    }

    /// The plugin's tools as agents are to see them. The error completes "The plugin …".
    pub(crate) fn select(&self, mut tools: Vec<Tool>) -> Result<Vec<Tool>, String> {
        if let Some(keep) = &self.keep {
            let names = || tools.iter().map(|tool| tool.name.as_str());
            if let Some(missing) = keep.iter().find(|kept| names().all(|name| name != *kept)) {
                let near = nearest(missing, names()).map(|near| format!("; the nearest is {near}")).unwrap_or_default();
                return Err(format!("has no tool {missing:?}, which `tools` in host.toml names{near}"));
            }
            tools.retain(|tool| keep.contains(&tool.name));
        }
        tools.into_iter().map(|tool| tool.prefixed(&self.prefix)).collect()
    }
}
