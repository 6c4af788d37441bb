//! Hadoop's settings, as those of a client for one name service or NameNode.

use std::collections::BTreeMap;
use std::time::Duration;

use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};

use crate::error::{Error, Result};
use crate::settings::{Options, parse_size};
use crate::storage::umask::{UMASK, Umask};

const DEFAULT_PORT: &str = "8020";
pub const AUTHENTICATION: &str = "hadoop.security.authentication";
const RPC_TIMEOUT: &str = "ipc.client.rpc-timeout.ms";

/// The pairs that matter to HDFS.
pub fn relevant(hadoop: &Options) -> BTreeMap<String, String> {
    let matters = |key: &str| {
        (key.starts_with("dfs.") && !key.contains("password"))
            || [AUTHENTICATION, UMASK, RPC_TIMEOUT].contains(&key)
    };
    let pairs = hadoop.iter().filter(|(key, value)| matters(key) && !value.trim().is_empty());
    pairs.map(|(key, value)| (key.to_owned(), value.trim().to_owned())).collect()
}

pub struct HdfsConfig {
    pub new_file: WriteOptions,
    pub folder_permission: u32,
    /// How long a request may go unanswered.
    pub timeout: Duration,
    /// How often a request is repeated while no NameNode is active, and the waits in between.
    pub retries: u32,
    first_wait: Duration,
    longest_wait: Duration,
}

impl HdfsConfig {
    pub fn new(keys: &Options) -> Result<Self> {
        let millis = |key, default| -> Result<_> {
            Ok(Duration::from_millis(keys.number(key)?.unwrap_or(default)))
        };
        let umask = Umask::new(keys)?;
        let block_size = keys.text("dfs.blocksize").or(keys.text("dfs.block.size"));
        let block_size = block_size.map(|size| parse_size("dfs.blocksize", size)).transpose()?;
        if block_size.is_some_and(|size| size == 0 || size % 512 != 0) {
            return Err(Error::argument("dfs.blocksize must be a multiple of 512 bytes."));
        }
        let timeout = millis(RPC_TIMEOUT, 120_000)?;
        Ok(Self {
            new_file: WriteOptions {
                block_size: block_size.map(|size| size as u64),
                replication: keys.number("dfs.replication")?,
                permission: umask.file_mode(),
                // Names are fresh, so what is overwritten is a failed attempt of our own.
                overwrite: true,
                create_parent: false,
            },
            folder_permission: umask.folder_mode(),
            timeout: if timeout.is_zero() { Duration::MAX } else { timeout },
            retries: keys.number("dfs.client.failover.max.attempts")?.unwrap_or(15),
            first_wait: millis("dfs.client.failover.sleep.base.millis", 500)?,
            longest_wait: millis("dfs.client.failover.sleep.max.millis", 15_000)?,
        })
    }

    pub fn wait(&self, failures: u32) -> Duration {
        self.first_wait.saturating_mul(2u32.saturating_pow(failures)).min(self.longest_wait)
    }
}

/// A client, which connects on first use, and whether it is for a name service.
///
/// The library reads the site files too. Like Hadoop's, it tries the NameNodes in their listed
/// order, unless that is `shuffled`.
pub fn client(authority: &str, keys: &Options, shuffled: bool) -> Result<(Client, bool)> {
    let (host, port) = match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
        Some((host, port)) => (host, port),
        None => (authority, DEFAULT_PORT),
    };
    let mut pairs = spelt_for(host, keys);
    if shuffled {
        pairs.insert(format!("dfs.client.failover.random.order.{host}"), "true".to_owned());
    }
    let build = |authority: &str| {
        let builder = ClientBuilder::new().with_url(format!("hdfs://{authority}"));
        builder.with_config(pairs.clone()).build()
    };
    let built = match (port == DEFAULT_PORT).then(|| build(host)) {
        // No NameNodes are listed under this name, so it is a machine's.
        None | Some(Err(HdfsError::InvalidArgument(_))) => {
            build(&format!("{host}:{port}")).map(|client| (client, false))
        }
        Some(built) => built.map(|client| (client, true)),
    };
    built.map_err(|error| Error::argument(format!("Cannot use hdfs://{authority}: {error}")))
}

/// Our keys are in lower case, while the library looks names up as they are spelt, spaces and all.
fn spelt_for(host: &str, keys: &Options) -> BTreeMap<String, String> {
    let list = format!("dfs.ha.namenodes.{host}");
    let nodes: Vec<_> =
        keys.text(&list).into_iter().flat_map(|nodes| nodes.split(',')).map(str::trim).collect();
    let mut pairs: BTreeMap<_, _> =
        keys.iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
    let addresses = nodes.iter().map(|node| format!("dfs.namenode.rpc-address.{host}.{node}"));
    let failover = ["proxy.provider", "random.order", "resolve-needed", "resolver.useFQDN"]
        .map(|name| format!("dfs.client.failover.{name}.{host}"));
    for key in addresses.chain(failover) {
        pairs.extend(keys.text(&key).map(|value| (key.clone(), value.to_owned())));
    }
    if !nodes.is_empty() {
        pairs.insert(list, nodes.join(","));
    }
    pairs.entry(AUTHENTICATION.to_owned()).and_modify(|method| method.make_ascii_lowercase());
    pairs
}

/// The folder that relative paths start from.
pub fn home(client: &Client, keys: &Options) -> Result<String> {
    // The library alone knows the Kerberos principal or the system's user, and shows it only here.
    let described = format!("{client:?}");
    let home = described.rsplit_once("home_dir: \"").and_then(|(_, rest)| rest.split_once('"'));
    let (prefix, user) = home
        .and_then(|(home, _)| home.rsplit_once('/'))
        .ok_or_else(|| Error::internal("the HDFS client has no home folder"))?;
    // It also takes the name from a ticket that happens to be there when Kerberos is off.
    let is_simple = keys.text(AUTHENTICATION).is_none_or(|how| how.eq_ignore_ascii_case("simple"));
    let named = std::env::var("HADOOP_USER_NAME").ok().filter(|_| is_simple);
    Ok(format!("{prefix}/{}", named.as_deref().unwrap_or(user)))
}
