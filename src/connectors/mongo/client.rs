//! The driver's clients. All reads and writes of a process that have one connection string share
//! one, which is closed while nobody uses it.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use mongodb::Client;
use mongodb::options::{ClientOptions, DriverInfo};
use parking_lot::Mutex;

use super::address::Address;
use super::errors::{Reply, explain};
use crate::error::{Error, Result};

/// The driver's 30 seconds are too long a wait to learn of a wrong host.
const SERVER_TIMEOUT: Duration = Duration::from_secs(5);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);
/// As long as Spark's connectors keep an unused client.
const KEEP_ALIVE: Duration = Duration::from_secs(5);

/// By process, since a forked child has none of its parent's threads, then by connection string,
/// which holds the login, and by the size of the pool.
static SHARED: Mutex<BTreeMap<(u32, String, usize), Weak<SharedClient>>> =
    Mutex::new(BTreeMap::new());

pub struct SharedClient {
    pub options: ClientOptions,
    /// Marks this client's operations among those that the server lists.
    pub mark: String,
    /// Only [`Self::close_when_idle`] empties it, since a client must be dropped in the runtime.
    open: Mutex<Option<Open>>,
    /// Has one more owner for each request under way.
    requests: Arc<()>,
}

struct Open {
    client: Client,
    lookout: Option<Client>,
    last_used: Instant,
}

impl SharedClient {
    pub async fn of(address: &Address, concurrency: usize) -> Result<Arc<Self>> {
        let key = (std::process::id(), address.uri.for_driver(), concurrency);
        let known = SHARED.lock().get(&key).and_then(Weak::upgrade);
        if let Some(known) = known {
            return Ok(known);
        }
        let new = Arc::new(Self::new(address, concurrency).await?);
        let mut shared = SHARED.lock();
        shared.retain(|_, client| client.strong_count() > 0);
        // Another thread may have been quicker.
        Ok(shared.entry(key).or_insert_with(|| Arc::downgrade(&new)).upgrade().unwrap_or(new))
    }

    async fn new(address: &Address, concurrency: usize) -> Result<Self> {
        let parse = ClientOptions::parse(address.uri.for_driver());
        let parsed = tokio::time::timeout(LOOKUP_TIMEOUT, parse).await.map_err(|_| {
            Error::External(format!(
                "The DNS lookup of {} timed out. Check the option {}.",
                address.uri.hosts,
                address.generation.uri_option()
            ))
        })?;
        let mut options = parsed.map_err(|error| explain(address, &error))?;
        options.server_selection_timeout.get_or_insert(SERVER_TIMEOUT);
        options.max_pool_size.get_or_insert(concurrency as u32 + 8);
        options.app_name.get_or_insert_with(|| "firesteel".to_owned());
        let mark = uuid::Uuid::new_v4().simple().to_string();
        options.driver_info =
            Some(DriverInfo::builder().name("firesteel").version(Some(mark.clone())).build());
        Ok(Self { options, mark, open: Mutex::default(), requests: Arc::default() })
    }

    pub fn client(self: &Arc<Self>) -> Reply<Client> {
        let mut open = self.open.lock();
        if let Some(open) = &mut *open {
            open.last_used = Instant::now();
            return Ok(open.client.clone());
        }
        let client = Client::with_options(self.options.clone())?;
        *open = Some(Open { client: client.clone(), lookout: None, last_used: Instant::now() });
        tokio::spawn(self.clone().close_when_idle());
        Ok(client)
    }

    /// A client for questions about silent requests, which must never queue behind those for a
    /// connection. It starts at the first question. That may miss a member, but a stall takes two.
    pub fn lookout(self: &Arc<Self>) -> Option<Client> {
        self.client().ok()?;
        let mut open = self.open.lock();
        let lookout = &mut open.as_mut()?.lookout;
        if lookout.is_none() {
            *lookout = Client::with_options(self.options.clone()).ok();
        }
        lookout.clone()
    }

    /// Keeps the client open for as long as the request takes.
    pub async fn in_use_for<T>(&self, request: impl Future<Output = T>) -> T {
        let _under_way = self.requests.clone();
        let outcome = request.await;
        if let Some(open) = &mut *self.open.lock() {
            open.last_used = Instant::now();
        }
        outcome
    }

    /// A cursor that is paused keeps its own handle, and so goes on working.
    async fn close_when_idle(self: Arc<Self>) {
        let is_idle = |open: &mut Open| {
            Arc::strong_count(&self.requests) == 1 && open.last_used.elapsed() >= KEEP_ALIVE
        };
        loop {
            tokio::time::sleep(KEEP_ALIVE / 10).await;
            if self.open.lock().take_if(is_idle).is_some() {
                return;
            }
        }
    }
}
