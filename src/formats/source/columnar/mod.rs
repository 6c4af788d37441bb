//! Reading a format whose columns can be decoded apart: first those that the conditions test, and
//! the others only for the rows that pass.

mod computed;
mod conditions;
mod rows;
mod verdicts;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array, new_null_array};
use arrow::compute::take;

pub use rows::{RowSet, bits_where};

use super::Rows;
use super::logged::{RowIds, RowMask};
use crate::error::{Error, Result};
use crate::io::{KeyFilter, Selection};
use computed::Computed;
use conditions::Conditions;

/// Where few rows pass, a batch gathers those of several steps, up to these bounds.
const MOST_STEPS: usize = 16;
const MOST_GROWTH_BYTES: usize = 8 << 20;

/// Whether the rows that are read may be asked for again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Repeated,
    Last,
}

/// A column of a row group. Rows are asked for in their order, apart from those read before with
/// [`Access::Repeated`] and not yet released. No [`RowSet`] is empty.
pub trait ColumnReader: Send {
    fn values(&mut self, rows: RowSet, access: Access) -> Result<ArrayRef>;

    /// The values that [`Self::keys`] point to, unless they are more than `at_most`.
    fn dictionary(&mut self, at_most: usize) -> Result<Option<ArrayRef>>;

    /// Each row's position in the dictionary, if they all have one. The access is repeated.
    fn keys(&mut self, rows: RowSet) -> Result<Option<Vec<u32>>>;

    /// No earlier row will be asked for.
    fn release(&mut self, _before: u32) {}

    /// The memory that it takes at present.
    fn held(&self) -> usize {
        0
    }

    fn bytes_per_row(&self) -> f64 {
        0.0
    }
}

pub type Readers = [Box<dyn ColumnReader>];

pub struct RowGroup {
    /// Its position among the file's rows.
    pub first_row: u64,
    /// The ascending ranges that may hold a wanted row.
    pub rows: Vec<Range<u32>>,
    /// One for each wanted column that the file has.
    pub columns: Vec<Option<Box<dyn ColumnReader>>>,
    /// How many rows make a batch of the usual size.
    pub batch_rows: u32,
    /// How many of the file's bytes a row stands for.
    pub bytes_per_row: f64,
    /// The memory that it takes beside that of its columns.
    pub held: usize,
}

/// Gives the next row group of a range. It may block.
pub type NextGroup = Box<dyn FnMut() -> Result<Option<RowGroup>> + Send>;

/// Chooses a file's row groups, given key filters by their columns' positions in its schema.
pub type OpenGroups = Box<dyn FnOnce(&[(usize, Arc<KeyFilter>)]) -> Result<NextGroup>>;

/// A column of a scan, in one file.
pub enum ScanColumn {
    /// Its position among the wanted columns, and its one value if the file lacks it.
    Stored(usize, ArrayRef),
    Constant(ArrayRef),
    /// With that of the file's first row.
    RowId(i64),
}

/// A test of every value of a wanted column, whether or not its row passes the conditions.
pub type Check = (usize, Box<dyn Fn(&ArrayRef) -> Result<()> + Send>);

struct Constant(ArrayRef);

impl ColumnReader for Constant {
    fn values(&mut self, rows: RowSet, _: Access) -> Result<ArrayRef> {
        match self.0.logical_null_count() {
            0 => Ok(take(&self.0, &UInt32Array::from_value(0, rows.len()), None)?),
            _ => Ok(new_null_array(self.0.data_type(), rows.len())),
        }
    }

    fn dictionary(&mut self, _: usize) -> Result<Option<ArrayRef>> {
        Ok(Some(self.0.clone()))
    }

    fn keys(&mut self, rows: RowSet) -> Result<Option<Vec<u32>>> {
        Ok(Some(vec![0; rows.len()]))
    }
}

/// The selected rows of a range of a file.
pub struct SelectedRows {
    next_group: NextGroup,
    columns: Vec<ScanColumn>,
    checks: Vec<Check>,
    mask: Option<RowMask>,
    conditions: Conditions,
    outputs: Arc<[usize]>,
    computed: Vec<Computed>,
    /// What is left of the current row group, whose ranges are in reverse.
    group: RowGroup,
    /// One for each of the scan's columns.
    readers: Vec<Box<dyn ColumnReader>>,
    /// An error that follows the rows last given. A limit may be content with those.
    failure: Option<Error>,
}

impl SelectedRows {
    pub fn new(
        next_group: NextGroup,
        columns: Vec<ScanColumn>,
        checks: Vec<Check>,
        mask: Option<RowMask>,
        selection: &Selection,
    ) -> Self {
        let (rows, readers) = (Vec::new(), Vec::new());
        Self {
            next_group,
            columns,
            checks,
            mask,
            conditions: Conditions::new(selection),
            outputs: selection.outputs.clone(),
            computed: selection.computed.iter().map(Computed::new).collect(),
            group: RowGroup {
                first_row: 0,
                rows,
                columns: Vec::new(),
                batch_rows: 0,
                bytes_per_row: 0.0,
                held: 0,
            },
            readers,
            failure: None,
        }
    }

    /// The selection's outputs, and how many rows were looked at. It does a bounded amount of
    /// work, and so may give no row.
    pub fn next(&mut self) -> Result<Option<(Rows, usize)>> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        if self.group.rows.is_empty() && !self.open_group()? {
            return Ok(None);
        }
        let (mut passed, mut scanned) = (Vec::new(), 0);
        let rows = match self.conditions.is_empty() && self.mask.is_none() {
            true => {
                let step = self.next_step()?;
                scanned = step.len();
                step
            }
            false => {
                self.find_rows(&mut passed, &mut scanned)?;
                RowSet::of(&passed)
            }
        };
        let columns = if rows.len() > 0 { self.columns_of(rows, scanned)? } else { Vec::new() };
        let next_row = self.group.rows.last().map_or(u32::MAX, |rest| rest.start);
        self.readers.iter_mut().for_each(|reader| reader.release(next_row));
        let bytes = (self.group.bytes_per_row * scanned as f64) as u64;
        let held = self.group.held + self.readers.iter().map(|it| it.held()).sum::<usize>();
        Ok(Some((Rows { columns, count: rows.len(), bytes, held }, scanned)))
    }

    /// For the rows that passed, out of so many.
    fn columns_of(&mut self, rows: RowSet, scanned: usize) -> Result<Vec<ArrayRef>> {
        let unscanned: usize = self.group.rows.iter().map(Range::len).sum();
        let rows_left = rows.len() + unscanned * rows.len() / scanned;
        let mut results = Vec::new();
        for computed in &mut self.computed {
            let reader = &mut *self.readers[computed.column()];
            results.push(computed.by_dictionary(reader, rows, rows_left)?);
        }
        let mut decoded = vec![None; self.readers.len()];
        let mut values = |at: usize| -> Result<ArrayRef> {
            Ok(match &mut decoded[at] {
                Some(values) => ArrayRef::clone(values),
                none => none.insert(self.readers[at].values(rows, Access::Last)?).clone(),
            })
        };
        let mut columns = self.outputs.iter().map(|at| values(*at)).collect::<Result<Vec<_>>>()?;
        for (computed, result) in self.computed.iter().zip(results) {
            let by_row = || computed.program.run(vec![values(computed.column())?], rows.len());
            columns.push(result.map_or_else(by_row, Ok)?);
        }
        Ok(columns)
    }

    fn open_group(&mut self) -> Result<bool> {
        self.readers.clear();
        self.group.columns.clear();
        let Some(mut group) = (self.next_group)()? else { return Ok(false) };
        let reader = |column: &ScanColumn| -> Box<dyn ColumnReader> {
            match column {
                ScanColumn::Stored(at, _) if let Some(stored) = group.columns[*at].take() => stored,
                ScanColumn::Stored(_, value) | ScanColumn::Constant(value) => {
                    Box::new(Constant(value.clone()))
                }
                ScanColumn::RowId(first) => Box::new(RowIds(first + group.first_row as i64)),
            }
        };
        self.readers = self.columns.iter().map(reader).collect();
        self.conditions.start_group(&self.readers);
        self.computed.iter_mut().for_each(Computed::start_group);
        group.rows.reverse();
        self.group = group;
        Ok(true)
    }

    /// Takes the next rows off the row group, and checks them.
    fn next_step(&mut self) -> Result<RowSet<'static>> {
        let Range { start, end } = self.group.rows.pop().unwrap_or_default();
        let cut = end.min(start.saturating_add(self.group.batch_rows));
        self.group.rows.extend((cut < end).then_some(cut..end));
        let rows = RowSet::Run { start, end: cut };
        for (column, check) in self.checks.iter().filter(|_| start < cut) {
            if let Some(reader) = &mut self.group.columns[*column] {
                check(&reader.values(rows, Access::Last)?)?;
            }
        }
        Ok(rows)
    }

    /// Tests rows until enough for a batch have passed.
    fn find_rows(&mut self, passed: &mut Vec<u32>, scanned: &mut usize) -> Result<()> {
        let mut most_held = None;
        for _ in 0..MOST_STEPS {
            let outcome = self.next_step().and_then(|step| {
                *scanned += step.len();
                let rows_left: usize = self.group.rows.iter().map(Range::len).sum();
                let steps = 1 + rows_left / step.len().max(1);
                let live = self.mask.as_ref().map(|mask| mask.select(step, self.group.first_row));
                let step = live.as_deref().map_or(step, RowSet::of);
                self.conditions.select(step, steps, &mut self.readers, passed)
            });
            if let Err(error) = outcome {
                if passed.is_empty() {
                    return Err(error);
                }
                self.failure = Some(error);
                break;
            }
            let held = self.conditions.held(&self.readers);
            if self.group.rows.is_empty()
                || passed.len() * 2 >= self.group.batch_rows as usize
                || held > *most_held.get_or_insert(held + MOST_GROWTH_BYTES)
            {
                break;
            }
        }
        Ok(())
    }
}
