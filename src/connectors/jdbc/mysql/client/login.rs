//! From an open socket to a session.

use std::sync::Arc;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mysql_common::auth::plugins::{AuthProc, ChallengeResponsePlugin, Context, Response};
use mysql_common::collations::CollationId;
use mysql_common::constants::CapabilityFlags as Can;
use mysql_common::io::ParseBuf;
use mysql_common::packets::{
    AuthPlugin, AuthSwitchRequest, HandshakePacket, HandshakeResponse, SslRequest,
};
use mysql_common::proto::MySerialize;
use rustls::pki_types::SubjectPublicKeyInfoDer;
use rustls::pki_types::pem::PemObject;
use x509_cert::der::Decode;
use x509_cert::der::asn1::UintRef;
use x509_cert::spki::SubjectPublicKeyInfoRef;

use super::Client;
use super::packets::{END, MOST_BYTES, OK, Packets};
use crate::connectors::jdbc::link::{Cancel, Link, LinkError, Linked, Request};
use crate::connectors::jdbc::socket::{Socket, malformed};
use crate::connectors::jdbc::tls::Tls;

const MORE_DATA: u8 = 0x01;
const NONCE_BYTES: usize = 20;
/// For this version and later ones, the library asks for utf8mb4.
const WITH_UTF8MB4: (u16, u16, u16) = (5, 5, 3);

const CAPABILITIES: Can = Can::CLIENT_LONG_PASSWORD
    .union(Can::CLIENT_LONG_FLAG)
    .union(Can::CLIENT_PROTOCOL_41)
    .union(Can::CLIENT_TRANSACTIONS)
    .union(Can::CLIENT_SECURE_CONNECTION)
    .union(Can::CLIENT_MULTI_STATEMENTS)
    .union(Can::CLIENT_MULTI_RESULTS)
    .union(Can::CLIENT_PS_MULTI_RESULTS)
    .union(Can::CLIENT_PLUGIN_AUTH)
    .union(Can::CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA);

/// The RSA key that hides a password on a connection without TLS.
pub struct ServerKey(String);

impl ServerKey {
    /// The library's own parser panics on a damaged key, so it only gets one that was checked.
    pub fn parse(pem: &[u8]) -> Option<Self> {
        let der = SubjectPublicKeyInfoDer::from_pem_slice(pem).ok()?;
        let key = SubjectPublicKeyInfoRef::from_der(der.as_ref()).ok()?;
        let numbers = Vec::<UintRef>::from_der(key.subject_public_key.as_bytes()?).ok()?;
        let [modulus, _exponent] = numbers.as_slice() else { return None };
        let body = STANDARD.encode(der.as_ref());
        (128..=2048).contains(&modulus.as_bytes().len()).then(|| {
            Self(format!("-----BEGIN PUBLIC KEY-----\n{body}\n-----END PUBLIC KEY-----\n"))
        })
    }
}

/// The lists in `restrictedAuth` and `disabledAuthenticationPlugins`.
pub struct Plugins {
    pub only: Option<String>,
    pub disabled: Option<String>,
}

impl Plugins {
    fn allow(&self, plugin: &AuthPlugin<'_>) -> bool {
        let name = String::from_utf8_lossy(plugin.as_bytes());
        // Connector/J also takes the plugin's class, such as `a.b.Sha256PasswordPlugin`.
        let class = name.replace('_', "") + "plugin";
        let is_named = |item: &str| item == name || item.to_lowercase().ends_with(&class);
        let (only, disabled) = (self.only.as_deref(), self.disabled.as_deref());
        only.is_none_or(|list| items(list).any(|item| name.contains(item)))
            && !disabled.is_some_and(|list| items(list).any(is_named))
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

pub struct Login {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: String,
    pub database: Option<String>,
    pub tls: Option<Tls>,
    pub requires_tls: bool,
    pub server_key: Option<ServerKey>,
    pub may_fetch_key: bool,
    pub plugins: Plugins,
    /// Capabilities that change what statements mean.
    pub capabilities: Can,
}

/// One plugin's turn at proving who the client is.
struct Exchange<'a> {
    login: &'a Login,
    is_encrypted: bool,
    nonce: Vec<u8>,
}

impl Context for &Exchange<'_> {
    fn pass(&self) -> &[u8] {
        self.login.password.as_bytes()
    }

    fn is_ipc_transport(&self) -> bool {
        false
    }

    fn is_tls_transport(&self) -> bool {
        self.is_encrypted
    }

    fn scramble(&self) -> &[u8] {
        &self.nonce
    }

    fn server_key_pem(&self) -> Option<&[u8]> {
        self.login.server_key.as_ref().map(|key| key.0.as_bytes())
    }
}

impl Exchange<'_> {
    fn start(&self, plugin: &AuthPlugin<'_>) -> Linked<(AuthProc, Response)> {
        let name = String::from_utf8_lossy(plugin.as_bytes());
        let unsupported = || {
            LinkError::Unusable(format!(
                "The account logs in by the plugin {name}, which firesteel does not support."
            ))
        };
        let mut procedure = match plugin {
            _ if !self.login.plugins.allow(plugin) => {
                return Err(LinkError::Unusable(format!(
                    "The account logs in by the plugin {name}, which restrictedAuth or \
                     disabledAuthenticationPlugins rules out."
                )));
            }
            AuthPlugin::MysqlClearPassword if !self.is_encrypted => {
                return Err(LinkError::Unusable(format!(
                    "The server asks for the password as it is ({name}), which is only sent over \
                     TLS. Check sslMode."
                )));
            }
            AuthPlugin::MysqlOldPassword | AuthPlugin::Parsec => return Err(unsupported()),
            _ => plugin.init().map_err(|_| unsupported())?,
        };
        let response = self.answer(&mut procedure, &self.nonce)?;
        Ok((procedure, response))
    }

    /// The plugin to start with, and its proof. If the account has another, the server says so.
    fn first_guess(
        &self,
        greeting: &HandshakePacket<'_>,
    ) -> Linked<(AuthPlugin<'static>, Option<AuthProc>, Vec<u8>)> {
        let (sha2, native) = (AuthPlugin::CachingSha2Password, AuthPlugin::MysqlNativePassword);
        let prefers_sha2 = greeting.auth_plugin() == Some(AuthPlugin::CachingSha2Password);
        let guesses = if prefers_sha2 { [sha2, native] } else { [native, sha2] };
        match guesses.into_iter().find(|plugin| self.login.plugins.allow(plugin)) {
            Some(plugin) => {
                let (procedure, response) = self.start(&plugin)?;
                Ok((plugin, Some(procedure), response.data().unwrap_or_default().to_vec()))
            }
            None => Ok((AuthPlugin::MysqlNativePassword, None, Vec::new())),
        }
    }

    fn answer(&self, procedure: &mut AuthProc, challenge: &[u8]) -> Linked<Response> {
        let response = procedure
            .run(self, challenge)
            .map_err(|cause| LinkError::Unusable(format!("The login failed: {cause}.")))?;
        if asks_for_key(&response) && !self.login.may_fetch_key {
            return Err(LinkError::Unusable(
                "Without TLS this login needs the server's RSA public key, and \
                 allowPublicKeyRetrieval is false. Use TLS, or name the key in \
                 serverRSAPublicKeyFile."
                    .to_owned(),
            ));
        }
        Ok(response)
    }
}

/// Both SHA-2 plugins ask with a single byte.
fn asks_for_key(response: &Response) -> bool {
    matches!(response, Response::Next { packet: Some(packet) } if packet.len() == 1)
}

fn serialized(packet: &impl MySerialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.serialize(&mut bytes);
    bytes
}

async fn greeting(packets: &mut Packets) -> Linked<HandshakePacket<'static>> {
    const PROTOCOL_VERSION: u8 = 10;
    let packet = packets.reply().await?;
    // The library takes the nonce's length, which follows the server's version, as signed.
    let version_end = packet.iter().position(|byte| *byte == 0);
    let nonce_length = version_end.and_then(|end| packet.get(end + 21));
    if packet.first() != Some(&PROTOCOL_VERSION) || nonce_length.is_none_or(|it| *it > 127) {
        return Err(malformed("an unknown greeting"));
    }
    Ok(ParseBuf(&packet).parse::<HandshakePacket>(()).map_err(malformed)?.into_owned())
}

impl Client {
    pub async fn open(login: Arc<Login>) -> Linked<Self> {
        let socket = Socket::open(&login.host, login.port).await?;
        let mut packets = Packets { socket, sequence: 0 };
        let greeting = greeting(&mut packets).await?;
        let mut capabilities = (CAPABILITIES | login.capabilities) & greeting.capabilities();
        capabilities.set(Can::CLIENT_CONNECT_WITH_DB, login.database.is_some());
        match &login.tls {
            Some(tls) if greeting.capabilities().contains(Can::CLIENT_SSL) => {
                capabilities.insert(Can::CLIENT_SSL);
                let collation = CollationId::UTF8MB4_GENERAL_CI as u8;
                let request = SslRequest::new(capabilities, MOST_BYTES as u32, collation);
                packets.send(&serialized(&request)).await?;
                packets.socket = packets.socket.encrypt(tls, &login.host).await?;
            }
            _ if login.requires_tls => {
                let advice = "The server does not offer TLS, which sslMode or useSSL requires.";
                return Err(LinkError::Unusable(advice.to_owned()));
            }
            _ => {}
        }
        let mut nonce = greeting.nonce();
        nonce.truncate(NONCE_BYTES);
        let is_encrypted = packets.socket.is_encrypted();
        let exchange = Exchange { login: &login, is_encrypted, nonce };
        let (plugin, procedure, proof) = exchange.first_guess(&greeting)?;
        let introduction = serialized(&HandshakeResponse::new(
            Some(proof),
            WITH_UTF8MB4,
            Some(login.user.as_bytes()),
            login.database.as_deref().map(str::as_bytes),
            Some(plugin),
            capabilities,
            None,
            MOST_BYTES as u32,
        ));
        packets.send(&introduction).await?;
        authenticate(&mut packets, exchange, procedure).await?;
        Ok(Self::new(packets, Canceller { login, connection_id: greeting.connection_id() }))
    }
}

pub struct Canceller {
    login: Arc<Login>,
    connection_id: u32,
}

#[async_trait]
impl Cancel for Canceller {
    async fn cancel(&self) -> Linked<()> {
        let mut other = Box::new(Client::open(self.login.clone()).await?);
        let kill = format!("KILL QUERY {}", self.connection_id);
        other.send(Request::Script(&kill)).await?;
        let answer = other.next_result().await;
        other.close().await;
        answer.map(drop)
    }
}

async fn authenticate(
    packets: &mut Packets,
    mut exchange: Exchange<'_>,
    mut procedure: Option<AuthProc>,
) -> Linked<()> {
    let mut awaits_key = false;
    loop {
        let packet = packets.reply().await?;
        let response = match (&packet[..], &mut procedure) {
            ([OK, ..], _) => return Ok(()),
            ([END], _) => exchange.start(&AuthPlugin::MysqlOldPassword)?.1,
            ([END, ..], procedure) => {
                let switch: AuthSwitchRequest = ParseBuf(&packet).parse(()).map_err(malformed)?;
                exchange.nonce = switch.plugin_data().to_vec();
                let (next, response) = exchange.start(&switch.auth_plugin())?;
                *procedure = Some(next);
                response
            }
            ([MORE_DATA, pem @ ..], Some(procedure)) if awaits_key => {
                let key = ServerKey::parse(pem).ok_or_else(|| malformed("a damaged RSA key"))?;
                exchange.answer(procedure, key.0.as_bytes())?
            }
            ([MORE_DATA, challenge @ ..], Some(procedure)) => {
                exchange.answer(procedure, challenge)?
            }
            _ => return Err(malformed("a packet out of turn in the login")),
        };
        awaits_key = asks_for_key(&response);
        if let Some(data) = response.data() {
            packets.send(data).await?;
        }
    }
}
