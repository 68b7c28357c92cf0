//! Everything that a piece of SQL names, and so everything through which it can have an effect.

use std::collections::HashSet;

use crate::name::Name;

/// A byte offset in the SQL.
pub(super) type Offset = Option<usize>;

#[derive(Debug, Default)]
pub(super) struct Uses {
    /// Without the names that a `WITH` clause defines.
    pub relations: Vec<RelationUse>,
    pub calls: Vec<Call>,
    /// `(x).f` and `x.f`, either of which is the call `f(x)` if there is no such column.
    pub fields: Vec<Field>,
    pub operators: Vec<OperatorUse>,
    pub types: Vec<TypeUse>,
    /// The names under which `FROM` has a function, whose whole row may be a plain value.
    pub function_aliases: HashSet<String>,
    /// Whether `FROM` has an expression such as `CAST(…)` under a name that the server derives.
    pub has_unnamed_function: bool,
    /// The highest `$n`.
    pub params: usize,
}

impl Uses {
    pub fn may_be_function(&self, qualifier: &str) -> bool {
        self.has_unnamed_function || self.function_aliases.contains(qualifier)
    }

    pub fn absorb(&mut self, other: Self) {
        let Self { relations, calls, fields, operators, types, function_aliases, has_unnamed_function, params: _ } =
            other;
        self.relations.extend(relations);
        self.calls.extend(calls);
        self.fields.extend(fields);
        self.operators.extend(operators);
        self.types.extend(types);
        self.function_aliases.extend(function_aliases);
        self.has_unnamed_function |= has_unnamed_function;
    }
}

#[derive(Debug)]
pub(super) struct RelationUse {
    pub name: Name,
    /// False under `ONLY`.
    pub with_children: bool,
    pub at: Offset,
}

#[derive(Debug)]
pub(super) struct Call {
    pub name: Name,
    /// Absent for SQL/JSON syntax, which an older server reads as a call of any arity.
    pub arity: Option<usize>,
    /// The first argument, if it is a string constant.
    pub constant: Option<String>,
    pub at: Offset,
}

#[derive(Debug)]
pub(super) struct Field {
    pub name: String,
    /// The `x` of `x.f`; absent for `(x).f`.
    pub qualifier: Option<String>,
}

#[derive(Debug)]
pub(super) struct OperatorUse {
    pub name: Name,
    pub arity: usize,
    pub at: Offset,
}

#[derive(Debug)]
pub(super) struct TypeUse {
    pub name: Name,
    pub at: Offset,
}
