//! Checkpoints, which spare readers the commits before them.

use std::sync::Arc;

use delta_kernel::table_configuration::TableConfiguration;

use super::columns::{INVARIANT_KEY, changed};
use super::definition::Definition;
use super::log::Log;
use super::properties::{self, CHECKPOINT_INTERVAL, CONSTRAINT_PREFIX};
use super::snapshot::converted;
use crate::error::Result;
use crate::plan::{DataType, Field};

const USUAL_INTERVAL: i64 = 10;

/// The kernel writes nothing for a table with these, since it cannot enforce them on rows.
const RULES_FOR_ROWS: [&str; 6] = [
    "allowColumnDefaults",
    "checkConstraints",
    "checkpointProtection",
    "generatedColumns",
    "identityColumns",
    "invariants",
];

pub fn is_due(table: &Definition, version: u64) -> bool {
    let interval = properties::number(table.properties(), CHECKPOINT_INTERVAL).filter(|it| *it > 0);
    version > 0 && version.is_multiple_of(interval.unwrap_or(USUAL_INTERVAL) as u64)
}

/// A checkpoint has no rows, so the kernel is shown the table without its rules for them. What it
/// writes comes from the log, with the true protocol and metadata. It blocks.
pub fn write(log: &Log, version: u64) -> Result<()> {
    let snapshot = log.at_version(version)?;
    let Definition { protocol, mut metadata, fields } = snapshot.definition.clone();
    metadata.configuration.retain(|key, _| !key.starts_with(CONSTRAINT_PREFIX));
    let plain = |field: &Field| changed(field, &mut |it| it.without_metadata(INVARIANT_KEY));
    let row = DataType::struct_of(fields.iter().map(plain)).nullable();
    metadata.schema_string = row.to_json().to_string();
    let (metadata, protocol) =
        (converted(&metadata)?, converted(&protocol.without(&RULES_FOR_ROWS))?);
    let table =
        log.explain(TableConfiguration::try_new(metadata, protocol, log.root()?, version))?;
    let shown =
        log.explain(delta_kernel::Snapshot::new(snapshot.kernel.log_segment().clone(), table))?;
    log.explain(Arc::new(shown).checkpoint(&log.engine, None)).map(drop)
}
