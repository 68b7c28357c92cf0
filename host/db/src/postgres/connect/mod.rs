//! Connects wherever psql does: with libpq's strings, variables, files and TLS modes.
//!
//! No message from here repeats a connection string or a value that could be part of a password.

mod ambient;
mod certificate;
mod handshake;
mod login;
mod options;
mod socket;
mod syntax;
mod target;
mod tls;
mod trouble;
mod verifier;

pub(super) use login::Route;
pub(crate) use syntax::is_connection_string;
pub(crate) use target::Target;

use crate::UrlError;

fn mistake(what: impl Into<String>) -> UrlError {
    UrlError(what.into())
}
