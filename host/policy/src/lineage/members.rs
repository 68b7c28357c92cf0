//! The members of a JSON value that derive from masked columns, and the SQL that leaves them out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rowgate_model::catalog::Signature;

/// Past either limit, a value counts as masked as a whole.
const MAX_DEPTH: usize = 8;
const MAX_PATHS: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    Key(Arc<str>),
    /// Into each element of an array.
    Element,
}

/// The path to each. It ends in a key, since an array would not be the same without an element.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Members(BTreeSet<Vec<Step>>);

impl Members {
    pub(super) fn at(paths: impl IntoIterator<Item = Vec<Step>>) -> Option<Self> {
        let paths = BTreeSet::from_iter(paths);
        let is_removable =
            |path: &Vec<Step>| path.len() <= MAX_DEPTH && matches!(path.last(), Some(Step::Key(_)));
        let is_few = (1..=MAX_PATHS).contains(&paths.len());
        (is_few && paths.iter().all(is_removable)).then_some(Self(paths))
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = Vec<Step>> {
        self.0.iter().cloned()
    }

    pub(super) fn with(&self, more: &Self) -> Option<Self> {
        Self::at(self.paths().chain(more.paths()))
    }

    /// An expression for the `column` without them, where that holds the result of such a function.
    pub fn removed_from(&self, column: &str, function: &Signature) -> String {
        let ty = match function.declared_result.as_deref() {
            Some("json") => "json",
            _ => "jsonb",
        };
        let paths = Vec::from_iter(self.0.iter().map(Vec::as_slice));
        without(&paths, column, ty, 0)
    }
}

/// It takes apart only the objects and arrays that lie on the `paths`.
fn without(paths: &[&[Step]], value: &str, ty: &str, depth: usize) -> String {
    let mut onward = BTreeMap::<_, Vec<_>>::new();
    for (step, rest) in paths.iter().filter_map(|path| path.split_first()) {
        onward.entry(step).or_default().push(rest);
    }
    let part = format!("rowgate_part_{depth}");
    let inner = |paths: &[&[Step]]| without(paths, &format!("{part}.value"), ty, depth + 1);
    let (mut arms, mut kept, mut changed) = (String::new(), String::new(), String::new());
    for (step, paths) in &onward {
        match step {
            Step::Element => {
                arms += &format!(
                    " when 'array' then (select coalesce(pg_catalog.{ty}_agg({}), '[]') \
                     from pg_catalog.{ty}_array_elements({value}) {part})",
                    inner(paths)
                );
            }
            Step::Key(key) if paths.iter().any(|rest| rest.is_empty()) => {
                kept += &format!(" and {part}.key <> {}", string(key));
            }
            Step::Key(key) => {
                changed += &format!(" when {part}.key = {} then {}", string(key), inner(paths));
            }
        }
    }
    if !(kept.is_empty() && changed.is_empty()) {
        arms += &format!(
            " when 'object' then (select coalesce(pg_catalog.{ty}_object_agg({part}.key, \
             case when false then null{changed} else {part}.value end), '{{}}') \
             from pg_catalog.{ty}_each({value}) {part} where true{kept})"
        );
    }
    format!("case pg_catalog.{ty}_typeof({value}){arms} else {value} end")
}

fn string(text: &str) -> String {
    format!("E'{}'", text.replace('\\', r"\\").replace('\'', "''"))
}
