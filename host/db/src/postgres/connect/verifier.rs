//! Decides whether to trust a server's certificate, as libpq would.
//!
//! The handshake's own signature is always checked, so that channel binding means something
//! even where any certificate will do.

use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::client::verify_server_cert_signed_by_trust_anchor;
use tokio_rustls::rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use tokio_rustls::rustls::pki_types::{CertificateDer, CertificateRevocationListDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_parser::prelude::{CertificateRevocationList, FromDer, X509Certificate, X509Version};

use super::certificate::{self, Algorithms, has_signed};

#[derive(Debug)]
pub(super) struct Verifier {
    /// Without it, any certificate will do.
    pub trust: Option<Trust>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
pub(super) struct Trust {
    roots: Vec<CertificateDer<'static>>,
    anchors: RootCertStore,
    revocations: Vec<CertificateRevocationListDer<'static>>,
    checks_name: bool,
}

impl Trust {
    pub fn new(
        roots: Vec<CertificateDer<'static>>,
        revocations: Vec<CertificateRevocationListDer<'static>>,
        checks_name: bool,
    ) -> Self {
        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(roots.iter().cloned());
        Self { roots, anchors, revocations, checks_name }
    }

    /// WebPKI judges the chain, unless the server's certificate is of a kind that WebPKI never
    /// takes and Postgres's manual has people make: of version 1, or itself an authority.
    fn check_chain(
        &self,
        der: &CertificateDer<'_>,
        sent: &[CertificateDer<'_>],
        now: UnixTime,
        algorithms: Algorithms<'_>,
    ) -> Result<(), Error> {
        let own = certificate::parse(der)?;
        let others = sent.iter().map(certificate::parse).collect::<Result<Vec<_>, _>>()?;
        if others.iter().chain([&own]).any(|certificate| self.is_revoked(certificate)) {
            return Err(CertificateError::Revoked.into());
        }
        if own.version() == X509Version::V3 && !own.is_ca() {
            let parsed = ParsedCertificate::try_from(der)?;
            return verify_server_cert_signed_by_trust_anchor(&parsed, &self.anchors, sent, now, algorithms);
        }
        if !own.validity().is_valid() {
            return Err(CertificateError::Expired.into());
        }
        if self.roots.contains(der) {
            return Ok(());
        }
        // The server sends each issuer after what it issued.
        let roots: Vec<_> = self.roots.iter().filter_map(|root| certificate::parse(root).ok()).collect();
        let mut current = &own;
        for (depth, next) in (0..).zip(others.iter().map(Some).chain([None])) {
            if roots.iter().any(|root| has_issued(root, current, depth, algorithms)) {
                return Ok(());
            }
            match next.filter(|next| next.is_ca() && has_issued(next, current, depth, algorithms)) {
                Some(issuer) => current = issuer,
                None => break,
            }
        }
        Err(CertificateError::UnknownIssuer.into())
    }

    /// A list that cannot be read counts against everyone.
    fn is_revoked(&self, certificate: &X509Certificate<'_>) -> bool {
        self.revocations.iter().any(|der| {
            CertificateRevocationList::from_der(der).ok().is_none_or(|(_, list)| {
                list.issuer() == certificate.issuer()
                    && list.iter_revoked_certificates().any(|revoked| *revoked.serial() == certificate.serial)
            })
        })
    }
}

/// `depth` authorities stand between `issuer` and the server. Name constraints are not
/// worked out here, so an issuer with any has issued nothing.
fn has_issued(
    issuer: &X509Certificate<'_>,
    certificate: &X509Certificate<'_>,
    depth: u32,
    algorithms: Algorithms<'_>,
) -> bool {
    let may_issue = match (issuer.basic_constraints(), issuer.key_usage(), issuer.name_constraints()) {
        (Ok(basic), Ok(usage), Ok(None)) => {
            basic.is_none_or(|basic| basic.value.ca && basic.value.path_len_constraint.is_none_or(|most| depth <= most))
                && usage.is_none_or(|usage| usage.value.key_cert_sign())
        }
        _ => false,
    };
    may_issue
        && issuer.validity().is_valid()
        && issuer.subject() == certificate.issuer()
        && has_signed(issuer, certificate.tbs_certificate.as_ref(), &certificate.signature_value.data, algorithms)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        sent: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(trust) = &self.trust {
            trust.check_chain(der, sent, now, self.algorithms.all)?;
            if trust.checks_name && !certificate::is_for(&certificate::parse(der)?, &host.to_str()) {
                return Err(CertificateError::NotValidForName.into());
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        let algorithms = algorithms.map(|(_, algorithms)| *algorithms).unwrap_or_default();
        let is_valid = has_signed(&certificate::parse(der)?, message, signed.signature(), algorithms);
        is_valid.then(HandshakeSignatureValid::assertion).ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature_with_raw_key(
            message,
            &certificate::parse(der)?.public_key().raw.into(),
            signed,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
