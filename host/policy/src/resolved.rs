//! The operator's rules, checked against a catalog. Listings and the gate both read this.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use crate::actor::Standing;
use crate::catalog::{Catalog, DbRole, Id, Index, Object, Relation, Routine};
use crate::name::{Name, nearest, split_identifiers};
use crate::{Access, Code, Failure, Result, Rules};

/// Supabase's own schemas, which stay hidden unless the policy names a table in them.
const SUPABASE_SCHEMAS: &[&str] =
    &["auth", "storage", "realtime", "_realtime", "vault", "extensions", "pgbouncer", "net", "cron", "pgmq"];
const SUPABASE_SCHEMA_PREFIXES: &[&str] = &["graphql", "pgsodium", "supabase_"];

const WITHHELD: &str = "(withheld: it mentions something that the policy hides)";

#[derive(Debug)]
pub struct Policy {
    pub(crate) rules: Arc<Rules>,
    pub(crate) catalog: Arc<Catalog>,
    hidden: HashSet<Id>,
    /// The names of what the operator hid, in lower case. Supabase's own are no secret.
    secret_names: HashSet<String>,
    bypassing: HashSet<Id>,
    listed_routines: HashSet<Id>,
    standings: Mutex<HashMap<String, Arc<Standing>>>,
}

impl Policy {
    /// Fails while the rules name something that the database lacks, so that neither a typo nor
    /// a rename leaves data exposed.
    pub fn resolve(rules: Arc<Rules>, catalog: Arc<Catalog>) -> Result<Self> {
        let path = split_identifiers(&catalog.search_path, ',');
        let mut access = HashMap::new();
        let mut bypassing = HashSet::new();
        for (name, entry) in &rules.tables {
            for relation in named_by_policy(&catalog.relations, "table", name, &path)? {
                let opened = entry.bypass_rls.then_some(Access::ReadOnly);
                // Where two entries name one table, hiding wins.
                if access.get(&relation.id) != Some(&Access::Hidden) {
                    access.insert(relation.id, entry.access.or(opened).unwrap_or(rules.default_access));
                }
                bypassing.extend(entry.bypass_rls.then_some(relation.id));
            }
        }
        let mut listed_routines = HashSet::new();
        for name in &rules.functions {
            listed_routines.extend(named_by_policy(&catalog.routines, "function", name, &path)?.iter().map(|r| r.id));
        }

        let supabase = catalog.is_supabase();
        let (mut hidden, mut secret_names) = (HashSet::new(), HashSet::new());
        for relation in catalog.relations.iter() {
            let inherited = catalog.ancestors(relation).into_iter().filter(|_| relation.is_partition);
            let mut stated = std::iter::once(relation).chain(inherited).filter_map(|r| access.get(&r.id)).peekable();
            let unstated = stated.peek().is_none();
            if unstated && (relation.system || (supabase && is_supabase_schema(&relation.schema))) {
                hidden.insert(relation.id);
            } else if stated.any(|a| *a == Access::Hidden) || (unstated && rules.default_access == Access::Hidden) {
                hidden.insert(relation.id);
                secret_names.insert(relation.name.to_lowercase());
            }
        }
        Ok(Self { rules, catalog, hidden, secret_names, bypassing, listed_routines, standings: Mutex::default() })
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    pub fn hides(&self, relation: &Relation) -> bool {
        self.hidden.contains(&relation.id)
    }

    pub(crate) fn has_secrets(&self) -> bool {
        !self.secret_names.is_empty()
    }

    pub(crate) fn allows_bypass(&self, relation: &Relation) -> bool {
        self.bypassing.contains(&relation.id)
    }

    pub(crate) fn lists(&self, routine: &Routine) -> bool {
        self.listed_routines.contains(&routine.id)
    }

    /// Whether `text` holds a hidden name as a whole word or in quotes, in any case.
    pub(crate) fn mentions_secret(&self, text: &str) -> bool {
        if !self.has_secrets() {
            return false;
        }
        let text = text.to_lowercase();
        let words = text.split(|c: char| !(c.is_alphanumeric() || c == '_'));
        let quoted = text.split(['"', '\'']);
        words.chain(quoted).any(|word| self.secret_names.contains(word))
    }

    /// `text`, unless it mentions a hidden name.
    pub(crate) fn shown<'a>(&self, text: &'a str) -> &'a str {
        if self.mentions_secret(text) { WITHHELD } else { text }
    }

    /// A database's error without the names that the policy hides.
    pub fn screen(&self, failure: Failure) -> Failure {
        let hint = failure.hint.filter(|hint| !self.mentions_secret(hint));
        Failure { reason: self.shown(&failure.reason).to_owned(), hint, ..failure }
    }

    pub(crate) fn standing(&self, role: &DbRole) -> Arc<Standing> {
        let mut standings = self.standings.lock().unwrap_or_else(PoisonError::into_inner);
        let standing = standings.entry(role.name.clone());
        Arc::clone(standing.or_insert_with(|| Arc::new(Standing::of(role, &self.catalog))))
    }
}

fn is_supabase_schema(schema: &str) -> bool {
    SUPABASE_SCHEMAS.contains(&schema) || SUPABASE_SCHEMA_PREFIXES.iter().any(|prefix| schema.starts_with(prefix))
}

/// The object, or the overloads, that an entry of the policy is about.
fn named_by_policy<'a, T: Object>(index: &'a Index<T>, kind: &str, text: &str, path: &[String]) -> Result<Vec<&'a T>> {
    let invalid = |problem: &str, fix: String| {
        let reason = format!("The policy names the {kind} `{text}`, which {problem}, so every call is refused.");
        Failure::blocked(Code::CapabilityDenied, reason, fix)
    };
    for name in Name::readings(text) {
        let mut found = index.candidates(&name, path);
        if found.is_empty() && name.schema.is_none() {
            found = index.named(&name.name).collect();
        }
        match found.as_slice() {
            [] => {}
            [first, rest @ ..] if rest.iter().all(|other| other.schema() == first.schema()) => return Ok(found),
            [first, ..] => {
                let fix = format!("Put the schema in front in host.toml, as in `{}`.", first.full_name());
                return Err(invalid("is in several schemas", fix));
            }
        }
    }
    let bare = text.rsplit('.').next().unwrap_or(text);
    let fix = match nearest(bare, index.iter().map(Object::name)) {
        Some(near) => format!("Correct host.toml; the nearest name is `{near}`."),
        None => "Correct host.toml, or remove the entry.".to_owned(),
    };
    Err(invalid("the database does not have", fix))
}
