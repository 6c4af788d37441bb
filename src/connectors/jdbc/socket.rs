//! The bytes to and from a server, with or without TLS.

use std::fmt::Display;
use std::io;
use std::time::Duration;

use bytes::BytesMut;
use rustls::pki_types::CertificateDer;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

use super::link::{LinkError, Linked};
use super::tls::Tls;

const READ_BYTES: usize = 256 << 10;
/// Shorter than the time after which a NAT or a load balancer forgets an idle connection.
const KEEP_ALIVE: Duration = Duration::from_secs(60);

trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for T {}

pub struct Socket {
    stream: Box<dyn Stream>,
    /// What has arrived and is not yet used.
    pub input: BytesMut,
    /// The server's, once the connection has TLS.
    pub certificate: Option<CertificateDer<'static>>,
}

impl Socket {
    pub async fn open(host: &str, port: u16) -> io::Result<Self> {
        let stream = TcpStream::connect((host, port)).await?;
        stream.set_nodelay(true)?;
        SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEP_ALIVE))?;
        Ok(Self { stream: Box::new(stream), input: BytesMut::new(), certificate: None })
    }

    pub async fn encrypt(self, tls: &Tls, host: &str) -> Linked<Self> {
        // Bytes from before the handshake would pass for protected ones.
        if !self.input.is_empty() {
            return Err(malformed("plain text where TLS should start"));
        }
        let stream = tls.handshake(self.stream, host).await?;
        let certificate = stream.get_ref().1.peer_certificates().and_then(|chain| chain.first());
        let certificate = certificate.map(|certificate| certificate.clone().into_owned());
        Ok(Self { stream: Box::new(stream), input: self.input, certificate })
    }

    pub fn is_encrypted(&self) -> bool {
        self.certificate.is_some()
    }

    /// Waits until `input` has this many bytes. It grows with what arrives, not with what a
    /// damaged length claims.
    pub async fn fill(&mut self, bytes: usize) -> io::Result<()> {
        while self.input.len() < bytes {
            if self.input.capacity() - self.input.len() < READ_BYTES / 4 {
                self.input.reserve(READ_BYTES);
            }
            if self.stream.read_buf(&mut self.input).await? == 0 {
                return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the server closed it"));
            }
        }
        Ok(())
    }

    /// Reads as it writes, since a server whose notices nobody takes stops reading.
    pub async fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        let written = {
            let (mut reader, mut writer) = tokio::io::split(&mut self.stream);
            let input = &mut self.input;
            let write = async {
                writer.write_all(bytes).await?;
                writer.flush().await
            };
            let read = async {
                while reader.read_buf(&mut *input).await.is_ok_and(|count| count > 0) {}
                std::future::pending::<io::Result<()>>().await
            };
            tokio::select! {
                biased;
                written = write => written,
                never = read => never,
            }
        };
        // A server that hangs up often says why first, which the next read will find.
        match written {
            Err(_) if self.fill(1).await.is_ok() => Ok(()),
            written => written,
        }
    }

    pub async fn close(mut self, goodbye: &[u8]) {
        if self.stream.write_all(goodbye).await.is_ok() {
            let _already_closed = self.stream.shutdown().await;
        }
    }
}

pub fn malformed(what: impl Display) -> LinkError {
    LinkError::Unusable(format!(
        "The server's reply does not follow the protocol ({what}). \
         Check that the option url names the right kind of server and its port."
    ))
}
