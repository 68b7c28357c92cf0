//! Turns the flags of `run` into a database that an operator's command can ask. No plugin is loaded.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use rowgate_db::Db;
use rowgate_db::probe::Prober;
use rowgate_eval::World;
use rowgate_gateway::{Connector, Who};
use rowgate_policy::{Actor, Engine, Policies, Policy};

use crate::args::SessionArgs;
use crate::environment::Environment;
use crate::session;

pub struct Examination {
    pub prober: Prober,
    /// With the catalog, and with the timeout of each probe.
    pub policy: Arc<Policy>,
    /// Whom the flags or the environment name.
    pub who: Who,
    db_role: Option<String>,
    db: Db,
    _world: Option<World>,
}

impl Examination {
    /// `command` is for messages.
    pub async fn open(command: &str, args: &SessionArgs) -> Result<Self> {
        let environment = Environment::load();
        let user = session::user(args.user.as_deref(), args.claims.as_ref(), &environment)?;
        let who = Who::new(&user, args.claims.clone()).map_err(|why| anyhow!(why))?;
        let Connector { mut database, rules, .. } = session::config(args, &environment)?.connector;
        rules.ensure_has(&args.role)?;
        let world = match session::blueprint(args)? {
            Some(blueprint) => Some(blueprint.build().await?),
            None => None,
        };
        if let Some(world) = &world {
            database.url = world.shared.url();
        }

        let db = Db::new(database.clone())?;
        let engine = db.engine();
        ensure!(
            engine == Engine::Postgres,
            "`host {command}` examines the row-level security of Postgres, and this database is {engine}; \
             to see what a user gets from it, use `host call`"
        );
        let (catalog, _) = db.catalog().await?;
        let policy = Policies::resolve(Arc::new(rules), Arc::new(catalog))?.of(&args.role)?;
        Ok(Self { prober: Prober::new(&database)?, policy, who, db_role: args.db_role.clone(), db, _world: world })
    }

    /// Someone in the role that `--db-role` names, or else in their own.
    pub async fn actor(&self, who: &Who) -> Result<Actor> {
        self.actor_in(who, self.db_role.clone()).await
    }

    pub async fn actor_in(&self, who: &Who, db_role: Option<String>) -> Result<Actor> {
        let identity = who.identity(db_role, &self.db, self.policy.catalog()).await?;
        Ok(Actor::new(Arc::clone(&self.policy), &identity)?)
    }

    /// Stops what still runs on the server, and removes a scratch world.
    pub async fn close(self) {
        self.prober.close().await;
    }
}
