//! Interval literals.

use datafusion::common::ScalarValue;

use super::literal::unescape;
use crate::error::{Class, Result};
use crate::plan::{DataType, Literal, Span, read_interval_fields};

/// What follows the word INTERVAL: `'1 day'`, `-2 hours 30 minutes` or `'1-2' YEAR TO MONTH`.
pub fn parse_interval(text: &str) -> Result<Literal> {
    let error = |condition, why: &str| {
        Class::Parse.error(condition, format!("INTERVAL {text} is invalid: {why}."))
    };
    let unreadable = |condition| error(condition, "its value is malformed or out of range");
    // Every second piece was in quotes.
    let text = unescape(text, '\0');
    let pieces = text.split(['\'', '"']).map(str::trim).collect::<Vec<_>>();
    let (data_type, amount) = match pieces[..] {
        [sign @ ("" | "+" | "-"), value, fields]
            if fields.split_whitespace().any(|word| word.eq_ignore_ascii_case("to")) =>
        {
            let data_type = DataType::interval_named(fields);
            let Some((start, end)) = data_type.as_ref().and_then(DataType::interval_fields) else {
                let condition = "INVALID_INTERVAL_FORMAT.UNSUPPORTED_FROM_TO_EXPRESSION";
                return Err(error(condition, "no interval has these fields"));
            };
            (data_type, read_interval_fields(&signed(sign, value), start, end))
        }
        _ => {
            let span = unquoted(&pieces).and_then(|text| Span::parse(&text)).unwrap_or_default();
            let Some((start, end)) = span.fields else {
                return Err(unreadable("INVALID_TYPED_LITERAL"));
            };
            let amount =
                if span.months == 0 { span.total_micros() } else { Some(span.months.into()) };
            (DataType::interval(start, end), amount)
        }
    };
    let data_type = data_type.ok_or_else(|| {
        error("_LEGACY_ERROR_TEMP_0029", "years and months do not mix with days and times")
    })?;
    let value = match data_type {
        DataType::DayTime(..) => ScalarValue::DurationMicrosecond(amount),
        _ => ScalarValue::IntervalYearMonth(amount.and_then(|months| months.try_into().ok())),
    };
    match value.is_null() {
        true => Err(unreadable("INVALID_INTERVAL_FORMAT.INTERVAL_PARSING")),
        false => Ok(Literal { value, data_type }),
    }
}

/// `value` with one sign in place of its own and the one that ends `before`.
fn signed(before: &str, value: &str) -> String {
    let sign = if before.ends_with('-') == value.starts_with('-') { "" } else { "-" };
    format!("{sign}{}", value.strip_prefix(['+', '-']).unwrap_or(value).trim_start())
}

/// The amounts and their units. Either one pair of quotes holds them all, or each holds a number.
fn unquoted(pieces: &[&str]) -> Option<String> {
    if let ["", all, ""] = pieces {
        return Some(all.to_string());
    }
    let words = pieces.chunks(2).map(|pair| match pair {
        [_, value] if value.contains(char::is_alphabetic) => None,
        [before, value] => {
            Some(format!("{} {}", before.trim_end_matches(['+', '-']), signed(before, value)))
        }
        _ => Some(pair.concat()),
    });
    Some(words.collect::<Option<Vec<_>>>()?.join(" "))
}
