//! Turns the client library's errors into failures.

use std::error::Error as _;
use std::fmt::Display;
use std::time::Duration;

use rowgate_policy::name::excerpt;
use rowgate_policy::{Code, Failure};
use tokio_postgres::Error;
use tokio_postgres::error::ErrorPosition;

use super::target::Address;

/// A message can repeat a whole value.
const MAX_MESSAGE_CHARS: usize = 1_000;
const NARROW_IT: &str = "Narrow the query: filter on an indexed column, join less, or add LIMIT.";

pub(super) fn unavailable(reason: String) -> Failure {
    Failure::new(Code::DatabaseUnavailable, reason)
        .with_hint("Check that the database is running and that its URL is right. Each call tries again.")
}

pub(super) fn cannot_connect(address: &Address, cause: &dyn Display) -> Failure {
    unavailable(format!("Cannot connect to Postgres at {address}: {cause}."))
}

pub(super) fn cannot_log_in(address: &Address, error: &Error) -> Failure {
    let sqlstate = error.code().map(|state| state.code().to_owned());
    Failure { sqlstate, ..cannot_connect(address, &cause(error)) }
}

pub(super) fn timed_out(limit: Duration) -> Failure {
    let reason = format!("The database did not finish within {limit:?}, so the statement was stopped.");
    Failure::new(Code::Timeout, reason).with_hint(NARROW_IT)
}

pub(super) fn unreadable(what: &str, cause: &dyn Display) -> Failure {
    unavailable(format!("Cannot read {what} from the database: {cause}."))
}

/// Keeps the SQLSTATE, the position in the text that was sent, and the hint.
pub(super) fn from_server(error: Error) -> Failure {
    let Some(report) = error.as_db_error() else {
        return unavailable(format!("The connection to Postgres was lost: {}.", cause(&error)));
    };
    let sqlstate = report.code().code();
    let (code, advice) = match (sqlstate, sqlstate.get(..2).unwrap_or_default()) {
        ("42501", _) => (
            Code::PermissionDenied,
            Some("The SQL is valid, but this user's role has no such grant. get_policies shows who has."),
        ),
        ("57014" | "55P03", _) => (Code::Timeout, Some(NARROW_IT)),
        ("42P08" | "42P18", _) => {
            (Code::InvalidSql, Some("Use every parameter, and give this one a type, as in $1::text."))
        }
        ("25006", _) => (Code::WriteDetected, Some("Only reads can run.")),
        ("53300", _) | (_, "08" | "57" | "58") => {
            (Code::DatabaseUnavailable, Some("Each call connects anew, so try again."))
        }
        (_, "53" | "54") => (Code::LimitExceeded, Some(NARROW_IT)),
        _ => (Code::InvalidSql, None),
    };
    let detail = report.detail().map(|detail| format!(". {detail}")).unwrap_or_default();
    Failure {
        hint: report.hint().or(advice).map(|hint| excerpt(hint, MAX_MESSAGE_CHARS)),
        position: match report.position() {
            Some(ErrorPosition::Original(position)) => Some(*position),
            Some(ErrorPosition::Internal { .. }) | None => None,
        },
        ..Failure::new(code, excerpt(&format!("{}{detail}", report.message()), MAX_MESSAGE_CHARS))
            .with_sqlstate(sqlstate)
    }
}

pub(crate) fn cause(error: &Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(report), _) => report.message().to_owned(),
        (None, Some(source)) => source.to_string(),
        (None, None) => error.to_string(),
    }
}
