//! Uploads that were opened and never recorded, because their process died or their id was lost on
//! its way. Only S3's own list shows them, and `object_store` has no call for that.

use std::time::Duration;

use object_store::aws::AwsAuthorizer;
use object_store::client::{HttpRequest, HttpRequestBody, HttpResponse, HttpService};
use object_store::path::Path;
use object_store::signer::Signer;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::bucket::Bucket;

type Attempt<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The key and the id of an open upload.
type Open = (String, String);

/// The pauses between the tries of one request.
const PAUSES_MS: [u64; 6] = [100, 200, 400, 800, 1600, 3200];

/// An RDD's files, such as `part-00003.gz`, have no writer's id in their names.
fn is_anonymous_part(name: &str) -> bool {
    let number = name.strip_prefix("part-").and_then(|rest| rest.split('.').next());
    !name.contains('/') && number.is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Aborts the folder's open uploads that have a writer's id in their name, and if nobody else can
/// be writing there, those that have none.
pub async fn abort_all(bucket: &Bucket, writer: &str, is_alone: bool) -> Attempt<()> {
    let (folder, mut after) = (bucket.key("")?, None);
    loop {
        // MinIO takes a prefix for a whole key.
        let prefix = if bucket.config.is_amazon() { folder.as_ref() } else { "" };
        let (uploads, next) = list(bucket, prefix, after.as_ref()).await?;
        for (key, id) in uploads {
            let name = match folder.as_ref() {
                "" => Some(key.as_str()),
                folder => key.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/')),
            };
            if name.is_some_and(|name| name.contains(writer) || is_alone && is_anonymous_part(name))
            {
                bucket.abort(&Path::parse(key)?, &id).await?;
            }
        }
        if next.is_none() || next == after {
            return Ok(());
        }
        after = next;
    }
}

async fn send(bucket: &Bucket, request: HttpRequest) -> Attempt<HttpResponse> {
    for pause in PAUSES_MS {
        match bucket.config.transport.call(request.clone()).await {
            Ok(response) if !response.status().is_server_error() => return Ok(response),
            _ => tokio::time::sleep(Duration::from_millis(pause)).await,
        }
    }
    Ok(bucket.config.transport.call(request).await?)
}

/// One page, and where the next one starts.
async fn list(
    bucket: &Bucket,
    prefix: &str,
    after: Option<&Open>,
) -> Attempt<(Vec<Open>, Option<Open>)> {
    let escaped = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
    let mut query = format!("uploads=&prefix={}", escaped(prefix));
    if let Some((key, id)) = after {
        query += &format!("&key-marker={}&upload-id-marker={}", escaped(key), escaped(id));
    }
    let mut request = HttpRequest::new(HttpRequestBody::empty());
    // A signed URL is the store's only way to tell the bucket's own.
    let mut url =
        bucket.store.signed_url(request.method().clone(), &Path::default(), Duration::ZERO).await?;
    url.set_query(Some(&query));
    *request.uri_mut() = url.as_str().parse()?;
    let keys = bucket.store.credentials().get_credential().await?;
    AwsAuthorizer::new(&keys, "s3", &bucket.config.region).authorize(&mut request, None);

    let body = send(bucket, request).await?.into_body().bytes().await?;
    let page = roxmltree::Document::parse(std::str::from_utf8(&body)?)?;
    let text = |node: roxmltree::Node, tag| {
        Some(node.children().find(|child| child.has_tag_name(tag))?.text()?.to_owned())
    };
    let root = page.root_element();
    let uploads =
        root.children().filter_map(|upload| text(upload, "Key").zip(text(upload, "UploadId")));
    let next = text(root, "NextKeyMarker").zip(text(root, "NextUploadIdMarker"));
    Ok((uploads.collect(), next.filter(|_| text(root, "IsTruncated").as_deref() == Some("true"))))
}
