//! Writes the subquery that stands in for a restricted table: its columns, its rows and their order.

use rowgate_model::Result;
use rowgate_model::catalog::{Attribute, Object, Relation};
use rowgate_model::name::quote;

use super::{Rewriter, Source};
use crate::Mask;
use crate::filter::ROWS;
use crate::gate::review::Cut;
use crate::parser::mention::Mention;
use crate::parser::refusals::cannot_rewrite;
use crate::parser::uses::{Conditions, RelationUse};
use crate::resolved::is_wide;
use crate::splice::Splices;

/// How many of the conditions around a subquery are repeated inside it.
const MAX_COPIES: usize = 8;

impl Rewriter<'_> {
    pub(super) fn replace_mention(
        &mut self,
        source: &Source<'_>,
        (used, table): (&RelationUse, &Relation),
        closing: String,
        splices: &mut Splices,
    ) -> Result<()> {
        let mention = Mention::of(used, source.tokens, source.sql).ok_or_else(cannot_rewrite)?;
        // The list of a stored alias counts every column.
        let with_masked = source.names_masked || (source.is_view && used.renames_columns);
        let columns = self.actor.columns_in_place(table, with_masked).into_iter();
        let columns = Vec::from_iter(columns.map(|column| self.column(source, table, column)));
        let opening = format!(
            " (select {} from {} {ROWS} ",
            columns.join(", "),
            self.rows(used, table)?
        );
        let name = if used.alias.is_none() {
            quote(&table.name) + " "
        } else {
            String::new()
        };
        self.count(opening.len() + closing.len())?;

        if let Some(keyword) = mention.table_keyword {
            splices.replace(keyword, " select * from".to_owned());
        }
        match mention.sample {
            None => splices.replace(mention.name, opening + &closing + &name),
            // The sample belongs inside, and the alias that stands before it outside.
            Some(sample) => {
                let alias = source
                    .sql
                    .get(mention.name.end..sample.start)
                    .ok_or_else(cannot_rewrite)?;
                splices.replace(mention.name.start..sample.start, opening);
                splices.insert(sample.end, closing + &name + alias);
            }
        }
        Ok(())
    }

    /// An item of the select list in the subquery for `table`.
    fn column(&mut self, source: &Source<'_>, table: &Relation, column: &Attribute) -> String {
        let (actor, name) = (self.actor, quote(&column.name));
        let policy = actor.policy.table(table);
        let is_granted = || actor.is_granted("SELECT", table, Some(&column.name));
        match policy.disguise(&column.name) {
            Some(disguise) if !source.is_view => self.disguised(column, disguise.mask),
            // A stored query needs the column's own type. What comes of it is disguised or removed
            // further out, as it is for a view or a function that is not written out.
            Some(_) if source.names_masked && self.keeps_values && is_granted() => name,
            _ if policy.masks(&column.name) => format!("(null::{}).{name}", table.full_name()),
            _ => name,
        }
    }

    /// The select list that keeps these columns of a function's result.
    pub(super) fn cut(&mut self, kept: &Cut) -> String {
        let item = |(name, mask): &(String, Option<Mask>)| {
            let column = Attribute {
                name: name.clone(),
                ..Attribute::default()
            };
            mask.map_or_else(|| quote(name), |mask| self.disguised(&column, mask))
        };
        Vec::from_iter(kept.iter().map(item)).join(", ")
    }

    fn disguised(&mut self, column: &Attribute, mask: Mask) -> String {
        self.actor.disguised(column, mask, |key| {
            let bind = || {
                self.params.push(key);
                format!("${}", self.params.len())
            };
            self.key.get_or_insert_with(bind).clone()
        })
    }

    /// What follows the table in its subquery.
    pub(super) fn closing(
        &mut self,
        used: &RelationUse,
        table: &Relation,
        around: Option<&Conditions>,
    ) -> String {
        let (actor, name) = (self.actor, used.alias.as_ref().unwrap_or(&table.name));
        let key = actor.policy.table(table).key(table).map(|key| {
            key.iter()
                .map(|part| quote(part))
                .collect::<Vec<_>>()
                .join(", ")
        });
        // A whole index of one column is only scanned for a condition on it, or in place of the
        // table, which the driver rules out where that column is disguised.
        let reveals_order = actor.masked_indexes(table).any(is_wide);
        // Rows that come in the order of an index on a masked column would reveal how its values
        // sort.
        let order = if reveals_order {
            format!(" order by {}", key.as_deref().unwrap_or("ctid"))
        } else {
            String::new()
        };
        let fence = self.is_fenced(table).then_some("true");
        let filter = self.filter(table).as_deref().or(fence);
        let Some(filter) = filter else {
            return order + ") ";
        };

        // Under an alias that renames the columns, a name in a condition may mean another column
        // than it does in the table.
        let around = around.filter(|_| !used.renames_columns);
        let is_simple = |column: &str| {
            table
                .column(column)
                .map(|column| column.value_type.is_simple())
        };
        let cannot_fail = |columns: &Vec<String>| {
            columns
                .iter()
                // A name that is not a column but equals the table's own stands for the whole row.
                .all(|column| is_simple(column).unwrap_or(column != name))
        };
        if around
            .and_then(|around| around.only_compared.as_ref())
            .is_some_and(cannot_fail)
        {
            return format!(" where {filter}{order}) ");
        }
        // The planner moves no condition past an OFFSET. Those that cannot fail are copied in, for
        // an index to serve.
        let copies = around
            .into_iter()
            .flat_map(|around| &around.required)
            .filter(|each| {
                each.table
                    .as_ref()
                    .is_none_or(|qualifier| qualifier == name)
                    && is_simple(&each.column) == Some(true)
                    && !actor.policy.table(table).masks(&each.column)
            });
        let copies = copies
            .take(MAX_COPIES)
            .map(|each| format!(" and {}{}{}", each.before, quote(&each.column), each.after));
        format!(
            " where {filter}{}{order} offset 0) ",
            copies.collect::<String>()
        )
    }

    fn filter(&mut self, table: &Relation) -> &Option<String> {
        self.filters.entry(table.id).or_insert_with(|| {
            self.actor.row_filter_as(table, ROWS, &mut |_, value| {
                self.params.push(value);
                format!("${}", self.params.len())
            })
        })
    }

    /// What the subquery for `table` selects from.
    fn rows(&mut self, used: &RelationUse, table: &Relation) -> Result<String> {
        let Some(sql) = self.actor.policy.query_of(table) else {
            self.subqueries += 1 + self
                .actor
                .policy
                .table(table)
                .followed
                .iter()
                .map(|scope| scope.lookups)
                .sum::<usize>();
            return Ok(format!(
                "{}{}",
                if used.with_children { "" } else { "only " },
                table.full_name()
            ));
        };
        let names_masked = self.actor.policy.names_masked(table);
        Ok(format!(
            "({})",
            self.stored(sql, &["pg_catalog".to_owned()], names_masked)?
        ))
    }
}
