//! A cluster's authority, and the one identity that all its members show to each other.

use std::fs::{DirBuilder, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use tonic::transport::{Certificate, ClientTlsConfig, Identity, ServerTlsConfig};

use crate::error::{Error, Result};

/// Members come and go on any host, so the certificate names none.
const NAME: &str = "firesteel";
const FILES: [&str; 3] = ["ca.pem", "cert.pem", "key.pem"];

#[derive(Clone)]
pub struct Certificates {
    authority: Certificate,
    identity: Identity,
}

impl Certificates {
    /// Writes a new set. The authority's own key is kept nowhere, so it never signs another.
    pub fn create(folder: &Path) -> Result<()> {
        if let Some(file) = FILES.iter().map(|name| folder.join(name)).find(|file| file.exists()) {
            let file = file.display();
            return Err(Error::argument(format!("{file} already exists. Choose another folder.")));
        }
        let write = |(name, pem): (&&str, String)| {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            let file =
                OpenOptions::new().write(true).create_new(true).mode(0o600).open(folder.join(name));
            file?.write_all(pem.as_bytes())
        };
        FILES.iter().zip(generate().map_err(Error::internal)?).try_for_each(write).map_err(
            |error| {
                Error::External(format!(
                    "Cannot write certificates to {}: {error}.",
                    folder.display()
                ))
            },
        )
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let [authority, certificate, key] = FILES.map(|name| {
            std::fs::read(folder.join(name)).map_err(|error| {
                Error::argument(format!(
                    "Cannot read {}: {error}. `firesteel certificates FOLDER` makes a cluster's \
                     certificates.",
                    folder.join(name).display()
                ))
            })
        });
        Ok(Self {
            authority: Certificate::from_pem(authority?),
            identity: Identity::from_pem(certificate?, key?),
        })
    }

    pub(super) fn for_server(&self) -> ServerTlsConfig {
        ServerTlsConfig::new()
            .identity(self.identity.clone())
            .client_ca_root(self.authority.clone())
    }

    pub(super) fn for_client(&self) -> ClientTlsConfig {
        let config = ClientTlsConfig::new().domain_name(NAME);
        config.identity(self.identity.clone()).ca_certificate(self.authority.clone())
    }
}

/// The contents of [`FILES`].
fn generate() -> Result<[String; 3], rcgen::Error> {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, "firesteel cluster authority");
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let (mut member, key) = (CertificateParams::new([NAME.to_owned()])?, KeyPair::generate()?);
    member.distinguished_name.push(DnType::CommonName, NAME);
    member.use_authority_key_identifier_extension = true;
    member.extended_key_usages =
        vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    Ok([authority.pem(), member.signed_by(&key, &authority)?.pem(), key.serialize_pem()])
}
