//! SQL that is stored in the database, parsed once and only when a statement reaches it.

use std::sync::OnceLock;

use pg_query::ParserOptions;
use pg_query::protobuf::Token as Kind;
use serde::{Deserialize, Serialize, Serializer};

use super::tokens::Token;
use super::uses::Uses;
use super::{plpgsql, syntax};
use crate::{Code, Failure, Result};

/// The text of a view, a function body or an expression.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Definition {
    text: String,
    uses: OnceLock<Box<Result<Uses>>>,
}

impl From<String> for Definition {
    fn from(text: String) -> Self {
        Self { text, uses: OnceLock::new() }
    }
}

impl Serialize for Definition {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl Definition {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether a query as the server prints it has `t.*`, which is how it spells a whole row.
    pub(crate) fn has_whole_row(&self) -> bool {
        let is_whole_row =
            |pair: &[Token]| matches!(pair, [dot, star] if (dot.kind, star.kind) == (Kind::Ascii46, Kind::Ascii42));
        syntax::scan(&self.text).map_or(true, |tokens| tokens.windows(2).any(is_whole_row))
    }

    pub(super) fn as_queries(&self) -> Result<&Uses> {
        self.parsed(queries)
    }

    pub(super) fn as_expressions(&self) -> Result<&Uses> {
        self.parsed(|text| fragment(text, ParserOptions::PLPGSQL_EXPR))
    }

    pub(super) fn as_plpgsql(&self) -> Result<&Uses> {
        self.parsed(plpgsql::uses)
    }

    fn parsed(&self, parse: impl FnOnce(&str) -> Result<Uses>) -> Result<&Uses> {
        Result::as_ref(self.uses.get_or_init(|| Box::new(parse(&self.text)))).map_err(Failure::clone)
    }
}

/// Any number of queries, bare or as the server prints a `BEGIN ATOMIC` or `RETURN` body.
pub(super) fn queries(text: &str) -> Result<Uses> {
    let text = text.trim();
    let text = text.strip_prefix("BEGIN ATOMIC").and_then(|body| body.strip_suffix("END")).unwrap_or(text);
    let tokens = syntax::scan(text)?;
    let mut uses = Uses::default();
    for statement in tokens.split(|token| token.kind == Kind::Ascii59) {
        let (Some(first), Some(last)) = (statement.first(), statement.last()) else { continue };
        let (start, mode) = match first.kind {
            Kind::Select | Kind::With | Kind::Values | Kind::Table | Kind::Ascii40 => {
                (first.start, ParserOptions::DEFAULT)
            }
            Kind::Return => (first.end, ParserOptions::PLPGSQL_EXPR),
            _ => return Err(not_a_read(&format!("It runs {}.", first.text(text).to_ascii_uppercase()))),
        };
        uses.absorb(fragment(text.get(start..last.end).unwrap_or_default(), mode)?);
    }
    Ok(uses)
}

pub(super) fn fragment(text: &str, mode: ParserOptions) -> Result<Uses> {
    syntax::uses(text, &syntax::scan(text)?, mode)
}

/// Why stored SQL cannot pass. Whatever reached it supplies the hint.
pub(super) fn not_a_read(reason: &str) -> Failure {
    Failure::new(Code::FunctionDenied, reason)
}
