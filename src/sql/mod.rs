//! SQL statements, expressions and DDL types, parsed into the plan that the DataFrame API builds.
//!
//! Every node of sqlparser's tree that is accepted is taken apart without `..`, so each of its
//! clauses is either converted or refused, and one that sqlparser adds breaks the build.

mod arrange;
mod dialect;
mod expr;
mod from;
mod function;
mod grouping;
mod identifiers;
mod interval;
mod keywords;
mod limits;
mod literal;
mod parameters;
mod print;
mod query;
mod respell;
mod sample;
mod select;
mod statement;
mod tokens;
mod types;

use sqlparser::ast::{ObjectName, ObjectNamePart};

pub use parameters::{NOT_CONSTANT, Parameters};
pub use print::{column_definition, comment_clause, identifier, quoted_name, string_literal};
pub use statement::{parse_expr, parse_query, parse_statement, parse_table_name};
pub use types::{parse_declared_schema, parse_schema, parse_type, refuse_generated};

use crate::error::{Class, Error, Result};

/// How many characters of the text a syntax error repeats.
const SHOWN_CHARS: usize = 4000;

fn syntax_error(text: &str, detail: impl std::fmt::Display) -> Error {
    let detail = detail.to_string();
    let detail = detail.trim_start_matches("sql parser error: ");
    let lower = text.to_lowercase();
    let mut words = lower.split(|c: char| !c.is_alphanumeric() && c != '_');
    let message = if words.any(|word| word == "using") && words.any(|word| word == "options") {
        // A source's options may hold a password.
        let place = detail.rfind(" at Line: ").map_or("", |at| &detail[at..]);
        format!("Syntax error{place}. The text is not shown, since it has OPTIONS.")
    } else {
        let cut = |text: &str| match text.char_indices().nth(SHOWN_CHARS) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text.to_owned(),
        };
        format!("Syntax error: {}\n\n{}", cut(detail), cut(text))
    };
    Class::Parse.error("PARSE_SYNTAX_ERROR", message)
}

/// Refuses the first of these clauses that is present.
fn refuse_clauses<const N: usize>(clauses: [(&str, bool); N]) -> Result<()> {
    let present = clauses.into_iter().find(|(_, is_present)| *is_present);
    present.map_or(Ok(()), |(clause, _)| Err(Error::unsupported(clause)))
}

fn name_parts(name: &ObjectName) -> Vec<String> {
    let text = |part: &ObjectNamePart| match part {
        ObjectNamePart::Identifier(name) => name.value.clone(),
        ObjectNamePart::Function(call) => call.to_string(),
    };
    name.0.iter().map(text).collect()
}
