//! The headers by which objects get their encryption, ACL, storage class and metadata.

use axum::http::{HeaderMap, HeaderName, HeaderValue};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::checksum;
use super::settings::{ALGORITHM, KEY};
use crate::error::{Error, Result};
use crate::settings::Options;
use crate::storage::folder::WORK_DIR;
use crate::storage::input::file_name;

const ENCRYPTION: &str = "x-amz-server-side-encryption";
const KMS_KEY: &str = "x-amz-server-side-encryption-aws-kms-key-id";
const KMS_CONTEXT: &str = "x-amz-server-side-encryption-context";
const CUSTOMER_ALGORITHM: &str = "x-amz-server-side-encryption-customer-algorithm";
const CUSTOMER_KEY: &str = "x-amz-server-side-encryption-customer-key";
const CUSTOMER_KEY_MD5: &str = "x-amz-server-side-encryption-customer-key-md5";
const STORAGE_CLASS: &str = "x-amz-storage-class";
const METADATA_PREFIX: &str = "x-amz-meta-";

/// What a copy keeps of its source, besides the user's metadata.
const KEPT_BY_A_COPY: [&str; 6] = [
    "cache-control",
    "content-disposition",
    "content-encoding",
    "content-language",
    "content-type",
    STORAGE_CLASS,
];

const CANNED_ACLS: [&str; 8] = [
    "authenticated-read",
    "aws-exec-read",
    "bucket-owner-full-control",
    "bucket-owner-read",
    "log-delivery-write",
    "private",
    "public-read",
    "public-read-write",
];

pub struct ObjectHeaders {
    /// The key of SSE-C, which each request for an object's content must bring.
    customer: HeaderMap,
    /// The encryption and the ACL of every new object. A mistake in them stops no read.
    protection: Result<HeaderMap>,
    /// The storage class and the metadata of the user's files.
    attributes: HeaderMap,
}

impl ObjectHeaders {
    pub fn new(keys: &Options) -> Result<Self> {
        let algorithm = keys.text(ALGORITHM).map(str::to_uppercase);
        let (customer, encryption) = match algorithm.as_deref() {
            None => (HeaderMap::new(), None),
            Some("SSE-C") => (customer_headers(keys.text(KEY))?, None),
            Some("AES256") => (HeaderMap::new(), Some("AES256")),
            Some("SSE-KMS") => (HeaderMap::new(), Some("aws:kms")),
            Some("DSSE-KMS") => (HeaderMap::new(), Some("aws:kms:dsse")),
            Some(other) => return Err(Error::unsupported(format!("fs.s3a.{ALGORITHM}={other}"))),
        };
        let protection = protection_headers(keys, encryption, customer.clone());
        Ok(Self { customer, protection, attributes: attribute_headers(keys)? })
    }

    pub fn for_content(&self) -> HeaderMap {
        self.customer.clone()
    }

    pub fn for_new_object(&self, key: &str) -> Result<HeaderMap> {
        let mut headers = self.protection.clone()?;
        // A cold class would make leases, journals and the catalog unreadable.
        let is_bookkeeping = key.split('/').any(|part| part.starts_with(WORK_DIR))
            || matches!(file_name(key), "" | "_SUCCESS");
        if !is_bookkeeping {
            headers.extend(self.attributes.clone());
        }
        Ok(headers)
    }

    /// S3 gives a copy neither its source's KMS key nor its class unless it is told to.
    pub fn for_copy_of(&self, source: &HeaderMap) -> Result<HeaderMap> {
        let mut headers = self.protection.clone()?;
        let keeps_kms_key = !headers.contains_key(ENCRYPTION)
            && self.customer.is_empty()
            && source.contains_key(KMS_KEY);
        let is_kept = |name: &str| {
            KEPT_BY_A_COPY.contains(&name)
                || name.starts_with(METADATA_PREFIX)
                || (keeps_kms_key && [ENCRYPTION, KMS_KEY].contains(&name))
        };
        for (name, value) in source {
            // Only text can be signed.
            if is_kept(name.as_str()) && value.to_str().is_ok() {
                headers.insert(name, value.clone());
            }
        }
        Ok(headers)
    }

    /// What lets the store read the source of a copy.
    pub fn for_copy_source(&self) -> Result<HeaderMap> {
        let renamed = self.customer.iter().map(|(name, value)| {
            let name = name.as_str().replacen("x-amz-", "x-amz-copy-source-", 1);
            Ok((HeaderName::try_from(name).map_err(Error::internal)?, value.clone()))
        });
        renamed.collect()
    }

    /// Whether the reply to a new object names the encryption that was asked for. Some stores pass
    /// over headers that they do not know.
    pub fn is_encryption_confirmed(&self, reply: &HeaderMap) -> bool {
        let asked = |name| self.protection.as_ref().ok().and_then(|headers| headers.get(name));
        [ENCRYPTION, CUSTOMER_ALGORITHM].into_iter().all(|name| match asked(name) {
            // Any encryption will do for one that names no key.
            Some(value) if value == "AES256" => reply.contains_key(name),
            Some(value) => reply.get(name) == Some(value),
            None => true,
        })
    }

    pub fn customer_key(&self) -> Option<&str> {
        self.customer.get(CUSTOMER_KEY)?.to_str().ok()
    }
}

fn set(headers: &mut HeaderMap, name: &str, value: &str, setting: &str) -> Result<()> {
    let invalid = || Error::argument(format!("fs.s3a.{setting} cannot be sent as an HTTP header."));
    let name = HeaderName::try_from(name).map_err(|_| invalid())?;
    headers.insert(name, HeaderValue::from_str(value).map_err(|_| invalid())?);
    Ok(())
}

fn customer_headers(key: Option<&str>) -> Result<HeaderMap> {
    let decoded = key.and_then(|key| BASE64_STANDARD.decode(key).ok());
    let Some((key, bytes)) = key.zip(decoded.filter(|bytes| bytes.len() == 32)) else {
        let message = format!("SSE-C needs its key in fs.s3a.{KEY}: 32 bytes, in base 64.");
        return Err(Error::argument(message));
    };
    let mut headers = HeaderMap::new();
    set(&mut headers, CUSTOMER_ALGORITHM, "AES256", ALGORITHM)?;
    set(&mut headers, CUSTOMER_KEY, key, KEY)?;
    set(&mut headers, CUSTOMER_KEY_MD5, &checksum::md5(&bytes), KEY)?;
    Ok(headers)
}

fn protection_headers(
    keys: &Options,
    encryption: Option<&str>,
    mut headers: HeaderMap,
) -> Result<HeaderMap> {
    // An algorithm that is blank was turned off for this bucket.
    let takes_no_key = keys.get(ALGORITHM).is_none() || encryption == Some("AES256");
    if takes_no_key && keys.text(KEY).is_some() {
        return Err(Error::argument(format!(
            "fs.s3a.{KEY} is set, but nothing would be encrypted with it. Set fs.s3a.{ALGORITHM} \
             to SSE-KMS, DSSE-KMS or SSE-C, or unset the key."
        )));
    }
    if let Some(encryption) = encryption {
        set(&mut headers, ENCRYPTION, encryption, ALGORITHM)?;
    }
    if encryption.is_some_and(|name| name.starts_with("aws:kms")) {
        if let Some(key) = keys.text(KEY) {
            set(&mut headers, KMS_KEY, key, KEY)?;
        }
        if let Some(context) = keys.text("encryption.context") {
            set(&mut headers, KMS_CONTEXT, &encode_context(context)?, "encryption.context")?;
        }
    }
    if let Some(name) = keys.text("acl.default") {
        set(&mut headers, "x-amz-acl", canned_acl(name)?, "acl.default")?;
    }
    Ok(headers)
}

/// `a=1, b=2` as JSON in base 64.
fn encode_context(context: &str) -> Result<String> {
    let pairs = context.split(',').filter(|pair| !pair.trim().is_empty()).map(|pair| {
        let (name, value) = pair.split_once('=')?;
        Some((name.trim().to_owned(), serde_json::Value::from(value.trim())))
    });
    let object: serde_json::Map<_, _> = pairs.collect::<Option<_>>().ok_or_else(|| {
        Error::argument("fs.s3a.encryption.context must be like project=sales,team=data.")
    })?;
    Ok(BASE64_STANDARD.encode(serde_json::Value::Object(object).to_string()))
}

/// Hadoop's `BucketOwnerFullControl` is S3's `bucket-owner-full-control`.
fn canned_acl(name: &str) -> Result<&'static str> {
    let letters = |text: &str| text.replace(['-', '_'], "").to_lowercase();
    CANNED_ACLS.into_iter().find(|acl| letters(acl) == letters(name)).ok_or_else(|| {
        Error::argument(format!(
            "fs.s3a.acl.default and fs.s3.canned.acl take a canned ACL such as \
             BucketOwnerFullControl, not '{name}'."
        ))
    })
}

fn attribute_headers(keys: &Options) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    if let Some(class) = keys.text("create.storage.class") {
        set(&mut headers, STORAGE_CLASS, &class.to_uppercase(), "create.storage.class")?;
    }
    if let Some(encoding) = keys.text("object.content.encoding") {
        set(&mut headers, "content-encoding", encoding, "object.content.encoding")?;
    }
    for (name, value) in keys.under("create.header.") {
        let (header, setting) =
            (format!("{METADATA_PREFIX}{name}"), format!("create.header.{name}"));
        set(&mut headers, &header, value.trim(), &setting)?;
    }
    Ok(headers)
}
