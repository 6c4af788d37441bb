//! Certificates and keys, from the files that properties name.

use std::fmt::Display;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pkcs8::EncryptedPrivateKeyInfoRef;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::certificate::Certificate;
use crate::error::{Error, Result};
use crate::settings::Options;

const PEM_START: &str = "-----BEGIN ";
const CONVERT_KEY: &str = "Convert it with `openssl pkcs8 -topk8 -v2 aes256`";

pub struct File {
    pub property: &'static str,
    /// A path, or the PEM text itself. So no error repeats it.
    pub value: String,
}

impl File {
    pub fn named_by(property: &'static str, properties: &Options) -> Option<Self> {
        properties.text(property).map(|value| Self { property, value: value.to_owned() })
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        if self.value.contains(PEM_START) {
            return Ok(self.value.clone().into_bytes());
        }
        let path = self.value.strip_prefix("file:").unwrap_or(&self.value);
        std::fs::read(path).map_err(|cause| self.unusable(cause))
    }

    pub fn unusable(&self, cause: impl Display) -> Error {
        Error::argument(format!("Cannot use the file that {} names: {cause}.", self.property))
    }

    /// Any number in PEM form, or one in DER form.
    pub(super) fn certificates(&self) -> Result<Vec<CertificateDer<'static>>> {
        let bytes = self.read()?;
        let in_pem = CertificateDer::pem_slice_iter(&bytes).collect::<Result<Vec<_>, _>>();
        let whole = CertificateDer::from(bytes);
        match in_pem {
            Ok(certificates) if !certificates.is_empty() => Ok(certificates),
            _ if Certificate::parse(&whole).is_ok() => Ok(vec![whole]),
            _ => Err(self.unusable("it holds no certificate in PEM or DER form")),
        }
    }
}

/// What the client proves itself with.
pub struct Identity {
    certificate: File,
    key: File,
    /// The property for the key's password, and its value.
    password: (&'static str, Option<String>),
}

impl Identity {
    pub fn new(
        certificate: Option<File>,
        key: Option<File>,
        password_property: &'static str,
        properties: &Options,
    ) -> Result<Option<Self>> {
        let password = (password_property, properties.get(password_property).map(str::to_owned));
        match (certificate, key) {
            (None, None) => Ok(None),
            (_, Some(key)) if [".p12", ".pfx"].iter().any(|end| key.value.ends_with(end)) => {
                Err(Error::unsupported(format!(
                    "a PKCS #12 store in {}. Take its certificate and key out with \
                     `openssl pkcs12`, and name those two files",
                    key.property
                )))
            }
            (Some(certificate), Some(key)) => Ok(Some(Self { certificate, key, password })),
            (Some(file), None) | (None, Some(file)) => Err(Error::argument(format!(
                "A client needs both its certificate and its key, but there is only {}.",
                file.property
            ))),
        }
    }

    pub(super) fn load(&self, provider: &CryptoProvider) -> Result<CertifiedKey> {
        let chain = self.certificate.certificates()?;
        let key = provider.key_provider.load_private_key(self.private_key()?);
        let key = key.map_err(|cause| self.key.unusable(cause))?;
        let certified = chain.first().and_then(|it| Certificate::parse(it).ok()?.public_key().ok());
        if certified.zip(key.public_key()).is_some_and(|(a, b)| a.as_ref() != b.as_ref()) {
            let property = self.certificate.property;
            return Err(self.key.unusable(format!("it is not the key of {property}")));
        }
        Ok(CertifiedKey::new(chain, key))
    }

    fn private_key(&self) -> Result<PrivateKeyDer<'static>> {
        let bytes = self.key.read()?;
        if let Ok(key) = PrivateKeyDer::from_pem_slice(&bytes) {
            return Ok(key);
        }
        let der = encrypted_pem_body(&bytes).unwrap_or(bytes);
        let plain = match (EncryptedPrivateKeyInfoRef::try_from(der.as_slice()), &self.password) {
            (Err(_), _) => der.clone(),
            (Ok(_), (property, None)) => {
                return Err(self.key.unusable(format!("it is encrypted, so set {property}")));
            }
            (Ok(encrypted), (property, Some(password))) => {
                let wrong = format!("{property} is wrong, or its cipher is old. {CONVERT_KEY}");
                encrypted.decrypt(password).map_err(|_| self.key.unusable(wrong))?.as_bytes().into()
            }
        };
        PrivateKeyDer::try_from(plain).map_err(|_| {
            self.key.unusable(format!("it holds no private key in a known form. {CONVERT_KEY}"))
        })
    }
}

/// The one kind of PEM section that rustls skips.
fn encrypted_pem_body(bytes: &[u8]) -> Option<Vec<u8>> {
    let (_, rest) = str::from_utf8(bytes).ok()?.split_once("BEGIN ENCRYPTED PRIVATE KEY-----")?;
    STANDARD.decode(rest.split_once('-')?.0.split_whitespace().collect::<String>()).ok()
}
