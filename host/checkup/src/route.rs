//! Counts the rows that a view, a materialized view or a partition shows beyond what its table shows.

use pg_query::protobuf::Node;
use pg_query::{NodeEnum, ParserOptions};
use rowgate_db::probe::{Probe, Probed, Prober};
use rowgate_policy::catalog::Relation;
use rowgate_policy::{Actor, Result};

/// `None` where it cannot be told: the route repeats no column of the table as it is, or a count was
/// denied, too slow or failed. Every row that is counted is one that the table withholds from `actor`.
pub async fn rows_beyond(prober: &Prober, actor: &Actor, route: &Relation, table: &Relation) -> Result<Option<u64>> {
    let pairs = repeated_columns(route, table);
    let may_read = |relation, column: &str| actor.is_granted("SELECT", relation, Some(column));
    let mut pairs: Vec<_> = pairs.iter().map(|(outer, inner)| (outer.as_str(), inner.as_str())).collect();
    pairs.retain(|(outer, inner)| may_read(route, outer) && may_read(table, inner));
    // A materialized view may hold older values of a row that the table does show.
    let key = &table.primary_key;
    if !key.is_empty() && key.iter().all(|column| pairs.iter().any(|(_, inner)| inner == column)) {
        pairs.retain(|(_, inner)| key.iter().any(|column| column == inner));
    }
    if !pairs.is_empty() && actor.may_use_schema(&table.schema) {
        return Ok(prober.run(actor, &Probe::beyond(route, table, &pairs)).await?.answer());
    }
    match prober.run(actor, &Probe::count(table)).await? {
        Probed::Denied(_) | Probed::Answer(0) => Ok(prober.run(actor, &Probe::count(route)).await?.answer()),
        _ => Ok(None),
    }
}

/// Each column of `route` that is plainly a column of `table`, with that column.
fn repeated_columns(route: &Relation, table: &Relation) -> Vec<(String, String)> {
    let Some(definition) = &route.definition else {
        return table.columns.iter().map(|column| (column.name.clone(), column.name.clone())).collect();
    };
    let tree = pg_query::parse(definition.text(), ParserOptions::DEFAULT).ok();
    let statement = tree.and_then(|mut tree| tree.protobuf.stmts.pop()?.stmt?.node);
    let Some(NodeEnum::SelectStmt(select)) = statement else { return Vec::new() };
    let Some(alias) = select.from_clause.iter().find_map(|item| alias_of(table, item)) else { return Vec::new() };
    let is_alone = matches!(select.from_clause.as_slice(), [Node { node: Some(NodeEnum::RangeVar(_)) }]);
    let source = |target: &Node| match column_reference(target)?.as_slice() {
        [column] if is_alone => Some((*column).to_owned()),
        [qualifier, column] if *qualifier == alias => Some((*column).to_owned()),
        _ => None,
    };
    let outputs = route.columns.iter().zip(&select.target_list);
    outputs.filter_map(|(column, target)| Some((column.name.clone(), source(target)?))).collect()
}

/// What an item of `FROM` calls `table`.
fn alias_of<'a>(table: &Relation, item: &'a Node) -> Option<&'a str> {
    match item.node.as_ref()? {
        NodeEnum::RangeVar(range) if range.schemaname == table.schema && range.relname == table.name => {
            Some(range.alias.as_ref().map_or(&range.relname, |alias| &alias.aliasname))
        }
        NodeEnum::JoinExpr(join) => join.larg.iter().chain(&join.rarg).find_map(|side| alias_of(table, side)),
        _ => None,
    }
}

fn column_reference(target: &Node) -> Option<Vec<&str>> {
    let NodeEnum::ResTarget(target) = target.node.as_ref()? else { return None };
    let NodeEnum::ColumnRef(reference) = target.val.as_ref()?.node.as_ref()? else { return None };
    let parts = reference.fields.iter().map(|field| match field.node.as_ref()? {
        NodeEnum::String(part) => Some(part.sval.as_str()),
        _ => None,
    });
    parts.collect()
}
