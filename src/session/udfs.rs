//! The Python functions that SQL text can call by name.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;

use crate::plan::{Expr, ExprRef, Step, Udf};

#[derive(Default)]
pub struct Udfs(RwLock<HashMap<String, Udf>>);

impl Udfs {
    pub fn register(&self, name: &str, udf: Udf) {
        self.0.write().insert(name.to_lowercase(), udf);
    }

    /// A step keeps the functions that the names meant when it was taken.
    pub(super) fn bind(&self, mut step: Step) -> Step {
        let udfs = self.0.read();
        if !udfs.is_empty() {
            step.exprs_mut().into_iter().for_each(|expr| *expr = bind(expr, &udfs));
        }
        step
    }
}

fn bind(expr: &ExprRef, udfs: &HashMap<String, Udf>) -> ExprRef {
    let all = |exprs: &[ExprRef]| exprs.iter().map(|expr| bind(expr, udfs)).collect();
    expr.replace(&mut |part| match &**part {
        Expr::Call { name, args } => {
            Some(Arc::new(Expr::Udf { udf: udfs.get(name)?.clone(), args: all(args) }))
        }
        Expr::Window { function, spec } if udfs.contains_key(function.as_call()?.0) => {
            let mut spec = spec.clone();
            (spec.partition, spec.order) = (all(&spec.partition), all(&spec.order));
            Some(Arc::new(Expr::Window { function: bind(function, udfs), spec }))
        }
        _ => None,
    })
}
