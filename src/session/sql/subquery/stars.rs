//! A `*` must not take in the hidden columns that are joined to its input, so it is spelt out first.

use std::sync::Arc;

use crate::error::Result;
use crate::plan::{Expr, ExprRef, Field};
use crate::session::Frame;
use crate::session::sql::Builder;

impl Builder<'_> {
    /// A select list or a condition, with the positions of the frame's columns for each `*`.
    pub(super) async fn without_stars(
        &self,
        frame: &Frame,
        exprs: &[ExprRef],
    ) -> Result<Vec<ExprRef>> {
        let takes_star = |part: &Expr| spread_arguments(part).iter().any(|arg| is_star(arg));
        match exprs.iter().any(|expr| is_star(expr) || expr.any(&takes_star)) {
            true => Ok(spelt_out(exprs, &frame.fields(self.job).await?, false)),
            false => Ok(exprs.to_vec()),
        }
    }
}

fn is_star(expr: &Expr) -> bool {
    matches!(expr, Expr::Star { path, origin: None } if path.is_empty())
}

/// The arguments among which a `*` stands for columns, as that of `count(*)` does not.
fn spread_arguments(expr: &Expr) -> &[ExprRef] {
    match expr {
        Expr::Call { name, args } if name != "count" => args,
        Expr::Modified { name, args, modifiers } if name != "count" || modifiers.distinct => args,
        _ => &[],
    }
}

fn spelt_out(exprs: &[ExprRef], fields: &[Field], are_arguments: bool) -> Vec<ExprRef> {
    let column = |(position, field): (i64, &Field)| match Arc::new(Expr::Ordinal(position)) {
        // `struct` names its fields after its arguments.
        column if are_arguments => column.aliased(&field.name),
        column => column,
    };
    let mut inside = |part: &ExprRef| {
        let args = Some(spread_arguments(part)).filter(|args| args.iter().any(|arg| is_star(arg)));
        let args = spelt_out(args?, fields, true);
        match &**part {
            Expr::Call { name, .. } => Some(Expr::call(name, args)),
            Expr::Modified { name, modifiers, .. } => {
                let (name, modifiers) = (name.clone(), modifiers.clone());
                Some(Arc::new(Expr::Modified { name, args, modifiers }))
            }
            _ => None,
        }
    };
    let each = exprs.iter().flat_map(|expr| match is_star(expr) {
        true => (1..).zip(fields).map(column).collect(),
        false => vec![expr.replace(&mut inside)],
    });
    each.collect()
}
