//! SQL statements, expressions and DDL types, parsed into the plan that the DataFrame API builds.

mod dialect;
mod expr;
mod from;
mod function;
mod interval;
mod literal;
mod query;
mod statement;
mod tokens;
mod types;

use sqlparser::ast::ObjectName;

pub use statement::{parse_expr, parse_statement, parse_table_name};
pub use types::{parse_schema, parse_type};

use crate::error::{Class, Error};

fn syntax_error(text: &str, detail: impl std::fmt::Display) -> Error {
    let detail = detail.to_string();
    let detail = detail.trim_start_matches("sql parser error: ");
    Class::Parse.error("PARSE_SYNTAX_ERROR", format!("Syntax error: {detail}\n\n{text}"))
}

fn name_parts(name: &ObjectName) -> Vec<String> {
    name.0.iter().filter_map(|part| part.as_ident()).map(|part| part.value.clone()).collect()
}
