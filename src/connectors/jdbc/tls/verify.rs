//! Whether to trust a server's certificate.
//!
//! Databases often have certificates that Java takes and a browser would not: one that is its own
//! authority, one of X.509 version 1, or one with only a common name.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::certificate::Certificate;
use super::{TlsOptions, Trust};
use crate::error::Result;

type Verdict<T> = Result<T, rustls::Error>;

static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> =
    LazyLock::new(|| store(rustls_native_certs::load_native_certs().certs));

fn store(certificates: Vec<CertificateDer<'static>>) -> Arc<RootCertStore> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(certificates);
    Arc::new(store)
}

#[derive(Debug)]
pub(super) struct Verifier {
    checks_authority: bool,
    checks_name: bool,
    /// The authorities that the user gave.
    given: Vec<CertificateDer<'static>>,
    roots: Arc<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn new(options: &TlsOptions<'_>, algorithms: WebPkiSupportedAlgorithms) -> Result<Self> {
        let (given, roots) = match &options.trust {
            Trust::Anyone => (Vec::new(), store(Vec::new())),
            Trust::System => (Vec::new(), SYSTEM_ROOTS.clone()),
            Trust::Only(file) => {
                let given = file.certificates()?;
                (given.clone(), store(given))
            }
        };
        let checks_authority = !matches!(options.trust, Trust::Anyone);
        Ok(Self { checks_authority, checks_name: options.checks_name, given, roots, algorithms })
    }

    fn check_authority(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Verdict<()> {
        let (certificate, algorithms) = (Certificate::parse(der)?, self.algorithms.all);
        certificate.check_dates(now)?;
        if self.given.iter().any(|given| given.as_ref() == der.as_ref()) {
            return Ok(());
        }
        if certificate.is_version_1() {
            let mut authorities = self.given.iter().flat_map(Certificate::parse);
            return match authorities.any(|it| it.has_issued(&certificate, algorithms)) {
                true => Ok(()),
                false => Err(CertificateError::UnknownIssuer.into()),
            };
        }
        let parsed = ParsedCertificate::try_from(der)?;
        let roots = &self.roots;
        verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, algorithms)
    }
}

fn check_name(der: &CertificateDer<'_>, host: &ServerName<'_>) -> Verdict<()> {
    let Some(name) = Certificate::parse(der)?.only_name() else {
        return verify_server_name(&ParsedCertificate::try_from(der)?, host);
    };
    let fits = match (name.strip_prefix("*."), host) {
        (Some(domain), ServerName::DnsName(host)) => {
            host.as_ref().split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain))
        }
        _ => name.eq_ignore_ascii_case(&host.to_str()),
    };
    if fits { Ok(()) } else { Err(CertificateError::NotValidForName.into()) }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        if self.checks_authority {
            self.check_authority(der, intermediates, now)?;
        }
        if self.checks_name {
            check_name(der, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    /// Even an unchecked certificate must be the server's own, or channel binding would prove
    /// nothing.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        let certificate = Certificate::parse(der)?;
        let mut schemes = self.algorithms.mapping.iter();
        match schemes.find(|(scheme, _)| *scheme == signed.scheme) {
            Some(&(_, by)) if certificate.has_signed(message, signed.signature(), by) => {
                Ok(HandshakeSignatureValid::assertion())
            }
            _ => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        let key = Certificate::parse(der)?.public_key()?;
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
