//! What is found out about one view or function.

use std::fmt;
use std::sync::Arc;

use super::columns::{Columns, Value};
use super::members::Members;
use crate::rules::Mask;

/// Why a view or a function cannot be offered at all. It names what the policy hides, so it is for
/// the operator.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// How it uses which masked column.
    Uses(&'static str, Arc<str>),
    Unfollowed(Arc<str>),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uses(usage, column) => write!(f, "it {usage} the masked column {column}"),
            Self::Unfollowed(why) => {
                write!(
                    f,
                    "it may use a masked column, which cannot be followed since {why}"
                )
            }
        }
    }
}

/// What a view or a function does with masked columns.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Flow {
    pub(super) columns: Columns,
    pub obstacle: Option<Obstacle>,
    /// Whether an error in it could quote a masked value.
    pub computes: bool,
    /// Whether it reads a masked column with `json` in it, whose text `jsonb` may refuse.
    pub(super) has_unparsed_json: bool,
    /// What would close it if it ran as it is: whether it fails would tell of the masked values.
    pub fallible: Option<Obstacle>,
    /// For a view, its query without the expressions that a masked value could make fail.
    pub safe_query: Option<Arc<str>>,
    /// By place, the mask of each column, where that is known. Any other that is masked is removed.
    pub(super) masks: Vec<Option<Mask>>,
    /// For a view, the places of the columns that its query makes from a masked one.
    pub(super) inherited: Vec<usize>,
}

impl Flow {
    pub(super) fn of(columns: Columns) -> Self {
        Self {
            columns,
            ..Self::default()
        }
    }

    pub(super) fn unfollowed(why: String) -> Self {
        Self {
            obstacle: Some(Obstacle::Unfollowed(why.into())),
            ..Self::of(Columns::unknown(Value::Open))
        }
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self {
            columns: self.columns.or(other.columns),
            obstacle: self.obstacle.or(other.obstacle),
            computes: self.computes || other.computes,
            has_unparsed_json: self.has_unparsed_json || other.has_unparsed_json,
            fallible: self.fallible.or(other.fallible),
            ..Self::default()
        }
    }

    pub fn mask_at(&self, place: usize) -> Option<Mask> {
        *self.masks.get(place)?
    }

    pub fn inherits(&self, place: usize) -> bool {
        self.inherited.contains(&place)
    }

    /// Whether the column at that place of its result derives from a masked one.
    pub fn masks(&self, place: usize) -> bool {
        self.columns.at(place).is_masked()
    }

    /// The masked column that some part of its result derives from.
    pub fn source(&self) -> Option<Arc<str>> {
        match self.columns.whole() {
            Value::Masked { column, .. } => Some(column),
            _ => None,
        }
    }

    /// Present where its result is JSON that is clear of masks once these are left out.
    pub fn members(&self) -> Option<&Members> {
        // A result that is one value is one column without a name.
        let only = self.columns.iter().next().filter(|it| it.name.is_none());
        only?
            .value
            .members()
            .filter(|_| self.columns.count() == Some(1))
    }

    /// Whether its result can be given as one value, if need be without some members.
    pub fn has_open_value(&self) -> bool {
        self.source().is_none() || self.members().is_some()
    }

    /// Whether that column can be given as a pseudonym or by its last characters.
    pub fn disguises(&self, place: usize) -> bool {
        self.mask_at(place).is_some_and(|mask| mask != Mask::Remove)
    }

    /// Its obstacle, or else the masked column for which all `count` columns of its result are
    /// removed.
    pub fn obstacle_for(&self, count: usize) -> Option<Obstacle> {
        let source = self
            .source()
            .filter(|_| !self.has_open_value())
            .filter(|_| (0..count).all(|place| self.masks(place) && !self.disguises(place)));
        self.obstacle
            .clone()
            .or(source
                .map(|column| Obstacle::Uses("returns nothing but what derives from", column)))
    }

    pub(super) fn is_clean(&self) -> bool {
        self.obstacle.is_none()
            && self.fallible.is_none()
            && !self.computes
            && self.source().is_none()
    }
}
