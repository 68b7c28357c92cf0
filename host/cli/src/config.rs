//! Reads `host.toml`.

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use rowgate_audit::AuditSettings;
use rowgate_db::Settings;
use rowgate_gateway::{Connector, PluginSpec};
use rowgate_policy::{Grants, Lines, Rules};
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Spanned;
use toml::de::DeValue;

use crate::builtin;
use crate::environment::Environment;
use crate::toml_file::TomlFile;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    connectors: BTreeMap<String, ConnectorEntry>,
    #[serde(default)]
    audit: AuditSettings,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConnectorEntry {
    url: Option<String>,
    pool_size: Option<NonZeroUsize>,
    pipeline: Option<bool>,
    user_lookup: Option<String>,
    overview: Option<String>,
    plugins: Option<Vec<PathOrTable>>,
    #[serde(default)]
    policy: Rules,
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

/// With the connector called `wanted`, or the only one. Given an `other_url`, its own is not read.
pub fn load(
    source: &TomlFile,
    wanted: Option<&str>,
    other_url: Option<String>,
    environment: &Environment,
) -> Result<Config> {
    let path = source.path();
    let expand = |value: &mut Spanned<DeValue<'_>>| {
        expand(value, environment).map_err(|(span, error)| source.error_at(Some(span), &error.to_string()))
    };
    let mut document = source.parse()?;

    // Only the chosen connector needs its variables set.
    let (mut chosen, mut lines) = (None, Lines::default());
    if let Some(DeValue::Table(connectors)) = document.get_mut().get_mut("connectors").map(Spanned::get_mut) {
        let ids: Vec<_> = connectors.keys().map(|id| id.get_ref().to_string()).collect();
        let id = choose(&ids, wanted).with_context(|| format!("in {}", path.display()))?;
        if let Some(entry) = connectors.get_mut(id) {
            if let (DeValue::Table(keys), Some(_)) = (entry.get_mut(), &other_url) {
                keys.remove("url");
            }
            expand(entry)?;
            lines = entry.get_ref().get("policy").map(|policy| source.lines(policy)).unwrap_or_default();
        }
        chosen = Some(id.to_owned());
    }
    document.get_mut().get_mut("audit").map(expand).transpose()?;
    let mut file: File = source.deserialize_from(document)?;
    let (id, entry) = chosen.and_then(|id| file.connectors.remove_entry(&id)).context("the config has no connector")?;

    let ConnectorEntry { url, pool_size, pipeline, user_lookup, overview, plugins, policy } = entry;
    let url = other_url.or(url).with_context(|| {
        format!("{}: the connector {id} has no `url`; add one, or give --demo or --world DIR", path.display())
    })?;
    if plugins.as_ref().is_some_and(Vec::is_empty) {
        bail!(
            "{}: the connector {id} lists no plugins; name one, or leave `plugins` out for {}",
            path.display(),
            builtin::DEFAULT
        );
    }
    let base = path.parent().unwrap_or(Path::new(""));
    let plugins = plugins.into_iter().flatten().map(|PathOrTable(entry)| entry.into_spec(base));
    let connector = Connector {
        plugins: plugins.collect::<Result<_>>().with_context(|| format!("in {}", path.display()))?,
        id,
        database: Settings { url, directory: base.to_owned(), pool_size, pipeline, user_lookup },
        rules: Rules { lines, ..policy },
        overview,
    };
    Ok(Config { connector, audit: file.audit, directory: base.to_owned() })
}

fn choose<'a>(ids: &'a [String], wanted: Option<&str>) -> Result<&'a str> {
    match (wanted, ids) {
        (_, []) => bail!("there is no connector; add one as [connectors.app], with a url"),
        (None, [only]) => Ok(only),
        (None, _) => bail!("there are several connectors; pick one with --connector: {}", ids.join(", ")),
        (Some(wanted), _) => match ids.iter().find(|id| *id == wanted) {
            Some(id) => Ok(id),
            None => bail!("there is no connector {wanted:?}; the connectors are: {}", ids.join(", ")),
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
