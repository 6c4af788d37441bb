//! Applying a selection's conditions: the most useful first, and each test of one column once for
//! each entry of its dictionary.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::BooleanBuffer;
use foldhash::HashMap;

use super::verdicts::Verdicts;
use super::{Access, Readers, RowSet};
use crate::error::Result;
use crate::functions::program::Program;
use crate::io::{Condition, KeyFilter, OnFailure, Predicate, Selection};

/// A key filter that passes more is set aside for the rest of the row group.
const MOST_USEFUL_SHARE: f64 = 0.8;
/// Fewer rows say little about a condition.
const LEAST_JUDGED_ROWS: f64 = 1000.0;
/// So many bytes of a value take about as long to test as the value takes to find.
const BYTES_PER_COST: f64 = 8.0;

pub struct Conditions(Vec<Step>);

struct Step {
    test: Test,
    columns: Vec<usize>,
    on_failure: Option<OnFailure>,
    /// Whether the plan is right without it.
    is_optional: bool,
    is_set_aside: bool,
    cost: f64,
    /// Counts of rows, in which the later weigh more.
    tested: f64,
    passed: f64,
}

enum Test {
    /// With what it knows of its column's dictionary in the current row group.
    Leaf(Function, Option<Verdicts>),
    All(Vec<Test>),
    Any(Vec<Test>),
}

enum Function {
    Program(Arc<Program>),
    Keys(usize, Arc<KeyFilter>),
}

/// One condition at work on some rows.
struct Evaluation<'a> {
    rows: RowSet<'a>,
    readers: &'a mut Readers,
    on_failure: Option<OnFailure>,
    /// A larger dictionary would take about as long to test as the rest of the row group.
    most_entries: usize,
    /// The columns that have been decoded, which its other tests may need too.
    keys: HashMap<usize, Option<Vec<u32>>>,
    values: HashMap<usize, ArrayRef>,
}

impl Conditions {
    pub fn new(selection: &Selection) -> Self {
        let of_join = |(column, keys): &(usize, Arc<KeyFilter>)| Step {
            is_optional: true,
            ..Step::new(Test::leaf(Function::Keys(*column, keys.clone())), None)
        };
        let of_plan = |it: &Condition| Step::new(Test::new(&it.predicate), it.on_failure);
        let of_joins = selection.key_filters.iter().map(of_join);
        Self(of_joins.chain(selection.conditions.iter().map(of_plan)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|step| step.is_set_aside)
    }

    pub fn start_group(&mut self, readers: &Readers) {
        for step in &mut self.0 {
            step.test.for_each_leaf(&mut |_, verdicts| *verdicts = None);
            step.is_set_aside = false;
            let cost = |column: &usize| 1.0 + readers[*column].bytes_per_row() / BYTES_PER_COST;
            step.cost = step.columns.iter().map(cost).sum();
        }
    }

    /// The memory that the tested columns take, some of them counted twice.
    pub fn held(&self, readers: &Readers) -> usize {
        self.0.iter().flat_map(|step| &step.columns).map(|column| readers[*column].held()).sum()
    }

    /// Appends the rows that pass. The row group has so many such steps left, with this one.
    pub fn select(
        &mut self,
        all: RowSet,
        steps: usize,
        readers: &mut Readers,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        // A condition that can fail keeps its place, so it sees the rows that it would have.
        for free in self.0.split_mut(|step| step.on_failure.is_some()) {
            free.sort_by(|a, b| a.cost_per_dropped_row().total_cmp(&b.cost_per_dropped_row()));
        }
        let mut kept: Option<Vec<u32>> = None;
        for step in self.0.iter_mut().filter(|step| !step.is_set_aside) {
            let rows = kept.as_deref().map_or(all, RowSet::of);
            if rows.len() == 0 {
                break;
            }
            let passes = step.test.run(&mut Evaluation {
                rows,
                readers,
                on_failure: step.on_failure,
                most_entries: rows.len() * steps / 2,
                keys: HashMap::default(),
                values: HashMap::default(),
            })?;
            let count = passes.count_set_bits();
            step.record(rows.len(), count);
            if count < rows.len() {
                kept = Some(rows.filter(&passes, count));
            }
        }
        match kept {
            Some(kept) if out.is_empty() => *out = kept,
            kept => kept.as_deref().map_or(all, RowSet::of).append_to(out),
        }
        Ok(())
    }
}

impl Step {
    fn new(mut test: Test, on_failure: Option<OnFailure>) -> Self {
        let mut columns = Vec::new();
        test.for_each_leaf(&mut |function, _| columns.extend_from_slice(function.columns()));
        columns.sort_unstable();
        columns.dedup();
        let (is_optional, is_set_aside) = (false, false);
        // Until it is measured, it is taken to drop most rows, so that it gets to see them.
        Self {
            test,
            columns,
            on_failure,
            is_optional,
            is_set_aside,
            cost: 0.0,
            tested: 1.0,
            passed: 0.0,
        }
    }

    fn record(&mut self, tested: usize, passed: usize) {
        self.tested = self.tested * 0.75 + tested as f64;
        self.passed = self.passed * 0.75 + passed as f64;
        self.is_set_aside = self.is_optional
            && tested as f64 >= LEAST_JUDGED_ROWS
            && passed as f64 > tested as f64 * MOST_USEFUL_SHARE;
    }

    fn cost_per_dropped_row(&self) -> f64 {
        self.cost / (1.0 - self.passed / self.tested).max(1e-6)
    }
}

impl Test {
    fn leaf(function: Function) -> Self {
        Self::Leaf(function, None)
    }

    #[recursive::recursive]
    fn new(predicate: &Predicate) -> Self {
        match predicate {
            Predicate::Program(program) => Self::leaf(Function::Program(program.clone())),
            Predicate::All(parts) => Self::All(parts.iter().map(Self::new).collect()),
            Predicate::Any(parts) => Self::Any(parts.iter().map(Self::new).collect()),
        }
    }

    #[recursive::recursive]
    fn for_each_leaf(&mut self, visit: &mut dyn FnMut(&Function, &mut Option<Verdicts>)) {
        match self {
            Self::Leaf(function, verdicts) => visit(function, verdicts),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter_mut().for_each(|part| part.for_each_leaf(visit))
            }
        }
    }

    /// Where it is true.
    #[recursive::recursive]
    fn run(&mut self, on: &mut Evaluation) -> Result<BooleanBuffer> {
        let needs_all = matches!(self, Self::All(_));
        match self {
            Self::All(parts) | Self::Any(parts) => {
                let mut combined: Option<BooleanBuffer> = None;
                for part in parts {
                    let passes = part.run(on)?;
                    combined = Some(match combined {
                        Some(earlier) if needs_all => &earlier & &passes,
                        Some(earlier) => &earlier | &passes,
                        None => passes,
                    });
                }
                Ok(combined.unwrap_or_else(|| BooleanBuffer::new_set(on.rows.len())))
            }
            Self::Leaf(function, verdicts) => {
                if let Some(passes) = by_dictionary(function, verdicts, on)? {
                    return Ok(passes);
                }
                let columns = function.columns().iter().map(|column| on.values(*column));
                match function.run(columns.collect::<Result<_>>()?, on.rows.len()) {
                    Err(_) if on.on_failure == Some(OnFailure::KeepRows) => {
                        Ok(BooleanBuffer::new_set(on.rows.len()))
                    }
                    outcome => outcome,
                }
            }
        }
    }
}

impl Function {
    fn columns(&self) -> &[usize] {
        match self {
            Self::Program(program) => &program.positions,
            Self::Keys(column, _) => std::slice::from_ref(column),
        }
    }

    fn run(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<BooleanBuffer> {
        match self {
            Self::Program(program) => {
                let (values, nulls) = program.run(columns, rows)?.as_boolean().clone().into_parts();
                Ok(nulls.map_or_else(|| values.clone(), |nulls| &values & nulls.inner()))
            }
            Self::Keys(_, keys) => Ok(keys.test(&columns[0])),
        }
    }
}

/// `None` if the rows' own values must be tested.
fn by_dictionary(
    function: &Function,
    verdicts: &mut Option<Verdicts>,
    on: &mut Evaluation,
) -> Result<Option<BooleanBuffer>> {
    let &[column] = function.columns() else { return Ok(None) };
    if verdicts.is_none() {
        *verdicts = on.readers[column].dictionary(on.most_entries)?.map(Verdicts::new);
    }
    let Some(verdicts) = verdicts else { return Ok(None) };
    let is_guarded = on.on_failure.is_some();
    let Some(keys) = on.keys(column)? else { return Ok(None) };
    let test = |entries: ArrayRef| {
        let count = entries.len();
        function.run(vec![entries], count)
    };
    Ok(verdicts.look_up(keys, is_guarded, test))
}

impl Evaluation<'_> {
    fn values(&mut self, column: usize) -> Result<ArrayRef> {
        Ok(match self.values.entry(column) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(slot) => {
                slot.insert(self.readers[column].values(self.rows, Access::Repeated)?).clone()
            }
        })
    }

    fn keys(&mut self, column: usize) -> Result<Option<&[u32]>> {
        let keys = match self.keys.entry(column) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(self.readers[column].keys(self.rows)?),
        };
        Ok(keys.as_deref())
    }
}
