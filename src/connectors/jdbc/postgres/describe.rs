//! Spark's type for each column of a PostgreSQL table or query.

use super::computed::is_computed;
use super::{Form, Postgres};
use crate::connectors::jdbc::column::{
    Collation, Column, Order, TextIndex, TextOrder, Wire, check_distinct, decimal_type,
};
use crate::connectors::jdbc::connection::{Connection, Record};
use crate::connectors::jdbc::dialect::Dialect;
use crate::connectors::jdbc::link::{Format, Heading, Request};
use crate::connectors::jdbc::relation::Relation;
use crate::error::Result;
use crate::plan::DataType;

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
    /// The numbers in brackets after the type, as the catalog packs them, or -1.
    modifier: i32,
    /// Whether the database's bytes are those of UTF-8.
    compares_bytes: bool,
    /// Whether its collation is the order of the bytes.
    sorts_bytes: bool,
    /// Whether it is a table's own column.
    is_stored: bool,
}

impl Definition {
    fn of(heading: &Heading, row: &Record) -> Self {
        Self {
            kind: row.at(0).to_owned(),
            depth: row.at(1).parse().unwrap_or(0),
            modifier: heading.size as i32,
            compares_bytes: row.at(2) == "UTF8",
            sorts_bytes: row.at(3) == "t",
            is_stored: row.at(4) == "t",
        }
    }

    /// The providers of collations are read through JSON, since older servers lack those columns.
    fn query(headings: &[Heading]) -> String {
        let values = headings.iter().enumerate().map(|(place, heading)| {
            let Heading { type_id, origin_ids: (table, number), .. } = heading;
            format!("({place}, {type_id}::oid, {table}::oid, {number})")
        });
        format!(
            "SELECT CASE WHEN b.typnamespace = 'pg_catalog'::regnamespace THEN b.typname END, \
               CASE WHEN e.oid IS NOT NULL THEN greatest(a.attndims, 1) END, \
               current_setting('server_encoding'), \
               CASE WHEN k.collname = 'default' THEN \
                 (SELECT CASE coalesce(to_json(d) ->> 'datlocprovider', 'c') WHEN 'b' THEN true \
                           WHEN 'c' THEN datcollate IN ('C', 'POSIX') END \
                  FROM pg_database d WHERE datname = current_database()) \
               ELSE to_json(k) ->> 'collprovider' = 'b' OR k.collcollate IN ('C', 'POSIX') \
                 AND to_json(k) ->> 'collprovider' = 'c' END, \
               r.relkind <> 'v' \
             FROM (VALUES {}) c (place, type, rel, num) \
             LEFT JOIN pg_type e ON e.typarray = c.type \
             LEFT JOIN pg_type b ON b.oid = coalesce(e.oid, c.type) \
             LEFT JOIN pg_class r ON r.oid = c.rel \
             LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.rel, c.num) \
             LEFT JOIN pg_collation k ON k.oid = a.attcollation \
             ORDER BY c.place",
            values.collect::<Vec<_>>().join(", ")
        )
    }

    fn type_argument(&self) -> Option<i32> {
        (self.modifier >= 4).then(|| self.modifier - 4)
    }

    fn numeric_type(&self) -> DataType {
        match self.type_argument() {
            // The scale has 11 bits and a sign.
            Some(packed) => decimal_type((packed >> 16).into(), (packed << 21 >> 21).into()),
            None => DataType::Decimal(38, 18),
        }
    }

    /// `None` for a type that is read as its text.
    fn mapping(&self, local_time: &DataType) -> Option<(Wire, DataType, Order)> {
        use DataType::*;
        let form = |form, data_type, order| Some((Wire::Postgres(form), data_type, order));
        match self.kind.as_str() {
            "void" => Some((Wire::Null, Null, Order::Unknown)),
            "bool" => form(Form::Boolean, Boolean, Order::Boolean),
            "bit" if self.modifier == 1 => form(Form::Bit, Boolean, Order::Unknown),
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
            "text" | "varchar" | "bpchar" => Some((Wire::Text, String, Order::Unknown)),
            _ => None,
        }
    }

    fn text_order(&self, quoted: &str, selected: &str) -> TextOrder {
        let index = |cast: &str, collation| {
            Some(TextIndex { constant: format!("{{}}::{cast}"), collation })
        };
        let own = if self.sorts_bytes { Collation::Binary } else { Collation::Other };
        // A cast from char(n) to text would drop the padding, which `concat` keeps.
        let (text, index) = match self.kind.as_str() {
            "text" | "varchar" => (quoted.to_owned(), index("text", own)),
            "bpchar" => (format!("concat({quoted})"), index("bpchar", Collation::Other)),
            "uuid" => (selected.to_owned(), index("uuid", Collation::Uuid)),
            _ => (selected.to_owned(), None),
        };
        TextOrder { bytes: format!("{text} COLLATE \"C\""), as_bytes: "{}".to_owned(), index }
    }

    fn column(&self, name: &str, local_time: &DataType) -> Column {
        let quoted = Postgres.quote(name);
        let (selected, (mut wire, mut data_type, mut order)) = match self.mapping(local_time) {
            Some(mapping) => (quoted.clone(), mapping),
            None => {
                let selected = match (self.depth, self.kind.as_str()) {
                    (0, _) => as_text(&quoted),
                    // An array of boxes is printed with semicolons.
                    (_, "box") => format!("{quoted}::text[]"),
                    _ => format!("({})::text[]", as_text(&quoted)),
                };
                let mapping = match self.kind.as_str() {
                    "bit" => (Wire::Bytes, DataType::Binary, Order::Unknown),
                    _ => (Wire::Text, DataType::String, Order::Unknown),
                };
                (selected, mapping)
            }
        };
        if data_type == DataType::String && self.compares_bytes {
            order = Order::Text(self.text_order(&quoted, &selected));
        }
        if self.depth > 0 {
            order = Order::Unknown;
            wire = Wire::Postgres(Form::Array(Box::new(wire)));
            data_type = (0..self.depth).fold(data_type, |inner, _| DataType::array(inner, true));
        }
        let length = self.type_argument().filter(|_| self.kind == "bpchar" && self.depth == 0);
        let char_length = length.and_then(|length| usize::try_from(length).ok());
        Column { char_length, ..Column::new(name, selected, wire, data_type, order) }
    }
}

pub async fn describe(
    connection: &mut Connection,
    relation: &Relation,
    local_time: DataType,
) -> Result<Vec<Column>> {
    let sql = &relation.no_rows();
    let request = Request::Statement { sql, parameters: &[], format: Format::Text };
    let headings = connection.headings(request).await?;
    check_distinct(headings.iter().map(|heading| heading.name.as_str()))?;
    let mut columns = Vec::new();
    if headings.is_empty() {
        return Ok(columns);
    }
    for (heading, row) in headings.iter().zip(connection.run(&Definition::query(&headings)).await?)
    {
        let definition = Definition::of(heading, &row);
        let mut column = definition.column(&heading.name, &local_time);
        let has_any_scale = definition.kind == "numeric" && definition.type_argument().is_none();
        if has_any_scale
            && !definition.is_stored
            && is_computed(connection, relation, &heading.name).await?
        {
            // The server would compare the digits that are rounded away.
            (column.may_round, column.order) = (true, Order::Unknown);
        }
        columns.push(column);
    }
    Ok(columns)
}
