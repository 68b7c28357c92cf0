//! Where a name was met: in whose SQL, and with whose rights it runs.

use std::rc::Rc;

/// With whose rights a table is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reader {
    Caller,
    /// The owner of the view around it.
    Owner,
    /// The same, where that view picks rows by who is asking and is no security barrier.
    OwnerUnshielded,
    /// Whoever refreshed the materialized view around it, however deep inside.
    Snapshot,
    /// Anyone: the policy allows the relation around it to bypass row-level security.
    Excused,
}

/// Whose SQL it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    Agent,
    /// A view, or a function whose query takes the place of its call.
    View,
    /// Any other function, or a check, where no rewrite reaches.
    Code,
}

/// Where a piece of SQL stands.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Place {
    /// The search path in force, which the functions called from here inherit.
    pub session_path: Rc<[String]>,
    /// Whether its names were resolved when it was stored, and are printed qualified.
    pub bound: bool,
    pub holder: Holder,
    pub reader: Reader,
    /// Whether it was reached through a view or a function that is open, and so may use the schemas
    /// that are not.
    pub is_behind_api: bool,
    /// Whether it is a check, a cast or an operator that comes with a type. It may then call the
    /// functions of any schema, though not read its tables.
    pub is_of_type: bool,
    /// Whether [lineage](crate::lineage) has followed masked columns through the calls here, so
    /// that the view or the function around them answers for those.
    pub is_followed: bool,
}

impl Place {
    /// The path by which the names here resolve.
    pub fn path(&self) -> Rc<[String]> {
        if self.bound {
            Rc::from(["pg_catalog".to_owned()])
        } else {
            Rc::clone(&self.session_path)
        }
    }

    /// Whether it is the application's SQL rather than the agent's.
    pub fn is_stored(&self) -> bool {
        self.holder != Holder::Agent
    }

    /// The place of the query of a view that is read from here.
    pub fn within(&self, reader: Reader) -> Self {
        let session_path = Rc::clone(&self.session_path);
        Self {
            session_path,
            bound: true,
            holder: Holder::View,
            reader,
            is_behind_api: true,
            is_of_type: self.is_of_type,
            is_followed: true,
        }
    }

    /// The place of code that runs from here, and that `is_open` or not. A view's rights do not
    /// extend to its functions.
    pub fn called(&self, is_open: bool) -> Self {
        let reader = if self.reader == Reader::Snapshot {
            Reader::Snapshot
        } else {
            Reader::Caller
        };
        Self {
            holder: Holder::Code,
            is_behind_api: self.is_behind_api || is_open,
            is_followed: false,
            ..self.within(reader)
        }
    }
}
