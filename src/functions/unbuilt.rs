//! Arrays whose elements can be computed one by one, so that a generator need not build them.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::take;
use arrow::datatypes::Int32Type;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, lit};

use super::cast::implicit_cast;
use super::collections::sequence;
use super::kernel::{self, Args, rules_of, types_of};
use super::{Rules, Typed};
use crate::error::Result;
use crate::plan::DataType;
use crate::settings::Settings;

/// A constant array of up to this many elements is cheap to repeat for every row.
const SHORT_ARRAY: usize = 16;

pub struct Unbuilt {
    /// A long, which is null or below 1 for a row without elements.
    pub length: Expr,
    /// The element at a position, or null if that is.
    pub element: Expr,
}

/// `keep` gives a column that holds an argument's value both before and after the generator.
pub fn unbuilt(
    array: &Expr,
    position: Expr,
    mut keep: impl FnMut(&Expr) -> Expr,
) -> Result<Option<Unbuilt>> {
    let position = typed(position, DataType::Integer);
    let call = match array {
        Expr::ScalarFunction(call) => call,
        Expr::Literal(constant, _) => return of_constant(constant, position),
        _ => return Ok(None),
    };
    let (Some((types, DataType::Array { element, .. })), Some(rules)) =
        (types_of(call), rules_of(call))
    else {
        return Ok(None);
    };
    let mut kept = |index: usize| match &call.args[index] {
        constant @ Expr::Literal(..) => typed(constant.clone(), types[index].clone()),
        other => typed(keep(other), types[index].clone()),
    };
    Ok(match call.name() {
        "sequence" => {
            let mut args: Vec<_> = (0..types.len()).map(kept).collect();
            let length = kernel::apply(
                "sequence_length",
                sequence::lengths,
                args.clone(),
                &DataType::Long,
                rules,
            );
            args.push(position);
            let element = kernel::apply("sequence_at", sequence::elements, args, element, rules);
            Some(Unbuilt { length, element })
        }
        "array_repeat" => Some(Unbuilt {
            length: implicit_cast(
                typed(call.args[1].clone(), DataType::Integer),
                &DataType::Long,
                rules,
            )?
            .expr,
            element: kept(0).only_where(position.expr.is_not_null()).expr,
        }),
        _ => None,
    })
}

fn typed(expr: Expr, data_type: DataType) -> Typed {
    Typed { expr, data_type, nullable: true, name: String::new() }
}

fn of_constant(constant: &ScalarValue, position: Typed) -> Result<Option<Unbuilt>> {
    let ScalarValue::List(list) = constant else { return Ok(None) };
    let length = list.value_length(0);
    if constant.is_null() || length as usize <= SHORT_ARRAY {
        return Ok(None);
    }
    let element = DataType::from_arrow(&list.value_type())?;
    let array = Typed::constant(constant.clone(), DataType::array(element.clone(), true));
    let rules = Rules::new(&Settings::default())?;
    let element =
        kernel::apply("constant_at", constant_at, vec![array, position], &element, &rules);
    Ok(Some(Unbuilt { length: lit(i64::from(length)), element }))
}

fn constant_at(args: &Args) -> Result<ArrayRef> {
    let elements = args.datum(0)?.get().0.as_list::<i32>().value(0);
    Ok(take(&elements, args.array(1)?.as_primitive::<Int32Type>(), None)?)
}
