//! Finds out who is calling, from the Bearer credential of each request: a JWT or an API key.

mod jwks;
mod jwt;

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use rowgate_policy::{Claims, Failure, Role};
use serde_json::Value;

use super::Site;
use super::refusal::{Refusal, Why};
use super::settings::AuthSettings;
use super::site::Callers;
use crate::admin::{AdminStore, Principal};
use jwt::Tokens;

pub(crate) const PORTAL_IS_OFF: &str = "The portal and the reports are off, since the config has no [server.auth].";

pub(super) struct Verifier {
    settings: AuthSettings,
    tokens: Tokens,
    store: Arc<AdminStore>,
}

/// Someone whose credential has been verified.
pub(super) struct Visitor {
    /// For the audit.
    pub name: Option<String>,
    /// What limits are counted by.
    pub key: String,
    pub claims: Claims,
    pub db_role: Option<String>,
    /// The admin store's record of them.
    known_as: Option<Principal>,
    /// Their role where they have no binding. The holder of a key has none.
    unbound_role: Option<Role>,
}

impl Visitor {
    pub fn role_on(&self, connector: &str) -> Option<Role> {
        self.known_as.as_ref().and_then(|known| known.role_on(connector)).or_else(|| self.unbound_role.clone())
    }

    fn is_admin(&self) -> bool {
        // No connector has an empty id, so this finds only a binding on all of them.
        self.role_on("") == Some(Role::Admin)
    }
}

impl Verifier {
    pub fn new(settings: AuthSettings, store: Arc<AdminStore>) -> Result<Self, String> {
        if settings.role_claim.as_ref().is_some_and(|claim| claim.starts_with("user_metadata")) {
            return Err(
                "users can edit their own `user_metadata`, so `role_claim` cannot be there; use `app_metadata`"
                    .to_owned(),
            );
        }
        Ok(Self { tokens: Tokens::new(&settings)?, settings, store })
    }

    /// Where a client can get a token, as far as the configuration tells.
    pub fn authorization_server(&self) -> Option<String> {
        let from_keys = || Some(self.settings.jwks_url.as_ref()?.0.as_str().split_once("/.well-known/")?.0.to_owned());
        self.settings.issuer.clone().or_else(from_keys)
    }

    pub async fn verify(&self, headers: &HeaderMap) -> Result<Visitor, Refusal> {
        let credential = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, credential)) = credential.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Err(Why::NoCredential.because("Send a JWT or an API key as `Authorization: Bearer …`."));
        };
        let credential = credential.trim();
        let visitor = if AdminStore::is_key(credential) {
            self.holder_of(credential).await?
        } else {
            self.subject_of(credential).await?
        };
        match &visitor.known_as {
            Some(known) if known.disabled => Err(Why::Forbidden.because("This identity has been disabled.")),
            _ => Ok(visitor),
        }
    }

    async fn holder_of(&self, key: &str) -> Result<Visitor, Refusal> {
        let holder = self.store.authenticate(key).await.map_err(store_is_down)?;
        let holder =
            holder.ok_or_else(|| Why::BadCredential.because("This API key is unknown, expired or revoked."))?;
        Ok(Visitor {
            name: Some(holder.name.clone()),
            key: format!("identity {}", holder.name),
            claims: holder.claims.clone(),
            db_role: holder.db_role.clone(),
            known_as: Some(holder),
            unbound_role: None,
        })
    }

    async fn subject_of(&self, token: &str) -> Result<Visitor, Refusal> {
        let mut claims = self.tokens.verify(token).await?;
        // Without a role, the statement would run as the login.
        let db_role = claims.entry("role").or_insert_with(|| "authenticated".into());
        if !self.settings.db_roles.iter().any(|allowed| db_role == allowed) {
            return Err(Why::Forbidden
                .because("The token's `role` is not among `db_roles` under [server.auth]. Use a user's own token."));
        }
        let claims = Claims::try_from(claims).map_err(|why| Why::Forbidden.because(why))?;
        let unbound_role = match self.settings.role_claim.as_ref().and_then(|name| claims.at(name)) {
            None | Some(Value::Null) => self.settings.default_role.clone(),
            Some(claimed) => claimed
                .as_str()
                .and_then(|role| role.parse().ok())
                .ok_or_else(|| Why::Forbidden.because("The token's claim names no role."))?,
        };
        // Asked even without a subject, so that a store that is down refuses everyone alike.
        let sub = claims.subject().unwrap_or_default();
        let known_as = self.store.of_subject(sub).await.map_err(store_is_down)?.filter(|_| !sub.is_empty());
        Ok(Visitor {
            name: claims.text("email").filter(|email| !email.is_empty()).or(claims.subject()).map(str::to_owned),
            key: match &known_as {
                Some(known) => format!("identity {}", known.name),
                None if sub.is_empty() => claims.to_json(),
                None => format!("sub {sub}"),
            },
            claims,
            db_role: None,
            known_as,
            unbound_role: Some(unbound_role),
        })
    }
}

fn store_is_down(failure: Failure) -> Refusal {
    tracing::warn!("refusing a request: {}", failure.reason);
    Why::Unavailable.because("The admin store cannot be reached, so no one can be let in. Try again.")
}

/// A caller with the role `admin` on every connector. Taking one keeps anyone else from a route.
pub(crate) struct Admin {
    pub name: String,
}

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let Some(Callers::Verified(verifier)) = request.extensions.get::<Arc<Site>>().map(|site| &site.callers) else {
            return Err(Why::NotFound.because(PORTAL_IS_OFF));
        };
        let visitor = verifier.verify(&request.headers).await?;
        match visitor.is_admin() {
            true => Ok(Self { name: visitor.name.unwrap_or_default() }),
            false => Err(Why::Forbidden.because("This is for admins. `host admin init` makes the first admin's key.")),
        }
    }
}
