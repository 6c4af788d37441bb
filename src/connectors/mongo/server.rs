//! The commands that reads and writes share, and the waiting for their replies.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use mongodb::bson::{Bson, Document, Timestamp, doc};
use mongodb::options::{ClientOptions, SelectionCriteria, ServerAddress};
use mongodb::{Client, Database};
use parking_lot::Mutex;

use super::address::{Access, Address};
use super::client::SharedClient;
use super::errors::{Reply, UNAUTHORIZED, code, explain, is_transient, was_never_sent};
use crate::connectors::network::{Activity, Outage, Watch};
use crate::error::Result;
use crate::storage::{has_answered, note_answer};

/// The driver's default for `heartbeatFrequencyMS`.
const HEARTBEAT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Server {
    pub address: Address,
    shared: Arc<SharedClient>,
    watch: Watch,
}

/// What a server says of itself.
#[derive(Clone, Copy)]
pub struct Deployment {
    /// Whether it is the router of a sharded cluster.
    pub is_routed: bool,
    /// That of its latest write. A standalone server keeps no such time.
    pub time: Option<Timestamp>,
    pub wire_version: i32,
}

impl Server {
    pub async fn open(address: Address, concurrency: usize) -> Result<Self> {
        let shared = SharedClient::of(&address, concurrency).await?;
        let watch = Watch::new(2 * shared.options.heartbeat_freq.unwrap_or(HEARTBEAT));
        Ok(Self { address, shared, watch })
    }

    pub fn options(&self) -> &ClientOptions {
        &self.shared.options
    }

    pub fn client(&self) -> Result<Client> {
        self.check(self.shared.client())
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
        let request = self.shared.in_use_for(Box::pin(request));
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

    async fn activity_of(&self, member: SelectionCriteria, running_for: Duration) -> Activity {
        let Some(client) = self.shared.lookout() else { return Activity::Unknown };
        let ours = doc! {
            "active": true,
            "clientMetadata.driver.version": {"$regex": &self.shared.mark},
            "microsecs_running": {"$gte": running_for.as_micros() as i64},
            // The driver's own watch on the server, and these questions.
            "command.topologyVersion": {"$exists": false},
            "command.aggregate": {"$ne": 1},
        };
        let admin = client.database("admin");
        match admin.run_command(count_operations(ours)).selection_criteria(member).await {
            Ok(reply) if first_batch(&reply).is_empty() => Activity::Idle,
            Ok(_) => Activity::Working,
            Err(error) if is_transient(&error) => Activity::Idle,
            Err(_) => Activity::Unknown,
        }
    }

    /// Waits until the primary runs no operation that matches, or will not tell.
    pub async fn await_end_of(&self, operations: Document) -> Result<()> {
        let admin = self.client()?.database("admin");
        let count = || admin.run_command(count_operations(operations.clone())).into_future();
        while self.persist(count).await.is_ok_and(|reply| !first_batch(&reply).is_empty()) {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    /// Repeats a request that can be repeated, through an outage. A server that has never answered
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
            let is_absent =
                was_never_sent(&failure) && !has_answered(self.address.uri.for_driver());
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

    pub async fn deployment(&self) -> Result<Deployment> {
        let greeting = self.check(self.command(doc! {"isMaster": 1}).await?)?;
        Ok(Deployment {
            is_routed: greeting.get_str("msg").is_ok_and(|role| role == "isdbgrid"),
            time: greeting.get_timestamp("operationTime").ok(),
            wire_version: greeting.get_i32("maxWireVersion").unwrap_or(0),
        })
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

    /// A collection's entry in the catalog, if it has one.
    pub async fn entry(&self, name: &str) -> Result<Reply<Option<Document>>> {
        Ok(self.entries(doc! {"name": name}).await?.map(|mut entries| entries.pop()))
    }
}

/// A user needs no privilege to list their own operations on the server that they talk to.
fn count_operations(filter: Document) -> Document {
    let stages = vec![
        doc! {"$currentOp": {"localOps": true}},
        doc! {"$match": filter},
        doc! {"$count": "n"},
    ];
    doc! {"aggregate": 1, "pipeline": stages, "cursor": {}}
}

pub fn first_batch(reply: &Document) -> Vec<Document> {
    let batch = reply.get_document("cursor").and_then(|cursor| cursor.get_array("firstBatch"));
    batch.into_iter().flatten().filter_map(Bson::as_document).cloned().collect()
}

pub fn uuid_of(entry: &Document) -> Option<&Bson> {
    entry.get_document("info").ok()?.get("uuid")
}

/// `collection`, `view` or `timeseries`.
pub fn kind_of(entry: &Document) -> &str {
    entry.get_str("type").unwrap_or_default()
}

/// A count in a reply, which the server gives in the smallest type that holds it.
pub fn count_in(reply: &Document, key: &str) -> u64 {
    reply.get_i32(key).map(i64::from).or(reply.get_i64(key)).unwrap_or(0) as u64
}
