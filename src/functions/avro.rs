//! `from_avro` and `to_avro`, whose values are bare Avro bytes with no header.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, RecordBatch, StructArray, UInt32Array};
use arrow::compute::{concat, filter, is_not_null, take};
use arrow::datatypes::Schema;
use arrow_avro::reader::Decoder;
use arrow_avro::schema::SCHEMA_METADATA_KEY;
use arrow_avro::writer::WriterBuilder;
use arrow_avro::writer::format::AvroBinaryFormat;

use crate::codecs::avro::{Fitter, RecordSchema, UnionNames, from_library, schema_for};
use crate::codecs::records::{Builder, Malformed, Mode};
use crate::error::{Class, Error, Result};
use crate::functions::kernel::Args;
use crate::functions::records::{given_options, of_first, options_of, with_options};
use crate::functions::{Call, Function, Typed};
use crate::plan::{DataType, Field, arrow_fields};
use crate::settings::{Known, Options};

pub const FUNCTIONS: &[Function] = &[("from_avro", 2..=3, from_avro), ("to_avro", 1..=2, to_avro)];

/// The schema travels among the options.
const SCHEMA: &str = "firesteel.schema";

fn schema_at(call: &Call, index: usize) -> Result<Option<String>> {
    Ok(call.foldable_text(index)?.filter(|text| !text.is_empty()).map(str::to_owned))
}

/// The schema that the values were written with, and the one to read them as.
fn schemas(options: &Options) -> Result<(RecordSchema, Option<RecordSchema>)> {
    let unions = UnionNames::new(options)?;
    let parse = |text| RecordSchema::of_value(text, &unions);
    let read_as = options.text("avroSchema").map(parse).transpose()?;
    Ok((parse(options.get(SCHEMA).unwrap_or_default())?, read_as))
}

fn from_avro(call: Call) -> Result<Typed> {
    let has_options = call.args.get(2).is_some_and(|arg| arg.data_type != DataType::Null);
    let given = if has_options { given_options(&call, 2)? } else { Options::default() };
    Known::Avro.check(given.iter())?;
    if let Some(mode) = given.text("datetimeRebaseMode")
        && !mode.eq_ignore_ascii_case("CORRECTED")
    {
        return Err(Error::unsupported(format!("datetimeRebaseMode={mode} in from_avro")));
    }
    if Malformed::new(&given, Mode::FailFast).mode == Mode::DropMalformed {
        let message = "`from_avro` takes the mode PERMISSIVE or FAILFAST.";
        return Err(Class::Analysis.error("PARSE_MODE_UNSUPPORTED", message));
    }
    let schema = schema_at(&call, 1)?.unwrap_or_default();
    let options = given.iter().chain([(SCHEMA, schema.as_str())]).collect();
    let (written, read_as) = schemas(&options)?;
    written.decoder(read_as.as_ref())?;
    let output = read_as.unwrap_or(written).fields[0].data_type.nullable();
    let call = of_first(call).taking(&[DataType::Binary])?;
    Ok(with_options(call, &options, output, decode)?.with_nullable(true))
}

/// Gives the position of the first value that does not fit, after which the decoder is spoilt.
fn feed(decoder: &mut Decoder, values: &[&[u8]]) -> Option<usize> {
    let mut framed = RecordSchema::PREFIX.to_vec();
    values.iter().position(|value| {
        framed.truncate(RecordSchema::PREFIX.len());
        framed.extend_from_slice(value);
        let room = decoder.capacity();
        decoder.decode(&framed).ok() != Some(framed.len()) || decoder.capacity() + 1 != room
    })
}

fn decode(args: &Args) -> Result<ArrayRef> {
    let (column, options) = (args.array(0)?, options_of(args)?);
    let (written, read_as) = schemas(&options)?;
    let malformed = Malformed::new(&options, Mode::FailFast);
    let values: Vec<_> = column.as_binary::<i32>().iter().flatten().collect();
    let (mut rest, mut parts) = (&values[..], vec![Builder::new(args.output).finish()?]);
    while !rest.is_empty() {
        let mut decoder = written.decoder(read_as.as_ref())?;
        let misfit = feed(&mut decoder, rest);
        if let Some(misfit) = misfit {
            decoder = written.decoder(read_as.as_ref())?;
            feed(&mut decoder, &rest[..misfit]);
        }
        let batch = decoder.flush().map_err(|error| unreadable(&error.to_string()))?;
        parts.extend(batch.map(|it| from_library(it.column(0), args.output)).transpose()?);
        let Some(misfit) = misfit else { break };
        if malformed.mode == Mode::FailFast {
            return Err(unreadable("its bytes are not one value of the schema"));
        }
        let mut nothing = Builder::new(args.output);
        match args.output {
            DataType::Struct(_) => nothing.close(),
            _ => nothing.push_null(),
        }
        parts.push(nothing.finish()?);
        rest = &rest[misfit + 1..];
    }
    spread(&concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref)))?, &column)
}

fn unreadable(why: &str) -> Error {
    let message = format!(
        "`from_avro` cannot read a value: {why}. To get nulls for such values, set the option mode \
         to PERMISSIVE."
    );
    Class::Runtime.error("MALFORMED_AVRO_MESSAGE", message)
}

/// Puts one result on each row where the input has a value.
fn spread(results: &ArrayRef, input: &ArrayRef) -> Result<ArrayRef> {
    let Some(nulls) = input.logical_nulls() else { return Ok(results.clone()) };
    let mut places = 0..;
    let places = nulls.iter().map(|is_valid| is_valid.then(|| places.next()).flatten());
    Ok(take(results, &UInt32Array::from_iter(places), None)?)
}

fn to_avro(call: Call) -> Result<Typed> {
    let given = if call.args.len() > 1 { schema_at(&call, 1)? } else { None };
    let Typed { data_type, nullable, .. } = &call.args[0];
    let value = Field::new("topLevelRecord", data_type.clone()).with_nullable(*nullable);
    let schema = given.map_or_else(|| schema_for(&value, "").map(|it| it.to_string()), Ok)?;
    let options = [(SCHEMA, schema.as_str())].into_iter().collect();
    schemas(&options)?.0.arrow()?;
    with_options(of_first(call), &options, DataType::Binary, encode)
}

fn encode(args: &Args) -> Result<ArrayRef> {
    let (column, schema) = (args.array(0)?, schemas(&options_of(args)?)?.0);
    let notes = [(SCHEMA_METADATA_KEY.to_owned(), schema.plain.clone())].into();
    let fitted = Schema::new_with_metadata(schema.arrow()?.fields().clone(), notes);
    let fields = arrow_fields(&[Field::new("value", args.types[0].clone())]);
    let rows = StructArray::try_new(fields, vec![filter(&column, &is_not_null(&column)?)?], None)?;
    let fitter = Fitter { by_position: false, case_sensitive: args.rules.case_sensitive };
    let columns = fitter.members(&rows, fitted.fields(), "")?;
    let batch = RecordBatch::try_new(Arc::new(fitted.clone()), columns)?;
    let unwritable = |error| Error::argument(format!("`to_avro` cannot write a value: {error}"));
    let encoder = WriterBuilder::new(fitted).build_encoder::<AvroBinaryFormat>();
    let mut encoder = encoder.map_err(unwritable)?;
    encoder.encode(&batch).map_err(unwritable)?;
    let values: ArrayRef = Arc::new(BinaryArray::from_iter_values(encoder.flush().iter()));
    spread(&values, &column)
}
