//! `builtin:tools`: explore a schema and run read-only SQL.
//!
//! It has no privilege that another plugin lacks. Safety is the host's job.

mod fit;
mod schema;
mod statements;

rowgate_sdk::export_tools!(
    schema::list_tables,
    schema::describe_table,
    schema::get_policies,
    statements::validate_sql,
    statements::run_readonly_sql,
    statements::explain_query_result,
);
