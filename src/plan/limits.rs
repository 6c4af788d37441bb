//! How large an expression and its type may be, and dropping one of any depth.

use std::sync::{Arc, LazyLock};

use super::expr::{Expr, ExprRef};
use super::step::Step;
use super::subquery::{Subquery, SubqueryKind};
use super::types::DataType;
use crate::error::{Class, Result};

const MAX_DEPTH: usize = 10_000;
const MAX_PARTS: usize = 2_000_000;

impl Expr {
    /// A part counts each time that it is used, since it is then also resolved again.
    pub fn check_size(&self) -> Result<()> {
        let refuse = |problem: String| {
            let advice = "Compute it in steps, with a withColumn for each.";
            Class::Analysis.error("EXPRESSION_TOO_LARGE", format!("{problem} {advice}"))
        };
        let (mut open, mut parts) = (vec![(self, 1)], 0);
        while let Some((expr, depth)) = open.pop() {
            parts += 1;
            if depth > MAX_DEPTH {
                return Err(refuse(format!("An expression is nested over {MAX_DEPTH} deep.")));
            }
            if parts > MAX_PARTS {
                return Err(refuse(format!(
                    "An expression has over {MAX_PARTS} parts. A loop that uses a Column twice \
                     doubles it each time."
                )));
            }
            open.extend(expr.children().into_iter().map(|child| (&**child, depth + 1)));
        }
        Ok(())
    }
}

impl Step {
    pub fn check_size(&mut self) -> Result<()> {
        self.exprs_mut().into_iter().try_for_each(|expr| expr.check_size())
    }
}

impl DataType {
    /// For a type that functions have built up.
    pub fn check_nesting(&self, depth: usize) -> Result<()> {
        let check = |inner: &Self| inner.check_nesting(Self::deeper(depth)?);
        match self {
            Self::Array { element, .. } => check(element),
            Self::Map { key, value, .. } => check(key).and_then(|()| check(value)),
            Self::Struct(fields) => fields.iter().try_for_each(|field| check(&field.data_type)),
            _ => Ok(()),
        }
    }
}

/// Drops the parts itself, where the stack can grow.
impl Drop for Expr {
    #[recursive::recursive]
    fn drop(&mut self) {
        static LEAF: LazyLock<ExprRef> = LazyLock::new(|| Arc::new(Expr::Ordinal(0)));
        match self {
            Self::Call { args, .. } | Self::Udf { args, .. } | Self::Modified { args, .. } => {
                args.clear()
            }
            Self::Extract { base: part, .. }
            | Self::Cast { value: part, .. }
            | Self::Alias { value: part, .. }
            | Self::Aliases { value: part, .. }
            | Self::Sorted { value: part, .. }
            | Self::Lambda { body: part, .. }
            | Self::Subquery(Subquery { kind: SubqueryKind::In { value: part, .. }, .. })
            | Self::Window { function: part, .. } => *part = LEAF.clone(),
            _ => {}
        }
        match self {
            Self::Extract { key, .. } => *key = LEAF.clone(),
            Self::Modified { modifiers, .. } => *modifiers = Default::default(),
            Self::Window { spec, .. } => *spec = Default::default(),
            _ => {}
        }
    }
}
