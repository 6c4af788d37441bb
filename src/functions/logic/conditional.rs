//! Functions that choose among their arguments. All become DataFusion's CASE, which evaluates
//! a branch only on the rows that reach it.

use datafusion::logical_expr::{Case, Expr};

use crate::error::Result;
use crate::functions::{self, Call, Function, MANY, Typed};
use crate::plan::DataType;

pub const FUNCTIONS: &[Function] = &[
    ("when", 2..=MANY, |call| choose(spelt_as_case(call))),
    ("if", 3..=3, |call| {
        let name = format!("(IF({}))", call.arg_names().join(", "));
        choose(call.named(name))
    }),
    ("coalesce", 1..=MANY, coalesce),
    ("nvl", 2..=2, coalesce),
    ("ifnull", 2..=2, coalesce),
    ("zeroifnull", 1..=1, |call| coalesce(with_zero(call))),
    ("nvl2", 3..=3, |call| if_test(call, "isnotnull")),
    ("nullif", 2..=2, null_if),
    ("nullifzero", 1..=1, |call| null_if(with_zero(call))),
    ("nanvl", 2..=2, nanvl),
];

fn spelt_as_case(call: Call) -> Call {
    let clause = |names: &[&str]| match names {
        [condition, value] => format!("WHEN {condition} THEN {value} "),
        _ => format!("ELSE {} ", names[0]),
    };
    let name = format!("CASE {}END", call.arg_names().chunks(2).map(clause).collect::<String>());
    call.named(name)
}

fn case(branches: impl Iterator<Item = (Expr, Expr)>, otherwise: Option<Expr>) -> Expr {
    let branches: Vec<_> =
        branches.map(|(condition, value)| (Box::new(condition), Box::new(value))).collect();
    match otherwise {
        Some(only) if branches.is_empty() => only,
        _ => Expr::Case(Case::new(None, branches, otherwise.map(Box::new))),
    }
}

/// The arguments are pairs of a condition and a value, and then perhaps a last value.
fn choose(mut call: Call) -> Result<Typed> {
    let count = call.args.len();
    let values = (0..count).filter(|index| index % 2 == 1 || *index == count - 1);
    for index in (0..count - 1).step_by(2) {
        if !matches!(call.arg_type(index), DataType::Boolean | DataType::Null) {
            return Err(call.unexpected(index, "BOOLEAN"));
        }
        call.cast(index, &DataType::Boolean)?;
    }
    let output = call.unify(values.clone())?;
    let nullable =
        count.is_multiple_of(2) || values.into_iter().any(|index| call.args[index].nullable);
    let result = call.expression(output, |mut args| {
        let otherwise = args.pop_if(|_| count % 2 == 1);
        let mut args = args.into_iter();
        case(std::iter::from_fn(|| args.next().zip(args.next())), otherwise)
    })?;
    Ok(result.with_nullable(nullable))
}

fn coalesce(mut call: Call) -> Result<Typed> {
    let output = call.unify(0..call.args.len())?;
    let nullable = call.args.iter().all(|arg| arg.nullable);
    let result = call.expression(output, |mut args| {
        let last = args.pop();
        case(args.into_iter().map(|arg| (arg.clone().is_not_null(), arg)), last)
    })?;
    Ok(result.with_nullable(nullable))
}

fn with_zero(mut call: Call) -> Call {
    call.args.push(Typed::int(0));
    call
}

/// An IF whose condition is a test of the first argument.
fn if_test(mut call: Call, test: &str) -> Result<Typed> {
    call.args[0] = functions::call(test, vec![call.args[0].clone()], call.rules)?;
    choose(call)
}

fn null_if(mut call: Call) -> Result<Typed> {
    let value = call.args[0].clone();
    let equal = functions::call("=", call.args, call.rules)?;
    call.args = vec![equal, Typed::null(DataType::Null)?, value];
    choose(call)
}

fn nanvl(call: Call) -> Result<Typed> {
    let single =
        call.args.iter().all(|arg| matches!(arg.data_type, DataType::Float | DataType::Null));
    let single = single && *call.arg_type(0) == DataType::Float;
    let mut call = call.taking(&[if single { DataType::Float } else { DataType::Double }])?;
    call.args.push(call.args[0].clone());
    if_test(call, "isnan")
}
