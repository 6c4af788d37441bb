//! Tables and views as Spark lays them out in a metastore, so that each finds what the other made.

mod read;
mod write;

pub use read::entry_of;
pub use write::record_of;

pub const PROVIDER: &str = "spark.sql.sources.provider";
pub const VIEW: &str = "VIRTUAL_VIEW";
/// The SerDe's property that has the location of a table with a provider.
pub const PATH: &str = "path";
const MANAGED: &str = "MANAGED_TABLE";
/// Without this property, Hive stores an external table as a managed one.
const EXTERNAL: &str = "EXTERNAL";
const COMMENT: &str = "comment";
const SCHEMA: &str = "spark.sql.sources.schema";
const PARTITION_PROVIDER: &str = "spark.sql.partitionProvider";
const BYTES: &str = "spark.sql.statistics.totalSize";
const ROWS: &str = "spark.sql.statistics.numRows";
const BUCKET_COUNT: &str = "spark.sql.sources.schema.numBuckets";
const VIEW_SETTINGS: &str = "view.sqlConfig.";
const VIEW_MODE: &str = "view.schemaMode";

/// A list among the properties: the key of its length, and what precedes each item's number.
type List = (&'static str, &'static str);
const SCHEMA_PARTS: List = ("spark.sql.sources.schema.numParts", "spark.sql.sources.schema.part.");
const PARTITION_COLUMNS: List =
    ("spark.sql.sources.schema.numPartCols", "spark.sql.sources.schema.partCol.");
const BUCKET_COLUMNS: List =
    ("spark.sql.sources.schema.numBucketCols", "spark.sql.sources.schema.bucketCol.");
const SORT_COLUMNS: List =
    ("spark.sql.sources.schema.numSortCols", "spark.sql.sources.schema.sortCol.");
const VIEW_NAMESPACE: List =
    ("view.catalogAndNamespace.numParts", "view.catalogAndNamespace.part.");
const VIEW_COLUMNS: List = ("view.query.out.numCols", "view.query.out.col.");

/// Whether a property counts the rows or the bytes of a table or a partition.
pub fn is_statistic(key: &str) -> bool {
    key.starts_with("spark.sql.statistics.")
        || ["COLUMN_STATS_ACCURATE", "numFiles", "numRows", "rawDataSize", "totalSize"]
            .contains(&key)
}

/// Whether a property says what an entry's other fields say, or is the server's own.
fn is_structural(key: &str) -> bool {
    key.starts_with("spark.sql.")
        || key.starts_with("view.")
        || is_statistic(key)
        || [COMMENT, EXTERNAL, "transient_lastDdlTime"].contains(&key)
}
