//! An identity under a policy: which database role it takes, and what that role can reach.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::catalog::{Attribute, Catalog, DbRole, Object, Relation, RelationKind, Routine};
use crate::documents::Listing;
use crate::name::{EXTENSION_SCHEMA, Name, excerpt, nearest, quote, quote_if_needed, split_identifiers};
use crate::resolved::Visibility;
use crate::{Claims, Code, Engine, Failure, Identity, Policy, Result};

/// Reads every table and obeys row-level security: where an over-powered login steps down to.
const READ_ALL: &str = "pg_read_all_data";
const WRITE_ALL: &str = "pg_write_all_data";
/// The role that a message proposes.
const WRITER: &str = "rowgate_writer";

/// What follows from being one database role.
#[derive(Debug)]
pub(crate) struct Standing {
    role: String,
    /// Itself, `public`, and every role whose rights it has.
    rights_of: HashSet<String>,
    schemas: HashSet<String>,
    search_path: Vec<String>,
    /// The setting under which the server searches the same schemas.
    path_setting: String,
    /// Why no statement may run as this role.
    unfit: Option<Failure>,
    /// By the database's grants, and with those presumed. Each is made when it is first asked for.
    listings: [OnceLock<Listing>; 2],
}

impl Standing {
    pub(crate) fn of(role: &DbRole, catalog: &Catalog) -> Self {
        let mut rights_of = HashSet::from(["public".to_owned()]);
        let mut pending = vec![role];
        while let Some(role) = pending.pop() {
            if rights_of.insert(role.name.clone()) {
                pending.extend(role.inherits.iter().filter_map(|name| catalog.role(name)));
            }
        }
        let schemas = catalog
            .schemas
            .iter()
            .filter(|schema| rights_of.contains(READ_ALL) || schema.users.iter().any(|user| rights_of.contains(user)))
            .map(|schema| schema.name.clone())
            .collect();
        let unfit = unfitness(role, &rights_of, catalog);
        let (search_path, path_setting, listings) = Default::default();
        let standing = Self { role: role.name.clone(), rights_of, schemas, search_path, path_setting, unfit, listings };
        let setting = match catalog.engine {
            Engine::Postgres => format!("{}, {EXTENSION_SCHEMA}", catalog.search_path),
            _ => catalog.search_path.clone(),
        };
        let usable: Vec<_> = standing.usable(&setting).iter().map(|schema| quote(schema)).collect();
        // Temporary tables come last, or the server would search them first.
        let path_setting = if usable.is_empty() { "pg_catalog".to_owned() } else { usable.join(", ") } + ", pg_temp";
        Self { search_path: standing.expand_path(&setting), path_setting, ..standing }
    }

    /// The schemas that the server searches under this `search_path`, in order.
    pub(crate) fn expand_path(&self, setting: &str) -> Vec<String> {
        let mut path = self.usable(setting);
        if !path.iter().any(|schema| schema == "pg_catalog") {
            path.insert(0, "pg_catalog".to_owned());
        }
        path
    }

    fn usable(&self, setting: &str) -> Vec<String> {
        let mut path = Vec::new();
        for schema in split_identifiers(setting, ',') {
            let schema = if schema == "$user" { self.role.clone() } else { schema };
            if self.schemas.contains(&schema) && !path.contains(&schema) {
                path.push(schema);
            }
        }
        path
    }
}

fn unfitness(role: &DbRole, rights_of: &HashSet<String>, catalog: &Catalog) -> Option<Failure> {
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

/// One caller's view of a database.
#[derive(Debug, Clone)]
pub struct Actor {
    pub(crate) policy: Arc<Policy>,
    pub(crate) standing: Arc<Standing>,
    claims: Arc<Claims>,
    /// Whether its role stands in for a login that would bypass row-level security.
    stepped_down: bool,
    presumes_grants: bool,
    timeout: Duration,
}

impl Actor {
    pub fn new(policy: Arc<Policy>, identity: &Identity) -> Result<Self> {
        let catalog = &policy.catalog;
        let standing_of = |name: &str| match catalog.role(name) {
            Some(role) => Ok(policy.standing(role)),
            None => Err(Failure::blocked(
                Code::PermissionDenied,
                format!("The database has no role {}.", quote_if_needed(name)),
                "The operator can create it, or name the role that the RLS policies are for with --db-role.",
            )),
        };
        let mut stepped_down = false;
        let standing = match identity.db_role.as_deref().or(identity.claims.text("role")) {
            _ if !catalog.engine.has_roles() && identity.db_role.is_none() => standing_of(&catalog.login)?,
            _ if !catalog.engine.has_roles() => {
                let reason = format!("On {}, Rowgate cannot switch to a database role.", catalog.engine);
                let hint = "Leave out --db-role. Statements run as the login, and `row_scope` in the policy keeps users apart.";
                return Err(Failure::blocked(Code::CapabilityDenied, reason, hint));
            }
            Some(name) => standing_of(name)?,
            None if catalog.is_supabase() && identity.claims.is_empty() => standing_of("anon")?,
            None if catalog.is_supabase() => standing_of("authenticated")?,
            None => {
                let login = standing_of(&catalog.login)?;
                let lesser = login.unfit.as_ref().and_then(|_| standing_of(READ_ALL).ok());
                let lesser = lesser.filter(|standing| standing.unfit.is_none());
                stepped_down = lesser.is_some();
                lesser.unwrap_or(login)
            }
        };
        let claims = Arc::new(identity.claims.clone().or_role(&standing.role));
        let timeout = policy.limits().timeout();
        Ok(Self { policy, standing, claims, stepped_down, presumes_grants: false, timeout })
    }

    /// Describes the schema as if the database granted all that the policy opens. The database
    /// still has the last word on whatever runs.
    #[must_use]
    pub fn presuming_grants(self) -> Self {
        Self { presumes_grants: true, ..self }
    }

    /// Whether one is a clone of the other. Two that were made apart are never the same.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.claims, &other.claims) && self.timeout == other.timeout
    }

    pub fn policy(&self) -> &Arc<Policy> {
        &self.policy
    }

    pub fn engine(&self) -> Engine {
        self.policy.catalog.engine
    }

    pub fn db_role(&self) -> &str {
        &self.standing.role
    }

    pub fn claims(&self) -> &Claims {
        &self.claims
    }

    /// What a driver sets `search_path` to, so that the server resolves names as the gate did.
    pub fn path_setting(&self) -> &str {
        &self.standing.path_setting
    }

    pub(crate) fn search_path(&self) -> &[String] {
        &self.standing.search_path
    }

    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// For an operator's command that is given more or less time than the policy gives an agent.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// What the operator may not expect of this identity under this policy.
    pub fn surprises(&self) -> impl Iterator<Item = String> {
        let has_identity = self.claims.iter().any(|(name, _)| name != "role");
        let is_idle =
            has_identity && matches!(self.engine(), Engine::Sqlite | Engine::MySql) && !self.policy.has_row_scope();
        let idle = format!(
            "{} has no row-level security and the policy has no `row_scope`, so every user sees every row",
            self.engine()
        );
        self.policy.surprises().chain(is_idle.then_some(idle))
    }

    /// Fails where this role would bypass row-level security, or the login cannot become it.
    pub fn ensure_fit(&self) -> Result<()> {
        self.standing.unfit.clone().map_or(Ok(()), Err)
    }

    /// Fails where the login cannot become this role.
    pub fn ensure_assumable(&self) -> Result<()> {
        let catalog = &self.policy.catalog;
        catalog.role(self.db_role()).and_then(|role| out_of_reach(role, catalog)).map_or(Ok(()), Err)
    }

    pub fn may_use_schema(&self, schema: &str) -> bool {
        self.standing.schemas.contains(schema)
    }

    pub fn has_rights_of(&self, role: &str) -> bool {
        self.standing.rights_of.contains(role)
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

    pub(crate) fn sees(&self, relation: &Relation) -> bool {
        relation.kind != RelationKind::Sequence
            && !self.policy.hides(relation)
            && self.standing.schemas.contains(&relation.schema)
    }

    pub fn visible_relations(&self) -> impl Iterator<Item = &Relation> {
        self.policy.catalog.relations.iter().filter(|relation| self.sees(relation))
    }

    pub(crate) fn listing(&self) -> &Listing {
        self.standing.listings[usize::from(self.presumes_grants)].get_or_init(|| Listing::of(self))
    }

    /// The shortest name by which a statement reaches `relation`.
    pub fn name_for(&self, relation: &Relation) -> String {
        let bare = Name::bare(&relation.name);
        let found = self.policy.catalog.relations.resolve(&bare, self.search_path());
        self.engine().spell(&if found.is_some_and(|found| found.id == relation.id) {
            bare
        } else {
            relation.full_name()
        })
    }

    /// The table that a person means by `text`.
    pub fn table(&self, text: &str) -> Result<&Relation> {
        self.table_among(text, |relation| self.sees(relation))
    }

    /// For an operator, who may also ask about a schema that this role cannot use.
    pub fn table_anywhere(&self, text: &str) -> Result<&Relation> {
        self.table_among(text, |relation| relation.kind != RelationKind::Sequence && !self.policy.hides(relation))
    }

    fn table_among(&self, text: &str, is_meant: impl Fn(&Relation) -> bool) -> Result<&Relation> {
        let relations = &self.policy.catalog.relations;
        let readings = Name::readings(&excerpt(text, 300));
        for name in &readings {
            let found: Vec<_> = match relations.resolve(name, self.search_path()) {
                Some(relation) if self.policy.hides(relation) => return Err(self.hidden(relation, name)),
                Some(relation) => vec![relation],
                None if name.schema.is_none() => relations.named(&name.name).collect(),
                None => Vec::new(),
            };
            match found.into_iter().filter(|relation| is_meant(relation)).collect::<Vec<_>>().as_slice() {
                [] => {}
                [relation] => return Ok(relation),
                several => {
                    let names: Vec<_> = several.iter().take(10).map(|r| r.full_name().to_string()).collect();
                    let failure = Failure::new(Code::InvalidArguments, format!("Several schemas have a table {name}."));
                    return Err(failure.with_hint(format!("Name one of: {}.", names.join(", "))));
                }
            }
        }
        if let Some(relation) = readings.iter().find_map(|name| self.policy.catalog.relation_in_any_case(name)) {
            return if is_meant(relation) { Ok(relation) } else { Err(self.hidden(relation, &Name::bare(text))) };
        }
        let bare = readings.last().map_or(text, |name| &name.name);
        let failure = Failure::new(Code::InvalidArguments, format!("There is no table `{}`.", excerpt(text, 130)));
        Err(failure.with_hint(self.table_hint(bare)))
    }

    /// What to try after naming a table that does not exist.
    pub(crate) fn table_hint(&self, typed: &str) -> String {
        let near = nearest(typed, self.visible_relations().map(|relation| relation.name.as_str()));
        match near.and_then(|near| self.visible_relations().find(|relation| relation.name == near)) {
            Some(relation) => format!("Did you mean {}? The schema tools show them all.", self.name_for(relation)),
            None => "The schema tools show the tables that exist.".to_owned(),
        }
    }

    /// The refusal for a hidden relation, which repeats only the name that was `typed`.
    pub(crate) fn hidden(&self, relation: &Relation, typed: &Name) -> Failure {
        let typed = self.engine().spell(typed);
        let (code, why) = match self.policy.table(relation).visibility {
            _ if relation.system => {
                return Failure::blocked(
                    Code::TableDenied,
                    format!("{typed} is a system catalog, which shows facts from outside this user's rows."),
                    "Use list_tables, describe_table or get_policies. The operator can open it with an entry under `policy.tables`.",
                );
            }
            Visibility::Revealing(code) => (code, "uses something that the operator's policy hides"),
            _ => (Code::TableDenied, "is not available under the operator's policy"),
        };
        Failure::blocked(code, format!("{typed} {why}."), "The schema tools show the tables that are available.")
    }
}

/// The refusal for a masked column, which repeats only its name.
pub(crate) fn masked(column: &str) -> Failure {
    let reason = format!("The column {} is not available under the operator's policy.", quote_if_needed(column));
    Failure::blocked(Code::ColumnDenied, reason, "Do without it. The schema tools show the columns that are.")
}
