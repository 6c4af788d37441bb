//! A connection to one server, and its failures retold with the option to change.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, Cmd, ConnectionAddr, ErrorKind, FromRedisValue,
    IntoConnectionInfo, Pipeline, RedisConnectionInfo, RedisError, Value,
};

use super::options::Endpoint;
use crate::error::{Error, Result};

const CONNECT_MS: u32 = 2000;
/// A pipeline waits behind those of every other task.
pub const REPLY_MS: u32 = 60_000;

/// If it breaks, or the keys have gone elsewhere, the error is [`Error::Restart`]: a scan's cursor
/// means nothing to a server that has taken another's place. The socket closes when it is dropped.
pub struct Link {
    pub endpoint: Endpoint,
    connection: MultiplexedConnection,
}

impl Link {
    pub async fn open(endpoint: Endpoint) -> Result<Self> {
        let (host, port) = (endpoint.host.clone(), endpoint.port);
        let address = match endpoint.tls {
            true => ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None },
            false => ConnectionAddr::Tcp(host, port),
        };
        let mut login = RedisConnectionInfo::default().set_db(endpoint.database.into());
        login = endpoint.user.iter().fold(login, RedisConnectionInfo::set_username);
        // With no password there would be no login, and the rights would be the default user's.
        let password = endpoint.password.as_deref().or(endpoint.user.as_ref().map(|_| ""));
        login = password.into_iter().fold(login, RedisConnectionInfo::set_password);
        let limit = |default: u32| {
            let millis = endpoint.timeout_ms.unwrap_or(default);
            (millis > 0).then(|| Duration::from_millis(millis.into()))
        };
        let timeouts = AsyncConnectionConfig::new()
            .set_connection_timeout(limit(CONNECT_MS))
            .set_response_timeout(limit(REPLY_MS));
        let connect = async {
            let client = Client::open(address.into_connection_info()?.set_redis_settings(login))?;
            client.get_multiplexed_async_connection_with_config(&timeouts).await
        };
        let connection = connect.await.map_err(|error| match explain(&endpoint, &error) {
            // A connection that is cut during the login is worth another try, like any other.
            Error::External(cause) if is_cut(&error) && !error.is_connection_refusal() => {
                Error::Restart(cause)
            }
            other => other,
        })?;
        Ok(Self { endpoint, connection })
    }

    /// For a command that must not be given up on.
    pub fn wait_without_limit(&mut self) {
        self.connection.set_response_timeout(Duration::from_secs(u32::MAX.into()));
    }

    pub fn check<T>(&self, reply: redis::RedisResult<T>) -> Result<T> {
        reply.map_err(|error| match is_cut(&error) {
            true => {
                Error::Restart(format!("The connection to {} was lost: {error}.", self.endpoint))
            }
            false => explain(&self.endpoint, &error),
        })
    }

    pub async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        self.check(command.query_async(&mut self.connection.clone()).await)
    }

    /// One reply for each command.
    pub async fn ask_all<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<Vec<T>> {
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        self.check(commands.query_async(&mut self.connection.clone()).await)
    }

    pub async fn run_all(&self, commands: &Pipeline) -> Result<()> {
        self.ask_all::<()>(commands).await.map(drop)
    }

    /// One reply for each command, in which a refusal is a value like any other.
    pub async fn try_all(&self, mut commands: Pipeline) -> Result<Vec<Value>> {
        self.ask_all(commands.ignore_errors()).await
    }
}

fn is_cut(error: &RedisError) -> bool {
    error.is_connection_dropped() && !error.is_timeout()
}

/// For a failure after which the action must not, or need not, run again.
pub fn without_restart(error: Error) -> Error {
    match error {
        Error::Restart(cause) => Error::External(cause),
        other => other,
    }
}

pub fn pipeline(commands: impl IntoIterator<Item = Cmd>) -> Pipeline {
    let mut pipeline = Pipeline::new();
    commands.into_iter().for_each(|command| _ = pipeline.add_command(command));
    pipeline
}

impl std::fmt::Display for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Redis at {}:{}", self.host, self.port)
    }
}

fn explain(endpoint: &Endpoint, error: &RedisError) -> Error {
    // A pipeline's error lists every command that failed.
    let first = error.clone().into_server_errors().and_then(|all| Some(all.first()?.1.clone()));
    let cause = match &first {
        Some(refusal) => format!("{} {}", refusal.code(), refusal.details().unwrap_or_default()),
        None => error.to_string(),
    };
    let cause = endpoint.password.iter().fold(cause, |cause, secret| cause.replace(secret, "***"));
    let cause = cause.trim_end_matches('.');
    let code = first.as_ref().map(|refusal| refusal.code());
    let message = match code {
        _ if code == Some("NOAUTH") || error.kind() == ErrorKind::AuthenticationFailed => {
            format!(
                "{endpoint} refused the login. Check spark.redis.auth and spark.redis.user, or the options auth and user."
            )
        }
        Some("MOVED" | "ASK" | "TRYAGAIN") => format!(
            "The cluster of {endpoint} is moving keys between its nodes. Try again once it has finished."
        ),
        Some("NOPERM") => format!(
            "{endpoint} refused a command: {cause}. Grant that to the user with ACL SETUSER."
        ),
        Some("OOM") => {
            format!("{endpoint} refused a command: {cause}. Raise maxmemory, or free some memory.")
        }
        Some(_) => format!("{endpoint} refused a command: {cause}."),
        None if cause.contains("certificate") => format!(
            "Cannot reach {endpoint}: {cause}. Name the server's certificate authority with the variable SSL_CERT_FILE."
        ),
        None => format!(
            "Cannot reach {endpoint}: {cause}. Check the host, the port, ssl and timeout, in the options or under spark.redis."
        ),
    };
    match code {
        Some("MOVED" | "ASK" | "TRYAGAIN" | "LOADING") => Error::Restart(message),
        _ => Error::External(message),
    }
}
