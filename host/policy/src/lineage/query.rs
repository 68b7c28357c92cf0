//! A query, reduced to what says where its values come from. Each engine's SQL is brought into this
//! form, so that one set of rules follows them all.

use rowgate_model::name::Name;

pub(super) struct Query {
    pub ctes: Vec<Cte>,
    pub body: Body,
    /// With whatever else arranges its rows, such as named windows.
    pub order: Vec<Expr>,
    pub limit: Expr,
}

pub(super) struct Cte {
    pub name: String,
    pub columns: Vec<String>,
    /// Whether the names of its `WITH` clause are in force within it.
    pub is_recursive: bool,
    /// Whether `SEARCH` or `CYCLE` compares its rows, and adds columns to them.
    pub is_searched: bool,
    pub query: Query,
}

pub(super) enum Body {
    Select(Box<Select>),
    /// Also the rows of `VALUES`. Only `UNION ALL` does not compare rows.
    Set {
        arms: Vec<Query>,
        compares_rows: bool,
    },
}

#[derive(Default)]
pub(super) struct Select {
    pub sources: Vec<Source>,
    pub items: Vec<Item>,
    pub filter: Expr,
    pub groups: Vec<Expr>,
    pub having: Expr,
    pub is_distinct: bool,
}

pub(super) enum Item {
    /// With the name before its dot.
    Star(Option<String>),
    /// Its name is absent where only the server knows it.
    Value(Option<String>, Expr),
    /// `(expression).*`
    Fields(Expr),
}

pub(super) struct Source {
    pub rows: Rows,
    pub alias: Option<String>,
    /// The names that its alias gives to its columns.
    pub columns: Vec<String>,
}

pub(super) enum Rows {
    Named(Name),
    Query(Box<Query>),
    Call(Call),
    /// Made from these values in some other way, as by `JSON_TABLE`.
    Made(Expr),
    Join(Box<Join>),
}

pub(super) struct Join {
    pub left: Source,
    pub right: Source,
    pub on: Expr,
    pub using: Vec<String>,
    pub is_natural: bool,
}

/// All that an expression is made of, in no order, unless its shape holds that.
#[derive(Default)]
pub(super) struct Expr {
    /// Each with its parts, of which the last may be `*`.
    pub names: Vec<Vec<String>>,
    pub calls: Vec<Call>,
    pub subqueries: Vec<Query>,
    /// Those under `EXISTS`, whose columns do not matter.
    pub tests: Vec<Query>,
    /// What its windows are partitioned and sorted by.
    pub windows: Vec<Expr>,
    /// Where it is only a number, which may stand for that column of the result.
    pub position: Option<usize>,
    pub shape: Shape,
    /// Where it begins in the text, if it is an item of a select list.
    pub start: Option<usize>,
}

/// What an expression is as a whole.
#[derive(Default)]
pub(super) enum Shape {
    Null,
    /// A string in quotes.
    Literal(String),
    Name,
    /// One that gives a single value.
    Subquery,
    /// One that works out nothing but its arguments.
    Call,
    /// A `CASE`, a `COALESCE`, an `AND` or an `OR` of these.
    Choice(Vec<Branch>),
    /// A test for null, or the outcome of `AND`, `OR` or `NOT`.
    Truth(Box<Expr>),
    /// To one of the types that say something here: text, varchar, json or jsonb.
    Cast(Box<Expr>, &'static str),
    /// With its name and its two operands. `NULLIF` counts as one.
    Operator(String, Box<[Expr; 2]>),
    #[default]
    Other,
}

impl Expr {
    pub fn is_name(&self) -> bool {
        matches!(self.shape, Shape::Name)
    }

    /// Its parts, if it is only a name.
    pub fn as_name(&self) -> Option<&[String]> {
        Some(self.names.first().filter(|_| self.is_name())?)
    }

    pub fn is_constant(&self) -> bool {
        match &self.shape {
            Shape::Literal(_) => true,
            Shape::Truth(of) | Shape::Cast(of, _) => of.is_constant(),
            Shape::Operator(_, operands) => operands.iter().all(Self::is_constant),
            Shape::Other => {
                let has_no_query = self.subqueries.is_empty() && self.tests.is_empty();
                self.names.is_empty() && self.calls.is_empty() && has_no_query
            }
            _ => false,
        }
    }

    pub fn literal(&self) -> Option<&str> {
        match &self.shape {
            Shape::Literal(text) => Some(text),
            Shape::Cast(of, "text") => of.literal(),
            _ => None,
        }
    }
}

pub(super) struct Branch {
    pub expr: Expr,
    pub part: Part,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    /// It decides which of the later branches are worked out.
    Test,
    Result,
    Both,
}

pub(super) struct Call {
    pub name: Name,
    pub arguments: Vec<Expr>,
    /// How many of them come before the first that is passed by name.
    pub by_position: usize,
    /// What an aggregate is sorted by.
    pub order: Vec<Expr>,
    pub filter: Expr,
    pub is_distinct: bool,
}

impl From<Body> for Query {
    fn from(body: Body) -> Self {
        Self {
            ctes: Vec::new(),
            body,
            order: Vec::new(),
            limit: Expr::default(),
        }
    }
}

impl From<Rows> for Source {
    fn from(rows: Rows) -> Self {
        Self {
            rows,
            alias: None,
            columns: Vec::new(),
        }
    }
}

impl Query {
    /// One row of `VALUES`.
    pub fn row(values: impl Iterator<Item = Expr>) -> Self {
        Self::from(Body::Select(Box::new(Select {
            items: values.map(|value| Item::Value(None, value)).collect(),
            ..Select::default()
        })))
    }
}
