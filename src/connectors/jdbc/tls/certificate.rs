//! What a certificate says. Unlike rustls, this also reads those of X.509 version 1.

use rustls::CertificateError;
use rustls::pki_types::{
    CertificateDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use sha2::{Digest, Sha256, Sha384, Sha512};
use webpki::RawPublicKeyEntity;
use x509_cert::Version;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;

pub(super) type Algorithms = &'static [&'static dyn SignatureVerificationAlgorithm];

pub(super) struct Certificate(x509_cert::Certificate);

impl Certificate {
    pub fn parse(der: &CertificateDer<'_>) -> Result<Self, CertificateError> {
        x509_cert::Certificate::from_der(der).map(Self).map_err(|_| CertificateError::BadEncoding)
    }

    pub fn is_version_1(&self) -> bool {
        self.0.tbs_certificate().version() == Version::V1
    }

    pub fn public_key(&self) -> Result<SubjectPublicKeyInfoDer<'static>, CertificateError> {
        let key = self.0.tbs_certificate().subject_public_key_info().to_der();
        key.map(SubjectPublicKeyInfoDer::from).map_err(|_| CertificateError::BadEncoding)
    }

    /// Whether its key made the signature, by one of the algorithms.
    pub fn has_signed(&self, message: &[u8], signature: &[u8], algorithms: Algorithms) -> bool {
        let Ok(key) = self.public_key() else { return false };
        RawPublicKeyEntity::try_from(&key).is_ok_and(|key| {
            algorithms.iter().any(|it| key.verify_signature(*it, message, signature).is_ok())
        })
    }

    pub fn has_issued(&self, other: &Self, algorithms: Algorithms) -> bool {
        let (content, signature) = (other.0.tbs_certificate(), other.0.signature().raw_bytes());
        content.issuer() == self.0.tbs_certificate().subject()
            && content.to_der().is_ok_and(|bytes| self.has_signed(&bytes, signature, algorithms))
    }

    pub fn check_dates(&self, now: UnixTime) -> Result<(), CertificateError> {
        let validity = self.0.tbs_certificate().validity();
        if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
            return Err(CertificateError::NotValidYet);
        }
        if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
            return Err(CertificateError::Expired);
        }
        Ok(())
    }

    /// The subject's common name, which counts only if there are no alternative names.
    pub fn only_name(&self) -> Option<String> {
        let content = self.0.tbs_certificate();
        let Ok(None) = content.get_extension::<SubjectAltName>() else { return None };
        Some(content.subject().common_name().ok()??.value().into_owned())
    }
}

/// RFC 5929's `tls-server-end-point`. `None` if the signature's algorithm names no hash.
pub fn end_point_hash(der: &CertificateDer<'_>) -> Option<Vec<u8>> {
    let algorithm = Certificate::parse(der).ok()?.0.signature_algorithm().oid.to_string();
    let rsa = algorithm.strip_prefix("1.2.840.113549.1.1.");
    let ecdsa = algorithm.strip_prefix("1.2.840.10045.4.");
    match (rsa, ecdsa) {
        // SHA-256 also stands in for MD5 and SHA-1.
        (Some("4" | "5" | "11"), _) | (_, Some("1" | "3.2")) => Some(Sha256::digest(der).to_vec()),
        (Some("12"), _) | (_, Some("3.3")) => Some(Sha384::digest(der).to_vec()),
        (Some("13"), _) | (_, Some("3.4")) => Some(Sha512::digest(der).to_vec()),
        _ => None,
    }
}
