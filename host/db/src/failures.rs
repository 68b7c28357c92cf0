//! The failures that read the same on every engine.

use std::fmt::Display;
use std::time::Duration;

use rowgate_policy::name::excerpt;
use rowgate_policy::{Code, Failure, Policy};

/// A message can repeat a whole value.
pub(crate) const MAX_MESSAGE_CHARS: usize = 1_000;
pub(crate) const NARROW_IT: &str = "Narrow the query: filter on an indexed column, join less, or add LIMIT.";
pub(crate) const ONLY_READS: &str = "Only reads can run.";
pub(crate) const TRY_AGAIN: &str = "Each call connects anew, so try again.";

pub(crate) fn unavailable(reason: String) -> Failure {
    Failure::new(Code::DatabaseUnavailable, reason)
        .with_hint("Check that the database is running and that its URL is right. Each call tries again.")
}

pub(crate) fn unreadable(what: &str, cause: &dyn Display) -> Failure {
    unavailable(format!("Cannot read {what} from the database: {cause}."))
}

/// The `failure` of a query for the schema, which is no mistake of the caller's.
pub(crate) fn of_schema(failure: Failure) -> Failure {
    match failure.code {
        Code::DatabaseUnavailable => failure,
        _ => Failure { sqlstate: failure.sqlstate, ..unreadable("the schema", &failure.reason) },
    }
}

/// Whether the database gave no answer, as against refusing.
pub(crate) fn is_interruption(failure: &Failure) -> bool {
    matches!(failure.code, Code::DatabaseUnavailable | Code::Timeout)
}

pub(crate) fn timed_out(limit: Duration) -> Failure {
    let reason = format!("The database did not finish within {limit:?}, so the statement was stopped.");
    Failure::new(Code::Timeout, reason).with_hint(NARROW_IT)
}

pub(crate) fn too_large() -> Failure {
    let reason =
        format!("The result is larger than one call may fetch ({} MiB in all).", crate::Allowance::MAX_BYTES >> 20);
    Failure::new(Code::LimitExceeded, reason)
        .with_hint("Select fewer columns, or a part of a long value: substr(body, 1, 2000).")
}

pub(crate) fn plan_too_deep() -> Failure {
    Failure::new(Code::LimitExceeded, "The plan is nested too deeply to show.")
        .with_hint("Explain a part of the query.")
}

/// Why a database refused a write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    NotNull,
    ForeignKey,
    Unique,
    Check,
    /// A deadlock, or a failure to serialize.
    Clash,
    ReadOnly,
    Other,
}

/// A database's refusal of a write, as a driver reads it.
pub(crate) struct Refusal<'a> {
    pub cause: Cause,
    /// Its message, if that can quote no value: it is made of names, or it is a listed procedure's own.
    pub safe_message: Option<&'a str>,
    pub table: Option<&'a str>,
}

impl Refusal<'_> {
    /// A write meets whole rows, and sets off code that may read anything. So where the policy
    /// keeps something back, the `failure`'s own words give way to safe ones.
    pub fn fit(&self, failure: Failure, policy: &Policy) -> Failure {
        let (code, advice) = match (failure.code, self.cause) {
            (Code::PermissionDenied, _) => (
                Code::PermissionDenied,
                "This user may not make that change: a grant or row-level security forbids it.",
            ),
            (_, Cause::ReadOnly) => (Code::PermissionDenied, "The database takes no writes. Is it a replica?"),
            (_, Cause::Clash) => {
                (Code::InvalidArguments, "It clashed with another write, and changed nothing. Try again.")
            }
            (Code::InvalidSql, _) => (Code::InvalidArguments, "Nothing was changed."),
            (code, _) => (code, "Nothing was changed."),
        };
        let failure = Failure { code, ..failure.with_hint(advice) };
        let reason = match (self.safe_message, self.cause) {
            _ if !policy.has_secrets() && !policy.has_row_scope() => return failure,
            (Some(message), _) if !policy.mentions_secret(message, self.table) => message,
            (_, Cause::NotNull) => "A column that cannot be null would be.",
            (_, Cause::ForeignKey) => "The change would break a reference between two rows.",
            (_, Cause::Unique) => "A row with these values exists already.",
            (_, Cause::Check) => "The row would fail one of the table's checks.",
            _ => {
                "The database refused the change. Its message is withheld, since it could quote what the policy hides."
            }
        };
        Failure { reason: excerpt(reason, MAX_MESSAGE_CHARS), ..failure }
    }
}
