//! Turns the server's text into cells, changing no digit.

use std::error::Error;

use rowgate_policy::catalog::{Id, TypeKind};
use rowgate_policy::{Catalog, Cell};
use tokio_postgres::types::{FromSql, Type};

use crate::cells::is_exact_in_json;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Boolean,
    Integer,
    Float,
    Json,
    Text,
}

impl Form {
    pub fn of(type_id: Id, catalog: &Catalog) -> Self {
        let builtin = catalog.base_type(type_id).filter(|ty| ty.kind == TypeKind::Builtin);
        match builtin.map(|ty| ty.name.as_str()) {
            Some("bool") => Self::Boolean,
            Some("int2" | "int4" | "int8" | "oid") => Self::Integer,
            Some("float4" | "float8") => Self::Float,
            Some("json" | "jsonb") => Self::Json,
            _ => Self::Text,
        }
    }

    pub fn cell(self, text: Option<&str>) -> Cell {
        let Some(text) = text else { return Cell::Null };
        match self {
            Self::Boolean => Cell::Boolean(text == "t"),
            Self::Integer if text.parse::<i64>().is_ok_and(is_exact_in_json) => Cell::Number(text.to_owned()),
            Self::Float if text.parse::<f64>().is_ok_and(f64::is_finite) => Cell::Number(text.to_owned()),
            Self::Json => Cell::Json(text.to_owned()),
            Self::Integer | Self::Float | Self::Text => Cell::Text(text.to_owned()),
        }
    }
}

pub(crate) fn type_name(type_id: Id, catalog: &Catalog) -> String {
    let Some(ty) = catalog.base_type(type_id) else { return "unknown".to_owned() };
    match ty.element.and_then(|element| catalog.base_type(element)) {
        Some(element) => format!("{}[]", element.name),
        None => ty.name.clone(),
    }
}

/// The types of the fields of a record whose values are all null.
pub(super) struct FieldTypes(pub Vec<Id>);

impl FromSql<'_> for FieldTypes {
    /// A count, and then for each field its type and the length -1, each of four bytes.
    fn from_sql(_: &Type, raw: &[u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        let (words, _) = raw.as_chunks::<4>();
        Ok(Self(words.iter().skip(1).step_by(2).map(|word| Id::from_be_bytes(*word)).collect()))
    }

    fn accepts(ty: &Type) -> bool {
        *ty == Type::RECORD
    }
}

/// The text of a `json` value.
pub(super) struct RawJson<'a>(pub &'a [u8]);

impl<'a> FromSql<'a> for RawJson<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(raw))
    }

    fn accepts(ty: &Type) -> bool {
        *ty == Type::JSON
    }
}
