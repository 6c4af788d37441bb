//! The filters directly above a scan, in the form in which its reader applies them.

use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::logical_expr::utils::{split_binary, split_conjunction};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator, binary_expr};
use indexmap::IndexMap;

use crate::error::Result;
use crate::functions::program::{Id, Program, ids_in};
use crate::io::{Condition, OnFailure, Predicate};
use crate::logical::Op;
use crate::optimize::can_fail;

/// So many tests at most become one expression, which is evaluated by recursion.
const MOST_JOINED: usize = 32;

pub(super) fn conditions(filters: &[Op], schema: &Schema) -> Result<Vec<Condition>> {
    let (mut conditions, mut safe) = (Vec::new(), Vec::new());
    let add_safe = |safe: &mut Vec<&Expr>, conditions: &mut Vec<Condition>| {
        let predicates = by_column(std::mem::take(safe), Operator::And, schema)?.into_iter();
        conditions.extend(predicates.map(|predicate| Condition { predicate, on_failure: None }));
        Result::<()>::Ok(())
    };
    for filter in filters {
        let on_failure = Some(match filter {
            Op::TentativeFilter(_) => OnFailure::KeepRows,
            _ => OnFailure::Raise,
        });
        for part in filter.expr().into_iter().flat_map(split_conjunction) {
            if can_fail(part) {
                add_safe(&mut safe, &mut conditions)?;
                conditions.push(Condition { predicate: whole(part, schema)?, on_failure });
            } else {
                safe.push(part);
            }
        }
    }
    add_safe(&mut safe, &mut conditions)?;
    Ok(conditions)
}

fn whole(expr: &Expr, schema: &Schema) -> Result<Predicate> {
    Ok(Predicate::Program(Arc::new(Program::over(expr, schema)?)))
}

/// The operands of an AND or an OR that cannot fail, with those that test the same column joined.
#[recursive::recursive]
fn by_column(parts: Vec<&Expr>, op: Operator, schema: &Schema) -> Result<Vec<Predicate>> {
    let mut groups = IndexMap::<Vec<Id>, Vec<&Expr>>::new();
    parts.into_iter().for_each(|part| groups.entry(ids_in(part)).or_default().push(part));
    let mut predicates = Vec::new();
    for (columns, parts) in groups {
        if columns.len() > 1 {
            for part in parts {
                predicates.push(of_several_columns(part, schema)?);
            }
            continue;
        }
        for some in parts.chunks(MOST_JOINED) {
            let joined = some.iter().copied().cloned().reduce(|a, b| binary_expr(a, op, b));
            predicates.extend(joined.map(|joined| whole(&joined, schema)).transpose()?);
        }
    }
    Ok(predicates)
}

/// Only truth matters, so under AND and OR a null is as good as false.
fn of_several_columns(expr: &Expr, schema: &Schema) -> Result<Predicate> {
    let operands = |op| by_column(split_binary(expr, op), op, schema);
    match expr {
        Expr::BinaryExpr(BinaryExpr { op: Operator::And, .. }) => {
            operands(Operator::And).map(Predicate::All)
        }
        Expr::BinaryExpr(BinaryExpr { op: Operator::Or, .. }) => {
            operands(Operator::Or).map(Predicate::Any)
        }
        _ => whole(expr, schema),
    }
}
