//! The operator's commands.

mod rls;
