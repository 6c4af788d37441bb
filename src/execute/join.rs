//! A hash join of any size. The right side is put aside first. If it is small, it becomes one
//! table that the left side streams past. Otherwise both sides are divided by key, and a part
//! that still does not fit is joined a piece at a time.

use std::fmt;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, RecordBatch, UInt32Array, new_null_array,
};
use arrow::compute::{concat_batches, take, take_arrays};
use arrow::datatypes::{DataType as Arrow, Schema, SchemaRef};
use arrow::row::Rows;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::logical_expr::Expr;
use datafusion::physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt};

use super::batches::{
    bytes_of, columns_at, columns_of, positions_of, row_bytes, rows_per_batch, schema_of,
};
use super::key_table::KeyTable;
use super::spill::{Prepared, Stored, TABLE_GROWTH, by_hash};
use super::{Operator, Plan, batch_of};
use crate::error::{Class, Result};
use crate::functions::keys::Encoder;
use crate::functions::program::{Program, reference};
use crate::io::{Batches, Task};
use crate::logical::JoinKind;
use crate::optimize::{JoinKey, NullMatch};

/// Its rows have the columns of both sides. In a semi or anti join, those on the right are null.
pub(super) struct Join {
    kind: JoinKind,
    right: Arc<dyn ExecutionPlan>,
    encoder: Arc<Encoder>,
    left_keys: Vec<usize>,
    right_keys: Vec<usize>,
    /// The keys on the right in which a null matches nothing.
    strict_keys: Vec<usize>,
    residual: Option<Program>,
    /// Whether a pair's null-aware keys are equal.
    certainty: Option<Program>,
    schema: SchemaRef,
    description: String,
    task: Task,
    strategy: Prepared<Strategy>,
}

enum Strategy {
    Broadcast(Table),
    Divided { left: Arc<Stored>, right: Arc<Stored> },
}

/// Rows of the right side, by key.
struct Table {
    rows: RecordBatch,
    row_bytes: usize,
    keys: KeyTable,
    /// The first row with each key, and for each row the next with its key.
    first: Vec<Option<u32>>,
    next: Vec<Option<u32>>,
    _memory: MemoryReservation,
}

/// One batch of the left side on its way past a table.
struct Probe<'a> {
    join: &'a Join,
    table: &'a Table,
    batch: &'a RecordBatch,
    keys: Rows,
    most_pairs: usize,
    row: usize,
    /// The next row of the table to pair `row` with.
    candidate: Option<u32>,
    /// Whether no other table follows, so that a row's lack of a match is final.
    is_last: bool,
}

impl Join {
    pub fn new(
        kind: JoinKind,
        left: &Schema,
        right: Arc<dyn ExecutionPlan>,
        keys: &[JoinKey],
        residual: Option<Expr>,
        task: &Task,
    ) -> Result<Self> {
        let right_schema = right.schema();
        let mark = kind.mark().map(|id| (&**id, Arrow::Boolean));
        let schema = schema_of(columns_of(left).chain(columns_of(&right_schema)).chain(mark));
        let (aware, keys): (Vec<_>, Vec<_>) =
            keys.iter().partition(|key| key.nulls == NullMatch::Anything);
        let equal = aware.iter().map(|key| reference(&key.left).eq(reference(&key.right)));
        let equal = equal.reduce(Expr::and);
        let residual = equal.clone().map(Expr::is_not_false).into_iter().chain(residual);
        let residual = residual.reduce(Expr::and);
        let left_keys = positions_of(left, keys.iter().map(|key| &key.left))?;
        let strict =
            keys.iter().filter(|key| key.nulls == NullMatch::Nothing).map(|key| &key.right);
        let equalities = keys.iter().map(|key| format!("{} = {}", key.left, key.right));
        let conditions: Vec<_> = equalities.chain(residual.iter().map(Expr::to_string)).collect();
        Ok(Self {
            kind: kind.clone(),
            certainty: equal.map(|equal| Program::over(&equal, &schema)).transpose()?,
            encoder: Arc::new(Encoder::new(
                left_keys.iter().map(|key| left.field(*key).data_type().clone()),
            )?),
            left_keys,
            right_keys: positions_of(&right_schema, keys.iter().map(|key| &key.right))?,
            strict_keys: positions_of(&right_schema, strict)?,
            residual: residual.map(|residual| Program::over(&residual, &schema)).transpose()?,
            description: format!("Join: {kind:?} on [{}]", conditions.join(", ")),
            right,
            schema,
            task: task.clone(),
            strategy: Prepared::default(),
        })
    }

    async fn prepare(&self, left: Plan) -> Result<Strategy> {
        let (task, right) =
            (&self.task, Plan { node: self.right.clone(), context: left.context.clone() });
        let right =
            Stored::gather(right.partitions(), |partition| right.read(partition), task).await?;
        // Every partition shares this table. A full join must know which of its rows none matched.
        let room = task.working_bytes() * task.resources.concurrency;
        if self.kind != JoinKind::Full && right.bytes * TABLE_GROWTH <= room {
            return Ok(Strategy::Broadcast(self.table(right.read_all().try_collect().await?)?));
        }
        let count = if self.left_keys.is_empty() { 1 } else { right.buckets_needed(task) };
        let assign = |keys: &[usize]| by_hash(self.encoder.clone(), keys.to_vec(), count);
        let (by_left, by_right) = (assign(&self.left_keys), assign(&self.right_keys));
        let right =
            Stored::divide(right.parts(), move |part| right.read(part), count, by_right, task)
                .await?;
        let left =
            Stored::divide(left.partitions(), |part| left.read(part), count, by_left, task).await?;
        Ok(Strategy::Divided { left, right })
    }

    fn table(&self, batches: Vec<RecordBatch>) -> Result<Table> {
        let rows = concat_batches(&self.right.schema(), &batches)?;
        drop(batches);
        let encoded = self.encoder.keys(&columns_at(&rows, &self.right_keys), rows.num_rows())?;
        let strict = self.strict_keys.iter().filter_map(|key| rows.column(*key).logical_nulls());
        let strict: Vec<_> = strict.collect();
        let (mut keys, mut first) = (KeyTable::default(), Vec::new());
        let mut next = vec![None; rows.num_rows()];
        for row in (0..rows.num_rows()).rev() {
            if strict.iter().all(|nulls| nulls.is_valid(row)) {
                let key = keys.intern(encoded.row(row).data()) as usize;
                first.resize(keys.len(), None);
                next[row] = first[key].replace(row as u32);
            }
        }
        let memory = self.task.reserve("join");
        memory.grow(bytes_of(&rows) + keys.bytes() + 8 * (first.len() + next.len()));
        Ok(Table { row_bytes: row_bytes(&rows), rows, keys, first, next, _memory: memory })
    }

    fn probe<'a>(
        &'a self,
        table: &'a Table,
        batch: &'a RecordBatch,
        is_last: bool,
    ) -> Result<Probe<'a>> {
        let keys = self.encoder.keys(&columns_at(batch, &self.left_keys), batch.num_rows())?;
        // Each left row also has a pair that only marks its end.
        let most_pairs = 2 * rows_per_batch(row_bytes(batch) + table.row_bytes);
        let mut probe =
            Probe { join: self, most_pairs, table, batch, keys, row: 0, candidate: None, is_last };
        probe.look_up();
        Ok(probe)
    }

    fn join_part(self: Arc<Self>, left: Arc<Stored>, right: Arc<Stored>, part: usize) -> Batches {
        let stream = async_stream::try_stream! {
            let (mut rights, mut matched) = (right.read(part), Vec::new());
            let mut upcoming = rights.try_next().await?;
            loop {
                let (mut piece, mut bytes) = (Vec::new(), 0);
                while bytes * TABLE_GROWTH < self.task.working_bytes() && let Some(batch) = upcoming.take() {
                    bytes += bytes_of(&batch);
                    piece.push(batch);
                    upcoming = rights.try_next().await?;
                }
                let (table, is_last) = (self.table(piece)?, upcoming.is_none());
                let (mut used, mut seen) = (vec![false; table.rows.num_rows()], 0);
                let mut lefts = left.read(part);
                while let Some(batch) = lefts.try_next().await? {
                    let rows = seen..seen + batch.num_rows();
                    seen = rows.end;
                    matched.resize(matched.len().max(seen), Some(false));
                    let mut probe = self.probe(&table, &batch, is_last)?;
                    while let Some(joined) = probe.next(&mut matched[rows.clone()], &mut used)? {
                        yield joined;
                    }
                }
                if self.kind == JoinKind::Full {
                    yield self.unmatched(&table, &used)?;
                }
                if is_last {
                    break;
                }
            }
        };
        stream.boxed()
    }

    fn unmatched(&self, table: &Table, used: &[bool]) -> Result<RecordBatch> {
        let rows = UInt32Array::from_iter_values(
            (0..used.len() as u32).filter(|row| !used[*row as usize]),
        );
        let left = &self.schema.fields()[..self.schema.fields().len() - table.rows.num_columns()];
        let nulls = left.iter().map(|field| new_null_array(field.data_type(), rows.len()));
        let columns = nulls.chain(take_arrays(table.rows.columns(), &rows, None)?);
        batch_of(self.schema.clone(), columns.collect(), rows.len())
    }
}

impl Probe<'_> {
    fn look_up(&mut self) {
        let key = (self.row < self.keys.num_rows()).then(|| self.keys.row(self.row).data());
        let key = key.and_then(|key| self.table.keys.find(key));
        self.candidate = key.and_then(|key| self.table.first[key as usize]);
    }

    /// The next pairs with equal keys. After each left row's pairs comes one with no right row.
    fn candidates(&mut self, matched: &[Option<bool>]) -> Vec<(u32, Option<u32>)> {
        let only_tests = self.join.kind.only_tests();
        let mut pairs = Vec::new();
        while pairs.len() < self.most_pairs && self.row < self.batch.num_rows() {
            self.candidate =
                self.candidate.filter(|_| !(only_tests && matched[self.row] == Some(true)));
            pairs.push((self.row as u32, self.candidate));
            match self.candidate {
                Some(_) if only_tests && self.join.residual.is_none() => self.candidate = None,
                Some(right) => self.candidate = self.table.next[right as usize],
                None => {
                    self.row += 1;
                    self.look_up();
                }
            }
        }
        pairs
    }

    /// These columns of the join, for these pairs.
    fn columns(&self, wanted: &[usize], pairs: &[(u32, Option<u32>)]) -> Result<Vec<ArrayRef>> {
        let lefts = UInt32Array::from_iter_values(pairs.iter().map(|pair| pair.0));
        let rights: UInt32Array = pairs.iter().map(|pair| pair.1).collect();
        let column = |index: &usize| match index.checked_sub(self.batch.num_columns()) {
            None => take(self.batch.column(*index), &lefts, None),
            Some(_) if rights.null_count() == rights.len() => {
                Ok(new_null_array(self.join.schema.field(*index).data_type(), pairs.len()))
            }
            Some(index) => take(self.table.rows.column(index), &rights, None),
        };
        Ok(wanted.iter().map(column).collect::<Result<_, _>>()?)
    }

    /// Notes the left rows that `matched` and, if it is not empty, the table's rows that were `used`.
    fn next(
        &mut self,
        matched: &mut [Option<bool>],
        used: &mut [bool],
    ) -> Result<Option<RecordBatch>> {
        let (kind, mut pairs) = (&self.join.kind, self.candidates(matched));
        if pairs.is_empty() {
            return Ok(None);
        }
        if let Some(residual) = &self.join.residual {
            let real: Vec<_> = pairs.iter().copied().filter(|pair| pair.1.is_some()).collect();
            let passes = residual.run(self.columns(&residual.positions, &real)?, real.len())?;
            let mut passes = passes.as_boolean().iter();
            pairs.retain(|pair| pair.1.is_none() || passes.next() == Some(Some(true)));
        }
        let real: Vec<_> = pairs.iter().copied().filter(|pair| pair.1.is_some()).collect();
        let equal = |it: &Program| it.run(self.columns(&it.positions, &real)?, real.len());
        let equal = self.join.certainty.as_ref().map(equal).transpose()?;
        for (at, (left, right)) in real.into_iter().enumerate() {
            let matched = &mut matched[left as usize];
            if *kind == JoinKind::Single && *matched != Some(false) {
                let message = "A subquery that stands for one value has more than one row.";
                return Err(Class::Runtime.error("SCALAR_SUBQUERY_TOO_MANY_ROWS", message));
            }
            let is_certain = equal.as_ref().is_none_or(|equal| equal.is_valid(at));
            *matched = (is_certain || *matched == Some(true)).then_some(true);
            right.and_then(|it| used.get_mut(it as usize)).into_iter().for_each(|it| *it = true);
        }
        pairs.retain(|&(left, right)| match (right, kind) {
            (Some(_), _) => !kind.only_tests(),
            (None, JoinKind::Inner) => false,
            (None, JoinKind::Mark(_)) => self.is_last,
            (None, _) => {
                self.is_last && (matched[left as usize] != Some(false)) == (*kind == JoinKind::Semi)
            }
        });
        let all: Vec<_> = (0..self.batch.num_columns() + self.table.rows.num_columns()).collect();
        let mut columns = self.columns(&all, &pairs)?;
        if kind.mark().is_some() {
            let marks: BooleanArray = pairs.iter().map(|pair| matched[pair.0 as usize]).collect();
            columns.push(Arc::new(marks));
        }
        batch_of(self.join.schema.clone(), columns, pairs.len()).map(Some)
    }
}

impl Operator for Join {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.schema.clone()
    }

    fn partitions(&self, input: usize) -> usize {
        input.max(self.task.resources.concurrency)
    }

    fn side_input(&self) -> Option<&Arc<dyn ExecutionPlan>> {
        Some(&self.right)
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let stream = async_stream::try_stream! {
            match self.strategy.get(self.prepare(input.clone())).await? {
                Strategy::Broadcast(_) if partition >= input.partitions() => {}
                Strategy::Broadcast(table) => {
                    let mut batches = input.read(partition);
                    while let Some(batch) = batches.try_next().await? {
                        let mut matched = vec![Some(false); batch.num_rows()];
                        let mut probe = self.probe(table, &batch, true)?;
                        while let Some(joined) = probe.next(&mut matched, &mut [])? {
                            yield joined;
                        }
                    }
                }
                Strategy::Divided { left, right } => {
                    for part in (partition..left.parts()).step_by(self.partitions(input.partitions())) {
                        let mut batches = self.clone().join_part(left.clone(), right.clone(), part);
                        while let Some(batch) = batches.try_next().await? {
                            yield batch;
                        }
                    }
                }
            }
        };
        Ok(stream.boxed())
    }
}

impl fmt::Display for Join {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}
