use rowgate_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// The table, such as tickets.
    table: String,
}

/// Counts the rows of a table that the current user may see.
#[tool(needs(read))]
fn count_rows(Arguments { table }: Arguments) -> Result<impl Serialize> {
    let count = records::from(&table).count()?;
    Ok(json!({ "table": table, "count": count }))
}

export_tools!(count_rows);
