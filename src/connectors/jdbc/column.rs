//! A column of a result: how to select it, how its bytes are laid out, and its type in Spark.

use serde::{Deserialize, Serialize};

use crate::error::{Class, Result};
use crate::plan::{DataType, MAX_PRECISION};

/// The form in which a server sends a value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Wire {
    Null,
    Text,
    Bytes,
    MySql(super::mysql::Form),
    Postgres(super::postgres::Form),
}

/// How the server can compare a column with a constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Unknown,
    Number,
    /// A number that stands for a boolean.
    Flag,
    Boolean,
    Date,
    /// A date and time with no zone.
    Local,
    Instant,
    /// `equal` is SQL that turns `{}` into a value which the column's index can look up.
    Text {
        equal: Option<String>,
    },
    Uuid,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// The SQL that selects it.
    pub selected: String,
    pub wire: Wire,
    #[serde(with = "type_json")]
    pub decoded: DataType,
    /// What it is cast to afterwards, if `customSchema` asks for another type.
    #[serde(with = "type_json")]
    pub data_type: DataType,
    pub order: Order,
    /// Whether the user chose the type, so that a decimal may be rounded to fit it.
    pub is_declared: bool,
    /// The length to which the server pads it.
    pub char_length: Option<usize>,
}

impl Column {
    pub fn new(
        name: &str,
        selected: String,
        wire: Wire,
        data_type: DataType,
        order: Order,
    ) -> Self {
        let (name, decoded) = (name.to_owned(), data_type.clone());
        Self {
            name,
            selected,
            wire,
            decoded,
            data_type,
            order,
            is_declared: false,
            char_length: None,
        }
    }

    /// Applies `customSchema`. `as_text` selects the server's own text for the value.
    pub fn declare(&mut self, declared: &DataType, as_text: String) -> Result<()> {
        use DataType::*;
        match (&self.decoded, declared) {
            (Decimal(..), Decimal(..)) => self.decoded = declared.clone(),
            (Timestamp, TimestampNtz | Date) if self.order == Order::Local => {
                self.decoded = TimestampNtz
            }
            (TimestampNtz, Timestamp) => self.decoded = Timestamp,
            // MySQL prints only six digits of a float.
            (Float | Double | String | Binary, _) => {}
            (_, String) | (Decimal(..), Float | Double) => {
                (self.selected, self.wire, self.decoded) = (as_text, Wire::Text, String)
            }
            (Boolean, _) if self.order == Order::Flag && declared.is_numeric() => {
                self.decoded = Long
            }
            _ => {}
        }
        if !crate::functions::cast::castable(&self.decoded, declared, false) {
            let Self { name, data_type, .. } = self;
            return Err(Class::Analysis.error(
                "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION",
                format!("customSchema cannot turn `{name}` from {data_type} into {declared}."),
            ));
        }
        if self.data_type != *declared || matches!(declared, Decimal(..)) {
            self.order = Order::Unknown;
        }
        (self.data_type, self.is_declared) = (declared.clone(), true);
        Ok(())
    }
}

/// Spark's type for a database's decimal. Past 38 digits, those before the point are kept first.
pub fn decimal_type(precision: i64, scale: i64) -> DataType {
    let (whole, scale) = ((precision - scale).max(0), scale.max(0));
    let most = i64::from(MAX_PRECISION);
    let scale = scale.min(most - whole).max(0);
    DataType::Decimal((whole + scale).clamp(1, most) as u8, scale as u8)
}

pub fn check_distinct<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match names.into_iter().find(|name| !seen.insert(*name)) {
        Some(name) => Err(Class::Analysis.error(
            "COLUMN_ALREADY_EXISTS",
            format!("There are two columns named `{name}`. Give one of them another name."),
        )),
        None => Ok(()),
    }
}

pub mod type_json {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::plan::DataType;

    pub fn serialize<S: Serializer>(data_type: &DataType, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&data_type.to_json().to_string())
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<DataType, D::Error> {
        DataType::from_json(&String::deserialize(from)?).map_err(D::Error::custom)
    }
}
