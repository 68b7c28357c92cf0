//! Turns the client library's errors into failures.

use std::error::Error as _;

use rowgate_policy::name::excerpt;
use rowgate_policy::{Code, Failure, Policy};
use tokio_postgres::Error;
use tokio_postgres::error::{DbError, ErrorPosition};

use crate::failures::{Cause, MAX_MESSAGE_CHARS, NARROW_IT, Refusal, unavailable};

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

/// What a statement was sent for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sent {
    Read,
    Change,
    /// A procedure that writes, whose own words the operator trusts.
    Call,
}

/// `names` are the columns or arguments that the statement's parameters are for.
pub(super) fn of(error: Error, sent: Sent, names: &[&str], policy: &Policy) -> Failure {
    let Some(report) = error.as_db_error().cloned() else { return from_server(error) };
    let failure = from_server(error);
    match failed_parameter(&report).and_then(|at| names.get(at)) {
        Some(name) => policy.screen(Failure {
            code: Code::InvalidArguments,
            reason: format!("`{name}` does not fit: {}", failure.reason),
            ..failure
        }),
        None if sent == Sent::Read => failure,
        None => of_write(&report, failure, sent, policy),
    }
}

/// The place of the parameter whose value the server could not read.
pub(super) fn failed_parameter(report: &DbError) -> Option<usize> {
    let (_, rest) = report.where_()?.split_once("unnamed portal parameter $")?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()?.checked_sub(1)
}

fn of_write(report: &DbError, failure: Failure, sent: Sent, policy: &Policy) -> Failure {
    let sqlstate = report.code().code();
    let cause = match sqlstate {
        "23502" => Cause::NotNull,
        "23503" => Cause::ForeignKey,
        "23505" | "23P01" => Cause::Unique,
        "23514" => Cause::Check,
        "40001" | "40P01" => Cause::Clash,
        "25006" => Cause::ReadOnly,
        _ => Cause::Other,
    };
    let is_safe = match report.routine() {
        Some("exec_stmt_raise") => sent == Sent::Call || policy.is_constant_message(report.message()),
        _ => {
            matches!(sqlstate.get(..2), Some("08" | "0A" | "23" | "25" | "2D" | "40" | "53" | "55" | "57"))
                || sqlstate == "42501"
        }
    };
    Refusal { cause, safe_message: is_safe.then(|| report.message()), table: report.table() }.fit(failure, policy)
}

pub(crate) fn cause(error: &Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(report), _) => report.message().to_owned(),
        (None, Some(source)) => source.to_string(),
        (None, None) => error.to_string(),
    }
}
