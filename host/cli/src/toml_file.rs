//! Reads a TOML file. An error names its line but never quotes it, since it may hold a password.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use rowgate_files::text;
use rowgate_model::name::excerpt;
use rowgate_policy::{Lines, Rules};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer, ValueDeserializer};

use crate::environment::Environment;

/// A message can repeat a whole key or value.
const MAX_MESSAGE_CHARS: usize = 1_000;
/// Each line is stored under all of its keys. Beneath more than any rule has, the outer line
/// serves.
const MAX_KEYS_BYTES: usize = 512;

pub struct TomlFile {
    path: PathBuf,
    text: String,
}

impl TomlFile {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self {
            text: text::read_file(path)
                .with_context(|| format!("cannot read {}", path.display()))?,
            path: path.to_owned(),
        })
    }

    pub fn embedded(name: &str, text: &str) -> Self {
        Self {
            path: name.into(),
            text: text.to_owned(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What paths in it are relative to.
    pub fn directory(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        self.deserialize_from(self.parse()?)
    }

    pub fn parse(&self) -> Result<Spanned<DeTable<'_>>> {
        let mut document = DeTable::parse(&self.text).map_err(|error| {
            let written = error.span().and_then(|span| self.text.get(span));
            let message = match (error.message(), written) {
                ("duplicate key", Some(key)) => &format!(
                    "`{key}` is already set further up, and TOML takes it only once.\nAdd to that entry, and remove this one."
                ),
                (message, _) => message,
            };
            self.error_at(error.span(), message)
        })?;
        document
            .get_mut()
            .iter_mut()
            .for_each(|(_, value)| dates_to_text(value, &self.text));
        Ok(document)
    }

    /// Replaces each `${NAME}` in the strings under `value`, which is a part of this file.
    pub fn expand(
        &self,
        value: &mut Spanned<DeValue<'_>>,
        environment: &Environment,
    ) -> Result<()> {
        let span = value.span();
        match value.get_mut() {
            DeValue::String(text) => {
                let expanded = environment.expand(text);
                *text = expanded
                    .map_err(|error| self.error_at(Some(span), &error.to_string()))?
                    .into();
            }
            DeValue::Array(items) => items
                .iter_mut()
                .try_for_each(|item| self.expand(item, environment))?,
            DeValue::Table(table) => table
                .iter_mut()
                .try_for_each(|(_, item)| self.expand(item, environment))?,
            _ => {}
        }
        Ok(())
    }

    pub fn deserialize_from<T: DeserializeOwned>(
        &self,
        document: Spanned<DeTable<'_>>,
    ) -> Result<T> {
        T::deserialize(Deserializer::from(document))
            .map_err(|error| self.error_at(error.span(), error.message()))
    }

    pub fn deserialize_value<T: DeserializeOwned>(&self, value: Spanned<DeValue<'_>>) -> Result<T> {
        T::deserialize(ValueDeserializer::from(value))
            .map_err(|error| self.error_at(error.span(), error.message()))
    }

    /// The whole file as the body of a `policy` table, or of one of its roles.
    pub fn rules(&self) -> Result<Rules> {
        let document = self.parse()?;
        let lines = self.lines(&Spanned::new(
            document.span(),
            DeValue::Table(document.get_ref().clone()),
        ));
        Ok(Rules {
            lines,
            ..self.deserialize_from(document)?
        })
    }

    /// The line of each key beneath `root`, and of each string in a list.
    pub fn lines(&self, root: &Spanned<DeValue<'_>>) -> Lines {
        let ends: Vec<_> = self.text.match_indices('\n').map(|(at, _)| at).collect();
        let (mut lines, mut pending) = (
            HashMap::new(),
            vec![(Vec::<String>::new(), root.span(), root)],
        );
        while let Some((keys, span, value)) = pending.pop() {
            let inner = |key: &str| [keys.as_slice(), &[key.to_owned()]].concat();
            let keys_bytes: usize = keys.iter().map(|key| size_of::<String>() + key.len()).sum();
            match value.get_ref() {
                _ if keys_bytes > MAX_KEYS_BYTES => {}
                DeValue::Table(table) => pending.extend(
                    table
                        .iter()
                        .map(|(key, value)| (inner(key.get_ref()), key.span(), value)),
                ),
                DeValue::Array(items) => {
                    pending.extend(items.iter().filter_map(|item| {
                        Some((inner(item.get_ref().as_str()?), item.span(), item))
                    }))
                }
                _ => {}
            }
            lines.insert(keys, 1 + ends.partition_point(|end| *end < span.start));
        }
        Lines::new(self.path.display().to_string(), lines)
    }

    /// The file and the line of the byte at `offset`.
    pub fn place(&self, offset: usize) -> String {
        let line = self
            .text
            .get(..offset)
            .unwrap_or_default()
            .split('\n')
            .count();
        format!("{}:{line}", self.path.display())
    }

    pub fn error_at(&self, span: Option<Range<usize>>, message: &str) -> anyhow::Error {
        let place = self.place(span.map_or(0, |span| span.start));
        anyhow!(
            "{place}: {}",
            excerpt(&without_secrets(message.trim()), MAX_MESSAGE_CHARS)
        )
    }
}

/// Serde repeats a string that is out of place, which can be a secret or a URL with one.
fn without_secrets(message: &str) -> String {
    let cut = |start: &str, end: &str, between: &str| {
        let (before, rest) = message.split_once(start)?;
        Some([before, between, rest.rsplit_once(end)?.1].concat())
    };
    cut(
        "invalid type: string \"",
        "\", expected ",
        "invalid type: string, expected ",
    )
    .or_else(|| cut("://", "@", "://…@"))
    .unwrap_or_else(|| message.to_owned())
}

/// Values go on to plugins as JSON, which has no dates. Each becomes the text that was written.
fn dates_to_text<'a>(value: &mut Spanned<DeValue<'a>>, source: &'a str) {
    let written = source.get(value.span()).unwrap_or_default();
    match value.get_mut() {
        date @ DeValue::Datetime(_) => *date = DeValue::String(written.into()),
        DeValue::Array(items) => items
            .iter_mut()
            .for_each(|item| dates_to_text(item, source)),
        DeValue::Table(table) => table
            .iter_mut()
            .for_each(|(_, item)| dates_to_text(item, source)),
        _ => {}
    }
}
