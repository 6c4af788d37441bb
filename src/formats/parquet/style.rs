//! The Parquet type that each of Spark's is written as, by the settings.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType as Arrow, Int64Type};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::schema::types::{Type, TypePtr};

use super::{field_id, int96};
use crate::error::{Error, Result};
use crate::formats::Setup;
use crate::formats::stored::calendar::{Direction, Kind, Mode, Rebase};
use crate::plan::{DataType, Field};
use crate::settings::PARQUET_TIMESTAMPS;
use crate::values::cast::{from_longs, to_longs};
use crate::values::decimal::decimal_bytes;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Timestamps {
    Micros,
    Millis,
    Int96,
}

pub struct Style {
    timestamps: Timestamps,
    /// Whether decimals, lists and maps are laid out as Hive has them.
    is_legacy: bool,
    writes_ids: bool,
    pub datetime: Rebase,
    pub int96: Rebase,
}

impl Style {
    pub fn new(Setup { settings, rules, .. }: &Setup) -> Result<Self> {
        let name = settings.get(PARQUET_TIMESTAMPS).unwrap_or_default();
        let timestamps = match name.trim().to_uppercase().as_str() {
            "TIMESTAMP_MICROS" => Timestamps::Micros,
            "TIMESTAMP_MILLIS" => Timestamps::Millis,
            "INT96" => Timestamps::Int96,
            _ => {
                return Err(Error::argument(format!(
                    "{PARQUET_TIMESTAMPS} must be TIMESTAMP_MICROS, TIMESTAMP_MILLIS or INT96, not '{name}'."
                )));
            }
        };
        let rebase = |kind: Kind| -> Result<Rebase> {
            let mode = kind.write_settings().into_iter().find_map(|key| settings.get(key));
            let (direction, zone) = (Direction::Write, rules.zone.clone());
            Ok(Rebase { kind, mode: Mode::parse(kind, mode)?, direction, zone })
        };
        Ok(Self {
            timestamps,
            is_legacy: settings.flag("spark.sql.parquet.writeLegacyFormat")?,
            writes_ids: settings.parsed("spark.sql.parquet.fieldId.write.enabled")?.unwrap_or(true),
            datetime: rebase(Kind::Datetime)?,
            int96: rebase(Kind::Int96)?,
        })
    }

    /// Whether [`Self::convert`] may change values of this type.
    pub fn converts(&self, data_type: &DataType) -> bool {
        let rebases = self.datetime.mode != Mode::Corrected;
        match data_type {
            DataType::Date => rebases,
            DataType::Timestamp => rebases || self.timestamps != Timestamps::Micros,
            other => matches!(other, DataType::YearMonth(..)),
        }
    }

    /// The values that are stored for a leaf of this column.
    pub fn convert(&self, leaf: &ArrayRef, column: &str) -> Result<ArrayRef> {
        let place = || format!("The column `{column}`");
        match (leaf.data_type(), self.timestamps) {
            (Arrow::Date32, _) | (Arrow::Timestamp(_, Some(_)), Timestamps::Micros) => {
                self.datetime.apply(leaf, &place)
            }
            (Arrow::Timestamp(_, Some(_)), Timestamps::Millis) => {
                let micros = to_longs(&self.datetime.apply(leaf, &place)?)?;
                Ok(Arc::new(micros.unary::<_, Int64Type>(|micros| micros.div_euclid(1000))))
            }
            (Arrow::Timestamp(_, Some(_)), Timestamps::Int96) => {
                int96::encode(self.int96.apply(leaf, &place)?.as_primitive())
            }
            (Arrow::Interval(_), _) => from_longs(to_longs(leaf)?, &DataType::Integer),
            _ => Ok(leaf.clone()),
        }
    }

    pub fn members(&self, fields: &[Field]) -> ParquetResult<Vec<TypePtr>> {
        let member = |field: &Field| {
            let id = field_id(field).filter(|_| self.writes_ids);
            self.node(&field.name, &field.data_type, Repetition::OPTIONAL, id)
        };
        fields.iter().map(member).collect()
    }

    #[recursive::recursive]
    fn node(
        &self,
        name: &str,
        data_type: &DataType,
        repetition: Repetition,
        id: Option<i32>,
    ) -> ParquetResult<TypePtr> {
        let group = Type::group_type_builder(name).with_repetition(repetition).with_id(id);
        let repeated = |name, mark, fields| {
            let group = Type::group_type_builder(name).with_repetition(Repetition::REPEATED);
            let group = group.with_converted_type(mark).with_fields(fields).build();
            group.map(|group| vec![Arc::new(group)])
        };
        let node = match data_type {
            DataType::Struct(fields) => group.with_fields(self.members(fields)?).build(),
            DataType::Variant => {
                let part = |name| self.node(name, &DataType::Binary, Repetition::REQUIRED, None);
                let parts = vec![part("value")?, part("metadata")?];
                group
                    .with_logical_type(Some(LogicalType::variant(Some(1))))
                    .with_fields(parts)
                    .build()
            }
            DataType::Array { element, .. } => {
                let (list, item) =
                    if self.is_legacy { ("bag", "array") } else { ("list", "element") };
                let item = self.node(item, element, Repetition::OPTIONAL, None)?;
                let list = repeated(list, ConvertedType::NONE, vec![item])?;
                group.with_logical_type(Some(LogicalType::List)).with_fields(list).build()
            }
            DataType::Map { key, value, .. } => {
                let pair = vec![
                    self.node("key", key, Repetition::REQUIRED, None)?,
                    self.node("value", value, Repetition::OPTIONAL, None)?,
                ];
                let mark =
                    if self.is_legacy { ConvertedType::MAP_KEY_VALUE } else { ConvertedType::NONE };
                let entries = repeated("key_value", mark, pair)?;
                group.with_logical_type(Some(LogicalType::Map)).with_fields(entries).build()
            }
            _ => {
                let (physical, logical) = self.leaf_type(data_type)?;
                let mut leaf = Type::primitive_type_builder(name, physical);
                if let DataType::Decimal(precision, scale) = *data_type {
                    leaf = leaf.with_precision(precision.into()).with_scale(scale.into());
                    if physical == Physical::FIXED_LEN_BYTE_ARRAY {
                        leaf = leaf.with_length(decimal_bytes(precision));
                    }
                }
                leaf.with_logical_type(logical).with_repetition(repetition).with_id(id).build()
            }
        };
        node.map(Arc::new)
    }

    fn leaf_type(&self, data_type: &DataType) -> ParquetResult<(Physical, Option<LogicalType>)> {
        let timestamp =
            |is_utc, unit| (Physical::INT64, Some(LogicalType::timestamp(is_utc, unit)));
        Ok(match *data_type {
            DataType::Null => (Physical::INT32, Some(LogicalType::Unknown)),
            DataType::Boolean => (Physical::BOOLEAN, None),
            DataType::Byte => (Physical::INT32, Some(LogicalType::integer(8, true))),
            DataType::Short => (Physical::INT32, Some(LogicalType::integer(16, true))),
            DataType::Integer | DataType::YearMonth(..) => (Physical::INT32, None),
            DataType::Long | DataType::DayTime(..) => (Physical::INT64, None),
            DataType::Float => (Physical::FLOAT, None),
            DataType::Double => (Physical::DOUBLE, None),
            DataType::Decimal(precision, scale) => {
                let physical = match precision {
                    ..=9 if !self.is_legacy => Physical::INT32,
                    ..=18 if !self.is_legacy => Physical::INT64,
                    _ => Physical::FIXED_LEN_BYTE_ARRAY,
                };
                (physical, Some(LogicalType::decimal(scale.into(), precision.into())))
            }
            DataType::String => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            DataType::Binary => (Physical::BYTE_ARRAY, None),
            DataType::Date => (Physical::INT32, Some(LogicalType::Date)),
            DataType::Time(_) => {
                (Physical::INT64, Some(LogicalType::time(false, TimeUnit::MICROS)))
            }
            DataType::TimestampNtz => timestamp(false, TimeUnit::MICROS),
            DataType::Timestamp => match self.timestamps {
                Timestamps::Micros => timestamp(true, TimeUnit::MICROS),
                Timestamps::Millis => timestamp(true, TimeUnit::MILLIS),
                Timestamps::Int96 => (Physical::INT96, None),
            },
            _ => return Err(ParquetError::NYI(data_type.sql())),
        })
    }
}
