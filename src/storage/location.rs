//! Paths as Hadoop reads them. They are not URLs: `%`, `?` and `#` stand for themselves.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::hdfs::ServiceAddress;
use crate::error::{Error, Result};
use crate::settings::Options;

pub enum Location {
    Local(PathBuf),
    S3(S3Location),
    Hdfs(HdfsLocation),
}

pub struct HdfsLocation {
    pub service: ServiceAddress,
    /// It starts with a slash and ends with none, so the top is `""`.
    pub path: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct S3Location {
    pub scheme: String,
    pub bucket: String,
    /// With no slash at either end.
    pub key: String,
    /// The access key and the secret key of `s3a://key:secret@bucket`.
    pub login: Option<(String, String)>,
}

impl Location {
    pub fn parse(path: &str, hadoop: &Options) -> Result<Self> {
        if path.is_empty() {
            return Err(Error::argument("The path is empty."));
        }
        let Some((scheme, rest)) = split_scheme(path) else {
            if path
                .strip_prefix("//")
                .is_some_and(|rest| !rest.starts_with('/') && !rest.is_empty())
            {
                return Err(Error::argument(
                    "A path that starts with two slashes names a host. Give it a scheme, or check it for an empty variable.",
                ));
            }
            return match default_file_system(hadoop) {
                Some(default) if hdfs_authority(default).is_some() => {
                    HdfsLocation::new("", path, hadoop).map(Self::Hdfs)
                }
                // As in Hadoop, a path in the default's own URL plays no part.
                Some(default) if path.starts_with('/') => {
                    match Self::parse(default, &Options::default())? {
                        Self::S3(bucket) => Ok(Self::S3(S3Location { key: key(path)?, ..bucket })),
                        _ => Err(Error::argument("fs.defaultFS must be a URL.")),
                    }
                }
                Some(_) => Err(Error::argument(format!(
                    "The path {path} is relative, but fs.defaultFS is not local. Give a full URL."
                ))),
                None => Ok(Self::Local(path.into())),
            };
        };
        match (scheme.to_lowercase().as_str(), rest.strip_prefix("//")) {
            ("file", None) => Ok(Self::Local(rest.into())),
            ("file", Some(rest)) => match rest.strip_prefix("localhost").unwrap_or(rest) {
                absolute if absolute.starts_with('/') => Ok(Self::Local(absolute.into())),
                _ => Err(Error::argument(format!(
                    "{path} names a host. A local path needs three slashes: file:///{rest}"
                ))),
            },
            ("s3" | "s3a" | "s3n", Some(rest)) => S3Location::parse(scheme, rest).map(Self::S3),
            ("s3" | "s3a" | "s3n", None) => {
                Err(Error::argument(format!("An S3 path starts with {scheme}:// and a bucket.")))
            }
            ("hdfs", None) => HdfsLocation::new("", rest, hadoop).map(Self::Hdfs),
            ("hdfs", Some(rest)) => {
                let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
                HdfsLocation::new(authority, &format!("/{path}"), hadoop).map(Self::Hdfs)
            }
            _ => Err(Error::unsupported(format!("the file system {scheme}://"))),
        }
    }

    /// What precedes the path in a URL.
    pub fn origin(&self) -> String {
        match self {
            Self::Local(_) => "file://".to_owned(),
            Self::S3(location) => location.origin(),
            Self::Hdfs(location) => location.service.origin(),
        }
    }
}

/// Unless it is local.
fn default_file_system(hadoop: &Options) -> Option<&str> {
    let default = hadoop.text("fs.defaultFS").or(hadoop.text("fs.default.name"));
    default.filter(|default| !default.starts_with("file:") && *default != "local")
}

/// Hadoop takes a default with no scheme for a NameNode's address.
fn hdfs_authority(default: &str) -> Option<&str> {
    match split_scheme(default) {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("hdfs") => {
            rest.strip_prefix("//")?.split('/').next()
        }
        Some(_) => None,
        None => default.split('/').next(),
    }
}

impl HdfsLocation {
    /// An empty authority stands for the default's.
    fn new(authority: &str, path: &str, hadoop: &Options) -> Result<Self> {
        let default = default_file_system(hadoop).and_then(hdfs_authority).unwrap_or_default();
        let authority = if authority.is_empty() { default } else { authority };
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._:[]".contains(c);
        if authority.is_empty() || !authority.chars().all(is_allowed) {
            return Err(Error::argument(
                "An HDFS path needs a name service or a host and port: after hdfs://, or in fs.defaultFS.",
            ));
        }
        let service = ServiceAddress::new(authority, hadoop);
        let start = if path.starts_with('/') { String::new() } else { service.open()?.home()? };
        let path = format!("/{}", key(&format!("{start}/{path}"))?);
        Ok(Self { service, path: path.trim_end_matches('/').to_owned() })
    }
}

/// The path with no slash at either end, and with `.` and `..` resolved by the text alone.
fn key(path: &str) -> Result<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.is_empty() => {
                return Err(Error::argument("The path leads above the root of its file system."));
            }
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    Ok(parts.join("/"))
}

fn split_scheme(path: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = path.split_once(':')?;
    let is_scheme =
        scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    (is_scheme && rest.starts_with('/')).then_some((scheme, rest))
}

impl S3Location {
    pub fn origin(&self) -> String {
        format!("{}://{}", self.scheme, self.bucket)
    }

    fn parse(scheme: &str, rest: &str) -> Result<Self> {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        // A secret key may hold slashes, so the login ends at its `@`.
        let login = rest.split_once('@').and_then(|(login, rest)| {
            let (access, secret) =
                login.split_once(':').filter(|(access, _)| !access.contains('/'))?;
            Some(((decode(access), decode(secret)), rest))
        });
        let (login, rest) = login.map_or((None, rest), |(login, rest)| (Some(login), rest));
        let (bucket, path) = rest.split_once('/').unwrap_or((rest, ""));
        if bucket.is_empty()
            || !bucket.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        {
            return Err(Error::argument(format!(
                "{scheme}:// must be followed by a bucket's name. A host and port belong in fs.s3a.endpoint."
            )));
        }
        Ok(Self { scheme: scheme.to_owned(), bucket: bucket.to_owned(), key: key(path)?, login })
    }
}

impl fmt::Display for S3Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.origin(), self.key)
    }
}
