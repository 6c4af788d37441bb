//! What each function does with its lambdas' results.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int32Array, ListArray, MapArray, StructArray,
    UInt32Array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{interleave, take, take_arrays};
use arrow::datatypes::{DataType as Arrow, Int32Type};
use indexmap::IndexMap;

use super::invoke::Invocation;
use crate::error::{Class, Error, Result};
use crate::functions::keys::Encoder;

/// Arrays or maps, taken apart.
struct Items {
    /// The elements, or the keys and the values.
    columns: Vec<ArrayRef>,
    /// Which of them belong to each row. A null row has none.
    spans: Vec<Range<usize>>,
    nulls: Option<NullBuffer>,
}

impl Items {
    fn of(array: &ArrayRef, nulls: Option<&NullBuffer>) -> Self {
        let (columns, offsets) = match array.as_map_opt() {
            Some(maps) => (maps.entries().columns().to_vec(), maps.value_offsets()),
            None => {
                (vec![array.as_list::<i32>().values().clone()], array.as_list().value_offsets())
            }
        };
        let span = |row| match nulls.is_none_or(|nulls| nulls.is_valid(row)) {
            true => offsets[row] as usize..offsets[row + 1] as usize,
            false => 0..0,
        };
        Self { columns, spans: (0..array.len()).map(span).collect(), nulls: nulls.cloned() }
    }

    fn first(call: &Invocation) -> Self {
        Self::of(&call.args[0], call.args[0].nulls())
    }

    /// Both arguments, null where either is.
    fn both(call: &Invocation) -> [Self; 2] {
        let nulls = NullBuffer::union(call.args[0].nulls(), call.args[1].nulls());
        [0, 1].map(|index| Self::of(&call.args[index], nulls.as_ref()))
    }

    fn lengths(&self) -> Vec<usize> {
        self.spans.iter().map(Range::len).collect()
    }

    /// Each item as a lambda's parameters, and the lambda's results.
    fn apply(&self, call: &Invocation) -> Result<(Vec<ArrayRef>, ArrayRef)> {
        let mut parameters =
            take_arrays(&self.columns, &indices(self.spans.iter().cloned().flatten()), None)?;
        let positions = self.spans.iter().flat_map(|span| 0..span.len() as i32);
        parameters.push(Arc::new(Int32Array::from_iter_values(positions)));
        let results = call.apply(0, &parameters, &owners(&self.lengths()))?;
        parameters.pop();
        Ok((parameters, results))
    }

    /// Arrays or maps of these items, null where the rows were.
    fn rebuild(
        self,
        call: &Invocation,
        mut columns: Vec<ArrayRef>,
        lengths: Vec<usize>,
    ) -> Result<ArrayRef> {
        let offsets = OffsetBuffer::from_lengths(lengths);
        Ok(match &call.output {
            Arrow::List(element) => Arc::new(ListArray::try_new(
                element.clone(),
                offsets,
                columns.remove(columns.len() - 1),
                self.nulls,
            )?),
            Arrow::Map(entry, _) if let Arrow::Struct(pair) = entry.data_type() => {
                let entries = StructArray::try_new(pair.clone(), columns, None)?;
                Arc::new(MapArray::try_new(entry.clone(), offsets, entries, self.nulls, false)?)
            }
            _ => return Err(Error::internal("neither an array nor a map")),
        })
    }
}

fn indices(positions: impl IntoIterator<Item = usize>) -> UInt32Array {
    positions.into_iter().map(|position| position as u32).collect::<Vec<_>>().into()
}

fn owners(lengths: &[usize]) -> UInt32Array {
    indices(lengths.iter().enumerate().flat_map(|(row, length)| std::iter::repeat_n(row, *length)))
}

pub fn transform(call: &Invocation) -> Result<ArrayRef> {
    let items = Items::first(call);
    let ((mut parameters, results), lengths) = (items.apply(call)?, items.lengths());
    items.rebuild(call, vec![parameters.remove(0), results], lengths)
}

pub fn filter(call: &Invocation) -> Result<ArrayRef> {
    let items = Items::first(call);
    let (columns, keep) = items.apply(call)?;
    let keep = keep.as_boolean();
    let mut flags = keep.iter();
    let kept = |span: &Range<usize>| {
        flags.by_ref().take(span.len()).flatten().filter(|flag| *flag).count()
    };
    let lengths = items.spans.iter().map(kept).collect();
    let columns = columns.iter().map(|column| arrow::compute::filter(column, keep));
    items.rebuild(call, columns.collect::<Result<_, _>>()?, lengths)
}

/// Looks for an element on which the lambda gives `DECISIVE`. Like Spark, it goes no further in
/// that array, so a later element cannot raise an error.
pub fn quantify<const DECISIVE: bool>(call: &Invocation) -> Result<ArrayRef> {
    let items = Items::first(call);
    let mut answers: Vec<_> =
        (0..call.rows).map(|row| call.args[0].is_valid(row).then_some(!DECISIVE)).collect();
    let mut open: Vec<_> = (0..call.rows).collect();
    for step in 0.. {
        open.retain(|row| step < items.spans[*row].len() && answers[*row] != Some(DECISIVE));
        if open.is_empty() {
            break;
        }
        let elements = indices(open.iter().map(|row| items.spans[*row].start + step));
        let results =
            call.apply(0, &take_arrays(&items.columns, &elements, None)?, &indices(open.clone()))?;
        for (row, result) in open.iter().zip(results.as_boolean()) {
            if result != Some(!DECISIVE) {
                answers[*row] = result;
            }
        }
    }
    Ok(Arc::new(BooleanArray::from(answers)))
}

/// All the arrays advance together, an element at a time.
pub fn aggregate(call: &Invocation) -> Result<ArrayRef> {
    let items = Items::first(call);
    let present: Vec<_> = (0..call.rows).filter(|row| call.args[0].is_valid(*row)).collect();
    let (mut open, mut states) =
        (present.clone(), take(&call.args[1], &indices(present.clone()), None)?);
    let (mut finals, mut places) = (Vec::new(), vec![(0, 0); call.rows]);
    for step in 0.. {
        let (going, ended): (Vec<_>, Vec<_>) =
            (0..open.len()).partition(|at| step < items.spans[open[*at]].len());
        if !ended.is_empty() || going.is_empty() {
            ended
                .iter()
                .enumerate()
                .for_each(|(index, at)| places[open[*at]] = (finals.len(), index));
            finals.push(take(&states, &indices(ended), None)?);
        }
        if going.is_empty() {
            break;
        }
        open = going.iter().map(|at| open[*at]).collect();
        let elements = indices(open.iter().map(|row| items.spans[*row].start + step));
        let parameters =
            [take(&states, &indices(going), None)?, take(&items.columns[0], &elements, None)?];
        states = call.apply(0, &parameters, &indices(open.clone()))?;
    }
    let finals: Vec<_> = finals.iter().map(AsRef::as_ref).collect();
    let mut results =
        interleave(&finals, &present.iter().map(|row| places[*row]).collect::<Vec<_>>())?;
    if call.lambdas() == 2 {
        results = call.apply(1, &[results], &indices(present.clone()))?;
    }
    let sources: UInt32Array =
        (0..call.rows).map(|row| Some(present.binary_search(&row).ok()? as u32)).collect();
    Ok(take(&results, &sources, None)?)
}

pub fn zip_with(call: &Invocation) -> Result<ArrayRef> {
    let [left, right] = Items::both(call);
    let lengths: Vec<_> =
        left.spans.iter().zip(&right.spans).map(|(a, b)| a.len().max(b.len())).collect();
    let padded = |items: &Items| {
        let row = |(span, length): (&Range<usize>, &usize)| {
            span.clone().map(|at| Some(at as u32)).chain(std::iter::repeat(None)).take(*length)
        };
        take(
            &items.columns[0],
            &items.spans.iter().zip(&lengths).flat_map(row).collect::<UInt32Array>(),
            None,
        )
    };
    let results = call.apply(0, &[padded(&left)?, padded(&right)?], &owners(&lengths))?;
    left.rebuild(call, vec![results], lengths)
}

pub fn map_zip_with(call: &Invocation) -> Result<ArrayRef> {
    let sides = Items::both(call);
    let encoder = Encoder::new([sides[0].columns[0].data_type().clone()])?;
    let keys = [encoder.keys(&sides[0].columns[..1], 0)?, encoder.keys(&sides[1].columns[..1], 0)?];
    let (mut entries, mut lengths) = (Vec::new(), Vec::new());
    for row in 0..call.rows {
        let mut merged = IndexMap::<_, [Option<u32>; 2]>::new();
        for side in 0..2 {
            for at in sides[side].spans[row].clone() {
                merged.entry(keys[side].row(at).data()).or_default()[side] = Some(at as u32);
            }
        }
        lengths.push(merged.len());
        entries.extend(merged);
    }
    let values = |side: usize| {
        take(
            &sides[side].columns[1],
            &entries.iter().map(|entry| entry.1[side]).collect::<UInt32Array>(),
            None,
        )
    };
    let keys = encoder.decode(entries.iter().map(|entry| entry.0))?.remove(0);
    let results = call.apply(0, &[keys.clone(), values(0)?, values(1)?], &owners(&lengths))?;
    let [left, _] = sides;
    left.rebuild(call, vec![keys, results], lengths)
}

/// A merge sort in which the merges of all the arrays advance together.
pub fn sort(call: &Invocation) -> Result<ArrayRef> {
    let items = Items::first(call);
    let (lengths, mut width) = (items.lengths(), 1);
    let mut order: Vec<_> = (0..items.columns[0].len()).collect();
    while lengths.iter().any(|length| *length > width) {
        let (source, mut merges) = (order.clone(), Vec::new());
        for (row, span) in items.spans.iter().enumerate() {
            for start in span.clone().step_by(2 * width).filter(|start| start + width < span.end) {
                merges.push((
                    row,
                    start..start + width,
                    start + width..span.end.min(start + 2 * width),
                ));
            }
        }
        while !merges.is_empty() {
            let heads = |heads: Vec<usize>| {
                take(&items.columns[0], &indices(heads.into_iter().map(|at| source[at])), None)
            };
            let (earlier, later) =
                merges.iter().map(|(_, left, right)| (left.start, right.start)).unzip();
            let signs = call.apply(
                0,
                &[heads(later)?, heads(earlier)?],
                &indices(merges.iter().map(|merge| merge.0)),
            )?;
            if signs.null_count() > 0 {
                return Err(
                    Class::Runtime.error("COMPARATOR_RETURNS_NULL", "A comparator gave NULL.")
                );
            }
            for ((_, left, right), sign) in
                merges.iter_mut().zip(signs.as_primitive::<Int32Type>().values())
            {
                let target = left.start + right.start - left.end;
                let taken = if *sign < 0 { &mut *right } else { &mut *left };
                order[target] = source[taken.start];
                taken.start += 1;
                if right.start == right.end {
                    order[target + 1..right.end].copy_from_slice(&source[left.clone()]);
                }
            }
            merges.retain(|(_, left, right)| !left.is_empty() && !right.is_empty());
        }
        width *= 2;
    }
    let sorted = indices(items.spans.iter().cloned().flatten().map(|at| order[at]));
    let columns = take_arrays(&items.columns, &sorted, None)?;
    items.rebuild(call, columns, lengths)
}
