//! The client, and the commands that reads and writes share.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use mongodb::bson::{Bson, Document, doc};
use mongodb::error::ErrorKind;
use mongodb::options::{ClientOptions, DriverInfo, SelectionCriteria, ServerAddress};
use mongodb::{Client, Database};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::address::{Access, Address};
use super::errors::{UNAUTHORIZED, code, explain, is_transient};
use crate::connectors::network::{Activity, Outage, Watch};
use crate::error::{Error, Result};
use crate::storage::{has_answered, note_answer};

type Reply<T> = mongodb::error::Result<T>;

/// The driver's 30 seconds are too long a wait to learn of a wrong host.
const SERVER_TIMEOUT: Duration = Duration::from_secs(5);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);
/// The driver's default for `heartbeatFrequencyMS`.
const HEARTBEAT: Duration = Duration::from_secs(10);

pub struct Server {
    pub address: Address,
    /// Always present, until the drop.
    client: Option<Client>,
    /// Asks about silent requests, so that the question never queues behind them for a connection.
    lookout: Mutex<Option<Client>>,
    options: ClientOptions,
    runtime: Handle,
    /// Marks this client's operations among those that the server lists.
    mark: String,
    watch: Watch,
}

impl Server {
    pub async fn open(address: Address, concurrency: usize) -> Result<Self> {
        let parsed =
            tokio::time::timeout(LOOKUP_TIMEOUT, ClientOptions::parse(address.uri.for_driver()))
                .await;
        let slow_dns = |_| {
            Error::External(format!(
                "The DNS lookup of {} timed out. Check the option {}.",
                address.uri.hosts,
                address.generation.uri_option()
            ))
        };
        let mut options = parsed.map_err(slow_dns)?.map_err(|error| explain(&address, &error))?;
        options.server_selection_timeout.get_or_insert(SERVER_TIMEOUT);
        options.max_pool_size.get_or_insert(concurrency as u32 + 8);
        options.app_name.get_or_insert_with(|| "firesteel".to_owned());
        let mark = uuid::Uuid::new_v4().simple().to_string();
        options.driver_info =
            Some(DriverInfo::builder().name("firesteel").version(Some(mark.clone())).build());
        let watch = Watch::new(2 * options.heartbeat_freq.unwrap_or(HEARTBEAT));
        let client =
            Client::with_options(options.clone()).map_err(|error| explain(&address, &error))?;
        let (lookout, runtime) = (Mutex::default(), Handle::current());
        Ok(Self { address, client: Some(client), lookout, options, runtime, mark, watch })
    }

    /// It starts at the first question. That may miss a member, but a stall takes two.
    fn lookout(&self) -> Option<Client> {
        let mut lookout = self.lookout.lock();
        if lookout.is_none() {
            let mut options = self.options.clone();
            options.min_pool_size = None;
            *lookout = Client::with_options(options).ok();
        }
        lookout.clone()
    }

    pub fn client(&self) -> Result<&Client> {
        self.client.as_ref().ok_or(Error::Cancelled)
    }

    pub fn database(&self) -> Result<Database> {
        Ok(self.client()?.database(&self.address.database))
    }

    pub fn collection(&self) -> Result<mongodb::Collection<Document>> {
        Ok(self.database()?.collection(&self.address.collection))
    }

    pub fn check<T>(&self, result: Reply<T>) -> Result<T> {
        result.map_err(|error| explain(&self.address, &error))
    }

    /// Waits for a reply for as long as the server works on it. The driver would wait for ever.
    pub async fn watched<T>(&self, request: impl Future<Output = Reply<T>>) -> Reply<T> {
        let reply = self.watch.wait(request, |running_for| self.activity(running_for)).await;
        let stalled = || io::Error::new(io::ErrorKind::TimedOut, "the connection has stalled");
        reply.unwrap_or_else(|| Err(stalled().into()))
    }

    /// The driver does not tell which member has a request, so every one is asked.
    async fn activity(&self, running_for: Duration) -> Activity {
        let members = Arc::new(Mutex::new(Vec::<ServerAddress>::new()));
        let found = members.clone();
        let any = SelectionCriteria::Predicate(Arc::new(move |member| {
            found.lock().push(member.address().clone());
            true
        }));
        let mut seen = vec![self.activity_of(any, running_for).await];
        let members = std::mem::take(&mut *members.lock());
        if members.len() > 1 && seen != [Activity::Working] {
            let ask = |address: ServerAddress| {
                let only = SelectionCriteria::Predicate(Arc::new(move |member| {
                    *member.address() == address
                }));
                self.activity_of(only, running_for)
            };
            seen = futures::future::join_all(members.into_iter().map(ask)).await;
        }
        let telling = [Activity::Working, Activity::Unknown];
        telling.into_iter().find(|activity| seen.contains(activity)).unwrap_or(Activity::Idle)
    }

    /// A user needs no privilege to list their own operations.
    async fn activity_of(&self, member: SelectionCriteria, running_for: Duration) -> Activity {
        let Some(client) = self.lookout() else { return Activity::Unknown };
        let ours = doc! {
            "active": true,
            "clientMetadata.driver.version": {"$regex": &self.mark},
            "microsecs_running": {"$gte": running_for.as_micros() as i64},
            // The driver's own watch on the server, and these questions.
            "command.topologyVersion": {"$exists": false},
            "command.aggregate": {"$ne": 1},
        };
        let stages = vec![
            doc! {"$currentOp": {"localOps": true}},
            doc! {"$match": ours},
            doc! {"$count": "n"},
        ];
        let (admin, list) =
            (client.database("admin"), doc! {"aggregate": 1, "pipeline": stages, "cursor": {}});
        match admin.run_command(list).selection_criteria(member).await {
            Ok(reply) if first_batch(&reply).is_empty() => Activity::Idle,
            Ok(_) => Activity::Working,
            Err(error) if is_transient(&error) => Activity::Idle,
            Err(_) => Activity::Unknown,
        }
    }

    /// Repeats a request that changes nothing, through an outage. A server that has never answered
    /// is not waited for, since its address may be wrong.
    pub async fn persist<T, F: Future<Output = Reply<T>>>(
        &self,
        request: impl Fn() -> F,
    ) -> Reply<T> {
        let mut outage = Outage::default();
        loop {
            let failure = match self.watched(request()).await {
                Err(failure) if is_transient(&failure) => failure,
                reply => {
                    note_answer(self.address.uri.for_driver());
                    return reply;
                }
            };
            let is_absent = matches!(*failure.kind, ErrorKind::ServerSelection { .. })
                && !has_answered(self.address.uri.for_driver());
            if is_absent || !outage.wait().await {
                return Err(failure);
            }
        }
    }

    /// Runs a command that changes nothing: on the primary for a write, and otherwise where the
    /// reads go.
    pub async fn command(&self, command: Document) -> Result<Reply<Document>> {
        let database = self.database()?;
        let criteria =
            database.selection_criteria().filter(|_| self.address.access == Access::Read);
        let run = || {
            let action = database.run_command(command.clone());
            match criteria {
                Some(criteria) => action.selection_criteria(criteria.clone()).into_future(),
                None => action.into_future(),
            }
        };
        Ok(self.persist(run).await)
    }

    /// The catalog's entries. A user who may read only some collections gets their names alone.
    pub async fn entries(&self, filter: Document) -> Result<Reply<Vec<Document>>> {
        let list = |names_only: bool| doc! {"listCollections": 1, "filter": &filter, "nameOnly": names_only, "authorizedCollections": names_only};
        let reply = match self.command(list(filter.is_empty())).await? {
            Err(error) if code(&error) == Some(UNAUTHORIZED) => self.command(list(true)).await?,
            reply => reply,
        };
        Ok(reply.map(|reply| first_batch(&reply)))
    }

    /// The collection's entry in the catalog, if it has one.
    pub async fn entry(&self) -> Result<Reply<Option<Document>>> {
        Ok(self
            .entries(doc! {"name": &self.address.collection})
            .await?
            .map(|mut entries| entries.pop()))
    }
}

fn first_batch(reply: &Document) -> Vec<Document> {
    let batch = reply.get_document("cursor").and_then(|cursor| cursor.get_array("firstBatch"));
    batch.into_iter().flatten().filter_map(Bson::as_document).cloned().collect()
}

pub fn uuid_of(entry: &Document) -> Option<&Bson> {
    entry.get_document("info").ok()?.get("uuid")
}

/// The client ends its sessions on a task, and Python may drop it from any thread.
impl Drop for Server {
    fn drop(&mut self) {
        let _in_runtime = self.runtime.enter();
        (self.client, *self.lookout.get_mut()) = (None, None);
    }
}
