//! A function with lambdas, wrapped for DataFusion. The columns that a lambda's body uses are
//! passed as further arguments, so the plan sees them like any others.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use arrow::array::{ArrayRef, UInt32Array, new_empty_array};
use arrow::compute::{concat, take};
use arrow::datatypes::DataType as Arrow;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result as PlanResult;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::Lambda;
use crate::error::Result;
use crate::functions::kernel::any_arguments;
use crate::functions::portable::PortableExpr;
use crate::functions::program::{Id, Program, reference};
use crate::functions::{Call, Typed};
use crate::plan::DataType;
use crate::portable::{self, Code};
use crate::values::sizes::{check_bytes, column_of, sizer};

pub type Run = fn(&Invocation) -> Result<ArrayRef>;

/// One batch of a function's arguments.
pub struct Invocation<'a> {
    pub args: &'a [ArrayRef],
    pub output: Arrow,
    pub rows: usize,
    captures: &'a [ArrayRef],
    programs: Vec<Program>,
}

impl Invocation<'_> {
    pub fn lambdas(&self) -> usize {
        self.programs.len()
    }

    /// A lambda's results. `owners` gives the row that each set of parameters comes from.
    pub fn apply(
        &self,
        lambda: usize,
        parameters: &[ArrayRef],
        owners: &UInt32Array,
    ) -> Result<ArrayRef> {
        let program = &self.programs[lambda];
        let run = |piece: Range<usize>| {
            let column = |position: &usize| match self.captures.get(*position) {
                Some(captured) => take(captured, &owners.slice(piece.start, piece.len()), None),
                None => {
                    Ok(parameters[*position - self.captures.len()].slice(piece.start, piece.len()))
                }
            };
            program
                .run(program.positions.iter().map(column).collect::<Result<_, _>>()?, piece.len())
        };
        let (mut results, mut bytes) = (Vec::new(), 0);
        for piece in self.pieces(program, owners) {
            let result = run(piece)?;
            bytes += sizer(&result)(0..result.len());
            check_bytes(bytes)?;
            results.push(result);
        }
        Ok(concat(&results.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
    }

    /// A body gets a copy of each column that it uses for every element, so one that uses its own
    /// array would take the square of that array's size at once.
    fn pieces(&self, program: &Program, owners: &UInt32Array) -> Vec<Range<usize>> {
        const PIECE_BYTES: usize = 16 << 20;
        let captured = program.positions.iter().filter_map(|position| self.captures.get(*position));
        let sizers: Vec<_> = captured.map(|column| sizer(column)).collect();
        let (mut pieces, mut start, mut bytes) = (Vec::new(), 0, 0);
        for (at, row) in owners.values().iter().map(|row| *row as usize).enumerate() {
            if bytes > PIECE_BYTES {
                pieces.push(start..at);
                (start, bytes) = (at, 0);
            }
            bytes += sizers.iter().map(|size| size(row..row + 1)).sum::<usize>();
        }
        pieces.push(start..owners.len());
        pieces
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Parameter(Id, #[serde(with = "portable::arrow_type")] Arrow);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Description {
    name: String,
    captures: Vec<Id>,
    lambdas: Vec<(PortableExpr, Vec<Parameter>)>,
    #[serde(with = "portable::arrow_type")]
    output: Arrow,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HigherOrder {
    description: Description,
    run: Code<Run>,
    #[serde(skip, default = "any_arguments")]
    signature: Signature,
}

/// The call's result, which is null where an argument may be.
pub fn invoke(call: Call, lambdas: Vec<Lambda>, output: DataType, run: Run) -> Result<Typed> {
    let mut captured = IndexSet::new();
    let lambdas = lambdas.into_iter().map(|lambda| by_place(lambda, &mut captured));
    let lambdas = lambdas.collect::<Result<_>>()?;
    let references: Vec<_> = captured.iter().map(|id| reference(id)).collect();
    let captures = (0..captured.len()).map(capture_id).collect();
    let description =
        Description { name: call.function.into(), captures, lambdas, output: output.to_arrow() };
    let (run, signature) = (Code(run), any_arguments());
    let function = ScalarUDF::new_from_impl(HigherOrder { description, run, signature });
    call.expression(output, |args| function.call([args, references].concat()))
}

fn capture_id(place: usize) -> Id {
    format!("column {place}").into()
}

/// A lambda's body and parameters, under ids that tell only their places, so that two calls which
/// were written alike are equal. The other columns that it uses are added to `captured`.
fn by_place(lambda: Lambda, captured: &mut IndexSet<Id>) -> Result<(PortableExpr, Vec<Parameter>)> {
    let parameter_id = |place: usize| Id::from(format!("parameter {place}"));
    let rename = |part: Expr| {
        let Some(column) = part.try_as_col() else { return Ok(Transformed::no(part)) };
        let id = match lambda.parameters.iter().position(|(id, _)| **id == *column.name) {
            Some(place) => parameter_id(place),
            None => capture_id(captured.insert_full(column.name.as_str().into()).0),
        };
        Ok(Transformed::yes(reference(&id)))
    };
    let body = lambda.body.expr.transform_up(rename).data()?;
    let parameters = lambda.parameters.into_iter().enumerate();
    let parameters = parameters.map(|(place, (_, kind))| Parameter(parameter_id(place), kind));
    Ok((PortableExpr(body), parameters.collect()))
}

/// A call as it was written.
pub struct LambdaCall<'a> {
    pub values: &'a [Expr],
    /// Each lambda's parameters and its body.
    pub lambdas: Vec<(Vec<&'a Id>, &'a Expr)>,
    /// The columns that the bodies name, each with what the plan gives for it.
    pub captures: Vec<(&'a Id, &'a Expr)>,
}

pub fn as_lambda_call(call: &ScalarFunction) -> Option<LambdaCall<'_>> {
    let function: &dyn std::any::Any = &**call.func.inner();
    let Description { captures, lambdas, .. } =
        &function.downcast_ref::<HigherOrder>()?.description;
    let (values, captured) = call.args.split_at(call.args.len() - captures.len());
    let lambdas = lambdas.iter().map(|(body, own)| (own.iter().map(|it| &it.0).collect(), &body.0));
    Some(LambdaCall {
        values,
        lambdas: lambdas.collect(),
        captures: captures.iter().zip(captured).collect(),
    })
}

impl PartialEq for HigherOrder {
    fn eq(&self, other: &Self) -> bool {
        self.description == other.description && self.run.0 as usize == other.run.0 as usize
    }
}

impl Eq for HigherOrder {}

impl Hash for HigherOrder {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.description.hash(state);
    }
}

impl ScalarUDFImpl for HigherOrder {
    fn name(&self) -> &str {
        &self.description.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[Arrow]) -> PlanResult<Arrow> {
        Ok(self.description.output.clone())
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> PlanResult<ColumnarValue> {
        let (Description { captures: ids, lambdas, output, .. }, rows) =
            (&self.description, args.number_rows);
        if rows == 0 {
            return Ok(ColumnarValue::Array(new_empty_array(output)));
        }
        let arrays =
            args.args.iter().map(|arg| column_of(arg, rows)).collect::<Result<Vec<_>>>()?;
        let (args, captures) = arrays.split_at(arrays.len() - ids.len());
        let compile = |(body, parameters): &(PortableExpr, Vec<Parameter>)| {
            Program::new(&body.0, |wanted| {
                let captured = ids.iter().zip(captures.iter().map(|array| array.data_type()));
                let mut all = captured
                    .chain(parameters.iter().map(|Parameter(id, kind)| (id, kind)))
                    .enumerate();
                all.find(|(_, (id, _))| ***id == *wanted).map(|(at, (_, kind))| (at, kind.clone()))
            })
        };
        let programs = lambdas.iter().map(compile).collect::<Result<_>>()?;
        let invocation = Invocation { args, output: output.clone(), rows, captures, programs };
        Ok(ColumnarValue::Array((self.run.0)(&invocation)?))
    }
}
