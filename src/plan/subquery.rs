//! Queries inside expressions.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::expr::{Expr, ExprRef};
use super::tree::Tree;

/// The call that `Column.outer` makes. Its names may be those of an enclosing query.
const OUTER: &str = "$outer";

#[derive(Clone, Debug)]
pub struct Subquery {
    pub kind: SubqueryKind,
    pub body: SubqueryBody,
}

#[derive(Clone, Debug)]
pub enum SubqueryKind {
    Scalar,
    Exists,
    /// Whether the value, or the members of a row such as `(a, b)`, are among its rows.
    ///
    /// Spark hardly ever makes this null. Where a null leaves it unknown, it is whichever of true and
    /// false keeps the whole condition from holding. So it must know if it stands under a NOT.
    In {
        value: ExprRef,
        is_negated: bool,
    },
}

#[derive(Clone, Debug)]
pub enum SubqueryBody {
    /// SQL text, whose tables are yet to be looked up.
    Tree(Arc<Tree>),
    /// A DataFrame's `resolve::Relation`, which this layer cannot name.
    Relation(Arc<dyn Any + Send + Sync>),
}

impl SubqueryBody {
    /// Equal for two uses of one body.
    pub fn address(&self) -> usize {
        match self {
            Self::Tree(tree) => Arc::as_ptr(tree).addr(),
            Self::Relation(relation) => Arc::as_ptr(relation).addr(),
        }
    }
}

impl fmt::Display for Subquery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            SubqueryKind::Scalar => f.write_str("scalarsubquery()"),
            SubqueryKind::Exists => f.write_str("exists()"),
            SubqueryKind::In { value, .. } => write!(f, "({value} IN (listquery()))"),
        }
    }
}

fn as_boolean(expr: &Expr) -> Option<bool> {
    let Expr::Literal(literal) = expr else { return None };
    [false, true].into_iter().find(|truth| literal.value == (*truth).into())
}

impl Expr {
    pub fn subquery(kind: SubqueryKind, body: SubqueryBody) -> ExprRef {
        Arc::new(Self::Subquery(Subquery { kind, body }))
    }

    /// Those in this expression, but not those inside their bodies.
    pub fn subqueries(&self) -> Vec<&Subquery> {
        let (mut open, mut found) = (vec![self], Vec::new());
        while let Some(expr) = open.pop() {
            if let Self::Subquery(subquery) = expr {
                found.push(subquery);
            }
            open.extend(expr.children().into_iter().rev().map(|child| &**child));
        }
        found
    }

    /// The bodies of those that are SQL text.
    pub fn subquery_trees(&self) -> impl Iterator<Item = &Tree> {
        self.subqueries().into_iter().filter_map(|subquery| match &subquery.body {
            SubqueryBody::Tree(tree) => Some(&**tree),
            SubqueryBody::Relation(_) => None,
        })
    }

    pub fn has_subquery(&self) -> bool {
        self.any(&|part| matches!(part, Self::Subquery(_)))
    }

    /// The same expression with other bodies in its subqueries.
    #[recursive::recursive]
    pub fn with_bodies(self: &ExprRef, replace: &dyn Fn(&SubqueryBody) -> SubqueryBody) -> ExprRef {
        self.replace(&mut |part| {
            let Self::Subquery(_) = &**part else { return None };
            match &*part.with_children(&mut |value| value.with_bodies(replace)) {
                Self::Subquery(Subquery { kind, body }) => {
                    Some(Self::subquery(kind.clone(), replace(body)))
                }
                _ => None,
            }
        })
    }

    /// Tells each IN whether it is negated, by NOT or `= false`, with only AND and OR between.
    #[recursive::recursive]
    pub fn with_negations_noted(self: &ExprRef, is_negated: bool) -> ExprRef {
        if let Self::Subquery(Subquery { kind: SubqueryKind::In { value, .. }, body }) = &**self {
            let value = value.with_negations_noted(false);
            return Self::subquery(SubqueryKind::In { value, is_negated }, body.clone());
        }
        let is_negated = match self.as_call() {
            Some(("and" | "or", _)) => is_negated,
            Some(("not", _)) => !is_negated,
            Some(("=", operands)) => {
                operands.iter().find_map(|operand| as_boolean(operand)) == Some(is_negated)
            }
            _ => false,
        };
        self.with_children(&mut |child| child.with_negations_noted(is_negated))
    }

    pub fn is_marked_outer(&self) -> bool {
        matches!(self.as_call(), Some((OUTER, _)))
    }

    #[recursive::recursive]
    pub fn without_outer_marks(self: &ExprRef) -> ExprRef {
        self.replace(&mut |part| match part.as_call()? {
            (OUTER, [value]) => Some(value.without_outer_marks()),
            _ => None,
        })
    }
}
