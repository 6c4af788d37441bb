//! The keys under a prefix from one listing, which answer for every folder among them.

use super::CONCURRENT_REQUESTS;
use super::client::Client;
use super::errors::Attempt;
use super::listing::Listed;
use super::objects::Object;

pub struct Snapshot {
    prefix: String,
    /// In the order of their keys.
    objects: Vec<Object>,
}

impl Snapshot {
    /// Pages come one after another, so it is given up unless each covers as many of the wanted
    /// folders as could be asked about at once.
    pub async fn take(client: &Client, prefix: String, wanted: &[&str]) -> Attempt<Option<Self>> {
        let mut pages = 0;
        let goes_on = |objects: &[Object]| {
            pages += 1;
            let last = objects.last().map_or("", |object| object.key.as_str());
            wanted.iter().filter(|folder| **folder < last).count() >= pages * CONCURRENT_REQUESTS
        };
        let objects = match client.list_all_while(&prefix, goes_on).await {
            // A policy may allow only listings of one level.
            Err(failure) if failure.is_final_refusal() => None,
            listed => listed?,
        };
        Ok(objects.map(|mut objects| {
            objects.sort_by(|a, b| a.key.cmp(&b.key));
            Self { prefix, objects }
        }))
    }

    pub fn covers(&self, key: &str) -> bool {
        key.starts_with(&self.prefix)
    }

    pub fn all(&self, prefix: &str) -> &[Object] {
        let rest = &self.objects[self.objects.partition_point(|object| *object.key < *prefix)..];
        &rest[..rest.partition_point(|object| object.key.starts_with(prefix))]
    }

    pub fn get(&self, key: &str) -> Option<&Object> {
        self.all(key).first().filter(|object| object.key == key)
    }

    pub fn level(&self, prefix: &str) -> Listed {
        let mut listed = Listed::default();
        for object in self.all(prefix) {
            match object.key[prefix.len()..].find('/') {
                Some(at) => listed.prefixes.push(object.key[..=prefix.len() + at].to_owned()),
                None => listed.objects.push(object.clone()),
            }
        }
        listed.prefixes.dedup();
        listed
    }
}
