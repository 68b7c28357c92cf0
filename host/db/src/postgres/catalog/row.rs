//! Reads a row of text into a struct, by the names of its columns.
//!
//! A null is an absent field, and a list or a struct comes as JSON. The server sends rows several
//! times faster than it builds one document of them.

use serde::de::value::MapDeserializer;
use serde::de::{Deserializer, IntoDeserializer, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};
use serde_json::{Error, Result};
use tokio_postgres::SimpleQueryRow;

pub(super) fn read<'a, T: Deserialize<'a>>(row: &'a SimpleQueryRow) -> Result<T> {
    let columns = row.columns().iter().enumerate();
    let fields = columns.filter_map(|(at, column)| Some((column.name(), Field(row.try_get(at).ok()??))));
    T::deserialize(MapDeserializer::new(fields))
}

struct Field<'a>(&'a str);

impl<'de> IntoDeserializer<'de, Error> for Field<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Field<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        serde_json::Deserializer::from_str(self.0).deserialize_any(visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bool(self.0 == "t")
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(self.0)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    /// A variant without a value is a bare word.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        if self.0.starts_with('{') {
            serde_json::Deserializer::from_str(self.0).deserialize_enum(name, variants, visitor)
        } else {
            visitor.visit_enum(self.0.into_deserializer())
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str bytes byte_buf unit unit_struct newtype_struct seq
        tuple tuple_struct map struct identifier
    }
}
