//! Computes a subplan that is used twice once, where that is cheaper.
//!
//! The [`candidates`] start out as leaves, so the filters of each use gather above its leaf. From
//! the top of the plan down, a [`choice`] is then made for each candidate whose [`readers`] are all
//! known. Either every reader gets a copy with its own filters, or the subplan is kept once, with
//! the columns and the rows that any of them wants. Caches that are yet to be filled are always kept.

mod candidates;
mod choice;
mod readers;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

pub use candidates::add_candidates;

use super::instances::Instances;
use super::{Rule, RuleSet};
use crate::error::Result;
use crate::functions::program::Id;
use crate::io::Task;
use crate::logical::{Node, Reason, Shared, Subplan, address};
use crate::stack::with_room;
use choice::{Lineage, Work};
use readers::{AnyReader, Reader, readers_in};

/// With more readers, a copy for each costs more than their filters can save.
const MOST_COPIES: usize = 16;

/// A subplan that is computed once.
struct Kept {
    original: Arc<Subplan>,
    plan: Arc<Node>,
    /// Each column's id in `plan`, and in the original.
    columns: Vec<(Id, Id)>,
}

struct Sharing<'a> {
    instances: Instances,
    rules: &'a RuleSet,
    task: &'a Task,
    /// The readers of each subplan, by its height and its number. A subplan is higher than any
    /// that it reads, so the last one here gets no further reader.
    undecided: BTreeMap<(usize, usize), Vec<Reader>>,
    /// These two by address: of a subplan, and of a node.
    numbers: HashMap<usize, usize>,
    heights: HashMap<usize, usize>,
    /// What takes the place of a reader and its filters, by the address of the last of those.
    copies: HashMap<usize, Arc<Node>>,
    /// Each before those that it reads.
    kept: Vec<Kept>,
}

/// Moves the filters of an instance down, and decides on every subplan that it reads.
pub async fn apply(
    plan: &Arc<Node>,
    instances: Instances,
    rules: &RuleSet,
    task: &Task,
) -> Result<Arc<Node>> {
    let (undecided, numbers, heights, copies, kept) = Default::default();
    let mut sharing = Sharing { instances, rules, task, undecided, numbers, heights, copies, kept };
    let plan = rules.move_filters(plan)?;
    sharing.add_readers(&plan);
    while let Some((_, readers)) = sharing.undecided.pop_last() {
        sharing.decide(&readers).await?;
    }
    if sharing.numbers.is_empty() {
        return Ok(plan);
    }
    let mut finished = Finished::default();
    for Kept { original, plan, columns } in sharing.kept.iter().rev() {
        let subplan = Subplan {
            plan: sharing.assembled(plan, &finished)?,
            columns: columns.iter().map(|(id, _)| id.clone()).collect(),
            rows: original.rows.clone(),
            reason: original.reason,
        };
        let names = columns.iter().map(|(id, old)| (old.clone(), id.clone())).collect();
        finished.insert(original.address(), (Arc::new(subplan), names));
    }
    sharing.assembled(&plan, &finished)
}

/// By the original's address: the optimized subplan, and its id for each of the original's columns.
type Finished = HashMap<usize, (Arc<Subplan>, HashMap<Id, Id>)>;

impl Sharing<'_> {
    fn add_readers(&mut self, plan: &Arc<Node>) {
        for reader in readers_in(plan) {
            let (subplan, next) = (&reader.shared.subplan, self.numbers.len());
            let number = *self.numbers.entry(subplan.address()).or_insert(next);
            let height = self.height(&subplan.plan);
            self.undecided.entry((height, number)).or_default().push(reader);
        }
    }

    fn height(&mut self, node: &Arc<Node>) -> usize {
        if let Some(height) = self.heights.get(&address(node)) {
            return *height;
        }
        let below = match &**node {
            Node::Shared(shared) => vec![&shared.subplan.plan],
            _ => node.inputs(),
        };
        let highest = with_room(|| below.into_iter().map(|input| self.height(input)).max());
        *self.heights.entry(address(node)).or_insert(highest.map_or(0, |height| height + 1))
    }

    async fn decide(&mut self, readers: &[Reader]) -> Result<()> {
        let original = readers[0].shared.subplan.clone();
        let kept = match (original.reason, readers) {
            (Reason::Cached, _) => Some(self.whole(original)?),
            (_, [_]) => None,
            _ => self.for_readers(original, readers).await?,
        };
        if let Some(kept) = kept {
            self.add_readers(&kept.plan);
            self.kept.push(kept);
            return Ok(());
        }
        for Reader { shared, filters, top, .. } in readers {
            let copy = self.instances.of_subplan(&shared.subplan, &shared.columns)?;
            let copy = filters.iter().cloned().fold(copy, Node::then);
            let copy = self.rules.move_filters(&copy)?;
            self.add_readers(&copy);
            self.copies.insert(address(top), copy);
        }
        Ok(())
    }

    /// Later actions find a cache's columns by their ids, so those stay.
    fn whole(&mut self, original: Arc<Subplan>) -> Result<Kept> {
        let columns = IndexSet::<&Id>::from_iter(&original.columns);
        let columns: Vec<_> = columns.into_iter().map(|id| (id.clone(), id.clone())).collect();
        let plan = self.instances.of_subplan(&original, &columns)?;
        Ok(Kept { plan: self.rules.move_filters(&plan)?, original, columns })
    }

    /// The subplan as all its readers together need it. `None` if they are better off with copies.
    async fn for_readers(
        &mut self,
        original: Arc<Subplan>,
        readers: &[Reader],
    ) -> Result<Option<Kept>> {
        let wanted = readers.iter().flat_map(|reader| &reader.shared.columns).map(|(_, id)| id);
        let mut wanted: HashSet<_> = wanted.collect();
        let columns = original.columns.iter().filter(|id| wanted.remove(*id));
        let columns: Vec<_> =
            columns.map(|id| (self.instances.unused_id(id), id.clone())).collect();
        let names = columns.iter().map(|(id, old)| (old.clone(), id.clone())).collect();
        let demands = readers.iter().map(|it| it.demand(&names)).collect::<Result<Vec<_>>>()?;
        let plan = self.instances.of_subplan(&original, &columns)?;
        let lineage = Lineage::new(&plan);
        let any = AnyReader::new(&demands, |condition| lineage.is_early(condition));
        let is_optional = original.reason == Reason::Repeated;
        let is_weighed = is_optional && readers.len() <= MOST_COPIES;
        let is_allowed = self.rules.has(Rule::Sharing) && lineage.loses_no_guard(&demands, &any);
        let saves_work = lineage.work != Work::Light && lineage.loses_no_filter(&demands);
        if (is_optional && !is_allowed) || (is_weighed && !saves_work) {
            return Ok(None);
        }
        let plan = any.filters().fold(plan, Node::then);
        let plan = self.rules.move_filters(&plan)?;
        let is_too_large = is_weighed
            && lineage.work == Work::Joins
            && !choice::is_worth_storing(&plan, columns.len(), self.task).await?;
        Ok((!is_too_large).then_some(Kept { original, plan, columns }))
    }

    /// The plan with its copies in place, and with readers of the finished subplans.
    fn assembled(&self, node: &Arc<Node>, finished: &Finished) -> Result<Arc<Node>> {
        with_room(|| match (self.copies.get(&address(node)), &**node) {
            (Some(copy), _) => self.assembled(copy, finished),
            (_, Node::Shared(Shared { subplan, columns })) => {
                let (subplan, names) = &finished[&subplan.address()];
                let columns = columns.iter().map(|(id, old)| (id.clone(), names[old].clone()));
                Ok(subplan.reader(columns.collect()))
            }
            _ => node.map_inputs(|input| self.assembled(input, finished)),
        })
    }
}
