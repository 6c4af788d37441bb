//! OPTIMIZE: the same rows in fewer files, perhaps in Z-order.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::DeltaTable;
use super::rewrite::{checked_count, file_counts};
use crate::connectors::delta::{
    DataFile, Destination, Operation, Part, SETTINGS, Transaction, now, total_size,
};
use crate::error::{Class, Error, Result};
use crate::plan::{DataType, Expr, ExprRef, Name, Step};
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::settings::parse_size;

const USUAL_FILE_SIZE: &str = "1g";
/// A file is written again once this share of its rows is deleted.
const DELETED_SHARE: f64 = 0.05;
const BINS_PER_JOB: usize = 100;

/// Delta's columns for the result. Those about its clusters and its own planning are null.
fn result_schema() -> String {
    let longs =
        |names: &str| Vec::from_iter(names.split(' ').map(|it| format!("{it}: bigint"))).join(", ");
    let sizes =
        format!("struct<{}, avg: double, {}>", longs("min max"), longs("totalFiles totalSize"));
    let (cubes, files) = (longs("num size"), longs("numFiles size"));
    format!(
        "path string, metrics struct<{}, filesAdded: {sizes}, filesRemoved: {sizes}, \
         partitionsOptimized: bigint, zOrderStats: struct<strategyName: string, \
         inputCubeFiles: struct<{cubes}>, inputOtherFiles: struct<{cubes}>, inputNumCubes: bigint, \
         mergedFiles: struct<{cubes}>, numOutputCubes: bigint, mergedNumCubes: bigint>, \
         clusteringStats: struct<inputZCubeFiles: struct<{files}>, inputOtherFiles: struct<{files}>, \
         inputNumZCubes: bigint, mergedFiles: struct<{files}>, numOutputZCubes: bigint>, {}, \
         preserveInsertionOrder: boolean, {}, autoCompactParallelismStats: struct<{}>, \
         deletionVectorStats: struct<{}>, {}>",
        longs("numFilesAdded numFilesRemoved"),
        longs("numBins numBatches totalConsideredFiles totalFilesSkipped"),
        longs(
            "numFilesSkippedToReduceWriteAmplification numBytesSkippedToReduceWriteAmplification \
             startTimeMs endTimeMs totalClusterParallelism totalScheduledTasks"
        ),
        longs(
            "maxClusterActiveParallelism minClusterActiveParallelism maxSessionActiveParallelism \
             minSessionActiveParallelism"
        ),
        longs("numDeletionVectorsRemoved numDeletionVectorRowsRemoved"),
        longs("numTableColumns numTableColumnsWithStats"),
    )
}

fn sizes(files: &[DataFile]) -> Value {
    let sizes = || files.iter().map(|file| file.size);
    let total = total_size(files);
    let average = total as f64 / files.len().max(1) as f64;
    json!({"min": sizes().min(), "max": sizes().max(), "avg": average, "totalFiles": files.len(), "totalSize": total})
}

fn has_many_deleted(file: &DataFile) -> bool {
    let deleted = file.deletion_vector.as_ref().map_or(0, |vector| vector.cardinality);
    deleted > 0
        && file.rows().is_none_or(|rows| deleted as f64 > (rows + deleted) as f64 * DELETED_SHARE)
}

/// Groups of a partition's files that each make one file. Files stay in the order of their age.
fn bins_of(parts: Vec<Part>, least: u64, most: u64) -> Vec<Vec<Part>> {
    let (mut bins, mut bytes) = (Vec::<Vec<Part>>::new(), 0);
    for part in
        parts.into_iter().filter(|part| part.file.size < least || has_many_deleted(&part.file))
    {
        bytes += part.file.size;
        match bins.last_mut().filter(|_| bytes <= most) {
            Some(bin) => bin.push(part),
            None => {
                bytes = part.file.size;
                bins.push(vec![part]);
            }
        }
    }
    bins.retain(|bin| bin.len() > 1 || has_many_deleted(&bin[0].file));
    bins
}

impl Builder<'_> {
    fn file_size(&self, name: &str) -> Result<u64> {
        let key = format!("{SETTINGS}optimize.{name}");
        Ok(parse_size(&key, self.settings().get(&key).unwrap_or(USUAL_FILE_SIZE))?.max(1) as u64)
    }

    pub(super) async fn optimize(
        &self,
        table: &DeltaTable,
        condition: Option<ExprRef>,
        z_order: &[Name],
    ) -> Result<Frame> {
        let (start, most, mut metrics) = (now(), self.file_size("maxFileSize")?, Value::Null);
        self.transact(&table.log, async |transaction| {
            if transaction.definition.protocol.has("clustering") {
                return Err(Error::unsupported("OPTIMIZE of a table with liquid clustering"));
            }
            let keys = self.z_order_keys(transaction, z_order).await?;
            let partitions = self.partitions_where(transaction, table, condition.as_ref()).await?;
            let (considered, least) =
                (partitions.iter().map(Vec::len).sum::<usize>(), self.file_size("minFileSize")?);
            let binned =
                |parts| if keys.is_empty() { bins_of(parts, least, most) } else { vec![parts] };
            let partitions: Vec<_> =
                partitions.into_iter().map(binned).filter(|bins| !bins.is_empty()).collect();
            let bins = partitions.concat();
            transaction.changes_rows = false;
            transaction.removed = bins.iter().flatten().map(|part| part.file.clone()).collect();
            for some in bins.chunks(if keys.is_empty() { BINS_PER_JOB } else { 1 }) {
                let mut frames = Vec::new();
                for bin in some {
                    let (rows, files) = (
                        self.rows_in(transaction, bin.clone())?,
                        total_size(bin.iter().map(|it| &it.file)).div_ceil(most),
                    );
                    frames.push(match keys.is_empty() {
                        true => self.steps(rows, [Step::Coalesce(1)]).await?,
                        false => Box::pin(self.in_z_order(rows, &keys, files)).await?,
                    });
                }
                self.write_files(transaction, &self.union_of(&frames).await?, Destination::Table)
                    .await?;
            }
            let Transaction { added, removed, .. } = &*transaction;
            checked_count(transaction, 0, removed.iter().map(DataFile::rows).sum())?;
            metrics = json!({
                "numFilesAdded": added.len(), "numFilesRemoved": removed.len(),
                "filesAdded": sizes(added), "filesRemoved": sizes(removed),
                "partitionsOptimized": partitions.len(), "numBins": bins.len(), "numBatches": 1,
                "totalConsideredFiles": considered, "totalFilesSkipped": considered - removed.len(),
                "startTimeMs": start, "endTimeMs": now(),
            });
            let names: Vec<_> = z_order.iter().map(|name| name.join(".")).collect();
            let operation = Operation::new("OPTIMIZE").with("zOrderBy", json!(names));
            Ok((!removed.is_empty()).then(|| operation.counting(file_counts(transaction))))
        })
        .await?;
        self.report(&result_schema(), &[json!({"path": table.log.url(), "metrics": metrics})])
    }

    /// The files of each partition that meets the condition.
    async fn partitions_where(
        &self,
        transaction: &Transaction,
        table: &DeltaTable,
        condition: Option<&ExprRef>,
    ) -> Result<Vec<Vec<Part>>> {
        let Some(positions) = self.files_where(transaction, table, condition).await? else {
            let message = "The condition of OPTIMIZE can name only partition columns.";
            return Err(Class::Analysis.error("DELTA_NON_PARTITION_COLUMN_REFERENCE", message));
        };
        let (files, mut partitions) = (transaction.files().await?, IndexMap::<_, Vec<_>>::new());
        for at in positions {
            partitions
                .entry(&files[at].partition_values)
                .or_default()
                .push(Part::whole(&files, at));
        }
        Ok(partitions.into_values().collect())
    }

    async fn z_order_keys(
        &self,
        transaction: &Transaction,
        names: &[Name],
    ) -> Result<Vec<(ExprRef, DataType)>> {
        let (no_rows, context, mut keys) =
            (self.rows_in(transaction, Vec::new())?, self.context(), Vec::new());
        for path in names {
            let (name, key) =
                (path.join("."), ExprRef::new(Expr::Column { path: path.clone(), origin: None }));
            if transaction
                .definition
                .partition_fields()
                .iter()
                .any(|it| context.rules.same_name(&it.name, &name))
            {
                let message =
                    format!("`{name}` is a partition column, and so has one value in a file.");
                return Err(
                    Class::IllegalArgument.error("DELTA_ZORDERING_ON_PARTITION_COLUMN", message)
                );
            }
            let selected = no_rows.then(Step::Select(vec![key.clone()]), self.job).await;
            let selected = selected.map_err(|error| {
                Class::IllegalArgument.error("DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST", error)
            })?;
            keys.extend(selected.known_fields()?.pop().map(|field| (key, field.data_type)));
        }
        Ok(keys)
    }
}
