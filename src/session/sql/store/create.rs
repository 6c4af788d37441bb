//! CREATE TABLE and `saveAsTable`.

use super::HIVE_BY_DEFAULT;
use crate::catalog::{Table, TableName, already_exists};
use crate::error::{Class, Error, Result};
use crate::formats::short_name;
use crate::plan::{
    Buckets, Field, HIVE_FORMAT, IfExists, Insert, InsertMode, MISSING_DEFAULT_KEY, Matching, Name,
    ReadRequest, SaveMode, TableBody, TableSpec,
};
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::settings::Options;
use crate::sql::refuse_generated;
use crate::storage::Scope;

const REPLACES_FILES: &str = "spark.sql.legacy.allowNonEmptyLocationInCTAS";

/// For CREATE TABLE LIKE. A format that the statement gives goes first.
fn copy_storage(model: Table, spec: &mut TableSpec) {
    (spec.partition_by, spec.buckets) = (model.partition_by, model.buckets);
    if spec.format.is_some() {
        return;
    }
    let mut options = model.options;
    spec.format = Some(model.format);
    if let Some(hive) = model.hive {
        options.retain(|(key, _)| key.to_lowercase().starts_with("fs."));
        let classes = [
            ("serde", hive.serde),
            ("inputFormat", hive.input_format),
            ("outputFormat", hive.output_format),
        ];
        options.extend(classes.map(|(key, class)| (key.to_owned(), class)));
        spec.format = Some(HIVE_FORMAT.to_owned());
        spec.serde_properties = hive.properties.into_iter().collect();
    }
    spec.options.splice(..0, options);
}

impl Builder<'_> {
    pub async fn create_table(
        &self,
        name: &Name,
        mut spec: TableSpec,
        body: TableBody,
        (if_exists, must_exist): (IfExists, bool),
    ) -> Result<()> {
        if self.makes_delta(name, &spec, &body, if_exists).await? {
            return Box::pin(self.create_delta(name, spec, body, (if_exists, must_exist))).await;
        }
        if if_exists == IfExists::Replace {
            return Err(Error::unsupported("CREATE OR REPLACE TABLE, but for one USING delta"));
        }
        let table_name = self.table_name(name)?;
        if self.catalog()?.has(&table_name).await? {
            return if if_exists == IfExists::Fail {
                Err(already_exists(&table_name))
            } else {
                Ok(())
            };
        }
        let is_copy = matches!(body, TableBody::Like(_));
        if spec.format.is_none() && !is_copy && self.settings().flag(HIVE_BY_DEFAULT)? {
            spec.format = Some(HIVE_FORMAT.to_owned());
        }
        let fields = match body {
            TableBody::Query(query) => {
                let rows = self.build(&query).await?;
                return Box::pin(self.save(&rows, name, spec, SaveMode::ErrorIfExists)).await;
            }
            TableBody::Columns(fields) => refuse_generated(&fields).map(|()| fields)?,
            TableBody::Like(model) if self.is_view(&model).await? => {
                self.table(&model).await?.fields(self.job).await?
            }
            TableBody::Like(model) => {
                let (_, model) = self.stored(&model).await?;
                let fields = model.fields()?.into_iter();
                let fields = fields.map(|it| it.without_metadata(MISSING_DEFAULT_KEY)).collect();
                copy_storage(model, &mut spec);
                fields
            }
        };
        self.declare(&table_name, spec, fields).await
    }

    /// A table with no rows, or over the files at its location.
    async fn declare(
        &self,
        name: &TableName,
        spec: TableSpec,
        mut fields: Vec<Field>,
    ) -> Result<()> {
        let options: Options = spec.options.iter().cloned().collect();
        let mut table = self.define_table(name, spec).await?;
        if let Some(path) = options.get("path") {
            for field in &mut fields {
                *field = self.with_missing_default(field.clone(), &table).await?;
            }
            self.refuse_misread_path(path, &table).await?;
            fields = self.complete_from_files(&mut table, fields).await?;
        } else if fields.is_empty() {
            let message = format!("The table {name} needs columns, a query or a location.");
            return Err(Class::Analysis.error("UNABLE_TO_INFER_SCHEMA", message));
        }
        let table = self.with_fields(name, table, &fields)?;
        self.check_defaults(name, &table).await?;
        if table.is_managed {
            self.check_format(&table).await?;
            self.refuse_occupied(name, &table).await?;
        }
        self.catalog()?.create_table(name, self.for_catalog(table)?).await
    }

    /// A shared catalog lists a table's partitions, since other programs go by that list.
    fn for_catalog(&self, table: Table) -> Result<Table> {
        let tracks_partitions = self.catalog()?.is_shared && !table.partition_by.is_empty();
        Ok(Table { tracks_partitions, ..table })
    }

    /// The files give the columns if none are declared, and the folders the partition columns.
    async fn complete_from_files(
        &self,
        table: &mut Table,
        fields: Vec<Field>,
    ) -> Result<Vec<Field>> {
        if fields.is_empty() && !table.partition_by.is_empty() {
            let message = "PARTITIONED BY needs the table's columns. Without them, the files and \
                           their folders give both.";
            return Err(Class::Analysis.error("SPECIFY_PARTITION_IS_NOT_ALLOWED", message));
        }
        let found = match table.partition_by.is_empty() {
            true => self.partition_columns_in(table).await?,
            false => Vec::new(),
        };
        if found.is_empty() && !fields.is_empty() {
            return Ok(fields);
        }
        table.partition_by.extend(found);
        let request = ReadRequest {
            format: Some(table.format.clone()),
            paths: vec![table.location.clone()],
            schema: Some(fields).filter(|fields| !fields.is_empty()),
            options: table.options(),
        };
        self.session.read(&request, self.job).await?.fields(self.job).await
    }

    /// `saveAsTable`, and CREATE TABLE with a query.
    pub async fn save(
        &self,
        rows: &Frame,
        name: &Name,
        spec: TableSpec,
        mode: SaveMode,
    ) -> Result<()> {
        let (name, catalog) = (self.table_name(name)?, self.catalog()?);
        let old = catalog.table(&name).await?;
        match (&old, mode) {
            (Some(_), SaveMode::ErrorIfExists) => return Err(already_exists(&name)),
            (Some(_), SaveMode::Ignore) => return Ok(()),
            (Some(old), SaveMode::Append) => return self.append(rows, &name, old, spec).await,
            _ => {}
        }
        let table = self.define_table(&name, spec).await?;
        let fields = rows.fields(self.job).await?.into_iter();
        let fields: Vec<_> = fields.map(|it| it.without_metadata(MISSING_DEFAULT_KEY)).collect();
        let table = self.for_catalog(self.with_fields(&name, table, &fields)?)?;
        self.check_format(&table).await?;
        // Spark drops the old table first, and a managed one takes its files with it.
        let owned = old.as_ref().filter(|old| old.is_managed);
        let (inherits_folder, shares_files) = match &owned {
            Some(old) => (
                self.is_same_folder(&old.location, &table.location)?,
                self.lies_in(&old.location, &table.location)?
                    || self.lies_in(&table.location, &old.location)?,
            ),
            None => (false, false),
        };
        let may_replace = mode == SaveMode::Overwrite || self.settings().flag(REPLACES_FILES)?;
        let scope = match (inherits_folder, table.is_managed) {
            (true, _) => Scope::Everything,
            (_, false) if mode == SaveMode::Append => Scope::Nothing,
            (_, false) if may_replace => self.overwrite_scope(&table, &Options::default())?,
            _ => self.refuse_occupied(&name, &table).await.map(|()| Scope::Nothing)?,
        };
        self.write(rows, (&name, &table), scope, &Options::default()).await?;
        match &old {
            Some(old) => catalog.replace_table(&name, old, table.clone()).await?,
            None => catalog.create_table(&name, table.clone()).await?,
        }
        if table.tracks_partitions {
            self.register(&name, &table, &catalog.partition_folders(&table).await?).await?;
        }
        match owned.filter(|_| !shares_files) {
            Some(old) => self.delete_if_managed(old).await,
            None => Ok(()),
        }
    }

    /// What the writer says of the table must be so, and columns match by name.
    async fn append(
        &self,
        rows: &Frame,
        name: &TableName,
        table: &Table,
        spec: TableSpec,
    ) -> Result<()> {
        let mismatch = |condition, what: &str, own: &str, given: &str| {
            let message =
                format!("The table {name} has the {what} {own}, but the writer gives {given}.");
            Err(Class::Analysis.error(condition, message))
        };
        let (options, context) = (
            spec.options.iter().cloned().collect::<Options>(),
            self.session.configuration().context,
        );
        if let Some(format) = spec.format.as_deref().map(short_name)
            && !spec.is_hive()
            && format != short_name(&table.format)
        {
            return mismatch("_LEGACY_ERROR_TEMP_1159", "format", &table.format, &format);
        }
        if let Some(path) = options.get("path") {
            let location = self.location_in(&name.database, path).await?;
            if !self.is_same_folder(&location, &table.location)? {
                return mismatch("_LEGACY_ERROR_TEMP_1160", "location", &table.location, &location);
            }
        }
        let (own, given) = (table.partition_by.join(", "), spec.partition_by.join(", "));
        if !given.is_empty() && !context.rules.same_name(&own, &given) {
            let (own, given) = (format!("[{own}]"), format!("[{given}]"));
            return mismatch("_LEGACY_ERROR_TEMP_1163", "partition columns", &own, &given);
        }
        let described = |buckets: &Option<Buckets>| match buckets {
            Some(Buckets { count, columns, sorted_by }) => {
                format!("{count} by [{}], sorted by [{}]", columns.join(", "), sorted_by.join(", "))
            }
            None => "none".to_owned(),
        };
        let (own, given) = (described(&table.buckets), described(&spec.buckets));
        if !context.rules.same_name(&own, &given) {
            return mismatch("_LEGACY_ERROR_TEMP_1164", "buckets", &own, &given);
        }
        let (own, given) = (table.fields()?.len(), rows.fields(self.job).await?.len());
        if own != given {
            let (own, given) = (own.to_string(), given.to_string());
            return mismatch("_LEGACY_ERROR_TEMP_1161", "number of columns", &own, &given);
        }
        let insert = Insert {
            table: name.parts(),
            mode: InsertMode::Append,
            options,
            matching: Matching::ByName,
            partition: Vec::new(),
            replaced: None,
        };
        Box::pin(self.insert(rows, &insert)).await
    }
}
