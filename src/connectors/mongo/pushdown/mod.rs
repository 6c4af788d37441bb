//! The columns, filters and limit of a scan, as far as the server can apply them without
//! changing the result.
//!
//! The plan checks every filter again, so a pushed one only has to keep enough. The server
//! compares within one BSON type, where Spark compares the converted values, so each test also
//! lets through the types that it cannot judge.

mod bounds;
mod conditions;

use std::collections::HashSet;

use mongodb::bson::{Bson, Document, doc};

use super::connection::{CollectionInfo, Connection};
use super::cursor::Query;
use super::options::{Mode, MongoOptions};
use super::raw::tag;
use super::types::{Layout, Origin, Schema};
use crate::error::Result;
use crate::io::{Filter, RowLimit, ScanRequest, Test};
use crate::plan::DataType;
use conditions::{Target, go_together, is_bound, may_start_with, on_object_ids, other_types};

/// For all filters together, which leaves most of a command's 16 MB to the user's pipeline.
const MAX_FILTER_BYTES: usize = 4 << 20;
/// Each change between AND and OR takes two of the 200 levels that the server allows.
const MAX_ALTERNATIONS: usize = 30;

pub async fn query(
    request: &ScanRequest,
    schema: &Schema,
    connection: &Connection,
    collection: &CollectionInfo,
) -> Result<Query> {
    let options = &connection.options;
    let limit = match request.limit {
        Some(RowLimit::Exactly(rows)) if options.mode == Mode::DropMalformed => {
            Some(RowLimit::AtLeast(rows))
        }
        other => other,
    };
    let columns = schema.layouts.len();
    if !options.pushdown {
        return Ok(Query { limit, columns, ..Query::default() });
    }
    let terms = terms(&request.filters);
    let plain_fields = plain_fields(&terms, connection, collection).await?;
    let translator = Translator { schema, options, collated: collection.collated, plain_fields };
    let mut room = MAX_FILTER_BYTES;
    let fits = |filter: &Document| {
        let left = filter.to_vec().ok().and_then(|bytes| room.checked_sub(bytes.len()));
        left.map(|left| room = left).is_some()
    };
    let filters = terms.iter().filter_map(|term| translator.term(term, "", 0));
    let filters = filters.filter(fits).collect();
    Ok(Query {
        filters,
        projection: projection(request, schema),
        limit,
        columns,
        ..Query::default()
    })
}

/// One of several things that must all hold.
enum Term<'a> {
    /// Tests of a field that make one condition, since an index serves only one of several.
    Tests {
        path: &'a [String],
        data_type: &'a DataType,
        tests: Vec<&'a Test>,
    },
    Either(&'a Filter, &'a Filter),
}

fn terms<'a>(
    filters: impl IntoIterator<Item = &'a Filter, IntoIter: DoubleEndedIterator>,
) -> Vec<Term<'a>> {
    let (mut terms, mut pending): (Vec<Term>, Vec<_>) =
        (Vec::new(), filters.into_iter().rev().collect());
    while let Some(filter) = pending.pop() {
        match filter {
            Filter::And(left, right) => pending.extend([&**right, &**left]),
            Filter::Or(left, right) => terms.push(Term::Either(left, right)),
            Filter::Test { path, data_type, test } => {
                let group = terms.iter_mut().find_map(|term| match term {
                    Term::Tests { path: other, tests, .. }
                        if go_together(tests[0], test) && *other == path.as_slice() =>
                    {
                        Some(tests)
                    }
                    _ => None,
                });
                match group {
                    Some(tests) => tests.push(test),
                    None => terms.push(Term::Tests { path, data_type, tests: vec![test] }),
                }
            }
        }
    }
    terms
}

/// The fields that are [plain](Target::is_plain), of those where that lets an index serve a range.
async fn plain_fields(
    terms: &[Term<'_>],
    connection: &Connection,
    collection: &CollectionInfo,
) -> Result<HashSet<String>> {
    let mut plain = HashSet::new();
    let reads_stored_fields =
        collection.size.is_some() && connection.options.pipeline.only_filters();
    if !reads_stored_fields {
        return Ok(plain);
    }
    // No stored `_id` is an array or undefined.
    plain.insert("_id".to_owned());
    for term in terms {
        let Term::Tests { path, data_type: DataType::String, tests } = term else { continue };
        let name = path.join(".");
        if is_bound(tests[0])
            && !collection.collated
            && ['[', '{'].into_iter().any(|first| may_start_with(tests, first))
            && !plain.contains(&name)
            && connection.has_only_plain_values(&name).await?
        {
            plain.insert(name);
        }
    }
    Ok(plain)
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
    plain_fields: HashSet<String>,
}

impl Translator<'_> {
    /// `outer` is the operator around the term.
    #[recursive::recursive]
    fn term(&self, term: &Term, outer: &str, alternations: usize) -> Option<Document> {
        match term {
            _ if alternations > MAX_ALTERNATIONS => None,
            Term::Either(left, right) => {
                let alternations = alternations + usize::from(outer != "$or");
                let sides = [self.side(left, alternations)?, self.side(right, alternations)?];
                Some(joined("$or", sides))
            }
            Term::Tests { path, data_type, tests }
                if path.iter().all(|name| is_plain(name))
                    && self.options.corrupt_column.as_ref() != Some(&path[0]) =>
            {
                self.tests(path, data_type, tests)
            }
            Term::Tests { .. } => None,
        }
    }

    /// One side of an OR.
    fn side(&self, filter: &Filter, alternations: usize) -> Option<Document> {
        let terms = terms([filter]);
        if let [only] = &terms[..] {
            return self.term(only, "$or", alternations);
        }
        let parts: Vec<_> =
            terms.iter().filter_map(|term| self.term(term, "$and", alternations + 1)).collect();
        (!parts.is_empty()).then(|| joined("$and", parts))
    }

    fn tests(&self, path: &[String], data_type: &DataType, tests: &[&Test]) -> Option<Document> {
        let any_of = |name: &str, conditions: Vec<Document>| {
            joined("$or", conditions.into_iter().map(|condition| doc! {name: condition}))
        };
        let column = self.schema.fields.iter().position(|field| field.name == path[0])?;
        let mut layout = &self.schema.layouts[column];
        for depth in 1..path.len() {
            match layout {
                Layout::Struct { members, special: None, .. } => {
                    layout = &members.iter().find(|(name, _)| *name == path[depth])?.1
                }
                Layout::Struct { special: Some(tag::OBJECT_ID), .. } => {
                    let conditions = vec![on_object_ids(tests)?, other_types(&[tag::OBJECT_ID])];
                    return Some(any_of(&path[..depth].join("."), conditions));
                }
                _ => return None,
            }
        }
        let (name, options, collated) = (path.join("."), self.options, self.collated);
        let is_plain = self.plain_fields.contains(&name);
        Some(any_of(&name, Target { data_type, options, collated, is_plain }.conditions(tests)?))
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
