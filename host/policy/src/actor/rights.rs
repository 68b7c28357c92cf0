//! What the database itself lets an actor's role do.

use crate::Actor;
use crate::catalog::{Attribute, READ_ALL, Relation, Routine};

const WRITE_ALL: &str = "pg_write_all_data";

impl Actor {
    pub fn may_use_schema(&self, schema: &str) -> bool {
        self.standing.schemas.contains(schema)
    }

    pub fn has_rights_of(&self, role: &str) -> bool {
        self.standing.rights_of.contains(role)
    }

    /// Whether the database grants this role that privilege on `column`, or else on any column.
    pub fn is_granted(&self, privilege: &str, relation: &Relation, column: Option<&str>) -> bool {
        let by_all = if privilege == "SELECT" { READ_ALL } else { WRITE_ALL };
        let covers = |granted: Option<&str>| granted.is_none() || column.is_none() || granted == column;
        let mut grants = relation.privileges.iter().filter(|grant| grant.privilege == privilege);
        self.presumes_grants
            || !self.engine().has_roles()
            || self.has_rights_of(by_all)
            || grants.any(|grant| covers(grant.column.as_deref()) && self.has_rights_of(&grant.role))
    }

    pub fn may_run(&self, routine: &Routine) -> bool {
        self.presumes_grants
            || !self.engine().has_roles()
            || routine.callers.iter().any(|role| self.has_rights_of(role))
    }

    pub fn may_select(&self, relation: &Relation) -> bool {
        self.is_granted("SELECT", relation, None)
    }

    /// The columns that neither the policy masks nor the database's grants leave out. Where the
    /// table has no grant at all, none is left out, so that the database says so.
    pub fn readable_columns<'a>(&'a self, relation: &'a Relation) -> Vec<&'a Attribute> {
        let ungranted = !self.may_select(relation);
        let readable = |column: &&Attribute| ungranted || self.is_granted("SELECT", relation, Some(&column.name));
        self.policy.visible_columns(relation).filter(readable).collect()
    }
}
