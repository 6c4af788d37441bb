//! Chooses the order of joins, and puts the side of an inner join that looks smaller on the right.
//!
//! Joins that feed one another are a [`region`]. Its inputs and conditions make a [`graph`], in
//! which [`search`] finds the cheapest tree.

mod classes;
mod graph;
mod region;
mod search;
mod tree;

use std::sync::Arc;

use super::estimates::{Estimator, Size};
use crate::error::Result;
use crate::logical::{Join, Node};
use crate::stack::with_room;
use graph::Graph;
use region::Region;
use search::Search;

/// A bit for each of a region's inputs.
type InputSet = u128;

/// Joins that cost less, in rows handled, run as written, and so keep their left side's order.
const NEGLIGIBLE_COST: f64 = 20_000.0;
/// How many times cheaper another order must look, with the inputs' sizes and without.
const LEAST_GAIN: f64 = 1.01;
const LEAST_BLIND_GAIN: f64 = 100.0;

fn is_within(inputs: InputSet, others: InputSet) -> bool {
    inputs & !others == 0
}

/// The plan in its best order, with its size.
pub fn apply(node: &Arc<Node>, estimator: &mut Estimator) -> Result<(Arc<Node>, Size)> {
    with_room(|| {
        if let Some(region) = Region::at(node)? {
            return ordered_region(&region, estimator);
        }
        let mut sizes = Vec::new();
        let node = node.map_inputs(|input| {
            let (input, size) = apply(input, estimator)?;
            sizes.push(size);
            Ok(input)
        })?;
        let size = estimator.size(&node, &sizes);
        Ok(match (&*node, &sizes[..]) {
            (Node::Join(join), [left, right]) if size.is_known => {
                let estimated_rows = Some([left.rows as usize, right.rows as usize]);
                (Arc::new(Node::Join(Join { estimated_rows, ..join.clone() })), size)
            }
            _ => (node, size),
        })
    })
}

fn ordered_region(region: &Region, estimator: &mut Estimator) -> Result<(Arc<Node>, Size)> {
    let inputs = region.inputs.iter().map(|input| apply(input.node, estimator));
    let (inputs, sizes): (Vec<_>, Vec<_>) = inputs.collect::<Result<_>>()?;
    let graph = Graph::new(region, &sizes, estimator);
    // The estimator has yet to meet the columns that are computed between the joins.
    for node in &region.computed {
        estimator.size(node, &[]);
    }
    let mut search = Search::new(&graph, &sizes);
    let mut written = search.as_written(&region.written);
    if written.cost > NEGLIGIBLE_COST {
        let best = search.cheapest()?;
        // Again, by the sizes that the search has settled on.
        written = search.as_written(&region.written);
        let least_gain = if best.is_known { LEAST_GAIN } else { LEAST_BLIND_GAIN };
        // Either order has to give the result's rows.
        if (best.cost - best.rows) * least_gain < written.cost - written.rows {
            return Ok((region.rebuilt(&best, &graph, &inputs), best.size()));
        }
    }
    Ok((region.written.with_inputs(&written, &inputs), written.size()))
}
