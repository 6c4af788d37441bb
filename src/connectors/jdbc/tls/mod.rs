//! TLS as the Java drivers use it.

mod certificate;
mod files;
mod verify;

use std::io;
use std::sync::Arc;

use rustls::client::Resumption;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use rustls::version::{TLS12, TLS13};
use rustls::{AlertDescription, CertificateError, ClientConfig, SupportedProtocolVersion};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

pub use self::certificate::end_point_hash;
pub use self::files::{File, Identity};
use self::verify::Verifier;
use super::link::{LinkError, Linked};
use super::server::Server;
use crate::error::{Error, Result};

/// Whose certificates are trusted.
pub enum Trust {
    Anyone,
    System,
    Only(File),
}

impl Trust {
    /// The authorities in a file, or else those that a JVM would trust.
    pub fn new(file: Option<File>, server: &Server, advice: &Advice) -> Result<Self> {
        match file {
            Some(file) => Ok(Self::Only(file)),
            None if server.has_java_trust_store => Err(Error::unsupported(format!(
                "-Djavax.net.ssl.trustStore in Spark's Java options. Export the authority with \
                 `keytool -exportcert -rfc` and name that file in {}",
                advice.authority
            ))),
            None => Ok(Self::System),
        }
    }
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

pub struct TlsOptions<'a> {
    pub trust: Trust,
    pub checks_name: bool,
    pub identity: Option<Identity>,
    /// These two are lists of Java's names. Without one, all are allowed.
    pub versions: Option<&'a str>,
    pub cipher_suites: Option<&'a str>,
    /// The name to give in ALPN.
    pub protocol: Option<&'a str>,
    pub advice: Advice,
}

fn allows(list: Option<&str>, name: &str) -> bool {
    list.is_none_or(|list| list.split([',', ';', ' ']).any(|item| item.eq_ignore_ascii_case(name)))
}

impl TlsOptions<'_> {
    fn provider(&self) -> CryptoProvider {
        let mut provider = aws_lc_rs::default_provider();
        provider.cipher_suites.retain(|suite| {
            allows(self.cipher_suites, &format!("{:?}", suite.suite()).replace("TLS13_", "TLS_"))
        });
        provider
    }

    fn protocol_versions(&self) -> Vec<&'static SupportedProtocolVersion> {
        let all = [("TLSv1.3", &TLS13), ("TLSv1.2", &TLS12)].into_iter();
        all.filter(|(name, _)| allows(self.versions, name)).map(|(_, version)| version).collect()
    }
}

pub struct Tls {
    connector: TlsConnector,
    advice: Advice,
}

impl Tls {
    pub fn new(options: &TlsOptions<'_>) -> Result<Self> {
        let provider = Arc::new(options.provider());
        let verifier = Verifier::new(options, provider.signature_verification_algorithms)?;
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&options.protocol_versions())
            .map_err(|_| {
                Error::argument(
                    "tlsVersions and tlsCiphersuites leave nothing that firesteel has: TLSv1.3, \
                     or TLSv1.2 with ECDHE and either AES-GCM or ChaCha20.",
                )
            })?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &options.identity {
            Some(identity) => {
                let identity = SingleCertAndKey::from(identity.load(&provider)?);
                builder.with_client_cert_resolver(Arc::new(identity))
            }
            None => builder.with_no_client_auth(),
        };
        // Servers that check a client's certificate often fail to resume a session.
        config.resumption = Resumption::disabled();
        config.alpn_protocols.extend(options.protocol.map(Vec::from));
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
        let Advice { authority, any_name, no_tls } = self.advice;
        let Some(cause) = failure.get_ref().and_then(|cause| cause.downcast_ref::<Cause>()) else {
            // The network may be at fault, so this stays worth another try.
            let why = format!(
                "the TLS handshake broke off ({failure}). A server without TLS 1.2 needs {no_tls}"
            );
            return io::Error::new(failure.kind(), why).into();
        };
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
                     url. Connect by that name, or set {any_name} to check only {authority}."
                )
            }
            Cause::InvalidCertificate(cause) => {
                format!("The server's certificate is not valid: {cause}. Check it and {authority}.")
            }
            // An old MySQL answers with a packet of its own.
            Cause::InvalidMessage(_)
            | Cause::PeerIncompatible(_)
            | Cause::AlertReceived(
                Alert::HandshakeFailure | Alert::ProtocolVersion | Alert::InsufficientSecurity,
            ) => format!(
                "The server has no TLS version and cipher that this connection allows ({cause}). \
                 firesteel has TLS 1.3, and TLS 1.2 with ECDHE. Enable one on the server or, on a \
                 network that you trust, set {no_tls}."
            ),
            _ => format!("The TLS handshake failed: {cause}."),
        })
    }
}
