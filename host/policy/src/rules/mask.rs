//! The `mask` of a table's entry, and the key from which pseudonyms are made.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// What an agent gets in place of a column's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase")]
#[serde(expecting = r#"one column's mask: "remove", "pseudonym" or "last4""#)]
pub enum Mask {
    Remove,
    Pseudonym,
    Last4,
}

impl Mask {
    /// Its word in the policy.
    pub fn name(self) -> &'static str {
        match self {
            Self::Remove => "remove",
            Self::Pseudonym => "pseudonym",
            Self::Last4 => "last4",
        }
    }

    /// Whether anything is given in the column's place.
    pub(crate) fn is_disguise(self, has_key: bool) -> bool {
        self == Self::Last4 || (self == Self::Pseudonym && has_key)
    }

    /// What satisfies both. A pseudonym and the last four characters each tell something that the
    /// other hides.
    pub(crate) fn and(self, other: Self) -> Self {
        if self == other { self } else { Self::Remove }
    }
}

/// By column. It is written as a table of them, or as a list of the columns to remove.
#[derive(Debug, Clone, Default)]
pub struct ColumnMasks(pub BTreeMap<String, Mask>);

impl<'de> Deserialize<'de> for ColumnMasks {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListOrTable).map(Self)
    }
}

/// Unlike an untagged enum, it keeps the error and the line of a wrong word.
struct ListOrTable;

impl<'de> Visitor<'de> for ListOrTable {
    type Value = BTreeMap<String, Mask>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a list of columns, or a table such as { email = "pseudonym" }"#)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        let columns = Vec::<String>::deserialize(SeqAccessDeserializer::new(list))?;
        Ok(columns.into_iter().map(|it| (it, Mask::Remove)).collect())
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        BTreeMap::deserialize(MapAccessDeserializer::new(table))
    }
}

/// The secret that keeps an agent from working out the pseudonym of a guess. It reaches a database
/// only as a bound value.
#[derive(Clone)]
pub struct MaskKey(Arc<str>);

impl MaskKey {
    pub const MIN_CHARS: usize = 32;
    /// Stands before the secret, so that a message which quotes any of it can be recognized.
    pub(crate) const LABEL: &str = "rowgate-mask-key:";

    /// Absent unless it has at least [`Self::MIN_CHARS`] characters, all of them visible ASCII,
    /// which every database encodes alike.
    pub fn new(secret: &str) -> Option<Self> {
        (secret.len() >= Self::MIN_CHARS && secret.bytes().all(|byte| byte.is_ascii_graphic()))
            .then(|| Self(format!("{}{secret}:", Self::LABEL).into()))
    }

    pub(crate) fn text(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for MaskKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("MaskKey")
    }
}
