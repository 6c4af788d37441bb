//! Creating tables and writing rows to them.

use std::sync::Arc;

use super::Builder;
use crate::catalog::{Table, TableName};
use crate::connectors::Connector;
use crate::error::{Class, Error, Result};
use crate::plan::{
    DataType, Expr, Field, IfExists, Insert, LocalData, Name, ReadRequest, SaveMode, Step,
    TableSpec, WriteRequest,
};
use crate::resolve::{Context, Relation};
use crate::session::Frame;
use crate::settings::{DEFAULT_FORMAT, Options};
use crate::storage::{Directory, FileSystem};

const OVERWRITE_MODE: &str = "partitionOverwriteMode";

impl From<IfExists> for SaveMode {
    fn from(if_exists: IfExists) -> Self {
        match if_exists {
            IfExists::Fail => Self::ErrorIfExists,
            IfExists::Keep => Self::Ignore,
            IfExists::Replace => Self::Overwrite,
        }
    }
}

fn already_exists(name: &TableName) -> Error {
    Class::Analysis
        .error("TABLE_OR_VIEW_ALREADY_EXISTS", format!("The table {name} already exists."))
}

impl Builder<'_> {
    /// A table's format, which is one of files.
    fn format_of(&self, spec: &TableSpec) -> Result<String> {
        let settings = self.session.configuration().settings;
        let format = spec.format.as_deref().or(settings.get(DEFAULT_FORMAT)).unwrap_or_default();
        match Connector::of_format(format) {
            None => Ok(format.to_owned()),
            Some(_) => Err(Error::unsupported(format!(
                "a table in the format {format}. Use CREATE TEMP VIEW ... USING to read, and save() to write"
            ))),
        }
    }

    /// A folder as the catalog keeps it. The program may change its directory later.
    pub(super) fn location_of(&self, path: &str) -> Result<String> {
        let is_s3 = path.to_lowercase().starts_with("s3");
        if is_s3 && path.split('/').nth(2).is_some_and(|authority| authority.contains(':')) {
            return Err(Error::argument(
                "A location is stored in the catalog, so it cannot hold keys. Use the fs.s3a settings.",
            ));
        }
        match path.starts_with('/') || path.contains(":/") {
            true => Ok(path.to_owned()),
            false => FileSystem::new(self.hadoop()).qualify(path),
        }
    }

    /// The entry for a new table with these columns.
    async fn entry(&self, name: &TableName, spec: TableSpec, fields: &[Field]) -> Result<Table> {
        let (configuration, format) = (self.session.configuration(), self.format_of(&spec)?);
        let (paths, options): (Vec<_>, Vec<_>) =
            spec.options.into_iter().partition(|(key, _)| key.eq_ignore_ascii_case("path"));
        let folder = self.names().catalog.location(&name.database, &self.hadoop()).await?;
        let is_key =
            |field: &Field, key: &String| configuration.context.rules.same_name(&field.name, key);
        let mut ordered: Vec<_> = fields
            .iter()
            .map(|field| Field {
                data_type: field.data_type.nullable(),
                nullable: true,
                ..field.clone()
            })
            .collect();
        ordered.sort_by_key(|field| spec.partition_by.iter().position(|key| is_key(field, key)));
        if let Some(key) =
            spec.partition_by.iter().find(|key| !fields.iter().any(|field| is_key(field, key)))
        {
            return Err(Class::Analysis.error(
                "COLUMN_NOT_DEFINED_IN_TABLE",
                format!("The partition column `{key}` is not a column of {name}."),
            ));
        }
        Ok(Table {
            format,
            is_managed: paths.is_empty(),
            location: match paths.last() {
                Some((_, path)) => self.location_of(path)?,
                None => format!("{folder}/{}", name.table),
            },
            options,
            schema: DataType::struct_of(ordered).to_json(),
            partition_by: spec.partition_by,
        })
    }

    /// Files that the catalog does not know must not become a table's, and be deleted with it.
    async fn refuse_occupied(&self, name: &TableName, table: &Table) -> Result<()> {
        if Directory::open(&table.location, &self.hadoop()).await?.any_data_file().await?.is_none()
        {
            return Ok(());
        }
        let message = format!(
            "The folder {} for the table {name} already holds files. Remove them, or use mode(\"overwrite\").",
            table.location
        );
        Err(Class::Runtime.error("LOCATION_ALREADY_EXISTS", message))
    }

    /// CREATE TABLE with no query. With no columns either, they come from the files at its location.
    pub(super) async fn declare(
        &self,
        name: &Name,
        mut spec: TableSpec,
        mut fields: Vec<Field>,
        if_exists: IfExists,
    ) -> Result<()> {
        let (name, hadoop) = (self.table_name(name)?, self.hadoop());
        match (self.names().catalog.table(&name, &hadoop).await?, if_exists) {
            (None, _) => {}
            (Some(_), IfExists::Keep) => return Ok(()),
            (Some(_), _) => return Err(already_exists(&name)),
        }
        if fields.is_empty() {
            let options: Options = spec.options.iter().cloned().collect();
            let format = Some(self.format_of(&spec)?);
            let path = options.get("path").ok_or_else(|| {
                let message = format!("The table {name} needs columns, a query or a location.");
                Class::Analysis.error("UNABLE_TO_INFER_SCHEMA", message)
            })?;
            let file = Directory::open(path, &hadoop).await?.any_data_file().await?;
            let example = file.iter().flat_map(|file| file.rsplit('/').skip(1));
            spec.partition_by =
                example.filter_map(|folder| Some(folder.split_once('=')?.0.to_owned())).collect();
            spec.partition_by.reverse();
            let request = ReadRequest { format, paths: Vec::new(), schema: None, options };
            fields = self.session.read(&request, self.job).await?.fields(self.job).await?;
        }
        let table = self.entry(&name, spec, &fields).await?;
        if table.is_managed {
            self.refuse_occupied(&name, &table).await?;
        }
        self.names().catalog.put_table(&name, table, &hadoop).await
    }

    /// `saveAsTable`, and CREATE TABLE with a query. An append matches columns by name.
    pub(super) async fn save(
        &self,
        frame: &Frame,
        name: &Name,
        spec: TableSpec,
        mode: SaveMode,
    ) -> Result<()> {
        let (table_name, hadoop, fields) =
            (self.table_name(name)?, self.hadoop(), frame.fields(self.job).await?);
        let old = self.names().catalog.table(&table_name, &hadoop).await?;
        match (&old, mode) {
            (Some(_), SaveMode::ErrorIfExists) => return Err(already_exists(&table_name)),
            (Some(_), SaveMode::Ignore) => return Ok(()),
            (Some(old), SaveMode::Append) => {
                if fields.len() != old.fields()?.len() {
                    return Err(Error::argument(format!(
                        "The DataFrame has {} columns, but the table {table_name} has {}.",
                        fields.len(),
                        old.fields()?.len()
                    )));
                }
                let columns = fields.into_iter().map(|field| field.name).collect();
                let append = Insert {
                    table: vec![table_name.database, table_name.table],
                    overwrite: false,
                    options: Options::default(),
                    columns,
                    constants: Vec::new(),
                };
                return self.insert(frame, &append).await;
            }
            _ => {}
        }
        let table = self.entry(&table_name, spec, &fields).await?;
        if mode == SaveMode::Append && !table.is_managed {
            self.write(frame, &table, SaveMode::Append, None).await?;
        } else {
            if mode != SaveMode::Overwrite {
                self.refuse_occupied(&table_name, &table).await?;
            }
            self.replace(frame, &table).await?;
        }
        self.names().catalog.put_table(&table_name, table, &hadoop).await
    }

    async fn write(
        &self,
        frame: &Frame,
        table: &Table,
        mode: SaveMode,
        partitions: Option<&str>,
    ) -> Result<()> {
        let stored = table.options.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let options = stored
            .chain(partitions.map(|how| (OVERWRITE_MODE, how)))
            .chain([("path", table.location.as_str())])
            .collect();
        let request = WriteRequest {
            format: Some(table.format.clone()),
            mode,
            partition_by: table.partition_by.clone(),
            options,
        };
        frame.write(&request, self.job).await
    }

    /// Replaces all the table's rows, whatever the session says of partitions.
    async fn replace(&self, frame: &Frame, table: &Table) -> Result<()> {
        self.write(frame, table, SaveMode::Overwrite, Some("static")).await
    }

    pub(super) async fn truncate(&self, name: &Name) -> Result<()> {
        let (name, table) = self.target(name).await?;
        if !table.is_managed {
            let message = format!("The table {name} does not own its files, so they stay.");
            return Err(Class::Analysis.error("CANNOT_TRUNCATE_EXTERNAL_TABLE", message));
        }
        let nothing = LocalData { fields: table.fields()?, batches: Vec::new() };
        self.replace(&self.session.local(&nothing)?, &table).await
    }

    pub(super) async fn insert(&self, frame: &Frame, insert: &Insert) -> Result<()> {
        let (name, table) = self.target(&insert.table).await?;
        let context = self.session.configuration().context;
        for (column, _) in &insert.constants {
            if !table.partition_by.iter().any(|key| context.rules.same_name(key, column)) {
                let message = format!("`{column}` is not a partition column of {name}.");
                return Err(Class::Analysis.error("PARTITIONS_NOT_FOUND", message));
            }
        }
        let rows = self.as_rows_of(frame, insert, &name, &table.fields()?).await?;
        if !insert.overwrite {
            return self.write(&rows, &table, SaveMode::Append, None).await;
        }
        match insert.constants.len() {
            0 => {
                self.write(&rows, &table, SaveMode::Overwrite, insert.options.get(OVERWRITE_MODE))
                    .await
            }
            count if count == table.partition_by.len() && rows.count(self.job).await? > 0 => {
                self.write(&rows, &table, SaveMode::Overwrite, Some("dynamic")).await
            }
            _ => Err(Error::unsupported(
                "INSERT OVERWRITE that gives values for only some partition columns, or that empties a partition",
            )),
        }
    }

    /// The rows with the table's columns and types. A value that does not fit is an error even
    /// without ANSI mode, as in Spark.
    async fn as_rows_of(
        &self,
        frame: &Frame,
        insert: &Insert,
        name: &TableName,
        fields: &[Field],
    ) -> Result<Frame> {
        let mut context = Context::new(&self.session.configuration().settings)?;
        context.rules.ansi = true;
        let same = |a: &str, b: &str| context.rules.same_name(a, b);
        let constant = |field: &Field| {
            insert
                .constants
                .iter()
                .find(|(column, _)| same(column, &field.name))
                .map(|(_, value)| value.clone())
        };
        let all = || {
            fields
                .iter()
                .filter(|field| constant(field).is_none())
                .map(|field| field.name.clone())
                .collect()
        };
        let (targets, given): (Vec<String>, _) = (
            if insert.columns.is_empty() { all() } else { insert.columns.clone() },
            frame.fields(self.job).await?,
        );
        if given.len() != targets.len() {
            let condition = match given.len() > targets.len() {
                true => "INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS",
                false => "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
            };
            return Err(Class::Analysis.error(
                condition,
                format!(
                    "{name} takes {} columns here, but the rows have {}.",
                    targets.len(),
                    given.len()
                ),
            ));
        }
        if let Some(unknown) =
            targets.iter().find(|column| !fields.iter().any(|field| same(column, &field.name)))
        {
            return Err(Class::Analysis.error(
                "UNRESOLVED_COLUMN.WITH_SUGGESTION",
                format!("The table {name} has no column `{unknown}`."),
            ));
        }
        let column = |field: &Field| {
            let value = match targets.iter().position(|target| same(target, &field.name)) {
                Some(position)
                    if given[position].data_type == DataType::String
                        && field.data_type != DataType::String =>
                {
                    let message = format!(
                        "Text cannot go into the column `{}` of {name}, which is {}. Cast it.",
                        field.name,
                        field.data_type.sql()
                    );
                    return Err(Class::Analysis
                        .error("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST", message));
                }
                Some(position) => Expr::named(&targets[position]),
                None => constant(field).unwrap_or_else(Expr::null),
            };
            Ok(value.cast(field.data_type.clone()).aliased(&field.name))
        };
        let select = Step::Select(fields.iter().map(column).collect::<Result<_>>()?);
        let renamed = frame.then(Step::RenameAll(targets), self.job).await?;
        Ok(Frame::new(
            self.session.clone(),
            Relation::of_step(Arc::new(select), vec![renamed.relation()?], Arc::new(context))?,
        ))
    }
}
