//! `host plugin inspect`: what an operator should know before loading a plugin.

use std::path::Path;

use anyhow::Result;
use rowgate_gateway::{Inspection, Tool};
use rowgate_policy::name::excerpt;
use rowgate_policy::{Code, Failure, Grants};
use serde_json::{Value, json};

use crate::args::Format;
use crate::{Status, builtin, session, terminal};

pub const DEPENDS_ON_SCHEMA: &str = "they depend on the database's schema";

pub async fn inspect(file: &str, format: Format) -> Result<Status> {
    let inspection = rowgate_gateway::inspect(&session::sandbox()?, &builtin::source(file, Path::new(""))?).await?;
    let tools = listed(&inspection);
    terminal::print(&match format {
        Format::Text => text(&inspection, tools),
        Format::Json => format!("{:#}", json(&inspection, tools)),
    })?;
    Ok(if tools.is_ok() { Status::Fine } else { Status::Failed })
}

/// The tools, unless listing them takes a database.
pub fn listed(inspection: &Inspection) -> Result<Option<&[Tool]>, &Failure> {
    match &inspection.tools {
        Err(failure) if failure.code == Code::DatabaseUnavailable => Ok(None),
        tools => tools.as_deref().map(Some),
    }
}

pub fn size(bytes: usize) -> String {
    if bytes < 1_000_000 { format!("{} kB", bytes.div_ceil(1_000)) } else { format!("{:.1} MB", bytes as f64 / 1e6) }
}

fn text(inspection: &Inspection, tools: Result<Option<&[Tool]>, &Failure>) -> String {
    let (plugin, facts) = (&inspection.plugin, inspection.plugin.facts());
    let wasi = if facts.wasi.is_empty() {
        "none".to_owned()
    } else {
        format!("{} (given no files, network or environment)", facts.wasi.join(", "))
    };
    let tools = match tools {
        Ok(Some(tools)) => tools.iter().fold(tools.len().to_string(), |list, tool| list + &entry(tool)),
        Ok(None) => DEPENDS_ON_SCHEMA.to_owned(),
        Err(failure) => format!("cannot be listed: {}", one_line(&failure.reason)),
    };
    let lines = [
        ("plugin", plugin.name().to_owned()),
        ("world", facts.world.to_owned()),
        ("version", facts.contract.clone()),
        ("size", format!("{} ({} bytes)", size(facts.bytes), facts.bytes)),
        ("sha256", plugin.digest().to_string()),
        ("capabilities", format!("{} (each works only if it is granted)", facts.capabilities)),
        ("wasi", wasi),
        ("tools", tools),
    ];
    lines.map(|(label, value)| format!("{label:<14}{value}")).join("\n")
}

/// The description is shown whole, since it is what the plugin tells the agent.
fn entry(tool: &Tool) -> String {
    let required = tool.input_schema.get("required").and_then(Value::as_array);
    let argument = |name: &String| {
        let mark = if required.is_some_and(|required| required.iter().any(|found| found == name)) { "" } else { "?" };
        format!("{}{mark}", one_line(&excerpt(name, 64)))
    };
    let properties = tool.input_schema.get("properties").and_then(Value::as_object);
    let arguments: Vec<_> = properties.into_iter().flat_map(|properties| properties.keys()).map(argument).collect();
    format!(
        "\n\n  {} {{{}}}, needs {}\n    {}",
        tool.name,
        arguments.join(", "),
        tool.needs,
        one_line(&tool.description)
    )
}

/// So that a plugin's words cannot pass for lines of the report.
fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn json(inspection: &Inspection, tools: Result<Option<&[Tool]>, &Failure>) -> Value {
    let (plugin, facts) = (&inspection.plugin, inspection.plugin.facts());
    let names = |grants: Grants| grants.iter().collect::<Vec<_>>();
    let tool = |tool: &Tool| json!({"name": tool.name, "description": tool.description, "needs": names(tool.needs), "input_schema": tool.input_schema});
    json!({
        "plugin": plugin.name(),
        "world": facts.world,
        "version": facts.contract,
        "size": facts.bytes,
        "sha256": plugin.digest().to_string(),
        "capabilities": names(facts.capabilities),
        "wasi": facts.wasi,
        "tools": tools.ok().flatten().map(|tools| tools.iter().map(tool).collect::<Value>()),
        "error": tools.err().map(|failure| &failure.reason),
    })
}
