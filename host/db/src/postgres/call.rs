//! Calls an approved procedure or function.

use futures_util::FutureExt;
use rowgate_model::catalog::{Object, Passing};
use rowgate_model::name::quote;
use rowgate_model::{Allowance, Cell, Fetched, Result, RowSet};
use rowgate_pg::Wanted;
use rowgate_pg::params::{Param, Statement};
use rowgate_policy::plan::ApprovedCall;

use super::Postgres;
use super::transaction::Transaction;

impl Postgres {
    /// In a read-only transaction, like any read.
    pub(super) async fn read_result(
        &self,
        call: &ApprovedCall<'_>,
        allowance: Allowance,
    ) -> Result<Fetched<RowSet>> {
        let (actor, statement) = (call.actor(), &statement(call));
        let rows = self.statements.run(actor.timeout(), |lease| {
            self.read(lease, actor, allowance.bytes)
                .rows(statement, allowance.rows)
                .boxed()
        });
        rows.await
    }
}

impl Transaction<'_> {
    /// A function in `FROM` runs to its end before the first row, so the cap cuts no write short.
    pub(super) async fn result_of(&self, call: &ApprovedCall<'_>, wanted: u32) -> Result<RowSet> {
        let wanted = if call.signature().is_procedure {
            1
        } else {
            wanted
        };
        Ok(self
            .ask(&statement(call), Wanted::more_than(wanted))
            .await?
            .rows
            .first(wanted))
    }
}

fn statement<'a>(call: &'a ApprovedCall<'_>) -> Statement<'a> {
    let mut statement = Statement::default();
    let invocation = invocation(call, |name, param| statement.bind(name, param));
    let sql = match call.select_list().as_deref().unwrap_or("*") {
        _ if call.signature().is_procedure => format!("call {invocation}"),
        columns => format!("select {columns} from {invocation}"),
    };
    Statement { sql, ..statement }
}

/// Every argument is cast, so that the server picks this overload. They go by position up to the
/// first that is left to its default, and by name from there.
fn invocation<'a>(
    call: &'a ApprovedCall<'_>,
    mut bind: impl FnMut(&'a str, Param<'a>) -> String,
) -> String {
    let (signature, mut given) = (call.signature(), call.arguments().iter());
    let (mut arguments, mut by_name) = (Vec::new(), false);
    for parameter in signature
        .parameters
        .iter()
        .filter(|p| signature.is_procedure || p.passing != Passing::Out)
    {
        let value = match (parameter.passing != Passing::Out)
            .then(|| given.next())
            .flatten()
        {
            None | Some((_, Some(Cell::Null))) => "null".to_owned(),
            Some((name, Some(cell))) => bind(name, Param::typed(cell, &parameter.value_type)),
            Some((_, None)) => {
                by_name = true;
                continue;
            }
        };
        let variadic = if parameter.passing == Passing::Variadic {
            "variadic "
        } else {
            ""
        };
        let name = parameter
            .name
            .as_deref()
            .filter(|_| by_name)
            .map(|name| quote(name) + " => ")
            .unwrap_or_default();
        arguments.push(format!(
            "{variadic}{name}{value}::{}",
            parameter.declared_type
        ));
    }
    format!("{}({})", call.routine().full_name(), arguments.join(", "))
}
