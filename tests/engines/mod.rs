//! The same plugins and the same policy on every engine.

// mysql

// sqlite

mod live_sqlserver;
mod sqlserver;
