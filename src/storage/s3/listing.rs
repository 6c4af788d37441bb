//! Listings, page by page to their end. Keys are kept exactly as the store has them.

use axum::http::Method;
use percent_encoding::percent_decode_str;

use super::client::{Client, Request};
use super::errors::{Attempt, Failure};
use super::objects::Object;
use super::xml::Element;

/// MinIO answers a request for one key by other rules.
const FEWEST_KEYS: usize = 2;

#[derive(Default)]
pub struct Listed {
    pub objects: Vec<Object>,
    /// In a listing of one level, the starts of the deeper keys, each with its slash.
    pub prefixes: Vec<String>,
    /// Whether it was given up before its last page.
    is_partial: bool,
}

/// Where a page starts.
#[derive(PartialEq)]
enum Cursor {
    Token(String),
    /// After this key, by the first version of the listing.
    Marker(String),
    /// After this key, by either version.
    After(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    First,
    Level,
    All,
}

impl Client {
    /// Every object whose key starts with the prefix.
    pub async fn list_all(&self, prefix: &str) -> Attempt<Vec<Object>> {
        Ok(self.list(prefix, Extent::All, |_| true).await?.objects)
    }

    /// The same, or `None` once `goes_on` finds that the objects so far do not repay another page.
    pub async fn list_all_while(
        &self,
        prefix: &str,
        goes_on: impl FnMut(&[Object]) -> bool,
    ) -> Attempt<Option<Vec<Object>>> {
        let listed = self.list(prefix, Extent::All, goes_on).await?;
        Ok((!listed.is_partial).then_some(listed.objects))
    }

    pub async fn list_level(&self, prefix: &str) -> Attempt<Listed> {
        self.list(prefix, Extent::Level, |_| true).await
    }

    /// The objects of one level whose names sort after this one.
    pub async fn list_level_after(&self, prefix: &str, name: &str) -> Attempt<Vec<Object>> {
        let last = format!("{prefix}{name}");
        let start = Some(Cursor::After(last.clone()));
        let mut objects = self.list_from(start, prefix, Extent::Level, |_| true).await?.objects;
        // A store may pass over the start.
        objects.retain(|object| object.key > last);
        Ok(objects)
    }

    pub async fn list_first(&self, prefix: &str) -> Attempt<Option<Object>> {
        Ok(self.list(prefix, Extent::First, |_| true).await?.objects.into_iter().next())
    }

    /// The request for a listing's first page.
    pub fn listing(&self, prefix: &str) -> Request<'static> {
        self.page(prefix, None).query("max-keys", FEWEST_KEYS)
    }

    fn page(&self, prefix: &str, cursor: Option<&Cursor>) -> Request<'static> {
        // XML cannot hold every key as it is.
        let request = Request::new(Method::GET, "")
            .query("encoding-type", "url")
            .query("prefix", prefix)
            .proven_by("ListBucketResult");
        match cursor {
            None if self.config.lists_by_marker => request,
            None => request.query("list-type", 2),
            Some(Cursor::Token(token)) => {
                request.query("list-type", 2).query("continuation-token", token)
            }
            Some(Cursor::After(key)) if !self.config.lists_by_marker => {
                request.query("list-type", 2).query("start-after", key)
            }
            Some(Cursor::Marker(key) | Cursor::After(key)) => request.query("marker", key),
        }
    }

    async fn list(
        &self,
        prefix: &str,
        extent: Extent,
        goes_on: impl FnMut(&[Object]) -> bool,
    ) -> Attempt<Listed> {
        self.list_from(None, prefix, extent, goes_on).await
    }

    /// In a versioned bucket, a page may be empty and yet not be the last.
    async fn list_from(
        &self,
        mut cursor: Option<Cursor>,
        prefix: &str,
        extent: Extent,
        mut goes_on: impl FnMut(&[Object]) -> bool,
    ) -> Attempt<Listed> {
        let mut listed = Listed::default();
        loop {
            let request = match extent {
                Extent::First if cursor.is_none() => self.listing(prefix),
                Extent::Level => self.page(prefix, cursor.as_ref()).query("delimiter", "/"),
                _ => self.page(prefix, cursor.as_ref()),
            };
            let page = self.send(request).await?.xml;
            listed.add(&page, prefix)?;
            if extent == Extent::First && !listed.objects.is_empty() {
                return Ok(listed);
            }
            match listed.next_page(&page)? {
                None => return Ok(listed),
                next if next == cursor => return Err(Failure::Garbled("next page")),
                _ if !goes_on(&listed.objects) => return Ok(Listed { is_partial: true, ..listed }),
                next => cursor = next,
            }
        }
    }
}

impl Listed {
    fn add(&mut self, page: &Element, prefix: &str) -> Attempt<()> {
        let key = |entry: &Element, field| {
            let key = entry.field(field).and_then(|text| decode(page, text));
            key.filter(|key| key.starts_with(prefix)).ok_or(Failure::Garbled(field))
        };
        for entry in page.all("Contents") {
            let size = entry.field("Size").and_then(|size| size.parse().ok());
            let modified = entry.field("LastModified").and_then(|time| time.parse().ok());
            self.objects.push(Object {
                key: key(entry, "Key")?,
                size: size.ok_or(Failure::Garbled("Size"))?,
                modified: modified.map_or(0, jiff::Timestamp::as_microsecond),
                tag: entry.field("ETag").map(str::to_owned),
            });
        }
        for entry in page.all("CommonPrefixes") {
            self.prefixes.push(key(entry, "Prefix")?);
        }
        Ok(())
    }

    /// Older stores answer a request for version 2 in version 1, which has no token.
    fn next_page(&self, page: &Element) -> Attempt<Option<Cursor>> {
        let token = page.field("NextContinuationToken");
        let is_true = |flag: &str| flag.trim().eq_ignore_ascii_case("true");
        if !page.field("IsTruncated").map_or(token.is_some(), is_true) {
            return Ok(None);
        }
        if let Some(token) = token {
            return Ok(Some(Cursor::Token(token.to_owned())));
        }
        let last = self.objects.last().map(|object| &object.key).max(self.prefixes.last());
        // Stores differ in whether they send `NextMarker`, and in whether they escape it.
        let marker = match page.all("Contents").chain(page.all("CommonPrefixes")).next() {
            Some(_) => last.cloned(),
            None => page.field("NextMarker").and_then(|text| decode(page, text)),
        };
        Ok(Some(Cursor::Marker(marker.ok_or(Failure::Garbled("next page"))?)))
    }
}

/// A store that has escaped the keys says so. It writes a space as `+` or as `%20`.
fn decode(page: &Element, text: &str) -> Option<String> {
    if page.field("EncodingType") != Some("url") {
        return Some(text.to_owned());
    }
    Some(percent_decode_str(&text.replace('+', " ")).decode_utf8().ok()?.into_owned())
}
