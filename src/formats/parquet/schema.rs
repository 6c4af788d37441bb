//! The columns that a file says it has, in Spark's types.

use std::slice::Iter;
use std::sync::Arc;

use arrow::datatypes::{DataType as Arrow, Fields, TimeUnit};
use foldhash::{HashMap, HashSet};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::schema::types::{ColumnDescPtr, Type};

use super::SCHEMA_KEY;
use super::footer::Footer;
use super::projection::count_leaves;
use crate::error::{Class, Error, Result};
use crate::formats::stored::infer::FileSchema;
use crate::plan::{DataType, Field, MAX_PRECISION};
use crate::settings::Settings;
use crate::storage::InputFile;

const COLLATIONS_KEY: &str = "__COLLATIONS";
const INT96_AS_TIMESTAMP: &str = "spark.sql.parquet.int96AsTimestamp";
const IGNORES_VARIANTS: &str = "spark.sql.parquet.ignoreVariantAnnotation";

/// The settings that choose a type where Parquet's own leaves a choice.
#[derive(Clone, Copy)]
pub struct TypeOptions {
    binary_as_string: bool,
    int96_as_timestamp: bool,
    nanos_as_long: bool,
    infers_ntz: bool,
    ignores_variants: bool,
    respects_unknown: bool,
}

impl TypeOptions {
    pub fn new(settings: &Settings, infers_ntz: bool) -> Result<Self> {
        Ok(Self {
            binary_as_string: settings.flag("spark.sql.parquet.binaryAsString")?,
            int96_as_timestamp: settings.parsed(INT96_AS_TIMESTAMP)?.unwrap_or(true),
            nanos_as_long: settings.flag("spark.sql.legacy.parquet.nanosAsLong")?,
            infers_ntz,
            ignores_variants: settings.flag(IGNORES_VARIANTS)?,
            respects_unknown: settings
                .flag("spark.sql.parquet.reader.respectUnknownTypeAnnotation.enabled")?,
        })
    }

    pub fn schema(&self, footer: &Footer, file: &InputFile) -> Result<FileSchema> {
        let noted = match footer.note(SCHEMA_KEY).map(DataType::from_json) {
            Some(Ok(DataType::Struct(fields))) => Some(fields),
            _ => None,
        };
        let is_from_spark = noted.is_some();
        let (leaves, mut variants) = (footer.stored.columns(), HashSet::default());
        find_variants(footer.stored.root_schema(), 0, &mut variants);
        let mut walk =
            Walk { options: self, file, leaves: leaves.iter(), leaf_count: leaves.len(), variants };
        let noted = noted.as_deref().unwrap_or_default();
        let fields = walk.fields(footer.arrow.schema().fields(), noted)?;
        let keeps_void = is_from_spark || self.respects_unknown;
        Ok(FileSchema {
            fields,
            untyped: if keeps_void { DataType::Null } else { DataType::Integer },
        })
    }
}

/// Notes the first leaf and the number of leaves of each group that is marked as a variant, and
/// returns the position of the leaf after this node.
#[recursive::recursive]
fn find_variants(node: &Type, first: usize, found: &mut HashSet<(usize, usize)>) -> usize {
    if !node.is_group() {
        return first + 1;
    }
    let end = node.get_fields().iter().fold(first, |next, field| find_variants(field, next, found));
    if let Some(LogicalType::Variant(_)) = node.get_basic_info().logical_type_ref() {
        found.insert((first, end - first));
    }
    end
}

/// Goes by the stored columns. The schema that Spark noted in the footer only adds to what they
/// say, since a program that rewrites a file may keep that note and change the columns.
struct Walk<'a> {
    options: &'a TypeOptions,
    file: &'a InputFile,
    leaves: Iter<'a, ColumnDescPtr>,
    leaf_count: usize,
    variants: HashSet<(usize, usize)>,
}

impl Walk<'_> {
    fn fields(&mut self, stored: &Fields, noted: &[Field]) -> Result<Vec<Field>> {
        let noted: HashMap<_, _> = noted.iter().map(|field| (field.name.as_str(), field)).collect();
        let mut fields = Vec::new();
        for field in stored {
            let noted = noted.get(field.name().as_str());
            let data_type =
                self.data_type(field.data_type(), noted.map(|noted| &noted.data_type))?;
            let metadata = noted.and_then(|noted| noted.metadata.clone());
            if metadata.as_ref().is_some_and(|metadata| metadata.contains_key(COLLATIONS_KEY)) {
                return Err(Error::unsupported(format!(
                    "collations, and `{}` has one in {}. To compare its strings by their bytes, \
                     give a schema",
                    field.name(),
                    self.file
                )));
            }
            fields.push(Field { metadata, ..Field::new(field.name(), data_type) });
        }
        Ok(fields)
    }

    #[recursive::recursive]
    fn data_type(&mut self, stored: &Arrow, noted: Option<&DataType>) -> Result<DataType> {
        Ok(match (stored, noted) {
            (Arrow::Struct(parts), _) if self.is_variant(stored, parts, noted) => {
                self.leaves.nth(count_leaves(stored) - 1);
                DataType::Variant
            }
            (Arrow::Struct(fields), Some(DataType::Struct(noted))) => {
                DataType::struct_of(self.fields(fields, noted)?)
            }
            (Arrow::Struct(fields), _) => DataType::struct_of(self.fields(fields, &[])?),
            (Arrow::List(item), Some(DataType::Array { element, .. })) => {
                DataType::array(self.data_type(item.data_type(), Some(element))?, true)
            }
            (Arrow::List(item), _) => {
                DataType::array(self.data_type(item.data_type(), None)?, true)
            }
            (Arrow::Map(entry, _), _) if let Arrow::Struct(pair) = entry.data_type() => {
                let (key, value) = match noted {
                    Some(DataType::Map { key, value, .. }) => {
                        (Some(Arc::as_ref(key)), Some(Arc::as_ref(value)))
                    }
                    _ => (None, None),
                };
                let key = self.data_type(pair[0].data_type(), key)?;
                DataType::map(key, self.data_type(pair[1].data_type(), value)?, true)
            }
            _ => self.leaf(stored, noted)?,
        })
    }

    /// Spark 4.0 says so only in its note.
    fn is_variant(&self, stored: &Arrow, parts: &Fields, noted: Option<&DataType>) -> bool {
        let first = self.leaf_count - self.leaves.len();
        !self.options.ignores_variants
            && parts.find("metadata").is_some_and(|(_, part)| *part.data_type() == Arrow::Binary)
            && (noted == Some(&DataType::Variant)
                || self.variants.contains(&(first, count_leaves(stored))))
    }

    fn leaf(&mut self, stored: &Arrow, noted: Option<&DataType>) -> Result<DataType> {
        let (options, file) = (self.options, self.file);
        let leaf = self.leaves.next().ok_or_else(|| file.damaged("its schema is malformed"))?;
        let is_int96 = leaf.physical_type() == Physical::INT96;
        let is_plain =
            leaf.logical_type_ref().is_none() && leaf.converted_type() == ConvertedType::NONE;
        let unsupported = |kind: &str| {
            Err(Error::unsupported(format!(
                "the Parquet type {kind}, which the column `{}` of {file} has. Give a schema \
                 without that column",
                leaf.path().string()
            )))
        };
        Ok(match (stored, noted) {
            _ if leaf.logical_type_ref() == Some(&LogicalType::Unknown) => DataType::Null,
            (Arrow::Timestamp(TimeUnit::Nanosecond, _), _) if options.nanos_as_long => {
                DataType::Long
            }
            (Arrow::Int32, Some(noted @ DataType::YearMonth(..)))
            | (Arrow::Int64, Some(noted @ DataType::DayTime(..)))
            | (Arrow::Time64(TimeUnit::Microsecond), Some(noted @ DataType::Time(_)))
            | (Arrow::Binary, Some(noted @ (DataType::String | DataType::Binary)))
            | (
                Arrow::Timestamp(..),
                Some(noted @ (DataType::Timestamp | DataType::TimestampNtz)),
            ) => noted.clone(),
            (_, None) if is_int96 && !options.int96_as_timestamp => {
                let message = format!(
                    "The column `{}` of {file} is INT96, which can only be read as a timestamp. \
                     Set {INT96_AS_TIMESTAMP} to true.",
                    leaf.path().string()
                );
                return Err(Class::Analysis.error("PARQUET_TYPE_ILLEGAL", message));
            }
            _ if is_int96 => DataType::Timestamp,
            (Arrow::Timestamp(..), _) if !options.infers_ntz => DataType::Timestamp,
            (Arrow::Binary, _) if options.binary_as_string && is_plain => DataType::String,
            (Arrow::Decimal256(precision @ ..=MAX_PRECISION, scale), _) => {
                DataType::Decimal(*precision, *scale as u8)
            }
            (Arrow::Decimal256(precision, scale), _) => {
                return unsupported(&format!("DECIMAL({precision},{scale})"));
            }
            (Arrow::Time64(TimeUnit::Nanosecond), _) => return unsupported("TIME in nanoseconds"),
            _ => DataType::from_arrow(stored)?,
        })
    }
}
