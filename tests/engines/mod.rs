//! The same plugins and the same policy on every engine.

mod mysql;

// sqlite

// sqlserver
