//! The features that a table asks its readers and writers to honour.

use std::collections::BTreeSet;

use super::actions::Protocol;
use crate::error::{Error, Result};

/// The versions from which a protocol lists its features by name.
const LISTING_READER: u32 = 3;
const LISTING_WRITER: u32 = 7;
pub const COLUMN_MAPPING: &str = "columnMapping";

/// What the earlier writer versions imply.
const LEGACY: [(u32, &str); 7] = [
    (2, "appendOnly"),
    (2, "invariants"),
    (3, "checkConstraints"),
    (4, "changeDataFeed"),
    (4, "generatedColumns"),
    (5, COLUMN_MAPPING),
    (6, "identityColumns"),
];

/// The features that concern readers too, and that firesteel honours.
const OF_READERS: [&str; 11] = [
    COLUMN_MAPPING,
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantShredding",
    "variantShredding-preview",
    "variantType",
    "variantType-preview",
];

/// The others that it honours, beside the legacy ones.
const OF_WRITERS: [&str; 5] = [
    "allowColumnDefaults",
    "checkpointProtection",
    "clustering",
    "domainMetadata",
    "inCommitTimestamp",
];

fn honoured() -> impl Iterator<Item = &'static str> {
    LEGACY.into_iter().map(|(_, name)| name).chain(OF_READERS).chain(OF_WRITERS)
}

pub fn refusal(feature: &str) -> Error {
    Error::unsupported(format!("the Delta table feature {feature}"))
}

/// A feature's name in its own case.
pub fn feature_named(name: &str) -> Result<&'static str> {
    honoured().find(|known| known.eq_ignore_ascii_case(name)).ok_or_else(|| refusal(name))
}

pub fn implied_by(writer: u32) -> BTreeSet<String> {
    let implied = LEGACY.iter().filter(|(since, _)| (*since..LISTING_WRITER).contains(&writer));
    implied.map(|(_, name)| (*name).to_owned()).collect()
}

impl Default for Protocol {
    fn default() -> Self {
        Self::legacy(1, 2)
    }
}

impl Protocol {
    fn legacy(min_reader_version: u32, min_writer_version: u32) -> Self {
        Self {
            min_reader_version,
            min_writer_version,
            reader_features: None,
            writer_features: None,
        }
    }

    pub fn features(&self) -> BTreeSet<String> {
        self.writer_features.clone().unwrap_or_else(|| implied_by(self.min_writer_version))
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features().contains(feature)
    }

    pub fn require_readable(&self) -> Result<()> {
        let mut features = self.reader_features.iter().flatten();
        features.find(|it| !OF_READERS.contains(&it.as_str())).map_or(Ok(()), |it| Err(refusal(it)))
    }

    pub fn require_writable(&self) -> Result<()> {
        if self.min_writer_version > LISTING_WRITER {
            return Err(refusal(&format!("minWriterVersion={}", self.min_writer_version)));
        }
        let unknown = self.features().into_iter().find(|it| !honoured().any(|known| known == it));
        unknown.map_or(Ok(()), |feature| Err(refusal(&feature)))
    }

    /// The lowest protocol with these features as well. It is a legacy one if that implies no other.
    pub fn with(&self, added: BTreeSet<String>) -> Self {
        let features = &self.features() | &added;
        if features == self.features() {
            return self.clone();
        }
        let mut of_readers = features.clone();
        of_readers.retain(|feature| OF_READERS.contains(&feature.as_str()));
        let lists = of_readers.iter().any(|feature| feature != COLUMN_MAPPING);
        let reader = if lists { LISTING_READER } else { 1 + of_readers.len() as u32 };
        match (1..LISTING_WRITER).find(|writer| implied_by(*writer) == features) {
            Some(writer) => Self::legacy(reader, writer),
            None => Self::listing(reader, features, of_readers),
        }
    }

    fn listing(reader: u32, features: BTreeSet<String>, of_readers: BTreeSet<String>) -> Self {
        Self {
            reader_features: (reader == LISTING_READER).then_some(of_readers),
            writer_features: Some(features),
            ..Self::legacy(reader, LISTING_WRITER)
        }
    }

    /// The same without some features that concern writers alone.
    pub fn without(&self, dropped: &[&str]) -> Self {
        let mut features = self.features();
        features.retain(|feature| !dropped.contains(&feature.as_str()));
        let mut of_readers = features.clone();
        of_readers.retain(|feature| OF_READERS.contains(&feature.as_str()));
        Self::listing(LISTING_READER, features, of_readers)
    }
}
