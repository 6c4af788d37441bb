//! The columns, filters and limit of a scan, as far as the server can apply them without
//! changing the result.
//!
//! The plan checks every filter again, so a pushed one only has to keep enough. The server
//! compares within one BSON type, where Spark compares the converted values, so each test also
//! lets through the types that it cannot judge.

use std::collections::HashSet;

use datafusion::common::ScalarValue;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Bson, DateTime, Document, doc};

use super::cursor::Query;
use super::options::{Mode, MongoOptions};
use super::raw::{TYPE_NAMES, tag};
use super::types::{Layout, Origin, Schema};
use crate::operators::{Comparison, Filter, RowLimit, ScanRequest, Test};
use crate::plan::DataType;

/// A longer list could make the command too large for the server.
const MAX_IN_LIST: usize = 10_000;
/// For all filters together, which leaves most of a command's 16 MB to the user's pipeline.
const MAX_FILTER_BYTES: usize = 4 << 20;
/// Each change between AND and OR takes two of the 200 levels that the server allows.
const MAX_ALTERNATIONS: usize = 30;

pub fn query(
    request: &ScanRequest,
    schema: &Schema,
    options: &MongoOptions,
    collated: bool,
) -> Query {
    let limit = match request.limit {
        Some(RowLimit::Exactly(rows)) if options.mode == Mode::DropMalformed => {
            Some(RowLimit::AtLeast(rows))
        }
        other => other,
    };
    let columns = schema.layouts.len();
    if !options.pushdown {
        return Query { limit, columns, ..Query::default() };
    }
    let translator = Translator { schema, options, collated };
    let mut room = MAX_FILTER_BYTES;
    let fits = |filter: &Document| {
        let left = filter.to_vec().ok().and_then(|bytes| room.checked_sub(bytes.len()));
        left.map(|left| room = left).is_some()
    };
    let filters = request.filters.iter().filter_map(|filter| translator.filter(filter, "", 0));
    let filters = filters.filter(fits).collect();
    Query { filters, projection: projection(request, schema), limit, columns, ..Query::default() }
}

/// A name that the server would read as a path or an operator.
fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.contains(['.', '\0']) && !name.starts_with('$')
}

/// `_id` always stays: a cursor resumes by it, and an error names it.
fn projection(request: &ScanRequest, schema: &Schema) -> Option<Document> {
    let excludes = request.open_ended && schema.origin == Origin::Inferred;
    let wanted: HashSet<_> = request.columns.iter().collect();
    let names = schema
        .fields
        .iter()
        .enumerate()
        .filter(|(position, _)| wanted.contains(position) != excludes);
    let names = names.map(|(_, field)| field.name.as_str()).filter(|name| *name != "_id");
    let mut projection = if excludes {
        Document::new()
    } else {
        doc! {"_id": 1}
    };
    for name in names {
        match is_plain(name) {
            true => projection.insert(name, i32::from(!excludes)),
            false => return None,
        };
    }
    Some(projection).filter(|projection| !projection.is_empty())
}

struct Translator<'a> {
    schema: &'a Schema,
    options: &'a MongoOptions,
    collated: bool,
}

impl Translator<'_> {
    /// `outer` is the operator around the filter.
    #[recursive::recursive]
    fn filter(&self, filter: &Filter, outer: &str, alternations: usize) -> Option<Document> {
        let part = |part, operator| {
            self.filter(part, operator, alternations + usize::from(operator != outer))
        };
        match filter {
            _ if alternations > MAX_ALTERNATIONS => None,
            Filter::And(left, right) => match (part(left, "$and"), part(right, "$and")) {
                (Some(left), Some(right)) => Some(joined("$and", [left, right])),
                (left, right) => left.or(right),
            },
            Filter::Or(left, right) => {
                Some(joined("$or", [part(left, "$or")?, part(right, "$or")?]))
            }
            Filter::Test { path, data_type, test }
                if path.iter().all(|name| is_plain(name))
                    && self.options.corrupt_column.as_ref() != Some(&path[0]) =>
            {
                self.test(path, data_type, test)
            }
            Filter::Test { .. } => None,
        }
    }

    fn test(&self, path: &[String], data_type: &DataType, test: &Test) -> Option<Document> {
        let column = self.schema.fields.iter().position(|field| field.name == path[0])?;
        let mut layout = &self.schema.layouts[column];
        for depth in 1..path.len() {
            let parent = path[..depth].join(".");
            match (layout, test) {
                (Layout::Struct { members, special: None, .. }, _) => {
                    layout = &members.iter().find(|(name, _)| *name == path[depth])?.1
                }
                (Layout::Struct { special: Some(tag::OBJECT_ID), .. }, Test::In(values)) => {
                    return Some(
                        doc! {"$or": [{&parent: {"$in": object_ids(values)}}, {&parent: other_types(&[tag::OBJECT_ID])}]},
                    );
                }
                _ => return None,
            }
        }
        let name = path.join(".");
        let conditions = self.conditions(data_type, test, name == "_id")?;
        Some(joined("$or", conditions.into_iter().map(|condition| doc! {&name: condition})))
    }

    /// Conditions on a field, of which a row that passes the test meets at least one.
    fn conditions(&self, data_type: &DataType, test: &Test, is_id: bool) -> Option<Vec<Document>> {
        let judged: &[u8] = match (test, data_type) {
            // PERMISSIVE makes nulls of its own.
            (Test::IsNull, _) => {
                return (self.options.mode != Mode::Permissive).then(|| vec![doc! {"$eq": null}]);
            }
            // To the server, `[null]` equals null, and so does undefined before version 8.
            (Test::IsNotNull, _) => {
                return Some(vec![doc! {"$ne": null}, doc! {"$type": ["array", "undefined"]}]);
            }
            (_, DataType::String) => &[tag::STRING],
            (_, DataType::Boolean) => &[tag::BOOLEAN],
            (_, DataType::Timestamp) => &[tag::DATE],
            (_, DataType::Integer | DataType::Long | DataType::Double) => {
                &[tag::INT32, tag::INT64, tag::DOUBLE]
            }
            _ => return None,
        };
        let is_text = *data_type == DataType::String;
        let (mut conditions, mut judged, mut arrays_can_pass) =
            (Vec::new(), judged.to_vec(), is_text);
        match test {
            Test::In(values) if values.len() <= MAX_IN_LIST => {
                let mut candidates = values
                    .iter()
                    .map(|value| bson_value(value, false))
                    .collect::<Option<Vec<_>>>()?;
                let texts = || values.iter().filter_map(|value| value.try_as_str().flatten());
                arrays_can_pass = texts().any(|text| text.starts_with('['));
                if is_text && !texts().any(|text| text.starts_with('{')) {
                    candidates.extend(object_ids(values));
                    // To the server a symbol is a string.
                    judged.extend([tag::OBJECT_ID, tag::SYMBOL]);
                }
                conditions.push(doc! {"$in": candidates});
            }
            // A collation makes more strings equal, which is harmless, but also orders them otherwise.
            _ if is_text && self.collated => return None,
            Test::StartsWith(prefix) if !prefix.contains('\0') => {
                conditions
                    .push(doc! {"$gte": prefix, "$regex": format!("^{}", regex::escape(prefix))});
                arrays_can_pass = prefix.is_empty() || prefix.starts_with('[');
            }
            Test::Compare(comparison, value) => {
                let rounds_up = matches!(comparison, Comparison::Less | Comparison::GreaterOrEqual);
                let bound = bson_value(value, rounds_up)?;
                let operators: &[&str] = match comparison {
                    Comparison::NotEqual if bson_value(value, true) != bson_value(value, false) => {
                        return None;
                    }
                    Comparison::NotEqual => &["$lt", "$gt"],
                    Comparison::Less => &["$lt"],
                    Comparison::LessOrEqual => &["$lte"],
                    Comparison::Greater => &["$gt"],
                    Comparison::GreaterOrEqual => &["$gte"],
                };
                conditions.extend(operators.iter().map(|operator| doc! {*operator: &bound}));
                // Spark ranks NaN above every number, and the server nowhere.
                if data_type.is_numeric() {
                    conditions.push(doc! {"$eq": f64::NAN});
                }
            }
            _ => return None,
        }
        conditions.push(other_types(&judged));
        // Asking for arrays keeps the server from using an index, so it is done only where the
        // text of one could pass.
        if arrays_can_pass && !is_id {
            conditions.push(doc! {"$type": "array"});
        }
        Some(conditions)
    }
}

fn joined(operator: &str, filters: impl IntoIterator<Item = Document>) -> Document {
    // Flattened, since the server limits nesting. A long chain grows in place.
    let mut all = Vec::new();
    for mut filter in filters {
        match filter.remove(operator) {
            Some(Bson::Array(parts)) if all.is_empty() => all = parts,
            Some(Bson::Array(parts)) => all.extend(parts),
            _ => all.push(filter.into()),
        }
    }
    Document::from_iter([(operator.to_owned(), Bson::Array(all))])
}

fn other_types(judged: &[u8]) -> Document {
    let others = TYPE_NAMES
        .iter()
        .filter(|(tag, _)| !judged.contains(tag) && !matches!(*tag, tag::NULL | tag::ARRAY));
    doc! {"$type": others.map(|(_, name)| *name).collect::<Vec<_>>()}
}

fn object_ids(values: &[ScalarValue]) -> Vec<Bson> {
    values
        .iter()
        .filter_map(|value| ObjectId::parse_str(value.try_as_str()??).ok())
        .map(Bson::from)
        .collect()
}

/// A time between two milliseconds is rounded as `rounds_up` says.
fn bson_value(value: &ScalarValue, rounds_up: bool) -> Option<Bson> {
    Some(match value {
        ScalarValue::Boolean(flag) => (*flag)?.into(),
        ScalarValue::Int32(number) => (*number)?.into(),
        ScalarValue::Int64(number) => (*number)?.into(),
        ScalarValue::Float64(number) => number.filter(|double| !double.is_nan())?.into(),
        ScalarValue::Utf8(text) => text.clone()?.into(),
        ScalarValue::TimestampMicrosecond(micros, _) => DateTime::from_millis(
            (*micros)?.div_euclid(1000) + i64::from(rounds_up && (*micros)? % 1000 != 0),
        )
        .into(),
        _ => return None,
    })
}
