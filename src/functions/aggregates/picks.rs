//! The aggregates that choose one of a group's values, or keep them all.

use super::sums::whole;
use super::{AccumulatorKind, Aggregate, Aggregation, check_orderable};
use crate::error::Result;
use crate::functions::collections::{make_struct, struct_field};
use crate::functions::{Call, Rules, Typed};
use crate::plan::DataType;

pub(super) const FUNCTIONS: &[Aggregate] = &[
    ("min", 1..=1, |call, aggregation| extreme(call, aggregation, AccumulatorKind::Min)),
    ("max", 1..=1, |call, aggregation| extreme(call, aggregation, AccumulatorKind::Max)),
    ("min_by", 2..=3, |call, aggregation| extreme_by(call, aggregation, AccumulatorKind::MinBy)),
    ("max_by", 2..=3, |call, aggregation| extreme_by(call, aggregation, AccumulatorKind::MaxBy)),
    ("first", 1..=2, |call, aggregation| at_end(call, aggregation, AccumulatorKind::First)),
    ("first_value", 1..=2, |call, aggregation| at_end(call, aggregation, AccumulatorKind::First)),
    ("any_value", 1..=2, |call, aggregation| at_end(call, aggregation, AccumulatorKind::First)),
    ("last", 1..=2, |call, aggregation| at_end(call, aggregation, AccumulatorKind::Last)),
    ("last_value", 1..=2, |call, aggregation| at_end(call, aggregation, AccumulatorKind::Last)),
    ("collect_list", 1..=1, |call, aggregation| collect(call, aggregation, false)),
    ("array_agg", 1..=1, |call, aggregation| {
        collect(call.spelt("collect_list"), aggregation, false)
    }),
    ("collect_set", 1..=1, |call, aggregation| collect(call, aggregation, true)),
    ("collect_union", 1..=1, collect_union),
];

/// Several values as one, which is never null.
pub(super) fn tuple(values: Vec<Typed>, rules: &Rules) -> Result<Typed> {
    let members = values.into_iter().enumerate().map(|(index, value)| (index.to_string(), value));
    make_struct(members.collect(), rules)
}

fn extreme(call: Call, aggregation: &mut Aggregation, kind: AccumulatorKind) -> Result<Typed> {
    check_orderable(&call.args[0], call.function)?;
    whole(call, aggregation, kind)
}

fn extreme_by(call: Call, aggregation: &mut Aggregation, kind: AccumulatorKind) -> Result<Typed> {
    let (value, key) = (call.args[0].clone(), call.args[1].clone());
    check_orderable(&key, call.function)?;
    if call.args.len() == 3 {
        return super::lists::top(call, aggregation, kind == AccumulatorKind::MaxBy);
    }
    let has_key = key.expr.clone().is_not_null();
    let best = aggregation.reduce(kind, tuple(vec![key, value], call.rules)?.only_where(has_key));
    Ok(struct_field(best, 1, call.rules)?.named(call.name))
}

fn at_end(mut call: Call, aggregation: &mut Aggregation, kind: AccumulatorKind) -> Result<Typed> {
    let mut ignore_nulls = std::mem::take(&mut aggregation.ignore_nulls);
    if let Some(flag) = call.args.get(1) {
        let flag = flag.value().filter(|_| flag.data_type == DataType::Boolean);
        ignore_nulls |= *flag.ok_or_else(|| call.unexpected(1, "true or false"))? == true.into();
    }
    let name = format!("{}({})", call.function, call.args[0].name);
    if ignore_nulls {
        return whole(call.named(name), aggregation, kind);
    }
    let row = aggregation.reduce(kind, tuple(vec![call.args.remove(0)], call.rules)?);
    Ok(struct_field(row, 0, call.rules)?.named(name))
}

/// The value in a group's first row, null or not.
pub fn any_row(value: Typed, aggregation: &mut Aggregation, rules: &Rules) -> Result<Typed> {
    at_end(Call::new("first", vec![value], rules), aggregation, AccumulatorKind::First)
}

fn collect(mut call: Call, aggregation: &mut Aggregation, distinct: bool) -> Result<Typed> {
    aggregation.ignore_nulls = false;
    if distinct && check_orderable(&call.args[0], call.function).is_err() {
        return Err(call.mismatch(
            "DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE",
            "a set holds no maps or variants",
        ));
    }
    // An accumulator skips nulls, unless they are inside a struct.
    let value =
        if aggregation.respect_nulls { tuple(call.args, call.rules)? } else { call.args.remove(0) };
    let output = DataType::array(value.data_type.clone(), false);
    let values = aggregation.add(AccumulatorKind::Collect { distinct }, value, output);
    let values =
        if aggregation.respect_nulls { struct_field(values, 0, call.rules)? } else { values };
    Ok(values.named(call.name).with_nullable(false))
}

fn collect_union(call: Call, aggregation: &mut Aggregation) -> Result<Typed> {
    let DataType::Array { element, .. } = call.arg_type(0) else {
        return Err(call.unexpected(0, "an array"));
    };
    let present = crate::functions::call("array_compact", call.args.clone(), call.rules)?;
    let values = aggregation.add(
        AccumulatorKind::Concat { distinct: true },
        present,
        DataType::array((**element).clone(), false),
    );
    Ok(values.named(call.name).with_nullable(false))
}
