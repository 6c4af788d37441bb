//! CREATE TABLE, REPLACE TABLE and `saveAsTable`, for a Delta table. Its catalog entry says only
//! where it is, and its log all else.

use super::write::{Replaced, Write, set_properties_of_options, written};
use super::{DeltaTable, path_in};
use crate::catalog::{Table, TableName, already_exists};
use crate::connectors::delta::{self, Definition, Leaves, Log, Operation, Transaction};
use crate::error::{Class, Error, Result};
use crate::plan::{
    DataType, Field, IfExists, Insert, InsertMode, LocalData, Matching, Name, SaveMode, TableBody,
    TableSpec,
};
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::settings::{DEFAULT_FORMAT, Options};

#[derive(Clone, Copy)]
pub struct Creation {
    pub mode: SaveMode,
    /// Whether an overwrite leaves nothing of the old definition.
    pub replaces: bool,
    pub must_exist: bool,
}

pub enum Content<'a> {
    /// With none, the table must be at its location already. They may be those of a table
    /// whose properties it takes too.
    Columns(Vec<Field>, Option<Box<Definition>>),
    Rows(&'a Frame),
}

fn refusal(condition: &'static str, message: String) -> Result<()> {
    Err(Class::Analysis.error(condition, message))
}

/// A table that is there must be what the statement says, as far as it says anything.
fn check_same(table: &Definition, spec: &TableSpec, columns: &[Field], log: &Log) -> Result<()> {
    let shape = |fields: &[Field]| DataType::Struct(fields.into()).to_string().to_lowercase();
    let keys = table.metadata.partition_columns.join(", ");
    let mut asked = table.clone();
    spec.properties.iter().try_for_each(|(key, value)| asked.set_property(key, value))?;
    if !columns.is_empty() && shape(columns) != shape(&table.fields) {
        let message = format!("The columns of {log} are {}.", shape(&table.fields));
        refusal("DELTA_CREATE_TABLE_SCHEME_MISMATCH", message)
    } else if !spec.partition_by.is_empty()
        && !spec.partition_by.join(", ").eq_ignore_ascii_case(&keys)
    {
        refusal(
            "DELTA_CREATE_TABLE_WITH_DIFFERENT_PARTITIONING",
            format!("The partition columns of {log} are [{keys}]."),
        )
    } else if asked.properties() != table.properties() {
        refusal(
            "DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY",
            format!("The properties of {log} are others."),
        )
    } else {
        Ok(())
    }
}

impl Builder<'_> {
    /// With no format, an append or an overwrite keeps that of the table.
    pub(in crate::session::sql) async fn saves_delta(
        &self,
        name: &Name,
        spec: &TableSpec,
        mode: SaveMode,
    ) -> Result<bool> {
        let settings = self.settings();
        if spec.format.is_none()
            && matches!(mode, SaveMode::Append | SaveMode::Overwrite)
            && let Some((_, table)) = self.find_stored(name).await?
        {
            return Ok(delta::is_format(&table.format));
        }
        let usual = path_in(name).map(|_| delta::FORMAT).or(settings.get(DEFAULT_FORMAT));
        Ok(spec.format.as_deref().or(usual).is_some_and(delta::is_format))
    }

    pub(in crate::session::sql) async fn makes_delta(
        &self,
        name: &Name,
        spec: &TableSpec,
        body: &TableBody,
        if_exists: IfExists,
    ) -> Result<bool> {
        match body {
            TableBody::Like(model) if spec.format.is_none() && !self.session.has_view(model) => {
                Ok(self.find_delta(model, &Options::default()).await?.is_some())
            }
            _ if if_exists == IfExists::Replace => {
                self.saves_delta(name, spec, SaveMode::Overwrite).await
            }
            _ => self.saves_delta(name, spec, SaveMode::ErrorIfExists).await,
        }
    }

    pub(in crate::session::sql) async fn create_delta(
        &self,
        name: &Name,
        mut spec: TableSpec,
        body: TableBody,
        (if_exists, must_exist): (IfExists, bool),
    ) -> Result<()> {
        let mode = match if_exists {
            IfExists::Fail => SaveMode::ErrorIfExists,
            IfExists::Keep => SaveMode::Ignore,
            IfExists::Replace => SaveMode::Overwrite,
        };
        let rows;
        let content = match body {
            TableBody::Columns(columns) => Content::Columns(columns, None),
            TableBody::Query(query) => {
                rows = self.build(&query).await?;
                Content::Rows(&rows)
            }
            TableBody::Like(model) => match self.find_delta(&model, &Options::default()).await? {
                Some(DeltaTable { log, .. }) => {
                    let model = log.current(self.job).await?.definition.clone();
                    spec.partition_by = model.metadata.partition_columns.clone();
                    Content::Columns(model.declared_fields(), Some(model.into()))
                }
                None => Content::Columns(self.table(&model).await?.fields(self.job).await?, None),
            },
        };
        self.save_delta_table(name, spec, content, Creation { mode, replaces: true, must_exist })
            .await
    }

    pub(in crate::session::sql) async fn save_delta_table(
        &self,
        name: &Name,
        spec: TableSpec,
        content: Content<'_>,
        creation: Creation,
    ) -> Result<()> {
        if spec.buckets.is_some() {
            return refusal(
                "DELTA_OPERATION_NOT_ALLOWED",
                "A Delta table has no buckets.".to_owned(),
            );
        }
        let options: Options = spec.options.iter().cloned().collect();
        let (table, new_entry) = self.place_for(name, &spec, &options).await?;
        let (log, has_log) = (&table.log, table.log.find(self.job).await?.is_some());
        let exists = if table.name.is_some() { new_entry.is_none() } else { has_log };
        let shown = name.join(".");
        match (exists, creation.mode, &content) {
            (true, SaveMode::Ignore, _) => return Ok(()),
            (true, SaveMode::ErrorIfExists, _) => {
                let taken = || {
                    Class::Analysis
                        .error("TABLE_OR_VIEW_ALREADY_EXISTS", format!("{shown} already exists."))
                };
                return Err(table.name.as_ref().map_or_else(taken, already_exists));
            }
            (false, ..) if creation.must_exist => {
                return refusal(
                    "TABLE_OR_VIEW_NOT_FOUND",
                    format!("There is no table `{shown}` to replace."),
                );
            }
            (_, SaveMode::Append, Content::Rows(rows)) if has_log => {
                check_same(&log.current(self.job).await?.definition, &spec, &[], log)?;
                let (mode, matching, (partition, replaced)) =
                    (InsertMode::Append, Matching::ByName, Default::default());
                let insert =
                    Insert { table: name.clone(), mode, options, matching, partition, replaced };
                self.insert_delta(&table, rows, &insert).await?;
            }
            (_, SaveMode::ErrorIfExists | SaveMode::Ignore, Content::Columns(columns, _))
                if has_log =>
            {
                check_same(&log.current(self.job).await?.definition, &spec, columns, log)?;
            }
            (_, SaveMode::ErrorIfExists | SaveMode::Ignore, Content::Rows(_)) if has_log => {
                let message = format!(
                    "{} is a Delta table already. Create `{shown}` over it with no query.",
                    log.folder()
                );
                return refusal("DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION", message);
            }
            _ => {
                self.transact(log, async |it| {
                    self.define_delta(it, &spec, &content, creation).await
                })
                .await?
            }
        }
        match table.name.zip(new_entry) {
            Some((name, entry)) => self.catalog()?.create_table(&name, entry).await,
            None => Ok(()),
        }
    }

    /// Where the table is or will be, and its entry if the catalog has yet to get one.
    async fn place_for(
        &self,
        name: &Name,
        spec: &TableSpec,
        options: &Options,
    ) -> Result<(DeltaTable, Option<Table>)> {
        let given = options.get("path");
        if path_in(name).is_some() {
            let table = self
                .find_delta(name, options)
                .await?
                .ok_or_else(|| Error::internal("a path has no table"))?;
            return self.check_location(&table, given.map(str::to_owned)).map(|()| (table, None));
        }
        let (name, catalog) = (self.table_name(name)?, self.catalog()?);
        if let Some(entry) = catalog.table(&name).await? {
            if !delta::is_format(&entry.format) {
                let message = format!(
                    "The table {name} exists, and its format is {}. Drop it first.",
                    entry.format
                );
                return Err(Class::Analysis.error("DELTA_MISSING_DELTA_TABLE", message));
            }
            let location = match given {
                Some(path) => Some(self.location_in(&name.database, path).await?),
                None => None,
            };
            let table = self.delta_of(name, &entry, options).await?;
            return self.check_location(&table, location).map(|()| (table, None));
        }
        // Any other option is about this write.
        let mut lasting = spec.options.clone();
        lasting.retain(|(key, _)| {
            key.eq_ignore_ascii_case("path") || key.to_lowercase().starts_with("fs.")
        });
        let stored = TableSpec {
            format: Some(delta::FORMAT.to_owned()),
            options: lasting,
            ..TableSpec::default()
        };
        let entry = self.define_table(&name, stored).await?;
        if entry.is_managed {
            self.refuse_occupied(&name, &entry).await?;
        }
        Ok((self.delta_of(name, &entry, options).await?, Some(entry)))
    }

    fn check_location(&self, table: &DeltaTable, given: Option<String>) -> Result<()> {
        match given {
            Some(given) if !self.is_same_folder(&given, &table.log.location)? => refusal(
                "DELTA_TABLE_LOCATION_MISMATCH",
                format!("The table is at {}, and not at the given location.", table.log.folder()),
            ),
            _ => Ok(()),
        }
    }

    /// Makes the table, or overwrites the one that is there.
    async fn define_delta(
        &self,
        transaction: &mut Transaction,
        spec: &TableSpec,
        content: &Content<'_>,
        Creation { mode, replaces, must_exist }: Creation,
    ) -> Result<Option<Operation>> {
        let (log, is_new) = (transaction.log.clone(), transaction.base.is_none());
        let is_partial = log.options.get("replaceWhere").is_some();
        if is_new && mode != SaveMode::Overwrite {
            self.refuse_plain_output(&log).await?;
        } else if !is_new && replaces && !is_partial {
            transaction.definition = transaction.definition.replaced(&log.settings)?;
        }
        let table = &mut transaction.definition;
        if let Content::Columns(_, Some(model)) = content {
            table.imitate(model)?;
        }
        spec.properties.iter().try_for_each(|(key, value)| table.set_property(key, value))?;
        table.metadata.description = spec.comment.clone().or(table.metadata.description.take());
        let names = match (mode, must_exist) {
            (SaveMode::Overwrite, true) => ["REPLACE TABLE", "REPLACE TABLE AS SELECT"],
            (SaveMode::Overwrite, false) => {
                ["CREATE OR REPLACE TABLE", "CREATE OR REPLACE TABLE AS SELECT"]
            }
            _ => ["CREATE TABLE", "CREATE TABLE AS SELECT"],
        };
        let name = match content {
            Content::Columns(columns, _) => {
                set_properties_of_options(&log, table)?;
                table.fields = columns.clone();
                table.partition_by(&spec.partition_by)?;
                table.settle(None)?;
                self.check_rules(table).await?;
                if !is_new {
                    transaction.remove_all().await?;
                }
                names[0]
            }
            Content::Rows(rows) if !is_new && replaces && !is_partial => {
                set_properties_of_options(&log, table)?;
                let (replaced, partition_by) = (Replaced::Everything, &spec.partition_by[..]);
                let write = Write {
                    rows,
                    replaced,
                    partition_by,
                    defines_columns: true,
                    leaves: Leaves::Widen,
                };
                self.write_rows(transaction, write).await.map(|()| names[1])?
            }
            Content::Rows(rows) => {
                match self.save_rows(transaction, rows, mode, &spec.partition_by).await? {
                    () if is_partial && !is_new => "WRITE",
                    () => names[1],
                }
            }
        };
        let operation =
            Operation::new(name).with("partitionBy", serde_json::json!(spec.partition_by));
        Ok(Some(operation.counting(written(transaction))))
    }

    /// Fails unless the table's expressions make sense for its columns.
    pub(super) async fn check_rules(&self, table: &Definition) -> Result<()> {
        let no_rows = self
            .session
            .local(&LocalData { fields: table.visible_fields(), batches: Vec::new() })?;
        self.completed(&no_rows, table).await.map(drop)
    }

    /// A table's entry. That of a Delta table is completed from its log.
    pub(in crate::session::sql) async fn described(
        &self,
        name: &[String],
    ) -> Result<(TableName, Table)> {
        let (name, entry) = self.stored(name).await?;
        if !delta::is_format(&entry.format) {
            return Ok((name, entry));
        }
        let log = self.delta_of(name.clone(), &entry, &Options::default()).await?.log;
        let Some(snapshot) = log.find(self.job).await? else { return Ok((name, entry)) };
        let table = &snapshot.definition;
        let entry = Table {
            schema: DataType::struct_of(table.declared_fields()).to_json(),
            partition_by: table.metadata.partition_columns.clone(),
            comment: table.metadata.description.clone(),
            properties: table.properties_with_protocol(),
            ..entry
        };
        Ok((name, entry))
    }
}
