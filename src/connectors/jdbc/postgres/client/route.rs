//! The way to a server, with or without TLS, for a session or to cancel a session's statement.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::{Buf, BytesMut};
use postgres_protocol::message::frontend;

use super::{Client, Login};
use crate::connectors::jdbc::link::{Cancel, LinkError, Linked};
use crate::connectors::jdbc::socket::{Socket, malformed};
use crate::connectors::jdbc::tls::Tls;

/// The SQLSTATE for a connection that no line of `pg_hba.conf` admits.
const NOT_ADMITTED: &str = "28000";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Negotiation {
    /// Only after the server has turned down a login without TLS.
    IfNeeded,
    IfOffered,
    Required,
    /// Required, and started without asking.
    Direct,
}

pub struct Encryption {
    pub tls: Tls,
    pub negotiation: Negotiation,
}

/// Whether the server is now waiting for a TLS handshake.
async fn ask_for_tls(socket: &mut Socket) -> Linked<bool> {
    let mut output = BytesMut::new();
    frontend::ssl_request(&mut output);
    socket.send(&output).await?;
    socket.fill(1).await?;
    match socket.input.get_u8() {
        b'S' => Ok(true),
        b'N' => Ok(false),
        // Its text is not shown, since nothing yet proves who sent it.
        b'E' => Err(std::io::Error::other("the server could not start a session").into()),
        _ => Err(malformed("neither yes nor no to TLS")),
    }
}

async fn open_socket(login: &Login, tries_tls: bool) -> Linked<Socket> {
    let mut socket = Socket::open(&login.host, login.port).await?;
    let Some(Encryption { tls, negotiation }) = login.encryption.as_ref().filter(|_| tries_tls)
    else {
        return Ok(socket);
    };
    if *negotiation == Negotiation::Direct || ask_for_tls(&mut socket).await? {
        return socket.encrypt(tls, &login.host).await;
    }
    match negotiation {
        Negotiation::Required => Err(LinkError::Unusable(
            "The server does not offer TLS, which sslmode or ssl requires.".to_owned(),
        )),
        _ => Ok(socket),
    }
}

impl Client {
    pub async fn open(login: Arc<Login>) -> Linked<Self> {
        let negotiation = login.encryption.as_ref().map(|encryption| encryption.negotiation);
        let socket = open_socket(&login, negotiation != Some(Negotiation::IfNeeded)).await?;
        let was_encrypted = socket.is_encrypted();
        let has_another_way = match negotiation {
            Some(Negotiation::IfNeeded) => true,
            Some(Negotiation::IfOffered) => was_encrypted,
            _ => false,
        };
        match Self::log_in(socket, &login).await {
            Err(LinkError::Refused(refusal))
                if refusal.state == NOT_ADMITTED && has_another_way =>
            {
                let socket = open_socket(&login, !was_encrypted).await?;
                Self::log_in(socket, &login).await.map_err(|second| match second {
                    LinkError::Refused(it) if it.state == NOT_ADMITTED => {
                        LinkError::Refused(refusal)
                    }
                    second => second,
                })
            }
            first => first,
        }
    }
}

pub struct Canceller {
    pub login: Arc<Login>,
    pub is_encrypted: bool,
    /// The session's process and its secret.
    pub key: (i32, i32),
}

#[async_trait]
impl Cancel for Canceller {
    async fn cancel(&self) -> Linked<()> {
        let mut socket = open_socket(&self.login, self.is_encrypted).await?;
        let mut output = BytesMut::new();
        frontend::cancel_request(self.key.0, self.key.1, &mut output);
        socket.send(&output).await?;
        // The server's only answer is to hang up, once it has passed the request on.
        let _hung_up = socket.fill(1).await;
        Ok(())
    }
}
