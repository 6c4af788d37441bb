//! Raw BSON straight into Arrow buffers, checking that each value fits its column.

mod column;
mod convert;
mod members;

use arrow::array::RecordBatch;

use super::address::Generation;
use super::json::{Flavour, describe, push_text};
use super::options::{EXACT_SCHEMA, Mode, MongoOptions};
use super::raw::{Malformed, Value, tag};
use super::types::{Layout, Origin, Schema};
use crate::error::{Error, Result};
use crate::execute::batch_of;
use crate::plan::{DataType, Field, arrow_schema};
use members::Members;

/// Why a value cannot go into its column.
struct Misfit {
    /// The keys that lead to it, innermost first.
    path: Vec<String>,
    problem: Problem,
}

enum Problem {
    Malformed,
    UnknownField,
    NotUtf8,
    Type { found: String, column: DataType, origin: Origin },
}

type Fit<T = ()> = std::result::Result<T, Box<Misfit>>;

impl Problem {
    #[cold]
    fn misfit(self) -> Box<Misfit> {
        Box::new(Misfit { path: Vec::new(), problem: self })
    }

    /// Whether the option `mode` decides what happens.
    fn is_users(&self) -> bool {
        matches!(self, Self::NotUtf8 | Self::Type { origin: Origin::Declared, .. })
    }
}

impl Misfit {
    fn within(mut self: Box<Self>, key: &[u8]) -> Box<Self> {
        self.path.push(String::from_utf8_lossy(key).into_owned());
        self
    }
}

impl From<Malformed> for Box<Misfit> {
    fn from(_: Malformed) -> Self {
        Problem::Malformed.misfit()
    }
}

/// What columns need to know while one batch is decoded.
struct Context<'a> {
    options: &'a MongoOptions,
    /// Checks each string by itself, to find the one that failed a whole column's check.
    careful: bool,
    /// Whether a value of the current document was replaced by null.
    nulled: bool,
}

pub struct Decoder<'a> {
    options: &'a MongoOptions,
    fields: Vec<Field>,
    members: Members,
    corrupt_column: Option<usize>,
}

impl<'a> Decoder<'a> {
    /// With `open_ended`, a top-level field outside an inferred schema is a miss.
    pub fn new(
        schema: &Schema,
        columns: &[usize],
        open_ended: bool,
        options: &'a MongoOptions,
    ) -> Self {
        let fields: Vec<_> = columns.iter().map(|column| schema.fields[*column].clone()).collect();
        let wanted: Vec<(String, Layout)> = columns
            .iter()
            .zip(&fields)
            .map(|(column, field)| (field.name.clone(), schema.layouts[*column].clone()))
            .collect();
        let mut members = Members::new(&wanted, open_ended && schema.origin == Origin::Inferred);
        members.skip(schema.fields.iter().map(|field| field.name.as_str()));
        let is_corrupt_column = |field: &Field| {
            options.corrupt_column.as_ref() == Some(&field.name)
                && field.data_type == DataType::String
        };
        Self { options, corrupt_column: fields.iter().position(is_corrupt_column), fields, members }
    }

    pub fn decode<'v>(
        &mut self,
        documents: impl Iterator<Item = Value<'v>> + Clone,
    ) -> Result<RecordBatch> {
        self.fill(documents.clone(), false)?;
        if !self.members.is_utf8() {
            self.members.truncate(0);
            self.fill(documents, true)?;
        }
        let rows = self.members.rows();
        batch_of(arrow_schema(&self.fields), self.members.finish()?, rows)
    }

    fn fill<'v>(
        &mut self,
        documents: impl Iterator<Item = Value<'v>>,
        careful: bool,
    ) -> Result<()> {
        let mut context = Context { options: self.options, careful, nulled: false };
        for document in documents {
            let row = self.members.rows();
            match self.members.push(document, &mut context) {
                Ok(()) if std::mem::take(&mut context.nulled) => {
                    self.record_corrupt(document, row)?
                }
                Ok(()) => {}
                Err(misfit)
                    if misfit.problem.is_users() && self.options.mode == Mode::DropMalformed =>
                {
                    self.members.truncate(row)
                }
                Err(misfit) => return Err(self.explain(*misfit, document)),
            }
        }
        Ok(())
    }

    fn record_corrupt(&mut self, document: Value, row: usize) -> Result<()> {
        let Some(column) = self.corrupt_column else {
            return Ok(());
        };
        let mut json = Vec::new();
        push_text(&mut json, document, Flavour::Relaxed)?;
        self.members.replace_text(column, row, String::from_utf8_lossy(&json).as_bytes());
        Ok(())
    }

    fn explain(&self, mut misfit: Misfit, document: Value) -> Error {
        misfit.path.reverse();
        let id = document
            .id()
            .filter(|id| id.tag != tag::NULL)
            .map_or("with no _id".to_owned(), |id| format!("with _id {}", describe(id)));
        let address = &self.options.given.address;
        let place =
            format!("The field `{}` of the document {id} in {address}", misfit.path.join("."));
        let exact = format!(
            "Set the option {EXACT_SCHEMA} to true to infer the schema from every document first, or give a schema."
        );
        let lenient = match self.options.generation {
            Generation::Ten => "set the option mode to PERMISSIVE to read it as null",
            Generation::Three => "leave the document out with a pipeline",
        };
        match misfit.problem {
            Problem::Malformed => Malformed.into(),
            Problem::UnknownField => {
                Error::SchemaMiss(format!("{place} is not in the sampled schema. {exact}"))
            }
            Problem::Type { found, column, origin: Origin::Inferred } => {
                Error::SchemaMiss(format!(
                    "{place} is {found}, which does not fit its sampled type {column}. {exact}"
                ))
            }
            Problem::Type { found, column, .. } => Error::DataLoss(format!(
                "{place} is {found}, which does not fit its type {column}. Widen that type in the schema, or {lenient}."
            )),
            Problem::NotUtf8 => Error::DataLoss(format!(
                "{place} is not valid UTF-8. Read it as binary in a schema, or {lenient}."
            )),
        }
    }
}
