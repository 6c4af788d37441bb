//! The driver's failures, retold with their cause and the option to change.

use mongodb::error::{Error as DriverError, ErrorKind};

use super::address::{Access, Address};
use crate::error::Error;

pub type Reply<T> = mongodb::error::Result<T>;

pub const UNAUTHORIZED: i32 = 13;

/// A lost cursor, an unreachable member, a shutdown, an election, or a chunk that has moved.
const TRANSIENT_CODES: [i32; 18] = [
    6, 7, 43, 89, 91, 133, 134, 175, 189, 237, 262, 9001, 10107, 11600, 11602, 13388, 13435, 13436,
];

pub fn code(error: &DriverError) -> Option<i32> {
    match &*error.kind {
        ErrorKind::Command(failure) => Some(failure.code),
        _ => None,
    }
}

/// Whether the same request may succeed if it is tried again.
pub fn is_transient(error: &DriverError) -> bool {
    matches!(*error.kind, ErrorKind::Io(_) | ErrorKind::ConnectionPoolCleared { .. })
        || was_never_sent(error)
        || is_cut_short(error)
        || code(error).is_some_and(is_transient_code)
}

/// Whether the driver found no connection for the request.
pub fn was_never_sent(error: &DriverError) -> bool {
    matches!(*error.kind, ErrorKind::ServerSelection { .. })
}

/// The driver parses as much of a reply as came before its connection closed.
fn is_cut_short(error: &DriverError) -> bool {
    let ErrorKind::Bson(cause) = &*error.kind else { return false };
    matches!(cause.message.as_deref(), Some("document length incorrect" | "document too short"))
}

pub fn is_transient_code(code: i32) -> bool {
    TRANSIENT_CODES.contains(&code)
}

pub fn explain(address: &Address, error: &DriverError) -> Error {
    let (uri, hosts, key) = (&address.uri, &address.uri.hosts, address.generation.uri_option());
    let (verb, others) = match address.access {
        Access::Read => ("read", "a collection that the pipeline uses"),
        Access::Write => ("write", "to create, rename and drop collections beside it"),
    };
    let unreachable = |cause: &str| {
        let by_name = "Connect by a name that the certificate holds";
        let despite = uri.waives_host_name.as_ref().map(|option| {
            format!(
                "The host's name is checked despite {option}, since firesteel's driver cannot skip \
                 that check alone. {by_name}, or give up every check with \
                 tlsAllowInvalidCertificates=true"
            )
        });
        let advice = match cause {
            _ if cause.contains("not valid for name") => despite.as_deref().unwrap_or(by_name),
            _ if cause.contains("certificate") => {
                "Name the server's certificate authority with tlsCAFile"
            }
            _ if cause.contains("refused") || cause.contains("lookup") => "Check the host and port",
            _ => "Check the host, the port, replicaSet and whether tls=true is needed",
        };
        format!(
            "Cannot reach MongoDB at {hosts}: {}. {advice} in the option {key}.",
            uri.redact(cause)
        )
    };
    Error::External(match &*error.kind {
        ErrorKind::InvalidArgument { message, .. }
        | ErrorKind::InvalidTlsConfig { message, .. } => {
            return Error::argument(format!(
                "The option {key} is invalid: {}",
                uri.redact(message)
            ));
        }
        ErrorKind::Authentication { .. } => format!(
            "MongoDB at {hosts} refused the login: authentication failed. Check the user, the password and authSource in the \
             option {key}. Without authSource, the user is looked for in the URI's database."
        ),
        ErrorKind::Command(failure) if failure.code == UNAUTHORIZED && !uri.has_login() => {
            format!(
                "MongoDB at {hosts} requires authentication. Give a user and a password in the option {key}."
            )
        }
        ErrorKind::Command(failure) if failure.code == UNAUTHORIZED => {
            format!(
                "The MongoDB user in the option {key} is not authorized to {verb} {address}, or {others}."
            )
        }
        ErrorKind::Command(failure) => {
            format!(
                "MongoDB refused to {verb} {address}: {} (error {}, {})",
                failure.message, failure.code, failure.code_name
            )
        }
        ErrorKind::ServerSelection { message, .. } => unreachable(selection_failure(message)),
        ErrorKind::DnsResolve { message, .. } => {
            unreachable(&format!("the DNS lookup failed: {message}"))
        }
        ErrorKind::Io(cause) => unreachable(&cause.to_string()),
        _ if is_cut_short(error) => unreachable("the connection closed during a reply"),
        other => format!(
            "Cannot {verb} {address} on MongoDB at {hosts}: {}",
            uri.redact(&other.to_string())
        ),
    })
}

/// The driver describes the whole topology. The first server's error is the useful part.
fn selection_failure(message: &str) -> &str {
    match message.split_once("Error: Kind: ") {
        Some((_, cause)) => {
            cause.split(", labels:").next().unwrap_or(cause).trim_start_matches("I/O error: ")
        }
        None => "no suitable server answered in time",
    }
}
