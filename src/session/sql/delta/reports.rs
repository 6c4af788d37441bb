//! DESCRIBE HISTORY, DESCRIBE DETAIL and SHOW PARTITIONS, and the small results of other statements.

use arrow::json::ReaderBuilder;
use serde_json::{Value, json};

use super::{DeltaTable, frame_of};
use crate::catalog::SESSION_CATALOG;
use crate::connectors::delta::{DeltaSource, FORMAT, Log, total_size};
use crate::error::{Class, Error, Result};
use crate::plan::{DataType, Expr, LocalData, PartitionSpec, Step, arrow_schema};
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::session::sql::commands::descriptions::shown;
use crate::sql::parse_schema;

const HISTORY: &str = "version bigint, timestamp timestamp, userId string, userName string, operation string, \
    operationParameters map<string, string>, \
    job struct<jobId: string, jobName: string, jobRunId: string, runId: string, jobOwnerId: string, triggerType: string>, \
    notebook struct<notebookId: string>, clusterId string, readVersion bigint, isolationLevel string, \
    isBlindAppend boolean, operationMetrics map<string, string>, userMetadata string, engineInfo string";

const DETAIL: &str = "format string, id string, name string, description string, location string, \
    createdAt timestamp, lastModified timestamp, partitionColumns array<string>, clusteringColumns array<string>, \
    numFiles bigint, sizeInBytes bigint, properties map<string, string>, minReaderVersion int, \
    minWriterVersion int, tableFeatures array<string>";

fn micros(millis: Option<i64>) -> Value {
    millis.and_then(|millis| millis.checked_mul(1000)).into()
}

impl Builder<'_> {
    /// Rows from JSON objects, with the columns of this DDL text.
    pub(super) fn report(&self, schema: &str, rows: &[Value]) -> Result<Frame> {
        let DataType::Struct(fields) = parse_schema(schema)? else {
            return Err(Error::internal("a report's schema is no struct"));
        };
        let reader = ReaderBuilder::new(arrow_schema(&fields)).with_coerce_primitive(true);
        let mut decoder = reader.build_decoder()?;
        decoder.serialize(rows)?;
        self.session.local(&LocalData {
            fields: fields.to_vec(),
            batches: Vec::from_iter(decoder.flush()?),
        })
    }

    pub(super) fn counts<const N: usize>(&self, counts: [(&str, u64); N]) -> Result<Frame> {
        let columns = counts.map(|(name, _)| format!("{name} bigint"));
        self.report(&columns.join(", "), &[counts.into_iter().collect()])
    }

    /// SHOW PARTITIONS, with a column for each partition column.
    pub(in crate::session::sql) async fn delta_partitions(
        &self,
        table: &DeltaTable,
        wanted: &PartitionSpec,
    ) -> Result<Frame> {
        let (snapshot, context) = (table.log.current(self.job).await?, self.context());
        let keys = &snapshot.definition.metadata.partition_columns;
        if keys.is_empty() {
            let message = format!("{} has no partitions.", table.log.folder());
            return Err(
                Class::Analysis.error("DELTA_SHOW_PARTITION_IN_NON_PARTITIONED_TABLE", message)
            );
        }
        let mut steps = vec![Step::Select(keys.iter().map(|key| Expr::named(key)).collect())];
        for (name, value) in wanted {
            if !keys.iter().any(|key| context.rules.same_name(key, name)) {
                let message = format!("`{name}` is not a partition column.");
                return Err(Class::Analysis
                    .error("DELTA_SHOW_PARTITION_IN_NON_PARTITIONED_COLUMN", message));
            }
            steps.extend(
                value
                    .clone()
                    .map(|value| Step::Filter(Expr::call("<=>", [Expr::named(name), value]))),
            );
        }
        steps.push(Step::Distinct(None));
        self.steps(frame_of(self.session, DeltaSource::at(&table.log, &snapshot))?, steps).await
    }

    pub(super) async fn history(&self, log: &Log, limit: Option<usize>) -> Result<Frame> {
        let mut commits = self
            .job
            .unless_cancelled(log.run(move |log| log.history(limit.unwrap_or(usize::MAX))))
            .await?;
        for commit in &mut commits {
            commit["timestamp"] = micros(commit["timestamp"].as_i64());
            // Other writers put any JSON there.
            for map in ["operationParameters", "operationMetrics"] {
                let values =
                    commit[map].as_object_mut().into_iter().flat_map(|map| map.values_mut());
                values
                    .filter(|value| !value.is_string())
                    .for_each(|value| *value = value.to_string().into());
            }
        }
        self.report(HISTORY, &commits)
    }

    pub(super) async fn detail(&self, DeltaTable { log, name, .. }: &DeltaTable) -> Result<Frame> {
        let snapshot = log.current(self.job).await?;
        let (files, table, own) =
            (snapshot.files(log).await?, &snapshot.definition, snapshot.clone());
        let (time, clustering) =
            log.run(move |log| Ok((own.time(log)?, own.clustering_columns(log)?))).await?;
        let detail = json!({
            "format": FORMAT,
            "id": table.metadata.id,
            "name": name.as_ref().map(|it| format!("{SESSION_CATALOG}.{}", it.parts().join("."))).or(table.metadata.name.clone()),
            "description": table.metadata.description,
            "location": log.url(),
            "createdAt": micros(table.metadata.created_time),
            "lastModified": micros(Some(time)),
            "partitionColumns": table.metadata.partition_columns,
            "clusteringColumns": clustering,
            "numFiles": files.len(),
            "sizeInBytes": total_size(&*files),
            "properties": shown(table.properties()),
            "minReaderVersion": table.protocol.min_reader_version,
            "minWriterVersion": table.protocol.min_writer_version,
            "tableFeatures": table.protocol.features(),
        });
        self.report(DETAIL, &[detail])
    }
}
