//! Adding rows to a Delta table, perhaps in place of some that it has.

use std::collections::HashSet;

use datafusion::common::ScalarValue;

use super::complete::{Fitter, in_order, requiring};
use super::{DeltaTable, UNNAMED};
use crate::connectors::delta::{
    DataFile, Definition, Destination, Leaves, Log, Operation, SETTINGS, Transaction,
    check_distinct, merge_fields, partition_columns, total_size, without_internals,
};
use crate::error::{Class, Error, Result};
use crate::events::Job;
use crate::formats::FileSink;
use crate::io::{Filter, Test};
use crate::plan::{DataType, Expr, ExprRef, Field, SaveMode, Step, WriteRequest};
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::session::write::overwrites_dynamically;
use crate::sql::parse_expr;
use crate::storage::{SUCCESS, Scope};

/// The rows that a write replaces.
pub enum Replaced {
    Nothing,
    Everything,
    /// The partitions that get rows.
    Partitions,
    Where(ExprRef),
}

pub struct Write<'a> {
    pub rows: &'a Frame,
    pub replaced: Replaced,
    /// If it is empty, the table's partitioning stays.
    pub partition_by: &'a [String],
    /// Whether the rows' columns become the table's.
    pub defines_columns: bool,
    pub leaves: Leaves,
}

fn mismatch(message: String) -> Error {
    Class::Analysis.error("DELTA_METADATA_MISMATCH", message)
}

pub fn merges_schemas(log: &Log) -> Result<bool> {
    log.options
        .flag("mergeSchema", log.settings.flag(&format!("{SETTINGS}schema.autoMerge.enabled"))?)
}

/// The options that stand for a table's properties.
pub fn set_properties_of_options(log: &Log, table: &mut Definition) -> Result<()> {
    let mut given = log
        .options
        .iter()
        .filter(|(key, _)| key.starts_with("delta.") && !key.starts_with("delta.logstore."));
    given.try_for_each(|(key, value)| table.set_property(key, value))
}

/// What an overwrite replaces by the writer's options. As in Spark, one of those goes ahead of the
/// session's setting.
pub fn overwritten(
    log: &Log,
    condition: Option<ExprRef>,
    is_partitioned: bool,
) -> Result<Replaced> {
    let is_dynamic = is_partitioned && overwrites_dynamically(&log.options, &log.settings)?;
    let is_asked = is_dynamic && log.options.get("partitionOverwriteMode").is_some();
    let condition = log.options.get("replaceWhere").map(parse_expr).transpose()?.or(condition);
    let replaces_schema = log.options.flag("overwriteSchema", false)?;
    match condition {
        Some(_) if is_asked => Err(Class::IllegalArgument.error(
            "DELTA_REPLACE_WHERE_WITH_DYNAMIC_PARTITION_OVERWRITE",
            "replaceWhere and a dynamic partitionOverwriteMode each say what is replaced. Give one.",
        )),
        Some(condition) => Ok(Replaced::Where(condition)),
        None if is_dynamic && replaces_schema => Err(Class::IllegalArgument.error(
            "DELTA_OVERWRITE_SCHEMA_WITH_DYNAMIC_PARTITION_OVERWRITE",
            "overwriteSchema replaces every row, while a dynamic partitionOverwriteMode keeps some. \
             Set the option partitionOverwriteMode to static, or use mergeSchema.",
        )),
        None => Ok(if is_dynamic { Replaced::Partitions } else { Replaced::Everything }),
    }
}

pub fn written(Transaction { added, removed, .. }: &Transaction) -> Vec<(&'static str, u64)> {
    let mut counts = vec![
        ("numFiles", added.len() as u64),
        ("numOutputRows", added.iter().filter_map(DataFile::rows).sum()),
        ("numOutputBytes", total_size(added)),
    ];
    if !removed.is_empty() {
        counts.extend([
            ("numRemovedFiles", removed.len() as u64),
            ("numRemovedBytes", total_size(removed)),
        ]);
    }
    counts
}

impl Frame {
    pub(in crate::session) async fn save_delta(
        &self,
        request: &WriteRequest,
        job: &Job,
    ) -> Result<()> {
        let WriteRequest { mode, partition_by, options, .. } = request;
        let path = options.get("path").ok_or_else(|| Error::argument("A write needs a path."))?;
        let builder = Builder::new(&self.session, job);
        let log = builder.log_at(path, options).await?;
        builder
            .transact(&log, async |transaction| {
                match (&transaction.base, mode) {
                    (Some(_), SaveMode::Ignore) => return Ok(None),
                    (Some(_), SaveMode::ErrorIfExists) => {
                        let message = format!(
                            "{} is a Delta table already. Use the mode append or overwrite.",
                            log.folder()
                        );
                        return Err(Class::Analysis.error("DELTA_PATH_EXISTS", message));
                    }
                    _ => {}
                }
                builder.save_rows(transaction, self, *mode, partition_by).await?;
                let operation = Operation::new("WRITE")
                    .with("mode", format!("{mode:?}"))
                    .with("partitionBy", serde_json::json!(partition_by));
                let condition =
                    options.get("replaceWhere").filter(|_| *mode == SaveMode::Overwrite);
                let operation =
                    condition.into_iter().fold(operation, |it, text| it.with("predicate", text));
                Ok((!transaction.is_empty()).then(|| operation.counting(written(transaction))))
            })
            .await
    }
}

impl Builder<'_> {
    /// What a `DataFrameWriter` does to a table, which may be new.
    pub(super) async fn save_rows(
        &self,
        transaction: &mut Transaction,
        rows: &Frame,
        mode: SaveMode,
        partition_by: &[String],
    ) -> Result<()> {
        let (log, is_new) = (transaction.log.clone(), transaction.base.is_none());
        let is_partitioned = !transaction.definition.metadata.partition_columns.is_empty();
        let replaced = match mode {
            SaveMode::Overwrite => overwritten(&log, None, is_partitioned)?,
            _ if is_new => self.refuse_plain_output(&log).await.map(|()| Replaced::Nothing)?,
            _ => Replaced::Nothing,
        };
        let defines_columns = is_new
            || (matches!(replaced, Replaced::Everything)
                && log.options.flag("overwriteSchema", false)?);
        if defines_columns {
            set_properties_of_options(&log, &mut transaction.definition)?;
        }
        self.write_rows(
            transaction,
            Write { rows, replaced, partition_by, defines_columns, leaves: Leaves::Widen },
        )
        .await
    }

    /// A new table would not have the rows of such files, and VACUUM would remove them.
    pub(super) async fn refuse_plain_output(&self, log: &Log) -> Result<()> {
        if log
            .run(|log| log.folder().file(&format!("{}/{SUCCESS}", log.folder().path)))
            .await?
            .is_none()
        {
            return Ok(());
        }
        let message = format!(
            "{} holds files that are not a Delta table's. Use CONVERT TO DELTA to keep their rows, or the mode overwrite.",
            log.folder()
        );
        Err(Class::Analysis.error("DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION", message))
    }

    pub(super) async fn write_rows(
        &self,
        transaction: &mut Transaction,
        write: Write<'_>,
    ) -> Result<()> {
        self.check_options(transaction, &write)?;
        self.note_own_rows(transaction, write.rows)?;
        if matches!(write.replaced, Replaced::Everything) {
            transaction.remove_all().await?;
        }
        // A sampled source may turn out to have other columns, which the table may or may not take.
        let start = transaction.definition.clone();
        loop {
            let given = write.rows.known_fields()?;
            let outcome = Box::pin(self.write_as(transaction, &write, &given)).await;
            if outcome
                .as_ref()
                .is_err_and(|error| error.condition() == Some("DELTA_FAILED_TO_MERGE_FIELDS"))
            {
                write.rows.fields(self.job).await?;
            }
            if write.rows.known_fields()? == given {
                break outcome?;
            }
            transaction.discard_files().await;
            transaction.definition = start.clone();
        }
        match &write.replaced {
            Replaced::Where(condition) if transaction.base.is_some() => {
                let (log, qualifier) = (transaction.log.clone(), vec![UNNAMED.to_owned()]);
                let table = DeltaTable { log, name: None, qualifier };
                Box::pin(self.delete_where(transaction, &table, Some(condition))).await.map(drop)
            }
            Replaced::Partitions => self.remove_written_partitions(transaction).await,
            _ => Ok(()),
        }
    }

    fn check_options(&self, transaction: &mut Transaction, write: &Write) -> Result<()> {
        let (log, old) = (transaction.log.clone(), &transaction.definition);
        let mut asked = old.clone();
        set_properties_of_options(&log, &mut asked)?;
        if asked.properties() != old.properties() || asked.protocol != old.protocol {
            return Err(Error::argument(format!(
                "A write's options give only a new table its properties. For {log}, use ALTER TABLE."
            )));
        }
        transaction.changes_rows = log.options.flag("dataChange", true)?;
        if !transaction.changes_rows
            && (write.defines_columns || matches!(write.replaced, Replaced::Nothing))
        {
            let message = "With dataChange off, a write can only replace rows by the same ones.";
            return Err(Class::Analysis.error("DELTA_DATA_CHANGE_FALSE", message));
        }
        Ok(())
    }

    /// Makes room in the table's definition for rows with these fields.
    fn evolve(&self, transaction: &mut Transaction, write: &Write, given: &[Field]) -> Result<()> {
        check_distinct(given)?;
        let (given, log) = (Vec::from_iter(given.iter().map(without_internals)), &transaction.log);
        let (table, context) = (&mut transaction.definition, self.context());
        if write.defines_columns {
            table.fields = merge_fields(&[], &given, write.leaves, &context.rules)?;
            table.partition_by(write.partition_by)?;
            return table.settle(None);
        }
        let (old, keys) = (table.clone(), table.metadata.partition_columns.join(", "));
        if !write.partition_by.is_empty()
            && write.partition_by.join(", ").to_lowercase() != keys.to_lowercase()
        {
            return Err(mismatch(format!(
                "{} is partitioned by [{keys}], not [{}]. To change that, overwrite it with the option overwriteSchema.",
                log.folder(),
                write.partition_by.join(", ")
            )));
        }
        table.fields = merge_fields(&old.fields, &given, write.leaves, &context.rules)?;
        if table.fields == old.fields {
            return Ok(());
        } else if !merges_schemas(log)? {
            let row = |fields: &[Field]| DataType::Struct(fields.into());
            return Err(mismatch(format!(
                "A schema mismatch detected: {log} has {}, but the rows have {}. To add to its columns, set the \
                 option mergeSchema to true. To replace them in an overwrite, set overwriteSchema.",
                row(&old.fields),
                row(&given)
            )));
        }
        table.settle(Some(&old))
    }

    async fn write_as(
        &self,
        transaction: &mut Transaction,
        write: &Write<'_>,
        given: &[Field],
    ) -> Result<()> {
        self.evolve(transaction, write, given)?;
        let (table, context) = (&transaction.definition, self.assignment_context()?);
        let (fitter, mut fitted) = (Fitter { rules: &context.rules, fills: true }, Vec::new());
        for column in &table.fields {
            if let Some(own) =
                given.iter().find(|it| context.rules.same_name(&it.name, &column.name))
            {
                let value =
                    fitter.fit(&Expr::named(&own.name), &own.data_type, &column.data_type, None)?;
                fitted.push((column.name.clone(), value));
            }
        }
        let mut rows = self
            .completed(&write.rows.then_under(Step::WithColumns(fitted), &context)?, table)
            .await?;
        let is_checked =
            self.settings().parsed(&format!("{SETTINGS}replaceWhere.constraintCheck.enabled"))?;
        if let (Replaced::Where(test), None | Some(true)) = (&write.replaced, is_checked) {
            let complaint = "A row does not meet the condition of replaceWhere.";
            let check =
                requiring(test.clone(), "DELTA_REPLACE_WHERE_MISMATCH", complaint, &table.fields);
            rows = self.steps(rows, [check]).await?;
        }
        self.write_files(transaction, &rows, Destination::Table).await
    }

    /// The rows have the destination's columns and types, in any order.
    pub(super) async fn write_files(
        &self,
        transaction: &mut Transaction,
        rows: &Frame,
        to: Destination,
    ) -> Result<()> {
        let order = in_order(&to.fields(&transaction.definition), &rows.known_fields()?);
        let (rows, write) = (
            rows.then(order, self.job).await?,
            to.write(&transaction.log, &transaction.definition),
        );
        let sink = FileSink::open(write, SaveMode::Append, Scope::Nothing, self.job).await?;
        let mut sink = sink.ok_or_else(|| Error::internal("an append was passed over"))?;
        Box::pin(rows.write_to(&mut sink, self.job)).await?;
        transaction.add(to, &sink.summaries)
    }

    async fn remove_written_partitions(&self, transaction: &mut Transaction) -> Result<()> {
        let (table, context) = (&transaction.definition, self.context());
        // By their values, which other writers may spell in other ways.
        let partitions_of = |files: &[DataFile]| -> Result<Vec<Vec<ScalarValue>>> {
            let columns = partition_columns(table, &Vec::from_iter(files), &context.rules.zone)?;
            let key =
                |at| columns.iter().map(|it| Ok(ScalarValue::try_from_array(it, at)?)).collect();
            (0..files.len()).map(key).collect()
        };
        let written: HashSet<_> = partitions_of(&transaction.added)?.into_iter().collect();
        for values in &written {
            let test = |(field, value): (&Field, &ScalarValue)| Filter::Test {
                path: vec![field.name.clone()],
                data_type: field.data_type.clone(),
                test: if value.is_null() { Test::IsNull } else { Test::In(vec![value.clone()]) },
            };
            transaction
                .depend_on(table.partition_fields().into_iter().zip(values).map(test).collect());
        }
        let files = transaction.files().await?;
        let replaced =
            files.iter().zip(partitions_of(&files)?).filter(|(_, it)| written.contains(it));
        transaction.removed = replaced.map(|(file, _)| file.clone()).collect();
        Ok(())
    }
}
