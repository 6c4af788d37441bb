//! Names, strings and columns as SQL text that reads back as the same.

use crate::plan::{COMMENT_KEY, DEFAULT_KEY, DataType, Field, GENERATION_KEY, TextType};

pub fn string_literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}

pub fn quoted_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// In quotes only if it needs them.
pub fn identifier(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain { name.to_owned() } else { quoted_name(name) }
}

/// As in CREATE TABLE.
pub fn column_definition(column: &Field) -> String {
    let texts = column.text_types().unwrap_or_default();
    let data_type = declared_type(&column.data_type, &mut texts.iter());
    let default = column.metadata_text(DEFAULT_KEY).map(|text| format!(" DEFAULT {text}"));
    let (name, default) = (identifier(&column.name), default.unwrap_or_default());
    let formula = column.metadata_text(GENERATION_KEY);
    let formula = formula.map(|text| format!(" GENERATED ALWAYS AS ({text})")).unwrap_or_default();
    format!("{name} {data_type}{default}{formula}{}", comment_clause(column))
}

pub fn comment_clause(field: &Field) -> String {
    let comment = field.metadata_text(COMMENT_KEY).map(string_literal);
    comment.map(|text| format!(" COMMENT {text}")).unwrap_or_default()
}

#[recursive::recursive]
fn declared_type(data_type: &DataType, texts: &mut std::slice::Iter<TextType>) -> String {
    match data_type {
        DataType::String => {
            let declared = texts.next().unwrap_or(&TextType::String).to_string();
            format!("{} COLLATE UTF8_BINARY", declared.to_uppercase())
        }
        DataType::Array { element, .. } => format!("ARRAY<{}>", declared_type(element, texts)),
        DataType::Map { key, value, .. } => {
            format!("MAP<{}, {}>", declared_type(key, texts), declared_type(value, texts))
        }
        DataType::Struct(fields) => {
            let member = |field: &Field| {
                let data_type = declared_type(&field.data_type, texts);
                format!("{}: {data_type}{}", identifier(&field.name), comment_clause(field))
            };
            format!("STRUCT<{}>", fields.iter().map(member).collect::<Vec<_>>().join(", "))
        }
        simple => simple.sql(),
    }
}
