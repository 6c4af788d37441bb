//! A run of computed columns and filters, as one operator.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::FilterBuilder;
use arrow::datatypes::{Schema, SchemaRef};
use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt};

use super::batches::{BATCH_ROWS, columns_of, rows_for_width, schema_of, slices_of};
use super::{Operator, Plan, batch_of};
use crate::error::{Error, Result};
use crate::functions::program::{Id, Program};
use crate::io::Batches;
use crate::logical::Op;

/// Columns sit in numbered slots: first the input's, and then each computed one.
pub(super) struct Compute {
    instructions: Vec<Instruction>,
    outputs: Vec<usize>,
    schema: SchemaRef,
}

struct Instruction {
    program: Program,
    is_filter: bool,
    is_tentative: bool,
    /// The slots that nothing reads afterwards.
    frees: Vec<usize>,
}

impl Compute {
    pub fn new(input: &Schema, ops: &[Op], keep: &[(Id, Id)]) -> Result<Self> {
        let numbered = columns_of(input).enumerate();
        let mut slots: HashMap<_, _> =
            numbered.map(|(slot, (id, kind))| (id, (slot, kind))).collect();
        let mut last_use = vec![0; input.fields().len()];
        let mut instructions = Vec::new();
        for (index, op) in ops.iter().enumerate() {
            let (id, expr) = match op {
                Op::Extend(id, expr) => (Some(id), expr),
                Op::Filter(expr) | Op::TentativeFilter(expr) => (None, expr),
                _ => return Err(Error::internal("an operator among expressions")),
            };
            let program = Program::new(expr, |id| slots.get(id).cloned())?;
            program.positions.iter().for_each(|slot| last_use[*slot] = index);
            if let Some(id) = id {
                slots.insert(id, (last_use.len(), program.data_type()?));
                last_use.push(index);
            }
            let (is_filter, is_tentative) = (id.is_none(), matches!(op, Op::TentativeFilter(_)));
            instructions.push(Instruction { program, is_filter, is_tentative, frees: Vec::new() });
        }
        let (mut outputs, mut columns) = (Vec::new(), Vec::new());
        for (id, from) in keep {
            let (slot, kind) =
                slots.get(&**from).ok_or_else(|| Error::internal("a lost column"))?;
            last_use[*slot] = usize::MAX;
            outputs.push(*slot);
            columns.push((&**id, kind.clone()));
        }
        for (slot, index) in last_use.into_iter().enumerate() {
            instructions.get_mut(index).into_iter().for_each(|last| last.frees.push(slot));
        }
        Ok(Self { instructions, outputs, schema: schema_of(columns) })
    }

    pub fn changes(&self, input: &Schema) -> bool {
        !self.instructions.is_empty()
            || *self.schema != *input
            || !self.outputs.iter().copied().eq(0..self.outputs.len())
    }

    /// `None` if no row is left.
    fn run(&self, batch: &RecordBatch) -> Result<Option<RecordBatch>> {
        let columns = batch.columns().iter().cloned().map(Some).collect();
        let mut slots = Slots { columns, rows: batch.num_rows(), selected: None };
        for Instruction { program, is_filter, is_tentative, frees } in &self.instructions {
            if *is_filter {
                let selected =
                    slots.selected.take().unwrap_or_else(|| BooleanBuffer::new_set(slots.rows));
                let selected = match program.narrow(&slots.read(&program.positions), &selected) {
                    Err(_) if *is_tentative => selected,
                    narrowed => narrowed?,
                };
                if selected.count_set_bits() == 0 {
                    return Ok(None);
                }
                slots.selected = Some(selected);
            } else {
                slots.drop_unselected()?;
                slots.columns.push(Some(program.run(slots.read(&program.positions), slots.rows)?));
            }
            frees.iter().for_each(|slot| slots.columns[*slot] = None);
        }
        slots.drop_unselected()?;
        batch_of(self.schema.clone(), slots.read(&self.outputs), slots.rows).map(Some)
    }
}

/// A batch on its way through the instructions.
struct Slots {
    columns: Vec<Option<ArrayRef>>,
    rows: usize,
    /// The rows that have passed a run of filters so far. The columns are copied once, at its end.
    selected: Option<BooleanBuffer>,
}

impl Slots {
    fn read(&self, slots: &[usize]) -> Vec<ArrayRef> {
        slots.iter().filter_map(|slot| self.columns[*slot].clone()).collect()
    }

    fn drop_unselected(&mut self) -> Result<()> {
        if let Some(selected) = self.selected.take().filter(|it| it.count_set_bits() < self.rows) {
            let filter = FilterBuilder::new(&BooleanArray::from(selected)).optimize().build();
            self.rows = filter.count();
            for column in self.columns.iter_mut().flatten() {
                *column = filter.filter(column)?;
            }
        }
        Ok(())
    }
}

impl Operator for Compute {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.schema.clone()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        // Long values, or thousands of columns, that are computed from short rows make a huge batch.
        let rows =
            rows_for_width(self.instructions.len().min(self.outputs.len())).min(2 * BATCH_ROWS);
        let cut = move |batch| futures::stream::iter(slices_of(batch, rows).map(Ok));
        let batches = input.read(partition).map_ok(cut).try_flatten();
        Ok(batches.try_filter_map(move |batch| std::future::ready(self.run(&batch))).boxed())
    }
}
