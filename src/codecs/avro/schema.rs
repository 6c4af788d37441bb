//! An Avro schema, with its columns in Spark's types.

use std::sync::Arc;

use arrow::datatypes::{DataType as Arrow, FieldRef, Fields, Schema, SchemaRef};
use arrow_avro::reader::{Decoder, ReaderBuilder};
use arrow_avro::schema::{AvroSchema, Fingerprint, FingerprintAlgorithm, SchemaStore};
use foldhash::HashMap;
use serde_json::{Value, json};

use super::SPARK_TYPE;
use crate::error::{Class, Error, Result};
use crate::plan::{DataType, Field};
use crate::settings::Options;
use crate::sql::parse_schema;

/// Named types that use each other twice over could otherwise grow without end.
const MOST_TYPES: usize = 200_000;

/// What the fields are called of the struct that a union of several types becomes.
#[derive(Clone, Default)]
pub struct UnionNames {
    /// If it is set, a field has this and its type's name. If not, `member` and its position.
    prefix: Option<String>,
}

impl UnionNames {
    pub fn new(options: &Options) -> Result<Self> {
        let prefix = options.get("stableIdentifierPrefixForUnionType").unwrap_or("member_");
        let is_stable = options.flag("enableStableIdentifiersForUnionType", false)?;
        Ok(Self { prefix: is_stable.then(|| prefix.to_owned()) })
    }
}

/// The schema of a record. Any other value has the bytes of a record whose one field it is.
#[derive(Clone)]
pub struct RecordSchema {
    /// With each named type spelt out where it is used, so that fields can be left out, and without
    /// the logical types that Spark does not know.
    pub plain: String,
    pub fields: Vec<Field>,
}

impl RecordSchema {
    /// Of a file, whose rows have the one column `value` unless they are records.
    pub fn of_rows(text: &str, unions: &UnionNames) -> Result<Self> {
        let schema = parse(text)?;
        Self::new(if schema["type"] == "record" { schema } else { wrapped(schema) }, unions)
    }

    /// With one field.
    pub fn of_value(text: &str, unions: &UnionNames) -> Result<Self> {
        Self::new(wrapped(parse(text)?), unions)
    }

    fn new(mut record: Value, unions: &UnionNames) -> Result<Self> {
        let mut walk = Walk { unions, named: HashMap::default(), types: 0 };
        match walk.visit(&mut record, "", 0)?.data_type {
            DataType::Struct(fields) => {
                // As in Java, a reader's schema fits a writer's whatever the two call their rows.
                (record["name"], record["namespace"]) = (json!("row"), json!("firesteel"));
                Ok(Self { plain: record.to_string(), fields: fields.to_vec() })
            }
            _ => Err(Error::internal("a record is a struct")),
        }
    }

    pub fn for_library(&self) -> AvroSchema {
        AvroSchema::new(self.plain.clone())
    }

    /// What must precede each value for [`Self::decoder`].
    pub const PREFIX: [u8; 5] = [0; 5];

    /// For single values that were written with this schema.
    pub fn decoder(&self, read_as: Option<&Self>) -> Result<Decoder> {
        let mut store = SchemaStore::new_with_type(FingerprintAlgorithm::Id);
        store.set(Fingerprint::Id(0), self.for_library()).map_err(invalid)?;
        let mut builder =
            ReaderBuilder::new().with_batch_size(i32::MAX as usize).with_writer_schema_store(store);
        if let Some(schema) = read_as {
            builder = builder.with_reader_schema(schema.for_library());
        }
        builder.build_decoder().map_err(invalid)
    }

    /// The columns as the library takes them.
    pub fn arrow(&self) -> Result<SchemaRef> {
        let fields =
            self.decoder(None)?.schema().fields().iter().map(with_voids).collect::<Fields>();
        Ok(Arc::new(Schema::new(fields)))
    }
}

/// The library says that Avro's type `null` allows no nulls, and so Arrow would refuse its values.
#[recursive::recursive]
fn with_voids(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        Arrow::Struct(members) => Arrow::Struct(members.iter().map(with_voids).collect()),
        Arrow::List(item) => Arrow::List(with_voids(item)),
        Arrow::Map(entry, is_sorted) => Arrow::Map(with_voids(entry), *is_sorted),
        other => other.clone(),
    };
    let is_nullable = field.is_nullable() || data_type == Arrow::Null;
    Arc::new(field.as_ref().clone().with_data_type(data_type).with_nullable(is_nullable))
}

fn invalid(why: impl std::fmt::Display) -> Error {
    Error::argument(format!("The Avro schema cannot be used: {why}."))
}

fn parse(text: &str) -> Result<Value> {
    serde_json::from_str(text).map_err(invalid)
}

fn wrapped(schema: Value) -> Value {
    json!({"type": "record", "name": "firesteel_value", "fields": [{"name": "value", "type": schema}]})
}

struct Walk<'a> {
    unions: &'a UnionNames,
    /// By full name, each with how many types it holds. `None` while its fields are visited.
    named: HashMap<String, Option<(Value, Field, usize)>>,
    types: usize,
}

impl Walk<'_> {
    /// Makes the schema plain, and gives its type under the type's own name.
    #[recursive::recursive]
    fn visit(&mut self, schema: &mut Value, namespace: &str, depth: usize) -> Result<Field> {
        self.types += 1;
        if self.types > MOST_TYPES {
            return Err(invalid(format!("it holds more than {MOST_TYPES} types")));
        }
        let depth = DataType::deeper(depth)?;
        let required = |name: &str, data_type| Field::new(name, data_type).with_nullable(false);
        let kind = match schema {
            Value::Array(branches) => return self.union(branches, namespace, depth),
            Value::String(name) => name.clone(),
            _ => schema["type"].as_str().ok_or_else(|| invalid("a type has no name"))?.to_owned(),
        };
        let mut inner = |key: &str| {
            let inner = schema.get_mut(key).ok_or_else(|| invalid(format!("{key} is missing")))?;
            self.visit(inner, namespace, depth)
        };
        match kind.as_str() {
            "null" => Ok(Field::new(kind, DataType::Null)),
            "array" => {
                inner("items").map(|it| required(&kind, DataType::array(it.data_type, it.nullable)))
            }
            "map" => inner("values").map(|it| {
                required(&kind, DataType::map(DataType::String, it.data_type, it.nullable))
            }),
            "record" | "enum" | "fixed" => self.define(&kind, schema, namespace, depth),
            _ => match simple_type(&kind, schema)? {
                Some(data_type) => Ok(required(&kind, data_type)),
                None => self.look_up(&kind, schema, namespace),
            },
        }
    }

    fn define(
        &mut self,
        kind: &str,
        schema: &mut Value,
        outer: &str,
        depth: usize,
    ) -> Result<Field> {
        let given =
            schema["name"].as_str().ok_or_else(|| invalid(format!("a {kind} has no name")))?;
        let namespace = schema["namespace"].as_str().unwrap_or(outer);
        let (namespace, name) = given.rsplit_once('.').unwrap_or((namespace, given));
        let (namespace, name, types_before) = (namespace.to_owned(), name.to_owned(), self.types);
        let full_name = format!("{namespace}.{name}");
        self.named.insert(full_name.clone(), None);
        let data_type = match kind {
            "record" => {
                let fields = schema["fields"].as_array_mut();
                let fields = fields.ok_or_else(|| invalid(format!("{name} has no fields")))?;
                let member = |field: &mut Value| {
                    let name = field["name"].as_str().map(str::to_owned);
                    let name = name.ok_or_else(|| invalid("a field has no name"))?;
                    Ok(Field { name, ..self.visit(&mut field["type"], &namespace, depth)? })
                };
                DataType::Struct(fields.iter_mut().map(member).collect::<Result<_>>()?)
            }
            "enum" => DataType::String,
            _ => simple_type("bytes", schema)?.unwrap_or(DataType::Binary),
        };
        (schema["name"], schema["namespace"]) = (json!(name), json!(namespace));
        let field = Field::new(name, data_type).with_nullable(false);
        let definition = (schema.clone(), field.clone(), self.types - types_before);
        self.named.insert(full_name, Some(definition));
        Ok(field)
    }

    fn look_up(&mut self, name: &str, schema: &mut Value, namespace: &str) -> Result<Field> {
        let full_names = [name.to_owned(), format!("{namespace}.{name}"), format!(".{name}")];
        match full_names.iter().find_map(|name| self.named.get(name)) {
            Some(Some((definition, field, types))) => {
                self.types += types;
                *schema = definition.clone();
                Ok(field.clone())
            }
            Some(None) => Err(Error::unsupported(format!("the recursive Avro record {name}"))),
            None => Err(invalid(format!("there is no type {name}"))),
        }
    }

    fn union(&mut self, branches: &mut [Value], namespace: &str, depth: usize) -> Result<Field> {
        use DataType::{Double, Float, Integer, Long};
        let visited = branches.iter_mut().map(|branch| self.visit(branch, namespace, depth));
        let mut members = visited.collect::<Result<Vec<_>>>()?;
        let nullable = members.iter().any(|member| member.nullable);
        members.retain(|member| member.data_type != DataType::Null);
        let types: Vec<_> = members.iter().map(|member| &member.data_type).collect();
        let data_type = match types[..] {
            [] => DataType::Null,
            [only] => only.clone(),
            [Integer, Long] | [Long, Integer] => Long,
            [Float, Double] | [Double, Float] => Double,
            _ => DataType::struct_of(members.iter().enumerate().map(|(at, member)| {
                let name = match &self.unions.prefix {
                    Some(prefix) => format!("{prefix}{}", member.name),
                    None => format!("member{at}"),
                };
                Field::new(name, member.data_type.clone())
            })),
        };
        Ok(Field::new("union", data_type).with_nullable(nullable))
    }
}

/// Drops a logical type that Spark does not know, which then reads as the type that holds it.
fn simple_type(kind: &str, schema: &mut Value) -> Result<Option<DataType>> {
    let number = |key: &str| schema[key].as_u64().unwrap_or(0);
    let logical = match (kind, schema["logicalType"].as_str().unwrap_or_default()) {
        ("int", "date") => Some(DataType::Date),
        ("long", "timestamp-millis" | "timestamp-micros") => Some(DataType::Timestamp),
        ("long", "local-timestamp-millis" | "local-timestamp-micros") => {
            Some(DataType::TimestampNtz)
        }
        ("bytes", "decimal") => Some(DataType::decimal(number("precision"), number("scale"))?),
        _ => None,
    };
    if logical.is_some() {
        return Ok(logical);
    }
    if let Some(attributes) = schema.as_object_mut() {
        attributes.shift_remove("logicalType");
    }
    let own = schema[SPARK_TYPE].as_str().map(parse_schema).transpose()?;
    Ok(Some(match (kind, own) {
        ("int", Some(own @ DataType::YearMonth(..)))
        | ("long", Some(own @ DataType::DayTime(..))) => own,
        (_, Some(own)) => {
            let message = format!("An Avro {kind} cannot hold {}.", own.sql());
            return Err(Class::Analysis.error("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message));
        }
        ("boolean", _) => DataType::Boolean,
        ("int", _) => DataType::Integer,
        ("long", _) => DataType::Long,
        ("float", _) => DataType::Float,
        ("double", _) => DataType::Double,
        ("string", _) => DataType::String,
        ("bytes", _) => DataType::Binary,
        _ => return Ok(None),
    }))
}
