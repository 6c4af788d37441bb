//! `char(n)` and `varchar(n)`. As in Spark, a column of either is a string, and its declared type is
//! kept as text in the column's metadata.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::types::{DataType, Field};

const DECLARED_TYPE: &str = "__CHAR_VARCHAR_TYPE_STRING";

/// How a string was declared. A type has one for each string in it, from left to right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextType {
    String,
    Char(i32),
    Varchar(i32),
}

impl TextType {
    /// The type at the start of a text, and what follows it.
    fn read(text: &str) -> Option<(Self, &str)> {
        if let Some(rest) = text.strip_prefix("string") {
            return Some((Self::String, rest));
        }
        let (name, rest) = text.split_once('(')?;
        let (length, rest) = rest.split_once(')')?;
        match name {
            "char" => Some((Self::Char(length.parse().ok()?), rest)),
            "varchar" => Some((Self::Varchar(length.parse().ok()?), rest)),
            _ => None,
        }
    }
}

impl fmt::Display for TextType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::String => f.write_str("string"),
            Self::Char(length) => write!(f, "char({length})"),
            Self::Varchar(length) => write!(f, "varchar({length})"),
        }
    }
}

impl DataType {
    /// The type's name, cut at each string in it: `map<`, `,array<` and `>>`.
    fn around_strings(&self) -> Vec<String> {
        self.with_gaps().split('\0').map(str::to_owned).collect()
    }

    #[recursive::recursive]
    fn with_gaps(&self) -> String {
        match self {
            Self::String => "\0".to_owned(),
            Self::Array { element, .. } => format!("array<{}>", element.with_gaps()),
            Self::Map { key, value, .. } => {
                format!("map<{},{}>", key.with_gaps(), value.with_gaps())
            }
            Self::Struct(fields) => {
                let named =
                    |field: &Field| format!("{}:{}", field.name, field.data_type.with_gaps());
                format!("struct<{}>", fields.iter().map(named).collect::<Vec<_>>().join(","))
            }
            other => other.to_string(),
        }
    }

    /// Schema JSON with these types in place of the strings.
    pub fn to_json_declaring(&self, texts: &[TextType]) -> Value {
        let mut json = self.to_json();
        declare(&mut json, &mut texts.iter());
        json
    }
}

#[recursive::recursive]
fn declare(json: &mut Value, texts: &mut std::slice::Iter<TextType>) {
    if *json == "string" {
        *json = texts.next().unwrap_or(&TextType::String).to_string().into();
    }
    for key in ["elementType", "keyType", "valueType"] {
        json.get_mut(key).into_iter().for_each(|inner| declare(inner, texts));
    }
    for field in json.get_mut("fields").and_then(Value::as_array_mut).into_iter().flatten() {
        field.get_mut("type").into_iter().for_each(|inner| declare(inner, texts));
    }
}

/// The reverse of [`declare`].
#[recursive::recursive]
fn declared(json: &Value, texts: &mut Vec<TextType>) {
    texts.extend(json.as_str().and_then(TextType::read).map(|(text, _)| text));
    for key in ["elementType", "keyType", "valueType"] {
        json.get(key).into_iter().for_each(|inner| declared(inner, texts));
    }
    for field in json["fields"].as_array().into_iter().flatten() {
        declared(&field["type"], texts);
    }
}

impl Field {
    /// The column with the lengths that the schema JSON of its type has, if that has any.
    pub fn with_text_types_of(self, json: &Value) -> Self {
        let mut texts = Vec::new();
        declared(json, &mut texts);
        match texts.iter().any(|text| *text != TextType::String) {
            true => self.with_text_types(&texts),
            false => self,
        }
    }

    /// The column as declared with these types. With no length among them, it has plain strings.
    pub fn with_text_types(self, texts: &[TextType]) -> Self {
        let mut metadata = self.metadata.as_deref().cloned().unwrap_or_default();
        metadata.remove(DECLARED_TYPE);
        if texts.iter().any(|text| *text != TextType::String) {
            let names = texts.iter().map(ToString::to_string).chain([String::new()]);
            let pieces = self.data_type.around_strings().into_iter().zip(names);
            let declared: String = pieces.map(|(piece, name)| piece + &name).collect();
            metadata.insert(DECLARED_TYPE.to_owned(), declared.into());
        }
        Self { metadata: (!metadata.is_empty()).then(|| Arc::new(metadata)), ..self }
    }

    /// `None` unless the column was declared with a length, and still has that shape.
    pub fn text_types(&self) -> Option<Vec<TextType>> {
        let mut rest = self.declaration()?;
        let (pieces, mut texts) = (self.data_type.around_strings(), Vec::new());
        let (last, before) = pieces.split_last()?;
        for piece in before {
            let (text, after) = TextType::read(rest.strip_prefix(piece.as_str())?)?;
            texts.push(text);
            rest = after;
        }
        (rest == last).then_some(texts)
    }

    /// The type as DESCRIBE shows it.
    pub fn declared_type(&self) -> String {
        let declared = self.text_types().and(self.declaration());
        declared.map_or_else(|| self.data_type.to_string(), str::to_owned)
    }

    fn declaration(&self) -> Option<&str> {
        self.metadata_text(DECLARED_TYPE)
    }

    /// Marks a string that is always padded to this length.
    pub fn with_char_length(self, length: Option<usize>) -> Self {
        let text = length.and_then(|length| length.try_into().ok()).map(TextType::Char);
        self.with_text_types(text.as_slice())
    }

    pub fn char_length(&self) -> Option<usize> {
        match self.text_types().filter(|_| self.data_type == DataType::String)?[..] {
            [TextType::Char(length)] => length.try_into().ok(),
            _ => None,
        }
    }
}
