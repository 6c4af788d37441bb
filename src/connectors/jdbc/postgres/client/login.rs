//! From an open socket to a session.

use std::sync::Arc;

use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{
    ChannelBinding, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256,
};
use postgres_protocol::message::backend::{AuthenticationSaslBody, Message};
use postgres_protocol::message::frontend;

use super::{Client, Encryption, replies};
use crate::connectors::jdbc::link::{LinkError, Linked};
use crate::connectors::jdbc::socket::{Socket, malformed};
use crate::connectors::jdbc::tls::end_point_hash;

/// Whether a login is tied to the server's certificate, so that nobody between can relay it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    Disable,
    Prefer,
    Require,
}

/// How a server may ask the client to prove itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    None,
    Password,
    Md5,
    Scram,
}

impl Method {
    pub const ALL: [Self; 4] = [Self::None, Self::Password, Self::Md5, Self::Scram];

    /// As `requireAuth` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Password => "password",
            Self::Md5 => "md5",
            Self::Scram => "scram-sha-256",
        }
    }
}

pub struct Login {
    pub host: String,
    pub port: u16,
    pub encryption: Option<Encryption>,
    pub user: String,
    pub password: Option<String>,
    pub database: String,
    pub settings: Vec<(&'static str, String)>,
    pub binding: Binding,
    pub methods: Vec<Method>,
    /// Whether errors have more than their main message.
    pub shows_detail: bool,
}

impl Login {
    fn allow(&self, method: Method) -> Linked<()> {
        let name = method.name();
        if self.binding == Binding::Require && method != Method::Scram {
            return Err(cannot_bind(&format!("the server's way to log in is '{name}', not SCRAM")));
        }
        match self.methods.contains(&method) {
            true => Ok(()),
            false => Err(LinkError::Unusable(format!(
                "The server's way to log in is '{name}', which requireAuth does not allow."
            ))),
        }
    }

    fn password_for(&self, method: Method) -> Linked<&[u8]> {
        self.allow(method)?;
        self.password.as_deref().map(str::as_bytes).ok_or_else(|| {
            LinkError::Unusable(
                "The server asks for a password. Check the options user and password.".to_owned(),
            )
        })
    }
}

fn cannot_bind(reason: &str) -> LinkError {
    LinkError::Unusable(format!("channelBinding=require cannot be met: {reason}."))
}

impl Client {
    pub(super) async fn log_in(socket: Socket, login: &Arc<Login>) -> Linked<Self> {
        let mut client = Self::new(socket, login.clone());
        let mut parameters = vec![("user", &*login.user), ("database", &*login.database)];
        parameters.extend(login.settings.iter().map(|(name, value)| (*name, value.as_str())));
        client.say(|output| frontend::startup_message(parameters, output)).await?;
        client.authenticate(login).await?;
        loop {
            match client.login_message().await? {
                Message::BackendKeyData(key) => client.key = (key.process_id(), key.secret_key()),
                Message::ReadyForQuery(_) => return Ok(client),
                _ => return Err(out_of_turn()),
            }
        }
    }

    async fn say(
        &mut self,
        write: impl FnOnce(&mut BytesMut) -> std::io::Result<()>,
    ) -> Linked<()> {
        let mut output = BytesMut::new();
        write(&mut output).map_err(|_| {
            LinkError::Unusable("A connection's property cannot hold a zero byte.".to_owned())
        })?;
        Ok(self.socket.send(&output).await?)
    }

    async fn login_message(&mut self) -> Linked<Message> {
        match self.message().await? {
            Message::ErrorResponse(body) => Err(LinkError::Refused(replies::refusal(&body, true)?)),
            message => Ok(message),
        }
    }

    async fn authenticate(&mut self, login: &Login) -> Linked<()> {
        match self.login_message().await? {
            Message::AuthenticationOk => return login.allow(Method::None),
            Message::AuthenticationCleartextPassword => {
                let password = login.password_for(Method::Password)?;
                self.say(|output| frontend::password_message(password, output)).await?;
            }
            Message::AuthenticationMd5Password(body) => {
                let password = login.password_for(Method::Md5)?;
                let hash = md5_hash(login.user.as_bytes(), password, body.salt());
                self.say(|output| frontend::password_message(hash.as_bytes(), output)).await?;
            }
            Message::AuthenticationSasl(offer) => self.scram(login, &offer).await?,
            Message::AuthenticationGss
            | Message::AuthenticationSspi
            | Message::AuthenticationKerberosV5 => {
                let advice = "The server asks for a Kerberos login, which firesteel does not \
                              support. Use an account with a password or a certificate.";
                return Err(LinkError::Unusable(advice.to_owned()));
            }
            _ => return Err(out_of_turn()),
        }
        match self.login_message().await? {
            Message::AuthenticationOk => Ok(()),
            _ => Err(out_of_turn()),
        }
    }

    fn mechanism(
        &self,
        binding: Binding,
        offer: &AuthenticationSaslBody,
    ) -> Linked<(&'static str, ChannelBinding)> {
        let offered: Vec<&str> = offer.mechanisms().collect().map_err(malformed)?;
        let certificate = self.socket.certificate.as_ref().filter(|_| binding != Binding::Disable);
        match (certificate.and_then(end_point_hash), offered.contains(&SCRAM_SHA_256_PLUS)) {
            (Some(hash), true) => {
                Ok((SCRAM_SHA_256_PLUS, ChannelBinding::tls_server_end_point(hash)))
            }
            (None, true) if binding == Binding::Require => {
                Err(cannot_bind("the algorithm of the server's certificate names no hash"))
            }
            _ if binding == Binding::Require => {
                Err(cannot_bind("the server does not offer SCRAM-SHA-256-PLUS, which takes TLS"))
            }
            _ if !offered.contains(&SCRAM_SHA_256) => Err(LinkError::Unusable(format!(
                "The server asks for a login by {}, which firesteel does not support.",
                offered.join(" or ")
            ))),
            // This tells the server that we could bind, in case its offer was tampered with.
            (Some(_), false) => Ok((SCRAM_SHA_256, ChannelBinding::unrequested())),
            (None, _) => Ok((SCRAM_SHA_256, ChannelBinding::unsupported())),
        }
    }

    async fn scram(&mut self, login: &Login, offer: &AuthenticationSaslBody) -> Linked<()> {
        let (mechanism, binding) = self.mechanism(login.binding, offer)?;
        let mut scram = ScramSha256::new(login.password_for(Method::Scram)?, binding);
        self.say(|output| frontend::sasl_initial_response(mechanism, scram.message(), output))
            .await?;
        let Message::AuthenticationSaslContinue(challenge) = self.login_message().await? else {
            return Err(out_of_turn());
        };
        scram.update(challenge.data()).map_err(malformed)?;
        self.say(|output| frontend::sasl_response(scram.message(), output)).await?;
        let Message::AuthenticationSaslFinal(proof) = self.login_message().await? else {
            return Err(out_of_turn());
        };
        scram.finish(proof.data()).map_err(|cause| {
            LinkError::Unusable(format!(
                "The server did not prove that it knows the login: {cause}."
            ))
        })
    }
}

fn out_of_turn() -> LinkError {
    malformed("a message out of turn in the login")
}
