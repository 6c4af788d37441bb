//! One stripe of an ORC file: whether it is needed, and its rows.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType as Arrow, Field as ArrowField, Schema};
use bytes::Bytes;
use datafusion::common::ScalarValue;
use orc_rust::array_decoder::NaiveStripeDecoder;
use orc_rust::proto::StripeFooter;
use orc_rust::proto::stream::Kind;
use orc_rust::reader::ChunkReader;
use orc_rust::schema::{DataType as Stored, NamedColumn, RootDataType};
use orc_rust::statistics::TypeStatistics;
use orc_rust::stripe::{Stripe, StripeMetadata};
use prost::Message;

use super::tail::{Fetched, Tail, message};
use super::times::{Clock, calendar};
use crate::error::{Error, Result};
use crate::formats::source::Bounds;
use crate::formats::stored::calendar::Direction;
use crate::plan::DataType;
use crate::storage::InputFile;
use crate::values::cast::{from_longs, to_longs};
use crate::values::leaves::convert_leaves;
use crate::values::time::Zone;

pub const BATCH_ROWS: usize = 8192;
/// 1582-10-15, before which a stored day is not the day that is read.
const FIRST_GREGORIAN_DAY: i32 = -141_427;

/// What a stripe's statistics say of a column that is read in its own type.
pub fn bounds(stripe: &StripeMetadata, column: usize, data_type: &DataType) -> Option<Bounds> {
    let statistics = stripe.column_statistics().get(column)?;
    let [min, max] = match (statistics.type_statistics(), data_type) {
        (Some(TypeStatistics::Integer { min, max, .. }), _) if data_type.is_integral() => {
            [*min, *max].map(ScalarValue::from)
        }
        (Some(TypeStatistics::Date { min, max }), _) if *min >= FIRST_GREGORIAN_DAY => {
            [*min, *max].map(|day| ScalarValue::Date32(Some(day)))
        }
        (
            Some(TypeStatistics::String {
                lower_bound,
                upper_bound,
                is_exact_min: true,
                is_exact_max: true,
                ..
            }),
            _,
        ) => [lower_bound, upper_bound].map(|text| ScalarValue::from(text.as_str())),
        _ => return None,
    };
    let may_have_nulls = statistics.number_of_values() < stripe.number_of_rows();
    Some(Bounds { min, max, may_have_nulls, may_have_values: true })
}

/// Gives the library a stripe's footer without its time zone, which the library would apply so that
/// the hour that comes twice is lost.
struct WithFooter {
    streams: Fetched,
    position: u64,
    footer: Bytes,
}

impl ChunkReader for WithFooter {
    type T = <Fetched as ChunkReader>::T;

    fn len(&self) -> u64 {
        self.streams.len()
    }

    fn get_read(&self, start: u64) -> std::io::Result<Self::T> {
        self.streams.get_read(start)
    }

    fn get_bytes(&self, start: u64, length: u64) -> std::io::Result<Bytes> {
        match start == self.position && length > 0 {
            true => Ok(self.footer.clone()),
            false => self.streams.get_bytes(start, length),
        }
    }
}

/// Bytes as they lie in a compressed file when they are left as they are.
fn as_plain_chunks(bytes: &[u8]) -> Vec<u8> {
    let chunk = |chunk: &[u8]| [&((chunk.len() << 1) | 1).to_le_bytes()[..3], chunk].concat();
    bytes.chunks(1 << 16).flat_map(chunk).collect()
}

pub struct OpenStripe {
    pub batches: NaiveStripeDecoder,
    pub held: usize,
    /// For timestamps on the writer's clock, and for those that are instants.
    clocks: [Clock; 2],
}

impl OpenStripe {
    pub fn new(
        file: &InputFile,
        tail: &Tail,
        columns: &RootDataType,
        stripe: &StripeMetadata,
        truncates_nanos: bool,
    ) -> Result<Self> {
        let (position, metadata) = (stripe.footer_offset(), &tail.metadata);
        let range = position..position.saturating_add(stripe.footer_length());
        let stored = file.ranges(std::slice::from_ref(&range))?;
        let mut footer: StripeFooter = message(Ok(stored.concat().into()), metadata, file)?;
        let writer = footer.writer_timezone.take().filter(|zone| !zone.is_empty());
        let writer = writer.map_or_else(|| Ok(Zone::system()), |zone| Zone::parse(&zone))?;
        let (mut ranges, mut start) = (Vec::new(), stripe.offset());
        for stream in &mut footer.streams {
            let range = start..start.saturating_add(stream.length());
            start = range.end;
            if matches!(stream.kind(), Kind::RowIndex | Kind::BloomFilter | Kind::BloomFilterUtf8) {
                stream.column = Some(u32::MAX);
            } else if columns.contains_column_index(stream.column() as usize) && !range.is_empty() {
                ranges.push(range);
            }
        }
        let footer = match metadata.compression() {
            Some(_) => as_plain_chunks(&footer.encode_to_vec()),
            None => footer.encode_to_vec(),
        };
        let streams = Fetched::new(file, &ranges)?;
        let mut input = WithFooter { streams, position, footer: footer.into() };
        let schema = Schema::new(Vec::from_iter(columns.children().iter().map(library_field)));
        let batches = Stripe::new(&mut input, metadata, columns, stripe)
            .and_then(|stripe| NaiveStripeDecoder::new(stripe, Arc::new(schema), BATCH_ROWS));
        let clock = |zone, reader| {
            let rebase = calendar(tail.is_julian(), Direction::Read, zone);
            Clock { rebase, reader, truncates_nanos }
        };
        Ok(Self {
            batches: batches.map_err(|error| file.damaged(error))?,
            held: ranges.iter().map(|range| (range.end - range.start) as usize).sum(),
            clocks: [clock(writer, Some(Zone::system())), clock(Zone::utc(), None)],
        })
    }

    /// A column that the library has decoded, as `to`, which is its type in Spark.
    pub fn convert(
        &self,
        column: &ArrayRef,
        stored: &Stored,
        to: &DataType,
        place: &dyn Fn() -> String,
    ) -> Result<ArrayRef> {
        let is_instant = has_instants(stored).ok_or_else(|| {
            Error::unsupported(format!(
                "both of ORC's timestamps in one column. {} has them",
                place()
            ))
        })?;
        let clock = &self.clocks[usize::from(is_instant)];
        convert_leaves(column, to, &|leaf, to| match to {
            DataType::Timestamp => clock.instants(leaf, place),
            DataType::Date => clock.rebase.apply(leaf, place),
            _ if *leaf.data_type() == to.to_arrow() => Ok(leaf.clone()),
            _ => from_longs(to_longs(leaf)?, to),
        })
    }
}

/// Whether a column's timestamps are instants. `None` if only some are.
fn has_instants(stored: &Stored) -> Option<bool> {
    #[recursive::recursive]
    fn has(stored: &Stored, test: fn(&Stored) -> bool) -> bool {
        match stored {
            Stored::Struct { children, .. } => children.iter().any(|it| has(it.data_type(), test)),
            Stored::List { child, .. } => has(child, test),
            Stored::Map { key, value, .. } => has(key, test) || has(value, test),
            _ => test(stored),
        }
    }
    let instants = has(stored, |it| matches!(it, Stored::TimestampWithLocalTimezone { .. }));
    (!instants || !has(stored, |it| matches!(it, Stored::Timestamp { .. }))).then_some(instants)
}

fn library_field(column: &NamedColumn) -> ArrowField {
    ArrowField::new(column.name(), with_exact_times(column.data_type().to_arrow_data_type()), true)
}

/// Timestamps are asked for as decimals, in which every one fits to the nanosecond.
#[recursive::recursive]
fn with_exact_times(data_type: Arrow) -> Arrow {
    let inner = |field: &Arc<ArrowField>| {
        Arc::new(
            ArrowField::clone(field).with_data_type(with_exact_times(field.data_type().clone())),
        )
    };
    match data_type {
        Arrow::Timestamp(..) => Arrow::Decimal128(38, 9),
        Arrow::Struct(fields) => Arrow::Struct(fields.iter().map(inner).collect()),
        Arrow::List(element) => Arrow::List(inner(&element)),
        Arrow::Map(entries, sorted) => Arrow::Map(inner(&entries), sorted),
        other => other,
    }
}
