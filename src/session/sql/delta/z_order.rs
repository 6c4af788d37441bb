//! Z-order: rows sorted by the interleaved bits of their ranks in several columns, so that a file
//! covers a small range of each.

use datafusion::common::ScalarValue;

use crate::error::Result;
use crate::plan::{DataType, Expr, ExprRef, Step};
use crate::session::Frame;
use crate::session::sql::Builder;

const MOST_RANK_BITS: usize = 6;
const SAMPLED_ROWS: f64 = 10_000.0;
const Z_VALUE: &str = "value in Z-order";

/// One column's part of a row's value.
struct Ranking<'a> {
    key: &'a ExprRef,
    data_type: &'a DataType,
    /// Sorted values, from which each rank's least is taken.
    sample: Vec<ScalarValue>,
    bits: usize,
    /// Its position among so many columns.
    place: (usize, usize),
}

impl Ranking<'_> {
    /// A binary search, for the ranks that start with these bits. A null has the lowest.
    fn search(&self, rank: usize, bits_left: usize) -> ExprRef {
        let Some(bit) = bits_left.checked_sub(1) else {
            let (own, columns) = self.place;
            let spread = (0..self.bits)
                .map(|bit| ((rank >> bit & 1) as i64) << (bit * columns + columns - 1 - own));
            return Expr::literal(spread.sum::<i64>(), DataType::Long);
        };
        let upper = rank | 1 << bit;
        let least = self.sample[(upper * self.sample.len()) >> self.bits].clone();
        let is_upper =
            Expr::call(">=", [self.key.clone(), Expr::literal(least, self.data_type.clone())]);
        Expr::call("if", [is_upper, self.search(upper, bit), self.search(rank, bit)])
    }
}

impl Builder<'_> {
    async fn sorted_sample(
        &self,
        rows: &Frame,
        key: &ExprRef,
        share: f64,
    ) -> Result<Vec<ScalarValue>> {
        let draw = Expr::call("rand", [Expr::literal(0, DataType::Integer)]);
        let steps = [
            Step::Filter(Expr::call("<", [draw, Expr::literal(share, DataType::Double)])),
            Step::Sort { keys: vec![Expr::named("key")], within_partitions: false },
        ];
        let keys = rows.then(Step::Select(vec![key.clone().aliased("key")]), self.job).await?;
        let mut values = Vec::new();
        for batch in self.steps(keys, steps).await?.collect(self.job).await?.batches {
            for row in 0..batch.num_rows() {
                values.extend(
                    Some(ScalarValue::try_from_array(batch.column(0), row)?)
                        .filter(|it| !it.is_null()),
                );
            }
        }
        Ok(values)
    }

    /// In so many partitions. One key needs no more than a sort.
    pub(super) async fn in_z_order(
        &self,
        rows: Frame,
        keys: &[(ExprRef, DataType)],
        files: u64,
    ) -> Result<Frame> {
        let mut order: Vec<_> = keys.iter().map(|(key, _)| key.clone()).collect();
        let mut steps = Vec::new();
        if keys.len() > 1 {
            let share = SAMPLED_ROWS / rows.count(self.job).await?.max(1) as f64;
            let (bits, mut value) =
                (MOST_RANK_BITS.min(62 / keys.len()), Expr::literal(0i64, DataType::Long));
            for (at, (key, data_type)) in keys.iter().enumerate() {
                let sample = self.sorted_sample(&rows, key, share).await?;
                if !sample.is_empty() {
                    let ranking = Ranking { key, data_type, sample, bits, place: (at, keys.len()) };
                    value = Expr::call("+", [value, ranking.search(0, bits)]);
                }
            }
            steps.push(Step::WithColumns(vec![(Z_VALUE.to_owned(), value)]));
            order.insert(0, Expr::named(Z_VALUE));
        }
        let sort = |within_partitions| Step::Sort { keys: order.clone(), within_partitions };
        steps.extend(match files {
            // A sort of all the rows runs on every core.
            ..=1 => [sort(false), Step::Coalesce(1)],
            files => [
                Step::RepartitionByRange { partitions: Some(files as i64), keys: order.clone() },
                sort(true),
            ],
        });
        self.steps(rows, steps).await
    }
}
