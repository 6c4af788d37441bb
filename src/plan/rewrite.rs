//! Rewriting unresolved expressions.

use std::sync::Arc;

use datafusion::common::ScalarValue;

use super::expr::{Expr, ExprRef, Modifiers, WindowSpec};
use super::types::DataType;

impl Expr {
    /// Replaces each outermost part for which `change` gives something.
    #[recursive::recursive]
    pub fn replace(self: &ExprRef, change: &mut dyn FnMut(&ExprRef) -> Option<ExprRef>) -> ExprRef {
        if let Some(changed) = change(self) {
            return changed;
        }
        let mut all =
            |exprs: &[ExprRef]| exprs.iter().map(|expr| expr.replace(change)).collect::<Vec<_>>();
        Arc::new(match &**self {
            Self::Call { name, args } => Self::Call { name: name.clone(), args: all(args) },
            Self::Udf { udf, args } => Self::Udf { udf: udf.clone(), args: all(args) },
            Self::Modified { name, args, modifiers } => {
                let (filter, within_group) =
                    (all(modifiers.filter.as_slice()).pop(), all(&modifiers.within_group));
                Self::Modified {
                    name: name.clone(),
                    args: all(args),
                    modifiers: Modifiers { filter, within_group, ..*modifiers },
                }
            }
            Self::Window { function, spec } => {
                let spec = WindowSpec {
                    partition: all(&spec.partition),
                    order: all(&spec.order),
                    frame: spec.frame.clone(),
                };
                // The function itself is the window's, so only its arguments are offered.
                let function = function.replace(&mut |part| {
                    (!Arc::ptr_eq(part, function)).then(|| part.replace(change))
                });
                Self::Window { function, spec }
            }
            Self::Extract { base, key } => {
                Self::Extract { base: base.replace(change), key: key.replace(change) }
            }
            Self::Cast { value, to, null_on_error } => Self::Cast {
                value: value.replace(change),
                to: to.clone(),
                null_on_error: *null_on_error,
            },
            Self::Alias { value, name, metadata } => Self::Alias {
                value: value.replace(change),
                name: name.clone(),
                metadata: metadata.clone(),
            },
            Self::Aliases { value, names } => {
                Self::Aliases { value: value.replace(change), names: names.clone() }
            }
            Self::Sorted { value, descending, nulls_first } => Self::Sorted {
                value: value.replace(change),
                descending: *descending,
                nulls_first: *nulls_first,
            },
            Self::Lambda { parameters, body } => {
                Self::Lambda { parameters: parameters.clone(), body: body.replace(change) }
            }
            _ => return self.clone(),
        })
    }

    /// Whether this or any part of it passes the test.
    #[recursive::recursive]
    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.any(test))
    }

    /// A column whose name is taken as it is, dots and all.
    pub fn named(name: &str) -> ExprRef {
        Arc::new(Self::Column { path: vec![name.to_owned()], origin: None })
    }

    pub fn null() -> ExprRef {
        Self::literal(ScalarValue::Null, DataType::Null)
    }

    pub fn cast(self: ExprRef, to: DataType) -> ExprRef {
        Arc::new(Self::Cast { value: self, to, null_on_error: false })
    }

    pub fn aliased(self: ExprRef, name: &str) -> ExprRef {
        Arc::new(Self::Alias { value: self, name: name.to_owned(), metadata: None })
    }

    pub fn is_named(&self, name: &str) -> bool {
        matches!(self, Self::Column { path, .. } if path.len() == 1 && path[0] == name)
    }
}
