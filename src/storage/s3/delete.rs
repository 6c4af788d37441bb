//! Deleting keys: in bulk where the store can, and otherwise one by one.

use std::collections::HashSet;
use std::sync::atomic::Ordering;

use axum::http::{Method, StatusCode};
use futures::{StreamExt, TryStreamExt};

use super::CONCURRENT_REQUESTS;
use super::client::{Client, Request, check_key};
use super::errors::{Attempt, Failure, Refusal, if_found};
use super::xml;

const KEYS_PER_REQUEST: usize = 1000;
/// Each key counts towards S3's limit of 3,500 writes a second.
const CONCURRENT_BULK_REQUESTS: usize = 4;

/// XML cannot hold some characters, and a store that tidies the text would delete another key.
fn survives_xml(key: &str) -> bool {
    !key.contains(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'))
        && key.trim() == key
        && !key.starts_with('/')
        && !key.contains("//")
}

impl Client {
    /// Keys that do not exist are ignored.
    pub async fn delete(&self, keys: Vec<String>) -> Attempt<()> {
        keys.iter().try_for_each(|key| check_key(key))?;
        let (bulk, mut single): (Vec<_>, Vec<_>) =
            keys.into_iter().partition(|key| self.config.deletes_in_bulk && survives_xml(key));
        let batches: Vec<_> =
            bulk.chunks(KEYS_PER_REQUEST).map(|batch| self.delete_batch(batch)).collect();
        let batches = futures::stream::iter(batches).buffer_unordered(CONCURRENT_BULK_REQUESTS);
        single.extend(batches.try_concat().await?);
        let singles = futures::stream::iter(single).map(|key| async move {
            if_found(self.send(Request::new(Method::DELETE, &key)).await).map(drop)
        });
        singles.buffer_unordered(CONCURRENT_REQUESTS).try_collect().await
    }

    /// Returns the keys that the store does not report as deleted, and that may yet be.
    async fn delete_batch(&self, keys: &[String]) -> Attempt<Vec<String>> {
        if self.lacks_bulk_delete.load(Ordering::Relaxed) {
            return Ok(keys.to_vec());
        }
        let objects = keys.iter().map(|key| format!("<Object>{}</Object>", xml::field("Key", key)));
        let request = Request::new(Method::POST, "")
            .query("delete", "")
            .header("content-type", "application/xml")?
            .body(xml::document("Delete", &objects.collect::<String>()))
            .proven_by("DeleteResult");
        let result = match self.send(request).await {
            // Stores say in many ways that they lack the request. Any other cause shows again.
            Err(failure)
                if failure.is_final_refusal() || matches!(failure, Failure::Garbled(_)) =>
            {
                self.lacks_bulk_delete.store(true, Ordering::Relaxed);
                return Ok(keys.to_vec());
            }
            reply => reply?.xml,
        };
        for error in result.all("Error") {
            let failure = Failure::Refused(Refusal::new(StatusCode::OK, error));
            if failure.is_final_refusal() && !failure.is_missing() {
                return Err(failure);
            }
        }
        let deleted: HashSet<_> = result.all("Deleted").filter_map(|it| it.field("Key")).collect();
        Ok(keys.iter().filter(|key| !deleted.contains(key.as_str())).cloned().collect())
    }
}
