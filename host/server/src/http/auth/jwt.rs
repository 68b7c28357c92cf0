//! Verifies a JWT: its algorithm, signature, expiry, issuer and audience.

use jsonwebtoken::errors::{Error, ErrorKind};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Validation};
use serde_json::{Map, Value};

use super::jwks::KeySet;
use crate::http::refusal::{Refusal, Why};
use crate::http::settings::AuthSettings;

/// RFC 7518 asks for as many bytes as the hash has.
const MIN_SECRET_BYTES: usize = 32;

pub(super) struct Tokens {
    secret: Option<DecodingKey>,
    published: Option<KeySet>,
    rules: Validation,
}

impl Tokens {
    pub fn new(settings: &AuthSettings) -> Result<Self, String> {
        let secret = settings.jwt_secret.as_ref().map(|secret| {
            if secret.len() < MIN_SECRET_BYTES {
                tracing::warn!(
                    "`jwt_secret` has fewer than {MIN_SECRET_BYTES} bytes, so it can be guessed from any token"
                );
            }
            let key = DecodingKey::from_secret(secret.as_bytes()).ok().filter(|_| !secret.trim().is_empty());
            key.ok_or("`jwt_secret` is empty; set it, or leave it out")
        });
        let mut rules = Validation::new(Algorithm::HS256);
        // The library cannot read a time with a fraction, so `ensure_current` checks those.
        rules.validate_exp = false;
        rules.set_audience(&[&settings.audience]);
        rules.set_required_spec_claims(&["aud"]);
        if let Some(issuer) = &settings.issuer {
            rules.set_issuer(&[issuer]);
            rules.required_spec_claims.insert("iss".to_owned());
        }
        let published = settings.jwks_url.as_ref().map(|url| KeySet::at(url.0.clone())).transpose()?;
        Ok(Self { secret: secret.transpose()?, published, rules })
    }

    /// The kind of algorithm picks where the key comes from, so a public key never serves as a secret.
    pub async fn verify(&self, token: &str) -> Result<Map<String, Value>, Refusal> {
        let header = jsonwebtoken::decode_header(token).map_err(invalid)?;
        let key = match (header.alg.family(), &self.published) {
            (AlgorithmFamily::Hmac, _) => self.secret.clone(),
            (_, Some(published)) => published.find(header.kid.as_deref(), header.alg).await?,
            (_, None) => None,
        };
        let key = key.ok_or_else(|| {
            Why::BadCredential.because("This service has no key for the token's algorithm and `kid`.")
        })?;
        let mut rules = self.rules.clone();
        rules.algorithms = vec![header.alg];
        let claims = jsonwebtoken::decode(token, &key, &rules).map_err(invalid)?.claims;
        ensure_current(&claims).map_err(|why| Why::BadCredential.because(why)).map(|()| claims)
    }
}

fn ensure_current(claims: &Map<String, Value>) -> Result<(), &'static str> {
    let now = jiff::Timestamp::now().as_duration().as_secs_f64();
    match claims.get("exp").and_then(Value::as_f64) {
        None => Err("The token lacks a time in the claim `exp`."),
        Some(end) if end <= now => Err("The token has expired."),
        _ if claims.get("nbf").is_some_and(|start| start.as_f64().is_none_or(|start| start > now)) => {
            Err("The token is not valid yet.")
        }
        _ => Ok(()),
    }
}

fn invalid(error: Error) -> Refusal {
    Why::BadCredential.because(match error.kind() {
        ErrorKind::InvalidSignature => "The token's signature does not match.".to_owned(),
        ErrorKind::InvalidIssuer => "The token is from another issuer.".to_owned(),
        ErrorKind::InvalidAudience => "The token is for another audience.".to_owned(),
        ErrorKind::MissingRequiredClaim(claim) => format!("The token lacks the claim `{claim}`."),
        _ => "The credential is neither a signed JWT nor one of Rowgate's API keys.".to_owned(),
    })
}
