//! The stored SQL of one catalog, each text parsed once, and the objects that its names stand for.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use rowgate_policy::Catalog;
use rowgate_policy::catalog::{Id, Origin, Relation, Routine};
use rowgate_policy::name::split_identifiers;
use rowgate_policy::stored::{self, Purpose};

use super::lower::lower;
use super::{Call, Expr};

/// What makes a statement of an expression.
pub(super) const SELECT: &str = "select ";

pub type Body = Rc<[(Purpose, Rc<Expr>)]>;

pub struct Library<'a> {
    pub catalog: &'a Catalog,
    trees: RefCell<HashMap<String, Option<Rc<Expr>>>>,
    bodies: RefCell<HashMap<Id, Body>>,
}

/// What a piece of SQL names itself.
#[derive(Default)]
pub struct Uses<'a> {
    pub relations: Vec<&'a Relation>,
    /// The application's, with every overload that the number of arguments fits.
    pub routines: Vec<&'a Routine>,
}

impl<'a> Library<'a> {
    pub fn of(catalog: &'a Catalog) -> Self {
        Self { catalog, trees: RefCell::default(), bodies: RefCell::default() }
    }

    pub fn statement(&self, sql: &str) -> Option<Rc<Expr>> {
        let mut trees = self.trees.borrow_mut();
        trees.entry(sql.to_owned()).or_insert_with(|| stored::tree(sql).map(|tree| Rc::new(lower(&tree)))).clone()
    }

    /// A clause of a policy, as the one output of a query.
    pub fn condition(&self, clause: &str) -> Option<Rc<Expr>> {
        self.statement(&format!("{SELECT}{clause}"))
    }

    pub fn view(&self, view: &Relation) -> Option<Rc<Expr>> {
        self.statement(view.definition.as_ref()?.text())
    }

    /// As much of it as can be read.
    pub fn body(&self, routine: &Routine) -> Body {
        let read = || {
            let pieces = stored::pieces(&routine.body).into_iter();
            pieces.filter_map(|piece| Some((piece.purpose, self.statement(&piece.sql)?))).collect()
        };
        Rc::clone(self.bodies.borrow_mut().entry(routine.id).or_insert_with(read))
    }

    /// The schemas in which a body's names are looked for.
    pub fn path(&self, routine: &Routine) -> Vec<String> {
        let pinned = routine.settings().find(|(setting, _)| *setting == "search_path");
        split_identifiers(pinned.map_or(&self.catalog.search_path, |(_, path)| path), ',')
    }

    pub fn callees(&self, call: &Call, path: &[String]) -> Vec<&'a Routine> {
        let mut routines = self.catalog.routines.candidates(&call.name, path);
        routines.retain(|routine| routine.origin == Origin::Application && routine.accepts(call.arguments.len()));
        routines
    }

    /// For a policy or a view, whose names the server prints in full.
    pub fn uses(&self, tree: Option<Rc<Expr>>) -> Uses<'a> {
        self.uses_in(tree.as_deref(), &[])
    }

    pub fn uses_of(&self, routine: &Routine) -> Uses<'a> {
        self.uses_in(self.body(routine).iter().map(|(_, piece)| &**piece), &self.path(routine))
    }

    fn uses_in<'e>(&self, trees: impl IntoIterator<Item = &'e Expr>, path: &[String]) -> Uses<'a> {
        let (mut uses, mut derived) = (Uses::default(), HashSet::new());
        for tree in trees {
            derived.clear();
            for part in tree.walk() {
                match part {
                    Expr::Derived { alias, rows } if !reads_name(rows, alias) => drop(derived.insert(alias)),
                    Expr::Table { name, .. } if name.schema.is_some() || !derived.contains(&name.name) => {
                        uses.relations.extend(self.catalog.relations.resolve(name, path));
                    }
                    Expr::Call(call) => uses.routines.extend(self.callees(call, path)),
                    _ => {}
                }
            }
        }
        uses
    }
}

/// In `with docs as (select … from docs)`, the inner name is the table's.
fn reads_name(rows: &Expr, alias: &str) -> bool {
    rows.walk().any(|part| matches!(part, Expr::Table { name, .. } if name.name == alias))
}
