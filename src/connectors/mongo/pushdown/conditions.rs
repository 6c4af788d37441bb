//! The tests on one field, as conditions of which a document that passes meets at least one.
//!
//! An index can serve them only if each is a narrow range of it. All numbers share one range, and
//! so do strings and symbols, while arrays have none.

use std::cmp::Ordering;

use datafusion::common::ScalarValue;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Bson, Document, doc};

use super::bounds::{Bounds, double};
use crate::connectors::mongo::json::Flavour;
use crate::connectors::mongo::options::{Mode, MongoOptions};
use crate::connectors::mongo::raw::{TYPE_NAMES, tag};
use crate::io::{Comparison, Test};
use crate::plan::DataType;

/// A longer list could make the command too large for the server.
const MAX_IN_LIST: usize = 10_000;
/// Without an index, the server tries each range on each document.
const MAX_RANGES: usize = 64;

const NUMBERS: [u8; 4] = [tag::INT32, tag::INT64, tag::DOUBLE, tag::DECIMAL];

pub struct Target<'a> {
    pub data_type: &'a DataType,
    pub options: &'a MongoOptions,
    pub collated: bool,
    /// Whether the field is known to be nowhere an array or undefined.
    pub is_plain: bool,
}

/// Whether two tests of a field make one condition: a range, or a list of values to leave out.
pub fn go_together(first: &Test, second: &Test) -> bool {
    matches!((first, second), (Test::Compare(..), Test::Compare(..)))
        && is_bound(first) == is_bound(second)
}

pub fn is_bound(test: &Test) -> bool {
    matches!(test, Test::Compare(comparison, _) if *comparison != Comparison::NotEqual)
}

fn is_upper(comparison: Comparison) -> bool {
    matches!(comparison, Comparison::Less | Comparison::LessOrEqual)
}

/// Whether a text that starts with this character could pass all the tests.
pub fn may_start_with(tests: &[&Test], first: char) -> bool {
    let initial = |value: &ScalarValue| value.try_as_str().flatten()?.chars().next();
    tests.iter().all(|test| match test {
        Test::In(values) => values.iter().any(|value| initial(value) == Some(first)),
        Test::StartsWith(prefix) => prefix.is_empty() || prefix.starts_with(first),
        Test::Compare(Comparison::NotEqual, _) | Test::IsNotNull => true,
        Test::Compare(comparison, value) if is_upper(*comparison) => initial(value) >= Some(first),
        Test::Compare(_, value) => initial(value) <= Some(first),
        Test::IsNull => false,
    })
}

impl Target<'_> {
    /// Several tests must [go together](go_together).
    pub fn conditions(&self, tests: &[&Test]) -> Option<Vec<Document>> {
        let mut conditions = match tests {
            // PERMISSIVE makes nulls of its own.
            [Test::IsNull] => {
                return (self.options.mode != Mode::Permissive).then(|| vec![doc! {"$eq": null}]);
            }
            // To the server, `[null]` equals null, and so does undefined before version 8.
            [Test::IsNotNull] => {
                return Some(vec![doc! {"$ne": null}, doc! {"$type": ["array", "undefined"]}]);
            }
            [Test::In(values)] => self.any_of(values)?,
            // A collation makes more strings equal, which is harmless, but also orders them otherwise.
            _ if *self.data_type == DataType::String && self.collated => return None,
            [Test::StartsWith(prefix)] if !prefix.contains('\0') => {
                vec![doc! {"$gte": prefix, "$regex": format!("^{}", regex::escape(prefix))}]
            }
            [Test::Compare(Comparison::NotEqual, _), ..] => vec![self.none_of(tests)],
            _ => vec![self.range(tests)?],
        };
        // Spark ranks NaN above every number, and the server nowhere.
        if self.data_type.is_numeric() && matches!(tests, [Test::Compare(..), ..]) {
            conditions.push(doc! {"$eq": f64::NAN});
        }
        let judged = match self.data_type {
            DataType::String => self.judge_other_texts(tests, &mut conditions),
            DataType::Boolean => vec![tag::BOOLEAN, tag::UNDEFINED],
            other if other.is_numeric() => [&NUMBERS[..], &[tag::UNDEFINED]].concat(),
            _ => vec![tag::DATE, tag::UNDEFINED],
        };
        conditions.push(other_types(&judged));
        Some(conditions)
    }

    fn any_of(&self, values: &[ScalarValue]) -> Option<Vec<Document>> {
        let of = |value: &ScalarValue| Bounds::of(value, self.data_type);
        let bounds = values.iter().map(of).collect::<Option<Vec<_>>>()?;
        let between = |least: &Bson, greatest: &Bson| doc! {"$gte": least, "$lte": greatest};
        if bounds.iter().all(Bounds::is_exact) {
            let points: Vec<_> = bounds.into_iter().map(|point| point.least).collect();
            return (points.len() <= MAX_IN_LIST).then(|| vec![doc! {"$in": points}]);
        }
        if bounds.len() <= MAX_RANGES {
            return Some(bounds.iter().map(|each| between(&each.least, &each.greatest)).collect());
        }
        let order =
            |a: &&ScalarValue, b: &&ScalarValue| a.partial_cmp(b).unwrap_or(Ordering::Equal);
        let (first, last) = (of(values.iter().min_by(order)?)?, of(values.iter().max_by(order)?)?);
        let mut span = between(&first.least, &last.greatest);
        if *self.data_type != DataType::Double || values.len() > MAX_IN_LIST {
            return Some(vec![span]);
        }
        // Only a decimal is rounded on its way into a double.
        span.insert("$type", "decimal");
        Some(vec![doc! {"$in": values.iter().filter_map(double).collect::<Vec<_>>()}, span])
    }

    fn none_of(&self, tests: &[&Test]) -> Document {
        let exact = |test: &&Test| {
            let Test::Compare(_, value) = test else { return None };
            Some(Bounds::of(value, self.data_type).filter(Bounds::is_exact)?.least)
        };
        doc! {"$nin": tests.iter().filter_map(exact).chain([Bson::Null]).collect::<Vec<_>>()}
    }

    fn range(&self, tests: &[&Test]) -> Option<Document> {
        let bound = |test: &&Test| {
            let Test::Compare(comparison, value) = test else { return None };
            let bounds = Bounds::of(value, self.data_type)?;
            let (operator, value) = match comparison {
                Comparison::Less if bounds.is_exact() => ("$lt", bounds.greatest),
                Comparison::Greater if bounds.is_exact() => ("$gt", bounds.least),
                _ if is_upper(*comparison) => ("$lte", bounds.greatest),
                _ => ("$gte", bounds.least),
            };
            Some((operator.to_owned(), value))
        };
        // Of two bounds with one operator either will do, since every row passes both.
        Some(tests.iter().filter_map(bound).collect::<Document>()).filter(|range| !range.is_empty())
    }

    /// A value of any type reads as text. Adds what can be asked of some, and gives the types that
    /// need not be let through whole.
    fn judge_other_texts(&self, tests: &[&Test], conditions: &mut Vec<Document>) -> Vec<u8> {
        let (mut judged, flavour) = (vec![tag::STRING], self.options.flavour);
        let json_may_pass = may_start_with(tests, '{');
        // Where a symbol reads as its bare text, the server's test of strings is right for it.
        if !json_may_pass || flavour == Flavour::Plain {
            judged.push(tag::SYMBOL);
        }
        if !json_may_pass || self.is_plain {
            judged.push(tag::UNDEFINED);
        }
        if let Some(ids) = on_object_ids(tests).filter(|_| flavour != Flavour::Canonical) {
            conditions.push(ids);
            judged.push(tag::OBJECT_ID);
        } else if flavour == Flavour::Canonical && !json_may_pass {
            judged.push(tag::OBJECT_ID);
        }
        if may_start_with(tests, '[') && !self.is_plain {
            conditions.push(doc! {"$type": "array"});
        }
        judged
    }
}

/// The tests on the hex digits of an ObjectId, which sort as it does, as a condition on itself.
pub fn on_object_ids(tests: &[&Test]) -> Option<Document> {
    let spelled = |value: &ScalarValue| {
        let text = value.try_as_str()??;
        ObjectId::parse_str(text).ok().filter(|id| id.to_hex() == text).map(Bson::from)
    };
    if let [Test::In(values)] = tests {
        let ids = || values.iter().filter_map(spelled).collect::<Vec<_>>();
        return (values.len() <= MAX_IN_LIST).then(|| doc! {"$in": ids()});
    }
    let bound = |test: &&Test| match test {
        Test::Compare(comparison, value) if is_bound(test) => {
            let operator = if is_upper(*comparison) { "$lte" } else { "$gte" };
            Some((operator.to_owned(), spelled(value)?))
        }
        _ => None,
    };
    Some(tests.iter().filter_map(bound).collect::<Document>()).filter(|range| !range.is_empty())
}

pub fn other_types(judged: &[u8]) -> Document {
    let others = TYPE_NAMES
        .iter()
        .filter(|(tag, _)| !judged.contains(tag) && !matches!(*tag, tag::NULL | tag::ARRAY));
    doc! {"$type": others.map(|(_, name)| *name).collect::<Vec<_>>()}
}
