//! Computes ROLLUP, CUBE and GROUPING SETS from the finest groups.
//!
//! As resolved, they repeat each row for each grouping set, and blank the keys that the set leaves
//! out. This rule first aggregates by all the keys, so that only those groups are repeated and
//! merged.

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use foldhash::HashSet;
use indexmap::IndexSet;

use crate::error::Result;
use crate::functions::program::{Id, fresh_id, ids_in};
use crate::logical::{AggregateCall, Generate, Node, Op};
use crate::stack::with_room;

pub fn apply(node: &Arc<Node>) -> Result<Arc<Node>> {
    let node = with_room(|| node.map_inputs(apply))?;
    Ok(GroupingSets::at(&node).and_then(GroupingSets::over_finest_groups).unwrap_or(node))
}

type Computed<'a> = (&'a Id, &'a Expr);

/// An aggregate over the copies of some rows.
struct GroupingSets<'a> {
    rows: &'a Arc<Node>,
    count: Computed<'a>,
    copies: &'a Generate,
    /// The columns between the copying and the aggregate, from the bottom up.
    computed: Vec<Computed<'a>>,
    keys: &'a [Id],
    calls: &'a [AggregateCall],
}

impl<'a> GroupingSets<'a> {
    fn at(node: &'a Node) -> Option<Self> {
        let Node::Unary(Op::Aggregate { keys, calls }, input) = node else { return None };
        let (mut below, mut computed) = (input, Vec::new());
        while let Node::Unary(Op::Extend(id, value), input) = &**below {
            computed.push((id, value));
            below = input;
        }
        computed.reverse();
        let Node::Unary(Op::Generate(copies), counted) = &**below else { return None };
        let Node::Unary(Op::Extend(id, count), rows) = &**counted else { return None };
        let is_of_sets = copies.is_for_groups && keys.contains(&copies.position);
        (is_of_sets && *id == copies.items).then_some(Self {
            rows,
            count: (id, count),
            copies,
            computed,
            keys,
            calls,
        })
    }

    fn over_finest_groups(self) -> Option<Arc<Node>> {
        let mut varying = HashSet::from_iter([self.copies.position.clone()]);
        let (mut of_rows, mut of_copies, mut read) = (Vec::new(), Vec::new(), Vec::new());
        for (id, value) in self.computed {
            let ids = ids_in(value);
            if ids.iter().any(|id| varying.contains(id)) {
                varying.insert(id.clone());
                read.extend(ids);
                of_copies.push((id, value));
            } else {
                of_rows.push((id, value));
            }
        }
        let finest_keys = read.iter().chain(self.keys).filter(|id| !varying.contains(*id));
        let finest_keys: IndexSet<_> = finest_keys.cloned().collect();
        let can_merge =
            |call: &AggregateCall| call.kind.ignores_order() && !varying.contains(&call.input);
        // Without keys, no rows would make a group.
        if finest_keys.is_empty() || !self.calls.iter().all(can_merge) {
            return None;
        }
        let in_two = |call: &AggregateCall| {
            let partial = AggregateCall { id: fresh_id(), ..call.clone() };
            let (kind, input) = (call.kind.merging(), partial.id.clone());
            (partial, AggregateCall { kind, input, ..call.clone() })
        };
        let (partials, merges) = self.calls.iter().map(in_two).unzip();
        let extend = |(id, value): Computed| Op::Extend(id.clone(), value.clone());
        let ops = (of_rows.into_iter().map(extend))
            .chain([
                Op::Aggregate { keys: finest_keys.into_iter().collect(), calls: partials },
                extend(self.count),
                Op::Generate(self.copies.clone()),
            ])
            .chain(of_copies.into_iter().map(extend))
            .chain([Op::Aggregate { keys: self.keys.to_vec(), calls: merges }]);
        Some(ops.fold(self.rows.clone(), Node::then))
    }
}
