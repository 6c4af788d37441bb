//! The settings that hold for one bucket, gathered from S3A's keys and EMRFS's under S3A's names.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::settings::{Known, Options};
use crate::storage::location::S3Location;

pub const ALGORITHM: &str = "encryption.algorithm";
pub const KEY: &str = "encryption.key";

/// S3A's older names, and the ones that replace them.
const RENAMED: [(&str, &str); 2] =
    [("server-side-encryption-algorithm", ALGORITHM), ("server-side-encryption.key", KEY)];

/// EMRFS's keys that say how objects are written, and S3A's for the same.
const EMRFS_FOR_ANY_SCHEME: [(&str, &str); 6] = [
    ("fs.s3.canned.acl", "acl.default"),
    ("fs.s3.serverSideEncryption.kms.customEncryptionContext", "encryption.context"),
    ("fs.s3.storageClass", "create.storage.class"),
    ("fs.s3.useRequesterPaysHeader", "requester.pays.enabled"),
    ("fs.s3n.multipart.uploads.enabled", "multipart.uploads.enabled"),
    ("fs.s3n.multipart.uploads.split.size", "multipart.size"),
];

/// Those that say where requests go and who makes them. Spark applies none of them to `s3a://`.
const EMRFS_FOR_ITS_SCHEMES: [(&str, &str); 6] = [
    ("fs.s3.customAWSCredentialsProvider", "aws.credentials.provider"),
    ("fs.s3.endpoint", "endpoint"),
    ("fs.s3.sts.endpoint", "assumed.role.sts.endpoint"),
    ("fs.s3.sts.sessionDurationSeconds", "assumed.role.session.duration"),
    ("fs.s3n.endpoint", "endpoint"),
    ("fs.s3n.ssl.enabled", "connection.ssl.enabled"),
];

const EMRFS_ENCRYPTS: &str = "fs.s3.enableServerSideEncryption";
const EMRFS_ALGORITHM: &str = "fs.s3.serverSideEncryptionAlgorithm";
const EMRFS_KMS_KEY: &str = "fs.s3.serverSideEncryption.kms.keyId";
const S3N_ALGORITHM: &str = "fs.s3n.server-side-encryption-algorithm";
const KEY_STORE: &str = "hadoop.security.credential.provider.path";

/// Pairs under S3A's names, without `fs.s3a.`. A later one wins.
type Pairs = Vec<(String, String)>;

/// The keys without `fs.s3a.`. A bucket's own beat the general ones, and S3A's beat EMRFS's.
pub fn for_bucket(location: &S3Location, hadoop: &Options) -> Result<Options> {
    let scheme = location.scheme.to_lowercase();
    let own = format!("bucket.{}.", location.bucket);
    let (emrfs_general, emrfs_own) = (emrfs_keys(hadoop, ""), emrfs_keys(hadoop, &own));
    let emrfs: Options = emrfs_general.iter().chain(emrfs_own.iter()).collect();

    let encryption = emrfs_encryption(&emrfs)?;
    let is_own = [EMRFS_ENCRYPTS, EMRFS_ALGORITHM, EMRFS_KMS_KEY, S3N_ALGORITHM]
        .iter()
        .any(|key| emrfs_own.text(key).is_some());
    // On its own paths, EMRFS's KMS key must not give way to what was meant for `s3a://`.
    let beats_s3a = is_own || (scheme != "s3a" && emrfs.text(EMRFS_KMS_KEY).is_some());
    let (weak, strong) = if beats_s3a { (vec![], encryption) } else { (encryption, vec![]) };
    let login = location.login.iter().flat_map(|(access, secret)| {
        [("access.key".to_owned(), access.clone()), ("secret.key".to_owned(), secret.clone())]
    });
    let layers = [
        from_emrfs(&emrfs_general, &scheme),
        old_access_keys(hadoop, &scheme),
        weak,
        s3a_keys(hadoop, "fs.s3a."),
        from_emrfs(&emrfs_own, &scheme),
        old_access_keys(&emrfs_own, &scheme),
        strong,
        s3a_keys(hadoop, &format!("fs.s3a.{own}")),
        login.collect(),
    ];
    let keys: Options = layers.into_iter().flatten().collect();

    let s3a: Options = keys.iter().map(|(key, value)| (format!("fs.s3a.{key}"), value)).collect();
    let own_class = format!("fs.{scheme}.impl");
    let is_other_class =
        |key: &str| matches!(key, "fs.s3.impl" | "fs.s3a.impl" | "fs.s3n.impl") && key != own_class;
    Known::S3.check(s3a.iter().chain(emrfs.iter()).filter(|(key, _)| !is_other_class(key)))?;
    if keys.text("access.key").or(keys.text("aws.credentials.provider")).is_none() {
        Known::S3.check(hadoop.get(KEY_STORE).map(|path| (KEY_STORE, path)))?;
    }
    Ok(keys)
}

/// One level of S3A's keys. A new name beats an old one. A bucket's key may repeat `fs.s3a.` after
/// the bucket's name, and that long form beats the short one.
fn s3a_keys(hadoop: &Options, prefix: &str) -> Pairs {
    let is_set = |value: &str| !value.trim().is_empty();
    let long_prefix = format!("{prefix}fs.s3a.");
    let short = hadoop.under(prefix).filter(|(key, _)| !key.starts_with("bucket."));
    let long = hadoop.under(&long_prefix).filter(|(_, value)| is_set(value));
    let mut keys: BTreeMap<_, _> = short.chain(long).collect();
    for (old, new) in RENAMED {
        if let Some(value) = keys.remove(old)
            && !keys.get(new).is_some_and(|value| is_set(value))
        {
            keys.insert(new, value);
        }
    }
    // A blank value undoes a general one for a bucket. Among the general keys it is no value.
    keys.retain(|_, value| is_set(value) || prefix != "fs.s3a.");
    // A key from a weaker level was meant for another algorithm.
    if keys.get(ALGORITHM).is_some_and(|name| name.trim().eq_ignore_ascii_case("AES256")) {
        keys.entry(KEY).or_default();
    }
    keys.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// The keys that have `infix` after `fs.s3.` or `fs.s3n.`, without it.
fn emrfs_keys(hadoop: &Options, infix: &str) -> Options {
    let under = |prefix: &'static str| {
        let keys = hadoop.under(&format!("{prefix}{infix}"));
        keys.filter(|(key, _)| !key.starts_with("bucket."))
            .map(move |(key, value)| (format!("{prefix}{key}"), value))
    };
    under("fs.s3.").chain(under("fs.s3n.")).collect()
}

fn from_emrfs(emrfs: &Options, scheme: &str) -> Pairs {
    let for_scheme = EMRFS_FOR_ITS_SCHEMES.iter().filter(|_| scheme != "s3a");
    let names = EMRFS_FOR_ANY_SCHEME.iter().chain(for_scheme);
    names.filter_map(|(name, s3a)| Some((s3a.to_string(), emrfs.text(name)?.to_owned()))).collect()
}

fn old_access_keys(hadoop: &Options, scheme: &str) -> Pairs {
    let names = [("awsAccessKeyId", "access.key"), ("awsSecretAccessKey", "secret.key")];
    let value = |old| hadoop.text(&format!("fs.{scheme}.{old}")).map(str::to_owned);
    names.into_iter().filter_map(|(old, s3a)| Some((s3a.to_owned(), value(old)?))).collect()
}

/// The algorithm and the key together, so that neither is paired with one of S3A's.
fn emrfs_encryption(emrfs: &Options) -> Result<Pairs> {
    let key = emrfs.text(EMRFS_KMS_KEY);
    let named = emrfs.text(EMRFS_ALGORITHM).or(emrfs.text(S3N_ALGORITHM));
    let is_on = match emrfs.text(EMRFS_ENCRYPTS) {
        Some(_) => emrfs.flag(EMRFS_ENCRYPTS, false)?,
        None => key.or(named).is_some(),
    };
    let algorithm = match (named, key) {
        _ if !is_on => return Ok(Vec::new()),
        (None | Some("AES256"), None) => "AES256",
        (None | Some("aws:kms"), _) => "SSE-KMS",
        (Some("aws:kms:dsse"), _) => "DSSE-KMS",
        (Some(other), _) => {
            let beside = key.map_or(String::new(), |_| format!(" beside {EMRFS_KMS_KEY}"));
            return Err(Error::unsupported(format!("{EMRFS_ALGORITHM}={other}{beside}")));
        }
    };
    let pairs = [(ALGORITHM, algorithm), (KEY, key.unwrap_or_default())];
    Ok(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).into())
}
