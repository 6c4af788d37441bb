//! A scan's filters, as far as the server can apply them without changing the result.
//!
//! The plan checks every filter again, so a pushed one only has to keep enough. A collation makes
//! more strings equal, which is harmless. Every other test of a string is made on its bytes, and in
//! the column's collation too where that is sure to keep as much, so that an index can serve.

use datafusion::common::ScalarValue;

use crate::connectors::jdbc::clock::{ZeroDates, Zones, literal};
use crate::connectors::jdbc::column::{Collation, Column, Order, TextOrder};
use crate::connectors::jdbc::dialect::Dialect;
use crate::connectors::jdbc::link::Parameter;
use crate::io::{Comparison, Filter, Test};
use crate::plan::DataType;
use crate::values::text::push_decimal;
use crate::values::time::MICROS_PER_DAY;

/// A statement takes 65,535 at most, and planning slows down long before.
const MAX_PARAMETERS: usize = 10_000;
/// The servers limit how deep an expression nests.
const MAX_DEPTH: usize = 100;

/// A constant, and the SQL around its marker, for which `{}` stands.
#[derive(Clone)]
struct Constant(String, Parameter);

/// What the server holds for a value in Spark.
enum Stored {
    Exactly(Constant),
    /// The server's clock may differ from ours by this much.
    Between(Constant, Constant),
}

pub struct Translator<'a> {
    pub dialect: &'static dyn Dialect,
    pub columns: &'a [Column],
    pub zones: &'a Zones,
    pub parameters: Vec<Parameter>,
}

impl Translator<'_> {
    pub fn conditions(&mut self, filters: &[Filter]) -> Vec<String> {
        filters.iter().filter_map(|filter| self.filter(filter, 0)).collect()
    }

    fn filter(&mut self, filter: &Filter, depth: usize) -> Option<String> {
        let bound_before = self.parameters.len();
        let condition = match filter {
            _ if depth > MAX_DEPTH => None,
            Filter::And(left, right) => {
                match (self.filter(left, depth + 1), self.filter(right, depth + 1)) {
                    (Some(left), Some(right)) => Some(format!("({left} AND {right})")),
                    (left, right) => left.or(right),
                }
            }
            Filter::Or(left, right) => (self.filter(left, depth + 1))
                .zip(self.filter(right, depth + 1))
                .map(|(left, right)| format!("({left} OR {right})")),
            Filter::Test { path, test, .. } => (self.columns.iter())
                .find(|column| *path == [column.name.as_str()])
                .and_then(|column| self.with_zero_dates(column, test)),
        };
        let condition = condition.filter(|_| self.parameters.len() <= MAX_PARAMETERS);
        if condition.is_none() {
            self.parameters.truncate(bound_before);
        }
        condition
    }

    /// To the server a zero date is neither null nor the year 1, so each is let through.
    fn with_zero_dates(&mut self, column: &Column, test: &Test) -> Option<String> {
        if self.zones.zero_dates == ZeroDates::Fail || !column.decoded.is_datetime() {
            return self.test(column, test);
        }
        let condition = (column.order != Order::Unknown).then(|| self.test(column, test))??;
        Some(format!("({condition} OR {} + 0 = 0)", self.dialect.quote(&column.name)))
    }

    fn test(&mut self, column: &Column, test: &Test) -> Option<String> {
        let name = self.dialect.quote(&column.name);
        let nullable = self.dialect.null_operand(column);
        match (test, &column.order) {
            (Test::IsNull, _) => Some(format!("({nullable}) IS NULL")),
            (Test::IsNotNull, _) => Some(format!("({nullable}) IS NOT NULL")),
            (_, Order::Unknown) => None,
            (Test::In(values), _) if values.is_empty() => None,
            (_, Order::Text(order)) => self.text_test(&name, order, test),
            (Test::In(values), Order::Flag | Order::Boolean) => {
                let [ScalarValue::Boolean(Some(wanted))] = values[..] else { return None };
                let no = if column.order == Order::Flag { "0" } else { "FALSE" };
                Some(format!("{name} {} {no}", if wanted { "<>" } else { "=" }))
            }
            (Test::In(values), _) => {
                let (mut listed, mut ranges) = (Vec::new(), Vec::new());
                for value in values {
                    match self.stored(column, value)? {
                        Stored::Exactly(constant) => listed.push(constant),
                        Stored::Between(low, high) => ranges.push((low, high)),
                    }
                }
                let mut parts = Vec::from_iter(self.any_of(&name, listed));
                for (low, high) in ranges {
                    parts.push(format!(
                        "{name} BETWEEN {} AND {}",
                        self.bind(low),
                        self.bind(high)
                    ));
                }
                Some(format!("({})", parts.join(" OR ")))
            }
            (Test::Compare(comparison, value), _) => {
                let bound = match (self.stored(column, value)?, comparison) {
                    (Stored::Exactly(constant), _) => constant,
                    (Stored::Between(..), Comparison::NotEqual) => return None,
                    (Stored::Between(_, high), Comparison::Less | Comparison::LessOrEqual) => high,
                    (Stored::Between(low, _), _) => low,
                };
                Some(format!("{name} {} {}", operator(*comparison), self.bind(bound)))
            }
            (Test::StartsWith(_), _) => None,
        }
    }

    fn text_test(&mut self, name: &str, order: &TextOrder, test: &Test) -> Option<String> {
        let (exact, bounds) = match test {
            Test::In(values) => return self.text_among(name, order, values),
            Test::Compare(comparison, value) => {
                let text = value.try_as_str()??;
                let around = format!("{} {}", operator(*comparison), order.as_bytes);
                (text_constant(&around, text)?, vec![(*comparison, text.to_owned())])
            }
            Test::StartsWith(prefix) => {
                let escaped = prefix.replace('!', "!!").replace('%', "!%").replace('_', "!_");
                let around = format!("LIKE {} ESCAPE '!'", order.as_bytes);
                let mut bounds = vec![(Comparison::GreaterOrEqual, prefix.to_string())];
                bounds.extend(with_last_moved(prefix, 1).map(|after| (Comparison::Less, after)));
                (text_constant(&around, &format!("{escaped}%"))?, bounds)
            }
            Test::IsNull | Test::IsNotNull => return None,
        };
        let mut conditions = vec![format!("{} {}", order.bytes, self.bind(exact))];
        let for_index = bounds.into_iter().filter_map(|(comparison, text)| {
            let index = order.index.as_ref()?;
            let (comparison, text) = in_collation(index.collation, comparison, text)?;
            text_constant(&format!("{} {}", operator(comparison), index.constant), &text)
        });
        conditions.extend(for_index.map(|bound| format!("{name} {}", self.bind(bound))));
        Some(format!("({})", conditions.join(" AND ")))
    }

    fn text_among(
        &mut self,
        name: &str,
        order: &TextOrder,
        values: &[ScalarValue],
    ) -> Option<String> {
        let texts = values.iter().map(|value| value.try_as_str().flatten());
        let texts = texts.collect::<Option<Vec<_>>>()?;
        let is_uuid = |text: &&str| text.len() == 36 && uuid::Uuid::try_parse(text).is_ok();
        let (operand, around) = match &order.index {
            Some(index) if index.collation != Collation::Uuid || texts.iter().all(is_uuid) => {
                (name, &index.constant)
            }
            _ => (order.bytes.as_str(), &order.as_bytes),
        };
        let constants = texts.iter().map(|text| text_constant(around, text));
        self.any_of(operand, constants.collect::<Option<_>>()?)
    }

    fn any_of(&mut self, operand: &str, constants: Vec<Constant>) -> Option<String> {
        let markers: Vec<_> = constants.into_iter().map(|constant| self.bind(constant)).collect();
        (!markers.is_empty()).then(|| format!("{operand} IN ({})", markers.join(", ")))
    }

    fn bind(&mut self, Constant(around, parameter): Constant) -> String {
        self.parameters.push(parameter);
        around.replace("{}", &self.dialect.marker(self.parameters.len()))
    }

    fn cast(&self, text: String, to: &DataType) -> Constant {
        Constant(format!("CAST({{}} AS {})", self.dialect.constant_type(to)), Parameter::Text(text))
    }

    fn stored(&self, column: &Column, value: &ScalarValue) -> Option<Stored> {
        let plain = |parameter| Constant("{}".to_owned(), parameter);
        let double =
            |number: f64| number.is_finite().then(|| plain(Parameter::Double(number.to_bits())));
        let constant = match (value, &column.order) {
            (ScalarValue::Int8(n), Order::Number) => plain(Parameter::Integer((*n)?.into())),
            (ScalarValue::Int16(n), Order::Number) => plain(Parameter::Integer((*n)?.into())),
            (ScalarValue::Int32(n), Order::Number) => plain(Parameter::Integer((*n)?.into())),
            (ScalarValue::Int64(n), Order::Number) => plain(Parameter::Integer((*n)?)),
            (ScalarValue::Float32(n), Order::Number) => double((*n)?.into())?,
            (ScalarValue::Float64(n), Order::Number) => double((*n)?)?,
            (ScalarValue::Decimal128(unscaled, _, scale @ 0..=27), Order::Number) => {
                let mut text = Vec::new();
                push_decimal(&mut text, (*unscaled)?, *scale as u8, false);
                self.cast(String::from_utf8(text).ok()?, &DataType::Decimal(38, *scale as u8))
            }
            (ScalarValue::Date32(days), Order::Date) => {
                let local = i64::from((*days)?).checked_mul(MICROS_PER_DAY)?;
                self.cast(literal(local, false)?, &DataType::Date)
            }
            (
                ScalarValue::TimestampMicrosecond(micros, _),
                Order::Local | Order::Instant | Order::SessionInstant,
            ) => {
                return self.stored_time(column, (*micros)?);
            }
            _ => return None,
        };
        Some(Stored::Exactly(constant))
    }

    fn stored_time(&self, column: &Column, micros: i64) -> Option<Stored> {
        let utc = literal(micros, true)?;
        let local = |micros| Some(self.cast(literal(micros, true)?, &DataType::TimestampNtz));
        let within_a_day = || {
            Some(Stored::Between(local(micros - MICROS_PER_DAY)?, local(micros + MICROS_PER_DAY)?))
        };
        let zone = &self.zones.connection;
        match column.order {
            _ if column.decoded == DataType::TimestampNtz => local(micros).map(Stored::Exactly),
            Order::Instant => Some(Stored::Exactly(self.cast(utc + "+00", &DataType::Timestamp))),
            Order::SessionInstant => within_a_day(),
            // Round a change of the clocks, local times are not in the order of their instants.
            _ if zone.offset_at(micros - MICROS_PER_DAY)
                != zone.offset_at(micros + MICROS_PER_DAY) =>
            {
                within_a_day()
            }
            _ => local(zone.to_local(micros)).map(Stored::Exactly),
        }
    }
}

fn text_constant(around: &str, text: &str) -> Option<Constant> {
    (!text.contains('\0')).then(|| Constant(around.to_owned(), text.into()))
}

/// The text with the next code point in place of its last, or with the one before.
fn with_last_moved(text: &str, by: i32) -> Option<String> {
    let mut moved = text.to_owned();
    let last = u32::from(moved.pop()?).checked_add_signed(by)?;
    moved.push(char::from_u32(last)?);
    Some(moved)
}

/// A bound which, in a collation, keeps every text that the given one keeps by bytes.
fn in_collation(
    collation: Collation,
    comparison: Comparison,
    text: String,
) -> Option<(Comparison, String)> {
    match (collation, comparison) {
        (_, Comparison::NotEqual) | (Collation::Other | Collation::Uuid, _) => None,
        (Collation::Binary, _) => Some((comparison, text)),
        // Padding moves only a text that goes on with a control character. So `b\t` lies below `b`,
        // but still above `a`.
        _ if text.bytes().any(|byte| byte < b' ') => None,
        (_, Comparison::Less | Comparison::LessOrEqual) => Some((Comparison::LessOrEqual, text)),
        _ => Some((Comparison::Greater, with_last_moved(&text, -1)?)),
    }
}

fn operator(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::NotEqual => "<>",
        Comparison::Less => "<",
        Comparison::LessOrEqual => "<=",
        Comparison::Greater => ">",
        Comparison::GreaterOrEqual => ">=",
    }
}
