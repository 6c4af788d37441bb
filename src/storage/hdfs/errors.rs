//! HDFS's failures: which of them pass, and how the others are told.

use hdfs_native::HdfsError;

use super::config::AUTHENTICATION;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// A server is out of reach or not ready, as during a failover.
    Unavailable,
    /// No DataNode served or took a block.
    Transfer,
    Final,
}

/// The Java exception's name, without its package.
pub fn exception(error: &HdfsError) -> Option<&str> {
    match error {
        HdfsError::RPCError(class, _) | HdfsError::FatalRPCError(class, _) => {
            class.rsplit('.').next()
        }
        _ => None,
    }
}

pub fn cause(error: &HdfsError) -> Cause {
    const PASSING: [&str; 4] = [
        "StandbyException",
        "RetriableException",
        "NotReplicatedYetException",
        "ObserverRetryOnActiveException",
    ];
    match error {
        HdfsError::IOError(_) => Cause::Unavailable,
        HdfsError::DataTransferError(_) | HdfsError::ErasureCodingError(_) => Cause::Transfer,
        HdfsError::OperationFailed(what) if what.contains("complete file") => Cause::Transfer,
        _ if exception(error).is_some_and(|name| PASSING.contains(&name)) => Cause::Unavailable,
        _ => Cause::Final,
    }
}

/// Whether nothing is at the path, perhaps because a file stands where one of its folders should.
pub fn is_missing(error: &HdfsError) -> bool {
    match (error, exception(error)) {
        (HdfsError::FileNotFound(_), _) => true,
        (HdfsError::RPCError(_, message), Some("AccessControlException")) => {
            message.contains("is not a directory")
        }
        (_, name) => matches!(name, Some("FileNotFoundException" | "ParentNotDirectoryException")),
    }
}

pub fn explain(error: &HdfsError) -> String {
    match error {
        _ if exception(error) == Some("StandbyException") => {
            "no NameNode is active. List all of them in dfs.ha.namenodes.NAME, and use hdfs://NAME"
                .to_owned()
        }
        // A Java stack trace follows the first line.
        HdfsError::RPCError(_, message)
        | HdfsError::FatalRPCError(_, message)
        | HdfsError::AlreadyExists(message) => {
            let line = message.lines().next().unwrap_or_default().trim_end_matches('.');
            match line.starts_with("Permission denied") {
                true => format!("{line}. Without Kerberos, HADOOP_USER_NAME names the user"),
                false => line.to_owned(),
            }
        }
        HdfsError::IOError(cause) => format!(
            "the cluster cannot be reached ({cause}). Check the host and its RPC port, or that \
             HADOOP_CONF_DIR defines the name service, and {AUTHENTICATION}"
        ),
        HdfsError::GSSAPIError(_, _, message) => {
            format!("Kerberos failed ({}). Get a ticket with kinit", message.trim())
        }
        // The rest of this one is a dump of the DataNodes' statistics.
        HdfsError::DataTransferError(what) if what.starts_with("All DataNodes failed") => {
            "no DataNode could serve one of its blocks".to_owned()
        }
        HdfsError::UnsupportedFeature(what) if what == "File encryption" => {
            "firesteel does not support encryption zones".to_owned()
        }
        other => other.to_string(),
    }
}
