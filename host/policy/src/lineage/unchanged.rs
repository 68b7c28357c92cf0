//! Finds the columns of a view or a function that are a masked column itself, and so can have its mask.
//!
//! Unlike the rest of the lineage, it errs towards finding nothing: the last four characters of
//! anything that is computed from a value could be any four of it.

use rowgate_model::name::Name;

use super::query::{Body, Expr, Item, Query, Rows, Select, Source};
use super::{Subject, Survey};
use crate::footprint::Path;
use crate::rules::Mask;

#[derive(Clone)]
struct Column {
    name: Option<String>,
    /// That of the column which this one is.
    mask: Option<Mask>,
}

/// Absent where the columns cannot be told.
type Row = Option<Vec<Column>>;

/// For each of the `count` columns of its result, the mask of the column which that is. A name
/// among the `variables` may mean what an agent chose.
pub(super) fn masks(
    survey: &mut Survey<'_>,
    query: &Query,
    count: usize,
    path: Path,
    variables: &[&str],
) -> Vec<Option<Mask>> {
    let mut finder = Finder {
        survey,
        path,
        variables,
        ctes: Vec::new(),
    };
    let columns = finder.query(query).filter(|all| all.len() == count);
    columns
        .into_iter()
        .flatten()
        .map(|column| column.mask)
        .collect()
}

struct Finder<'s, 'a> {
    survey: &'s mut Survey<'a>,
    path: Path,
    variables: &'s [&'s str],
    ctes: Vec<(String, Row)>,
}

/// What a `FROM` clause brings into scope.
#[derive(Default)]
struct Scope {
    sources: Vec<(Option<String>, Row)>,
    /// Whether a join merges columns, which moves them within `*`.
    is_merged: bool,
}

impl Finder<'_, '_> {
    fn query(&mut self, query: &Query) -> Row {
        let first = self.ctes.len();
        // Until it has been gone through, each hides any table of its name and tells nothing.
        self.ctes
            .extend(query.ctes.iter().map(|cte| (cte.name.clone(), None)));
        let row = super::with_room(|| {
            for (at, cte) in query.ctes.iter().enumerate() {
                let row = self.query(&cte.query).filter(|_| !cte.is_searched);
                self.ctes[first + at].1 = renamed(row, &cte.columns);
            }
            match &query.body {
                Body::Select(select) => self.select(select),
                Body::Set { arms, .. } => arms.iter().map(|arm| self.query(arm)).reduce(stacked)?,
            }
        });
        self.ctes.truncate(first);
        row
    }

    fn select(&mut self, select: &Select) -> Row {
        let (mut scope, mut columns) = (Scope::default(), Vec::new());
        for source in &select.sources {
            self.source(source, &mut scope);
        }
        for item in &select.items {
            match item {
                Item::Value(name, value) => columns.push(Column {
                    name: name.clone(),
                    mask: scope
                        .mask_of(value)
                        .filter(|_| !self.may_be_variable(value)),
                }),
                Item::Star(alias) if alias.is_some() || !scope.is_merged => {
                    for row in scope.rows(alias.as_ref()) {
                        columns.extend(row.clone()?);
                    }
                }
                Item::Star(_) | Item::Fields(_) => return None,
            }
        }
        Some(columns)
    }

    fn may_be_variable(&self, value: &Expr) -> bool {
        let mut firsts = value.names.iter().filter_map(|parts| parts.first());
        firsts.any(|first| self.variables.contains(&first.as_str()))
    }

    fn source(&mut self, source: &Source, scope: &mut Scope) {
        let (own_name, row) = match &source.rows {
            Rows::Join(join) if source.alias.is_none() => {
                scope.is_merged |= join.is_natural || !join.using.is_empty();
                return super::with_room(|| {
                    self.source(&join.left, scope);
                    self.source(&join.right, scope);
                });
            }
            Rows::Named(name) => (Some(&name.name), self.named(name)),
            Rows::Query(query) => (None, self.query(query)),
            Rows::Call(call) => (Some(&call.name.name), None),
            Rows::Join(_) | Rows::Made(_) => (None, None),
        };
        let alias = source.alias.as_ref().or(own_name).cloned();
        scope.sources.push((alias, renamed(row, &source.columns)));
    }

    fn named(&mut self, name: &Name) -> Row {
        let mut ctes = self.ctes.iter().filter(|_| name.schema.is_none());
        if let Some((_, row)) = ctes.rfind(|(own, _)| *own == name.name) {
            return row.clone();
        }
        let relation = only(self.path.relations(self.survey.catalog, name))?;
        let flow = self.survey.flow(Subject::Relation(relation.id));
        let column = |(place, column): (usize, &super::columns::Column)| Column {
            name: column.name.clone(),
            mask: flow.mask_at(place),
        };
        flow.columns.count()?;
        Some(flow.columns.iter().enumerate().map(column).collect())
    }
}

impl Scope {
    fn rows(&self, alias: Option<&String>) -> impl Iterator<Item = &Row> {
        self.sources
            .iter()
            .filter(move |(own, _)| alias.is_none() || own.as_ref() == alias)
            .map(|(_, row)| row)
    }

    /// The server has accepted the query, so a bare name that one source has is in no other.
    fn mask_of(&self, value: &Expr) -> Option<Mask> {
        let (name, before) = value.as_name()?.split_last()?;
        let rows = match before.last() {
            Some(alias) => vec![only(self.rows(Some(alias)))?],
            None => self.rows(None).collect(),
        };
        let columns = rows.into_iter().flatten().flatten();
        only(columns.filter(|column| column.name.as_ref() == Some(name)))?.mask
    }
}

fn renamed(row: Row, names: &[String]) -> Row {
    let mut columns = row?;
    for (column, name) in columns.iter_mut().zip(names) {
        column.name = Some(name.clone());
    }
    Some(columns)
}

fn stacked(above: Row, below: Row) -> Row {
    let both = |(above, below): (Column, Column)| Column {
        mask: above.mask.filter(|_| above.mask == below.mask),
        ..above
    };
    Some(above?.into_iter().zip(below?).map(both).collect())
}

fn only<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    items.next().filter(|_| items.next().is_none())
}
