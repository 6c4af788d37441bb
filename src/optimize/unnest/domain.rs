//! Runs a subquery once for its domain: the distinct values that its parameters have.
//!
//! The domain is joined in below the lowest step that names a parameter. From there up, every step
//! takes the domain's columns as further keys, and so does the join with the outer rows.

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use datafusion::logical_expr::utils::conjunction;
use indexmap::IndexSet;

use super::limits::Limit;
use super::parts::{alike, bind, bind_op, names_parameter, when};
use super::totals::Totals;
use crate::error::{Class, Result};
use crate::functions::program::{Id, fresh_id, reference};
use crate::logical::{Join, JoinKind, Node, Op, Reason, Subplan};
use crate::stack::with_room;

pub fn unnest(join: Join) -> Result<Arc<Node>> {
    // The outer rows are read for the domain too, and must be the same both times.
    let of_left: IndexSet<_> = join.left.columns().into_iter().collect();
    let outer = Subplan::new(join.left.clone(), of_left.into_iter().collect(), Reason::Required);
    let left = outer.reader(outer.columns.iter().map(|id| (id.clone(), id.clone())).collect());
    let Keyed { plan, keys } = read_anew(&outer, &join.parameters);
    let distinct = plan.then(Op::Aggregate { keys: keys.clone(), calls: Vec::new() });
    let domain = Domain(Subplan::new(distinct, keys, Reason::Repeated));
    let right = domain.keyed(domain.push(&join.right)?, &join.right)?;
    let condition =
        conjunction(same_keys(&join.parameters, &right.keys).chain(join.condition.clone()));
    let columns = join.right_columns().cloned().chain(right.keys).collect();
    Ok(Join::with_own_ids(join.kind.clone(), left, right.plan, columns, condition))
}

fn same_keys<'a>(ours: &'a [Id], theirs: &'a [Id]) -> impl Iterator<Item = Expr> + 'a {
    ours.iter().zip(theirs).map(|(ours, theirs)| alike(reference(ours), reference(theirs)))
}

/// Some of a subplan's columns, under ids of their own.
fn read_anew(subplan: &Arc<Subplan>, columns: &[Id]) -> Keyed {
    let keys: Vec<_> = columns.iter().map(|_| fresh_id()).collect();
    Keyed { plan: subplan.reader(keys.iter().cloned().zip(columns.to_vec()).collect()), keys }
}

struct Domain(Arc<Subplan>);

/// The rows of a part of the subquery for all the values of the domain, which are in `keys`.
struct Keyed {
    plan: Arc<Node>,
    keys: Vec<Id>,
}

impl Domain {
    fn rows(&self) -> Keyed {
        read_anew(&self.0, &self.0.columns)
    }

    /// What [`Self::push`] made of a node. If that was nothing, its rows repeat for each value.
    fn keyed(&self, pushed: Option<Keyed>, node: &Arc<Node>) -> Result<Keyed> {
        if let Some(keyed) = pushed {
            return Ok(keyed);
        }
        let (rows, Keyed { plan, keys }) = (super::unnest(node)?, self.rows());
        Ok(Keyed {
            plan: Join::with_own_ids(JoinKind::Inner, rows, plan, keys.clone(), None),
            keys,
        })
    }

    /// `None` if the node names no parameter.
    fn push(&self, node: &Arc<Node>) -> Result<Option<Keyed>> {
        with_room(|| match &**node {
            Node::Unary(Op::Slice { skip, take }, input) => {
                let limit = Limit::new(*skip, *take, input);
                let Some(Keyed { plan, keys }) = self.push(limit.input)? else { return Ok(None) };
                Ok(Some(Keyed { plan: limit.for_each(keys.clone(), plan), keys }))
            }
            Node::Unary(op, input) => match self.push(input)? {
                None if !op.expr().is_some_and(names_parameter) => Ok(None),
                pushed => self.operator(op, self.keyed(pushed, input)?).map(Some),
            },
            Node::Join(join) => self.join(join),
            Node::Union { ids, inputs } => self.union(ids, inputs),
            _ => Ok(None),
        })
    }

    fn operator(&self, op: &Op, Keyed { plan, keys }: Keyed) -> Result<Keyed> {
        let mut op = bind_op(op, &keys)?;
        match &mut op {
            Op::Aggregate { keys: own, calls } if own.is_empty() => {
                let all = self.rows();
                let on = conjunction(same_keys(&all.keys, &keys));
                let (mut plan, definitions) = Totals::new(plan, keys, calls)?.join(all.plan, on)?;
                for call in calls {
                    let value = definitions.expand(reference(&call.id))?;
                    plan = plan.then(Op::Extend(call.id.clone(), value));
                }
                return Ok(Keyed { plan, keys: all.keys });
            }
            Op::Aggregate { keys: own, .. } | Op::Window { partition: own, .. } => {
                own.extend(keys.iter().cloned());
            }
            Op::Extend(..)
            | Op::Filter(_)
            | Op::TentativeFilter(_)
            | Op::Series { .. }
            | Op::Generate(_)
            | Op::Sort { .. }
            | Op::Coalesce(_)
            | Op::Repartition { .. } => {}
            _ => {
                return Err(Class::Analysis.error(
                    "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.ACCESSING_OUTER_QUERY_COLUMN_IS_NOT_ALLOWED",
                    "A Python function over whole partitions or groups cannot follow a step that \
                     names a column of the outer query.",
                ));
            }
        }
        Ok(Keyed { plan: plan.then(op), keys })
    }

    fn join(&self, join: &Join) -> Result<Option<Keyed>> {
        let left = self.push(&join.left)?;
        let right = if join.parameters.is_empty() { self.push(&join.right)? } else { None };
        let condition = |keys: &[Id]| join.condition.clone().map(|it| bind(it, keys)).transpose();
        let columns = |keys: &[Id]| join.right_columns().chain(keys).cloned().collect();
        let (kind, is_correlated) = (join.kind.clone(), join.condition.iter().any(names_parameter));
        Ok(Some(match (left, right) {
            (None, None) if !is_correlated => return Ok(None),
            (left, None) if kind != JoinKind::Full => {
                let Keyed { plan: left, keys } = self.keyed(left, &join.left)?;
                let join = Join { left, condition: condition(&keys)?, ..join.clone() };
                Keyed { plan: super::unnest_join(join)?, keys }
            }
            (None, Some(Keyed { plan, keys })) if kind == JoinKind::Inner => {
                let (left, on) = (super::unnest(&join.left)?, condition(&keys)?);
                Keyed { plan: Join::with_own_ids(kind, left, plan, columns(&keys), on), keys }
            }
            (left, right) => {
                let (left, right) =
                    (self.keyed(left, &join.left)?, self.keyed(right, &join.right)?);
                let on =
                    conjunction(same_keys(&left.keys, &right.keys).chain(condition(&left.keys)?));
                let plan =
                    Join::with_own_ids(kind, left.plan, right.plan, columns(&right.keys), on);
                match join.kind {
                    JoinKind::Full => with_keys_of_either(plan, &left.keys, &right.keys),
                    _ => Keyed { plan, keys: left.keys },
                }
            }
        }))
    }

    fn union(&self, ids: &[Id], inputs: &[(Arc<Node>, Vec<Id>)]) -> Result<Option<Keyed>> {
        let pushed =
            inputs.iter().map(|(input, _)| self.push(input)).collect::<Result<Vec<_>>>()?;
        if pushed.iter().all(Option::is_none) {
            return Ok(None);
        }
        let mut keyed_inputs = Vec::new();
        for (pushed, (input, own_ids)) in pushed.into_iter().zip(inputs) {
            let Keyed { plan, keys } = self.keyed(pushed, input)?;
            keyed_inputs.push((plan, [&own_ids[..], &keys[..]].concat()));
        }
        let keys: Vec<_> = self.0.columns.iter().map(|_| fresh_id()).collect();
        let plan = Arc::new(Node::Union { ids: [ids, &keys[..]].concat(), inputs: keyed_inputs });
        Ok(Some(Keyed { plan, keys }))
    }
}

/// After a full join, a row has its keys on one side at least.
fn with_keys_of_either(mut plan: Arc<Node>, left: &[Id], right: &[Id]) -> Keyed {
    let keys: Vec<_> = left.iter().map(|_| fresh_id()).collect();
    for (key, (left, right)) in keys.iter().zip(left.iter().zip(right)) {
        let either = when(reference(left).is_null(), reference(right), Some(reference(left)));
        plan = plan.then(Op::Extend(key.clone(), either));
    }
    Keyed { plan, keys }
}
