//! The bounds of a whole file's columns, from those of its row groups.

use parquet::file::metadata::RowGroupMetaData;
use parquet::file::statistics::Statistics;

use crate::formats::{Bound, LeafSummary};

fn bounds_of(statistics: &Statistics) -> Option<(Bound, Bound)> {
    fn both<T>(ends: [Option<T>; 2], bound: impl Fn(T) -> Option<Bound>) -> Option<(Bound, Bound)> {
        let [least, greatest] = ends.map(|end| bound(end?));
        least.zip(greatest)
    }
    let whole = |number: i64| Some(Bound::Whole(number.into()));
    match statistics {
        Statistics::Int32(it) => both([it.min_opt(), it.max_opt()], |n| whole((*n).into())),
        Statistics::Int64(it) => both([it.min_opt(), it.max_opt()], |n| whole(*n)),
        Statistics::Float(it) => {
            both([it.min_opt(), it.max_opt()], |n| Some(Bound::Float((*n).into())))
        }
        Statistics::Double(it) => both([it.min_opt(), it.max_opt()], |n| Some(Bound::Float(*n))),
        Statistics::ByteArray(it) => both([it.min_opt(), it.max_opt()], |text| {
            text.as_utf8().ok().map(|text| Bound::Text(text.to_owned()))
        }),
        Statistics::FixedLenByteArray(it) => both([it.min_opt(), it.max_opt()], |digits| {
            let start = i128::from(*digits.data().first()? as i8);
            let number =
                digits.data()[1..].iter().fold(start, |n, byte| n << 8 | i128::from(*byte));
            Some(Bound::Whole(number))
        }),
        Statistics::Boolean(_) | Statistics::Int96(_) => None,
    }
}

/// `None` for a leaf inside a list, or one without statistics.
pub fn of_leaf(groups: &[RowGroupMetaData], leaf: usize) -> Option<LeafSummary> {
    let stored = groups.first()?.column(leaf).column_descr();
    let (mut nulls, mut ranges) = (0, Vec::new());
    for chunk in groups.iter().map(|group| group.column(leaf)) {
        let statistics = chunk.statistics().filter(|_| stored.max_rep_level() == 0)?;
        let own_nulls = statistics.null_count_opt()?;
        nulls += own_nulls;
        ranges.extend((own_nulls < chunk.num_values() as u64).then(|| bounds_of(statistics)));
    }
    let widest = |(a, b): (Bound, Bound), (c, d): (Bound, Bound)| {
        (if c < a { c } else { a }, if d > b { d } else { b })
    };
    let ranges = ranges.into_iter().collect::<Option<Vec<_>>>();
    let bounds = ranges.and_then(|ranges| ranges.into_iter().reduce(widest));
    Some(LeafSummary { path: stored.path().parts().to_vec(), nulls, bounds })
}
