//! A join's condition and output, by the positions of their columns in each side.

use std::ops::Index;
use std::sync::Arc;

use arrow::datatypes::{DataType as Arrow, SchemaRef};
use datafusion::logical_expr::Expr;
use foldhash::HashMap;

use super::FilterTargets;
use super::inequality::Inequality;
use crate::error::{Error, Result};
use crate::execute::batches::{columns_of, schema_of};
use crate::execute::physical::JoinSpec;
use crate::functions::program::{Program, ids_in, reference};
use crate::io::Task;
use crate::logical::JoinKind;
use crate::optimize::{JoinKey, NullMatch};

/// Each combination of nulls in this many null-aware keys may get an index. Further ones are
/// tested on the pairs.
const INDEXED_NULL_AWARE_KEYS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

impl Side {
    pub fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }
}

impl<T> Index<Side> for [T; 2] {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self[side as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Key {
    pub columns: [usize; 2],
    pub null_safe: bool,
}

#[derive(Clone, Copy)]
pub enum Column {
    Of(Side, usize),
    Mark,
}

pub struct Spec {
    pub kind: JoinKind,
    pub inputs: [SchemaRef; 2],
    pub keys: Vec<Key>,
    /// Only a join that tests for a match has these.
    pub null_aware_keys: Vec<Key>,
    /// For some keys, the scans on each side that the other side's values can filter.
    pub filters: Vec<(Key, [FilterTargets; 2])>,
    pub residual: Option<(Program, Vec<Column>)>,
    /// What follows from the residual, and can narrow the candidates.
    pub inequalities: Vec<Inequality>,
    pub estimated_rows: Option<[usize; 2]>,
    pub output: Vec<Column>,
    pub schema: SchemaRef,
    pub task: Task,
}

impl Spec {
    pub fn new(planned: &JoinSpec, inputs: [SchemaRef; 2], task: &Task) -> Result<Self> {
        let JoinSpec { kind, columns: output, .. } = planned;
        let mut known: HashMap<&str, (Column, Arrow)> = HashMap::default();
        for side in [Side::Left, Side::Right] {
            let columns = columns_of(&inputs[side]).enumerate();
            known.extend(columns.map(|(at, (id, arrow))| (id, (Column::Of(side, at), arrow))));
        }
        known.extend(kind.mark().map(|id| (&**id, (Column::Mark, Arrow::Boolean))));
        let find = |id: &str| {
            known.get(id).cloned().ok_or_else(|| Error::internal(format!("a join lacks {id}")))
        };

        let (mut keys, mut null_aware_keys, mut filters) = (Vec::new(), Vec::new(), Vec::new());
        let mut conditions = Vec::new();
        for (JoinKey { left, right, nulls }, targets) in
            planned.keys.iter().zip(&planned.filter_targets)
        {
            let columns = [inputs[0].index_of(left)?, inputs[1].index_of(right)?];
            let key = Key { columns, null_safe: *nulls == NullMatch::Null };
            match nulls {
                NullMatch::Nothing => {
                    keys.push(key);
                    filters.push((key, targets.clone()));
                }
                NullMatch::Null => keys.push(key),
                NullMatch::Anything
                    if kind.only_tests() && null_aware_keys.len() < INDEXED_NULL_AWARE_KEYS =>
                {
                    null_aware_keys.push(key);
                }
                NullMatch::Anything => {
                    conditions.push(reference(left).eq(reference(right)).is_not_false());
                }
            }
        }

        let (mut inequalities, mut compiled) = (Vec::new(), None);
        conditions.extend(planned.residual.clone().map(|residual| residual.0));
        if let Some(residual) = conditions.into_iter().reduce(Expr::and) {
            inequalities = Inequality::all_in(&residual, &inputs)?;
            // The program is handed just its own columns, so their positions do not matter.
            let program = Program::new(&residual, |id| Some((0, find(id).ok()?.1)))?;
            let columns = ids_in(&residual).into_iter().map(|id| Ok(find(&id)?.0));
            compiled = Some((program, columns.collect::<Result<Vec<_>>>()?));
        }
        let found = output.iter().map(|id| find(id)).collect::<Result<Vec<_>>>()?;
        let (columns, types): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        Ok(Self {
            kind: kind.clone(),
            inputs: inputs.each_ref().map(Arc::clone),
            keys,
            null_aware_keys,
            filters,
            residual: compiled,
            inequalities,
            estimated_rows: planned.estimated_rows,
            output: columns,
            schema: schema_of(output.iter().map(|id| &**id).zip(types)),
            task: task.clone(),
        })
    }

    /// Whether a row of this side that has no match can show in the result.
    pub fn keeps_unmatched(&self, side: Side) -> bool {
        match self.kind {
            JoinKind::Inner | JoinKind::Semi => false,
            JoinKind::Full => true,
            _ => side == Side::Left,
        }
    }
}
