//! A resolved expression, and the settings that decide what expressions mean.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Case, Expr, lit};
use serde::{Deserialize, Serialize};

use super::legacy::Legacy;
use super::program::reference;
use crate::error::Result;
use crate::plan::{DataType, Literal};
use crate::settings::{ANSI, CASE_SENSITIVE, MAP_KEY_POLICY, Settings, TIME_ZONE};
use crate::values::cast::Mode;
use crate::values::text::{Style, TimePatterns, value_text};
use crate::values::time::{PARSER_POLICY, ParserPolicy, Zone};

/// Options of the JSON and CSV functions, and the settings that give their defaults.
const OPTION_SETTINGS: [(&str, &str); 3] = [
    ("columnNameOfCorruptRecord", "spark.sql.columnNameOfCorruptRecord"),
    ("ignoreNullFields", "spark.sql.jsonGenerator.ignoreNullFields"),
    ("timeParserPolicy", PARSER_POLICY),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rules {
    /// Whether a bad cast or an overflow is an error.
    pub ansi: bool,
    pub case_sensitive: bool,
    pub zone: Zone,
    pub parser_policy: ParserPolicy,
    pub legacy: Legacy,
    /// Whether a map's repeated key takes its last value, instead of being an error.
    pub last_key_wins: bool,
    /// The options of the JSON and CSV functions that the settings imply.
    pub default_options: Arc<[(String, String)]>,
    /// The current database, which only a session knows.
    pub database: Option<Arc<str>>,
}

impl Rules {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            ansi: settings.flag(ANSI)?,
            case_sensitive: settings.flag(CASE_SENSITIVE)?,
            zone: settings.get(TIME_ZONE).map_or_else(|| Ok(Zone::system()), Zone::parse)?,
            parser_policy: settings.parsed(PARSER_POLICY)?.unwrap_or_default(),
            legacy: Legacy::new(settings)?,
            last_key_wins: settings
                .get(MAP_KEY_POLICY)
                .is_some_and(|policy| policy.eq_ignore_ascii_case("last_win")),
            default_options: OPTION_SETTINGS
                .iter()
                .filter_map(|(option, key)| {
                    Some((option.to_string(), settings.get(key)?.to_owned()))
                })
                .collect(),
            database: None,
        })
    }

    pub fn mode(&self) -> Mode {
        if self.ansi { Mode::Ansi } else { Mode::Lenient }
    }

    pub fn same_name(&self, a: &str, b: &str) -> bool {
        match self.case_sensitive {
            true => a == b,
            false if a.is_ascii() && b.is_ascii() => a.eq_ignore_ascii_case(b),
            false => a.to_lowercase() == b.to_lowercase(),
        }
    }
}

/// A DataFusion expression with what Spark knows about it.
#[derive(Clone, Debug)]
pub struct Typed {
    pub expr: Expr,
    pub data_type: DataType,
    pub nullable: bool,
    /// The text that names an unaliased column after this expression.
    pub name: String,
}

impl Typed {
    pub fn literal(literal: &Literal, rules: &Rules) -> Result<Self> {
        let Literal { value, data_type } = literal;
        let iso = TimePatterns::default();
        // A tiny decimal is spelt `1E-8`, as in files.
        let style = if data_type.is_numeric() { Style::File(&iso) } else { Style::Show };
        let text = value_text(&value.to_array()?, 0, data_type, style, &rules.zone);
        let name = match data_type {
            _ if value.is_null() => text,
            DataType::Binary => format!("X'{}'", text.replace(['[', ' ', ']'], "")),
            DataType::Time(_) => format!("TIME '{text}'"),
            _ if data_type.is_datetime() => format!("{} '{text}'", data_type.sql()),
            _ => text,
        };
        Ok(Self {
            expr: lit(value.clone()),
            data_type: data_type.clone(),
            nullable: value.is_null(),
            name,
        })
    }

    pub fn constant(value: impl Into<ScalarValue>, data_type: DataType) -> Self {
        let value: ScalarValue = value.into();
        Self { name: value.to_string(), nullable: value.is_null(), expr: lit(value), data_type }
    }

    pub fn text(value: &str) -> Self {
        Self::constant(value, DataType::String)
    }

    pub fn int(value: i32) -> Self {
        Self::constant(value, DataType::Integer)
    }

    /// A column of the plan, by its id.
    pub fn column(id: &str, data_type: DataType) -> Self {
        Self { expr: reference(id), data_type, nullable: true, name: String::new() }
    }

    pub fn null(data_type: DataType) -> Result<Self> {
        Ok(Self::constant(ScalarValue::try_from(data_type.to_arrow())?, data_type))
    }

    /// Null, and not evaluated, where the condition does not hold.
    pub fn only_where(self, condition: Expr) -> Self {
        let branch = (Box::new(condition), Box::new(self.expr));
        Self { expr: Expr::Case(Case::new(None, vec![branch], None)), nullable: true, ..self }
    }

    /// The value of an integer constant.
    pub fn integer(&self) -> Option<i64> {
        let value = self.value().filter(|_| self.data_type.is_integral())?;
        value.cast_to(&arrow::datatypes::DataType::Int64).ok()?.try_into().ok()
    }

    /// The value of a bare integer literal. Only that is spelt as its own digits: a constant such
    /// as `CAST(7 AS INT)` or `3 + 4` is not.
    pub fn integer_literal(&self) -> Option<i64> {
        self.integer().filter(|value| self.name == value.to_string())
    }

    /// The value, if it is known before execution.
    pub fn value(&self) -> Option<&ScalarValue> {
        self.expr.as_literal()
    }

    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn with_nullable(self, nullable: bool) -> Self {
        Self { nullable, ..self }
    }
}
