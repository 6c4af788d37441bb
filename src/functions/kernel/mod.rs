//! Vectorised functions of our own, wrapped for DataFusion.
//!
//! A kernel is a plain function plus data, with nothing captured, so a plan can describe it.
//! It gives the same result for the same arguments, since plans copy and fold its calls freely.
//! A function that does not is a [`super::series`].

mod longs;
mod parsed;
pub(super) mod rows;

use std::any::Any;
use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use arrow::array::{Array, ArrayRef, Datum, Scalar};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, lit,
};
use serde::{Deserialize, Serialize};

pub use parsed::Parsed;

use super::{Rules, Typed};
use crate::error::Result;
use crate::plan::DataType;
use crate::portable::Code;
use crate::values::sizes::column_of;

pub type Run = fn(&Args) -> Result<ArrayRef>;

/// What the optimizer may rely on. A kernel that promises nothing is only moved with more care.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Guarantees {
    /// No arguments make it raise an error.
    pub never_fails: bool,
    /// It gives null wherever an argument is null.
    pub keeps_null: bool,
}

impl Guarantees {
    pub const ALL: Self = Self { never_fails: true, keeps_null: true };

    pub fn keeping_null(never_fails: bool) -> Self {
        Self { never_fails, keeps_null: true }
    }
}

/// One batch of a kernel's arguments.
pub struct Args<'a> {
    values: &'a [ColumnarValue],
    pub rows: usize,
    pub types: &'a [DataType],
    pub output: &'a DataType,
    pub rules: &'a Rules,
}

impl Args<'_> {
    pub fn array(&self, index: usize) -> Result<ArrayRef> {
        column_of(&self.values[index], self.rows)
    }

    pub fn arrays(&self) -> Result<Vec<ArrayRef>> {
        (0..self.values.len()).map(|index| self.array(index)).collect()
    }

    /// The argument for an Arrow kernel, without repeating a constant for every row.
    pub fn datum(&self, index: usize) -> Result<Box<dyn Datum>> {
        Ok(match &self.values[index] {
            ColumnarValue::Array(array) => Box::new(array.clone()),
            ColumnarValue::Scalar(value) => Box::new(Scalar::new(value.to_array()?)),
        })
    }
}

/// Calls a kernel, at once if its arguments are constant. A constant call that fails is left
/// for execution, which may never reach it.
pub fn apply(
    name: &'static str,
    run: Run,
    args: Vec<Typed>,
    output: &DataType,
    rules: &Rules,
) -> Expr {
    apply_with(name, run, Guarantees::default(), args, output, rules)
}

pub fn apply_with(
    name: &'static str,
    run: Run,
    guarantees: Guarantees,
    args: Vec<Typed>,
    output: &DataType,
    rules: &Rules,
) -> Expr {
    let constants: Option<Vec<_>> =
        args.iter().map(|arg| arg.value().cloned().map(ColumnarValue::Scalar)).collect();
    let (kernel, exprs) = Kernel::new(name, run, args, output, rules);
    let kernel = Kernel { guarantees, ..kernel };
    match constants.map(|values| kernel.evaluate(&values, 1)) {
        Some(Ok(ColumnarValue::Scalar(value))) => lit(value),
        _ => ScalarUDF::new_from_impl(kernel).call(exprs),
    }
}

/// Calls a kernel when the plan runs, whatever its arguments are.
pub fn deferred(
    name: &'static str,
    run: Run,
    args: Vec<Typed>,
    output: &DataType,
    rules: &Rules,
) -> Expr {
    let (kernel, exprs) = Kernel::new(name, run, args, output, rules);
    ScalarUDF::new_from_impl(kernel).call(exprs)
}

fn kernel_of(call: &ScalarFunction) -> Option<&Kernel> {
    let function: &dyn Any = &**call.func.inner();
    function.downcast_ref()
}

/// The settings that a call was resolved under, if it is a kernel's.
pub fn rules_of(call: &ScalarFunction) -> Option<&Rules> {
    Some(&kernel_of(call)?.rules)
}

/// The types of a call's arguments and of its result, if it is a kernel's.
pub fn types_of(call: &ScalarFunction) -> Option<(&[DataType], &DataType)> {
    kernel_of(call).map(|kernel| (&kernel.types[..], &kernel.output))
}

pub fn guarantees_of(call: &ScalarFunction) -> Guarantees {
    kernel_of(call).map(|kernel| kernel.guarantees).unwrap_or_default()
}

/// Whether it is a kernel from values of fixed width to another, and so takes little time for a row.
pub fn is_cheap(call: &ScalarFunction) -> bool {
    let is_fixed =
        |it: &DataType| !it.is_nested() && !matches!(it, DataType::String | DataType::Binary);
    types_of(call).is_some_and(|(args, output)| args.iter().all(is_fixed) && is_fixed(output))
}

pub(super) fn any_arguments() -> Signature {
    Signature::variadic_any(Volatility::Immutable)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Kernel {
    name: Cow<'static, str>,
    run: Code<Run>,
    guarantees: Guarantees,
    types: Vec<DataType>,
    output: DataType,
    rules: Rules,
    #[serde(skip, default = "any_arguments")]
    signature: Signature,
}

impl Kernel {
    /// The kernel, and the expressions to call it with.
    fn new(
        name: &'static str,
        run: Run,
        args: Vec<Typed>,
        output: &DataType,
        rules: &Rules,
    ) -> (Self, Vec<Expr>) {
        let (exprs, types) = args.into_iter().map(|arg| (arg.expr, arg.data_type)).unzip();
        let (name, run, signature) = (name.into(), Code(run), any_arguments());
        // No kernel needs the current database, and calls are equal whichever it was.
        let rules = Rules { database: None, ..rules.clone() };
        let (guarantees, output) = (Guarantees::default(), output.clone());
        (Self { name, run, guarantees, types, output, rules, signature }, exprs)
    }

    /// One function may have several kernels.
    fn identity(&self) -> (&str, usize, &[DataType], &DataType, &Rules) {
        (&self.name, self.run.0 as usize, &self.types, &self.output, &self.rules)
    }

    fn evaluate(&self, values: &[ColumnarValue], rows: usize) -> Result<ColumnarValue> {
        if rows == 0 {
            return Ok(ColumnarValue::Array(arrow::array::new_empty_array(
                &self.output.to_arrow(),
            )));
        }
        let constant = values.iter().all(|value| matches!(value, ColumnarValue::Scalar(_)));
        let rows = if constant { 1 } else { rows };
        let result = (self.run.0)(&Args {
            values,
            rows,
            types: &self.types,
            output: &self.output,
            rules: &self.rules,
        })?;
        debug_assert_eq!(result.data_type(), &self.output.to_arrow(), "{}", self.name);
        Ok(match constant {
            true => ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?),
            false => ColumnarValue::Array(result),
        })
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(
        &self,
        _: &[arrow::datatypes::DataType],
    ) -> datafusion::error::Result<arrow::datatypes::DataType> {
        Ok(self.output.to_arrow())
    }

    fn invoke_with_args(
        &self,
        args: ScalarFunctionArgs,
    ) -> datafusion::error::Result<ColumnarValue> {
        Ok(self.evaluate(&args.args, args.number_rows)?)
    }
}
