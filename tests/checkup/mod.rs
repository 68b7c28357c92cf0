//! The operator's commands.

mod doctor;
mod init;
mod rls;
