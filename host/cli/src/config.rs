//! Reads `host.toml`.

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rowgate_audit::AuditSettings;
use rowgate_db::Settings;
use rowgate_db::store::is_same_database;
use rowgate_gateway::{Connector, PluginSpec};
use rowgate_policy::name::excerpt;
use rowgate_policy::{Grants, Lines, Rules};
use rowgate_server::admin::AdminSettings;
use rowgate_server::http::ServerSettings;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::environment::Environment;
use crate::toml_file::TomlFile;
use crate::{builtin, cache};

const NO_CONNECTOR: &str = "there is no connector; add one as [connectors.app], with a url";
/// Each is held in memory, compiled.
const MAX_PLUGINS: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    connectors: BTreeMap<String, ConnectorEntry>,
    #[serde(default)]
    audit: AuditSettings,
    #[serde(default)]
    server: ServerSettings,
    #[serde(default)]
    admin: AdminSettings,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConnectorEntry {
    url: Option<String>,
    path: Option<String>,
    pool_size: Option<NonZeroUsize>,
    pipeline: Option<bool>,
    user_lookup: Option<String>,
    overview: Option<String>,
    plugins: Option<Vec<PathOrTable>>,
    policy: Option<Rules>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct PluginEntry {
    path: String,
    sha256: Option<String>,
    grants: Option<Grants>,
    #[serde(default)]
    prefix: String,
    tools: Option<Vec<String>>,
    #[serde(default)]
    limits: LimitsEntry,
    #[serde(default)]
    settings: serde_json::Map<String, serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct LimitsEntry {
    timeout_ms: Option<NonZeroU32>,
    memory_mib: Option<NonZeroU32>,
}

pub struct Config {
    /// Its plugins are empty if it lists none.
    pub connector: Connector,
    pub audit: AuditSettings,
    /// What its paths are relative to.
    pub directory: PathBuf,
}

/// All that `host serve` needs.
pub struct Whole {
    pub connectors: Vec<Listed>,
    pub server: ServerSettings,
    pub admin: AdminSettings,
    pub audit: AuditSettings,
}

pub struct Listed {
    pub connector: Connector,
    pub path: Option<String>,
    /// Whether the file gives it one, even an empty one.
    pub has_policy: bool,
}

pub fn open(path: &Path) -> Result<TomlFile> {
    let next_step = if path.exists() { "" } else { "; name your config with --config, or let `host init` write one" };
    TomlFile::read(path).map_err(|error| anyhow!("{error:#}{next_step}"))
}

/// With the connector called `wanted`, or the only one. Given an `other_url`, its own is not read.
pub fn load(
    source: &TomlFile,
    wanted: Option<&str>,
    other_url: Option<String>,
    environment: &Environment,
) -> Result<Config> {
    let mut document = source.parse()?;
    // Only what is used needs its variables set.
    for unused in ["server", "admin"] {
        document.get_mut().remove(unused);
    }
    if let Some(DeValue::Table(connectors)) = document.get_mut().get_mut("connectors").map(Spanned::get_mut) {
        let ids: Vec<_> = connectors.keys().map(|id| id.get_ref().to_string()).collect();
        let chosen = choose(&ids, wanted).with_context(|| format!("in {}", source.path().display()))?;
        for other in ids.iter().filter(|id| *id != chosen) {
            connectors
                .remove(other.as_str())
                .map(|unused| source.deserialize_value::<ConnectorEntry>(unused))
                .transpose()?;
        }
    }
    let Whole { mut connectors, audit, .. } = read(source, document, other_url, environment)?;
    let Listed { connector, .. } =
        connectors.pop().with_context(|| format!("in {}: {NO_CONNECTOR}", source.path().display()))?;
    Ok(Config { connector, audit, directory: source.directory().to_owned() })
}

pub fn load_whole(source: &TomlFile, other_url: Option<String>, environment: &Environment) -> Result<Whole> {
    let whole = read(source, source.parse()?, other_url, environment)?;
    let connectors = whole.connectors.iter().map(|Listed { connector, .. }| connector);
    let databases = connectors.map(|connector| (format!("the connector {}", connector.id), &*connector.database.url));
    let apart = || {
        ensure!(!whole.connectors.is_empty(), NO_CONNECTOR);
        let buffer = whole.audit.buffer_url().unwrap_or_default();
        for (what, url) in databases.chain([("the audit buffer".to_owned(), buffer)]) {
            whole.admin.ensure_apart_from(&what, url, source.directory()).map_err(anyhow::Error::msg)?;
        }
        Ok(())
    };
    apart().with_context(|| format!("in {}", source.path().display()))?;
    Ok(whole)
}

fn read(
    source: &TomlFile,
    mut document: Spanned<DeTable<'_>>,
    other_url: Option<String>,
    environment: &Environment,
) -> Result<Whole> {
    let mut lines = BTreeMap::new();
    if let Some(DeValue::Table(connectors)) = document.get_mut().get_mut("connectors").map(Spanned::get_mut) {
        for (id, entry) in connectors.iter_mut() {
            if let (DeValue::Table(keys), Some(_)) = (entry.get_mut(), &other_url) {
                keys.remove("url");
            }
            lines.extend(entry.get_ref().get("policy").map(|policy| (id.get_ref().to_string(), source.lines(policy))));
        }
    }
    for (_, value) in document.get_mut().iter_mut() {
        expand(value, environment).map_err(|(span, error)| source.error_at(Some(span), &error.to_string()))?;
    }
    let File { connectors, audit, server, admin } = source.deserialize_from(document)?;
    let connectors = connectors.into_iter().map(|(id, entry)| {
        let lines = lines.remove(&id).unwrap_or_default();
        ConnectorEntry { url: other_url.clone().or(entry.url), ..entry }.into_listed(id, lines, source)
    });
    let connectors: Vec<_> = connectors.collect::<Result<_>>()?;
    // An agent could read every caller's entries there.
    for Listed { connector: Connector { id, database, .. }, .. } in &connectors {
        ensure!(
            audit.buffer_url().is_none_or(|buffer| !is_same_database(buffer, &database.url, source.directory())),
            "{}: the audit buffer and the connector {id} are the same database; give `buffer` one of its own",
            source.path().display()
        );
    }
    Ok(Whole { connectors, server, admin, audit })
}

impl ConnectorEntry {
    fn into_listed(self, id: String, lines: Lines, source: &TomlFile) -> Result<Listed> {
        let Self { url, path, pool_size, pipeline, user_lookup, overview, plugins, policy } = self;
        let (file, base, has_policy) = (source.path().display(), source.directory(), policy.is_some());
        let url = url.with_context(|| {
            format!("{file}: the connector {id} has no `url`; add one, or give --demo or --world DIR")
        })?;
        if plugins.as_ref().is_some_and(Vec::is_empty) {
            bail!(
                "{file}: the connector {id} lists no plugins; name one, or leave `plugins` out for {}",
                builtin::DEFAULT
            );
        }
        ensure!(
            plugins.as_ref().is_none_or(|plugins| plugins.len() <= MAX_PLUGINS),
            "{file}: the connector {id} lists more than {MAX_PLUGINS} plugins; spread them over several connectors"
        );
        let plugins = plugins.into_iter().flatten().map(|PathOrTable(entry)| entry.into_spec(base));
        let connector = Connector {
            plugins: plugins.collect::<Result<_>>().with_context(|| format!("in {file}"))?,
            id,
            database: Settings {
                url,
                directory: base.to_owned(),
                pool_size,
                pipeline,
                user_lookup,
                catalog_cache: cache::catalogs(),
            },
            rules: Rules { lines, ..policy.unwrap_or_default() },
            overview,
        };
        Ok(Listed { connector, path, has_policy })
    }
}

fn choose<'a>(ids: &'a [String], wanted: Option<&str>) -> Result<&'a str> {
    let listed = || excerpt(&ids.join(", "), 1_000);
    match (wanted, ids) {
        (_, []) => bail!(NO_CONNECTOR),
        (None, [only]) => Ok(only),
        (None, _) => bail!("there are several connectors; pick one with --connector: {}", listed()),
        (Some(wanted), _) => match ids.iter().find(|id| *id == wanted) {
            Some(id) => Ok(id),
            None => bail!("there is no connector {wanted:?}; the connectors are: {}", listed()),
        },
    }
}

/// Replaces each `${NAME}` in the strings under `value`.
pub fn expand(
    value: &mut Spanned<DeValue<'_>>,
    environment: &Environment,
) -> Result<(), (Range<usize>, anyhow::Error)> {
    let span = value.span();
    match value.get_mut() {
        DeValue::String(text) => *text = substitute(text, environment).map_err(|error| (span, error))?.into(),
        DeValue::Array(items) => items.iter_mut().try_for_each(|item| expand(item, environment))?,
        DeValue::Table(table) => table.iter_mut().try_for_each(|(_, item)| expand(item, environment))?,
        _ => {}
    }
    Ok(())
}

fn substitute(text: &str, environment: &Environment) -> Result<String> {
    let mut pieces = text.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let (name, rest) =
            piece.split_once('}').filter(|(name, _)| is_name(name)).context("`${` must begin a `${NAME}`")?;
        let value = environment
            .get(name)?
            .with_context(|| format!("{name} is not set; set it in the environment or in .env"))?;
        expanded.extend([value.as_str(), rest]);
    }
    Ok(expanded)
}

impl PluginEntry {
    fn into_spec(self, base: &Path) -> Result<PluginSpec> {
        let Self { path, sha256, grants, prefix, tools, limits, settings } = self;
        let default = builtin::spec(&path, base)?;
        Ok(PluginSpec {
            source: default.source,
            sha256: sha256.map(|pin| pin.parse()).transpose().map_err(|why| anyhow!("the pin of {path}: {why}"))?,
            grants: grants.unwrap_or(default.grants),
            prefix,
            keep: tools,
            time: limits.timeout_ms.map(|ms| Duration::from_millis(ms.get().into())),
            memory_bytes: limits.memory_mib.map(|mib| (mib.get() as usize).saturating_mul(1 << 20)),
            settings: Arc::new(settings.into()),
        })
    }
}

/// Written by hand, since an untagged enum would not say which key is wrong.
struct PathOrTable(PluginEntry);

impl<'de> Deserialize<'de> for PathOrTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = PluginEntry;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a plugin's path, or a table with `path`")
            }

            fn visit_str<E>(self, path: &str) -> Result<PluginEntry, E> {
                Ok(PluginEntry { path: path.to_owned(), ..PluginEntry::default() })
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<PluginEntry, A::Error> {
                PluginEntry::deserialize(MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_any(Either).map(Self)
    }
}
