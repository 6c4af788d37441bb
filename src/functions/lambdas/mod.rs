//! The functions that take lambdas. A body is evaluated once for a whole batch of elements.

mod invoke;
mod kernels;

pub(super) use invoke::HigherOrder;
pub use invoke::{LambdaCall, as_lambda_call};

use std::ops::RangeInclusive;

use arrow::datatypes::DataType as Arrow;

use self::invoke::{Run, invoke};
use super::cast::implicit_cast;
use super::coercion::{differ_only_in_names, wider_type};
use super::collections::sort_with_nulls_last;
use super::program::Id;
use super::{Call, Rules, Typed, registry};
use crate::error::{Class, Result};
use crate::plan::DataType;

pub struct Lambda {
    pub parameters: Vec<(Id, Arrow)>,
    pub body: Typed,
}

/// A parameter's type, and whether it may be null.
pub type Parameter = (DataType, bool);

/// Resolves the call's lambda with this number. It must take so many parameters, and may take all.
pub type Resolve<'a> = &'a mut dyn FnMut(usize, &[Parameter], usize) -> Result<Lambda>;

pub(super) type Build = fn(Builder) -> Result<Typed>;

/// Spark's name, how many arguments it takes, how many of them are values, and its builder.
type Function = (&'static str, RangeInclusive<usize>, usize, Build);

pub(super) const FUNCTIONS: &[Function] = &[
    ("transform", 2..=2, 1, transform),
    ("filter", 2..=2, 1, |builder| filter(builder.of_array(0)?.into(), 1, builder)),
    ("exists", 2..=2, 1, |builder| quantify(builder, kernels::quantify::<true>)),
    ("forall", 2..=2, 1, |builder| quantify(builder, kernels::quantify::<false>)),
    ("aggregate", 3..=4, 2, aggregate),
    ("reduce", 3..=4, 2, aggregate),
    ("zip_with", 3..=3, 2, zip_with),
    ("array_sort", 1..=2, 1, array_sort),
    ("map_filter", 2..=2, 1, |builder| filter(builder.of_map(0)?.into(), 2, builder)),
    ("transform_keys", 2..=2, 1, transform_keys),
    ("transform_values", 2..=2, 1, transform_values),
    ("map_zip_with", 3..=3, 2, map_zip_with),
];

pub fn call(
    name: &str,
    args: Vec<Typed>,
    count: usize,
    resolve: Resolve,
    rules: &Rules,
) -> Result<Typed> {
    let found = registry::find(name).map(|entry| (entry, entry.builder));
    let Some((entry, registry::Builder::HigherOrder { values, build })) = found else {
        let condition = "INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION";
        return Err(Class::Analysis.error(condition, format!("`{name}` takes no lambda.")));
    };
    entry.check_arity(args.len() + count)?;
    if args.len() != values {
        let message = format!("The first lambda of `{name}` must be argument {}.", values + 1);
        return Err(Class::Analysis.error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message));
    }
    build(Builder { call: Call::new(entry.name, args, rules), count, resolve, lambdas: Vec::new() })
}

/// `transform`, for a body that is already resolved and reads each element as the column `id`.
pub fn map_elements(array: Typed, id: Id, body: Typed, rules: &Rules) -> Result<Typed> {
    let mut resolve = |_, offered: &[Parameter], _| {
        Ok(Lambda { parameters: vec![(id.clone(), offered[0].0.to_arrow())], body: body.clone() })
    };
    call("transform", vec![array], 1, &mut resolve, rules)
}

pub(super) struct Builder<'a, 'b> {
    call: Call<'a>,
    count: usize,
    resolve: Resolve<'b>,
    lambdas: Vec<Lambda>,
}

impl Builder<'_, '_> {
    /// An element and its index.
    fn of_array(&self, index: usize) -> Result<[Parameter; 2]> {
        match self.call.arg_type(index) {
            DataType::Array { element, contains_null } => {
                Ok([((**element).clone(), *contains_null), (DataType::Integer, false)])
            }
            _ => Err(self.call.unexpected(index, "an array")),
        }
    }

    fn of_map(&self, index: usize) -> Result<[Parameter; 2]> {
        match self.call.arg_type(index) {
            DataType::Map { key, value, contains_null } => {
                Ok([((**key).clone(), false), ((**value).clone(), *contains_null)])
            }
            _ => Err(self.call.unexpected(index, "a map")),
        }
    }

    /// Resolves the next lambda, and returns what it gives.
    fn lambda(&mut self, parameters: &[Parameter], required: usize) -> Result<Parameter> {
        let lambda = (self.resolve)(self.lambdas.len(), parameters, required)?;
        let result = (lambda.body.data_type.clone(), lambda.body.nullable);
        let variables = vec!["namedlambdavariable()"; lambda.parameters.len()].join(", ");
        self.call.name.pop();
        self.call.name += &format!(", lambdafunction({}, {variables}))", lambda.body.name);
        self.lambdas.push(lambda);
        Ok(result)
    }

    fn lambda_giving(
        &mut self,
        wanted: &DataType,
        parameters: &[Parameter],
        required: usize,
    ) -> Result<()> {
        let (found, _) = self.lambda(parameters, required)?;
        let same_shape = differ_only_in_names(&found, wanted)
            || wider_type(&found, wanted, self.call.rules)
                .is_some_and(|both| both.to_arrow() == wanted.to_arrow());
        if !same_shape || (!found.is_nested() && found != *wanted && found != DataType::Null) {
            let detail = format!("the lambda must give {}, not {}", wanted.sql(), found.sql());
            let condition = match self.call.function {
                "array_sort" => "DATATYPE_MISMATCH.UNEXPECTED_RETURN_TYPE",
                _ => "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
            };
            return Err(self.call.mismatch(condition, detail));
        }
        if let Some(lambda) = self.lambdas.last_mut() {
            lambda.body = implicit_cast(lambda.body.clone(), wanted, self.call.rules)?;
        }
        Ok(())
    }

    fn finish(self, output: DataType, run: Run) -> Result<Typed> {
        invoke(self.call, self.lambdas, output, run)
    }
}

fn transform(mut builder: Builder) -> Result<Typed> {
    let (element, nullable) = builder.lambda(&builder.of_array(0)?, 1)?;
    builder.finish(DataType::array(element, nullable), kernels::transform)
}

fn filter(parameters: Vec<Parameter>, required: usize, mut builder: Builder) -> Result<Typed> {
    builder.lambda_giving(&DataType::Boolean, &parameters, required)?;
    let output = builder.call.arg_type(0).clone();
    builder.finish(output, kernels::filter)
}

fn quantify(mut builder: Builder, run: Run) -> Result<Typed> {
    builder.lambda_giving(&DataType::Boolean, &builder.of_array(0)?[..1], 1)?;
    Ok(builder.finish(DataType::Boolean, run)?.with_nullable(true))
}

fn aggregate(mut builder: Builder) -> Result<Typed> {
    let [element, _] = builder.of_array(0)?;
    let state = (builder.call.arg_type(1).nullable(), true);
    builder.lambda_giving(&state.0, &[state.clone(), element], 2)?;
    let output = if builder.count == 2 {
        builder.lambda(&[state], 1)?.0
    } else {
        builder.call.name.pop();
        builder.call.name += ", lambdafunction(namedlambdavariable(), namedlambdavariable()))";
        state.0
    };
    Ok(builder.finish(output, kernels::aggregate)?.with_nullable(true))
}

fn zip_with(mut builder: Builder) -> Result<Typed> {
    let ([(left, _), _], [(right, _), _]) = (builder.of_array(0)?, builder.of_array(1)?);
    let (element, nullable) = builder.lambda(&[(left, true), (right, true)], 2)?;
    builder.finish(DataType::array(element, nullable), kernels::zip_with)
}

fn array_sort(mut builder: Builder) -> Result<Typed> {
    if builder.count == 0 {
        return sort_with_nulls_last(builder.call);
    }
    let [element, _] = builder.of_array(0)?;
    builder.lambda_giving(&DataType::Integer, &[element.clone(), element], 2)?;
    let output = builder.call.arg_type(0).clone();
    builder.finish(output, kernels::sort)
}

fn transform_keys(mut builder: Builder) -> Result<Typed> {
    let (key, nullable) = builder.lambda(&builder.of_map(0)?, 2)?;
    let (rules, name) = (builder.call.rules, builder.call.name.clone());
    let values = super::call("map_values", builder.call.args.clone(), rules)?;
    let keys = builder.finish(DataType::array(key, nullable), kernels::transform)?;
    Ok(super::call("map_from_arrays", vec![keys, values], rules)?.named(name))
}

fn transform_values(mut builder: Builder) -> Result<Typed> {
    let entry = builder.of_map(0)?;
    let (value, nullable) = builder.lambda(&entry, 2)?;
    builder.finish(DataType::map(entry[0].0.clone(), value, nullable), kernels::transform)
}

fn map_zip_with(mut builder: Builder) -> Result<Typed> {
    let ([(a, _), (left, _)], [(b, _), (right, _)]) = (builder.of_map(0)?, builder.of_map(1)?);
    let key = wider_type(&a, &b, builder.call.rules).ok_or_else(|| {
        builder.call.mismatch("DATATYPE_MISMATCH.MAP_ZIP_WITH_DIFF_TYPES", "the keys' types differ")
    })?;
    builder.call.cast(0, &DataType::map(key.clone(), left.clone(), true))?;
    builder.call.cast(1, &DataType::map(key.clone(), right.clone(), true))?;
    let (value, nullable) =
        builder.lambda(&[(key.clone(), false), (left, true), (right, true)], 3)?;
    builder.finish(DataType::map(key, value, nullable), kernels::map_zip_with)
}
