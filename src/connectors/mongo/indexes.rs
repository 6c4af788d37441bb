//! Which indexes the server would use for a query, from its own plan.

use std::collections::BTreeSet;

use mongodb::bson::{Bson, Document, doc};
use mongodb::options::Hint;

use super::connection::{CollectionInfo, Connection};
use super::pipeline::name_of;
use super::server::first_batch;
use super::split::Read;
use crate::error::Result;

const ID_INDEX: &str = "_id_";

/// The plans of all shards together.
#[derive(Default)]
pub struct IndexUse {
    pub scans_collection: bool,
    names: BTreeSet<String>,
    /// Whether an index may leave out documents, or some of its documents have arrays.
    is_inexact: bool,
}

impl IndexUse {
    fn none() -> Self {
        Self { scans_collection: true, ..Self::default() }
    }

    /// A server that gives no plan is taken to use no index. If the query is at fault, running it
    /// will tell.
    async fn of(connection: &Connection, query: Document) -> Result<Self> {
        let explain = doc! {"explain": query, "verbosity": "queryPlanner"};
        let (reply, mut plans) = (connection.server.command(explain).await?, Vec::new());
        let reply = Bson::from(reply.unwrap_or_default());
        find_all(&reply, "winningPlan", &mut plans);
        let mut stages = Vec::new();
        for plan in plans.iter().filter_map(|holder| holder.get("winningPlan")) {
            find_all(plan, "stage", &mut stages);
        }
        let mut found = Self { scans_collection: stages.is_empty(), ..Self::default() };
        for stage in stages {
            found.scans_collection |= stage.get_str("stage").is_ok_and(|name| name == "COLLSCAN");
            if let Ok(name) = stage.get_str("indexName") {
                let is_off = |flag: &str| stage.get_bool(flag).is_ok_and(|is_on| !is_on);
                let is_wildcard =
                    stage.get_document("keyPattern").is_ok_and(|keys| keys.contains_key("$_path"));
                found.is_inexact |= is_wildcard || !is_off("isMultiKey") || !is_off("isPartial");
                found.names.insert(name.to_owned());
            }
        }
        Ok(found)
    }

    pub fn has_changing_keys(&self) -> bool {
        self.names.iter().any(|name| name != ID_INDEX)
    }

    pub fn only_index(mut self) -> Option<String> {
        self.names.pop_first().filter(|_| self.names.is_empty() && !self.scans_collection)
    }
}

/// The documents that have a key, apart from plans that lost and from the user's own values.
#[recursive::recursive]
fn find_all<'a>(within: &'a Bson, key: &str, found: &mut Vec<&'a Document>) {
    match within {
        Bson::Array(parts) => parts.iter().for_each(|part| find_all(part, key, found)),
        Bson::Document(parts) => {
            found.extend(parts.contains_key(key).then_some(parts));
            for (name, part) in parts {
                if !matches!(name.as_str(), "rejectedPlans" | "filter" | "parsedQuery" | "command")
                {
                    find_all(part, key, found);
                }
            }
        }
        _ => {}
    }
}

impl Read {
    /// The stages before the first that reads another collection, whose indexes are not ours.
    pub fn stages_on_collection(&self) -> Vec<Document> {
        let mut stages = self.query.stages(&self.connection.options.pipeline);
        let joins = |stage: &Document| matches!(name_of(stage), "$lookup" | "$graphLookup");
        stages.truncate(stages.iter().position(joins).unwrap_or(stages.len()));
        stages
    }

    pub fn filters_after_join(&self) -> bool {
        let stages = self.query.stages(&self.connection.options.pipeline);
        stages[self.stages_on_collection().len()..].iter().any(|stage| name_of(stage) == "$match")
    }

    fn may_use_index(&self) -> bool {
        let picks = |stage: &Document| matches!(name_of(stage), "$match" | "$sort");
        self.connection.options.hint.is_some() || self.stages_on_collection().iter().any(picks)
    }

    pub async fn index_use(&self) -> Result<IndexUse> {
        match self.may_use_index() {
            true => self.explain().await,
            false => Ok(IndexUse::none()),
        }
    }

    /// The same, where the `_id` index is of no interest. A view may use an index by itself.
    pub async fn secondary_index_use(&self, collection: &CollectionInfo) -> Result<IndexUse> {
        let may_use_one = collection.size.is_none()
            || (self.may_use_index() && self.may_have_secondary_index().await?);
        if may_use_one { self.explain().await } else { Ok(IndexUse::none()) }
    }

    async fn may_have_secondary_index(&self) -> Result<bool> {
        let server = &self.connection.server;
        let listed = server.command(doc! {"listIndexes": &server.address.collection}).await?;
        Ok(listed.ok().is_none_or(|reply| first_batch(&reply).len() > 1))
    }

    async fn explain(&self) -> Result<IndexUse> {
        let (given, address) = (&self.connection.options, &self.connection.server.address);
        let mut query = doc! {
            "aggregate": &address.collection,
            "pipeline": self.stages_on_collection(),
            "cursor": {},
        };
        if let Some(Hint::Keys(keys)) = &given.hint {
            query.insert("hint", keys);
        }
        if let Some((_, collation)) = &given.collation {
            query.insert("collation", collation);
        }
        IndexUse::of(&self.connection, query).await
    }
}

impl Connection {
    /// Whether an index shows that a field is nowhere an array or undefined. A filter that asks
    /// for those makes the server fetch every document.
    pub async fn has_only_plain_values(&self, field: &str) -> Result<bool> {
        let name = &self.server.address.collection;
        let indexes =
            IndexUse::of(self, doc! {"find": name, "filter": {field: {"$gt": ""}}}).await?;
        if indexes.scans_collection || indexes.names.is_empty() || indexes.is_inexact {
            return Ok(false);
        }
        let filter = doc! {field: {"$type": "undefined"}};
        let find = doc! {"find": name, "filter": filter, "projection": {"_id": 1}, "limit": 1};
        Ok(self.server.command(find).await?.is_ok_and(|reply| first_batch(&reply).is_empty()))
    }
}
