//! Whether statements may run as a database role and, where not, the SQL that would let them.

use std::collections::{BTreeSet, HashSet};

use crate::catalog::{Catalog, DbRole, Object, READ_ALL, Relation};
use crate::name::quote_if_needed;
use crate::{Actor, Code, Failure, Result};

/// The role that a message proposes.
const WRITER: &str = "rowgate_writer";

impl Actor {
    /// Fails where this role would bypass row-level security, or the login cannot become it.
    pub fn ensure_fit(&self) -> Result<()> {
        self.standing.unfit.clone().map_or(Ok(()), Err)
    }

    /// Fails where the login cannot become this role.
    pub fn ensure_assumable(&self) -> Result<()> {
        let catalog = &self.policy.catalog;
        catalog.role(self.db_role()).and_then(|role| out_of_reach(role, catalog)).map_or(Ok(()), Err)
    }

    /// Fails where the policy opens writes that this role can never make.
    pub fn ensure_can_write(&self) -> Result<()> {
        if !(self.stepped_down && self.policy.opens_writes()) {
            return Ok(());
        }
        let (catalog, mut sql) = (&self.policy.catalog, String::new());
        for table in catalog.relations.iter() {
            let verbs = self.policy.table(table).verbs.iter();
            let privileges: BTreeSet<_> = verbs.map(|verb| verb.privilege().to_lowercase()).collect();
            if !privileges.is_empty() {
                let privileges = Vec::from_iter(privileges).join(", ");
                sql.push_str(&format!("\n  grant {privileges} on {} to {WRITER};", table.full_name()));
            }
        }
        if let Some(history) = self.policy.history.and_then(|id| catalog.relations.get(id)) {
            sql.push_str(&format!("\n  grant insert on {} to {WRITER};", history.full_name()));
        }
        let login = quote_if_needed(&catalog.login);
        let reason = format!(
            "The policy opens writes, but the login {login} bypasses row-level security, so it acts as {READ_ALL}, which cannot write."
        );
        let hint = format!(
            "The operator can make a role that may, and name it with --db-role {WRITER}:\n  \
             create role {WRITER} in role {READ_ALL} role {login};{sql}\n  \
             grant usage on all sequences in schema public to {WRITER};"
        );
        Err(Failure::blocked(Code::PermissionDenied, reason, hint))
    }
}

pub(super) fn unfitness(role: &DbRole, rights_of: &HashSet<String>, catalog: &Catalog) -> Option<Failure> {
    let (name, login) = (quote_if_needed(&role.name), quote_if_needed(&catalog.login));
    let other_role = if role.name == catalog.login && catalog.role(READ_ALL).is_some_and(|all| !all.assumable) {
        format!("name a role that obeys it with --db-role, or run: grant {READ_ALL} to {login};")
    } else {
        "name a role that obeys it with --db-role.".to_owned()
    };
    let owned = |table: &&Relation| table.rls && !table.rls_forced && rights_of.contains(&table.owner);
    let (reason, hint) = if role.bypasses_rls {
        (format!("The database role {name} bypasses row-level security."), format!("The operator can {other_role}"))
    } else if let Some(table) = catalog.relations.iter().find(owned) {
        let table = table.full_name();
        (
            format!("The database role {name} owns {table}, so it bypasses that table's row-level security."),
            format!("The operator can run `alter table {table} force row level security;`, or {other_role}"),
        )
    } else {
        return out_of_reach(role, catalog);
    };
    Some(Failure::blocked(Code::PermissionDenied, reason, hint))
}

fn out_of_reach(role: &DbRole, catalog: &Catalog) -> Option<Failure> {
    (!role.assumable).then(|| {
        let (name, login) = (quote_if_needed(&role.name), quote_if_needed(&catalog.login));
        let hint = format!("The operator can run: grant {name} to {login};");
        Failure::blocked(Code::PermissionDenied, format!("The login {login} may not act as {name}."), hint)
    })
}
