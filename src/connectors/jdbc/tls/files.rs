//! Certificates and keys, from the files that properties name.

use std::fmt::Display;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::error::{Error, Result};
use crate::settings::Options;

const PEM_START: &str = "-----BEGIN ";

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
        match self.value.contains(PEM_START) {
            true => Ok(self.value.clone().into_bytes()),
            false => std::fs::read(&self.value).map_err(|cause| self.unusable(cause)),
        }
    }

    pub fn unusable(&self, cause: impl Display) -> Error {
        Error::argument(format!("Cannot use the file that {} names: {cause}.", self.property))
    }

    pub(super) fn certificates(&self) -> Result<Vec<CertificateDer<'static>>> {
        let text = self.read()?;
        match CertificateDer::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>() {
            Ok(certificates) if !certificates.is_empty() => Ok(certificates),
            _ => Err(self.unusable("it holds no certificate in PEM form")),
        }
    }
}

/// What the client proves itself with.
pub struct Identity {
    pub certificate: File,
    pub key: File,
}

impl Identity {
    pub(super) fn load(&self, provider: &CryptoProvider) -> Result<CertifiedKey> {
        let key = PrivateKeyDer::from_pem_slice(&self.key.read()?)
            .map_err(|_| self.key.unusable("it holds no private key in PEM form"))?;
        let key = provider
            .key_provider
            .load_private_key(key)
            .map_err(|cause| self.key.unusable(cause))?;
        Ok(CertifiedKey::new(self.certificate.certificates()?, key))
    }
}
