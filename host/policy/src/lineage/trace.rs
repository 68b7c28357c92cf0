//! Follows masked columns through one query. It errs towards finding them.

use rowgate_model::catalog::Relation;
use rowgate_model::name::Name;

use super::columns::{Column, Columns, Kind, Value};
use super::query::{Body, Cte, Expr, Item, Join, Query, Rows, Select, Source};
use super::scope::{InScope, Scope};
use super::skipping::{self, FallibleItems, ItemFacts};
use super::{Flow, Obstacle, Subject, Survey};
use crate::footprint::Path;

/// Recursive queries within each other multiply the rounds that it takes to follow them.
const MAX_STEPS: usize = 100_000;

pub(super) struct Tracer<'s, 'a> {
    pub survey: &'s mut Survey<'a>,
    pub path: Path,
    /// Absent in a function. That works out all of its columns, where a view can skip those that
    /// nobody reads.
    pub view: Option<&'s Relation>,
    pub scope: Scope<'a>,
    /// Whether the query is one expression, so that a row which stands alone in it is its result.
    pub spreads_row: bool,
    ctes: Vec<(String, Columns)>,
    steps: usize,
    /// How many queries enclose what is being followed.
    depth: usize,
    pub obstacle: Option<Obstacle>,
    /// Whether anything was worked out from a masked value, so that an error could quote it.
    pub computes: bool,
    fallible: Option<Obstacle>,
    pub fallible_items: FallibleItems,
    /// Of the item of a select list that is being followed.
    pub item: ItemFacts,
    /// Whether a function that it calls hands it a masked value.
    pub is_fed_by_call: bool,
    /// Whether it has read anything but tables. A column of that is worked out only where it is used.
    pub has_computed_source: bool,
    pub has_unparsed_json: bool,
}

impl<'s, 'a> Tracer<'s, 'a> {
    pub fn new(survey: &'s mut Survey<'a>, path: Path, view: Option<&'s Relation>) -> Self {
        Self {
            survey,
            path,
            view,
            scope: Scope::default(),
            spreads_row: false,
            ctes: Vec::new(),
            steps: 0,
            depth: 0,
            obstacle: None,
            computes: false,
            fallible: None,
            fallible_items: FallibleItems::default(),
            item: ItemFacts::default(),
            is_fed_by_call: false,
            has_computed_source: false,
            has_unparsed_json: false,
        }
    }

    pub fn finish(self, columns: Columns) -> Flow {
        // Nulls can stand in for the columns that a function reads itself, but not for those.
        let is_fed = self.view.is_none() && self.is_fed_by_call;
        Flow {
            columns,
            obstacle: self.obstacle.or(self.fallible.clone().filter(|_| is_fed)),
            computes: self.computes,
            has_unparsed_json: self.has_unparsed_json,
            fallible: self.fallible,
            ..Flow::default()
        }
    }

    /// Notes that the server works out these columns, whether or not anyone reads them.
    pub fn work_out(&mut self, columns: &Columns) {
        if let Value::Masked {
            kind: Kind::Fallible,
            column,
            ..
        } = columns.whole()
        {
            self.fallible
                .get_or_insert(Obstacle::Uses("could fail for some values of", column));
        }
    }

    /// Notes a use of `value` that no cut to the result could hide, if it is masked.
    pub fn refuse(&mut self, usage: &'static str, value: Value) {
        if let Value::Masked { column, .. } = value {
            self.obstacle.get_or_insert(Obstacle::Uses(usage, column));
        }
    }

    pub fn query(&mut self, query: &Query) -> Columns {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            self.obstacle = Some(Obstacle::Unfollowed("it is too intricate".into()));
            return Columns::default();
        }
        let (sources, ctes) = (self.scope.sources.len(), self.ctes.len());
        self.depth += 1;
        let columns = super::with_room(|| {
            self.define(&query.ctes);
            match &query.body {
                Body::Select(select) => self.select(select),
                Body::Set {
                    arms,
                    compares_rows,
                } => self.set(arms, *compares_rows),
            }
        });
        self.keys("sorts by", &query.order, &columns);
        self.condition("filters by", &query.limit);
        self.depth -= 1;
        self.scope.sources.truncate(sources);
        self.ctes.truncate(ctes);
        columns
    }

    fn define(&mut self, ctes: &[Cte]) {
        if !ctes.iter().any(|cte| cte.is_recursive) {
            for cte in ctes {
                let columns = self.cte(cte);
                self.ctes.push((cte.name.clone(), columns));
            }
            return;
        }
        let first = self.ctes.len();
        self.ctes.extend(
            ctes.iter()
                .map(|cte| (cte.name.clone(), Columns::default())),
        );
        // A masked value moves on by at least one column in each round.
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) && self.steps <= MAX_STEPS {
            for (at, cte) in ctes.iter().enumerate() {
                let columns = self.cte(cte);
                has_changed |= columns != self.ctes[first + at].1;
                self.ctes[first + at].1 = columns;
            }
        }
    }

    fn cte(&mut self, cte: &Cte) -> Columns {
        let mut columns = self.query(&cte.query).renamed(&cte.columns);
        if cte.is_searched {
            self.refuse("sorts by", columns.whole());
            columns.append(Columns::unknown(Value::Open));
        }
        columns
    }

    fn set(&mut self, arms: &[Query], compares_rows: bool) -> Columns {
        let arms = Vec::from_iter(arms.iter().map(|arm| self.query(arm)));
        if compares_rows {
            arms.iter()
                .for_each(|arm| self.refuse("groups by", arm.whole()));
        }
        arms.into_iter()
            .reduce(|above, below| above.stacked(&below))
            .unwrap_or_default()
    }

    /// Leaves its sources in scope, for `ORDER BY`.
    fn select(&mut self, select: &Select) -> Columns {
        let (mut all, mut columns) = (Columns::default(), Columns::default());
        for source in &select.sources {
            all.append(self.source(source));
        }
        for item in &select.items {
            columns.append(self.item(item, &all));
        }
        if let [Item::Value(_, only)] = select.items.as_slice()
            && self.spreads_row
            && self.depth == 1
        {
            let row = self.scope.row_named_by(only);
            columns = row.filter(|row| row.count() != Some(1)).unwrap_or(columns);
        }
        // Except on Postgres, a condition may use the names of the result's columns.
        if !self.survey.catalog.engine.is_postgres() {
            self.scope.sources.push(InScope {
                alias: None,
                columns: columns.clone(),
                is_renamed: false,
                table: None,
            });
        }
        self.condition("filters by", &select.filter);
        self.condition("filters by", &select.having);
        self.keys("groups by", &select.groups, &columns);
        if select.is_distinct {
            self.refuse("groups by", columns.whole());
        }
        columns
    }

    /// `all` is what its select's sources have.
    fn item(&mut self, item: &Item, all: &Columns) -> Columns {
        let (around, before) = (std::mem::take(&mut self.item), self.fallible.clone());
        let (mut columns, expr) = match item {
            Item::Star(None) => (all.clone(), None),
            Item::Star(Some(alias)) => {
                let row = self.scope.row(alias);
                (row.unwrap_or_else(|| all.clone().scattered()), None)
            }
            Item::Value(name, value) => {
                (Columns::one(name.clone(), self.value(value)), Some(value))
            }
            Item::Fields(row) => (Columns::unknown(self.value(row)), Some(row)),
        };
        let facts = std::mem::replace(&mut self.item, around);
        self.item.may_be_volatile |= facts.may_be_volatile;
        let value = columns.whole();
        if value.is_fallible() {
            if let Some(computed) = expr.filter(|expr| !expr.is_name()) {
                self.fallible_items.add(computed, &facts);
            }
            self.work_out(&columns);
        }
        // What is skipped takes its subqueries with it, and whoever reads it must know of them.
        if let Some(view) = self.view.filter(|_| self.depth == 1)
            && value.is_masked()
            && self.fallible != before
            && !self.fallible_items.has_fixed
            && skipping::is_skipped(&facts, view, self.survey.catalog)
        {
            self.fallible = before;
            columns = columns.into_fallible();
        }
        columns
    }

    /// A key may also be a column of the `result`, by its name or its number.
    fn keys(&mut self, usage: &'static str, keys: &[Expr], result: &Columns) {
        for key in keys {
            self.condition(usage, key);
            let numbered = key.position.and_then(|number| number.checked_sub(1));
            self.refuse(
                usage,
                numbered.map(|place| result.at(place)).unwrap_or_default(),
            );
            for name in key.names.iter().filter(|parts| parts.len() == 1).flatten() {
                self.refuse(usage, result.named(name).unwrap_or_default());
            }
        }
    }

    pub fn condition(&mut self, usage: &'static str, condition: &Expr) {
        // Its own usage says more than what `value` may find.
        let earlier = self.obstacle.take();
        let value = self.value(condition);
        let inner = std::mem::replace(&mut self.obstacle, earlier);
        self.refuse(usage, value);
        self.obstacle = self.obstacle.take().or(inner);
    }

    /// Brings it into scope.
    fn source(&mut self, source: &Source) -> Columns {
        let relations = match &source.rows {
            Rows::Named(name) if self.cte_named(name).is_none() => {
                self.path.relations(self.survey.catalog, name)
            }
            _ => Vec::new(),
        };
        let table = relations.first().copied().filter(|_| relations.len() == 1);
        self.has_computed_source |= match &source.rows {
            Rows::Named(_) => !self.ctes.is_empty() || relations.iter().any(|it| !it.is_table()),
            rows => !matches!(rows, Rows::Join(_)),
        };
        if let (Rows::Named(_), Some(view)) = (&source.rows, self.view) {
            self.item.may_be_volatile |= !table.is_some_and(|it| skipping::is_bare(it, view));
        }
        let (own_name, columns) = match &source.rows {
            Rows::Named(name) => (Some(&name.name), self.named(name)),
            Rows::Query(query) => (None, self.query(query)),
            Rows::Call(call) => {
                let (arguments, flow) = self.call(call);
                self.refuse("joins by", Value::any(arguments).unwrap_or_default());
                self.obstacle = self.obstacle.take().or(flow.obstacle);
                (Some(&call.name.name), flow.columns)
            }
            Rows::Made(values) => {
                self.condition("joins by", values);
                (None, Columns::unknown(Value::Open))
            }
            Rows::Join(join) => (None, super::with_room(|| self.join(join))),
        };
        let columns = columns.renamed(&source.columns);
        self.scope.sources.push(InScope {
            alias: source.alias.as_ref().or(own_name).cloned(),
            columns: columns.clone(),
            is_renamed: !source.columns.is_empty() || matches!(source.rows, Rows::Join(_)),
            table,
        });
        columns
    }

    fn cte_named(&self, name: &Name) -> Option<&Columns> {
        let mut ctes = self.ctes.iter().filter(|_| name.schema.is_none());
        Some(&ctes.rfind(|(own, _)| *own == name.name)?.1)
    }

    fn named(&mut self, name: &Name) -> Columns {
        if let Some(columns) = self.cte_named(name) {
            return columns.clone();
        }
        let relations = self.path.relations(self.survey.catalog, name);
        let mut rows = Vec::new();
        for relation in relations {
            let flow = self.survey.flow(Subject::Relation(relation.id));
            self.computes |= flow.computes;
            self.obstacle = self.obstacle.take().or(flow.obstacle);
            self.fallible = self.fallible.take().or(flow.fallible);
            self.has_unparsed_json |= flow.has_unparsed_json;
            rows.push(flow.columns);
        }
        // Of several tables that it could mean, only those with masks need their places kept.
        let (masked, open): (Vec<_>, Vec<_>) =
            rows.into_iter().partition(|row| row.whole().is_masked());
        match (
            masked.into_iter().reduce(Columns::or),
            open.into_iter().reduce(Columns::or),
        ) {
            (Some(mut masked), Some(open)) => {
                masked.append(open.scattered());
                masked
            }
            (masked, open) => masked
                .or(open)
                .unwrap_or_else(|| Columns::unknown(Value::Open)),
        }
    }

    fn join(&mut self, join: &Join) -> Columns {
        let (left, right) = (self.source(&join.left), self.source(&join.right));
        self.condition("joins by", &join.on);
        let is_plain =
            |row: &Columns| row.count().is_some() && row.iter().all(|column| column.name.is_some());
        let (are_plain, mut merged) = (is_plain(&left) && is_plain(&right), join.using.clone());
        if join.is_natural && are_plain {
            let names = left.iter().filter_map(|column| column.name.clone());
            merged.extend(names.filter(|name| right.named(name).is_some()));
        } else if join.is_natural {
            self.refuse("joins by", left.whole().or(right.whole()));
        }
        let keys = merged.iter().map(|name| Column {
            name: Some(name.clone()),
            value: Value::any(
                [&left, &right]
                    .into_iter()
                    .filter_map(|row| row.named(name)),
            )
            .unwrap_or_default(),
        });
        let mut columns = Columns::from_iter(keys);
        self.refuse("joins by", columns.whole());
        columns.append(left.without(&merged));
        columns.append(right.without(&merged));
        if are_plain || (merged.is_empty() && !join.is_natural) {
            columns
        } else {
            columns.scattered()
        }
    }
}
