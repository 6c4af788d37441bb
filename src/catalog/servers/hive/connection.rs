//! Calls to Hive's metastore, on connections that are kept for the next.

use std::io::{self, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TInputProtocol, TMessageIdentifier, TMessageType,
    TOutputProtocol,
};
use tokio::time::timeout;
use url::Url;

use super::calls::{self, Call, RESULT};
use crate::catalog::servers::records::{Failure, Reply};
use crate::catalog::servers::thrift::{Kind, Member, read_struct};
use crate::error::{Error, Result};

const DEFAULT_PORT: u16 = 9083;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Hive's own default.
const REPLY_TIMEOUT: Duration = Duration::from_secs(600);

/// Each exception that a call declares has a number from 1, and starts with its message.
const EXCEPTION: Kind = Kind::Struct(&[(1, "message", Kind::Text)]);
const EXCEPTIONS: [Member; 4] =
    [(1, "1", EXCEPTION), (2, "2", EXCEPTION), (3, "3", EXCEPTION), (4, "4", EXCEPTION)];

#[derive(Clone, PartialEq)]
pub struct HiveAddress {
    /// Each as `host:port`. The first that answers is used.
    servers: Vec<String>,
    timeout: Duration,
}

impl HiveAddress {
    pub fn new(uris: &str, timeout: Option<&str>) -> Result<Self> {
        let server = |uri: &str| {
            let url = Url::parse(uri.trim()).ok().filter(|url| url.scheme() == "thrift")?;
            Some(format!("{}:{}", url.host_str()?, url.port().unwrap_or(DEFAULT_PORT)))
        };
        let servers = uris.split(',').map(server).collect::<Option<_>>().ok_or_else(|| {
            Error::argument("hive.metastore.uris must be a list of thrift://host:port.")
        })?;
        let seconds = timeout.and_then(|text| text.trim_end_matches('s').parse().ok());
        let timeout = seconds.filter(|it| *it > 0).map_or(REPLY_TIMEOUT, Duration::from_secs);
        Ok(Self { servers, timeout })
    }
}

pub struct Connections {
    address: HiveAddress,
    idle: Mutex<Vec<Arc<TcpStream>>>,
}

/// Ends the wait of the thread that reads a reply, if the job is cancelled first.
struct InUse(Option<Arc<TcpStream>>);

impl Drop for InUse {
    fn drop(&mut self) {
        self.0.iter().for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }
}

/// Whether the server has neither closed it nor sent anything while it was idle.
fn is_open(socket: &TcpStream) -> bool {
    let peeked = socket.set_nonblocking(true).and_then(|()| socket.peek(&mut [0]));
    peeked.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
        && socket.set_nonblocking(false).is_ok()
}

impl Connections {
    pub fn new(address: HiveAddress) -> Self {
        Self { address, idle: Mutex::default() }
    }

    fn failure(&self, what: impl std::fmt::Display) -> Error {
        Error::External(format!("The metastore at {} {what}", self.address.servers.join(", ")))
    }

    /// A call is never repeated, since the server may have carried it out.
    pub async fn call(&self, call: &'static Call, arguments: Value) -> Reply<Value> {
        let kept = std::iter::from_fn(|| self.idle.lock().pop()).find(|socket| is_open(socket));
        let socket = match kept {
            Some(socket) => socket,
            None => self.connect().await?,
        };
        let mut reply = self.exchange(&socket, call, arguments).await?;
        self.idle.lock().push(socket);
        let Some((number, key, _)) =
            EXCEPTIONS.into_iter().find(|(_, key, _)| reply.get(key).is_some())
        else {
            return Ok(reply[RESULT].take());
        };
        let message = reply[key]["message"].as_str().unwrap_or_default().trim_end_matches('.');
        let error = self.failure(format!("refused {}: {message}.", call.name));
        Err(match number {
            _ if number == call.missing => Failure::Missing(error),
            _ if number == call.exists => Failure::Exists(error),
            _ => Failure::Refused(error),
        })
    }

    async fn connect(&self) -> Result<Arc<TcpStream>> {
        let mut last_error = io::Error::from(io::ErrorKind::NotFound);
        for server in &self.address.servers {
            let connected = async {
                let socket =
                    timeout(CONNECT_TIMEOUT, tokio::net::TcpStream::connect(server)).await??;
                let socket = socket.into_std()?;
                socket.set_nonblocking(false)?;
                socket.set_nodelay(true)?;
                socket.set_read_timeout(Some(self.address.timeout))?;
                io::Result::Ok(Arc::new(socket))
            };
            match connected.await {
                Ok(socket) => {
                    // The server then makes folders as this user, who is to write into them.
                    if let Ok(user) = std::env::var("HADOOP_USER_NAME").or(std::env::var("USER")) {
                        let arguments = json!({"user": user, "groups": []});
                        self.exchange(&socket, &calls::SET_USER, arguments).await?;
                    }
                    return Ok(socket);
                }
                Err(error) => last_error = error,
            }
        }
        Err(self.failure(format!("cannot be reached: {last_error}. Check hive.metastore.uris.")))
    }

    async fn exchange(
        &self,
        socket: &Arc<TcpStream>,
        call: &'static Call,
        arguments: Value,
    ) -> Result<Value> {
        let (mut in_use, socket) = (InUse(Some(socket.clone())), socket.clone());
        let reply = tokio::task::spawn_blocking(move || send(&socket, call, &arguments)).await?;
        let reply = reply.map_err(|error| {
            let cause = match &error {
                thrift::Error::Transport(error) => &error.message,
                thrift::Error::Protocol(error) => &error.message,
                thrift::Error::Application(error) => &error.message,
                thrift::Error::User(_) => "",
            };
            self.failure(format!(
                "did not answer {}: {cause}. It must be Hive 2.3 or later, with no Kerberos or TLS.",
                call.name
            ))
        })?;
        in_use.0 = None;
        Ok(reply)
    }
}

fn send(mut socket: &TcpStream, call: &Call, arguments: &Value) -> thrift::Result<Value> {
    let mut request = Vec::new();
    let mut output = TBinaryOutputProtocol::new(&mut request, true);
    output.write_message_begin(&TMessageIdentifier::new(call.name, TMessageType::Call, 1))?;
    Kind::Struct(call.arguments).write(arguments, &mut output)?;
    socket.write_all(&request)?;
    let mut input = TBinaryInputProtocol::new(BufReader::with_capacity(64 << 10, socket), true);
    if input.read_message_begin()?.message_type == TMessageType::Exception {
        return Err(thrift::Error::read_application_error_from_in_protocol(&mut input)?.into());
    }
    read_struct(&[call.result, &EXCEPTIONS].concat(), &mut input)
}
