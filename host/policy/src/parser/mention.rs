//! Finds the whole text of a table's mention in `FROM`, of which the parser gives only the start.

use std::ops::Range;

use pg_query::protobuf::Token as Kind;

use super::token_range::TokenRange;
use super::uses::RelationUse;
use crate::postgres_tokens::Token;

/// Byte ranges within `[TABLE] [ONLY] name [*] [alias] [TABLESAMPLE …]`.
pub(crate) struct Mention {
    /// The keyword, where the statement is `TABLE name`.
    pub table_keyword: Option<Range<usize>>,
    /// With its `ONLY` or `*`.
    pub name: Range<usize>,
    pub sample: Option<Range<usize>>,
}

impl Mention {
    pub fn of(used: &RelationUse, tokens: &[Token], sql: &str) -> Option<Self> {
        let is = |at: usize, kind: Kind| tokens.get(at).is_some_and(|token| token.kind == kind);
        let end_of = |next: usize| {
            tokens
                .get(next.checked_sub(1)?)
                .map(|last| last.start + last.text(sql).len())
        };
        let mut first = token_at(tokens, used.at?)?;
        let mut next = after_name(tokens, first);
        if !used.with_children {
            let bracketed = usize::from(is(first.checked_sub(1)?, Kind::Ascii40));
            first = first
                .checked_sub(1 + bracketed)
                .filter(|only| is(*only, Kind::Only))?;
            next += bracketed;
        } else if is(next, Kind::Ascii42) {
            next += 1;
        }
        let keyword = first
            .checked_sub(1)
            .filter(|before| is(*before, Kind::Table))
            .map(|before| &tokens[before]);
        let sample = match used.sample_method {
            Some(method) => {
                let method = token_at(tokens, method)?;
                let mut after = after_brackets(tokens, after_name(tokens, method))?;
                if is(after, Kind::Repeatable) {
                    after = after_brackets(tokens, after + 1)?;
                }
                Some(tokens.get(method.checked_sub(1)?)?.start..end_of(after)?)
            }
            None => None,
        };
        Some(Self {
            table_keyword: keyword
                .map(|keyword| keyword.start..keyword.start + keyword.text(sql).len()),
            name: tokens[first].start..end_of(next)?,
            sample,
        })
    }
}

/// A function's name and arguments.
pub(crate) struct Invocation {
    pub bytes: Range<usize>,
    /// Whether `LATERAL` stands before it.
    pub is_lateral: bool,
    pub arguments: Vec<Argument>,
    /// Where its alias would end, if it has one and no list of columns follows.
    pub bare_alias_end: Option<usize>,
}

pub(crate) struct Argument {
    /// Where it is passed by name.
    pub name: Option<String>,
    pub value: Range<usize>,
}

impl Invocation {
    pub fn of(start: usize, tokens: &[Token], sql: &str) -> Option<Self> {
        let first = token_at(tokens, start)?;
        let open = after_name(tokens, first);
        let close = after_brackets(tokens, open)? - 1;
        let list = TokenRange {
            source: sql,
            tokens: tokens.get(open + 1..close)?,
        };
        let is = |at: usize, kind| tokens.get(at).is_some_and(|token| token.kind == kind);
        let alias = close + 1 + usize::from(is(close + 1, Kind::As));
        let alias = tokens.get(alias).filter(|_| !is(alias + 1, Kind::Ascii40));
        Some(Self {
            bare_alias_end: alias.map(|it| it.start + it.text(sql).len()),
            bytes: start..tokens[close].start + 1,
            is_lateral: tokens.get(first.checked_sub(1)?)?.kind == Kind::LateralP,
            arguments: list.items().map(Argument::of).collect::<Option<_>>()?,
        })
    }
}

impl Argument {
    fn of(mut item: TokenRange<'_>) -> Option<Self> {
        let name = item
            .after(1)
            .is_at(&["=>", ":="])
            .then(|| item.take(2).take(1).identifier());
        let start = item.tokens.first()?.start;
        Some(Self {
            name,
            value: start..start + item.text().len(),
        })
    }
}

/// The expression of an item of a select list, as the server prints one.
pub(crate) struct PrintedItem<'a> {
    pub end: usize,
    /// Such as `::numeric(5,2)`, where it is a cast to a type with a size. Otherwise it is empty.
    pub sized_cast: &'a str,
}

impl<'a> PrintedItem<'a> {
    pub fn at(start: usize, tokens: &'a [Token], sql: &'a str) -> Option<Self> {
        let mut rest = TokenRange {
            source: sql,
            tokens: tokens.get(token_at(tokens, start)?..)?,
        };
        let mut item = rest.until(&[
            ",", ")", ";", "as", "from", "where", "order", "limit", "union",
        ]);
        let end = start + item.text().len();
        // All else that has operands is printed in brackets.
        let is_case = item.until(&["::"]).is_at(&["case"]);
        let is_sized = !is_case && item.has(&["("]);
        Some(Self {
            end,
            sized_cast: if is_sized { item.text() } else { "" },
        })
    }
}

/// The first `count` parts of the dotted name at `start`, with their dots.
pub(crate) fn leading_parts(tokens: &[Token], start: usize, count: usize) -> Option<Range<usize>> {
    let next = (0..count).fold(token_at(tokens, start)?, |part, _| {
        after_word(tokens, part) + 1
    });
    Some(start..tokens.get(next)?.start)
}

fn token_at(tokens: &[Token], offset: usize) -> Option<usize> {
    tokens
        .binary_search_by_key(&offset, |token| token.start)
        .ok()
}

/// A word may be `U&"…" UESCAPE '!'`.
fn after_word(tokens: &[Token], at: usize) -> usize {
    match tokens.get(at..) {
        Some([word, escape, ..]) if (word.kind, escape.kind) == (Kind::Uident, Kind::Uescape) => {
            at + 3
        }
        _ => at + 1,
    }
}

fn after_name(tokens: &[Token], at: usize) -> usize {
    let mut next = after_word(tokens, at);
    while tokens
        .get(next)
        .is_some_and(|token| token.kind == Kind::Ascii46)
    {
        next = after_word(tokens, next + 1);
    }
    next
}

fn after_brackets(tokens: &[Token], open: usize) -> Option<usize> {
    let mut depth = 0;
    let length = tokens.get(open..)?.iter().position(|token| {
        depth += i32::from(token.kind == Kind::Ascii40) - i32::from(token.kind == Kind::Ascii41);
        depth == 0
    })?;
    Some(open + length + 1)
}
