//! The metastores that a program shares with others.

use std::sync::Arc;

use super::metastore::Metastore;
use crate::error::{Error, Result};
use crate::settings::{Options, Settings};

/// What tells the metastore that the settings or `hive-site.xml` name from any other, if they name
/// one. It is asked at each statement, and never shown.
pub fn address(settings: &Settings, site: &Options) -> Result<Option<String>> {
    super::shared::refuse_shared_catalog(settings, site).map(|()| None)
}

/// The client for that address. It connects at its first use. `warehouse` is the folder of a
/// `default` database that has none.
pub fn client(_: &Settings, _site: &Options, _warehouse: &str) -> Result<Arc<dyn Metastore>> {
    Err(Error::unsupported("a shared metastore"))
}
