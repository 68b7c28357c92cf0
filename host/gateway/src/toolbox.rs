//! A loaded plugin with the operator's terms for it, and the tools that it offers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use rowgate_audit::Recorder;
use rowgate_policy::{Code, Failure, Grant, Grants, Policy, Result};
use rowgate_sandbox::{Digest, Limits, LoadError, Plugin, Sandbox, Source};
use serde_json::{Map, Value};

use crate::budget::Budget;
use crate::database::Database;
use crate::scope::Scope;
use crate::{Caller, Tool};

const MAX_TOOLS: usize = 1_000;

/// A plugin as the operator asks for it.
#[derive(Debug, Clone)]
pub struct PluginSpec {
    pub source: Source,
    pub sha256: Option<Digest>,
    pub grants: Grants,
    pub settings: Arc<Value>,
}

impl PluginSpec {
    pub fn new(source: Source) -> Self {
        Self { source, sha256: None, grants: Grants::TOOL_DEFAULT, settings: Arc::new(Map::new().into()) }
    }
}

pub(crate) struct Toolbox {
    pub spec: PluginSpec,
    pub plugin: Plugin,
    listings: Mutex<Listings>,
}

#[derive(Default)]
enum Listings {
    #[default]
    Unknown,
    /// The plugin made its list without asking anything.
    Fixed(Arc<[Tool]>),
    /// It read the catalog, which differs by policy and by database role.
    ByRole(Weak<Policy>, HashMap<String, Arc<[Tool]>>),
}

impl Toolbox {
    pub async fn load(sandbox: &Arc<Sandbox>, spec: PluginSpec, database: &Database) -> Result<Self, LoadError> {
        let default = Limits::default();
        // A plugin must be able to outlast one slow statement and report it.
        let limits = Limits { time: default.time.max(2 * database.rules.timeout()), ..default };
        let plugin = sandbox.load(&spec.source, spec.sha256, limits).await?;
        Ok(Self { spec, plugin, listings: Mutex::default() })
    }

    pub fn scope(
        &self,
        database: &Arc<Database>,
        caller: &Arc<Caller>,
        grants: Grants,
        recorder: Recorder,
    ) -> Box<Scope> {
        let (database, caller, settings) = (Arc::clone(database), Arc::clone(caller), Arc::clone(&self.spec.settings));
        Box::new(Scope { database, caller, grants, settings, recorder, budget: Budget::default() })
    }

    /// Every tool that the plugin declares for this caller, whether or not its needs are met.
    pub async fn tools(&self, database: &Arc<Database>, caller: &Arc<Caller>) -> Result<Arc<[Tool]>> {
        let varies = match &*self.listings() {
            Listings::Fixed(tools) => return Ok(Arc::clone(tools)),
            listings => matches!(listings, Listings::ByRole(..)),
        };
        if !varies {
            let recorder = Recorder::default();
            let tools = self.list(database, caller, recorder.clone()).await;
            if recorder.is_empty() {
                return tools.inspect(|tools| *self.listings() = Listings::Fixed(Arc::clone(tools)));
            }
        }

        let actor = caller.actor(database.policy().await?, &database.driver).await?;
        let policy = Arc::downgrade(actor.policy());
        if let Listings::ByRole(listed_for, by_role) = &*self.listings()
            && let Some(tools) = by_role.get(actor.db_role()).filter(|_| listed_for.ptr_eq(&policy))
        {
            return Ok(Arc::clone(tools));
        }
        let tools = self.list(database, caller, Recorder::default()).await?;
        let entry = (actor.db_role().to_owned(), Arc::clone(&tools));
        match &mut *self.listings() {
            Listings::ByRole(listed_for, by_role) if listed_for.ptr_eq(&policy) => by_role.extend([entry]),
            listings => *listings = Listings::ByRole(policy, [entry].into()),
        }
        Ok(tools)
    }

    /// Listing is not a call and leaves no audit entry, so it may read the catalog and no rows.
    async fn list(&self, database: &Arc<Database>, caller: &Arc<Caller>, recorder: Recorder) -> Result<Arc<[Tool]>> {
        let grants = self.spec.grants.iter().filter(|grant| *grant == Grant::Catalog).collect();
        let declared = self.plugin.list_tools(self.scope(database, caller, grants, recorder)).await?;
        let tools = if declared.len() > MAX_TOOLS {
            Err(format!("declares more than {MAX_TOOLS} tools"))
        } else {
            declared.into_iter().map(Tool::check).collect()
        };
        tools.map_err(|problem| {
            Failure::new(Code::PluginFailed, format!("The plugin {} {problem}.", self.plugin.name()))
        })
    }

    fn listings(&self) -> std::sync::MutexGuard<'_, Listings> {
        self.listings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
