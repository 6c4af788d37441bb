//! What a session knows of its catalog from first to last.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::entries::Entries;
use super::folder::FolderMetastore;
use super::metastore::Metastore;
use super::servers::Address;
use super::{Catalog, ENTRIES_FOLDER, IMPLEMENTATION, Table, TableName, is_valid_name, shared};
use crate::error::{Class, Result};
use crate::settings::{CASE_SENSITIVE, Options, Settings};

const WAREHOUSE: &str = "spark.sql.warehouse.dir";
const DEFAULT_WAREHOUSE: &str = "spark-warehouse";

pub struct Warehouse {
    pub(super) folder: String,
    pub(super) entries: Entries,
    /// What `hive-site.xml` says. One that cannot be read stops only the jobs that use tables.
    site: Result<Options>,
    /// The address and the client of the metastore that was last used.
    server: Mutex<Option<(Address, Arc<dyn Metastore>)>>,
    /// Each table's `fs.*` options, which last as long as the session.
    pub(super) unstored_options: Mutex<HashMap<String, Vec<(String, String)>>>,
}

/// The folder in a form that stays true if the program changes its directory.
fn warehouse_at(given: Option<&str>, start: &Path, settings: &Settings) -> String {
    let warehouse = given.unwrap_or(DEFAULT_WAREHOUSE).trim_end_matches('/');
    let hadoop = settings.hadoop(&Options::default());
    let on_hdfs = hadoop.text("fs.defaultFS").is_some_and(|url| url.starts_with("hdfs:"));
    let absolute =
        std::path::absolute(start.join(warehouse)).ok().filter(|_| !warehouse.contains(":/"));
    match (absolute, on_hdfs, given) {
        (Some(path), false, _) => path.display().to_string(),
        // As in Spark, the default stays on the local disk.
        (Some(path), true, None) => format!("file:{}", path.display()),
        _ => warehouse.to_owned(),
    }
}

impl Warehouse {
    /// A relative warehouse lies in the folder `start`.
    pub fn new(settings: &Settings, start: &Path) -> Self {
        let is_lasting = settings.get(IMPLEMENTATION) == Some("hive");
        let site =
            if is_lasting { shared::read_site_file(settings) } else { Ok(Options::default()) };
        let properties = site.clone().unwrap_or_default();
        let sparks = shared::given(settings, WAREHOUSE);
        let hives = shared::hive_setting("hive.metastore.warehouse.dir", settings, &properties);
        let given = sparks.or(hives.first().map(|(_, folder)| folder.trim()));
        // Entries in the default warehouse stay in use when only Hive's setting names another.
        let has_default_entries = start.join(DEFAULT_WAREHOUSE).join(ENTRIES_FOLDER).is_dir();
        let home = warehouse_at(if has_default_entries { sparks } else { given }, start, settings);
        Self {
            folder: warehouse_at(given, start, settings),
            entries: Entries::new(is_lasting.then(|| format!("{home}/{ENTRIES_FOLDER}"))),
            site,
            server: Mutex::default(),
            unstored_options: Mutex::default(),
        }
    }

    fn site(&self) -> Result<&Options> {
        self.site.as_ref().map_err(Clone::clone)
    }

    /// The catalog that these settings name.
    pub fn catalog(self: &Arc<Self>, settings: Arc<Settings>) -> Result<Catalog> {
        let server = self.server(&settings)?;
        let own = || Arc::new(FolderMetastore::new(self.clone(), settings.clone())) as _;
        let (is_shared, metastore) = (server.is_some(), server.unwrap_or_else(own));
        Ok(Catalog { warehouse: self.clone(), metastore, is_shared, settings })
    }

    fn server(&self, settings: &Settings) -> Result<Option<Arc<dyn Metastore>>> {
        let Some(address) = Address::of(settings, self.site()?)? else { return Ok(None) };
        let mut last = self.server.lock();
        if last.as_ref().is_none_or(|(known, _)| *known != address) {
            let client = address.client(settings, &self.folder)?;
            *last = Some((address, client));
        }
        Ok(last.as_ref().map(|(_, client)| client.clone()))
    }

    /// A database's or a table's name as it is kept. As in Hive, one that lasts has no case.
    pub fn checked_name(&self, name: &str, settings: &Settings) -> Result<String> {
        if !is_valid_name(name) {
            let message = format!("`{name}` is not a valid name: use letters, digits and _.");
            return Err(Class::Analysis.error("INVALID_SCHEMA_OR_RELATION_NAME", message));
        }
        let keeps_case = settings.flag(CASE_SENSITIVE)?
            && matches!(self.entries, Entries::Memory(_))
            && matches!(self.server(settings), Ok(None));
        Ok(if keeps_case { name.to_owned() } else { name.to_lowercase() })
    }

    pub(super) fn restore_options(&self, name: &TableName, table: &mut Table) {
        let kept = self.unstored_options.lock().get(&name.key()).cloned();
        table.options.extend(kept.into_iter().flatten());
    }
}
