//! A collection that is filled out of sight, counted, and then takes the target's place in one step.

use std::ops::RangeInclusive;
use std::time::Duration;

use futures::TryStreamExt;
use mongodb::bson::{Bson, Document, doc};
use mongodb::options::{Hint, ReadConcern, ReadPreference, SelectionCriteria};
use twox_hash::XxHash64;

use super::options::WriteOptions;
use super::replies::{faults, is_lost};
use super::target::{Target, indexes_of};
use crate::connectors::mongo::errors::{Reply, code};
use crate::connectors::mongo::server::{Deployment, Server, count_in, uuid_of};
use crate::connectors::network::Outage;
use crate::error::{Error, Result};

/// How long an abort waits for the server.
const ABORT_TIMEOUT: Duration = Duration::from_secs(20);
/// From MongoDB 6.0, a rename can insist on the UUIDs of both collections.
const RENAMES_BY_UUID: i32 = 17;
/// What a command that had arrived gets when it is sent again: there is no such collection, there
/// is no such index, and the collection exists.
const ALREADY_DONE: [i32; 3] = [26, 27, 48];

pub struct Staging {
    pub name: String,
    /// Tells it from one that a late insert made after it was dropped.
    uuid: Option<Bson>,
    /// The target when the write began, if there was one to replace.
    replaced: Option<Target>,
    replaces: bool,
    deployment: Deployment,
    /// The write concern of its commands, which no election undoes.
    concern: Document,
    /// The user's, which may ask for more members.
    asked_concern: Document,
}

/// What the names of all staging collections for the target start with.
fn prefix(server: &Server) -> String {
    format!(
        "firesteel_staging_{:016x}_",
        XxHash64::oneshot(0, server.address.collection.as_bytes())
    )
}

fn confirm(server: &Server, reply: Reply<Document>) -> Result<()> {
    let reply = server.check(reply)?;
    let fault = faults(&reply).next();
    fault.map_or(Ok(()), |(code, fault)| {
        let (address, message) = (&server.address, fault.get_str("errmsg").unwrap_or_default());
        Err(Error::External(format!(
            "Too few of MongoDB's members confirmed the write to {address}: {message} (error {code})"
        )))
    })
}

async fn uuid_by_name(server: &Server, name: &str) -> Result<Option<Bson>> {
    Ok(server.check(server.entry(name).await?)?.as_ref().and_then(uuid_of).cloned())
}

impl Staging {
    /// Only chooses the name, so that an abort knows it whenever it comes. Unless it `replaces`,
    /// it is not published if the target has come to exist.
    pub fn new(
        server: &Server,
        deployment: Deployment,
        options: &WriteOptions,
        replaces: bool,
    ) -> Self {
        let name = format!("{}{:016x}", prefix(server), rand::random::<u64>());
        let (concern, asked_concern) = (options.durable_concern(), options.concern());
        Self { name, uuid: None, replaced: None, replaces, deployment, concern, asked_concern }
    }

    async fn send(
        &self,
        server: &Server,
        database: &str,
        command: &Document,
    ) -> Result<Reply<Document>> {
        let (database, mut command) = (server.client()?.database(database), command.clone());
        command.entry("writeConcern".to_owned()).or_insert_with(|| self.concern.clone().into());
        Ok(server.watched(database.run_command(command).into_future()).await)
    }

    /// For a command that may run twice.
    async fn run(&self, server: &Server, command: Document) -> Result<()> {
        let mut outage = Outage::default();
        loop {
            match self.send(server, &server.address.database, &command).await? {
                reply if is_lost(&reply) && outage.wait().await => {}
                Err(failure) if code(&failure).is_some_and(|code| ALREADY_DONE.contains(&code)) => {
                    return Ok(());
                }
                reply => return confirm(server, reply),
            }
        }
    }

    async fn target(&self, server: &Server) -> Result<Option<Target>> {
        if self.replaces { Target::find(server, self.deployment).await } else { Ok(None) }
    }

    /// Creates it with the target's options and indexes, and drops any that a killed job left.
    pub async fn create(&mut self, server: &Server) -> Result<()> {
        let earlier = doc! {"name": {"$regex": format!("^{}[0-9a-f]{{16}}$", prefix(server))}};
        for entry in server.check(server.entries(earlier).await?)? {
            self.run(server, doc! {"drop": entry.get("name")}).await?;
        }
        self.replaced = self.target(server).await?;
        let mut create = doc! {"create": &self.name};
        if let Some(target) = &self.replaced {
            create.extend(target.options_to_keep(server)?.clone());
        }
        self.run(server, create).await?;
        self.uuid = uuid_by_name(server, &self.name).await?;
        match &self.replaced {
            // An index that expires documents comes after the count.
            Some(target) => self.match_indexes(server, target, false).await,
            None => Ok(()),
        }
    }

    /// Gives it the indexes that the target has now, and no others.
    async fn match_indexes(&self, server: &Server, target: &Target, expiring: bool) -> Result<()> {
        let mut wanted = indexes_of(server, &server.address.collection).await?;
        wanted.retain(|index| expiring || !index.contains_key("expireAfterSeconds"));
        let present = indexes_of(server, &self.name).await?;
        for index in present.iter().filter(|index| !wanted.contains(index)) {
            self.run(server, doc! {"dropIndexes": &self.name, "index": index.get("name")}).await?;
        }
        wanted.retain(|index| !present.contains(index));
        if wanted.is_empty() {
            return Ok(());
        }
        // An index that names no collation would take the collection's.
        if target.options_to_keep(server)?.contains_key("collation") {
            for index in wanted.iter_mut().filter(|index| !index.contains_key("collation")) {
                index.insert("collation", doc! {"locale": "simple"});
            }
        }
        let mut create = doc! {"createIndexes": &self.name, "indexes": wanted};
        // By default, a build waits for a member that is down.
        if self.deployment.time.is_some() {
            create.insert("commitQuorum", "majority");
        }
        self.run(server, create).await
    }

    /// Publishes it if it holds as many documents as were written.
    pub async fn publish(&self, server: &Server, written: RangeInclusive<u64>) -> Result<()> {
        self.await_concern(server, &self.name, &self.concern).await?;
        let counted = self.count(server).await?;
        self.check_is_ours(server).await?;
        if !written.contains(&counted) {
            return Err(self.miscount(server, written, counted));
        }
        let target = self.target(server).await?;
        if let Some(target) = &target {
            self.check_is_unchanged(server, target)?;
            self.match_indexes(server, target, true).await?;
        }
        self.rename(server, target.as_ref()).await?;
        match self.asked_concern.get("w").is_some_and(|asked| Some(asked) != self.concern.get("w"))
        {
            true => {
                self.await_concern(server, &server.address.collection, &self.asked_concern).await
            }
            false => Ok(()),
        }
    }

    /// A write that changes nothing still waits until its concern holds for all those before it.
    async fn await_concern(
        &self,
        server: &Server,
        collection: &str,
        concern: &Document,
    ) -> Result<()> {
        let nothing = doc! {"q": {"_id": {"$in": []}}, "u": {"$set": {"unused": true}}};
        self.run(server, doc! {"update": collection, "updates": [nothing], "writeConcern": concern})
            .await
    }

    /// The count in a collection's statistics is wrong after a rollback.
    async fn count(&self, server: &Server) -> Result<u64> {
        let collection = server.database()?.collection::<Document>(&self.name);
        let count = || async {
            let count =
                collection.aggregate([doc! {"$count": "n"}]).hint(Hint::Keys(doc! {"_id": 1}));
            let on_primary = SelectionCriteria::ReadPreference(ReadPreference::Primary);
            count
                .selection_criteria(on_primary)
                .read_concern(ReadConcern::local())
                .await?
                .try_next()
                .await
        };
        Ok(server.check(server.persist(count).await)?.map_or(0, |reply| count_in(&reply, "n")))
    }

    fn miscount(&self, server: &Server, written: RangeInclusive<u64>, counted: u64) -> Error {
        let options = self.replaced.as_ref().and_then(|target| target.options_to_keep(server).ok());
        let has = |option: &str| options.is_some_and(|options| options.contains_key(option));
        let cause = match counted {
            _ if counted > *written.end() => "Something else has written there.",
            _ if has("capped") => "The collection is capped, and too small for them.",
            _ if has("expireAfterSeconds") => {
                "The collection expires documents, and some may be due."
            }
            _ if has("collation") => {
                "Keys that are equal under its collation may have replaced each other."
            }
            _ => {
                "An election may have rolled back some, which the write concern w=majority prevents."
            }
        };
        Error::DataLoss(format!(
            "{} documents were written for {}, but its staging collection holds {counted}, so nothing was published. {cause}",
            counted.clamp(*written.start(), *written.end()),
            server.address
        ))
    }

    async fn check_is_ours(&self, server: &Server) -> Result<()> {
        match uuid_by_name(server, &self.name).await? == self.uuid {
            true => Ok(()),
            false => Err(Error::External(format!(
                "Another job began to overwrite {}, so this write was abandoned.",
                server.address
            ))),
        }
    }

    /// A collection that has taken the target's name is not this write's to remove, and options
    /// that the target has gained would be lost.
    fn check_is_unchanged(&self, server: &Server, target: &Target) -> Result<()> {
        let options = target.options_to_keep(server)?;
        let change = match &self.replaced {
            None => "was created",
            Some(before) if before.uuid() != target.uuid() => "was replaced",
            Some(before) if before.options_to_keep(server)? != options => "got other options",
            Some(_) => return Ok(()),
        };
        Err(Error::External(format!(
            "The collection {} {change} while this job ran, so it was left as it is. Run the job again.",
            server.address
        )))
    }

    async fn rename(&self, server: &Server, target: Option<&Target>) -> Result<()> {
        let address = &server.address;
        let mut rename = doc! {
            "renameCollection": format!("{}.{}", address.database, self.name),
            "to": address.to_string(),
            "dropTarget": target.is_some(),
        };
        let by_uuid = self.deployment.wire_version >= RENAMES_BY_UUID;
        for (key, uuid) in
            [("collectionUUID", self.uuid.as_ref()), ("dropTarget", target.and_then(Target::uuid))]
        {
            if let Some(uuid) = uuid.filter(|_| by_uuid) {
                rename.insert(key, uuid);
            }
        }
        let mut outage = Outage::default();
        loop {
            if !by_uuid {
                self.check_is_ours(server).await?;
            }
            let reply = self.send(server, "admin", &rename).await?;
            let may_pass = is_lost(&reply);
            let Err(failure) = confirm(server, reply) else { return Ok(()) };
            // The UUID moves with the collection, which shows a rename whose reply was lost.
            if self.uuid.is_some() && uuid_by_name(server, &address.collection).await? == self.uuid
            {
                return self.await_concern(server, &address.collection, &self.concern).await;
            }
            if !may_pass || !outage.wait().await {
                return Err(failure);
            }
        }
    }

    /// What this leaves, the next write of the same kind drops.
    pub async fn discard(&self, server: &Server) {
        let commands = ["insert", "update", "create", "createIndexes"];
        let mut on_staging: Vec<_> =
            commands.iter().map(|name| doc! {format!("command.{name}"): &self.name}).collect();
        on_staging.push(doc! {"ns": format!("{}.{}", server.address.database, self.name)});
        let discard = async {
            // An insert that is still under way would create the collection again.
            server.await_end_of(doc! {"$or": on_staging}).await?;
            self.run(server, doc! {"drop": &self.name}).await
        };
        let _ = tokio::time::timeout(ABORT_TIMEOUT, discard).await;
    }
}
