//! Talks to databases: reads their catalogs, and runs [`Approved`](rowgate_policy::Approved)
//! statements and writes as the actor whom they were approved for. The only other SQL that it takes is
//! the operator's: the user lookup, and the scripts and checks for a [`scratch`] database.

mod amounts;
mod postgres;
pub mod scratch;

pub use amounts::{Allowance, Changed, Fetched};
pub use postgres::{Fingerprint, Pending, Postgres, Settings, UrlError};
