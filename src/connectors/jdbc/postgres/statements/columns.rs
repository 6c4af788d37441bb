//! A result's columns, as pgjdbc describes them.

use crate::connectors::jdbc::client::{Kind, ResultColumn, sql_type};
use crate::connectors::jdbc::connection::{Connection, Record};
use crate::connectors::jdbc::failure::Outcome;
use crate::connectors::jdbc::link::{Heading, Parameter};
use crate::connectors::jdbc::postgres::types::*;

pub const UNLIMITED: i64 = i32::MAX as i64;

/// The id, the name, the number in `java.sql.Types`, the kind, and the precision and scale that
/// the type has without a modifier.
pub const BUILT_IN: [(u32, &str, i32, Kind, i64, i64); 22] = [
    (BOOL, "bool", sql_type::BIT, Kind::Boolean, 1, 0),
    (BIT, "bit", sql_type::BIT, Kind::Boolean, UNLIMITED, 0),
    (BYTEA, "bytea", sql_type::BINARY, Kind::Bytes, UNLIMITED, 0),
    (INT2, "int2", sql_type::SMALLINT, Kind::Integer, 5, 0),
    (INT4, "int4", sql_type::INTEGER, Kind::Integer, 10, 0),
    (INT8, "int8", sql_type::BIGINT, Kind::Long, 19, 0),
    (OID, "oid", sql_type::BIGINT, Kind::Long, 10, 0),
    (FLOAT4, "float4", sql_type::REAL, Kind::Float, 8, 8),
    (FLOAT8, "float8", sql_type::DOUBLE, Kind::Double, 17, 17),
    (NUMERIC, "numeric", sql_type::NUMERIC, Kind::Decimal, 0, 0),
    (TEXT, "text", sql_type::VARCHAR, Kind::Text, UNLIMITED, 0),
    (VARCHAR, "varchar", sql_type::VARCHAR, Kind::Text, UNLIMITED, 0),
    (BPCHAR, "bpchar", sql_type::CHAR, Kind::Text, UNLIMITED, 0),
    (18, "char", sql_type::CHAR, Kind::Text, 1, 0),
    (19, "name", sql_type::VARCHAR, Kind::Text, UNLIMITED, 0),
    (DATE, "date", sql_type::DATE, Kind::Date, 13, 0),
    (TIME, "time", sql_type::TIME, Kind::Time, 15, 6),
    (TIMETZ, "timetz", sql_type::TIME, Kind::Time, 21, 6),
    (TIMESTAMP, "timestamp", sql_type::TIMESTAMP, Kind::Timestamp, 29, 6),
    (TIMESTAMPTZ, "timestamptz", sql_type::TIMESTAMP, Kind::Timestamp, 35, 6),
    (2950, "uuid", sql_type::OTHER, Kind::Uuid, UNLIMITED, 0),
    (3802, "jsonb", sql_type::OTHER, Kind::Other, UNLIMITED, 0),
];

/// With the types of their elements.
const TYPES: &str = "SELECT oid, typname, typtype, CASE typcategory WHEN 'A' THEN typelem END \
    FROM pg_catalog.pg_type WHERE oid = ANY ($1::oid[]) \
    OR oid IN (SELECT typelem FROM pg_catalog.pg_type WHERE oid = ANY ($1::oid[]))";

/// Of the column `a`, whose default is `d`.
pub const IS_SERIAL: &str =
    "(a.attidentity <> '' OR coalesce(pg_get_expr(d.adbin, d.adrelid), '') LIKE 'nextval(%')";

fn typed(type_id: u32, modifier: i64, catalog: &[Record]) -> ResultColumn {
    let column = |name: &str, sql_type, kind, (precision, scale)| ResultColumn {
        type_name: name.to_owned(),
        sql_type,
        type_id,
        kind,
        precision,
        scale,
        ..ResultColumn::default()
    };
    if let Some(&(_, name, number, kind, precision, scale)) =
        BUILT_IN.iter().find(|it| it.0 == type_id)
    {
        let sizes = match type_id {
            _ if modifier < 0 => (precision, scale),
            NUMERIC => ((modifier - 4) >> 16, (modifier - 4) & 0xffff),
            VARCHAR | BPCHAR => (modifier - 4, 0),
            BIT => (modifier, 0),
            _ => (precision - scale + modifier - i64::from(modifier == 0), modifier),
        };
        let kind = if type_id == BIT && modifier != 1 { Kind::Other } else { kind };
        return column(name, number, kind, sizes);
    }
    let found = catalog.iter().find(|row| row.at(0).parse() == Ok(type_id));
    let [name, class, element] = [1, 2, 3].map(|index| found.map_or("", |row| row.at(index)));
    match (class, element.parse::<u32>()) {
        (_, Ok(element)) if element != type_id => {
            let element = typed(element, modifier, catalog);
            let array =
                column(name, sql_type::ARRAY, Kind::Array, (element.precision, element.scale));
            ResultColumn { element: Some(Box::new(element)), ..array }
        }
        ("e", _) => column(name, sql_type::VARCHAR, Kind::Text, (UNLIMITED, 0)),
        ("c", _) => column(name, sql_type::STRUCT, Kind::Other, (UNLIMITED, 0)),
        _ => column(name, sql_type::OTHER, Kind::Other, (UNLIMITED, 0)),
    }
}

/// The catalog's rows for these ids, with no query if there are none.
async fn look_up(connection: &mut Connection, query: &str, ids: Vec<u32>) -> Outcome<Vec<Record>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let ids: Vec<_> = ids.iter().map(u32::to_string).collect();
    connection.run_with(query, &[Parameter::Text(format!("{{{}}}", ids.join(",")))]).await
}

pub async fn of(
    connection: &mut Connection,
    headings: &[Heading],
    with_origins: bool,
) -> Outcome<Vec<ResultColumn>> {
    let is_unknown = |id: &u32| BUILT_IN.iter().all(|known| known.0 != *id);
    let types = headings.iter().map(|heading| heading.type_id).filter(is_unknown).collect();
    let catalog = look_up(connection, TYPES, types).await?;
    let tables = headings.iter().map(|it| it.origin_ids.0).filter(|id| with_origins && *id != 0);
    let query = format!(
        "SELECT a.attrelid, a.attnum, c.relname, a.attnotnull, {IS_SERIAL} \
         FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_class c ON c.oid = a.attrelid \
         LEFT JOIN pg_catalog.pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum) \
         WHERE a.attrelid = ANY ($1::oid[])"
    );
    let tables = tables.collect();
    let origins = look_up(connection, &query, tables).await?;
    let column = |heading: &Heading| {
        let mut column = typed(heading.type_id, heading.size, &catalog);
        (column.label, column.name) = (heading.name.clone(), heading.name.clone());
        let (table, number) = heading.origin_ids;
        let is_own =
            |row: &&Record| row.at(0).parse() == Ok(table) && row.at(1).parse() == Ok(number);
        if let Some(origin) = origins.iter().find(is_own) {
            column.table = origin.at(2).to_owned();
            column.is_nullable = Some(origin.at(3) == "f");
            column.is_auto_increment = origin.at(4) == "t";
        }
        if let Some((_, name)) =
            SERIALS.iter().find(|it| column.is_auto_increment && it.0 == heading.type_id)
        {
            column.type_name = (*name).to_owned();
        }
        column
    };
    Ok(headings.iter().map(column).collect())
}

/// The names of integer types that count by themselves.
pub const SERIALS: [(u32, &str); 3] =
    [(INT2, "smallserial"), (INT4, "serial"), (INT8, "bigserial")];
