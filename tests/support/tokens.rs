//! JWTs, and the config under which `host serve` takes them.

use jsonwebtoken::{EncodingKey, Header};
use serde_json::{Value, json};

const JWT_SECRET: &str = "a secret of at least thirty-two bytes";
/// For the end of a config.
pub const AUTH: &str = "\n[server.auth]\njwt_secret = 'a secret of at least thirty-two bytes'\n";

/// The claims of a signed-in user's token, with `more` over them. A null removes one.
pub fn claims(sub: &str, more: Value) -> Value {
    let mut claims = json!({"sub": sub, "role": "authenticated", "aud": "authenticated", "exp": jsonwebtoken::get_current_timestamp() + 3_600});
    let all = claims.as_object_mut().unwrap();
    all.extend(more.as_object().unwrap().clone());
    all.retain(|_, value| !value.is_null());
    claims
}

pub fn token(sub: &str, more: Value) -> String {
    jsonwebtoken::encode(
        &Header::default(),
        &claims(sub, more),
        &EncodingKey::from_secret(JWT_SECRET.as_bytes()).unwrap(),
    )
    .unwrap()
}
