//! TLS as the Java drivers use it.

mod certificate;
mod files;
mod verify;

use std::io;
use std::sync::Arc;

use rustls::crypto::aws_lc_rs;
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use rustls::{AlertDescription, CertificateError, ClientConfig};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

pub use self::certificate::end_point_hash;
pub use self::files::{File, Identity};
use self::verify::Verifier;
use super::link::{LinkError, Linked};
use crate::error::{Error, Result};

/// What is asked of the server's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Nothing,
    Authority,
    AuthorityAndName,
}

/// A driver's words for what an error tells the user to change.
#[derive(Clone, Copy)]
pub struct Advice {
    /// The property that names the authority.
    pub authority: &'static str,
    /// The setting that checks the authority but not the name.
    pub any_name: &'static str,
    /// The setting that turns TLS off.
    pub no_tls: &'static str,
}

pub struct TlsOptions {
    pub check: Check,
    /// The only authorities to trust. Without it they are the system's.
    pub authorities: Option<File>,
    pub identity: Option<Identity>,
    pub advice: Advice,
}

pub struct Tls {
    connector: TlsConnector,
    advice: Advice,
}

impl Tls {
    pub fn new(options: &TlsOptions) -> Result<Self> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier = Verifier::new(options, provider.signature_verification_algorithms)?;
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(Error::internal)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let config = match &options.identity {
            Some(identity) => {
                let identity = SingleCertAndKey::from(identity.load(&provider)?);
                builder.with_client_cert_resolver(Arc::new(identity))
            }
            None => builder.with_no_client_auth(),
        };
        Ok(Self { connector: Arc::new(config).into(), advice: options.advice })
    }

    pub async fn handshake<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        stream: S,
        host: &str,
    ) -> Linked<TlsStream<S>> {
        let name = ServerName::try_from(host.to_owned()).map_err(|_| {
            LinkError::Unusable("TLS cannot use the host's name in the option url.".to_owned())
        })?;
        self.connector.connect(name, stream).await.map_err(|cause| self.explain(cause))
    }

    fn explain(&self, failure: io::Error) -> LinkError {
        use {AlertDescription as Alert, CertificateError as Bad, rustls::Error as Cause};
        let Some(cause) = failure.get_ref().and_then(|cause| cause.downcast_ref::<Cause>()) else {
            return failure.into();
        };
        let Advice { authority, any_name, no_tls } = self.advice;
        LinkError::Unusable(match cause {
            Cause::InvalidCertificate(Bad::UnknownIssuer) => format!(
                "The server's certificate is not from a trusted authority. \
                 Give the authority's PEM file in {authority}."
            ),
            Cause::InvalidCertificate(
                Bad::NotValidForName | Bad::NotValidForNameContext { .. },
            ) => {
                format!(
                    "The server's certificate is for another name than the host in the option \
                     url. Connect by that name, or set {any_name}."
                )
            }
            Cause::InvalidCertificate(cause) => {
                format!("The server's certificate is not valid: {cause}. Check it and {authority}.")
            }
            Cause::PeerIncompatible(_)
            | Cause::AlertReceived(
                Alert::HandshakeFailure | Alert::ProtocolVersion | Alert::InsufficientSecurity,
            ) => format!(
                "The server shares no TLS version or cipher with firesteel, which needs TLS 1.2 \
                 with ECDHE, or TLS 1.3 ({cause}). Enable one on the server, or, on a network \
                 that you trust, set {no_tls}."
            ),
            _ => format!("The TLS handshake failed: {cause}."),
        })
    }
}
