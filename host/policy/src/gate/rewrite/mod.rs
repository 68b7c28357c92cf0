//! Rewrites a statement that reads a table with masked columns or filtered rows.
//!
//! Each mention of such a table becomes a subquery of its visible columns and rows, under the same
//! name. A masked column is then absent by construction, whether the statement would reach it by
//! name, by `*`, by a whole row or by position, and a disguised one has only its disguise. A view
//! over filtered rows is replaced by its own query, rewritten in turn, and so is a function
//! ([`inline`]). A view that needs a [`fence`] becomes a subquery too.

mod grouping;
mod subquery;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use pg_query::ParserOptions;
use rowgate_model::catalog::{Id, Object, Relation, Routine};
use rowgate_model::{Cell, Code, Failure, Result};

use super::fence;
use super::inline::{self, Replacement};
use super::review::{Cuts, Passed};
use super::statement::Statement;
use crate::Actor;
use crate::filter::ROWS;
use crate::parser::mention::{Invocation, leading_parts};
use crate::parser::refusals::cannot_rewrite;
use crate::parser::syntax::{self, with_room};
use crate::parser::uses::{Call, FromCall, RelationUse, Uses};
use crate::parser::walk;
use crate::postgres_tokens::Token;
use crate::splice::{Positions, Splices};

pub(crate) const MAX_REWRITTEN_BYTES: usize = 2_000_000;
/// A parse tree takes about 2 kB for each token, and a list of short columns has one in every few
/// bytes. This is as many as an agent's own statement can have, so the second parse is bounded like
/// the first.
const MAX_REWRITTEN_TOKENS: usize = 100_000;

/// A function that calls itself would be inlined without end.
const MAX_INLINED_DEPTH: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Rewritten {
    pub sql: String,
    pub positions: Positions,
    /// The masked columns of the tables and the functions that the statement itself names.
    pub masked: BTreeSet<String>,
}

/// Absent where the statement can run as it is.
pub(super) fn rewrite(
    actor: &Actor,
    statement: &Statement<'_>,
    passed: &Passed,
    params: &mut Vec<Cell>,
) -> Result<Option<Rewritten>> {
    let mut rewriter = Rewriter {
        actor,
        needs_fences: passed.needs_fences,
        depth: 0,
        params,
        filters: HashMap::new(),
        key: None,
        keeps_values: true,
        written_bytes: 0,
        subqueries: 0,
    };
    let source = Source {
        sql: statement.source,
        tokens: &statement.tokens,
        uses: &statement.uses,
        path: actor.search_path(),
        is_view: false,
        names_masked: false,
        cuts: &passed.cuts,
    };
    let restricted = rewriter.restricted(&source);
    if restricted.is_empty()
        && rewriter.fenced_calls(&source).is_empty()
        && rewriter.inlined_calls(&source).is_empty()
        && passed.cuts.members.is_empty()
    {
        return Ok(None);
    }
    let (sql, positions) = rewriter.spliced(&source, statement.span.clone())?;
    rewriter.verify(&sql)?;
    let masked = restricted
        .iter()
        .flat_map(|(_, table)| actor.policy.table(table).removed())
        .map(str::to_owned);
    Ok(Some(Rewritten {
        sql,
        positions,
        masked: masked.chain(passed.cut_off.iter().cloned()).collect(),
    }))
}

/// An agent's statement, or the query of a view or a function.
struct Source<'s> {
    sql: &'s str,
    tokens: &'s [Token],
    uses: &'s Uses,
    path: &'s [String],
    is_view: bool,
    /// Whether it may name masked columns, and so needs nulls in their place.
    names_masked: bool,
    cuts: &'s Cuts,
}

struct Rewriter<'a> {
    actor: &'a Actor,
    needs_fences: bool,
    /// The statement's own, to which those of row scopes are added.
    params: &'a mut Vec<Cell>,
    filters: HashMap<Id, Option<String>>,
    /// The placeholder of the pseudonyms' key, once that is bound.
    key: Option<String>,
    /// Whether the stored query that is being written out may pass a disguised column on.
    keeps_values: bool,
    written_bytes: usize,
    /// How many functions enclose the one that is being inlined.
    depth: usize,
    /// How many of them read a restricted table itself, with those that look up the parents of its
    /// rows.
    subqueries: usize,
}

impl<'a> Rewriter<'a> {
    fn restricted<'s>(&self, source: &Source<'s>) -> Vec<(&'s RelationUse, &'a Relation)> {
        let policy = &*self.actor.policy;
        let resolved = |used: &'s RelationUse| {
            Some((
                used,
                policy.catalog.relations.resolve(&used.name, source.path)?,
            ))
        };
        source
            .uses
            .relations
            .iter()
            .filter_map(resolved)
            .filter(|(_, table)| policy.table(table).is_restricted() || self.is_fenced(table))
            .collect()
    }

    fn is_fenced(&self, relation: &Relation) -> bool {
        self.needs_fences && fence::is_merged_view(relation)
    }

    fn fenced_calls<'s>(&self, source: &Source<'s>) -> Vec<&'s FromCall> {
        let is_fenced = |call: &&FromCall| {
            source.cuts.columns.contains_key(&call.at)
                || (self.needs_fences && fence::is_merged_call(self.actor, call))
        };
        source.uses.from_calls.iter().filter(is_fenced).collect()
    }

    fn inlined_calls<'s>(&self, source: &Source<'s>) -> Vec<(&'s Call, &'a Routine)> {
        inline::calls(self.actor, source.uses, source.path)
    }

    fn inline(
        &mut self,
        source: &Source<'_>,
        at: usize,
        routine: &Routine,
        splices: &mut Splices,
    ) -> Result<()> {
        if self.depth == MAX_INLINED_DEPTH {
            let reason = format!(
                "Functions over filtered rows call each other more than {MAX_INLINED_DEPTH} deep."
            );
            return Err(Failure::blocked(
                Code::FunctionDenied,
                reason,
                "Query the tables directly.",
            ));
        }
        let kept = source.cuts.columns.get(&at);
        let has_disguise = kept.into_iter().flatten().any(|(_, mask)| mask.is_some());
        let outer = std::mem::replace(&mut self.keeps_values, has_disguise);
        self.depth += 1;
        let query = self.stored(
            &inline::query(self.actor, routine)?,
            self.actor.search_path(),
            true,
        )?;
        self.depth -= 1;
        self.keeps_values = outer;
        self.replacement(source, at, routine)?
            .splice_query(&query, splices)
    }

    fn replacement<'s>(
        &mut self,
        source: &Source<'s>,
        at: usize,
        routine: &'s Routine,
    ) -> Result<Replacement<'s>>
    where
        'a: 's,
    {
        let kept = source.cuts.columns.get(&at);
        Ok(Replacement {
            actor: self.actor,
            routine,
            invocation: Invocation::of(at, source.tokens, source.sql).ok_or_else(cannot_rewrite)?,
            from: source.uses.from_calls.iter().find(|from| from.at == at),
            is_other_source: source.uses.calls_in_from.contains(&at),
            names_output: source.uses.named_outputs.contains(&at),
            kept,
            cut: kept.map(|kept| self.cut(kept)),
            members: source.cuts.members.get(&at).map(|(_, members)| members),
        })
    }

    fn spliced(&mut self, source: &Source<'_>, kept: Range<usize>) -> Result<(String, Positions)> {
        let (restricted, mut splices) = (self.restricted(source), Splices::default());
        // Any condition around a view may be moved into its own query, which comes first.
        let selects = source
            .uses
            .conditions
            .iter()
            .skip(usize::from(source.is_view));
        let conditions: HashMap<_, _> = selects
            .flat_map(|select| select.tables.iter().map(move |at| (Some(*at), select)))
            .collect();
        for (used, table) in &restricted {
            let closing = self.closing(used, table, conditions.get(&used.at).copied());
            self.replace_mention(source, (used, table), closing, &mut splices)?;
        }
        let mut replaced = HashSet::new();
        for (call, routine) in self.inlined_calls(source) {
            let at = call.at.ok_or_else(cannot_rewrite)?;
            self.inline(source, at, routine, &mut splices)?;
            replaced.insert(at);
        }
        for (at, (id, _)) in &source.cuts.members {
            let routine = self.actor.policy.catalog.routines.get(*id);
            if replaced.insert(*at) {
                self.replacement(source, *at, routine.ok_or_else(cannot_rewrite)?)?
                    .splice_call(&mut splices)?;
            }
        }
        for call in self
            .fenced_calls(source)
            .iter()
            .filter(|it| !replaced.contains(&it.at))
        {
            fence::around(
                call,
                source
                    .cuts
                    .columns
                    .get(&call.at)
                    .map(|kept| self.cut(kept))
                    .as_deref(),
                source.tokens,
                source.sql,
                &mut splices,
            )?;
        }
        // A subquery has no schema, so `public.tickets.id` must become `tickets.id`.
        let unaliased: BTreeSet<_> = restricted
            .iter()
            .filter(|(used, _)| used.alias.is_none())
            .map(|(_, table)| (table.schema(), table.name()))
            .collect();
        for column in source
            .uses
            .qualified
            .iter()
            .filter(|c| unaliased.contains(&(&*c.schema, &*c.table)))
        {
            splices.replace(
                leading_parts(source.tokens, column.at, column.extra_parts)
                    .ok_or_else(cannot_rewrite)?,
                String::new(),
            );
        }
        self.widen_groupings(source, &restricted, &mut splices)?;
        splices.apply(source.sql, kept).ok_or_else(cannot_rewrite)
    }

    /// The query of a view or a function, rewritten.
    fn stored(&mut self, sql: &str, path: &[String], names_masked: bool) -> Result<String> {
        let tokens = syntax::scan(sql)?;
        let uses = walk::uses(sql, &tokens, ParserOptions::DEFAULT)?;
        let source = Source {
            sql,
            tokens: &tokens,
            uses: &uses,
            path,
            is_view: true,
            names_masked,
            cuts: &Cuts::default(),
        };
        self.count(sql.len())?;
        Ok(with_room(|| self.spliced(&source, 0..sql.len()))?.0)
    }

    fn count(&mut self, bytes: usize) -> Result<()> {
        self.written_bytes += bytes;
        if self.written_bytes > MAX_REWRITTEN_BYTES {
            Err(too_many_rewrites())
        } else {
            Ok(())
        }
    }

    /// Parses the result, in which only the subqueries that were written may read a restricted
    /// table.
    fn verify(&self, sql: &str) -> Result<()> {
        let tokens = syntax::scan(sql).map_err(|_| cannot_rewrite())?;
        if tokens.len() > MAX_REWRITTEN_TOKENS {
            return Err(grown_past(&format!("{MAX_REWRITTEN_TOKENS} tokens")));
        }
        let uses = walk::uses(sql, &tokens, ParserOptions::DEFAULT).map_err(|failure| {
            if failure.blocked || failure.code == Code::LimitExceeded {
                failure
            } else {
                cannot_rewrite()
            }
        })?;
        let source = Source {
            sql,
            tokens: &tokens,
            uses: &uses,
            path: self.actor.search_path(),
            is_view: false,
            names_masked: false,
            cuts: &Cuts::default(),
        };
        let restricted = self.restricted(&source);
        let is_ours = |used: &RelationUse| {
            used.name.schema.is_some()
                && used
                    .alias
                    .as_ref()
                    .is_some_and(|alias| alias.starts_with(ROWS))
        };
        let sound = restricted.len() == self.subqueries
            && restricted.iter().all(|(used, _)| is_ours(used))
            && self.inlined_calls(&source).is_empty();
        if sound { Ok(()) } else { Err(cannot_rewrite()) }
    }
}

pub(crate) fn too_many_rewrites() -> Failure {
    grown_past(&format!("{} MB", MAX_REWRITTEN_BYTES / 1_000_000))
}

fn grown_past(limit: &str) -> Failure {
    let reason = format!(
        "The statement names restricted tables too often: with their masks and filters, it passes {limit}."
    );
    Failure::blocked(
        Code::LimitExceeded,
        reason,
        "Read each of them once, in a WITH clause.",
    )
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rowgate_model::catalog::{Attribute, Relation, Snapshot};
    use rowgate_model::{Code, Identity, Role};
    use serde_json::json;

    use crate::{Actor, Policies};

    /// Its table `wide` has 1,000 columns beside the masked one, so each mention takes 2,000 tokens
    /// and 8 kB.
    fn actor() -> Actor {
        let columns = (0..=1_000)
            .map(|n| Attribute {
                name: format!("c{n}"),
                ..Attribute::default()
            })
            .collect();
        let wide = Relation {
            id: 1,
            schema: "public".into(),
            name: "wide".into(),
            columns,
            ..Relation::default()
        };
        let empty = Snapshot::without_roles("17".into(), "app".into(), vec!["public".into()]);
        let catalog = Arc::new(rowgate_model::Catalog::new(
            crate::testing::POSTGRES,
            Snapshot {
                relations: vec![wide],
                ..empty
            },
        ));
        let rules = serde_json::from_value(json!({"tables": {"wide": {"mask": ["c0"]}}})).unwrap();
        let policy = Policies::resolve(Arc::new(rules), catalog)
            .unwrap()
            .of(&Role::Writer)
            .unwrap();
        Actor::new(policy, &Identity::default()).unwrap()
    }

    #[test]
    fn a_rewritten_statement_is_limited_by_its_tokens_too() {
        let approve = |mentions| {
            actor().approve_sql(
                &format!("select from {}", vec!["wide"; mentions].join(", ")),
                None,
            )
        };
        assert_eq!(approve(45).err(), None);
        let failure = approve(55).err().unwrap();
        assert_eq!(failure.code, Code::LimitExceeded);
        assert!(failure.reason.ends_with("100000 tokens."), "{failure}");
    }
}
