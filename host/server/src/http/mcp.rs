//! A connector's endpoint, and the OAuth metadata that tells a client how to get in.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_LENGTH;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rowgate_gateway::{Caller, Who};
use serde_json::json;

use super::auth::Visitor;
use super::door::BaseUrl;
use super::limits::Place;
use super::refusal::{Refusal, Why};
use super::settings::LimitSettings;
use super::site::Callers;
use super::{Endpoint, Service, Site};
use crate::handler::Handler;

const METADATA: &str = "/.well-known/oauth-protected-resource";

pub(super) async fn answer(
    State(service): State<Arc<Service>>,
    Extension(site): Extension<Arc<Site>>,
    Extension(BaseUrl(base)): Extension<BaseUrl>,
    request: Request,
) -> Result<Response, Refusal> {
    let ((request, body), limits) = (request.into_parts(), site.settings.limits);
    if let Some(path) = request.uri.path().strip_prefix(METADATA) {
        return metadata(&site, &base, path);
    }
    let at = site.find(request.uri.path()).ok_or_else(not_found)?;
    let endpoint = &site.endpoints[at];
    let (caller, place) = match &site.callers {
        Callers::Unverified(unverified) => {
            (Arc::clone(unverified.get(at).ok_or_else(not_found)?), service.usage.enter("", limits)?)
        }
        Callers::Verified(verifier) => {
            let visitor = verifier.verify(&request.headers).await;
            let visitor =
                visitor.map_err(|refusal| refusal.with_metadata(format!("{base}{METADATA}{}", endpoint.path)))?;
            let place = service.usage.enter(&visitor.key, limits)?;
            (caller(visitor, endpoint, &place)?, place)
        }
    };
    if site.is_incomplete {
        return Err(Why::Unavailable.because("The policies in the admin store have not been read yet. Try again."));
    }
    let body = read(&request, body, limits).await?;

    let handler = Handler {
        gateway: Arc::clone(&endpoint.gateway),
        caller,
        stop: service.draining.clone(),
        shutdown: service.shutdown.clone(),
        replaced: site.replaced.clone(),
        streams: Some(Arc::clone(&place.streams)),
        meter: Some(service.metrics.calls_of(&endpoint.id)),
    };
    // The door has checked the Host, and a session would tie a client to one replica.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(limits.max_body_bytes());
    let transport =
        StreamableHttpService::new(move || Ok(handler.clone()), Arc::new(NeverSessionManager::default()), config);
    Ok(transport.handle(Request::from_parts(request, body)).await.into_response())
}

fn caller(
    visitor: Visitor,
    Endpoint { id, gateway, .. }: &Endpoint,
    place: &Place<'_>,
) -> Result<Arc<Caller>, Refusal> {
    let role = visitor.role_on(id).ok_or_else(|| {
        Why::Forbidden
            .because(format!("This identity has no role on {id}. The operator can give it one with `host admin bind`."))
    })?;
    gateway.ensure_role(&role).map_err(|unknown| Why::Forbidden.because(unknown.reason))?;
    // An identity's database role is for the connectors that have roles.
    let db_role = visitor.db_role.filter(|_| gateway.engine().has_roles());
    let turns = place.turns(id, gateway.fair_share());
    Ok(Caller::among_others(Who::Claims(visitor.claims), db_role, role, visitor.name, turns))
}

async fn read(request: &Parts, body: Body, limits: LimitSettings) -> Result<Body, Refusal> {
    let max = limits.max_body_bytes();
    let too_large = || Why::TooLarge.because(format!("A request may have {max} bytes."));
    if request.headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok())
        > Some(max as u64)
    {
        return Err(too_large());
    }
    match tokio::time::timeout(limits.client_timeout(), axum::body::to_bytes(body, max)).await {
        Ok(bytes) => bytes.map(Body::from).map_err(|_| too_large()),
        Err(_) => {
            Err(Why::SlowClient
                .because(format!("The request's body did not arrive within {:?}.", limits.client_timeout())))
        }
    }
}

fn metadata(site: &Site, base: &str, path: &str) -> Result<Response, Refusal> {
    let Callers::Verified(verifier) = &site.callers else { return Err(not_found()) };
    let path = if path.is_empty() { "" } else { &site.endpoints[site.find(path).ok_or_else(not_found)?].path };
    let document = json!({
        "resource": format!("{base}{path}"),
        "resource_name": "Rowgate",
        "authorization_servers": [verifier.authorization_server().unwrap_or_else(|| base.to_owned())],
        "bearer_methods_supported": ["header"],
    });
    Ok(Json(document).into_response())
}

fn not_found() -> Refusal {
    Why::NotFound.because("There is nothing at this path. A connector is at /mcp/ and its id, unless it sets `path`.")
}
