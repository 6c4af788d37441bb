//! Every port and connection of a cluster: HTTP/2 under mutual TLS.

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::time::Duration;

use axum::body::Body;
use axum::http::{Request, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::client::GrpcService;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, Server};

use super::Certificates;
use crate::error::{Error, Result};
use crate::portable::{from_bytes, to_bytes};

/// A batch may hold a value of up to 2 GB.
pub const MOST_MESSAGE_BYTES: usize = u32::MAX as usize;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(50);
const WINDOW_BYTES: u32 = 4 << 20;

/// Dropping it closes the port, and each connection once its requests have ended.
pub struct Listener {
    pub address: SocketAddr,
    _closes: DropGuard,
}

pub async fn listen(host: &str, port: u16, routes: Routes, tls: &Certificates) -> Result<Listener> {
    let failed =
        |error| Error::External(format!("Cannot listen on {}: {error}.", join(host, port)));
    let socket = tokio::net::TcpListener::bind((host, port)).await.map_err(failed)?;
    let address = socket.local_addr().map_err(failed)?;
    let (incoming, closed) =
        (TcpIncoming::from(socket).with_nodelay(Some(true)), CancellationToken::new());
    let server = Server::builder()
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(4 * WINDOW_BYTES)
        .http2_keepalive_interval(Some(PING_INTERVAL))
        .http2_keepalive_timeout(Some(PING_TIMEOUT))
        .tls_config(tls.for_server())
        .map_err(unusable)?
        .add_routes(routes)
        .serve_with_incoming_shutdown(incoming, closed.clone().cancelled_owned());
    tokio::spawn(server);
    Ok(Listener { address, _closes: closed.drop_guard() })
}

fn unusable(error: tonic::transport::Error) -> Error {
    Error::argument(format!("The cluster's certificates cannot be used: {}.", cause(&error)))
}

pub fn join(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

/// This machine's address on the way to another, which is loopback if that one is.
pub async fn address_towards(address: &str) -> Result<IpAddr> {
    let failed =
        |error| Error::External(format!("Cannot find the scheduler at {address}: {error}."));
    let mut found: Vec<_> = tokio::net::lookup_host(address).await.map_err(failed)?.collect();
    found.sort_by_key(SocketAddr::is_ipv6);
    let any = if found.first().is_some_and(SocketAddr::is_ipv6) { "::" } else { "0.0.0.0" };
    // Connecting a UDP socket only chooses a route.
    let socket = UdpSocket::bind((any, 0)).map_err(failed)?;
    socket.connect(&*found).and_then(|()| socket.local_addr()).map(|own| own.ip()).map_err(failed)
}

pub fn secured(endpoint: Endpoint, tls: &Certificates) -> Result<Endpoint> {
    endpoint
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(4 * WINDOW_BYTES)
        .tls_config(tls.for_client())
        .map_err(unusable)
}

/// The innermost cause, since the layers above it say only "transport error".
pub fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

/// A scheduler or a driver. It connects when it is first asked, and again after a break.
#[derive(Clone)]
pub struct Peer {
    pub channel: Channel,
    /// Such as "the scheduler at host:port".
    name: String,
}

impl Peer {
    pub fn new(role: &str, address: &str, tls: &Certificates) -> Result<Self> {
        let endpoint = Endpoint::from_shared(format!("https://{address}")).ok();
        let endpoint =
            endpoint.filter(|endpoint| endpoint.uri().port().is_some()).ok_or_else(|| {
                Error::argument(format!("The {role}'s address must be host:port, not '{address}'."))
            })?;
        let channel = secured(endpoint, tls)?.connect_lazy();
        Ok(Self { channel, name: format!("the {role} at {address}") })
    }

    pub fn unreachable(&self, error: &(dyn std::error::Error + 'static)) -> Error {
        let cause = cause(error);
        let hint = match cause.to_lowercase().contains("certificate") {
            true => " Every member of a cluster needs a copy of the same folder of certificates.",
            false => "",
        };
        Error::External(format!("Cannot reach {}: {cause}.{hint}", self.name))
    }

    pub async fn stream(&self, path: &str, body: Vec<u8>) -> Result<Body> {
        let request = Request::post(path).body(tonic::body::Body::new(Body::from(body)));
        let mut channel = self.channel.clone();
        let ready = std::future::poll_fn(|context| channel.poll_ready(context)).await;
        ready.map_err(|error| self.unreachable(&error))?;
        let response = channel.call(request.map_err(Error::internal)?).await;
        let response = response.map_err(|error| self.unreachable(&error))?.map(Body::new);
        match response.status() {
            StatusCode::OK => Ok(response.into_body()),
            StatusCode::CONFLICT => Err(from_bytes(&self.read(response.into_body()).await?)?),
            other => Err(Error::External(format!("The answer of {} is {other}.", self.name))),
        }
    }

    async fn read(&self, body: Body) -> Result<Bytes> {
        axum::body::to_bytes(body, usize::MAX).await.map_err(|error| self.unreachable(&error))
    }

    pub async fn send(&self, path: &str, body: Vec<u8>) -> Result<Bytes> {
        self.read(self.stream(path, body).await?).await
    }

    pub async fn ask<A: DeserializeOwned>(
        &self,
        path: &str,
        question: &impl Serialize,
    ) -> Result<A> {
        from_bytes(&self.send(path, to_bytes(question)?).await?)
    }
}

/// An error that the [`Peer`] at the other end returns as its own.
pub struct Refusal(Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (StatusCode::CONFLICT, to_bytes(&self.0).unwrap_or_default()).into_response()
    }
}
