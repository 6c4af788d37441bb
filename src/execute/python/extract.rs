//! Takes UDF calls out of expressions, since they run in an operator of their own. Calls that do
//! not depend on each other share one.

use datafusion::logical_expr::Expr;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::functions::program::{Id, fresh_id, ids_in};
use crate::functions::python::{as_python_call, has_python_call, take_calls};
use crate::logical::{Op, Printer};
use crate::plan::{Udf, UdfKind};

/// Computed columns and filters without Python, and then the calls over their results.
#[derive(Default)]
pub struct Run {
    pub ops: Vec<Op>,
    pub calls: Vec<UdfCall>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct UdfCall {
    /// The column for its result.
    pub id: Id,
    pub udf: Udf,
    pub args: Vec<Id>,
}

impl UdfCall {
    pub fn text(&self, printer: &mut Printer) -> String {
        let args: Vec<_> = self.args.iter().map(|arg| printer.column(arg)).collect();
        printer.definition(&self.id, format!("{}({})", self.udf.function.name, args.join(", ")))
    }
}

#[derive(Default)]
struct Divider {
    finished: Vec<Run>,
    current: Run,
    /// What has to wait for the current calls, and the columns that it and they give.
    later: Vec<Op>,
    awaited: HashSet<Id>,
    known: HashMap<Expr, Id>,
}

/// The last run has no calls.
pub fn runs(ops: Vec<Op>) -> Result<Vec<Run>> {
    let mut divider = Divider::default();
    for op in ops {
        match op {
            Op::Extend(id, value) => {
                let value = divider.without_calls(value)?;
                if divider.must_wait(&value) {
                    divider.awaited.insert(id.clone());
                    divider.later.push(Op::Extend(id, value));
                } else {
                    divider.current.ops.push(Op::Extend(id, value));
                }
            }
            Op::Filter(condition) => {
                let condition = divider.without_calls(condition)?;
                // No later call may see the rows that this drops.
                divider.finish_run();
                divider.current.ops.push(Op::Filter(condition));
            }
            // It calls no UDF, but may read the result of one.
            other => {
                divider.finish_run();
                divider.current.ops.push(other);
            }
        }
    }
    divider.finish_run();
    divider.finished.push(divider.current);
    Ok(divider.finished)
}

impl Divider {
    fn must_wait(&self, expr: &Expr) -> bool {
        !self.awaited.is_empty() && ids_in(expr).iter().any(|id| self.awaited.contains(id))
    }

    fn finish_run(&mut self) {
        if !self.current.calls.is_empty() {
            let next = Run { ops: std::mem::take(&mut self.later), calls: Vec::new() };
            self.finished.push(std::mem::replace(&mut self.current, next));
            self.awaited.clear();
        }
    }

    fn without_calls(&mut self, mut expr: Expr) -> Result<Expr> {
        while has_python_call(&expr) {
            expr = take_calls(expr, |call| self.admit(call))?;
            if has_python_call(&expr) {
                self.finish_run();
            }
        }
        Ok(expr)
    }

    /// The call's column, unless it has to wait for the next run.
    fn admit(&mut self, call: &Expr) -> Option<Id> {
        if let Some(id) = self.known.get(call) {
            return Some(id.clone());
        }
        let (udf, args) = as_python_call(call)?;
        let is_alone = |udf: &Udf| matches!(udf.kind, UdfKind::Iterator | UdfKind::Window);
        let is_full =
            self.current.calls.first().is_some_and(|first| is_alone(&first.udf) || is_alone(udf));
        if is_full || self.must_wait(call) || args.iter().any(has_python_call) {
            return None;
        }
        let (id, arg_ids) = (fresh_id(), args.iter().map(|_| fresh_id()).collect::<Vec<_>>());
        let columns = arg_ids.iter().cloned().zip(args.iter().cloned());
        self.current.ops.extend(columns.map(|(id, arg)| Op::Extend(id, arg)));
        self.current.calls.push(UdfCall { id: id.clone(), udf: udf.clone(), args: arg_ids });
        self.awaited.insert(id.clone());
        self.known.insert(call.clone(), id.clone());
        Some(id)
    }
}
