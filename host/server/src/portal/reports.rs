//! `/reports/summary` and `/reports/calls`, read from the audit buffer.

use std::sync::Arc;

use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use axum::{Extension, Json};
use rowgate_audit::{Calls, CallsQuery, Reports, Summary, SummaryQuery};

use super::problem::{Answer, Problem};
use crate::http::{Admin, Site};

pub(super) async fn summary(
    _: Admin,
    site: Extension<Arc<Site>>,
    query: Result<Query<SummaryQuery>, QueryRejection>,
) -> Answer<Summary> {
    Ok(Json(reports(&site)?.summary(&query?.0).await?))
}

pub(super) async fn calls(
    _: Admin,
    site: Extension<Arc<Site>>,
    query: Result<Query<CallsQuery>, QueryRejection>,
) -> Answer<Calls> {
    Ok(Json(reports(&site)?.calls(&query?.0).await?))
}

fn reports(site: &Site) -> Result<&Reports, Problem> {
    site.audit
        .reports()
        .ok_or_else(|| Problem::not_found("There is no audit buffer to report on. Set `buffer` under [audit]."))
}
