//! A database that is made from migrations and a seed, on a private Postgres server.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rowgate_db::scratch::{Cluster, Database, SUPABASE_STAND_IN, Script};
use rowgate_eval::World;
use rowgate_sandbox::Digest;

use crate::text;

macro_rules! demo_file {
    ($name:literal) => {
        ($name, include_str!(concat!("../../../supabase/", $name)))
    };
}

pub const DEMO_TASKS: &str = demo_file!("tasks.json").1;
pub const DEMO_CONFIG: &str = demo_file!("host.toml").1;

/// The scripts of a world, each with its name, in order.
pub struct Blueprint(Vec<(String, String)>);

impl Blueprint {
    pub fn demo() -> Self {
        let files = [
            demo_file!("migrations/0001_schema.sql"),
            demo_file!("migrations/0002_rls.sql"),
            demo_file!("migrations/0003_writes.sql"),
            demo_file!("seed.sql"),
        ];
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

    /// Starts a server, which is removed when the world is dropped.
    pub async fn build(&self) -> Result<World> {
        tracing::info!("loading {} scripts into a private Postgres", self.0.len());
        let database = Database::create(tokio::task::spawn_blocking(Cluster::start).await??).await?;
        database.run(SUPABASE_STAND_IN).await?;
        for (name, sql) in &self.0 {
            database.run(Script { name, sql }).await?;
        }
        Ok(World::of(database).await?)
    }
}

/// The file of this name in a `--world`, or in its `supabase/`.
pub fn file_in(directory: &Path, name: &str) -> Option<PathBuf> {
    [directory.join(name), directory.join("supabase").join(name)].into_iter().find(|file| file.exists())
}
