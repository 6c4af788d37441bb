//! Building maps, and taking them apart. Entries keep the order in which they were given.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, MapArray, RecordBatch, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use foldhash::{HashMap, HashSet};

use super::build::{elements, from, list_of, picked};
use super::sets::{keys, reset};
use super::typing::{array_arg, array_or_null_arg, map_arg, unify_or};
use crate::error::{Class, Error, Result};
use crate::functions::kernel::rows::{Place, Read, Rows, texts_of};
use crate::functions::kernel::{Args, Run};
use crate::functions::strings::{Patterns, split_pieces};
use crate::functions::{Call, Function, MANY, Typed};
use crate::plan::DataType::{self, Map, String};
use crate::plan::{Field, map_entries};
use crate::settings::MAP_KEY_POLICY;
use crate::values::arrays::{Span, gather, presence, span};
use crate::values::text::{Style, value_text};

pub const FUNCTIONS: &[Function] = &[
    ("map", 0..=MANY, map),
    ("map_from_arrays", 2..=2, map_from_arrays),
    ("map_from_entries", 1..=1, map_from_entries),
    ("map_concat", 0..=MANY, map_concat),
    ("str_to_map", 1..=3, |call| {
        let call = call.defaulting(1, [Typed::text(","), Typed::text(":")]);
        call.taking(&[String])?.kernel(DataType::map(String, String, true), split_into_maps)
    }),
    ("map_keys", 1..=1, |mut call| {
        let (key, ..) = map_arg(&mut call, 0)?;
        call.kernel(DataType::array(key, true), |args| parts(args, |maps| Ok(maps.keys().clone())))
    }),
    ("map_values", 1..=1, |mut call| {
        let (_, value, _) = map_arg(&mut call, 0)?;
        call.kernel(DataType::array(value, true), |args| {
            parts(args, |maps| Ok(maps.values().clone()))
        })
    }),
    ("map_entries", 1..=1, entries),
];

fn parts(args: &Args, part: impl FnOnce(&MapArray) -> Result<ArrayRef>) -> Result<ArrayRef> {
    let maps = args.array(0)?;
    let maps = maps.as_map();
    list_of(args.output, maps.offsets().clone(), |_| part(maps), maps.nulls().cloned())
}

fn entries(mut call: Call) -> Result<Typed> {
    let (key, value, contains_null) = map_arg(&mut call, 0)?;
    let entry = DataType::struct_of([
        Field::new("key", key).with_nullable(false),
        Field::new("value", value).with_nullable(contains_null),
    ]);
    call.kernel(DataType::array(entry, false), |args| {
        parts(args, |maps| {
            let columns =
                [("key", maps.keys().clone(), true), ("value", maps.values().clone(), true)];
            Ok(Arc::new(StructArray::from(RecordBatch::try_from_iter_with_nullable(columns)?)))
        })
    })
}

fn build(
    call: Call,
    key: DataType,
    value: DataType,
    contains_null: bool,
    run: Run,
) -> Result<Typed> {
    if !key.is_orderable() {
        return Err(call.mismatch(
            "DATATYPE_MISMATCH.INVALID_MAP_KEY_TYPE",
            "a key cannot hold a map or a variant",
        ));
    }
    call.kernel(DataType::map(key, value, contains_null), run)
}

fn key_and_value(output: &DataType) -> Result<(&DataType, &DataType)> {
    match output {
        Map { key, value, .. } => Ok((key, value)),
        _ => Err(Error::internal("a map of another type")),
    }
}

/// Maps of these keys and values, unless a key is null, or repeated where that is an error.
fn checked_maps(
    args: &Args,
    [key_array, value_array]: [ArrayRef; 2],
    offsets: OffsetBuffer<i32>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let (key, _) = key_and_value(args.output)?;
    if key_array.logical_null_count() > 0 {
        return Err(Class::Runtime.error("NULL_MAP_KEY", "The key of a map cannot be null."));
    }
    if args.rules.last_key_wins {
        let (columns, offsets) = last_values([key_array, value_array], &offsets)?;
        return maps_of(args.output, columns, offsets, nulls);
    }
    let (keys, mut seen) = (keys(&[&key_array])?, HashSet::default());
    for mut entries in (0..args.rows).map(|row| span(&offsets, row)) {
        reset(&mut seen, entries.len());
        if let Some(repeated) = entries.find(|at| !seen.insert(keys[0].row(*at))) {
            let key = value_text(&key_array, repeated, key, Style::Show, &args.rules.zone);
            let message = format!(
                "A map was given the key {key} twice. \
                 Set {MAP_KEY_POLICY} to LAST_WIN to keep the last value."
            );
            return Err(Class::Runtime.error("DUPLICATED_MAP_KEY", message));
        }
    }
    maps_of(args.output, [key_array, value_array], offsets, nulls)
}

/// Each key once, in its first place and with its last value.
fn last_values(
    columns: [ArrayRef; 2],
    offsets: &OffsetBuffer<i32>,
) -> Result<([ArrayRef; 2], OffsetBuffer<i32>)> {
    let keys = keys(&[&columns[0]])?;
    let (picks, offsets, _) = gather(offsets.len() - 1, |row, out: &mut Vec<[usize; 2]>| {
        let mut places = HashMap::default();
        for at in span(offsets, row) {
            let place = *places.entry(keys[0].row(at)).or_insert(out.len());
            match out.get_mut(place) {
                Some([_, value]) => *value = at,
                None => out.push([at, at]),
            }
        }
        Ok(true)
    })?;
    let column = |side: usize| {
        let picks: Vec<_> = picks.iter().map(|entry| (0, entry[side])).collect();
        picked(&[&columns[side]], columns[side].data_type(), &picks)
    };
    Ok(([column(0)?, column(1)?], offsets))
}

fn maps_of(
    output: &DataType,
    columns: [ArrayRef; 2],
    offsets: OffsetBuffer<i32>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let (key, value) = key_and_value(output)?;
    let (field, pair) = map_entries(key, value);
    let entries = StructArray::try_new(pair, columns.into(), None)?;
    Ok(Arc::new(MapArray::try_new(field, offsets, entries, nulls, false)?))
}

/// Maps whose entries `push` picks, as a source, the position of a key and that of a value.
fn picked_maps(
    args: &Args,
    keys: &[&ArrayRef],
    values: &[&ArrayRef],
    push: impl FnMut(usize, &mut Vec<[(usize, usize); 2]>) -> Result<bool>,
) -> Result<ArrayRef> {
    let (picks, offsets, nulls) = gather(args.rows, push)?;
    let (key, value) = key_and_value(args.output)?;
    let column = |sources, data_type: &DataType, side: usize| {
        let picks: Vec<_> = picks.iter().map(|entry| entry[side]).collect();
        picked(sources, &data_type.to_arrow(), &picks)
    };
    checked_maps(args, [column(keys, key, 0)?, column(values, value, 1)?], offsets, nulls)
}

fn map(mut call: Call) -> Result<Typed> {
    let count = call.args.len();
    if !count.is_multiple_of(2) {
        return Err(call.mismatch("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "each key needs a value"));
    }
    let (keys, values) = ((0..count).step_by(2), (1..count).step_by(2));
    let key = unify_or(&mut call, keys, "DATATYPE_MISMATCH.CREATE_MAP_KEY_DIFF_TYPES")?;
    let value =
        unify_or(&mut call, values.clone(), "DATATYPE_MISMATCH.CREATE_MAP_VALUE_DIFF_TYPES")?;
    let contains_null = values.into_iter().any(|index| call.args[index].nullable);
    let result = build(call, key, value, contains_null, |args| {
        let rows = Rows::of(args)?;
        let places = rows.readers::<Place>(0);
        let pairs = places.len() / 2;
        let sources = |side| (0..pairs).map(|pair| rows.array(2 * pair + side)).collect::<Vec<_>>();
        picked_maps(args, &sources(0), &sources(1), |row, out| {
            let pick =
                |index: usize| places[index](row).map_or((pairs, 0), |Place(at)| (index / 2, at));
            out.extend((0..pairs).map(|pair| [pick(2 * pair), pick(2 * pair + 1)]));
            Ok(true)
        })
    })?;
    Ok(result.with_nullable(false))
}

fn map_from_arrays(mut call: Call) -> Result<Typed> {
    let (key, _) = array_or_null_arg(&mut call, 0)?;
    let (value, contains_null) = array_or_null_arg(&mut call, 1)?;
    build(call, key, value, contains_null, |args| {
        let rows = Rows::of(args)?;
        let read = <(Span, Span)>::reader(&rows.operands);
        picked_maps(args, &[elements(&rows, 0)], &[elements(&rows, 1)], |row, out| {
            let Some((keys, values)) = read(row) else { return Ok(false) };
            if keys.len() != values.len() {
                let message =
                    format!("A map was given {} keys and {} values.", keys.len(), values.len());
                return Err(Class::Runtime.error("_LEGACY_ERROR_TEMP_2128", message));
            }
            out.extend(from(0, keys).zip(from(0, values)).map(<[_; 2]>::from));
            Ok(true)
        })
    })
}

/// A null entry makes the map null.
fn map_from_entries(call: Call) -> Result<Typed> {
    let (pair, null_entries) = match array_arg(&call, 0) {
        Ok((DataType::Struct(pair), contains_null)) if pair.len() == 2 => (pair, contains_null),
        _ => return Err(call.unexpected(0, "an array of structs of two fields")),
    };
    let (key, value) = (pair[0].data_type.clone(), pair[1].data_type.clone());
    let result = build(call, key, value, pair[1].nullable, |args| {
        let rows = Rows::of(args)?;
        let (read, present) = (Span::reader(&rows.operands), presence(elements(&rows, 0)));
        let pairs = elements(&rows, 0).as_struct();
        picked_maps(args, &[pairs.column(0)], &[pairs.column(1)], |row, out| {
            let span = read(row).filter(|span| span.clone().all(&present));
            Ok(span.map(|span| out.extend(from(0, span).map(|pick| [pick; 2]))).is_some())
        })
    })?;
    Ok(Typed { nullable: result.nullable || null_entries, ..result })
}

fn map_concat(mut call: Call) -> Result<Typed> {
    if call.args.iter().any(|arg| !matches!(arg.data_type, Map { .. })) {
        return Err(call.mismatch("DATATYPE_MISMATCH.MAP_CONCAT_DIFF_TYPES", "it takes only maps"));
    }
    let output = match call.args.len() {
        0 => DataType::map(String, String, true),
        count => call.unify(0..count)?,
    };
    call.kernel(output, |args| {
        let rows = Rows::of(args)?;
        let spans = rows.readers::<Span>(0);
        let maps = (0..spans.len()).map(|index| rows.array(index).as_map());
        let (keys, values): (Vec<_>, Vec<_>) =
            maps.map(|maps| (maps.keys(), maps.values())).unzip();
        picked_maps(args, &keys, &values, |row, out| {
            for (source, span) in spans.iter().enumerate() {
                let Some(span) = span(row) else { return Ok(false) };
                out.extend(from(source, span).map(|pick| [pick; 2]));
            }
            Ok(true)
        })
    })
}

/// Both delimiters are regular expressions. An entry without the second has a null value.
fn split_into_maps(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let read = <(&str, &str, &str)>::reader(&rows.operands);
    let (mut outer, mut inner) = (Patterns::default(), Patterns::default());
    let (mut entries, mut halves) = (Vec::new(), Vec::new());
    let (pairs, offsets, nulls) = gather(rows.count, |row, out| {
        let Some((text, between, within)) = read(row) else { return Ok(false) };
        split_pieces(&mut outer, text, between, -1, &mut entries)?;
        for entry in entries.drain(..) {
            split_pieces(&mut inner, entry, within, 2, &mut halves)?;
            let mut halves = halves.drain(..);
            out.push([halves.next(), halves.next()]);
        }
        Ok(true)
    })?;
    let column = |side: usize| texts_of(pairs.iter().map(move |pair| pair[side]));
    checked_maps(args, [column(0)?, column(1)?], offsets, nulls)
}
