//! The demo world, on a private Postgres server.

use anyhow::Result;
use rowgate_db::scratch::{Cluster, SUPABASE_STAND_IN, Script};

macro_rules! script {
    ($name:literal) => {
        Script { name: $name, sql: include_str!(concat!("../../../supabase/", $name)) }
    };
}

const DEMO: &[Script<'static>] = &[
    SUPABASE_STAND_IN,
    script!("migrations/0001_schema.sql"),
    script!("migrations/0002_rls.sql"),
    script!("seed.sql"),
];

/// The server is removed when this is dropped.
pub struct World {
    pub url: String,
    _cluster: Cluster,
}

impl World {
    pub async fn demo() -> Result<Self> {
        tracing::info!("starting the demo world on a private Postgres");
        let cluster = tokio::task::spawn_blocking(Cluster::start).await??;
        Ok(Self { url: cluster.create_database("demo", DEMO).await?, _cluster: cluster })
    }
}
