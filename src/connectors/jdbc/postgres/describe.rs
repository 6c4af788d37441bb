//! Spark's type for each column of a PostgreSQL table or query.

use sqlx::postgres::PgColumn;
use sqlx::{AssertSqlSafe, Column as _, Executor, Row};

use super::Form;
use crate::connectors::jdbc::column::{Column, Order, Wire, check_distinct, decimal_type};
use crate::connectors::jdbc::connection::{Connection, Link, Record, answer};
use crate::connectors::jdbc::options::Relation;
use crate::connectors::jdbc::server::Dialect;
use crate::error::{Error, Result};
use crate::plan::DataType;

const OUT_OF_RANGE: &str = "22003";
const FAILED_CHECK: &str = "23514";
const WRONG_LENGTH: &str = "22026";

/// The text that the server prints for any value. A cast to text differs for some types, and a
/// row of nulls `IS NULL` although it has a text.
pub fn as_text(column: &str) -> String {
    format!("CASE WHEN num_nulls({column}) = 0 THEN format('%s', {column}) END")
}

/// What the catalog says of a column.
struct Definition {
    /// The name of a built-in type, or of an array's element. It is empty for a user's type.
    kind: String,
    /// How deep the arrays nest, if it is one.
    depth: usize,
    /// The numbers in brackets after the type, as the catalog packs them. An expression has none.
    modifier: Option<i32>,
    compares_bytes: bool,
}

impl Definition {
    fn of(row: &Record) -> Self {
        Self {
            kind: row.at(0).to_owned(),
            depth: row.at(1).parse().unwrap_or(0),
            modifier: row.at(2).parse().ok(),
            compares_bytes: row.at(3) == "UTF8",
        }
    }

    fn query(columns: &[PgColumn]) -> String {
        let values = columns.iter().map(|column| {
            let type_id = column.type_info().oid().map_or(0, |oid| oid.0);
            let table = column.relation_id().map_or(0, |oid| oid.0);
            let number = column.relation_attribute_no().unwrap_or(0);
            format!("({}, {type_id}::oid, {table}::oid, {number})", column.ordinal())
        });
        format!(
            "SELECT CASE WHEN b.typnamespace = 'pg_catalog'::regnamespace THEN b.typname END, \
               CASE WHEN e.oid IS NOT NULL THEN greatest(a.attndims, 1) END, \
               a.atttypmod, current_setting('server_encoding') \
             FROM (VALUES {}) c (place, type, rel, num) \
             LEFT JOIN pg_type e ON e.typarray = c.type \
             LEFT JOIN pg_type b ON b.oid = coalesce(e.oid, c.type) \
             LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum, a.atttypid) = (c.rel, c.num, c.type) \
             ORDER BY c.place",
            values.collect::<Vec<_>>().join(", ")
        )
    }

    /// sqlx drops a result column's modifier. But a value that is put in a row of the column's
    /// type is checked against it, and the server's complaint gives it away.
    async fn probe(
        &mut self,
        connection: &mut Connection,
        relation: &Relation,
        quoted: &str,
    ) -> Result<()> {
        let value = match self.kind.as_str() {
            "numeric" if self.modifier.is_none() => "1e2000",
            "bit" if self.modifier.is_none() => "1",
            _ => return Ok(()),
        };
        let value = if self.depth > 0 { format!("{{{value}}}") } else { value.to_owned() };
        let attempt =
            format!(r#"json_populate_record(ROW(t.{quoted}), '{{"f1": "{value}"}}') IS NULL"#);
        let failure = match connection.run(&relation.over_nulls(&attempt)).await {
            // A domain's own checks come after those of its type.
            Err(failure) if failure.state.as_deref() != Some(FAILED_CHECK) => failure,
            _ => {
                self.modifier = (self.kind == "bit").then_some(1);
                return Ok(());
            }
        };
        let words = failure.detail.split(|c: char| !c.is_ascii_digit() && c != '-');
        let mut numbers = words.filter_map(|word| word.parse::<i16>().ok().map(i32::from));
        self.modifier = match (failure.state.as_deref(), numbers.next(), numbers.next()) {
            (Some(OUT_OF_RANGE), Some(precision), Some(scale)) => {
                Some((precision << 16 | scale & 0x7ff) + 4)
            }
            (Some(WRONG_LENGTH), ..) => None,
            _ => return Err(failure.into()),
        };
        Ok(())
    }

    fn numeric_type(&self) -> DataType {
        match self.modifier.filter(|modifier| *modifier >= 4).map(|modifier| modifier - 4) {
            // The scale has 11 bits and a sign.
            Some(packed) => decimal_type((packed >> 16).into(), (packed << 21 >> 21).into()),
            None => DataType::Decimal(38, 18),
        }
    }

    /// `None` for a type that is read as its text.
    fn mapping(&self, local_time: &DataType) -> Option<(Wire, DataType, Order)> {
        use DataType::*;
        let form = |form, data_type, order| Some((Wire::Postgres(form), data_type, order));
        let text = |cast: &str| {
            let order = Order::Text { equal: Some(format!("{{}}::{cast}")) };
            Some((Wire::Text, String, order))
        };
        match self.kind.as_str() {
            "void" => Some((Wire::Null, Null, Order::Unknown)),
            "bool" => form(Form::Boolean, Boolean, Order::Boolean),
            "bit" if self.modifier == Some(1) => form(Form::Bit, Boolean, Order::Unknown),
            "int2" => form(Form::Integer, Short, Order::Number),
            "int4" => form(Form::Integer, Integer, Order::Number),
            "int8" => form(Form::Integer, Long, Order::Number),
            "oid" => form(Form::Oid, Decimal(20, 0), Order::Unknown),
            "float4" => form(Form::Float, Float, Order::Number),
            "float8" => form(Form::Float, Double, Order::Number),
            "numeric" => form(Form::Numeric, self.numeric_type(), Order::Number),
            "date" => form(Form::Date, Date, Order::Date),
            "timestamp" => form(Form::Local, local_time.clone(), Order::Local),
            "timestamptz" => form(Form::Instant, Timestamp, Order::Instant),
            "time" => form(Form::Time, local_time.clone(), Order::Unknown),
            "timetz" => form(Form::TimeWithZone, Timestamp, Order::Unknown),
            "bytea" => Some((Wire::Bytes, Binary, Order::Unknown)),
            "text" | "varchar" => text("text"),
            "bpchar" => text("bpchar"),
            _ => None,
        }
    }

    fn column(&self, name: &str, local_time: &DataType) -> Column {
        let quoted = Dialect::Postgres.quote(name);
        let (selected, (mut wire, mut data_type, mut order)) = match self.mapping(local_time) {
            Some(mapping) => (quoted, mapping),
            None => {
                let selected = match (self.depth, self.kind.as_str()) {
                    (0, _) => as_text(&quoted),
                    // An array of boxes is printed with semicolons.
                    (_, "box") => format!("{quoted}::text[]"),
                    _ => format!("({})::text[]", as_text(&quoted)),
                };
                let mapping = match self.kind.as_str() {
                    "bit" => (Wire::Bytes, DataType::Binary, Order::Unknown),
                    "uuid" => (Wire::Text, DataType::String, Order::Uuid),
                    _ => (Wire::Text, DataType::String, Order::Text { equal: None }),
                };
                (selected, mapping)
            }
        };
        if self.depth > 0 || data_type == DataType::String && !self.compares_bytes {
            order = Order::Unknown;
        }
        if self.depth > 0 {
            wire = Wire::Postgres(Form::Array(Box::new(wire)));
            data_type = (0..self.depth).fold(data_type, |inner, _| DataType::array(inner, true));
        }
        let length = self.modifier.filter(|_| self.kind == "bpchar" && self.depth == 0);
        let char_length = length.and_then(|length| usize::try_from(length - 4).ok());
        Column { char_length, ..Column::new(name, selected, wire, data_type, order) }
    }
}

pub async fn describe(
    connection: &mut Connection,
    relation: &Relation,
    local_time: DataType,
) -> Result<Vec<Column>> {
    let Link::Postgres(link) = &mut connection.link else {
        return Err(Error::internal("a PostgreSQL table on another server"));
    };
    // Preparing a statement would make sqlx look up each type, and it does not know them all.
    let request = link.fetch_all(AssertSqlSafe(relation.over_nulls("t.*")));
    let rows = answer(&connection.server, true, request).await?;
    let found = rows.first().map(|row| row.columns().to_vec()).unwrap_or_default();
    check_distinct(found.iter().map(|column| column.name()))?;
    let mut columns = Vec::new();
    if found.is_empty() {
        return Ok(columns);
    }
    for (column, row) in found.iter().zip(connection.run(&Definition::query(&found)).await?) {
        let mut definition = Definition::of(&row);
        definition.probe(connection, relation, &Dialect::Postgres.quote(column.name())).await?;
        columns.push(definition.column(column.name(), &local_time));
    }
    Ok(columns)
}
