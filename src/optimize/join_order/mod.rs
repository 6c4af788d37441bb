//! Chooses the order of inner joins, and the side of each that is built into a hash table.
//!
//! Inner joins that feed one another are a [`region`]. Its inputs and conditions make a [`graph`],
//! in which [`search`] finds the cheapest tree.

mod graph;
mod region;
mod search;

use std::sync::Arc;

use super::estimates::{Estimator, Size};
use crate::error::Result;
use crate::logical::{JoinKind, Node};
use crate::stack::with_room;
use graph::Graph;
use region::Region;
use search::Search;

/// Joins that cost less, in rows handled, run as written, and so keep their left side's order.
const NEGLIGIBLE_COST: f64 = 20_000.0;
/// How many times cheaper another order must look, with the inputs' sizes and without.
const LEAST_GAIN: f64 = 1.1;
const LEAST_BLIND_GAIN: f64 = 100.0;

pub fn apply(plan: &Arc<Node>, estimator: &mut Estimator) -> Result<Arc<Node>> {
    Ok(ordered(plan, estimator)?.0)
}

fn ordered(node: &Arc<Node>, estimator: &mut Estimator) -> Result<(Arc<Node>, Size)> {
    with_room(|| {
        if matches!(&**node, Node::Join(join) if join.kind == JoinKind::Inner) {
            return ordered_region(&Region::new(node), estimator);
        }
        let mut sizes = Vec::new();
        let node = node.map_inputs(|input| {
            let (input, size) = ordered(input, estimator)?;
            sizes.push(size);
            Ok(input)
        })?;
        let size = estimator.size(&node, &sizes);
        Ok((node, size))
    })
}

fn ordered_region(region: &Region, estimator: &mut Estimator) -> Result<(Arc<Node>, Size)> {
    let inputs = region.inputs.iter().map(|input| ordered(input.node, estimator));
    let (inputs, sizes): (Vec<_>, Vec<_>) = inputs.collect::<Result<_>>()?;
    let is_known = sizes.iter().all(|size| size.is_known);
    let graph = Graph::new(region, &sizes, estimator);
    let mut search = Search::new(&graph);
    let mut written = search.as_written(&region.written);
    if written.cost > NEGLIGIBLE_COST {
        let best = search.cheapest();
        // Again, by the sizes that the search has settled on.
        written = search.as_written(&region.written);
        let least_gain = if is_known { LEAST_GAIN } else { LEAST_BLIND_GAIN };
        // Either order has to give the result's rows.
        if (best.cost - best.rows) * least_gain < written.cost - written.rows {
            return Ok((
                region.rebuilt(&best, &graph, &inputs),
                Size { rows: best.rows, is_known },
            ));
        }
    }
    Ok((region.written.with_inputs(&inputs), Size { rows: written.rows, is_known }))
}
