//! Notes what a rewrite needs to know about one `SELECT`: whether its conditions can fail, and
//! what it groups by.

use pg_query::NodeEnum;
use pg_query::protobuf::{self as pg, AExprKind, JoinType, Node, SetOperation, a_const};

use super::types::COMPARISONS;
use super::uses::{GroupKey, Grouping};
use super::walk::{offset, word};

const AGGREGATES: &[&str] = &["count", "sum", "avg", "min", "max"];

/// Where the tables of a `SELECT` stand, if its conditions only compare columns and constants.
/// Such a condition cannot fail on a row, so it tells nothing of a row that a filter then drops.
pub(super) fn plainly_compared(select: &pg::SelectStmt) -> Vec<usize> {
    if select.op() != SetOperation::SetopNone {
        return select.larg.iter().chain(&select.rarg).flat_map(|arm| plainly_compared(arm)).collect();
    }
    let from = From::of(select);
    let mut conditions = from.conditions.iter().copied().chain(select.where_clause.as_deref());
    let plain = !from.has_others
        && conditions.all(|condition| is_plain(condition, false))
        && select.having_clause.iter().all(|having| is_plain(having, true));
    if plain { from.tables } else { Vec::new() }
}

fn is_plain(node: &Node, after_grouping: bool) -> bool {
    let plain = |node: &Node| is_plain(node, after_grouping);
    let is_one_of =
        |name: &[Node], names: &[&str]| matches!(name, [only] if word(only).is_some_and(|w| names.contains(&w)));
    match &node.node {
        Some(NodeEnum::ColumnRef(_) | NodeEnum::AConst(_) | NodeEnum::ParamRef(_)) => true,
        Some(NodeEnum::TypeCast(cast)) => {
            matches!(
                cast.arg.as_ref().and_then(|arg| arg.node.as_ref()),
                Some(NodeEnum::AConst(_) | NodeEnum::ParamRef(_))
            )
        }
        Some(NodeEnum::List(list)) => list.items.iter().all(plain),
        Some(NodeEnum::BoolExpr(logic)) => logic.args.iter().all(plain),
        Some(NodeEnum::NullTest(test)) => test.arg.as_deref().is_some_and(plain),
        Some(NodeEnum::BooleanTest(test)) => test.arg.as_deref().is_some_and(plain),
        Some(NodeEnum::AExpr(operation)) => {
            let compares = matches!(operation.kind(), AExprKind::AexprBetween | AExprKind::AexprNotBetween)
                || is_one_of(&operation.name, COMPARISONS);
            compares && operation.lexpr.iter().chain(&operation.rexpr).all(|operand| plain(operand))
        }
        Some(NodeEnum::FuncCall(call)) => after_grouping && is_one_of(&call.funcname, AGGREGATES),
        _ => false,
    }
}

/// The plain columns among the items of `GROUP BY`, however they are referred to.
pub(super) fn grouping(select: &pg::SelectStmt) -> Option<Grouping> {
    if select.group_clause.is_empty() {
        return None;
    }
    let from = From::of(select);
    let targets: Vec<_> = select
        .target_list
        .iter()
        .map(|target| match &target.node {
            Some(NodeEnum::ResTarget(target)) => Some((target.name.as_str(), column(target.val.as_deref()?)?)),
            _ => None,
        })
        .collect();
    let key = |item: &Node| {
        let (fields, at, maybe_output) = match item.node.as_ref()? {
            NodeEnum::ColumnRef(own) => {
                let alone = own.fields.first().and_then(word).filter(|_| own.fields.len() == 1);
                let output = targets.iter().flatten().find(|(name, _)| Some(*name) == alone);
                (&output.map_or(own, |(_, column)| column).fields, own.location, output.and(alone))
            }
            NodeEnum::AConst(pg::AConst { val: Some(a_const::Val::Ival(number)), location, .. }) => {
                let before = targets.get(..usize::try_from(number.ival).ok()?)?;
                // A `*` further left shifts the numbers.
                let has_star =
                    before.iter().flatten().any(|(_, column)| column.fields.iter().any(|f| word(f).is_none()));
                (&before.last()?.filter(|_| !has_star)?.1.fields, *location, None)
            }
            _ => return None,
        };
        let mut names = fields.iter().rev().map(word);
        let (column, table) = (names.next()??.to_owned(), names.next().flatten().map(str::to_owned));
        let known = table.is_some() || !from.merges_outer_columns;
        known.then_some(GroupKey { table, column, unless_column: maybe_output.map(str::to_owned), at: offset(at)? })
    };
    let items = select.group_clause.iter().flat_map(|item| match &item.node {
        Some(NodeEnum::RowExpr(row)) if row.row_format() == pg::CoercionForm::CoerceImplicitCast => row.args.as_slice(),
        _ => std::slice::from_ref(item),
    });
    Some(Grouping { keys: items.filter_map(key).collect(), tables: from.tables })
}

fn column(node: &Node) -> Option<&pg::ColumnRef> {
    match &node.node {
        Some(NodeEnum::ColumnRef(column)) => Some(column),
        _ => None,
    }
}

/// A `FROM` clause with its joins laid flat.
#[derive(Default)]
struct From<'a> {
    tables: Vec<usize>,
    conditions: Vec<&'a Node>,
    /// Whether it has a subquery, a function or a sample.
    has_others: bool,
    /// Whether a bare name may stand for the column of either side of an outer join.
    merges_outer_columns: bool,
}

impl<'a> From<'a> {
    fn of(select: &'a pg::SelectStmt) -> Self {
        let (mut from, mut pending) = (Self::default(), Vec::from_iter(&select.from_clause));
        while let Some(item) = pending.pop() {
            match &item.node {
                Some(NodeEnum::RangeVar(table)) => from.tables.extend(offset(table.location)),
                Some(NodeEnum::JoinExpr(join)) => {
                    pending.extend(join.larg.as_deref().into_iter().chain(join.rarg.as_deref()));
                    from.conditions.extend(join.quals.as_deref());
                    let merges = join.is_natural || !join.using_clause.is_empty();
                    from.merges_outer_columns |= merges && join.jointype() != JoinType::JoinInner;
                }
                _ => from.has_others = true,
            }
        }
        from
    }
}
