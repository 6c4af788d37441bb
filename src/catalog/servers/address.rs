//! Which metastore the settings or `hive-site.xml` name.

use std::sync::Arc;

use super::client::Client;
use super::glue::{Glue, GlueAddress};
use super::hive::{Hive, HiveAddress};
use super::records::Server;
use crate::catalog::IMPLEMENTATION;
use crate::catalog::metastore::Metastore;
use crate::catalog::shared::{SITE_FILE, given, hive_setting, refusal, refuse_other_default};
use crate::error::{Error, Result};
use crate::settings::{Options, Settings};
use crate::storage::FileSystem;

const FACTORIES: [&str; 2] =
    ["hive.metastore.client.factory.class", "hive.imetastoreclient.factory.class"];
const GLUE_ACCOUNT: &str = "hive.metastore.glue.catalogid";

/// How keys end that ask for what the client lacks, each with the value that asks for nothing.
const HIVE_LACKS: [(&str, &str); 8] = [
    ("metastore.sasl.enabled", "false"),
    ("metastore.use.ssl", "false"),
    ("metastore.client.auth.mode", "nosasl"),
    ("metastore.client.thrift.transport.mode", "binary"),
    ("metastore.thrift.framed.transport.enabled", "false"),
    ("metastore.thrift.compact.protocol.enabled", "false"),
    ("metastore.service.discovery.mode", ""),
    ("metastore.catalog.default", "hive"),
];
const GLUE_LACKS: [(&str, &str); 3] = [
    ("aws.catalog.credentials.provider.factory.class", ""),
    ("aws.glue.catalog.separator", ""),
    ("hive.metastore.glue.role.arn", ""),
];

#[derive(PartialEq)]
pub enum Address {
    Hive(HiveAddress),
    Glue(GlueAddress),
}

impl Address {
    /// `None` for firesteel's own catalog.
    pub fn of(settings: &Settings, site: &Options) -> Result<Option<Self>> {
        refuse_other_default(settings)?;
        if given(settings, IMPLEMENTATION) == Some("in-memory") {
            return Ok(None);
        }
        let find = |endings: &[&str]| {
            let found = endings.iter().find_map(|it| hive_setting(it, settings, site).pop());
            found.map(|(key, value)| (key, value.trim()))
        };
        let text = |endings: &[&str]| find(endings).map(|(_, value)| value.to_owned());
        let refuse = |key: &str| match given(settings, key) {
            Some(_) => Err(refusal(key)),
            None => Err(refusal(&format!("{key} in {SITE_FILE}"))),
        };
        let require_absent = |lacks: &[(&str, &str)]| {
            let asked = lacks.iter().find_map(|(ending, idle)| {
                find(&[ending]).filter(|(_, value)| !value.eq_ignore_ascii_case(idle))
            });
            asked.map_or(Ok(()), |(key, _)| Err(Error::unsupported(format!("the setting {key}"))))
        };
        match find(&FACTORIES) {
            Some((_, class)) if class.ends_with("AWSGlueDataCatalogHiveClientFactory") => {
                require_absent(&GLUE_LACKS)?;
                return Ok(Some(Self::Glue(GlueAddress {
                    account: text(&[GLUE_ACCOUNT]),
                    endpoint: text(&["aws.glue.endpoint"]),
                    region: text(&["aws.glue.region", "aws.region"]),
                })));
            }
            Some((key, class)) if !class.ends_with(".SessionHiveMetaStoreClientFactory") => {
                return refuse(key);
            }
            _ => {}
        }
        if let Some(uris) = text(&["hive.metastore.uris", "metastore.thrift.uris"]) {
            require_absent(&HIVE_LACKS)?;
            let timeout = text(&["metastore.client.socket.timeout"]);
            return HiveAddress::new(&uris, timeout.as_deref()).map(Self::Hive).map(Some);
        }
        let is_private =
            |url: &str| url.strip_prefix("jdbc:derby:").is_some_and(|it| !it.starts_with("//"));
        let database =
            find(&["javax.jdo.option.connectionurl"]).filter(|(_, url)| !is_private(url));
        database.or(find(&[GLUE_ACCOUNT])).map_or(Ok(None), |(key, _)| refuse(key))
    }

    /// It connects at its first use. `warehouse` is the folder of a `default` database that has none.
    pub fn client(&self, settings: &Settings, warehouse: &str) -> Result<Arc<dyn Metastore>> {
        let server: Box<dyn Server> = match self {
            Self::Hive(address) => Box::new(Hive::new(address.clone())),
            Self::Glue(address) => Box::new(Glue::new(address.clone())?),
        };
        let files = FileSystem::new(settings.hadoop(&Options::default()));
        Ok(Arc::new(Client { server, files, warehouse: warehouse.to_owned() }))
    }
}
