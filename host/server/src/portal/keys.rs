//! Lists, creates and revokes API keys. The service's log says which admin did.

use std::sync::Arc;

use axum::extract::Path;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use axum::{Extension, Json};
use jiff::Timestamp;
use serde::Deserialize;

use super::problem::{Answer, Problem};
use crate::admin::{AdminStore, IdentityInfo, KeyInfo, NewKey};
use crate::http::Admin;

type Store = Extension<Arc<AdminStore>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Order {
    identity: String,
    #[serde(default)]
    label: String,
    expires: Option<Timestamp>,
}

pub(super) async fn identities(_: Admin, store: Store) -> Answer<Vec<IdentityInfo>> {
    Ok(Json(store.identities().await?))
}

pub(super) async fn list(_: Admin, store: Store) -> Answer<Vec<KeyInfo>> {
    Ok(Json(store.keys().await?))
}

pub(super) async fn create(admin: Admin, store: Store, order: Result<Json<Order>, JsonRejection>) -> Answer<NewKey> {
    let Json(order) = order?;
    let key = store.create_key(&order.identity, &order.label, order.expires).await?;
    tracing::info!("{:?} created the key {} for {:?}", admin.name, key.info.id, order.identity);
    Ok(Json(key))
}

pub(super) async fn revoke(admin: Admin, store: Store, Path(id): Path<String>) -> Result<StatusCode, Problem> {
    let id = store.revoke_key(&id).await?;
    tracing::info!("{:?} revoked the key {id:?}", admin.name);
    Ok(StatusCode::NO_CONTENT)
}
