//! Talks to databases: reads their catalogs, and runs [`Approved`](rowgate_policy::Approved)
//! statements as the actor whom they were approved for. It takes no other SQL from its callers.

mod postgres;
pub mod scratch;

pub use postgres::{Allowance, Fetched, Fingerprint, Postgres, Settings, UrlError};
