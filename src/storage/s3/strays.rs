//! Uploads that were opened and never recorded, because their process died or their id was lost on
//! its way. Only S3's own list shows them.

use axum::http::Method;

use super::bucket::Bucket;
use super::client::{Client, Request};
use super::errors::Attempt;
use super::markers::prefix_of;
use super::xml::Element;

/// The key and the id of an open upload.
type Open = (String, String);

/// No write depends on the list, so it is not waited for through an outage.
const TRIES: u32 = 7;

/// An RDD's files, such as `part-00003.gz`, have no writer's id in their names.
fn is_anonymous_part(name: &str) -> bool {
    let number = name.strip_prefix("part-").and_then(|rest| rest.split('.').next());
    !name.contains('/') && number.is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Aborts the folder's open uploads that have a writer's id in their name, and if nobody else can
/// be writing there, those that have none.
pub async fn abort_all(bucket: &Bucket, writer: &str, is_alone: bool) -> Attempt<()> {
    let (client, folder, mut after) = (&bucket.client, prefix_of(&bucket.location.key), None);
    loop {
        // MinIO takes a prefix for a whole key.
        let prefix = if client.config.is_amazon() { folder.as_str() } else { "" };
        let (uploads, next) = list(client, prefix, after.as_ref()).await?;
        for (key, id) in uploads {
            let name = key.strip_prefix(&folder);
            if name.is_some_and(|name| name.contains(writer) || is_alone && is_anonymous_part(name))
            {
                client.abort_upload(&key, &id).await?;
            }
        }
        if next.is_none() || next == after {
            return Ok(());
        }
        after = next;
    }
}

/// One page, and where the next one starts.
async fn list(
    client: &Client,
    prefix: &str,
    after: Option<&Open>,
) -> Attempt<(Vec<Open>, Option<Open>)> {
    let mut request = Request::new(Method::GET, "").query("uploads", "").query("prefix", prefix);
    if let Some((key, id)) = after {
        request = request.query("key-marker", key).query("upload-id-marker", id);
    }
    let page = client.send(request.most_tries(TRIES)).await?.xml;
    let pair = |entry: &Element, key, id| {
        Some((entry.field(key)?.to_owned(), entry.field(id)?.to_owned()))
    };
    let uploads = page.all("Upload").filter_map(|upload| pair(upload, "Key", "UploadId")).collect();
    let next = pair(&page, "NextKeyMarker", "NextUploadIdMarker");
    Ok((uploads, next.filter(|_| page.field("IsTruncated") == Some("true"))))
}
