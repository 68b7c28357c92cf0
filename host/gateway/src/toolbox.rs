//! A loaded plugin with the operator's terms for it, and the tools that it offers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use rowgate_audit::Recorder;
use rowgate_policy::{Grant, Grants, Policy, Result};
use rowgate_sandbox::{LoadError, Plugin, Sandbox};

use crate::budget::Budget;
use crate::database::Database;
use crate::scope::Scope;
use crate::watch::Stamp;
use crate::{Caller, PluginSpec, Tool, tool};

pub(crate) struct Toolbox {
    pub spec: PluginSpec,
    pub plugin: Plugin,
    /// Of its file, from before that was read.
    pub stamp: Option<Stamp>,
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
        let stamp = Stamp::of(&spec.source);
        let plugin = sandbox.load(&spec.source, spec.sha256, spec.limits(&database.rules)).await?;
        Ok(Self { spec, plugin, stamp, listings: Mutex::default() })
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
        let tools = self.spec.select(tool::check_all(declared, self.plugin.name())?);
        tools.map(Arc::from).map_err(|problem| tool::unusable(self.plugin.name(), &problem))
    }

    fn listings(&self) -> std::sync::MutexGuard<'_, Listings> {
        self.listings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
