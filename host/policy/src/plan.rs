//! Typed reads. A plan holds only names and values, so it cannot carry SQL.
//!
//! Each name is looked up in the catalog and each value is bound. The statement that results
//! goes through the gate like any other.

use crate::catalog::{Object, Relation};
use crate::name::{excerpt, nearest, quote};
use crate::{Actor, Approved, Cell, Code, Failure, Result};

#[derive(Debug, Clone, Default)]
pub struct QueryPlan {
    pub table: String,
    /// With aggregates, the columns to group by. Without, those to return; none means all.
    pub columns: Vec<String>,
    pub aggregates: Vec<Aggregate>,
    pub filters: Vec<Filter>,
    pub order_by: Vec<Order>,
    pub limit: Option<u32>,
    pub offset: u32,
}

#[derive(Debug, Clone)]
pub struct Aggregate {
    pub function: String,
    pub column: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Filter {
    pub column: String,
    pub op: String,
    pub values: Vec<Cell>,
}

#[derive(Debug, Clone)]
pub struct Order {
    pub column: String,
    pub descending: bool,
}

impl Actor {
    /// The caller applies the plan's `limit`, so that it can tell whether more rows follow.
    pub fn approve_plan(&self, plan: &QueryPlan) -> Result<Approved> {
        let mut writer = Writer { table: self.table(&plan.table)?, params: Vec::new() };
        let sql = writer.select(plan)?;
        self.approve_read(&sql, &writer.params).map_err(|failure| Failure { position: None, ..failure })
    }
}

struct Writer<'a> {
    table: &'a Relation,
    params: Vec<Cell>,
}

impl Writer<'_> {
    fn select(&mut self, plan: &QueryPlan) -> Result<String> {
        let columns = plan.columns.iter().map(|name| self.column(name)).collect::<Result<Vec<_>>>()?;
        let aggregates =
            plan.aggregates.iter().map(|aggregate| self.aggregate(aggregate)).collect::<Result<Vec<_>>>()?;
        let conditions = plan.filters.iter().map(|filter| self.condition(filter)).collect::<Result<Vec<_>>>()?;

        let mut order = Vec::new();
        for Order { column, descending } in &plan.order_by {
            let is_aggregate = aggregates.iter().any(|(_, name)| name == column);
            let column = if is_aggregate { quote(column) } else { self.column(column)? };
            order.push(format!("{column}{}", if *descending { " desc" } else { "" }));
        }
        // Ties are broken by the key or the groups, so that pages neither overlap nor skip.
        let groups = if aggregates.is_empty() { Vec::new() } else { columns.clone() };
        let key = self.table.primary_key.iter().filter(|_| aggregates.is_empty());
        order.extend(key.map(|column| quote(column)).chain(groups.iter().cloned()));

        let computed = aggregates.iter().map(|(call, name)| format!("{call} as {}", quote(name)));
        let outputs: Vec<_> = columns.into_iter().chain(computed).collect();
        let outputs = if outputs.is_empty() { "*".to_owned() } else { outputs.join(", ") };
        let mut sql = format!("select {outputs} from {}", self.table.full_name());
        for (keyword, parts, separator) in
            [("where", conditions, " and "), ("group by", groups, ", "), ("order by", order, ", ")]
        {
            if !parts.is_empty() {
                sql.push_str(&format!(" {keyword} {}", parts.join(separator)));
            }
        }
        if plan.offset > 0 {
            sql.push_str(&format!(" offset {}", plan.offset));
        }
        Ok(sql)
    }

    fn column(&self, name: &str) -> Result<String> {
        let columns = || self.table.columns.iter().map(|column| column.name.as_str());
        if columns().any(|column| column == name) {
            return Ok(quote(name));
        }
        let hint = nearest(name, columns())
            .map_or("describe_table shows its columns.".to_owned(), |near| format!("Did you mean `{near}`?"));
        Err(invalid(format!("{} has no column `{}`.", self.table.full_name(), excerpt(name, 80)), &hint))
    }

    /// The call, and the name of its result.
    fn aggregate(&self, aggregate: &Aggregate) -> Result<(String, String)> {
        match (aggregate.function.as_str(), &aggregate.column) {
            ("count", None) => Ok(("count(*)".to_owned(), "count".to_owned())),
            (function @ ("count" | "sum" | "avg" | "min" | "max"), Some(column)) => {
                Ok((format!("{function}({})", self.column(column)?), format!("{function}_{column}")))
            }
            (function, _) => Err(invalid(
                format!("`{}` cannot be computed this way.", excerpt(function, 80)),
                "Use count, or one of count, sum, avg, min and max with a column.",
            )),
        }
    }

    fn condition(&mut self, filter: &Filter) -> Result<String> {
        let column = self.column(&filter.column)?;
        let operator = match (filter.op.as_str(), filter.values.as_slice()) {
            ("is_null", []) => return Ok(format!("{column} is null")),
            ("not_null", []) => return Ok(format!("{column} is not null")),
            ("in", []) => return Ok("false".to_owned()),
            ("in", _) => " in",
            ("eq", [_]) => " =",
            ("neq", [_]) => " <>",
            ("gt", [_]) => " >",
            ("gte", [_]) => " >=",
            ("lt", [_]) => " <",
            ("lte", [_]) => " <=",
            ("ilike", [_]) => "::text ilike",
            (op, values) => {
                return Err(invalid(
                    format!("No filter is `{}` with {} value(s).", excerpt(op, 80), values.len()),
                    "eq, neq, gt, gte, lt, lte and ilike take one value, in takes any number, is_null and not_null none.",
                ));
            }
        };
        let first = self.params.len() + 1;
        self.params.extend(filter.values.iter().cloned());
        let placeholders: Vec<_> = (first..=self.params.len()).map(|number| format!("${number}")).collect();
        Ok(format!("{column}{operator} ({})", placeholders.join(", ")))
    }
}

fn invalid(reason: String, hint: &str) -> Failure {
    Failure::new(Code::InvalidArguments, reason).with_hint(hint)
}
