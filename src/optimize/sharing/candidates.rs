//! The subplans that a resolved plan repeats, and that may be worth computing once.

use std::sync::Arc;

use datafusion::common::tree_node::TreeNode;

use super::choice::Work;
use crate::error::Result;
use crate::functions::python::as_python_call;
use crate::logical::{Node, Op, Reason, Subplan, Tag};
use crate::optimize::canonical::{Example, Form, Forms, Sameness};
use crate::optimize::instances::Substitutes;

/// A subplan is never copied if that would make it this many times its size as it was written,
/// which is what a loop that uses each round twice soon comes to.
const MOST_GROWTH: usize = 8;

/// What a form does, with all that lies below it.
#[derive(Clone, Copy, Default)]
struct Facts {
    work: Work,
    /// Its nodes, with a copy for each use of one.
    expanded_size: usize,
    /// Whether it calls a nondeterministic UDF, which Spark calls again for each use.
    varies: bool,
    /// Whether it numbers rows, or draws for them, in an order that two copies may not agree on.
    depends_on_order: bool,
}

fn calls_varying_udf(op: &Op) -> bool {
    let varies = |part: &_| Ok(as_python_call(part).is_some_and(|(udf, _)| !udf.is_deterministic));
    op.expr().is_some_and(|expr| expr.exists(varies).unwrap_or(true))
}

impl Facts {
    fn new(node: &Node, inputs: &[Self]) -> Self {
        let work = Work::of(node, &Vec::from_iter(inputs.iter().map(|input| input.work)));
        let draws = matches!(node, Node::Unary(Op::Series { .. }, _)) && work != Work::Light;
        Self {
            work,
            expanded_size: inputs.iter().fold(1, |sum, it| sum.saturating_add(it.expanded_size)),
            varies: inputs.iter().any(|input| input.varies)
                || matches!(node, Node::Unary(op, _) if calls_varying_udf(op)),
            depends_on_order: draws || inputs.iter().any(|input| input.depends_on_order),
        }
    }
}

/// Adds the candidates to what the caches serve. Without `saves_work`, they are only the CTEs whose
/// uses must agree.
pub fn add_candidates(
    plans: &[&Arc<Node>],
    saves_work: bool,
    substitutes: &mut Substitutes,
) -> Result<()> {
    let has_branches =
        |plan: &Arc<Node>| plan.distinct_nodes().iter().any(|node| node.inputs().len() > 1);
    // A cache's plan equals a part of the query's, which is the last.
    if !plans.last().is_some_and(|plan| has_branches(plan)) {
        return Ok(());
    }
    let mut forms = Forms::new(Sameness::Rows);
    for plan in plans {
        forms.add(plan)?;
    }
    let (mut facts, mut reasons) = (Vec::<Facts>::new(), Vec::new());
    for Example { node, inputs, is_correlated } in &forms.examples {
        let own = Facts::new(node, &Vec::from_iter(inputs.iter().map(|input| facts[*input])));
        // As in Spark, all the uses of a CTE see the same values.
        let must_agree =
            own.varies && !is_correlated && matches!(**node, Node::Unary(Op::Tag(Tag::Cte), _));
        reasons.push(must_agree.then_some(Reason::Required));
        facts.push(if must_agree || substitutes.has(node) { Facts::default() } else { own });
    }
    if saves_work {
        choose_repeated(&forms.examples, &facts, &mut reasons);
    }
    let subplan = |(example, reason): (&Example, Option<Reason>)| {
        reason.map(|reason| Subplan::new(example.node.clone(), example.node.columns(), reason))
    };
    let subplans: Vec<_> = forms.examples.iter().zip(reasons).map(subplan).collect();
    for (node, form) in forms.nodes() {
        if let Some(subplan) = &subplans[*form] {
            substitutes.add(node, subplan.clone(), forms.counterparts(node, &subplan.columns));
        }
    }
    Ok(())
}

/// How the plan above uses a form.
#[derive(Clone, Copy, Default)]
struct Uses {
    count: usize,
    /// Whether it lies in a larger subplan, of which each reader may yet get a copy.
    may_be_copied: bool,
}

fn choose_repeated(examples: &[Example], facts: &[Facts], reasons: &mut [Option<Reason>]) {
    let mut uses = vec![Uses::default(); examples.len()];
    for (form, example) in examples.iter().enumerate().rev() {
        let Uses { count, may_be_copied } = uses[form];
        // Each reader computes the last columns for itself, and so only for its own rows.
        let is_last_columns =
            matches!(*example.node, Node::Unary(Op::Extend(..) | Op::Tag(_) | Op::Cache(..), _));
        let aggregates = matches!(*example.node, Node::Unary(Op::Aggregate { .. }, _));
        if !is_last_columns && (count > 1 || (may_be_copied && aggregates)) {
            reasons[form] = reason_to_share(form, example, facts[form]);
        }
        for input in &example.inputs {
            uses[*input].count += if is_last_columns { count.clamp(1, 2) } else { 1 };
            uses[*input].may_be_copied |= (may_be_copied || count > 1) && !aggregates;
        }
    }
}

fn reason_to_share(form: Form, example: &Example, facts: Facts) -> Option<Reason> {
    // Such as the first two tables of several FROM clauses, whose conditions are yet to come.
    let is_bare_product = matches!(&*example.node, Node::Join(join) if join.condition.is_none());
    match facts {
        _ if example.is_correlated => None,
        // It has no more distinct nodes than there are forms up to its own.
        _ if facts.expanded_size > MOST_GROWTH * (form + 1) => Some(Reason::Required),
        Facts { varies: true, .. } | Facts { work: Work::Light, .. } => None,
        Facts { depends_on_order: true, .. } => Some(Reason::Required),
        _ => (!is_bare_product).then_some(Reason::Repeated),
    }
}
