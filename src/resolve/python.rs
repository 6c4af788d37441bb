//! Python functions, in expressions and as steps.

use std::sync::Arc;

use datafusion::logical_expr::Expr as Resolved;
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};

use super::column::Column;
use super::relation::Relation;
use super::scope::Scope;
use super::steps::Outcome;
use crate::error::{Class, Result};
use crate::execute::chunk_fields;
use crate::functions::Typed;
use crate::functions::program::{fresh_id, ids_in, named_id, reference, substitute};
use crate::functions::python::{has_python_call, python_call, take_calls};
use crate::logical::{Join, JoinKind, MapPython, Node, Op};
use crate::plan::{
    DataType, Expr, ExprRef, Field, Modifiers, PythonFunction, Udf, UdfKind, WindowSpec,
};

pub fn map_partitions(
    function: &Arc<PythonFunction>,
    takes_chunks: bool,
    output: Option<&[Field]>,
    input: &Relation,
) -> Result<Outcome> {
    input.require_all_columns()?;
    let fields = output.map_or_else(chunk_fields, <[_]>::to_vec);
    let columns: Vec<_> =
        fields.into_iter().map(|field| Column::new(named_id(&field.name), field)).collect();
    let by_id = |column: &Arc<Column>| Field::new(&*column.id, column.field.data_type.clone());
    let map = MapPython {
        function: function.clone(),
        inputs: input.ids(),
        outputs: columns.iter().map(by_id).collect(),
        takes_chunks,
        gives_chunks: output.is_none(),
    };
    Ok(Outcome::new(columns, input.plan.clone().then(Op::MapPython(map))))
}

/// A UDF of one side's columns is computed before the join, and one of both sides' after it.
pub fn join_with_udfs(mut join: Join) -> Result<Arc<Node>> {
    let Some(condition) = join.condition.take_if(|condition| has_python_call(condition)) else {
        return Ok(Arc::new(Node::Join(join)));
    };
    let condition = take_calls(condition, |call| {
        let before = |id: &str| join.renamed.iter().find(|(new, _)| **new == *id).map(|ids| &ids.1);
        let (used, id) = (ids_in(call), fresh_id());
        if used.iter().all(|id| before(id).is_none()) {
            join.left = join.left.clone().then(Op::Extend(id.clone(), call.clone()));
        } else if used.iter().all(|id| before(id).is_some()) {
            let call = substitute(call.clone(), |id| before(id).map(|old| reference(old))).ok()?;
            join.right = join.right.clone().then(Op::Extend(id.clone(), call));
            join.renamed.push((id.clone(), id.clone()));
        } else {
            return None;
        }
        Some(id)
    })?;
    let (after, during): (Vec<Resolved>, _) =
        split_conjunction_owned(condition).into_iter().partition(has_python_call);
    if !after.is_empty() && join.kind != JoinKind::Inner {
        let message = "Only an inner join's condition may give a UDF columns of both sides.";
        return Err(Class::Analysis.error("UNSUPPORTED_FEATURE.PYTHON_UDF_IN_ON_CLAUSE", message));
    }
    let joined = Arc::new(Node::Join(Join { condition: conjunction(during), ..join }));
    Ok(conjunction(after).map(Op::Filter).into_iter().fold(joined, Node::then))
}

/// All the arguments as one value.
fn as_row(args: &[ExprRef]) -> ExprRef {
    Expr::call("struct", args.iter().cloned())
}

impl Scope<'_> {
    pub fn udf(&mut self, udf: &Udf, args: &[ExprRef]) -> Result<Typed> {
        if udf.kind == UdfKind::Aggregate {
            let rows = self.aggregate("collect_list", &[as_row(args)], &Modifiers::default())?;
            let names = rows.name.strip_prefix("collect_list(struct(");
            let names = names.and_then(|rest| rest.strip_suffix("))")).unwrap_or(&rows.name);
            let name = format!("{}({names})", udf.function.name);
            return Ok(python_call(udf, vec![rows.expr], name));
        }
        let values = self.values(args)?;
        let name = call_name(udf, &values);
        let call = python_call(udf, values.into_iter().map(|value| value.expr).collect(), name);
        if !self.is_in_lambda() {
            return Ok(call);
        }
        if ids_in(&call.expr).iter().any(|id| id.starts_with('$')) {
            let message = format!("The UDF {} cannot take a lambda's parameter.", call.name);
            return Err(Class::Analysis
                .error("UNSUPPORTED_FEATURE.LAMBDA_FUNCTION_WITH_PYTHON_UDF", message));
        }
        Ok(Typed::column(&self.materialize(call.expr)?, call.data_type).named(call.name))
    }

    /// The worker gets each row once, with the bounds of its frame, and not a list for each frame.
    pub fn udf_over(&mut self, udf: &Udf, args: &[ExprRef], spec: &WindowSpec) -> Result<Typed> {
        let mut numbering = WindowSpec { frame: None, ..spec.clone() };
        if numbering.order.is_empty() {
            numbering.order.push(Expr::literal(0, DataType::Integer));
        }
        let number =
            Arc::new(Expr::Window { function: Expr::call("row_number", []), spec: numbering });
        let first = self.window(&Expr::call("min", [number.clone()]), spec)?;
        let last = self.window(&Expr::call("max", [number.clone()]), spec)?;
        let frame = last.name.rfind(" OVER (").map_or("", |at| &last.name[at..]);
        let name = format!("{}{frame}", call_name(udf, &self.values(args)?));
        let args = [self.value(&number)?, first, last, self.value(&as_row(args))?];
        let udf = Udf { kind: UdfKind::Window, ..udf.clone() };
        let call = python_call(&udf, args.map(|arg| arg.expr).into(), name);
        // At once, while the rows are in the window's order.
        Ok(Typed::column(&self.materialize(call.expr)?, call.data_type).named(call.name))
    }
}

fn call_name(udf: &Udf, args: &[Typed]) -> String {
    let mut names: Vec<_> = args.iter().map(|arg| arg.name.clone()).collect();
    for (name, keyword) in names.iter_mut().rev().zip(udf.keywords.iter().rev()) {
        *name = format!("{keyword} => {name}");
    }
    format!("{}({})", udf.function.name, names.join(", "))
}
