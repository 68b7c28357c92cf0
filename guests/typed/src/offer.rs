//! Decides which tools there are: one set for each table and procedure while the list stays short
//! enough for a client, and otherwise a few that take the name as an argument.

use rowgate_sdk::Declaration;
use rowgate_sdk::catalog::Table;
use rowgate_sdk::prelude::*;

use crate::action::Action;
use crate::names::{Subject, stems};
use crate::{describe, procedures};

const DEFAULT_MAX_TOOLS: usize = 100;
/// The host refuses a longer list.
const MOST_TOOLS: usize = 1_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    max_tools: Option<usize>,
}

pub struct Named {
    pub stem: String,
    pub table: Table,
}

pub struct Offer {
    /// Described, where each has its own tools.
    pub tables: Vec<Named>,
    pub procedures: Vec<procedures::Named>,
    pub per_table: bool,
    pub per_procedure: bool,
}

/// Every table, even one that the caller cannot use, so that a grant never renames a tool.
pub fn tables() -> Result<Vec<Named>> {
    let tables = catalog::tables()?;
    let subjects: Vec<_> =
        tables.iter().map(|it| Subject { schema: &it.schema, name: &it.name, overload: "" }).collect();
    Ok(stems(&subjects, &[]).into_iter().zip(tables).map(|(stem, table)| Named { stem, table }).collect())
}

impl Offer {
    pub fn current() -> Result<Self> {
        let max_tools = context::settings::<Settings>()?.max_tools.unwrap_or(DEFAULT_MAX_TOOLS).min(MOST_TOOLS);
        // `schema_overview` is one of them.
        let room = max_tools.saturating_sub(1);
        let (mut tables, procedures) = (tables()?, procedures::all()?);
        tables.retain(|named| Action::offered_on(&named.table).next().is_some());
        // Describing only adds tools, so a schema that is too large already is spared it.
        if own_tools(&tables) <= room {
            for Named { table, .. } in &mut tables {
                *table = catalog::describe(&table.sql_name)?;
            }
        }

        let table_tools = |own| if own { own_tools(&tables) } else { generic_actions(&tables).count() };
        let procedure_tools = |own| if own { procedures.len() } else { procedures.len().min(1) };
        let (per_table, per_procedure) = [(true, true), (false, true), (true, false)]
            .into_iter()
            .find(|(tables, procedures)| table_tools(*tables) + procedure_tools(*procedures) <= room)
            .unwrap_or((false, procedures.len() <= 1));
        Ok(Self { tables, procedures, per_table, per_procedure })
    }

    pub fn declarations(&self) -> Vec<Declaration> {
        let mut tools = Vec::new();
        if self.per_table {
            for Named { stem, table } in &self.tables {
                tools.extend(Action::offered_on(table).map(|action| describe::table_tool(action, table, stem)));
            }
        } else {
            tools.extend(generic_actions(&self.tables).map(describe::generic_tool));
        }
        if self.per_procedure {
            tools.extend(self.procedures.iter().map(procedures::Named::tool));
        } else {
            tools.push(procedures::generic_tool(&self.procedures));
        }
        tools
    }
}

fn own_tools(tables: &[Named]) -> usize {
    tables.iter().flat_map(|named| Action::offered_on(&named.table)).count()
}

/// Those that some table allows.
pub fn generic_actions(tables: &[Named]) -> impl Iterator<Item = Action> {
    Action::ALL.into_iter().filter(|action| tables.iter().any(|named| action.is_allowed_on(&named.table)))
}
