//! Schemas with thousands of tables, and the work that a launch or a call is spared.

mod catalog;
mod kept;
mod listings;
