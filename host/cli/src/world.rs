//! A database that is made from migrations and a seed, on a private Postgres server.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rowgate_db::scratch::{Cluster, SUPABASE_STAND_IN, Script};
use rowgate_sandbox::Digest;

use crate::text;

macro_rules! demo_file {
    ($name:literal) => {
        ($name, include_str!(concat!("../../../supabase/", $name)))
    };
}

pub const DEMO_TASKS: &str = demo_file!("tasks.json").1;

/// The scripts of a world, each with its name, in order.
pub struct Blueprint(Vec<(String, String)>);

impl Blueprint {
    pub fn demo() -> Self {
        let files =
            [demo_file!("migrations/0001_schema.sql"), demo_file!("migrations/0002_rls.sql"), demo_file!("seed.sql")];
        Self(files.map(|(name, sql)| (name.to_owned(), sql.to_owned())).into())
    }

    /// As the Supabase CLI reads it: `migrations/DIGITS_name.sql` by name, and then `seed.sql`.
    pub fn read(directory: &Path) -> Result<Self> {
        let nested = directory.join("supabase");
        let directory = if !directory.join("migrations").exists() && nested.is_dir() { &nested } else { directory };
        let migrations = directory.join("migrations");
        let entries = migrations.read_dir().with_context(|| {
            format!("cannot read {}; --world takes the folder that holds migrations/", migrations.display())
        })?;
        let mut files = Vec::new();
        for path in entries
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|kind| kind == "sql"))
        {
            let version = path.file_name().and_then(|name| name.to_str()?.split_once('_')).map(|(version, _)| version);
            match version.is_some_and(|version| version.parse::<u128>().is_ok()) {
                true => files.push(path),
                false => tracing::warn!(
                    "skipping {:?}, as Supabase would: a migration is named DIGITS_name.sql",
                    path.display().to_string()
                ),
            }
        }
        ensure!(!files.is_empty(), "{} has no migration named DIGITS_name.sql", migrations.display());
        files.sort();
        files.extend(Some(directory.join("seed.sql")).filter(|seed| seed.exists()));
        let read = |path: &Path| {
            Ok((
                path.display().to_string(),
                text::read_script(path).with_context(|| format!("cannot read {}", path.display()))?,
            ))
        };
        files.iter().map(|path| read(path)).collect::<Result<_>>().map(Self)
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.0.iter().map(|(_, sql)| sql.as_str()).collect::<String>().as_bytes())
    }
}

/// The server is removed when this is dropped.
pub struct World {
    pub url: String,
    pub blueprint: Blueprint,
    cluster: Cluster,
}

impl World {
    pub async fn start(blueprint: Blueprint) -> Result<Self> {
        tracing::info!("loading {} scripts into a private Postgres", blueprint.0.len());
        let cluster = tokio::task::spawn_blocking(Cluster::start).await??;
        let mut world = Self { url: String::new(), blueprint, cluster };
        world.url = world.load("world", None).await?;
        Ok(world)
    }

    /// Runs `work` with the URL of a scratch copy that `sql` has changed.
    pub async fn with_copy<T>(&self, sql: &str, work: impl AsyncFnOnce(String) -> T) -> Result<T> {
        let outcome = work(self.load("copy", Some(Script { name: "the change", sql })).await?).await;
        self.cluster.drop_database("copy").await?;
        Ok(outcome)
    }

    async fn load(&self, database: &str, last: Option<Script<'_>>) -> Result<String> {
        let own = self.blueprint.0.iter().map(|(name, sql)| Script { name, sql });
        let scripts: Vec<_> = [SUPABASE_STAND_IN].into_iter().chain(own).chain(last).collect();
        Ok(self.cluster.create_database(database, &scripts).await?)
    }
}
