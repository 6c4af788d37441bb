//! A scan's filters, as far as the server can apply them without changing the result.
//!
//! The plan checks every filter again, so a pushed one only has to keep enough. A collation makes
//! more strings equal, which is harmless. Every other test of a string is made on its bytes, and in
//! the column's collation too where that is sure to keep as much, so that an index can serve.

use datafusion::common::ScalarValue;

use crate::connectors::jdbc::clock::{ZeroDates, Zones, literal};
use crate::connectors::jdbc::column::{Collation, Column, Order, TextIndex, TextOrder};
use crate::connectors::jdbc::dialect::Dialect;
use crate::connectors::jdbc::link::Parameter;
use crate::functions::text::push_decimal;
use crate::functions::time::MICROS_PER_DAY;
use crate::io::{Comparison, Filter, Test};
use crate::plan::DataType;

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
        let TextOrder { bytes, as_bytes, index } = order;
        let constant = |around: &str, text: &str| {
            (!text.contains('\0')).then(|| Constant(around.to_owned(), text.into()))
        };
        let (relation, text, for_index) = match test {
            Test::In(values) => {
                let texts = values.iter().map(|value| value.try_as_str().flatten());
                let texts = texts.collect::<Option<Vec<_>>>()?;
                let is_uuid = |text: &&str| text.len() == 36 && uuid::Uuid::try_parse(text).is_ok();
                let takes_them = |index: &&TextIndex| {
                    index.collation != Collation::Uuid || texts.iter().all(is_uuid)
                };
                let (operand, around) = match index.as_ref().filter(takes_them) {
                    Some(index) => (name, &index.constant),
                    None => (bytes.as_str(), as_bytes),
                };
                let constants = texts.iter().map(|text| constant(around, text));
                return self.any_of(operand, constants.collect::<Option<_>>()?);
            }
            Test::Compare(comparison, value) => {
                let text = value.try_as_str()??;
                let bound = index.as_ref().and_then(|it| indexed_bound(it, *comparison, text));
                (format!("{} {{}}", operator(*comparison)), text.to_owned(), bound)
            }
            Test::StartsWith(prefix) => {
                let escaped = prefix.replace('!', "!!").replace('%', "!%").replace('_', "!_");
                let (like, pattern) = ("LIKE {} ESCAPE '!'".to_owned(), format!("{escaped}%"));
                let is_served = index.as_ref().is_some_and(|index| {
                    !matches!(index.collation, Collation::Other | Collation::Uuid)
                });
                (like.clone(), pattern.clone(), is_served.then_some((like, pattern)))
            }
            Test::IsNull | Test::IsNotNull => return None,
        };
        let exact = self.bind(constant(&relation.replace("{}", as_bytes), &text)?);
        let Some((index, (relation, text))) = index.as_ref().zip(for_index) else {
            return Some(format!("{bytes} {exact}"));
        };
        let indexed = self.bind(constant(&relation.replace("{}", &index.constant), &text)?);
        Some(format!("({bytes} {exact} AND {name} {indexed})"))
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

/// A comparison and a text which, in the column's collation, keep every row that the given ones
/// keep by bytes.
fn indexed_bound(
    index: &TextIndex,
    comparison: Comparison,
    text: &str,
) -> Option<(String, String)> {
    let bound = |comparison, text| Some((format!("{} {{}}", operator(comparison)), text));
    match (index.collation, comparison) {
        (_, Comparison::NotEqual) => None,
        (Collation::Binary, _) => bound(comparison, text.to_owned()),
        // Padding changes the order only of texts that go on with a control character. So `a\t`
        // lies below `a`, but still above the text before `a`.
        (Collation::PaddedBinary, _) if text.bytes().any(|byte| byte < b' ') => None,
        (Collation::PaddedBinary, Comparison::Less | Comparison::LessOrEqual) => {
            bound(Comparison::LessOrEqual, text.to_owned())
        }
        (Collation::PaddedBinary, _) => {
            let mut before = text.to_owned();
            let last = before.pop()?;
            before.push(char::from_u32(u32::from(last) - 1)?);
            bound(Comparison::Greater, before)
        }
        _ => None,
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
