//! The same plugins and the same policy on every engine.

// mysql

mod sqlite;

// sqlserver
