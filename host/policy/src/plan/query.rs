//! Typed reads. The statement that is made from one goes through the gate like any other.

use super::coerce::Purpose;
use super::invalid;
use crate::approved::{Author, of_plan};
use crate::catalog::{Attribute, Object, Relation, ValueType};
use crate::name::{excerpt, quote};
use crate::{Actor, Approved, Cell, Code, Failure, Result};

const MAX_VALUES: usize = 2_000;
const MAX_TERMS: usize = 1_000;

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
    /// The statement gives one row more than `max_rows`, so that it shows whether more follow.
    pub fn approve_plan(&self, plan: &QueryPlan, max_rows: u32) -> Result<Approved> {
        let terms = plan.columns.len() + plan.aggregates.len() + plan.filters.len() + plan.order_by.len();
        if terms > MAX_TERMS || plan.filters.iter().map(|filter| filter.values.len()).sum::<usize>() > MAX_VALUES {
            let reason = format!("A read may have {MAX_TERMS} columns, filters and orders, and {MAX_VALUES} values.");
            return Err(Failure::blocked(Code::LimitExceeded, reason, "Split it into several."));
        }
        let mut writer = Writer { actor: self, table: self.table(&plan.table)?, params: Vec::new(), names: Vec::new() };
        let sql = writer.select(plan, u64::from(max_rows) + 1)?;
        let approved = self.approve_read(&sql, &writer.params).map_err(of_plan)?;
        Ok(Approved { author: Author::Host { columns: writer.names }, ..approved })
    }
}

struct Writer<'a> {
    actor: &'a Actor,
    table: &'a Relation,
    params: Vec<Cell>,
    names: Vec<String>,
}

impl<'a> Writer<'a> {
    fn select(&mut self, plan: &QueryPlan, limit: u64) -> Result<String> {
        let mut columns = plan.columns.iter().map(|name| self.column(name)).collect::<Result<Vec<_>>>()?;
        let aggregates =
            plan.aggregates.iter().map(|aggregate| self.aggregate(aggregate)).collect::<Result<Vec<_>>>()?;
        let conditions = plan.filters.iter().map(|filter| self.condition(filter)).collect::<Result<Vec<_>>>()?;
        let is_grouped = !aggregates.is_empty();
        if columns.is_empty() && !is_grouped {
            columns = self.actor.readable_columns(self.table);
        }
        let groups: Vec<_> = columns.iter().filter(|_| is_grouped).map(|column| comparable(column)).collect();

        let mut order = Vec::new();
        for Order { column: name, descending } in &plan.order_by {
            let term = match aggregates.iter().find(|(_, result)| result == name) {
                Some((call, _)) => call.clone(),
                None => comparable(self.column(name)?),
            };
            if is_grouped && !groups.contains(&term) && aggregates.iter().all(|(call, _)| *call != term) {
                return Err(invalid(format!("`{name}` is neither grouped by nor computed, so it gives no order.")));
            }
            order.push(format!("{term}{}", if *descending { " desc" } else { "" }));
        }
        // So that pages neither overlap nor skip. Rows that tie in all that is shown are interchangeable.
        order.extend(
            self.key().filter(|_| !is_grouped).as_ref().unwrap_or(&columns).iter().map(|column| comparable(column)),
        );

        let shown = columns.iter().map(|column| match is_grouped && !column.sortable {
            true => format!("{} as {}", comparable(column), quote(&column.name)),
            false => quote(&column.name),
        });
        let outputs: Vec<_> =
            shown.chain(aggregates.iter().map(|(call, name)| format!("{call} as {}", quote(name)))).collect();
        let mut sql = format!("select {} from {}", outputs.join(", "), self.table.full_name());
        for (keyword, parts, separator) in
            [("where", conditions, " and "), ("group by", groups, ", "), ("order by", order, ", ")]
        {
            if !parts.is_empty() {
                sql.push_str(&format!(" {keyword} {}", parts.join(separator)));
            }
        }
        Ok(format!("{sql} limit {limit} offset {}", plan.offset))
    }

    fn column(&self, name: &str) -> Result<&'a Attribute> {
        self.actor.column_of(self.table, name)
    }

    /// The primary key, where the caller may read it. Otherwise its order would tell of its values.
    fn key(&self) -> Option<Vec<&'a Attribute>> {
        let readable = self.actor.readable_columns(self.table);
        let key = self.actor.policy.table(self.table).key(self.table)?;
        key.iter().map(|name| readable.iter().copied().find(|column| column.name == *name)).collect()
    }

    /// The call, and the name of its result.
    fn aggregate(&self, Aggregate { function, column }: &Aggregate) -> Result<(String, String)> {
        let column = column.as_ref().map(|name| self.column(name)).transpose()?;
        let is_number = |column: &Attribute| {
            use ValueType::{Decimal, Flag, Float, Integer, Other};
            matches!(column.value_type, Flag | Integer { .. } | Decimal(_) | Float { .. } | Other)
        };
        match (function.as_str(), column) {
            ("count", None) => Ok(("count(*)".to_owned(), "count".to_owned())),
            ("sum" | "avg", Some(column)) if !is_number(column) => {
                Err(invalid(format!("`{}` is no number, so it has no {function}.", column.name)))
            }
            ("count" | "sum" | "avg" | "min" | "max", Some(column)) => {
                Ok((format!("{function}({})", quote(&column.name)), format!("{function}_{}", column.name)))
            }
            _ => Err(invalid(format!("`{}` cannot be computed this way.", excerpt(function, 80)))
                .with_hint("Use count, or one of count, sum, avg, min and max with a column.")),
        }
    }

    fn condition(&mut self, Filter { column, op, values }: &Filter) -> Result<String> {
        let column = self.column(column)?;
        let (name, compared) = (quote(&column.name), comparable(column));
        let operator = match (op.as_str(), values.as_slice()) {
            ("is_null", []) | ("eq", [Cell::Null]) => return Ok(format!("{name} is null")),
            ("not_null", []) | ("neq", [Cell::Null]) => return Ok(format!("{name} is not null")),
            ("in", []) => return Ok("false".to_owned()),
            ("ilike", [pattern]) if *pattern != Cell::Null => {
                let pattern = self.bind(column, &ValueType::Text { max_chars: None }, pattern)?;
                return Ok(format!("{name}::text ilike {pattern}"));
            }
            (_, values) if values.contains(&Cell::Null) => {
                return Err(invalid(format!("Nothing compares with null, as the filter on `{}` asks.", column.name))
                    .with_hint("Use is_null or not_null."));
            }
            ("in", _) => "in",
            ("eq", [_]) => "=",
            ("neq", [_]) => "<>",
            ("gt", [_]) => ">",
            ("gte", [_]) => ">=",
            ("lt", [_]) => "<",
            ("lte", [_]) => "<=",
            (op, values) => {
                return Err(invalid(format!("No filter is `{}` with {} value(s).", excerpt(op, 80), values.len())).with_hint(
                    "eq, neq, gt, gte, lt, lte and ilike take one value, in takes any number, is_null and not_null none.",
                ));
            }
        };
        let bound =
            values.iter().map(|value| self.bind(column, &column.value_type, value)).collect::<Result<Vec<_>>>()?;
        Ok(format!("{compared} {operator} ({})", bound.join(", ")))
    }

    fn bind(&mut self, column: &Attribute, as_type: &ValueType, value: &Cell) -> Result<String> {
        self.params.push(as_type.coerce(&column.name, value, Purpose::Compare)?);
        self.names.push(column.name.clone());
        Ok(format!("${}", self.params.len()))
    }
}

/// The column in a form that can be compared and sorted.
fn comparable(column: &Attribute) -> String {
    let cast = match column.value_type {
        _ if column.sortable => "",
        ValueType::Json => "::jsonb",
        _ => "::text",
    };
    quote(&column.name) + cast
}
