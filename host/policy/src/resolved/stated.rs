//! What the rules say of each table, for the connector and then for a role.

use std::collections::HashMap;
use std::sync::LazyLock;

use rowgate_model::catalog::{self, Catalog, Id, Object, Relation, RelationKind, ValueType};
use rowgate_model::{Grammar, Result, Verb};

use super::layers::written_sources;
use super::names::Names;
use super::route::OPEN_BENEATH;
use super::schemas::Schemas;
use super::{TablePolicy, Visibility};
use crate::rules::At;
use crate::{Access, Rules, TableRules};

/// A policy for every relation of a catalog.
#[derive(Debug, Clone, Default)]
pub(super) struct Tables(pub HashMap<Id, TablePolicy>);

impl Tables {
    pub fn of(&self, relation: &Relation) -> &TablePolicy {
        // A relation without a policy is hidden, so that an oversight exposes nothing.
        static HIDDEN: LazyLock<TablePolicy> = LazyLock::new(TablePolicy::default);
        self.0.get(&relation.id).unwrap_or(&HIDDEN)
    }

    pub fn of_mut(&mut self, relation: &Relation) -> &mut TablePolicy {
        self.0.entry(relation.id).or_default()
    }

    pub fn stated(
        rules: &Rules,
        names: &Names<'_>,
        schemas: &Schemas,
        at: &At,
        history: Option<Id>,
    ) -> Result<Self> {
        let entries = Entries::find(rules, names, at, rules.default_access.unwrap_or_default())?;
        let mut tables = Self::default();
        for relation in names.catalog.relations.iter() {
            let (stated, entry) = (entries.access(relation), entries.by_table.get(&relation.id));
            let is_history = history == Some(relation.id);
            if let Some((_, at)) = entry.filter(|_| is_history && stated != Some(Access::Hidden)) {
                return Err(at.mistake(
                    "opens its history table, which holds every caller's changes",
                    "Remove the entry.",
                ));
            }
            let internal = is_history || relation.system || schemas.is_platforms(&relation.schema);
            let table = tables.of_mut(relation);
            table.visibility = match stated.unwrap_or(entries.default) {
                _ if internal && stated.is_none() => Visibility::Internal,
                Access::Hidden => Visibility::Hidden,
                Access::ReadOnly => Visibility::Shown,
                Access::ReadWrite => {
                    // The rows of a partition or a child are also its parent's, whose entry
                    // decides.
                    let is_own =
                        relation.is_table() && (relation.parents.is_empty() || entry.is_some());
                    // Only its own `access` opens a view.
                    if is_own || entry.is_some_and(|(entry, _)| entry.access == stated) {
                        table.verbs = [Verb::Create, Verb::Update].into();
                    }
                    Visibility::Shown
                }
            };
            table.is_built_upon = table.visibility == Visibility::Internal
                && entries.default != Access::Hidden
                && catalog::is_built_upon(relation);
            table.is_opened_by_name = entries.opens(relation);
            table.is_hidden_by_name = entries.hides(relation);
            if let Some((entry, at)) = entry {
                table.open(relation, entry, names, at)?;
                table.restrict(relation, entry, names, at)?;
            }
            // Its events are kept apart by their actor.
            table.is_shared |= is_history;
        }
        tables.follow_keys(&Self::default(), names.catalog);
        entries.ensure_column_rules_apply(&tables)?;
        entries.ensure_parts_are_as_open(&tables).map(|()| tables)
    }

    /// Closes what lies outside the open `schemas`, unless its own entry opens it.
    pub fn keep_to(&mut self, schemas: &Schemas, catalog: &Catalog) {
        for relation in catalog
            .relations
            .iter()
            .filter(|relation| !schemas.is_open(&relation.schema))
        {
            let table = self.of_mut(relation);
            // One of Supabase's own is shown only if it has an entry, and then any entry opens it.
            let has_entry = table.is_opened_by_name
                || (table.is_named && schemas.is_platforms(&relation.schema));
            if !has_entry && !relation.system {
                table.is_unexposed = true;
                table.verbs.clear();
            }
        }
    }

    pub fn narrowed(&self, role: &Rules, names: &Names<'_>, at: &At) -> Result<Self> {
        let entries = Entries::find(
            role,
            names,
            at,
            role.default_access.unwrap_or(Access::ReadWrite),
        )?;
        let mut tables = self.clone();
        for relation in names.catalog.relations.iter() {
            let table = tables.of_mut(relation);
            if let Some((entry, at)) = entries.by_table.get(&relation.id) {
                table.narrow(relation, entry, at)?;
                table.restrict(relation, entry, names, at)?;
            }
            let access = entries.access(relation).unwrap_or(entries.default);
            table.is_hidden_by_name |= entries.hides(relation);
            table.is_built_upon &= access != Access::Hidden;
            if access < Access::ReadWrite {
                table.verbs.clear();
            }
            if access == Access::Hidden && table.visibility == Visibility::Shown {
                table.visibility = Visibility::Hidden;
            }
        }
        entries.narrow_views(&mut tables);
        tables.follow_keys(self, names.catalog);
        entries.ensure_column_rules_apply(self)?;
        entries.ensure_parts_are_as_open(&tables).map(|()| tables)
    }
}

impl TablePolicy {
    /// Applies the keys that only the connector's entry may have.
    fn open(
        &mut self,
        table: &Relation,
        entry: &TableRules,
        names: &Names<'_>,
        at: &At,
    ) -> Result<()> {
        let name = table.full_name();
        if entry.access == Some(Access::ReadWrite) && !table.is_table() {
            let at = at.key("access");
            if table.kind != RelationKind::View {
                let problem = format!("opens {name} for writing, which is no table or plain view");
                return Err(at.mistake(&problem, OPEN_BENEATH));
            }
            self.opened_at = Some(at);
        }
        if let Some(key) = &entry.key {
            let at = at.key("key");
            if self.opened_at.is_none() {
                let problem =
                    format!("has a `key` for {name}, which is no view that it opens for writing");
                return Err(at.mistake(&problem, "Remove it. A table's key is its primary key."));
            }
            for column in key {
                names.column(table, column, &at.key(column))?;
            }
            self.stated_key = Some(key.clone());
        }
        if let Some(column) = &entry.soft_delete {
            let at = at.key("soft_delete");
            let marker = names.column(table, column, &at)?;
            let default = marker
                .default
                .as_ref()
                .map(|sql| sql.replace(['(', ')', '\''], "").to_ascii_lowercase());
            let starts_deleted = default.is_some_and(|sql| {
                !["0", "b0", "false", "null"].contains(&sql.split("::").next().unwrap_or_default())
            });
            match marker.value_type {
                _ if starts_deleted
                    || marker.generated.is_some()
                    || table.primary_key.contains(column) =>
                {
                    let problem = format!(
                        "marks deleted rows in `{column}`, which a new row has set already"
                    );
                    return Err(at.mistake(
                        &problem,
                        "Name a column that is null or false until the row is deleted.",
                    ));
                }
                _ if marker.value_type.is_flag() => {}
                // SQLite has no type for times.
                ValueType::Text { .. } | ValueType::Other
                    if marker.nullable && names.catalog.engine.speaks(Grammar::Sqlite) => {}
                ValueType::Date | ValueType::Timestamp { .. } if marker.nullable => {}
                _ => {
                    let problem = format!(
                        "marks deleted rows in `{column}`, which cannot tell them from the others"
                    );
                    return Err(at.mistake(
                        &problem,
                        "Name a timestamp that is null for a live row, or a flag.",
                    ));
                }
            }
        }
        if entry.shared && (!entry.row_scope.is_empty() || entry.scope_through.is_some()) {
            return Err(at.key("shared").mistake(
                &format!("both shares {name} and scopes it"),
                "Keep one of the two.",
            ));
        }
        for column in entry.scope_through.iter().flatten() {
            let at = at.key("scope_through").key(column);
            names.column(table, column, &at)?;
            if names
                .catalog
                .keys_of(table)
                .iter()
                .all(|key| !key.columns.contains(column))
            {
                let problem =
                    format!("scopes {name} through `{column}`, which is in no foreign key");
                return Err(at.mistake(
                    &problem,
                    "Declare the foreign key in the database, or give the table a `row_scope`.",
                ));
            }
        }
        (self.is_named, self.is_shared, self.scope_through) =
            (true, entry.shared, entry.scope_through.clone());
        self.approval = entry.approval;
        (self.soft_delete, self.bypasses_rls) = (entry.soft_delete.clone(), entry.bypass_rls);
        if let Some(verbs) = &entry.verbs {
            let at = at.key("verbs");
            if self.verbs.is_empty() && !verbs.is_empty() {
                let problem = format!("has `verbs` for {name}, which it does not open for writing");
                return Err(at.mistake(&problem, r#"Add `access = "read-write"`, or remove them."#));
            }
            (self.verbs, self.verbs_at) = (verbs.clone(), Some(at));
        }
        Ok(())
    }

    fn narrow(&mut self, table: &Relation, entry: &TableRules, at: &At) -> Result<()> {
        self.least_approval = entry.approval;
        let widening = [
            (
                "access",
                entry.access.is_some_and(|own| own > self.access()),
            ),
            (
                "verbs",
                entry
                    .verbs
                    .as_ref()
                    .is_some_and(|own| !own.is_subset(&self.verbs)),
            ),
            (
                "soft_delete",
                entry.soft_delete.is_some() && entry.soft_delete != self.soft_delete,
            ),
            (
                "writable",
                entry
                    .writable
                    .iter()
                    .flatten()
                    .any(|column| !self.lets_set(column)),
            ),
            (
                "force",
                entry
                    .force
                    .iter()
                    .any(|(column, claim)| self.forces(column).is_some_and(|own| own != claim)),
            ),
            ("key", entry.key.is_some() && entry.key != self.stated_key),
            ("shared", entry.shared && !self.is_shared),
            (
                "scope_through",
                entry.scope_through.is_some() && entry.scope_through != self.scope_through,
            ),
            ("bypass_rls", entry.bypass_rls && !self.bypasses_rls),
        ];
        if let Some((key, _)) = widening.iter().find(|(_, widens)| *widens) {
            return Err(at.key(key).widens(&format!(
                "has more in `{key}` of {} than the connector",
                table.full_name()
            )));
        }
        if let Some(verbs) = &entry.verbs {
            (self.verbs, self.verbs_at) = (verbs.clone(), Some(at.key("verbs")));
        }
        Ok(())
    }

    /// Applies the keys that a role's entry may have too.
    fn restrict(
        &mut self,
        table: &Relation,
        entry: &TableRules,
        names: &Names<'_>,
        at: &At,
    ) -> Result<()> {
        for (column, mask) in &entry.mask.0 {
            let at = at.key("mask").key(column);
            self.state_mask(names.column(table, column, &at)?, *mask, &at)?;
        }
        for (column, claim) in &entry.row_scope {
            let column = names.column(table, column, &at.key("row_scope").key(column))?;
            self.scope.insert((column.name.clone(), claim.clone()));
        }
        for (column, rules) in &entry.columns {
            let column = names.column(table, column, &at.key("columns").key(column))?;
            self.column_descriptions
                .insert(column.name.clone(), rules.description.clone());
        }
        self.description = entry.description.clone().or(self.description.take());
        self.limit_columns(table, entry, names, at)
    }
}

/// The entries under one `tables` key.
struct Entries<'a> {
    catalog: &'a Catalog,
    by_table: HashMap<Id, (&'a TableRules, At)>,
    default: Access,
}

impl<'a> Entries<'a> {
    fn find(rules: &'a Rules, names: &Names<'a>, at: &At, default: Access) -> Result<Self> {
        let mut by_table = HashMap::new();
        for (name, entry) in &rules.tables {
            let at = at.key("tables").key(name);
            let table = names.table(name, &at)?;
            // Two spellings can name one table, and the later entry would silently replace the
            // masks of the earlier one.
            if by_table.insert(table.id, (entry, at.clone())).is_some() {
                return Err(at.mistake(
                    &format!("has two entries for {}", table.full_name()),
                    "Merge them.",
                ));
            }
        }
        Ok(Self {
            catalog: names.catalog,
            by_table,
            default,
        })
    }

    /// Absent where neither it nor a table that it is part of has an entry.
    fn access(&self, relation: &Relation) -> Option<Access> {
        let inherited = self
            .catalog
            .ancestors(relation)
            .into_iter()
            .filter_map(|parent| self.own_access(parent))
            .min();
        match (self.own_access(relation), inherited) {
            (_, Some(Access::Hidden)) if relation.is_partition => Some(Access::Hidden),
            (own, inherited) if relation.is_partition => own.or(inherited),
            // A child has columns of its own, so its parent's entry never opens it.
            (own, inherited) => own.or(inherited.filter(|access| *access < self.default)),
        }
    }

    fn hides(&self, relation: &Relation) -> bool {
        self.access(relation) == Some(Access::Hidden)
    }

    /// Whether its entry asks for it to be read, as against only restricting it.
    fn opens(&self, relation: &Relation) -> bool {
        self.by_table
            .get(&relation.id)
            .is_some_and(|(entry, _)| entry.access.is_some() || entry.bypass_rls)
    }

    fn own_access(&self, relation: &Relation) -> Option<Access> {
        let (entry, _) = self.by_table.get(&relation.id)?;
        let opened = entry
            .bypass_rls
            .then_some(self.default.max(Access::ReadOnly));
        Some(entry.access.or(opened).unwrap_or(self.default))
    }

    /// A role loses through a view the writes that it gives up on a table beneath it, unless its
    /// entry for the view asks for them.
    fn narrow_views(&self, tables: &mut Tables) {
        let entry = |relation: &Relation| self.by_table.get(&relation.id).map(|(entry, _)| *entry);
        for view in self.catalog.relations.iter() {
            let policy = tables.of_mut(view);
            let is_stated = entry(view).is_some_and(|it| it.access.is_some() || it.verbs.is_some());
            if policy.opened_at.is_none() || is_stated {
                continue;
            }
            for source in written_sources(view, self.catalog) {
                if self.access(source).is_some_and(|it| it < Access::ReadWrite) {
                    policy.verbs.clear();
                }
                if let Some(verbs) = entry(source).and_then(|it| it.verbs.as_ref()) {
                    policy.verbs.retain(|verb| verbs.contains(verb));
                }
            }
        }
    }

    /// `writable` and `force` hold for a table that is read-only itself, if a write can reach its
    /// rows in another way.
    fn ensure_column_rules_apply(&self, tables: &Tables) -> Result<()> {
        let catalog = self.catalog;
        let is_open = |relation: &&Relation| {
            let verbs = &tables.of(relation).verbs;
            verbs.contains(&Verb::Create) || verbs.contains(&Verb::Update)
        };
        for table in catalog.relations.iter() {
            let (key, at) = match self.by_table.get(&table.id) {
                Some((entry, at)) if entry.writable.is_some() => ("writable", at),
                Some((entry, at)) if !entry.force.is_empty() => ("force", at),
                _ => continue,
            };
            let kin = [
                vec![table],
                catalog.ancestors(table),
                catalog.descendants(table),
            ]
            .concat();
            let reaches = |open: &Relation| {
                let mut reached = written_sources(open, catalog).into_iter().chain([open]);
                reached.any(|it| kin.iter().any(|part| part.id == it.id))
            };
            if !catalog.relations.iter().filter(is_open).any(reaches) {
                let problem = format!(
                    "has `{key}` for {}, in which it lets no row be created or updated",
                    table.full_name()
                );
                let fix = match tables.of(table).verbs.is_empty() {
                    true => r#"Add `access = "read-write"`, or remove it."#,
                    false => "Add `create` or `update` to `verbs`, or remove it.",
                };
                return Err(at.key(key).mistake(&problem, fix));
            }
        }
        Ok(())
    }

    /// A write to a parent lands in its partitions and children, whatever their entries say.
    fn ensure_parts_are_as_open(&self, tables: &Tables) -> Result<()> {
        let read_only = self
            .by_table
            .iter()
            .filter(|(_, (entry, _))| entry.access == Some(Access::ReadOnly));
        for (part, at) in
            read_only.filter_map(|(id, (_, at))| Some((self.catalog.relations.get(*id)?, at)))
        {
            if let Some(parent) = self
                .catalog
                .ancestors(part)
                .into_iter()
                .find(|p| !tables.of(p).verbs.is_empty())
            {
                let (part, parent) = (part.full_name(), parent.full_name());
                let problem =
                    format!("makes {part} read-only, although writes to {parent} reach its rows");
                return Err(at.mistake(
                    &problem,
                    format!("Make {parent} read-only too, or remove the entry."),
                ));
            }
        }
        Ok(())
    }
}
