//! The same plugins and the same policy on every engine.

// mysql

// sqlite

// sqlserver
