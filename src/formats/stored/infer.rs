//! The schema of a read that is given none, and the check of each file against it.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::conform::TYPE_MISMATCH;
use super::union::{Change, Union};
use crate::error::{Class, Error, Result};
use crate::formats::Setup;
use crate::formats::source::{Sample, SchemaBasis, Skipped, Wanted, blocking};
use crate::functions::Rules;
use crate::plan::{DataType, Field};
use crate::storage::InputFile;

const FOOTERS_AT_ONCE: usize = 16;
/// So many files' schemas are in memory at a time.
const FILES_PER_ROUND: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Merging {
    /// `mergeSchema=false`: as in Spark, the first file speaks for all.
    FirstFile,
    /// `mergeSchema=true`: as in Spark, a file that does not fit fails the read at once.
    Strict,
    /// The default. A file that does not fit fails only the scans that need it, as in Spark.
    Widening,
}

pub struct FileSchema {
    /// A column that was stored with no type is void here, so that it takes that of other files.
    pub fields: Vec<Field>,
    /// The type of such a column if no file has another.
    pub untyped: DataType,
}

impl From<Vec<Field>> for FileSchema {
    fn from(fields: Vec<Field>) -> Self {
        Self { fields, untyped: DataType::Null }
    }
}

/// It may block.
type ReadSchema = dyn Fn(&InputFile) -> Result<FileSchema> + Send + Sync;

pub struct Inference {
    merging: Merging,
    rules: Rules,
    read_schema: Box<ReadSchema>,
    /// For errors on the driver, the file that gave each column its type.
    typed_by: Mutex<HashMap<String, InputFile>>,
}

impl Inference {
    pub(in crate::formats) fn new(
        Setup { options, rules, .. }: &Setup,
        read_schema: impl Fn(&InputFile) -> Result<FileSchema> + Send + Sync + 'static,
    ) -> Result<Arc<Self>> {
        let merging = match options.get("mergeSchema") {
            None => Merging::Widening,
            Some(_) if options.flag("mergeSchema", false)? => Merging::Strict,
            Some(_) => Merging::FirstFile,
        };
        let (rules, read_schema) = (rules.clone(), Box::new(read_schema));
        Ok(Arc::new(Self { merging, rules, read_schema, typed_by: Mutex::default() }))
    }

    fn union(&self) -> Union<'_> {
        Union { rules: &self.rules, widens: self.merging == Merging::Widening }
    }

    pub async fn fields(self: Arc<Self>, sample: Sample<'_>) -> Result<Vec<Field>> {
        let FileSchema { fields, untyped } = self.merged(sample).await?;
        Ok(fields.iter().map(|field| field.replacing(&DataType::Null, &untyped)).collect())
    }

    /// A sample will not do if it leaves a column with no type, since queries are planned by types.
    pub async fn sampled_fields(self: Arc<Self>, sample: Sample<'_>) -> Result<Option<Vec<Field>>> {
        if self.merging != Merging::Widening {
            return Ok(None);
        }
        let fields = self.merged(sample).await?.fields;
        let is_untyped =
            |field: &Field| field.data_type.contains(&|inner| *inner == DataType::Null);
        Ok((!fields.iter().any(is_untyped)).then_some(fields))
    }

    async fn merged(self: Arc<Self>, sample: Sample<'_>) -> Result<FileSchema> {
        let read = |file: InputFile| {
            let inference = self.clone();
            blocking(move || Ok((inference.read_schema)(&file)))
        };
        let mut by_path = sample.files.to_vec();
        by_path.sort_by(|a, b| a.path().cmp(b.path()));
        let (mut merged, mut unreadable) = (None::<FileSchema>, None);
        let is_first_only = self.merging == Merging::FirstFile;
        for files in by_path.chunks(if is_first_only { 1 } else { FILES_PER_ROUND }) {
            let schemas =
                sample.task.for_each_waiting(FOOTERS_AT_ONCE, files.to_vec(), read).await?;
            for (file, schema) in files.iter().zip(schemas) {
                match sample.skipped.excuse(schema) {
                    Ok(Some(FileSchema { fields, untyped })) => {
                        let empty = FileSchema { fields: Vec::new(), untyped };
                        self.add(&mut merged.get_or_insert(empty).fields, &fields, file)?;
                    }
                    Ok(None) => {}
                    // The scan that needs this file will fail, and one that prunes it need not.
                    Err(error)
                        if self.merging == Merging::Widening && Skipped::ALL.covers(&error) =>
                    {
                        unreadable.get_or_insert(error);
                    }
                    Err(error) => return Err(error),
                }
            }
            if is_first_only && merged.is_some() {
                break;
            }
        }
        merged.ok_or_else(|| {
            let message = "No file has a schema. Give one.";
            unreadable.unwrap_or_else(|| Class::Analysis.error("UNABLE_TO_INFER_SCHEMA", message))
        })
    }

    fn add(&self, schema: &mut Vec<Field>, stated: &[Field], file: &InputFile) -> Result<()> {
        for change in self.union().changes(schema, stated) {
            let at = match change {
                Change::Added(field) => {
                    schema.push(field);
                    schema.len() - 1
                }
                Change::Widened(at, wider) => {
                    schema[at].data_type = wider;
                    at
                }
                Change::Conflict(at, other) if self.merging == Merging::Strict => {
                    let message = self.conflict(&schema[at], &other, file);
                    return Err(Class::Runtime.error("CANNOT_MERGE_SCHEMAS", message));
                }
                Change::Conflict(..) => continue,
            };
            self.typed_by.lock().insert(schema[at].name.clone(), file.clone());
        }
        Ok(())
    }

    /// Fails if the file has more than the schema holds, in the columns that a scan wants.
    pub fn check(
        &self,
        stated: impl FnOnce() -> Result<Vec<Field>>,
        file: &InputFile,
        wanted: &Wanted,
    ) -> Result<()> {
        if self.merging != Merging::Widening {
            return Ok(());
        }
        let is_read = |at: &usize| wanted.columns.contains(at) && !wanted.shadowed.contains(at);
        let miss = |name: &str| {
            Error::SchemaMiss(format!(
                "The column `{name}` of {file} does not fit the schema of the files that were \
                 sampled. To take the schema from every file first, ask for the DataFrame's \
                 `schema`, or set the option mergeSchema to true."
            ))
        };
        for change in self.union().changes(&wanted.fields, &stated()?) {
            match (change, wanted.basis) {
                (Change::Added(field), SchemaBasis::Sample { open_ended: true }) => {
                    return Err(miss(&field.name));
                }
                (Change::Widened(at, _) | Change::Conflict(at, _), SchemaBasis::Sample { .. })
                    if is_read(&at) =>
                {
                    return Err(miss(&wanted.fields[at].name));
                }
                (Change::Conflict(at, other), _) if is_read(&at) => {
                    let message = self.conflict(&wanted.fields[at], &other, file);
                    return Err(Class::Runtime.error(TYPE_MISMATCH, message));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn conflict(&self, column: &Field, other: &DataType, file: &InputFile) -> String {
        let first = self.typed_by.lock().get(&column.name).map(InputFile::to_string);
        format!(
            "The column `{}` is {} in {} and {} in {file}. Give a schema with a type that holds \
             both, or read the files apart.",
            column.name,
            column.data_type.sql(),
            first.as_deref().unwrap_or("another file"),
            other.sql()
        )
    }
}
