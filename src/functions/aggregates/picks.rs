//! The aggregates that choose one of a group's values, or keep them all.

use super::sums::whole;
use super::{Aggregate, Fold, Folds, check_orderable};
use crate::error::Result;
use crate::functions::collections::{make_struct, struct_field};
use crate::functions::{Call, Rules, Typed};
use crate::plan::DataType;

pub(super) const FUNCTIONS: &[Aggregate] = &[
    ("min", 1..=1, |call, folds| extreme(call, folds, Fold::Min)),
    ("max", 1..=1, |call, folds| extreme(call, folds, Fold::Max)),
    ("min_by", 2..=3, |call, folds| extreme_by(call, folds, Fold::MinBy)),
    ("max_by", 2..=3, |call, folds| extreme_by(call, folds, Fold::MaxBy)),
    ("first", 1..=2, |call, folds| at_end(call, folds, Fold::First)),
    ("first_value", 1..=2, |call, folds| at_end(call, folds, Fold::First)),
    ("any_value", 1..=2, |call, folds| at_end(call, folds, Fold::First)),
    ("last", 1..=2, |call, folds| at_end(call, folds, Fold::Last)),
    ("last_value", 1..=2, |call, folds| at_end(call, folds, Fold::Last)),
    ("collect_list", 1..=1, |call, folds| collect(call, folds, false)),
    ("array_agg", 1..=1, |call, folds| collect(call.spelt("collect_list"), folds, false)),
    ("collect_set", 1..=1, |call, folds| collect(call, folds, true)),
    ("collect_union", 1..=1, collect_union),
];

/// Several values as one, which is never null.
pub(super) fn tuple(values: Vec<Typed>, rules: &Rules) -> Result<Typed> {
    let members = values.into_iter().enumerate().map(|(index, value)| (index.to_string(), value));
    make_struct(members.collect(), rules)
}

fn extreme(call: Call, folds: &mut Folds, fold: Fold) -> Result<Typed> {
    check_orderable(&call.args[0], call.function)?;
    whole(call, folds, fold)
}

fn extreme_by(call: Call, folds: &mut Folds, fold: Fold) -> Result<Typed> {
    let (value, key) = (call.args[0].clone(), call.args[1].clone());
    check_orderable(&key, call.function)?;
    if call.args.len() == 3 {
        return super::lists::top(call, folds, fold == Fold::MaxBy);
    }
    let has_key = key.expr.clone().is_not_null();
    let best = folds.reduce(fold, tuple(vec![key, value], call.rules)?.only_where(has_key));
    Ok(struct_field(best, 1, call.rules)?.named(call.name))
}

fn at_end(mut call: Call, folds: &mut Folds, fold: Fold) -> Result<Typed> {
    let mut ignore_nulls = std::mem::take(&mut folds.ignore_nulls);
    if let Some(flag) = call.args.get(1) {
        let flag = flag.value().filter(|_| flag.data_type == DataType::Boolean);
        ignore_nulls |= *flag.ok_or_else(|| call.unexpected(1, "true or false"))? == true.into();
    }
    let name = format!("{}({})", call.function, call.args[0].name);
    if ignore_nulls {
        return whole(call.named(name), folds, fold);
    }
    let row = folds.reduce(fold, tuple(vec![call.args.remove(0)], call.rules)?);
    Ok(struct_field(row, 0, call.rules)?.named(name))
}

/// The value in a group's first row, null or not.
pub fn any_row(value: Typed, folds: &mut Folds, rules: &Rules) -> Result<Typed> {
    at_end(Call::new("first", vec![value], rules), folds, Fold::First)
}

fn collect(mut call: Call, folds: &mut Folds, distinct: bool) -> Result<Typed> {
    folds.ignore_nulls = false;
    if distinct && check_orderable(&call.args[0], call.function).is_err() {
        return Err(
            call.mismatch("DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE", "a set holds no maps")
        );
    }
    // A fold skips nulls, unless they are inside a struct.
    let value =
        if folds.respect_nulls { tuple(call.args, call.rules)? } else { call.args.remove(0) };
    let output = DataType::array(value.data_type.clone(), false);
    let values = folds.add(Fold::Collect { distinct }, value, output);
    let values = if folds.respect_nulls { struct_field(values, 0, call.rules)? } else { values };
    Ok(values.named(call.name).with_nullable(false))
}

fn collect_union(call: Call, folds: &mut Folds) -> Result<Typed> {
    let DataType::Array { element, .. } = call.arg_type(0) else {
        return Err(call.unexpected(0, "an array"));
    };
    let present = crate::functions::call("array_compact", call.args.clone(), call.rules)?;
    let values = folds.add(
        Fold::Concat { distinct: true },
        present,
        DataType::array((**element).clone(), false),
    );
    Ok(values.named(call.name).with_nullable(false))
}
