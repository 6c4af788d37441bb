//! What a table is, apart from its files: its columns, its properties and its protocol.

use std::collections::{BTreeSet, HashSet};

use serde_json::json;

use super::actions::{Metadata, Properties, Protocol};
use super::columns::{self, INVARIANT_KEY, Mapping, any_field};
use super::feed::FEED_COLUMNS;
use super::properties::{
    self, CHANGE_FEED, COMMIT_TIMES, CONSTRAINT_PREFIX, MAPPING_MODE, MAX_COLUMN_ID,
};
use super::protocol::{COLUMN_MAPPING, refusal};
use super::{SETTINGS, now};
use crate::error::{Class, Error, Result, near_names};
use crate::plan::{DEFAULT_KEY, DataType, Field, GENERATION_KEY};
use crate::settings::Settings;

/// Types that older readers cannot open, each with its feature.
const NEWER_TYPES: [(DataType, &str); 2] =
    [(DataType::TimestampNtz, "timestampNtz"), (DataType::Variant, "variantType")];
/// Older versions of Parquet's library take no name with one of these.
const ODD_CHARACTERS: [char; 10] = [' ', ',', ';', '{', '}', '(', ')', '\n', '\t', '='];

#[derive(Clone)]
pub struct Definition {
    pub protocol: Protocol,
    /// Its schema follows `fields` when the definition is settled.
    pub metadata: Metadata,
    pub fields: Vec<Field>,
}

fn invalid(condition: &'static str, message: String) -> Result<()> {
    Err(Class::Analysis.error(condition, message))
}

/// Whatever else changes, the log's times must go on coming from where they did.
fn is_about_commit_times(key: &str) -> bool {
    key == COMMIT_TIMES || key.starts_with("delta.inCommitTimestamp")
}

impl Definition {
    pub(super) fn of(protocol: Protocol, metadata: Metadata) -> Result<Self> {
        protocol.require_readable()?;
        let DataType::Struct(fields) = DataType::from_json(&metadata.schema_string)? else {
            return Err(Error::External("A Delta table's schema is no struct.".to_owned()));
        };
        if any_field(&fields, |it| it.metadata.iter().any(|it| it.contains_key("__COLLATIONS"))) {
            return Err(refusal("collations"));
        }
        Ok(Self { protocol, metadata, fields: fields.to_vec() })
    }

    /// A table with no columns yet, and the properties that the session gives every new one.
    pub fn new(settings: &Settings) -> Result<Self> {
        let metadata = Metadata {
            id: uuid::Uuid::new_v4().to_string(),
            name: None,
            description: None,
            format: json!({"provider": "parquet", "options": {}}),
            schema_string: String::new(),
            partition_columns: Vec::new(),
            configuration: Properties::new(),
            created_time: Some(now()),
        };
        let mut table = Self { protocol: Protocol::default(), metadata, fields: Vec::new() };
        let prefix = format!("{SETTINGS}properties.defaults.");
        for (key, value) in settings.iter().filter_map(|(k, v)| Some((k.strip_prefix(&prefix)?, v)))
        {
            table.set_property(&format!("delta.{key}"), value)?;
        }
        Ok(table)
    }

    /// A new table in the place of this one, whose history it goes on with.
    pub fn replaced(&self, settings: &Settings) -> Result<Self> {
        let mut new = Self::new(settings)?;
        new.protocol = self.protocol.with(new.protocol.features());
        new.metadata.id = self.metadata.id.clone();
        let is_kept = |(key, _): &(String, String)| is_about_commit_times(key);
        new.metadata.configuration.extend(self.properties().clone().into_iter().filter(is_kept));
        Ok(new)
    }

    /// Its columns as CREATE TABLE would declare them.
    pub fn declared_fields(&self) -> Vec<Field> {
        let declared = |field: &Field| match field.metadata_text(GENERATION_KEY) {
            Some(formula) => columns::without_internals(field)
                .with_metadata_text(GENERATION_KEY, formula.to_owned()),
            None => columns::without_internals(field),
        };
        self.fields.iter().map(declared).collect()
    }

    /// Gives a new table the comment, properties and features of another.
    pub fn imitate(&mut self, model: &Self) -> Result<()> {
        model.require_writable()?;
        let mut properties = model.properties().clone();
        properties.retain(|key, _| {
            key != MAX_COLUMN_ID && (key == COMMIT_TIMES || !is_about_commit_times(key))
        });
        self.metadata.configuration.extend(properties);
        self.metadata.description = model.metadata.description.clone();
        // The clustering columns are not in the definition.
        let features = model.protocol.features().into_iter().filter(|it| it != "clustering");
        self.protocol = self.protocol.with(features.collect());
        Ok(())
    }

    /// An earlier definition, as it can be now that the table has come this far.
    pub fn restored(&self, earlier: &Self) -> Result<Self> {
        if self.mapping() != earlier.mapping() {
            return Err(Error::unsupported(format!(
                "restoring a version with another {MAPPING_MODE}"
            )));
        }
        let mut restored =
            Self { protocol: self.protocol.with(earlier.protocol.features()), ..earlier.clone() };
        let is_current = |key: &String| key == MAX_COLUMN_ID || is_about_commit_times(key);
        restored.metadata.configuration.retain(|key, _| !is_current(key));
        restored
            .metadata
            .configuration
            .extend(self.properties().clone().into_iter().filter(|(key, _)| is_current(key)));
        restored.require_writable().map(|()| restored)
    }

    pub fn properties(&self) -> &Properties {
        &self.metadata.configuration
    }

    /// With those that would give a new table its protocol.
    pub fn properties_with_protocol(&self) -> Properties {
        let Protocol { min_reader_version, min_writer_version, writer_features, .. } =
            &self.protocol;
        let versions = [("Reader", min_reader_version), ("Writer", min_writer_version)];
        let versions = versions
            .map(|(side, version)| (format!("delta.min{side}Version"), version.to_string()));
        let features = writer_features
            .iter()
            .flatten()
            .map(|it| (format!("delta.feature.{it}"), "supported".to_owned()));
        self.properties().clone().into_iter().chain(versions).chain(features).collect()
    }

    pub fn is_on(&self, key: &str) -> bool {
        properties::is_on(self.properties(), key)
    }

    pub fn set_property(&mut self, key: &str, value: &str) -> Result<()> {
        let features = properties::set(&mut self.metadata.configuration, key, value)?;
        self.protocol = self.protocol.with(features.into_iter().collect());
        Ok(())
    }

    pub fn unset_property(&mut self, key: &str) {
        self.metadata.configuration.remove(properties::spelt(key));
    }

    /// The name and the SQL text of each CHECK constraint.
    pub fn constraints(&self) -> impl Iterator<Item = (&str, &str)> {
        let properties = self.properties().iter();
        properties.filter_map(|(key, text)| Some((key.strip_prefix(CONSTRAINT_PREFIX)?, &**text)))
    }

    pub(super) fn mapping(&self) -> Mapping {
        match self.properties().get(MAPPING_MODE).map(|mode| mode.to_lowercase()).as_deref() {
            Some("name") => Mapping::ByName,
            Some("id") => Mapping::ById,
            _ => Mapping::None,
        }
    }

    pub fn maps_columns(&self) -> bool {
        self.mapping() != Mapping::None
    }

    /// The columns as a DataFrame has them.
    pub fn visible_fields(&self) -> Vec<Field> {
        self.fields.iter().map(columns::without_internals).collect()
    }

    pub fn is_partition_column(&self, field: &Field) -> bool {
        self.metadata.partition_columns.contains(&field.name)
    }

    /// In the order of their folders.
    pub fn partition_fields(&self) -> Vec<&Field> {
        let names = self.metadata.partition_columns.iter();
        names.filter_map(|name| self.fields.iter().find(|field| field.name == *name)).collect()
    }

    /// The columns are named as a user did, in any case.
    pub fn partition_by(&mut self, names: &[String]) -> Result<()> {
        let spelt = |name: &String| {
            let found = self.fields.iter().find(|it| it.name.to_lowercase() == name.to_lowercase());
            found.map(|field| field.name.clone()).ok_or_else(|| {
                let near = near_names(name, self.fields.iter().map(|field| field.name.as_str()));
                let message =
                    format!("There is no column `{name}` to partition by. Did you mean {near}?");
                Class::Analysis.error("DELTA_PARTITION_COLUMN_NOT_FOUND", message)
            })
        };
        self.metadata.partition_columns = names.iter().map(spelt).collect::<Result<_>>()?;
        Ok(())
    }

    pub fn require_writable(&self) -> Result<()> {
        self.protocol.require_writable()?;
        let is_identity = |key: &String| key.starts_with("delta.identity.");
        if any_field(&self.fields, |it| it.metadata.iter().any(|it| it.keys().any(is_identity))) {
            return Err(refusal("identityColumns"));
        }
        properties::require_writable(self.properties())
    }

    /// Completes and checks a definition that was changed. `old` is the one whose files stay.
    pub fn settle(&mut self, old: Option<&Self>) -> Result<()> {
        self.map_columns(old)?;
        self.check_columns()?;
        let has = |key: &str| any_field(&self.fields, |field| field.metadata_text(key).is_some());
        let uses = [
            (self.maps_columns(), COLUMN_MAPPING),
            (has(GENERATION_KEY), "generatedColumns"),
            (has(INVARIANT_KEY) || any_field(&self.fields, |it| !it.nullable), "invariants"),
        ];
        let used = uses.into_iter().filter(|(is_used, _)| *is_used).map(|(_, feature)| feature);
        let mut features: BTreeSet<_> =
            used.chain(properties::features_of(self.properties())).collect();
        let row = DataType::Struct(self.fields.clone().into());
        let newer = NEWER_TYPES.iter().filter(|(newer, _)| row.contains(&|inner| inner == newer));
        let newer = newer.map(|(_, feature)| (*feature, old.is_none()));
        for (feature, is_granted) in
            newer.chain(has(DEFAULT_KEY).then_some(("allowColumnDefaults", false)))
        {
            if self.protocol.has(feature) || self.protocol.has(&format!("{feature}-preview")) {
                continue;
            } else if !is_granted {
                let message = format!(
                    "The columns need the table feature {feature}, which older programs lack. To \
                     allow it, set the table property delta.feature.{feature} to supported."
                );
                return invalid("DELTA_FEATURES_REQUIRE_MANUAL_ENABLEMENT", message);
            }
            features.insert(feature);
        }
        self.protocol = self.protocol.with(features.into_iter().map(str::to_owned).collect());
        self.metadata.schema_string = match old.filter(|old| old.fields == self.fields) {
            Some(old) => old.metadata.schema_string.clone(),
            None => row.to_json().to_string(),
        };
        self.require_writable()
    }

    fn map_columns(&mut self, old: Option<&Self>) -> Result<()> {
        let (before, now) = (old.map(Self::mapping), self.mapping());
        let is_turned_on = (before, now) == (Some(Mapping::None), Mapping::ByName);
        if before.is_some_and(|before| before != now) && !is_turned_on {
            let message = format!("{MAPPING_MODE} can only change from none to name.");
            return invalid("DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE", message);
        }
        if now != Mapping::None {
            let mut last_id = properties::number(self.properties(), MAX_COLUMN_ID).unwrap_or(0);
            for field in &mut self.fields {
                *field = columns::with_mapping(field, &mut last_id, is_turned_on);
            }
            self.metadata.configuration.insert(MAX_COLUMN_ID.to_owned(), last_id.to_string());
        }
        Ok(())
    }

    fn check_columns(&self) -> Result<()> {
        check_distinct(&self.fields)?;
        for field @ Field { name, data_type, .. } in &self.fields {
            use DataType::{CalendarInterval, DayTime, Null, Time, YearMonth};
            let is_foreign = |it: &DataType| {
                matches!(it, CalendarInterval | DayTime(..) | YearMonth(..) | Time(_))
            };
            let has_odd_name = |field: &Field| field.name.contains(ODD_CHARACTERS);
            let kind = data_type.sql();
            if data_type.contains(&is_foreign) {
                let message = format!("A Delta table cannot hold `{name}`, which is {kind}.");
                return invalid("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message);
            } else if *data_type != Null && data_type.contains(&|inner| *inner == Null) {
                let message = format!("`{name}` is {kind}. Cast its nulls to a type.");
                return invalid("DELTA_COMPLEX_TYPE_COLUMN_CONTAINS_NULL_TYPE", message);
            } else if !self.maps_columns() && any_field(std::slice::from_ref(field), has_odd_name) {
                let message = format!(
                    "A name in `{name}` has a space or one of ,;{{}}()=. Rename it, or set the \
                     table property {MAPPING_MODE} to name."
                );
                return invalid("DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES", message);
            } else if self.is_on(CHANGE_FEED)
                && FEED_COLUMNS.contains(&name.to_lowercase().as_str())
            {
                let message = format!("The change feed needs the name `{name}` for itself.");
                return invalid("DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS", message);
            } else if self.is_partition_column(field)
                && (data_type.is_nested() || *data_type == Null)
            {
                let message = format!("Cannot partition by `{name}`, which is {kind}.");
                return invalid("DELTA_INVALID_PARTITION_COLUMN_TYPE", message);
            }
        }
        let is_stored =
            |it: &Field| !self.is_partition_column(it) && it.data_type != DataType::Null;
        match (self.fields.iter().any(is_stored), self.metadata.partition_columns.is_empty()) {
            (true, _) => Ok(()),
            (false, true) => {
                invalid("DELTA_EMPTY_DATA", "A table needs a column with a type.".into())
            }
            (false, false) => invalid(
                "DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION",
                "Partitioning by every column would leave nothing for the files.".into(),
            ),
        }
    }
}

/// Names must differ in more than their case, whatever the session's setting.
pub fn check_distinct(fields: &[Field]) -> Result<()> {
    let repeated = |fields: &[Field]| {
        let mut seen = HashSet::new();
        fields.iter().find(|it| !seen.insert(it.name.to_lowercase())).map(|it| it.name.clone())
    };
    let has_repeat =
        |it: &DataType| matches!(it, DataType::Struct(inner) if repeated(inner).is_some());
    let inside =
        || fields.iter().find(|it| it.data_type.contains(&has_repeat)).map(|it| it.name.clone());
    repeated(fields).or_else(inside).map_or(Ok(()), |name| {
        let message = format!("`{name}`, or a field in it, appears twice. Rename one.");
        invalid("DELTA_DUPLICATE_COLUMNS_FOUND.DATA", message)
    })
}
