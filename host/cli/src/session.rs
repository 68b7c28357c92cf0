//! Turns flags, the environment and the config into a gateway and a caller.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rowgate_audit::{AuditLog, AuditSettings, Stream};
use rowgate_db::Settings;
use rowgate_eval::{URL_VARIABLE, World};
use rowgate_gateway::{Caller, Connector, Gateway, PluginSpec, Who};
use rowgate_policy::{Claims, Code, Engine, Grant, Rules};
use rowgate_sandbox::{Sandbox, Source};

use crate::args::{ExtraGrants, SessionArgs};
use crate::config::Config;
use crate::environment::Environment;
use crate::toml_file::TomlFile;
use crate::world::{Blueprint, DEMO_CONFIG};
use crate::{builtin, cache, config};

/// How long the start waits for a database that does not answer.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Session {
    pub gateway: Arc<Gateway>,
    pub caller: Arc<Caller>,
    pub world: Option<World>,
    audit: Arc<AuditLog>,
}

/// What a session will be, before anything is started.
pub struct Plan {
    connector: Connector,
    caller: Arc<Caller>,
    pub blueprint: Option<Blueprint>,
    audit: AuditSettings,
    directory: PathBuf,
    read_only: bool,
}

impl Plan {
    pub fn new(args: &SessionArgs) -> Result<Self> {
        let mut plan = Self::without_extra_grants(args)?;
        plan.add_grants(args)?;
        Ok(plan)
    }

    pub fn without_extra_grants(args: &SessionArgs) -> Result<Self> {
        let environment = Environment::load();
        let who = Who::new(&user(args.user.as_deref(), args.claims.as_ref(), &environment)?, args.claims.clone())
            .map_err(|why| anyhow!(why))?;
        let caller = Caller::new(who, args.db_role.clone(), args.role.clone());
        let Config { mut connector, audit, directory } = config(args, &environment)?;
        // A child that is given both a config and a URL works on its parent's scratch world.
        let audit = if args.url_from_env { AuditSettings::default() } else { audit };
        connector.rules.ensure_has(&args.role)?;
        choose_plugins(&mut connector, &args.plugins)?;
        let blueprint = blueprint(args)?;
        Ok(Self { connector, caller, blueprint, audit, directory, read_only: args.read_only })
    }

    pub fn plugin(&mut self, source: &Source) -> Option<&mut PluginSpec> {
        self.connector.plugins.iter_mut().find(|spec| is_same(&spec.source, source))
    }

    pub fn add_grants(&mut self, args: &SessionArgs) -> Result<()> {
        for ExtraGrants { plugin, grants } in &args.grants {
            let spec = self.plugin(&named(plugin)?.source);
            let spec =
                spec.with_context(|| format!("--grant names {plugin}, which is not loaded; add --plugin {plugin}"))?;
            spec.grants = spec.grants.with(*grants);
        }
        Ok(())
    }
}

impl Session {
    pub async fn open(args: SessionArgs) -> Result<Self> {
        Self::start(Plan::new(&args)?, io::stderr()).await
    }

    /// For commands that print a report. Their calls to a world that is thrown away need no record.
    pub async fn for_report(plan: Plan) -> Result<Self> {
        match plan.blueprint {
            Some(_) => Self::start(Plan { audit: AuditSettings::default(), ..plan }, io::sink()).await,
            None => Self::start(plan, io::stderr()).await,
        }
    }

    async fn start(plan: Plan, sink: impl Stream) -> Result<Self> {
        let Plan { mut connector, caller, blueprint, audit, directory, read_only } = plan;
        let audit = AuditLog::start(sink, &audit, &directory)?;
        if read_only {
            connector.plugins.iter_mut().for_each(|spec| spec.grants = spec.grants.without(Grant::Write));
        }
        let world = match blueprint {
            Some(blueprint) => Some(blueprint.build().await?),
            None => None,
        };
        if let Some(world) = &world {
            connector.database.url = world.shared.url();
            connector.database.catalog_cache = None;
        }

        let gateway = Arc::new(Gateway::open(connector, &sandbox()?, Arc::clone(&audit)).await?);
        check(&gateway, &caller, if read_only { Check::Reads } else { Check::Writes }).await?;
        Ok(Self { gateway, caller, world, audit })
    }

    pub async fn close(self) {
        self.gateway.close().await;
        self.audit.finish().await;
    }
}

/// How much must be in order at the start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Check {
    /// Where callers come later, each with an identity of their own.
    Policy,
    Reads,
    Writes,
}

/// An unknown user or role, or a policy or a plugin that does not fit, stops the start. An outage does not.
pub async fn check(gateway: &Gateway, caller: &Arc<Caller>, check: Check) -> Result<()> {
    if gateway.engine() == Engine::SqlServer {
        tracing::warn!("the SQL Server driver has not yet been run against a live server; see docs/engines.md");
    }
    let checked = async {
        if check == Check::Policy {
            return gateway.ensure_ready().await;
        }
        let actor = gateway.actor(caller).await?;
        match actor.ensure_fit() {
            Ok(())
                if check == Check::Writes
                    && let Err(unable) = actor.ensure_can_write() =>
            {
                return Err(unable);
            }
            Ok(()) => {
                tracing::debug!("acting as the database role {}", actor.db_role());
                actor.surprises().for_each(|surprise| tracing::warn!("{surprise}"));
            }
            Err(unfit) => tracing::warn!("every statement will be refused. {unfit}"),
        }
        Ok(())
    };
    match tokio::time::timeout(PATIENCE, checked).await {
        Ok(Err(outage)) if matches!(outage.code, Code::DatabaseUnavailable | Code::Timeout) => {
            tracing::warn!("{outage}")
        }
        Ok(checked) => checked?,
        Err(_) => tracing::warn!("the database has not answered yet"),
    }
    Ok(gateway.verify_plugins(caller).await?)
}

pub fn sandbox() -> Result<Arc<Sandbox>> {
    Ok(Sandbox::new(cache::compiled())?)
}

/// Empty for no one. Either flag overrides the environment.
pub fn user(flag: Option<&str>, claims: Option<&Claims>, environment: &Environment) -> Result<String> {
    match (flag, claims) {
        (None, None) => Ok(environment.get("ACTING_USER")?.unwrap_or_default()),
        (user, _) => Ok(user.unwrap_or_default().to_owned()),
    }
}

/// The world that the flags ask for, if any.
pub fn blueprint(args: &SessionArgs) -> Result<Option<Blueprint>> {
    Ok(args.world.as_deref().map(Blueprint::read).transpose()?.or_else(|| args.demo.then(Blueprint::demo)))
}

/// The database that the environment names: in `DATABASE_URL`, or as it does for psql.
pub fn ambient_url(environment: &Environment) -> Result<Option<String>> {
    let url = environment.get("DATABASE_URL")?.filter(|url| !url.trim().is_empty());
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let as_psql = ["PGHOST", "PGHOSTADDR", "PGDATABASE", "PGSERVICE"].into_iter().any(is_set);
    Ok(url.or(as_psql.then(|| "postgres://".to_owned())))
}

pub fn config(args: &SessionArgs, environment: &Environment) -> Result<Config> {
    let url = if args.url_from_env {
        Some(environment.get(URL_VARIABLE)?.with_context(|| format!("{URL_VARIABLE} is not set"))?)
    } else {
        // A scratch world's is known once its server has started.
        args.db.clone().or_else(|| args.is_scratch().then(String::new))
    };
    let embedded = || args.demo_config.then(|| TomlFile::embedded("the demo world's host.toml", DEMO_CONFIG));
    if let Some(source) = args.config.as_deref().map(config::open).transpose()?.or_else(embedded) {
        return config::load(&source, args.connector.as_deref(), url, environment);
    }
    ensure!(args.connector.is_none(), "--connector picks one of a config's connectors; add --config FILE");
    let url = match url {
        Some(url) => url,
        None => ambient_url(environment)?
            .context("no database: give --db URL or --config FILE, set DATABASE_URL, or try --demo")?,
    };
    let id = match (args.demo, &args.world) {
        (true, _) => "demo",
        (false, Some(_)) => "world",
        (false, None) => "default",
    };
    let database = Settings { url, catalog_cache: cache::catalogs(), ..Settings::default() };
    let connector =
        Connector { id: id.to_owned(), database, rules: Rules::default(), overview: None, plugins: Vec::new() };
    Ok(Config { connector, audit: AuditSettings::default(), directory: PathBuf::new() })
}

/// `--plugin` replaces the config's list. A plugin that both name keeps the config's terms, so
/// that the flag never loosens a pin or a list of grants.
pub fn choose_plugins(Connector { plugins, rules, .. }: &mut Connector, flagged: &[String]) -> Result<()> {
    if !flagged.is_empty() {
        let configured = std::mem::take(plugins);
        for plugin in flagged {
            let default = named(plugin)?;
            let terms = configured.iter().find(|spec| is_same(&spec.source, &default.source));
            plugins.push(terms.cloned().unwrap_or(default));
        }
    } else if plugins.is_empty() {
        plugins.push(named(builtin::DEFAULT)?);
    }
    let history = named(builtin::HISTORY)?;
    if rules.history_table.is_some() && plugins.iter().all(|spec| spec.source != history.source) {
        plugins.push(history);
    }
    Ok(())
}

fn named(plugin: &str) -> Result<PluginSpec> {
    builtin::spec(plugin, Path::new(""))
}

pub fn is_same(a: &Source, b: &Source) -> bool {
    match (a, b) {
        (Source::File(a), Source::File(b)) => {
            a == b || a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
        }
        _ => a == b,
    }
}
