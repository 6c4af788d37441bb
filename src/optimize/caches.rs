//! Finds the subplans that a cache serves: those that equal a cached plan, whenever they were
//! defined, and those that keep their own rows, as a checkpoint does.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

use super::canonical::{Forms, Kind, Sameness};
use super::instances::Substitutes;
use crate::error::Result;
use crate::functions::program::Id;
use crate::io::Source;
use crate::logical::{Node, Op, Reason, Subplan, address};

/// A plan that a session was asked to cache, with the place for its rows.
#[derive(Clone)]
pub struct CachedPlan {
    subplan: Arc<Subplan>,
    outline: u64,
}

/// For each subplan, inputs first, a hash of just its sources and of how its steps branch. Equal
/// plans have the same, so a query is compared with few of a session's caches.
fn outlines(plan: &Arc<Node>) -> Vec<u64> {
    let (hasher, mut known) = (FixedState::default(), HashMap::<usize, u64>::default());
    let outline = |node: &Arc<Node>| {
        let inputs: Vec<_> = node.inputs().into_iter().map(|it| known[&address(it)]).collect();
        let outline = match inputs.is_empty() {
            true => hasher.hash_one(Kind::of_leaf(node, Sameness::Request)),
            false => hasher.hash_one(inputs),
        };
        known.insert(address(node), outline);
        outline
    };
    plan.distinct_nodes().into_iter().map(outline).collect()
}

impl CachedPlan {
    /// One without rows.
    pub fn new(plan: Arc<Node>, columns: Vec<Id>) -> Self {
        let outline = outlines(&plan).pop().unwrap_or_default();
        Self { subplan: Subplan::new(plan, columns, Reason::Cached), outline }
    }

    /// Whether it has the same sources, and as many steps over them.
    pub fn looks_like(&self, other: &Self) -> bool {
        self.outline == other.outline
    }

    /// Whether it gives the same columns of an equal plan, in the same order.
    pub fn is_same(&self, other: &Self) -> Result<bool> {
        if !self.looks_like(other) {
            return Ok(false);
        }
        let (mut forms, [a, b]) = (Forms::new(Sameness::Request), [&self.subplan, &other.subplan]);
        let is_equal = forms.add(&a.plan)? == forms.add(&b.plan)?;
        let names = |ids: &[Id]| Vec::from_iter(ids.iter().map(|id| forms.name(id).cloned()));
        Ok(is_equal && names(&a.columns) == names(&b.columns))
    }

    /// Whether the other's plan is a part of its own, or all of it.
    pub fn contains(&self, other: &Self) -> Result<bool> {
        if !outlines(&self.subplan.plan).contains(&other.outline) {
            return Ok(false);
        }
        let mut forms = Forms::new(Sameness::Request);
        Ok(forms.add(&self.subplan.plan)? >= forms.add(&other.subplan.plan)?)
    }
}

pub fn substitutes(plan: &Arc<Node>, caches: &[CachedPlan]) -> Result<Substitutes> {
    let mut substitutes = Substitutes::default();
    for node in plan.distinct_nodes() {
        if let Node::Unary(Op::Cache(cache, ids), _) = &**node
            && cache.is_wanted()
        {
            let (plan, columns) = (node.clone(), ids.clone());
            let subplan = Subplan { plan, columns, rows: cache.slot(), reason: Reason::Cached };
            let unchanged = ids.iter().map(|id| (id.clone(), id.clone())).collect();
            substitutes.add(node, Arc::new(subplan), unchanged);
        }
    }
    if !caches.is_empty() {
        add_equal_subplans(plan, caches, &mut substitutes)?;
    }
    Ok(substitutes)
}

fn add_equal_subplans(
    plan: &Arc<Node>,
    caches: &[CachedPlan],
    substitutes: &mut Substitutes,
) -> Result<()> {
    let present: HashSet<_> = outlines(plan).into_iter().collect();
    let alike: Vec<_> = caches.iter().filter(|cache| present.contains(&cache.outline)).collect();
    if alike.is_empty() {
        return Ok(());
    }
    let (mut forms, mut cached) = (Forms::new(Sameness::Request), HashMap::<_, Vec<_>>::default());
    let whole = forms.add(plan)?;
    for CachedPlan { subplan, .. } in alike {
        cached.entry(forms.add(&subplan.plan)?).or_default().push(subplan);
    }
    // The caches' own nodes are among these, so one cache is filled from another.
    for (node, form) in forms.nodes().filter(|(_, form)| *form <= whole) {
        for &subplan in cached.get(form).into_iter().flatten() {
            substitutes.add(node, subplan.clone(), forms.counterparts(node, &subplan.columns));
        }
    }
    Ok(())
}

/// The sources of these plans whose schema may yet change.
pub fn unsettled_sources(caches: &[Arc<Subplan>]) -> Vec<Arc<dyn Source>> {
    let (mut open, mut seen) =
        (Vec::from_iter(caches.iter().map(|it| &it.plan)), HashSet::default());
    let mut sources = Vec::new();
    while let Some(node) = open.pop() {
        match &**node {
            Node::Scan { source, .. } if !source.has_fixed_schema() => sources.push(source.clone()),
            _ => open.extend(node.inputs().into_iter().filter(|it| seen.insert(address(it)))),
        }
    }
    sources
}
