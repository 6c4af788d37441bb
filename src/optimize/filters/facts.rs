//! What the filters below each join have established about its columns. With those above it, that
//! is what can be inferred across its keys.

use std::rc::Rc;

use datafusion::logical_expr::Expr;
use datafusion::logical_expr::utils::split_conjunction;
use foldhash::HashMap;

use crate::error::Result;
use crate::functions::program::{Id, ids_in, reference, substitute};
use crate::logical::{Join, JoinKind, Node, Op};
use crate::optimize::expressions::{as_equality, can_fail};
use crate::stack::with_room;

/// Only the latest are kept, so that a long plan takes time in proportion to its length.
const MAX_FACTS: usize = 64;

/// A test of one column that cannot fail. Each value passes it or is null, as an outer join may
/// have made it.
#[derive(Clone)]
pub struct Fact {
    pub column: Id,
    pub test: Rc<Expr>,
}

/// By the join's address.
#[derive(Default)]
pub struct Facts(HashMap<usize, Vec<Fact>>);

impl Facts {
    pub fn of(plan: &Node) -> Result<Self> {
        let mut facts = Self::default();
        facts.gather(plan, false)?;
        Ok(facts)
    }

    pub fn below(&self, join: &Join) -> &[Fact] {
        self.0.get(&std::ptr::from_ref(join).addr()).map_or(&[], Vec::as_slice)
    }

    /// Those that hold of a node's rows, if a join above it `is_asking`.
    fn gather(&mut self, node: &Node, is_asking: bool) -> Result<Vec<Fact>> {
        with_room(|| {
            let mut facts = Vec::new();
            match node {
                Node::Join(join) => {
                    facts = self.gather(&join.left, true)?;
                    facts.extend(self.gather(&join.right, true)?);
                    self.0.insert(std::ptr::from_ref(join).addr(), facts.clone());
                    if let (JoinKind::Inner | JoinKind::Semi, Some(on)) =
                        (&join.kind, &join.condition)
                    {
                        learn(on, &mut facts)?;
                    }
                }
                Node::Unary(op, input) if is_asking && keeps_facts(op) => {
                    facts = self.gather(input, true)?;
                    match op {
                        Op::Filter(condition) => learn(condition, &mut facts)?,
                        Op::Extend(id, Expr::Column(from)) => copy(&from.name, id, &mut facts)?,
                        _ => {}
                    }
                }
                _ => {
                    for input in node.inputs() {
                        self.gather(input, false)?;
                    }
                }
            }
            facts.drain(..facts.len().saturating_sub(MAX_FACTS));
            Ok(facts)
        })
    }
}

/// Whether an id means the same column above an operator as below it.
fn keeps_facts(op: &Op) -> bool {
    use Op::*;
    op.expr().is_some()
        || matches!(op, Aggregate { .. } | Window { .. } | Sort { .. } | Slice { .. })
        || matches!(op, Series { .. } | Generate(_) | Repartition { .. } | Coalesce(_))
}

fn learn(condition: &Expr, facts: &mut Vec<Fact>) -> Result<()> {
    let parts = split_conjunction(condition);
    for part in parts.iter().filter(|part| is_worth_inferring(part) && !can_fail(part)) {
        if let [column] = &ids_in(part)[..] {
            facts.push(Fact { column: column.clone(), test: Rc::new((*part).clone()) });
        }
    }
    for part in parts {
        if let Some((Expr::Column(a), Expr::Column(b), false)) = as_equality(part) {
            copy(&a.name, &b.name, facts)?;
            copy(&b.name, &a.name, facts)?;
        }
    }
    Ok(())
}

/// A join skips null keys by itself.
pub fn is_worth_inferring(test: &Expr) -> bool {
    !matches!(test, Expr::IsNotNull(_))
}

fn copy(from: &str, to: &str, facts: &mut Vec<Fact>) -> Result<()> {
    for at in 0..facts.len() {
        if *facts[at].column == *from {
            let test = substitute(Expr::clone(&facts[at].test), |_| Some(reference(to)))?;
            if !facts.iter().any(|known| *known.column == *to && *known.test == test) {
                facts.push(Fact { column: to.into(), test: Rc::new(test) });
            }
        }
    }
    Ok(())
}
