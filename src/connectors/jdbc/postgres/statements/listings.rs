//! The queries behind `DatabaseMetaData`. A connection sees only its own database.

use super::columns::{BUILT_IN, IS_SERIAL, SERIALS, UNLIMITED};
use crate::connectors::jdbc::client::sql_type::{ARRAY, DISTINCT, OTHER, STRUCT, VARCHAR};
use crate::connectors::jdbc::client::{Listed, Listing};
use crate::connectors::jdbc::link::Parameter;
use crate::connectors::jdbc::postgres::types::TEXT;

const TABLE: &str =
    r#"current_database() "TABLE_CAT", n.nspname "TABLE_SCHEM", c.relname "TABLE_NAME""#;
const TABLES: &str = "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace";
const TABLE_TYPE: &str = "CASE WHEN c.relpersistence = 't' THEN 'TEMPORARY ' \
    WHEN n.nspname ~ '^pg_' OR n.nspname = 'information_schema' THEN 'SYSTEM ' ELSE '' END || \
    CASE c.relkind WHEN 'r' THEN 'TABLE' WHEN 'p' THEN 'PARTITIONED TABLE' WHEN 'v' THEN 'VIEW' \
    WHEN 'm' THEN 'MATERIALIZED VIEW' WHEN 'f' THEN 'FOREIGN TABLE' WHEN 'i' THEN 'INDEX' \
    WHEN 'I' THEN 'PARTITIONED INDEX' WHEN 'S' THEN 'SEQUENCE' WHEN 'c' THEN 'TYPE' \
    WHEN 't' THEN 'TOAST TABLE' END";

fn columns() -> String {
    let known = BUILT_IN
        .map(|(id, _, number, _, size, scale)| format!("({id}, {number}, {size}, {scale})"));
    let serials =
        SERIALS.map(|(id, name)| format!("WHEN {IS_SERIAL} AND t.oid = {id} THEN '{name}'"));
    let (known, serials) = (known.join(", "), serials.join(" "));
    format!(
        r#"SELECT {TABLE}, a.attname "COLUMN_NAME",
        coalesce(k.number, CASE WHEN t.typtype = 'd' THEN {DISTINCT} WHEN t.typtype = 'e' THEN {VARCHAR}
          WHEN t.typtype = 'c' THEN {STRUCT} WHEN t.typcategory = 'A' THEN {ARRAY} ELSE {OTHER} END) "DATA_TYPE",
        CASE {serials} ELSE t.typname END "TYPE_NAME",
        CASE WHEN a.atttypmod < 0 THEN coalesce(k.size, {UNLIMITED})
          WHEN t.typname = 'numeric' THEN (a.atttypmod - 4) >> 16
          WHEN t.typcategory = 'S' THEN a.atttypmod - 4 WHEN t.typcategory = 'V' THEN a.atttypmod
          WHEN t.typcategory = 'D' THEN k.size - k.scale + a.atttypmod - (a.atttypmod = 0)::int
          ELSE {UNLIMITED} END "COLUMN_SIZE", NULL "BUFFER_LENGTH",
        CASE WHEN a.atttypmod >= 0 AND t.typname = 'numeric' THEN (a.atttypmod - 4) & 65535
          WHEN a.atttypmod >= 0 AND t.typcategory = 'D' THEN a.atttypmod
          ELSE coalesce(k.scale, 0) END "DECIMAL_DIGITS", 10 "NUM_PREC_RADIX",
        (NOT a.attnotnull)::int "NULLABLE", col_description(c.oid, a.attnum) "REMARKS",
        pg_get_expr(d.adbin, d.adrelid) "COLUMN_DEF", NULL "SQL_DATA_TYPE", NULL "SQL_DATETIME_SUB",
        NULL "CHAR_OCTET_LENGTH",
        (SELECT count(*)::int FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped
          AND attnum BETWEEN 1 AND a.attnum) "ORDINAL_POSITION",
        CASE WHEN a.attnotnull THEN 'NO' ELSE 'YES' END "IS_NULLABLE", NULL "SCOPE_CATALOG",
        NULL "SCOPE_SCHEMA", NULL "SCOPE_TABLE", NULL "SOURCE_DATA_TYPE",
        CASE WHEN {IS_SERIAL} THEN 'YES' ELSE 'NO' END "IS_AUTOINCREMENT",
        CASE WHEN to_jsonb(a) ->> 'attgenerated' <> '' THEN 'YES' ELSE 'NO' END "IS_GENERATEDCOLUMN"
        FROM {TABLES} JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid
        LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
        LEFT JOIN (VALUES {known}) k (id, number, size, scale) ON k.id = t.oid::int8
        WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND a.attnum > 0 AND NOT a.attisdropped"#
    )
}

pub fn query(listing: &Listing) -> (String, Vec<Parameter>) {
    let matching = |operator: &str| {
        format!(
            "coalesce(current_database() = $1, true) AND coalesce(n.nspname {operator} $2, true) \
             AND coalesce(c.relname {operator} $3, true)"
        )
    };
    let sql = match listing.of {
        Listed::Catalogs => {
            r#"SELECT datname "TABLE_CAT" FROM pg_database WHERE datallowconn ORDER BY 1"#.to_owned()
        }
        Listed::Schemas => r#"SELECT nspname "TABLE_SCHEM", current_database() "TABLE_CATALOG"
            FROM pg_namespace WHERE nspname !~ '^pg_(toast|temp)' AND coalesce(nspname LIKE $2, true)
            AND coalesce(current_database() = $1, true) ORDER BY 1"#
            .to_owned(),
        Listed::Tables => format!(
            r#"SELECT {TABLE}, {TABLE_TYPE} "TABLE_TYPE", obj_description(c.oid, 'pg_class') "REMARKS"
            FROM {TABLES} WHERE {} AND coalesce(({TABLE_TYPE}) = ANY (string_to_array($4, ',')), true)
            ORDER BY 4, 2, 3"#,
            matching("LIKE")
        ),
        Listed::Columns => format!(
            "{} AND {} AND coalesce(a.attname LIKE $4, true) ORDER BY 2, 3, a.attnum",
            columns(),
            matching("LIKE")
        ),
        Listed::PrimaryKeys => format!(
            r#"SELECT {TABLE}, a.attname "COLUMN_NAME", array_position(k.conkey, a.attnum) "KEY_SEQ",
            k.conname "PK_NAME" FROM {TABLES} JOIN pg_constraint k ON k.conrelid = c.oid
            JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY (k.conkey)
            WHERE k.contype = 'p' AND {} ORDER BY 2, 3, 5"#,
            matching("=")
        ),
    };
    let given = [&listing.catalog, &listing.schema, &listing.table, &listing.detail];
    let parameter = |text: &Option<String>| Parameter::Typed {
        type_id: TEXT,
        text: text.clone().filter(|text| !text.is_empty()),
    };
    (sql, given.map(parameter).into())
}
