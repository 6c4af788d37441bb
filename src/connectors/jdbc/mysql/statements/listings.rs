//! The queries behind `DatabaseMetaData`. A database is a catalog, and there are no schemas.

use crate::connectors::jdbc::client::sql_type::*;
use crate::connectors::jdbc::client::{Listed, Listing};
use crate::connectors::jdbc::link::Parameter;

const TABLE: &str = "table_schema AS TABLE_CAT, NULL AS TABLE_SCHEM, table_name AS TABLE_NAME";
const TABLE_TYPE: &str = "CASE WHEN table_schema IN ('mysql', 'performance_schema', 'sys') \
    AND table_type = 'BASE TABLE' THEN 'SYSTEM TABLE' \
    WHEN table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') THEN 'TABLE' ELSE table_type END";
const IS_FLAG: &str = "column_type = 'tinyint(1)'";

const SQL_TYPES: [(&str, i32); 17] = [
    ("bit", BIT),
    ("tinyint", TINYINT),
    ("smallint", SMALLINT),
    ("mediumint int", INTEGER),
    ("bigint", BIGINT),
    ("float", REAL),
    ("double", DOUBLE),
    ("decimal", DECIMAL),
    ("date year", DATE),
    ("time", TIME),
    ("datetime timestamp", TIMESTAMP),
    ("char enum set", CHAR),
    ("varchar tinytext", VARCHAR),
    ("text mediumtext longtext json", LONGVARCHAR),
    ("binary geometry", BINARY),
    ("varbinary tinyblob", VARBINARY),
    ("blob mediumblob longblob", LONGVARBINARY),
];

fn columns() -> String {
    let case = |(names, number): (&str, i32)| {
        format!("WHEN data_type IN ('{}') THEN {number}", names.replace(' ', "', '"))
    };
    let cases = SQL_TYPES.map(case).join(" ");
    format!(
        "SELECT {TABLE}, column_name AS COLUMN_NAME, \
         CASE WHEN {IS_FLAG} THEN {BIT} {cases} ELSE {OTHER} END AS DATA_TYPE, \
         IF({IS_FLAG}, 'BIT', CONCAT(UPPER(data_type), \
           IF(numeric_precision > 0 AND column_type LIKE '% unsigned%', ' UNSIGNED', ''))) AS TYPE_NAME, \
         CASE WHEN {IS_FLAG} THEN 1 WHEN data_type = 'json' THEN 1073741824 \
           WHEN data_type = 'date' THEN 10 WHEN data_type = 'year' THEN 4 \
           WHEN datetime_precision IS NOT NULL \
           THEN IF(data_type = 'time', 8, 19) + datetime_precision + (datetime_precision > 0) \
           ELSE LEAST(COALESCE(character_maximum_length, numeric_precision), 2147483647) \
         END AS COLUMN_SIZE, 65535 AS BUFFER_LENGTH, \
         IF(data_type IN ('decimal', 'float', 'double'), COALESCE(numeric_scale, 0), NULL) \
           AS DECIMAL_DIGITS, 10 AS NUM_PREC_RADIX, is_nullable = 'YES' AS NULLABLE, \
         column_comment AS REMARKS, column_default AS COLUMN_DEF, 0 AS SQL_DATA_TYPE, \
         0 AS SQL_DATETIME_SUB, LEAST(character_octet_length, 2147483647) AS CHAR_OCTET_LENGTH, \
         ordinal_position AS ORDINAL_POSITION, is_nullable AS IS_NULLABLE, NULL AS SCOPE_CATALOG, \
         NULL AS SCOPE_SCHEMA, NULL AS SCOPE_TABLE, NULL AS SOURCE_DATA_TYPE, \
         IF(extra LIKE '%auto_increment%', 'YES', 'NO') AS IS_AUTOINCREMENT, \
         IF(extra LIKE '% GENERATED%', 'YES', 'NO') AS IS_GENERATEDCOLUMN \
         FROM information_schema.columns WHERE TRUE"
    )
}

pub fn query(listing: &Listing, none_is_current: bool) -> (String, Vec<Parameter>) {
    let in_catalog = ("table_schema = ?", &listing.catalog);
    let like_table = ("table_name LIKE ?", &listing.table);
    let has_type = format!("FIND_IN_SET(BINARY {TABLE_TYPE}, ?)");
    let (mut sql, tests, order) = match listing.of {
        Listed::Catalogs => {
            let all = "SELECT schema_name AS TABLE_CAT FROM information_schema.schemata";
            (all.to_owned(), vec![], "1")
        }
        Listed::Schemas => {
            let none = "SELECT '' AS TABLE_SCHEM, '' AS TABLE_CATALOG FROM DUAL WHERE FALSE";
            (none.to_owned(), vec![], "1")
        }
        Listed::Tables => {
            let all = format!(
                "SELECT {TABLE}, {TABLE_TYPE} AS TABLE_TYPE, table_comment AS REMARKS \
                 FROM information_schema.tables WHERE TRUE"
            );
            (all, vec![in_catalog, like_table, (has_type.as_str(), &listing.detail)], "4, 1, 3")
        }
        Listed::Columns => {
            let tests = vec![in_catalog, like_table, ("column_name LIKE ?", &listing.detail)];
            (columns(), tests, "1, 3, 17")
        }
        Listed::PrimaryKeys => {
            let all = format!(
                "SELECT {TABLE}, column_name AS COLUMN_NAME, seq_in_index AS KEY_SEQ, \
                 index_name AS PK_NAME FROM information_schema.statistics \
                 WHERE index_name = 'PRIMARY'"
            );
            (all, vec![in_catalog, ("table_name = ?", &listing.table)], "1, 3, 4")
        }
    };
    if none_is_current && listing.catalog.is_none() && !tests.is_empty() {
        sql += " AND table_schema = DATABASE()";
    }
    let mut parameters = Vec::new();
    for (test, value) in tests {
        if let Some(value) = value {
            sql += &format!(" AND {test}");
            parameters.push(Parameter::from(value.as_str()));
        }
    }
    (format!("{sql} ORDER BY {order}"), parameters)
}
