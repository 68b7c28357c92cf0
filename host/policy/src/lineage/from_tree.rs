//! Makes a [`Query`] from the tree of Postgres's own parser. It goes by the tree's JSON, so that a
//! kind of node which is not listed here still has all of its parts.

use pg_query::protobuf::{AExprKind, Node, SetOperation, SubLinkType};
use rowgate_model::name::Name;
use serde_json::Value;

use super::query::{
    Body, Branch, Call, Cte, Expr, Item, Join, Part, Query, Rows, Select, Shape, Source,
};
use crate::parser::piece::Piece;
use crate::parser::syntax;

/// Absent unless it is a query.
pub(super) fn parse(piece: &Piece) -> Option<Query> {
    let read = |statements: &[&Node]| {
        let tree = statements
            .first()
            .and_then(|node| serde_json::to_value(node).ok());
        Ok(tree.and_then(|tree| tree["node"].get("SelectStmt").map(query)))
    };
    let tokens = syntax::scan(&piece.sql).ok()?;
    syntax::parse(&piece.sql, &tokens, piece.mode(), read).ok()?
}

fn query(select: &Value) -> Query {
    let with = &select["with_clause"];
    let cte = |node: &Value| {
        let cte = &node["node"]["CommonTableExpr"];
        Cte {
            name: text(&cte["ctename"]).unwrap_or_default(),
            columns: words(&cte["aliascolnames"]),
            is_recursive: with["recursive"] == true,
            is_searched: !(cte["search_clause"].is_null() && cte["cycle_clause"].is_null()),
            query: subquery(&cte["ctequery"]),
        }
    };
    let keys = list(&select["sort_clause"]).map(|key| &key["node"]["SortBy"]["node"]);
    let mut limit = expr(&select["limit_count"]);
    gather(&select["limit_offset"], &mut limit);
    Query {
        ctes: list(&with["ctes"]).map(cte).collect(),
        body: body(select),
        order: keys.chain([&select["window_clause"]]).map(expr).collect(),
        limit,
    }
}

fn subquery(node: &Value) -> Query {
    query(&node["node"]["SelectStmt"])
}

fn body(select: &Value) -> Body {
    if !select["larg"].is_null() {
        let is_union = select["op"] == SetOperation::SetopUnion as i32;
        return Body::Set {
            arms: vec![query(&select["larg"]), query(&select["rarg"])],
            compares_rows: !(is_union && select["all"] == true),
        };
    }
    if list(&select["values_lists"]).next().is_some() {
        let row = |row: &Value| Query::row(list(&row["node"]["List"]["items"]).map(expr));
        return Body::Set {
            arms: list(&select["values_lists"]).map(row).collect(),
            compares_rows: false,
        };
    }
    // A plain `DISTINCT` is a list of one empty node, and `DISTINCT ON` groups by its keys.
    let distinct = || list(&select["distinct_clause"]);
    let mut groups = Vec::new();
    for key in list(&select["group_clause"]).chain(distinct()) {
        group_keys(key, &mut groups);
    }
    Body::Select(Box::new(Select {
        sources: list(&select["from_clause"]).map(source).collect(),
        items: list(&select["target_list"]).map(item).collect(),
        filter: expr(&select["where_clause"]),
        groups,
        having: expr(&select["having_clause"]),
        is_distinct: distinct().any(|key| key["node"].is_null()),
    }))
}

/// A number stands for a column within `ROLLUP` and its kin too.
fn group_keys(key: &Value, keys: &mut Vec<Expr>) {
    match kind(key) {
        Some(("GroupingSet", set)) => list(&set["content"]).for_each(|key| group_keys(key, keys)),
        Some(("RowExpr", row)) => list(&row["args"]).for_each(|key| group_keys(key, keys)),
        _ => keys.push(expr(key)),
    }
}

fn item(target: &Value) -> Item {
    let target = &target["node"]["ResTarget"];
    let value = &target["val"];
    let placed = || Expr {
        start: number(&target["location"]),
        ..expr(value)
    };
    let ends_in_star = |parts: &Value| words(parts).last().is_some_and(|last| last == "*");
    match kind(value) {
        Some(("ColumnRef", column)) if ends_in_star(&column["fields"]) => {
            Item::Star(name(&column["fields"]).schema)
        }
        Some(("AIndirection", of)) if ends_in_star(&of["indirection"]) => Item::Fields(expr(value)),
        Some(("AExpr", of)) if of["kind"] == AExprKind::AexprOp as i32 => {
            let name = text(&target["name"]).unwrap_or("?column?".to_owned());
            Item::Value(Some(name), placed())
        }
        _ => Item::Value(text(&target["name"]).or_else(|| own_name(value)), placed()),
    }
}

/// What the server calls a column that has no alias, where that is plain.
fn own_name(value: &Value) -> Option<String> {
    match kind(value)? {
        ("ColumnRef", column) => Some(name(&column["fields"]).name).filter(|it| it != "*"),
        ("FuncCall", call) => Some(name(&call["funcname"]).name),
        ("TypeCast", cast) => own_name(&cast["arg"]),
        ("CoalesceExpr", _) => Some("coalesce".to_owned()),
        _ => None,
    }
}

fn source(item: &Value) -> Source {
    let (kind, node) = kind(item).unwrap_or(("", item));
    let rows = match kind {
        "RangeVar" => Rows::Named(Name {
            schema: text(&node["schemaname"]),
            name: text(&node["relname"]).unwrap_or_default(),
        }),
        "RangeSubselect" => Rows::Query(Box::new(subquery(&node["subquery"]))),
        "JoinExpr" => Rows::Join(Box::new(Join {
            left: source(&node["larg"]),
            right: source(&node["rarg"]),
            on: expr(&node["quals"]),
            using: words(&node["using_clause"]),
            is_natural: node["is_natural"] == true,
        })),
        "RangeTableSample" => {
            let mut on = expr(&node["args"]);
            gather(&node["repeatable"], &mut on);
            Rows::Join(Box::new(Join {
                left: source(&node["relation"]),
                right: Rows::Query(Box::new(Query::row(std::iter::empty()))).into(),
                on,
                using: Vec::new(),
                is_natural: false,
            }))
        }
        "RangeFunction" if let Some(only) = only_call(node) => Rows::Call(call(only)),
        _ => Rows::Made(expr(node)),
    };
    Source {
        rows,
        alias: text(&node["alias"]["aliasname"]),
        columns: words(&node["alias"]["colnames"]),
    }
}

/// The call in `FROM`, if the columns there are those that the function declares.
fn only_call(range: &Value) -> Option<&Value> {
    let is_plain = range["ordinality"] == false
        && range["is_rowsfrom"] == false
        && list(&range["coldeflist"]).next().is_none();
    range["functions"][0]["node"]["List"]["items"][0]["node"]
        .get("FuncCall")
        .filter(|_| is_plain)
}

fn expr(node: &Value) -> Expr {
    let mut expr = Expr {
        position: number(&node["node"]["AConst"]["val"]["Ival"]["ival"]),
        shape: shape(node).unwrap_or_default(),
        ..Expr::default()
    };
    if matches!(
        expr.shape,
        Shape::Name | Shape::Subquery | Shape::Call | Shape::Other
    ) {
        gather(node, &mut expr);
    }
    expr
}

fn shape(node: &Value) -> Option<Shape> {
    let all = |nodes: &Value, part| {
        let branches = list(nodes).map(|node| Branch {
            expr: expr(node),
            part,
        });
        Shape::Choice(branches.collect())
    };
    Some(match kind(node)? {
        ("ColumnRef" | "ParamRef", _) => Shape::Name,
        ("SubLink", link) if link["sub_link_type"] == SubLinkType::ExprSublink as i32 => {
            Shape::Subquery
        }
        ("FuncCall", _) => Shape::Call,
        ("CoalesceExpr", of) => all(&of["args"], Part::Both),
        ("CaseExpr", case) => Shape::Choice(branches(case)),
        ("BoolExpr", of) => Shape::Truth(Box::new(Expr {
            shape: all(&of["args"], Part::Test),
            ..Expr::default()
        })),
        ("NullTest", test) => Shape::Truth(Box::new(expr(&test["arg"]))),
        ("AConst", constant) if constant["isnull"] == true => Shape::Null,
        ("AConst", constant) => Shape::Literal(text(&constant["val"]["Sval"]["sval"])?),
        ("TypeCast", cast) if cast["arg"]["node"]["AConst"]["isnull"] == true => Shape::Null,
        ("TypeCast", cast) => {
            let to = known_type(&cast["type_name"])?;
            Shape::Cast(Box::new(expr(&cast["arg"])), to)
        }
        ("AExpr", of) if of["kind"] == AExprKind::AexprOp as i32 && !of["lexpr"].is_null() => {
            let operands = [expr(&of["lexpr"]), expr(&of["rexpr"])];
            Shape::Operator(name(&of["name"]).name, Box::new(operands))
        }
        ("AExpr", of) if of["kind"] == AExprKind::AexprNullif as i32 => {
            let operands = [expr(&of["lexpr"]), expr(&of["rexpr"])];
            Shape::Operator("nullif".to_owned(), Box::new(operands))
        }
        _ => return None,
    })
}

fn branches(case: &Value) -> Vec<Branch> {
    let result = |node: &Value| Branch {
        expr: expr(node),
        part: Part::Result,
    };
    // In `CASE x WHEN y`, both go to an operator that is not written out.
    let test = |node: &Value| {
        let mut test = Expr::default();
        match case["arg"].is_null() {
            true => test = expr(node),
            false => gather(node, &mut test),
        }
        Branch {
            expr: test,
            part: Part::Test,
        }
    };
    let arms = list(&case["args"]).map(|arm| &arm["node"]["CaseWhen"]);
    let arms = arms.flat_map(|arm| [test(&arm["expr"]), result(&arm["result"])]);
    let first = std::iter::once(test(&case["arg"]));
    first
        .chain(arms)
        .chain([result(&case["defresult"])])
        .collect()
}

fn known_type(type_name: &Value) -> Option<&'static str> {
    let Name { schema, name } = name(&type_name["names"]);
    let is_plain = schema.is_none_or(|schema| schema == "pg_catalog")
        && list(&type_name["array_bounds"]).next().is_none();
    let known = ["text", "varchar", "json", "jsonb"];
    known.into_iter().find(|it| is_plain && *it == name)
}

fn gather(json: &Value, into: &mut Expr) {
    match (kind(json), json) {
        (Some(("ColumnRef", column)), _) => into.names.push(words(&column["fields"])),
        (Some(("ParamRef", param)), _) => into.names.push(vec![format!("${}", param["number"])]),
        (Some(("SelectStmt", select)), _) => into.subqueries.push(query(select)),
        (Some(("SubLink", link)), _)
            if link["sub_link_type"] == SubLinkType::ExistsSublink as i32 =>
        {
            into.tests.push(subquery(&link["subselect"]));
        }
        (Some(("FuncCall", node)), _) => {
            into.calls.push(call(node));
            into.windows.push(expr(&node["over"]));
        }
        (_, Value::Object(fields)) => {
            fields
                .iter()
                .for_each(|(field, part)| match field.as_str() {
                    "over" => into.windows.push(expr(part)),
                    _ => gather(part, into),
                })
        }
        (_, Value::Array(parts)) => parts.iter().for_each(|part| gather(part, into)),
        _ => {}
    }
}

fn call(node: &Value) -> Call {
    let is_named = |argument: &&Value| matches!(kind(argument), Some(("NamedArgExpr", _)));
    let key = |key: &Value| expr(&key["node"]["SortBy"]["node"]);
    Call {
        name: name(&node["funcname"]),
        arguments: list(&node["args"]).map(expr).collect(),
        by_position: list(&node["args"]).take_while(|it| !is_named(it)).count(),
        order: list(&node["agg_order"]).map(key).collect(),
        filter: expr(&node["agg_filter"]),
        is_distinct: node["agg_distinct"] == true,
    }
}

fn kind(node: &Value) -> Option<(&str, &Value)> {
    let (kind, fields) = node.get("node")?.as_object()?.iter().next()?;
    // `SortBy` has a field that is called `node` too.
    (kind != "node").then_some((kind, fields))
}

/// The last two parts of a dotted name.
fn name(parts: &Value) -> Name {
    let mut parts = words(parts);
    Name {
        name: parts.pop().unwrap_or_default(),
        schema: parts.pop(),
    }
}

fn words(nodes: &Value) -> Vec<String> {
    let word = |node: &Value| match kind(node) {
        Some(("String", word)) => text(&word["sval"]).unwrap_or_default(),
        Some(("AStar", _)) => "*".to_owned(),
        _ => String::new(),
    };
    list(nodes).map(word).collect()
}

fn list(json: &Value) -> impl Iterator<Item = &Value> {
    json.as_array().into_iter().flatten()
}

fn number(json: &Value) -> Option<usize> {
    json.as_u64()?.try_into().ok()
}

fn text(json: &Value) -> Option<String> {
    Some(json.as_str().filter(|text| !text.is_empty())?.to_owned())
}
