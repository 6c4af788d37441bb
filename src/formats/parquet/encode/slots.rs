//! From a nested column to its leaves, with Dremel's repetition and definition levels.

use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType as Arrow;

use crate::error::Result;
use crate::plan::is_variant;
use crate::values::arrays::span;

/// What some rows have at one node of their column's type. A slot holds a value of that node, or
/// stands for a null or an empty list further up.
#[derive(Clone)]
pub struct Slots {
    /// For each slot, the depth of the list that it continues. Empty outside lists.
    pub repetitions: Vec<u16>,
    /// For each slot, how many of the nodes down to this one are present.
    pub definitions: Vec<u16>,
    /// For each slot that holds a value, its position in the node's array.
    pub positions: Vec<u32>,
    /// The levels of this node.
    depth: u16,
    present: u16,
}

type Visit<'a> = &'a mut dyn FnMut(&dyn Array, &Slots) -> Result<()>;

impl Slots {
    pub fn of_rows(rows: usize) -> Self {
        let (definitions, positions) = (vec![0; rows], (0..rows as u32).collect());
        Self { repetitions: Vec::new(), definitions, positions, depth: 0, present: 0 }
    }

    #[recursive::recursive]
    pub fn for_each_leaf(
        mut self,
        array: &dyn Array,
        is_optional: bool,
        visit: Visit,
    ) -> Result<()> {
        if is_optional {
            self.leave_out_nulls(array);
        }
        match array.data_type() {
            Arrow::Struct(_) => {
                let are_optional = !is_variant(array.data_type());
                for member in array.as_struct().columns() {
                    self.clone().for_each_leaf(member, are_optional, visit)?;
                }
                Ok(())
            }
            Arrow::List(_) => {
                let lists = array.as_list::<i32>();
                self.items(lists.value_offsets()).for_each_leaf(lists.values(), true, visit)
            }
            Arrow::Map(..) => {
                let (maps, entries) = (array.as_map(), self.items(array.as_map().value_offsets()));
                entries.clone().for_each_leaf(maps.keys(), false, visit)?;
                entries.for_each_leaf(maps.values(), true, visit)
            }
            _ => visit(array, &self),
        }
    }

    fn leave_out_nulls(&mut self, array: &dyn Array) {
        let above = self.present;
        self.present += 1;
        let Some(nulls) = array.logical_nulls().filter(|nulls| nulls.null_count() > 0) else {
            return self.definitions.iter_mut().for_each(|it| *it += u16::from(*it == above));
        };
        let (positions, mut seen, mut kept) = (&mut self.positions[..], 0, 0);
        for definition in self.definitions.iter_mut().filter(|it| **it == above) {
            let is_valid = nulls.is_valid(positions[seen] as usize);
            positions[kept] = positions[seen];
            *definition += u16::from(is_valid);
            (seen, kept) = (seen + 1, kept + usize::from(is_valid));
        }
        self.positions.truncate(kept);
    }

    /// Those of the items of these lists.
    fn items(&self, offsets: &[i32]) -> Self {
        let (depth, present) = (self.depth + 1, self.present + 1);
        let lists = || self.positions.iter().map(|at| span(offsets, *at as usize));
        let further: usize = lists().map(|items| items.len().saturating_sub(1)).sum();
        let mut repetitions = vec![depth; self.definitions.len() + further];
        let mut definitions = vec![present; repetitions.len()];
        let (mut lengths, mut next) = (lists().map(|items| items.len()), 0);
        for (slot, definition) in self.definitions.iter().enumerate() {
            let length = if *definition == self.present { lengths.next().unwrap_or(0) } else { 0 };
            repetitions[next] = self.repetitions.get(slot).copied().unwrap_or(0);
            definitions[next] = definition + u16::from(length > 0);
            next += length.max(1);
        }
        let count: usize = lists().map(|items| items.len()).sum();
        let positions = match lists().next().zip(lists().next_back()) {
            Some((first, last)) if last.end - first.start == count => {
                (first.start as u32..last.end as u32).collect()
            }
            _ => lists().flatten().map(|at| at as u32).collect(),
        };
        Self { repetitions, definitions, positions, depth, present }
    }
}
