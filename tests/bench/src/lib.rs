//! What the benchmark and the soak share: a database, the binary under test, and lean MCP clients.
//!
//! Both read `/proc`, so they run only on Linux.

pub mod http;
pub mod message;
pub mod postgres;
pub mod process;
pub mod rowgate;
pub mod stdio;
pub mod waiting;
