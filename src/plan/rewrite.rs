//! Rewriting unresolved expressions.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use foldhash::HashMap;

use super::expr::{Expr, ExprRef, Literal, Modifiers, WindowSpec};
use super::subquery::{Subquery, SubqueryKind};
use super::types::DataType;

struct Replacer<'a> {
    change: &'a mut dyn FnMut(&ExprRef) -> Option<ExprRef>,
    /// What became of each part that may be used again.
    shared: HashMap<*const Expr, ExprRef>,
}

impl Replacer<'_> {
    #[recursive::recursive]
    fn replace(&mut self, expr: &ExprRef) -> ExprRef {
        if let Some(replaced) = self.shared.get(&Arc::as_ptr(expr)) {
            return replaced.clone();
        }
        let is_shared = Arc::strong_count(expr) > 1;
        let replaced = (self.change)(expr)
            .unwrap_or_else(|| expr.with_children(&mut |child| self.replace(child)));
        self.shared.extend(is_shared.then(|| (Arc::as_ptr(expr), replaced.clone())));
        replaced
    }
}

impl Expr {
    /// Replaces each outermost part for which `change` gives something. Two uses of one part stay
    /// one allocation, by which the resolver knows two uses of one random call.
    pub fn replace(self: &ExprRef, change: &mut dyn FnMut(&ExprRef) -> Option<ExprRef>) -> ExprRef {
        Replacer { change, shared: HashMap::default() }.replace(self)
    }

    /// The same expression, with `change` applied to each of its [`Self::children`].
    pub(super) fn with_children(
        self: &ExprRef,
        change: &mut dyn FnMut(&ExprRef) -> ExprRef,
    ) -> ExprRef {
        let mut all = |exprs: &[ExprRef]| exprs.iter().map(&mut *change).collect::<Vec<_>>();
        let rebuilt = match &**self {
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
                Self::Window { function: function.with_children(change), spec }
            }
            Self::Extract { base, key } => Self::Extract { base: change(base), key: change(key) },
            Self::Cast { value, to, null_on_error } => {
                Self::Cast { value: change(value), to: to.clone(), null_on_error: *null_on_error }
            }
            Self::Alias { value, name, metadata } => {
                Self::Alias { value: change(value), name: name.clone(), metadata: metadata.clone() }
            }
            Self::Aliases { value, names } => {
                Self::Aliases { value: change(value), names: names.clone() }
            }
            Self::Sorted { value, descending, nulls_first } => Self::Sorted {
                value: change(value),
                descending: *descending,
                nulls_first: *nulls_first,
            },
            Self::Lambda { parameters, body } => {
                Self::Lambda { parameters: parameters.clone(), body: change(body) }
            }
            Self::Subquery(Subquery { kind: SubqueryKind::In { value, is_negated }, body }) => {
                let kind = SubqueryKind::In { value: change(value), is_negated: *is_negated };
                Self::Subquery(Subquery { kind, body: body.clone() })
            }
            _ => return self.clone(),
        };
        let is_same = |(new, old): (&ExprRef, &ExprRef)| Arc::ptr_eq(new, old);
        match rebuilt.children().into_iter().zip(self.children()).all(is_same) {
            true => self.clone(),
            false => Arc::new(rebuilt),
        }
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

    pub fn star(path: Vec<String>) -> ExprRef {
        Arc::new(Self::Star { path, origin: None, except: Vec::new() })
    }

    /// As a sort key, or a grouping key in SQL, a bare integer is a position.
    pub fn number_as_position(self: ExprRef) -> ExprRef {
        match &*self {
            Self::Literal(Literal { value: ScalarValue::Int32(Some(position)), .. }) => {
                Arc::new(Self::Ordinal((*position).into()))
            }
            _ => self,
        }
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

    pub fn has_window(&self) -> bool {
        self.any(&|part| matches!(part, Self::Window { .. }))
    }
}
