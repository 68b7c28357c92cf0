//! What is known of a value, and of each column of a row.

use std::sync::Arc;

use super::members::Members;

/// Where a value comes from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) enum Value {
    #[default]
    Constant,
    /// The request's headers, of which a call through Rowgate has none.
    Header,
    /// Anything else that is not masked.
    Open,
    Masked {
        kind: Kind,
        /// The full name of the masked column.
        column: Arc<str>,
        /// Present where it is JSON, and nothing else about it derives from a masked column.
        members: Option<Members>,
    },
}

/// Whether a masked value could make a query fail, which would tell of it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// It has this type, as the catalog spells it.
    Typed(Arc<str>),
    Untyped,
    /// It was worked out in a way that may fail for some values.
    Fallible,
}

impl Value {
    pub fn masked(kind: Kind, column: Arc<str>) -> Self {
        Self::Masked {
            kind,
            column,
            members: None,
        }
    }

    pub fn is_masked(&self) -> bool {
        matches!(self, Self::Masked { .. })
    }

    pub fn kind(&self) -> Option<&Kind> {
        match self {
            Self::Masked { kind, .. } => Some(kind),
            _ => None,
        }
    }

    pub fn is_fallible(&self) -> bool {
        self.kind() == Some(&Kind::Fallible)
    }

    pub fn members(&self) -> Option<&Members> {
        match self {
            Self::Masked { members, .. } => members.as_ref(),
            _ => None,
        }
    }

    #[must_use]
    pub fn with_members(mut self, new: Option<Members>) -> Self {
        if let Self::Masked { members, .. } = &mut self {
            *members = new;
        }
        self
    }

    /// What is made of it, which is of that `kind` and masked as a whole. What may have failed on
    /// the way stays so.
    #[must_use]
    pub fn into_kind(mut self, new: Kind) -> Self {
        if let Self::Masked { kind, .. } = &mut self
            && *kind != Kind::Fallible
        {
            *kind = new;
        }
        self.with_members(None)
    }

    /// The server's conversion of it to a declared type. Only text takes any value.
    #[must_use]
    pub fn converted(self, to: &str) -> Self {
        let is_own = |own: &str| {
            own.strip_prefix(to)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
        };
        let members = self.members().filter(|_| matches!(to, "json" | "jsonb"));
        let members = members.cloned();
        let fits = members.is_some()
            || matches!(to, "text" | "character varying")
            || matches!(self.kind(), Some(Kind::Typed(own)) if is_own(own));
        let kind = if fits {
            Kind::Typed(to.into())
        } else {
            Kind::Fallible
        };
        self.into_kind(kind).with_members(members)
    }

    /// What may be either of them.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        let are_masked = self.is_masked() && other.is_masked();
        let are_alike = self.kind() == other.kind();
        let both = self.members().zip(other.members());
        let members = both.and_then(|(one, two)| one.with(two));
        let greater = if self.rank() < other.rank() {
            other
        } else {
            self
        };
        match (are_masked, are_alike) {
            (false, _) => greater,
            (true, true) => greater.with_members(members),
            (true, false) => greater.into_kind(Kind::Untyped).with_members(members),
        }
    }

    /// What may be any of them.
    pub fn any(values: impl IntoIterator<Item = Self>) -> Option<Self> {
        values.into_iter().reduce(Self::or)
    }

    fn rank(&self) -> (u8, Option<(&Kind, &str)>) {
        match self {
            Self::Constant => (0, None),
            Self::Header => (1, None),
            Self::Open => (2, None),
            Self::Masked { kind, column, .. } => (3, Some((kind, column))),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Column {
    /// One without a name may be meant by any.
    pub name: Option<String>,
    pub value: Value,
}

/// The columns of a row, as far as they can be told.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Columns {
    /// The first ones, in order.
    placed: Vec<Column>,
    /// Present where their number is not known. Each of these may be in any place.
    others: Option<Vec<Column>>,
}

impl FromIterator<Column> for Columns {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        Self {
            placed: columns.into_iter().collect(),
            others: None,
        }
    }
}

impl Columns {
    pub fn one(name: Option<String>, value: Value) -> Self {
        Self::from_iter([Column { name, value }])
    }

    /// Any number of columns, of any names, that all have this value.
    pub fn unknown(value: Value) -> Self {
        Self::one(None, value).scattered()
    }

    /// The same columns, in places that are not known.
    #[must_use]
    pub fn scattered(self) -> Self {
        let mut others = Vec::<Column>::new();
        for column in self
            .placed
            .into_iter()
            .chain(self.others.into_iter().flatten())
        {
            match others.iter_mut().find(|known| known.name == column.name) {
                Some(known) => known.value = column.value.or(known.value.clone()),
                None => others.push(column),
            }
        }
        Self {
            placed: Vec::new(),
            others: Some(others),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Column> {
        self.placed.iter().chain(self.others.iter().flatten())
    }

    /// How many there are, if that is known.
    pub fn count(&self) -> Option<usize> {
        self.others.is_none().then_some(self.placed.len())
    }

    /// The value of the row as a whole.
    pub fn whole(&self) -> Value {
        any_of(self.iter()).unwrap_or_default().with_members(None)
    }

    /// The value of its column, where a row of one column stands for that.
    pub fn single(&self) -> Value {
        match self.count() {
            Some(1) => self.at(0),
            _ => self.whole(),
        }
    }

    /// Absent if no column can have that name.
    pub fn named(&self, name: &str) -> Option<Value> {
        Value::any(self.iter().filter_map(|column| match &column.name {
            Some(own) => (own == name).then(|| column.value.clone()),
            None => Some(column.value.clone().with_members(None)),
        }))
    }

    /// Counted from 0.
    pub fn at(&self, place: usize) -> Value {
        let anywhere = self.others.iter().flatten();
        any_of(self.placed.get(place).into_iter().chain(anywhere)).unwrap_or_default()
    }

    #[must_use]
    pub fn into_fallible(mut self) -> Self {
        for column in self
            .placed
            .iter_mut()
            .chain(self.others.iter_mut().flatten())
        {
            column.value = std::mem::take(&mut column.value).into_kind(Kind::Fallible);
        }
        self
    }

    /// Adds columns on the right.
    pub fn append(&mut self, more: Self) {
        match &mut self.others {
            Some(others) => others.extend(more.iter().cloned()),
            None => {
                self.placed.extend(more.placed);
                self.others = more.others;
            }
        }
    }

    /// With these names for the first columns.
    #[must_use]
    pub fn renamed(mut self, names: &[String]) -> Self {
        let renamed = Vec::from_iter(names.iter().enumerate().map(|(place, name)| Column {
            name: Some(name.clone()),
            value: self.at(place),
        }));
        self.placed
            .splice(..names.len().min(self.placed.len()), renamed);
        self
    }

    #[must_use]
    pub fn without(mut self, names: &[String]) -> Self {
        self.placed
            .retain(|column| column.name.as_ref().is_none_or(|own| !names.contains(own)));
        self
    }

    /// The columns of these rows with the rows of `below` under them, as in a `UNION`.
    #[must_use]
    pub fn stacked(mut self, below: &Self) -> Self {
        for (place, column) in self.placed.iter_mut().enumerate() {
            column.value = below.at(place).or(column.value.clone());
        }
        for column in self.others.iter_mut().flatten() {
            column.value = below.whole().or(column.value.clone());
        }
        self
    }

    /// What may be either this row or the `other`.
    #[must_use]
    pub fn or(mut self, other: Self) -> Self {
        let names = |row: &Self| Vec::from_iter(row.iter().map(|column| column.name.clone()));
        if self.others.is_none() && other.others.is_none() && names(&self) == names(&other) {
            return self.stacked(&other);
        }
        self.append(other);
        self.scattered()
    }
}

fn any_of<'a>(columns: impl Iterator<Item = &'a Column>) -> Option<Value> {
    Value::any(columns.map(|column| column.value.clone()))
}
