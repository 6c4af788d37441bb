//! Parsed JSON as a variant.

use super::{JsonSyntax, Kind, Tape, Value};
use crate::codecs::records::excerpt;
use crate::error::{Class, Result};
use crate::plan::MAX_PRECISION;
use crate::values::cast::variant_object;
use crate::values::variant::Node;

/// The one value of a text, which must be standard JSON.
pub fn parse_variant<'a>(tape: &'a mut Tape, text: &'a str) -> Result<Node<'a>> {
    let malformed = |problem: &str| {
        let message = format!(
            "'{}' is not JSON: {problem}. Use `try_parse_json` to get NULL instead.",
            excerpt(text)
        );
        Class::Runtime.error("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", message)
    };
    let syntax = &JsonSyntax::STANDARD;
    let value = tape.parse(syntax, text, 0).map_err(|error| malformed(error.problem))?;
    if syntax.skip_blanks(text, value.end()) < text.len() {
        return Err(malformed("more follows the value"));
    }
    variant_of(value)
}

#[recursive::recursive]
pub fn variant_of(value: Value<'_>) -> Result<Node<'_>> {
    Ok(match value.kind() {
        Kind::Null => Node::NULL,
        Kind::Boolean => Node::leaf(value.text() == "true"),
        Kind::String => Node::leaf(value.text()),
        Kind::Integer | Kind::Float => number(value.text()),
        Kind::Array => Node::Array(value.items().map(variant_of).collect::<Result<_>>()?),
        Kind::Object => variant_object(value.members().map(|(key, it)| (key, variant_of(it))))?,
    })
}

/// A number with an exponent, or with more than 38 digits, is a double.
fn number(text: &str) -> Node<'_> {
    let decimal = || {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let scale = u8::try_from(fraction.len()).ok().filter(|scale| *scale <= MAX_PRECISION)?;
        Node::decimal([whole, fraction].concat().parse().ok()?, scale)
    };
    let double = || {
        let spelling = super::convert::number_word(text).unwrap_or(text);
        spelling.parse::<f64>().map_or(Node::leaf(text), Node::leaf)
    };
    text.parse().ok().map(Node::integer).or_else(decimal).unwrap_or_else(double)
}
