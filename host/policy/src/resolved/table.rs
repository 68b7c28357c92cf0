//! All that one role may do with one relation.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rowgate_model::catalog::Relation;
use rowgate_model::{Code, Verb};

use super::disguises::Disguise;
use super::route::Route;
use super::scope::{Link, Scope, Ties};
use crate::Access;
use crate::Approval;

use crate::rules::{At, Mask};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Visibility {
    Shown,
    /// The database's, Supabase's or Rowgate's own. Its name is no secret.
    Internal,
    #[default]
    Hidden,
    /// A view of something hidden or masked, or a table out of its scope's reach, with the code
    /// that says which.
    Revealing(Code),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct TablePolicy {
    pub visibility: Visibility,
    /// For the operator: why the policy closes this view, which it does not name.
    pub(super) closed_because: Option<String>,
    /// Whether an entry hides it, and not just `default_access`.
    pub(super) is_hidden_by_name: bool,
    /// Whether the connector has an entry for it.
    pub is_named: bool,
    /// Whether that entry gives it an `access`, or excuses it.
    pub(super) is_opened_by_name: bool,
    /// Whether its schema is closed, so that only the application's own views and functions may
    /// read it.
    pub is_unexposed: bool,
    /// Whether those may read it, although it is Supabase's own.
    pub is_built_upon: bool,
    pub verbs: BTreeSet<Verb>,
    /// Absent where the verbs are the default ones, of which a table gets those that suit it.
    pub(super) verbs_at: Option<At>,
    /// The only columns that a create or an update may set.
    pub writable: Option<(BTreeSet<String>, At)>,
    /// By column, the claim whose value a new row gets there.
    pub forced: BTreeMap<String, (String, At)>,
    /// For a view: where its entry opens it for writing, and the key that it names.
    pub(super) opened_at: Option<At>,
    pub(super) stated_key: Option<Vec<String>>,
    /// For a view that this role may write.
    pub route: Option<Arc<Route>>,
    /// Every masked column, whatever an agent gets in its place.
    pub(super) masked: BTreeMap<String, (Mask, At)>,
    /// For a view: those of them that are masked because of what it reads.
    pub(super) inherited_masks: BTreeSet<String>,
    pub(super) disguises: BTreeMap<String, Disguise>,
    pub soft_delete: Option<String>,
    /// As the connector's entry states it.
    pub approval: Option<Approval>,
    /// As a role's does, which can only make it stricter.
    pub least_approval: Option<Approval>,
    /// The part of its row scope that its own columns decide.
    pub scope: Ties,
    /// The rest, which its foreign keys decide: for the connector's scopes, and for the role's.
    pub followed: Vec<Arc<Scope>>,
    /// Whether a scope starts here: its entry has one, or a scope's column refers to it.
    pub(super) has_own_scope: bool,
    pub(super) is_shared: bool,
    pub(super) scope_through: Option<Vec<String>>,
    /// Whether its scope is too many foreign keys away to be checked.
    pub is_out_of_reach: bool,
    /// Whether it is a view of, or a parent of, a table whose rows are filtered. Except on
    /// Postgres, also a view whose query names a masked column.
    pub has_filter_beneath: bool,
    /// Whether it is a view that a masked value could make fail, if it ran as it is.
    pub could_fail_on_masked: bool,
    pub bypasses_rls: bool,
    pub description: Option<String>,
    pub column_descriptions: BTreeMap<String, String>,
}

impl TablePolicy {
    pub fn access(&self) -> Access {
        match self.visibility {
            _ if self.is_unexposed => Access::Hidden,
            Visibility::Shown if self.verbs.is_empty() => Access::ReadOnly,
            Visibility::Shown => Access::ReadWrite,
            Visibility::Internal | Visibility::Hidden | Visibility::Revealing(_) => Access::Hidden,
        }
    }

    /// Closes a view that is open so far.
    pub(super) fn close(&mut self, code: Code, why: String) {
        if self.visibility == Visibility::Shown {
            (self.visibility, self.closed_because) = (Visibility::Revealing(code), Some(why));
        }
    }

    /// Whether the real values of that column are kept from the agent, by a mask of any kind.
    pub fn masks(&self, column: &str) -> bool {
        self.masked.contains_key(column)
    }

    pub fn masked(&self) -> impl Iterator<Item = &str> {
        self.masked.keys().map(String::as_str)
    }

    pub fn has_masks(&self) -> bool {
        !self.masked.is_empty()
    }

    /// Whether a row scope ties that column to a claim.
    pub fn scopes(&self, column: &str) -> bool {
        self.scope.iter().any(|(scoped, _)| scoped == column)
    }

    /// Whether callers with different claims have different rows of it.
    pub fn is_scoped(&self) -> bool {
        !self.scope.is_empty() || !self.followed.is_empty()
    }

    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.followed.iter().flat_map(|scope| &scope.links)
    }

    /// Whether the filter on its rows compares that column with a value that the host knows.
    pub fn filters_by(&self, column: &str) -> bool {
        self.soft_delete.as_deref() == Some(column) || self.scopes(column)
    }

    /// Whether some of its rows must be kept out of every read.
    pub fn is_filtered(&self) -> bool {
        self.soft_delete.is_some() || self.is_scoped() || self.has_filter_beneath
    }

    /// Whether a statement cannot read it as it is.
    pub fn is_restricted(&self) -> bool {
        self.has_masks() || self.is_filtered() || self.could_fail_on_masked
    }

    /// For a view: whether its query must take its place.
    pub fn is_written_out(&self) -> bool {
        self.has_filter_beneath || self.could_fail_on_masked
    }

    /// The primary key of `table`, unless it has none or a part is masked.
    pub fn key<'a>(&self, table: &'a Relation) -> Option<&'a [String]> {
        let key = table.primary_key.as_slice();
        (!key.is_empty() && !key.iter().any(|column| self.masks(column))).then_some(key)
    }
}
