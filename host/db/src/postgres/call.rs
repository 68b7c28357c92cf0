//! Calls an approved procedure or function.

use futures_util::FutureExt;
use rowgate_policy::catalog::{Object, Passing};
use rowgate_policy::name::quote;
use rowgate_policy::plan::ApprovedCall;
use rowgate_policy::{Cell, Result, RowSet};

use super::Postgres;
use super::params::Param;
use super::transaction::{Statement, Texts, Transaction};
use crate::{Allowance, Fetched};

impl Postgres {
    /// In a read-only transaction, like any read.
    pub(super) async fn read_result(&self, call: &ApprovedCall<'_>, allowance: Allowance) -> Result<Fetched<RowSet>> {
        let (actor, statement) = (call.actor(), &select(call));
        let rows = self.statements.run(actor.timeout(), |lease| {
            self.read(lease, actor, allowance.bytes).rows(statement, allowance.rows).boxed()
        });
        rows.await
    }
}

impl Transaction<'_> {
    pub(super) async fn result_of(&self, call: &ApprovedCall<'_>, wanted: u32) -> Result<RowSet> {
        if call.signature().is_procedure { self.call(call).await } else { self.select_from(call, wanted).await }
    }

    /// A function in `FROM` runs to its end before the first row, so the cap cuts no write short.
    async fn select_from(&self, call: &ApprovedCall<'_>, wanted: u32) -> Result<RowSet> {
        let (statement, mut texts) = (select(call), Texts::default());
        self.declare(&statement).await?;
        let types = self.column_types(&statement).await?;
        self.fetch(u64::from(wanted) + 1, &mut texts).await?;
        self.run("close rowgate").await?;
        self.rows(texts, &types, wanted as usize)
    }

    /// No cursor can hold a `CALL`, and only a statement without parameters gives its results as
    /// text. So the arguments are bound into settings, which the call then reads.
    async fn call(&self, call: &ApprovedCall<'_>) -> Result<RowSet> {
        let (mut stash, mut stashed) = (Statement::default(), Vec::new());
        let invocation = invocation(call, |name, param| {
            let setting = format!("'rowgate.argument_{}'", stashed.len());
            stashed.push(format!("pg_catalog.set_config({setting}, {}, true)", stash.bind(name, param)));
            format!("pg_catalog.current_setting({setting})")
        });
        stash.sql = format!("select {}", stashed.join(", "));
        self.execute("", &stash).await?;
        let mut texts = Texts::default();
        self.texts(&format!("call {invocation}"), &mut texts).await?;
        let results = call.signature().parameters.iter().filter(|p| matches!(p.passing, Passing::InOut | Passing::Out));
        self.rows(texts, &results.map(|result| result.type_id).collect::<Vec<_>>(), 1)
    }
}

fn select<'a>(call: &'a ApprovedCall<'_>) -> Statement<'a> {
    let mut statement = Statement::default();
    let columns =
        call.only_columns().map(|columns| columns.iter().map(|c| quote(&c.name)).collect::<Vec<_>>().join(", "));
    let invocation = invocation(call, |name, param| statement.bind(name, param));
    Statement { sql: format!("select {} from {invocation}", columns.as_deref().unwrap_or("*")), ..statement }
}

/// Every argument is cast, so that the server picks this overload. They go by position up to the
/// first that is left to its default, and by name from there.
fn invocation<'a>(call: &'a ApprovedCall<'_>, mut bind: impl FnMut(&'a str, Param<'a>) -> String) -> String {
    let (signature, mut given) = (call.signature(), call.arguments().iter());
    let (mut arguments, mut by_name) = (Vec::new(), false);
    for parameter in signature.parameters.iter().filter(|p| signature.is_procedure || p.passing != Passing::Out) {
        let value = match (parameter.passing != Passing::Out).then(|| given.next()).flatten() {
            None | Some((_, Some(Cell::Null))) => "null".to_owned(),
            Some((name, Some(cell))) => bind(name, Param::typed(cell, &parameter.value_type)),
            Some((_, None)) => {
                by_name = true;
                continue;
            }
        };
        let variadic = if parameter.passing == Passing::Variadic { "variadic " } else { "" };
        let name = parameter.name.as_deref().filter(|_| by_name).map(|name| quote(name) + " => ").unwrap_or_default();
        arguments.push(format!("{variadic}{name}{value}::{}", parameter.declared_type));
    }
    format!("{}({})", call.routine().full_name(), arguments.join(", "))
}
