//! SQL expressions and DDL types, parsed into the plan that the DataFrame API builds.

mod dialect;
mod expr;
#[allow(dead_code)]
mod interval;
mod literal;
mod types;

pub use expr::parse_expr;
#[allow(unused_imports)]
pub use interval::parse_interval;
pub use types::{parse_schema, parse_type};

use crate::error::{Class, Error};

fn syntax_error(text: &str, detail: impl std::fmt::Display) -> Error {
    let detail = detail.to_string();
    let detail = detail.trim_start_matches("sql parser error: ");
    Class::Parse.error("PARSE_SYNTAX_ERROR", format!("Syntax error: {detail}\n\n{text}"))
}
