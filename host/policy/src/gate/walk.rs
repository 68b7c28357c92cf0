//! Walks a whole parse tree and collects what it uses.
//!
//! Two things make the walk complete. A node of a kind that is not listed here is refused, and a
//! listed kind must name all of its fields, or this file does not compile.

use std::collections::{HashMap, HashSet};

use pg_query::NodeEnum;
use pg_query::protobuf::{self as pg, AExprKind, Node, SubLinkType, a_const};

use super::statement::{row_lock, write_detected};
use super::uses::{Call, Field, Offset, OperatorUse, QualifiedColumn, RelationUse, Source, TypeUse, Uses};
use super::{conditions, grouping};
use crate::name::Name;
use crate::{Code, Failure, Result};

/// The wire protocol binds no more parameters than this.
const MAX_PARAMS: usize = i16::MAX as usize;

pub(super) fn collect(statements: &[&Node]) -> Result<Uses> {
    let mut walker = Walker::default();
    statements.iter().for_each(|statement| walker.close(statement));
    statements.iter().try_for_each(|statement| statement.walk(&mut walker))?;
    Ok(walker.uses)
}

#[derive(Default)]
struct Walker {
    uses: Uses,
    /// How many enclosing `WITH` clauses define each name.
    ctes: HashMap<String, usize>,
    /// The method of the `TABLESAMPLE` whose table comes next.
    sample_method: Offset,
    /// The queries into which the planner moves no condition from outside.
    closed: HashSet<*const pg::SelectStmt>,
}

trait Walk {
    fn walk(&self, walker: &mut Walker) -> Result<()>;
}

impl<T: Walk> Walk for Option<T> {
    fn walk(&self, walker: &mut Walker) -> Result<()> {
        self.iter().try_for_each(|inner| inner.walk(walker))
    }
}

impl<T: Walk> Walk for Vec<T> {
    fn walk(&self, walker: &mut Walker) -> Result<()> {
        self.iter().try_for_each(|inner| inner.walk(walker))
    }
}

impl<T: Walk> Walk for Box<T> {
    fn walk(&self, walker: &mut Walker) -> Result<()> {
        T::walk(self, walker)
    }
}

macro_rules! leaves {
    ($($leaf:ty),*) => {$(
        impl Walk for $leaf {
            fn walk(&self, _: &mut Walker) -> Result<()> {
                Ok(())
            }
        }
    )*};
}
leaves!(bool, i32, u32, String, pg::String, pg::Integer, pg::AStar, pg::JsonFormat, pg::JsonReturning);

/// Walks every field of each kind, after the `Walker` method that notes what the node itself uses.
macro_rules! branches {
    ($($kind:ident { $($field:ident),* } $(=> $note:ident $(($word:literal))?)?;)*) => {$(
        impl Walk for pg::$kind {
            fn walk(&self, walker: &mut Walker) -> Result<()> {
                $(walker.$note(self $(, $word)?)?;)?
                let pg::$kind { $($field),* } = self;
                $($field.walk(walker)?;)*
                Ok(())
            }
        }
    )*};
}

branches! {
    AArrayExpr { elements, list_start, list_end, location };
    AExpr { kind, name, lexpr, rexpr, rexpr_list_start, rexpr_list_end, location } => operation;
    AIndices { is_slice, lidx, uidx };
    AIndirection { arg, indirection } => indirection;
    Alias { aliasname, colnames };
    BoolExpr { xpr, boolop, args, location };
    BooleanTest { xpr, arg, booltesttype, location };
    CaseExpr { xpr, casetype, casecollid, arg, args, defresult, location } => case;
    CaseWhen { xpr, expr, result, location };
    CoalesceExpr { xpr, coalescetype, coalescecollid, args, location };
    CollateClause { arg, collname, location };
    ColumnDef {
        colname, type_name, compression, inhcount, is_local, is_not_null, is_from_type, storage, storage_name,
        raw_default, cooked_default, identity, identity_sequence, generated, coll_clause, coll_oid, constraints,
        fdwoptions, location
    };
    ColumnRef { fields, location } => column;
    CommonTableExpr {
        ctename, aliascolnames, ctematerialized, ctequery, search_clause, cycle_clause, location, cterecursive,
        cterefcount, ctecolnames, ctecoltypes, ctecoltypmods, ctecolcollations
    };
    CteCycleClause {
        cycle_col_list, cycle_mark_column, cycle_mark_value, cycle_mark_default, cycle_path_column, location,
        cycle_mark_type, cycle_mark_typmod, cycle_mark_collation, cycle_mark_neop
    } => compares("=");
    CteSearchClause { search_col_list, search_breadth_first, search_seq_column, location };
    FuncCall {
        funcname, args, agg_order, agg_filter, over, agg_within_group, agg_star, agg_distinct, func_variadic,
        funcformat, location
    } => call;
    GroupingFunc { xpr, args, refs, agglevelsup, location };
    GroupingSet { kind, content, location };
    JoinExpr { jointype, is_natural, larg, rarg, using_clause, join_using_alias, quals, alias, rtindex } => join;
    JsonAggConstructor { output, agg_filter, agg_order, over, location };
    JsonArgument { val, name };
    JsonArrayAgg { constructor, arg, absent_on_null } => newer_syntax("json_arrayagg");
    JsonArrayConstructor { exprs, output, absent_on_null, location } => newer_syntax("json_array");
    JsonArrayQueryConstructor { query, output, format, absent_on_null, location } => newer_syntax("json_array");
    JsonBehavior { btype, expr, coerce, location };
    JsonFuncExpr {
        op, column_name, context_item, pathspec, passing, output, on_empty, on_error, wrapper, quotes, location
    } => json_function;
    JsonIsPredicate { expr, format, item_type, unique_keys, location };
    JsonKeyValue { key, value };
    JsonObjectAgg { constructor, arg, absent_on_null, unique } => newer_syntax("json_objectagg");
    JsonObjectConstructor { exprs, output, absent_on_null, unique, location } => newer_syntax("json_object");
    JsonOutput { type_name, returning };
    JsonParseExpr { expr, output, unique_keys, location } => newer_syntax("json");
    JsonScalarExpr { expr, output, location } => newer_syntax("json_scalar");
    JsonSerializeExpr { expr, output, location } => newer_syntax("json_serialize");
    JsonTable { context_item, pathspec, passing, columns, on_error, alias, lateral, location };
    JsonTableColumn { coltype, name, type_name, pathspec, format, wrapper, quotes, columns, on_empty, on_error, location };
    JsonTablePathSpec { string, name, name_location, location };
    JsonValueExpr { raw_expr, formatted_expr, format };
    List { items };
    MinMaxExpr { xpr, minmaxtype, minmaxcollid, inputcollid, op, args, location };
    NamedArgExpr { xpr, arg, name, argnumber, location };
    NullTest { xpr, arg, nulltesttype, argisrow, location };
    ParamRef { number, location } => param;
    PlAssignStmt { name, indirection, nnames, val, location };
    RangeFunction { lateral, ordinality, is_rowsfrom, functions, alias, coldeflist } => function_in_from;
    RangeSubselect { lateral, subquery, alias };
    RangeTableFunc { lateral, docexpr, rowexpr, namespaces, columns, alias, location };
    RangeTableFuncCol { colname, type_name, for_ordinality, is_not_null, colexpr, coldefexpr, location };
    RangeTableSample { relation, method, args, repeatable, location } => sample;
    RangeVar { catalogname, schemaname, relname, inh, relpersistence, alias, location } => relation;
    ResTarget { name, indirection, val, location };
    RowExpr { xpr, args, row_typeid, row_format, colnames, location };
    SortBy { node, sortby_dir, sortby_nulls, use_op, location } => sort;
    SqlValueFunction { xpr, op, r#type, typmod, location } => value_function;
    SubLink { xpr, sub_link_type, sub_link_id, testexpr, oper_name, subselect, location } => sublink;
    TypeCast { arg, type_name, location };
    TypeName { names, type_oid, setof, pct_type, typmods, typemod, array_bounds, location } => type_name;
    WindowDef { name, refname, partition_clause, order_clause, frame_options, start_offset, end_offset, location };
    XmlExpr { xpr, op, name, named_args, arg_names, args, xmloption, indent, r#type, typmod, location };
    XmlSerialize { xmloption, expr, type_name, indent, location };
}

impl Walk for pg::AConst {
    fn walk(&self, walker: &mut Walker) -> Result<()> {
        walker.uses.has_untyped_values |= matches!(self.val, Some(a_const::Val::Sval(_)));
        Ok(())
    }
}

impl Walk for Node {
    fn walk(&self, walker: &mut Walker) -> Result<()> {
        macro_rules! allowed {
            ($($kind:ident)*) => {
                match &self.node {
                    None => Ok(()),
                    $(Some(NodeEnum::$kind(node)) => node.walk(walker),)*
                    Some(other) => Err(refuse(other)),
                }
            };
        }
        allowed! {
            AArrayExpr AConst AExpr AIndices AIndirection AStar BoolExpr BooleanTest CaseExpr CaseWhen CoalesceExpr
            CollateClause ColumnDef ColumnRef CommonTableExpr FuncCall GroupingFunc GroupingSet Integer JoinExpr
            JsonArgument JsonArrayAgg JsonArrayConstructor JsonArrayQueryConstructor JsonFuncExpr JsonIsPredicate
            JsonKeyValue JsonObjectAgg JsonObjectConstructor JsonParseExpr JsonScalarExpr JsonSerializeExpr JsonTable
            JsonTableColumn JsonValueExpr List MinMaxExpr NamedArgExpr NullTest ParamRef PlassignStmt RangeFunction
            RangeSubselect RangeTableFunc RangeTableFuncCol RangeTableSample RangeVar ResTarget RowExpr SelectStmt
            SortBy SqlvalueFunction String SubLink TypeCast TypeName WindowDef XmlExpr XmlSerialize
        }
    }
}

fn refuse(node: &NodeEnum) -> Failure {
    match node {
        NodeEnum::InsertStmt(_) => write_detected("INSERT"),
        NodeEnum::UpdateStmt(_) => write_detected("UPDATE"),
        NodeEnum::DeleteStmt(_) => write_detected("DELETE"),
        NodeEnum::MergeStmt(_) => write_detected("MERGE"),
        _ => Failure::blocked(
            Code::InvalidStatement,
            "The SQL holds something that is not part of a read-only query.",
            "Use only SELECT, VALUES, TABLE, WITH and set operations.",
        ),
    }
}

impl Walk for pg::SelectStmt {
    fn walk(&self, walker: &mut Walker) -> Result<()> {
        let Self {
            into_clause,
            locking_clause,
            with_clause,
            distinct_clause,
            target_list,
            from_clause,
            where_clause,
            group_clause,
            having_clause,
            window_clause,
            values_lists,
            sort_clause,
            limit_offset,
            limit_count,
            larg,
            rarg,
            group_distinct: _,
            limit_option: _,
            op: _,
            all: _,
        } = self;
        if into_clause.is_some() {
            return Err(write_detected("SELECT INTO"));
        }
        if !locking_clause.is_empty() {
            return Err(row_lock());
        }
        walker.uses.groupings.extend(grouping::of(self));
        walker.uses.conditions.push(conditions::of(self, walker.closed.contains(&(&raw const *self))));
        let defined = with_clause.as_ref().map(|with| walker.define_ctes(with)).transpose()?;
        let clauses: [&dyn Walk; 13] = [
            from_clause,
            distinct_clause,
            target_list,
            where_clause,
            group_clause,
            having_clause,
            window_clause,
            values_lists,
            larg,
            rarg,
            sort_clause,
            limit_offset,
            limit_count,
        ];
        clauses.iter().try_for_each(|clause| clause.walk(walker))?;
        for name in defined.into_iter().flatten() {
            walker.ctes.entry(name.to_owned()).and_modify(|count| *count -= 1);
        }
        Ok(())
    }
}

impl Walker {
    /// A CTE sees those before it. Only under `RECURSIVE` does it see itself and those after it;
    /// otherwise their names mean tables.
    fn define_ctes<'a>(&mut self, with: &'a pg::WithClause) -> Result<Vec<&'a str>> {
        let name_of = |cte: &'a Node| match &cte.node {
            Some(NodeEnum::CommonTableExpr(cte)) => cte.ctename.as_str(),
            _ => "",
        };
        for cte in &with.ctes {
            if !with.recursive {
                cte.walk(self)?;
            }
            *self.ctes.entry(name_of(cte).to_owned()).or_default() += 1;
        }
        if with.recursive {
            with.ctes.walk(self)?;
        }
        Ok(with.ctes.iter().map(name_of).collect())
    }

    fn relation(&mut self, node: &pg::RangeVar) -> Result<()> {
        let sample_method = self.sample_method.take();
        let name = match node.schemaname.as_str() {
            "" if self.ctes.get(&node.relname).is_some_and(|count| *count > 0) => return Ok(()),
            "" => Name::bare(&node.relname),
            schema => Name::qualified(schema, &node.relname),
        };
        self.uses.relations.push(RelationUse {
            name,
            with_children: node.inh,
            alias: node.alias.as_ref().map(|alias| alias.aliasname.clone()),
            renames_columns: node.alias.as_ref().is_some_and(|alias| !alias.colnames.is_empty()),
            sample_method,
            at: offset(node.location),
        });
        Ok(())
    }

    fn call(&mut self, node: &pg::FuncCall) -> Result<()> {
        let ordered = if node.agg_within_group { node.agg_order.len() } else { 0 };
        let (name, arity) = (name(&node.funcname), Some(node.args.len() + ordered));
        // The grammar writes these in `pg_catalog`, where an older server sees a plain name.
        match (name.schema.as_deref(), name.name.as_str(), arity) {
            (Some("pg_catalog"), "json_object", _) => {
                self.uses.calls.push(Call { name: Name::bare("json_object"), arity, constant: None, at: None })
            }
            (Some("pg_catalog"), "system_user", Some(0)) => return self.newer_syntax(node, "system_user"),
            _ => {}
        }
        let constant = node.args.first().and_then(string_constant);
        self.uses.calls.push(Call { name, arity, constant, at: offset(node.location) });
        Ok(())
    }

    /// A sampling method is a function of one argument.
    fn sample(&mut self, node: &pg::RangeTableSample) -> Result<()> {
        self.sample_method = offset(node.location);
        self.uses.calls.push(Call {
            name: name(&node.method),
            arity: Some(1),
            constant: None,
            at: offset(node.location),
        });
        Ok(())
    }

    fn newer_syntax<T>(&mut self, _: &T, keyword: &str) -> Result<()> {
        self.uses.calls.push(Call { name: Name::bare(keyword), arity: None, constant: None, at: None });
        Ok(())
    }

    fn json_function(&mut self, node: &pg::JsonFuncExpr) -> Result<()> {
        ["json_exists", "json_query", "json_value"].iter().try_for_each(|keyword| self.newer_syntax(node, keyword))
    }

    fn function_in_from(&mut self, node: &pg::RangeFunction) -> Result<()> {
        let first = node.functions.first().and_then(|entry| match &entry.node {
            Some(NodeEnum::List(entry)) => entry.items.first()?.node.as_ref(),
            _ => None,
        });
        let function = match first {
            Some(NodeEnum::FuncCall(call)) => Some(name(&call.funcname)),
            _ => None,
        };
        let alias = node.alias.as_ref();
        let known_as =
            alias.map(|alias| &alias.aliasname).or(function.as_ref().map(|function| &function.name)).cloned();
        let columns = alias.into_iter().flat_map(|alias| &alias.colnames).filter_map(word).map(str::to_owned).collect();
        // One with a list of column definitions is a row.
        if node.coldeflist.is_empty() {
            self.uses.sources.entry(known_as).or_default().push(Source { function, columns });
        }
        Ok(())
    }

    fn value_function(&mut self, node: &pg::SqlValueFunction) -> Result<()> {
        use pg::SqlValueFunctionOp::{SvfopCurrentRole, SvfopCurrentUser, SvfopUser};
        self.uses.names_user |= matches!(node.op(), SvfopCurrentRole | SvfopCurrentUser | SvfopUser);
        Ok(())
    }

    fn column(&mut self, node: &pg::ColumnRef) -> Result<()> {
        match node.fields.last().and_then(word) {
            Some(last) => self.uses.words.extend([last.to_owned()]),
            None => self.uses.has_star = true,
        }
        if let [.., schema, table, _] = node.fields.as_slice()
            && let (Some(schema), Some(table), Some(at)) = (word(schema), word(table), offset(node.location))
        {
            let (schema, table, extra_parts) = (schema.to_owned(), table.to_owned(), node.fields.len() - 2);
            self.uses.qualified.push(QualifiedColumn { schema, table, extra_parts, at });
        }
        if let [.., qualifier, last] = node.fields.as_slice()
            && let Some(name) = word(last)
        {
            self.uses.fields.push(Field { name: name.to_owned(), qualifier: word(qualifier).map(str::to_owned) });
        }
        Ok(())
    }

    fn indirection(&mut self, node: &pg::AIndirection) -> Result<()> {
        let fields = node.indirection.iter().filter_map(word);
        self.uses.fields.extend(fields.map(|name| Field { name: name.to_owned(), qualifier: None }));
        Ok(())
    }

    fn operation(&mut self, node: &pg::AExpr) -> Result<()> {
        use AExprKind::{AexprBetween, AexprBetweenSym, AexprNotBetween, AexprNotBetweenSym};
        match node.kind() {
            AexprBetween | AexprBetweenSym => ["<=", ">="].iter().try_for_each(|op| self.compares(node, op)),
            AexprNotBetween | AexprNotBetweenSym => ["<", ">"].iter().try_for_each(|op| self.compares(node, op)),
            _ => self.operator(name(&node.name), if node.lexpr.is_some() { 2 } else { 1 }, offset(node.location)),
        }
    }

    fn close(&mut self, query: &Node) {
        if let Some(NodeEnum::SelectStmt(query)) = &query.node {
            self.closed.insert(&raw const **query);
        }
    }

    fn sublink(&mut self, node: &pg::SubLink) -> Result<()> {
        node.subselect.iter().filter(|_| node.testexpr.is_none()).for_each(|query| self.close(query));
        match node.oper_name.as_slice() {
            [] if node.sub_link_type() == SubLinkType::AnySublink => self.compares(node, "="),
            [] => Ok(()),
            operator => self.operator(name(operator), 2, offset(node.location)),
        }
    }

    fn sort(&mut self, node: &pg::SortBy) -> Result<()> {
        if node.use_op.is_empty() { Ok(()) } else { self.operator(name(&node.use_op), 2, offset(node.location)) }
    }

    fn case(&mut self, node: &pg::CaseExpr) -> Result<()> {
        if node.arg.is_some() { self.compares(node, "=") } else { Ok(()) }
    }

    fn join(&mut self, node: &pg::JoinExpr) -> Result<()> {
        if node.is_natural || !node.using_clause.is_empty() { self.compares(node, "=") } else { Ok(()) }
    }

    /// An operator that the syntax implies, and that the server looks up like a written one.
    fn compares<T>(&mut self, _: &T, operator: &str) -> Result<()> {
        self.operator(Name::bare(operator), 2, None)
    }

    fn operator(&mut self, name: Name, arity: usize, at: Offset) -> Result<()> {
        self.uses.operators.push(OperatorUse { name, arity, at });
        Ok(())
    }

    fn type_name(&mut self, node: &pg::TypeName) -> Result<()> {
        self.uses.types.push(TypeUse { name: name(&node.names), at: offset(node.location) });
        Ok(())
    }

    fn param(&mut self, node: &pg::ParamRef) -> Result<()> {
        let number = usize::try_from(node.number).ok().filter(|number| (1..=MAX_PARAMS).contains(number));
        let number = number.ok_or_else(|| {
            let failure = Failure::new(Code::InvalidSql, format!("there is no parameter ${}", node.number));
            failure.with_sqlstate("42P02").with_hint(format!("Number the parameters from $1, up to ${MAX_PARAMS}."))
        })?;
        self.uses.has_untyped_values = true;
        self.uses.params = self.uses.params.max(number);
        Ok(())
    }
}

pub(super) fn word(node: &Node) -> Option<&str> {
    match &node.node {
        Some(NodeEnum::String(word)) => Some(&word.sval),
        _ => None,
    }
}

/// The last two parts of a dotted name. The server refuses a first one that is not its database.
fn name(parts: &[Node]) -> Name {
    let mut parts = parts.iter().rev().filter_map(word).map(str::to_owned);
    Name { name: parts.next().unwrap_or_default(), schema: parts.next() }
}

/// The value of `'…'`, or of `'…'::text` as stored definitions spell it.
fn string_constant(node: &Node) -> Option<String> {
    match node.node.as_ref()? {
        NodeEnum::AConst(pg::AConst { val: Some(a_const::Val::Sval(text)), .. }) => Some(text.sval.clone()),
        NodeEnum::TypeCast(cast) if name(&cast.type_name.as_ref()?.names) == Name::bare("text") => {
            string_constant(cast.arg.as_deref()?)
        }
        _ => None,
    }
}

pub(super) fn offset(location: i32) -> Offset {
    usize::try_from(location).ok()
}
