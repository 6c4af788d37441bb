//! A column of a result: how to select it, how its bytes are laid out, and its type in Spark.

use serde::{Deserialize, Serialize};

use crate::error::{Class, Error, Result};
use crate::plan::{DataType, Field, MAX_PRECISION};
use crate::settings::Options;
use crate::sql::parse_schema;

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
    /// An instant that the server takes and compares as a local time in the session's zone.
    SessionInstant,
    Text(TextOrder),
}

/// The ways to compare text. Each `String` is SQL, in which `{}` stands for a constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TextOrder {
    /// The column, as something that compares as Spark does.
    pub bytes: String,
    /// What `bytes` is compared with.
    pub as_bytes: String,
    pub index: Option<TextIndex>,
}

/// How to ask so that an index on the column can serve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TextIndex {
    /// What the column itself is compared with.
    pub constant: String,
    pub collation: Collation,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Collation {
    /// By code points, as in Spark.
    Binary,
    /// The same, after the shorter of two texts is padded with spaces.
    PaddedBinary,
    /// Only equal texts are known to be equal in it.
    Other,
    /// The column is a UUID, and takes no other text.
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
    /// Whether a decimal may be rounded to fit: the user chose its type, or the query computes it.
    pub may_round: bool,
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
            may_round: false,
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
        if !crate::values::cast::castable(&self.decoded, declared, false) {
            let Self { name, data_type, .. } = self;
            return Err(Class::Analysis.error(
                "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION",
                format!("customSchema cannot turn `{name}` from {data_type} into {declared}."),
            ));
        }
        if self.data_type != *declared || matches!(declared, Decimal(..)) {
            self.order = Order::Unknown;
        }
        (self.data_type, self.may_round, self.char_length) = (declared.clone(), true, None);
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

/// An option that lists columns with their types.
pub fn fields_option(options: &Options, key: &str) -> Result<Vec<Field>> {
    match options.text(key).map(parse_schema).transpose()? {
        None => Ok(Vec::new()),
        Some(DataType::Struct(fields)) => Ok(fields.to_vec()),
        Some(_) => {
            Err(Error::argument(format!("The option {key} must look like 'a INT, b DATE'.")))
        }
    }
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
