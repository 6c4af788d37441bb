//! Listens, and decides who is answered.

use std::net::{IpAddr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread::JoinHandle;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio_util::sync::CancellationToken;

use super::Site;
use crate::error::{Error, Result};
use crate::settings::Settings;

const BIND_ADDRESS: &str = "spark.firesteel.ui.bindAddress";
const ALLOWED_HOSTS: &str = "spark.firesteel.ui.allowedHosts";
/// They ask for a login or for TLS. The pages have neither, and so are then not served.
const PROTECTIONS: [&str; 7] = [
    "spark.acls.enable",
    "spark.history.ui.acls.enable",
    "spark.ssl.enabled",
    "spark.ssl.historyServer.enabled",
    "spark.ssl.ui.enabled",
    "spark.ui.acls.enable",
    "spark.ui.filters",
];
const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub struct Address {
    host: String,
    port: u16,
    port_key: &'static str,
    retries: u16,
    allowed_hosts: Vec<String>,
    protection: Option<&'static str>,
}

impl Address {
    pub fn new(settings: &Settings, port_key: &'static str, default_port: u16) -> Result<Self> {
        let allowed = settings.get(ALLOWED_HOSTS).into_iter().flat_map(|names| names.split(','));
        let retries = settings.parsed::<u32>("spark.port.maxRetries")?.unwrap_or(16);
        let is_on = |value: &str| !matches!(value.trim().to_lowercase().as_str(), "" | "false");
        Ok(Self {
            protection: PROTECTIONS.into_iter().find(|key| settings.get(key).is_some_and(is_on)),
            host: settings.get(BIND_ADDRESS).unwrap_or("127.0.0.1").to_owned(),
            port: settings.parsed(port_key)?.unwrap_or(default_port),
            port_key,
            retries: retries.try_into().unwrap_or(u16::MAX),
            allowed_hosts: allowed.map(|name| name.trim().to_owned()).collect(),
        })
    }

    fn bind(&self) -> Result<TcpListener> {
        if let Some(key) = self.protection {
            return Err(Error::unsupported(format!(
                "{key}, as its pages have no login and no TLS"
            )));
        }
        let Self { host, port: first, port_key, .. } = self;
        let (mut port, last) = (*first, first.saturating_add(self.retries));
        loop {
            match TcpListener::bind((host.as_str(), port)) {
                Ok(listener) => return Ok(listener),
                Err(error) if error.kind() == std::io::ErrorKind::AddrInUse && port < last => {
                    port += 1
                }
                Err(error) => {
                    return Err(Error::External(format!(
                        "Cannot listen on {host}, at port {first} to {last}: {error}. See \
                         {port_key}, spark.port.maxRetries and {BIND_ADDRESS}."
                    )));
                }
            }
        }
    }
}

struct Door {
    site: Site,
    is_loopback: bool,
    names: Vec<String>,
}

impl Door {
    /// Another site's page can point a name of its own at this address, and so read these pages.
    /// It cannot do that with a number. The port is free, as a tunnel changes it.
    fn admits(&self, request: &Request) -> bool {
        let given = request.headers().get(header::HOST);
        let Some(authority) = given.and_then(|host| Authority::try_from(host.as_bytes()).ok())
        else {
            return false;
        };
        let host = authority.host().trim_matches(['[', ']']);
        host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback() || !self.is_loopback)
            || self.names.iter().any(|name| name.eq_ignore_ascii_case(host))
    }
}

async fn answer(State(door): State<Arc<Door>>, request: Request) -> Response {
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let response = if !door.admits(&request) {
        let refusal = format!("This host name is not served. {ALLOWED_HOSTS} adds names.");
        (StatusCode::FORBIDDEN, refusal).into_response()
    } else if method != Method::GET && method != Method::HEAD {
        let allowed = [(header::ALLOW, "GET, HEAD")];
        (StatusCode::METHOD_NOT_ALLOWED, allowed, "These pages are read-only.").into_response()
    } else {
        door.site.answer(&uri).await
    };
    let guards = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (guards, response).into_response()
}

/// It has a thread of its own, so that it answers while every core computes. Dropping it frees the
/// port.
pub struct Server {
    pub url: String,
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    pub fn start(site: Site, address: Address) -> Result<Self> {
        let failed = |error| Error::External(format!("Cannot start the web server: {error}."));
        let listener = address.bind()?;
        let bound: SocketAddr = listener.local_addr().map_err(failed)?;
        listener.set_nonblocking(true).map_err(failed)?;
        let (is_loopback, mut names) = (bound.ip().is_loopback(), address.allowed_hosts);
        let machine = sysinfo::System::host_name().filter(|_| !is_loopback);
        let url = match machine.as_ref().filter(|_| bound.ip().is_unspecified()) {
            Some(machine) => format!("http://{machine}:{}", bound.port()),
            None => format!("http://{bound}"),
        };
        names.extend(machine.into_iter().chain(["localhost".to_owned(), address.host]));
        let door = Arc::new(Door { site, is_loopback, names });
        let stop = CancellationToken::new();
        let serve = stop.clone().run_until_cancelled_owned(async move {
            let routes = axum::Router::new().fallback(answer).with_state(door);
            axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await
        });
        let run = move || {
            if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build()
            {
                runtime.block_on(serve);
                runtime.shutdown_background();
            }
        };
        let thread = std::thread::Builder::new().name("firesteel-ui".to_owned()).spawn(run);
        Ok(Self { url, stop, thread: Some(thread.map_err(failed)?) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.cancel();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
