//! Reading ORC files, a stripe at a time.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use async_trait::async_trait;
use orc_rust::projection::ProjectionMask;
use orc_rust::schema::RootDataType;
use orc_rust::stripe::StripeMetadata;

use super::library_options;
use super::stripes::{BATCH_ROWS, OpenStripe, bounds};
use super::tail::Tail;
use crate::error::{Error, Result};
use crate::formats::Setup;
use crate::formats::source::{
    Decoder, Opened, Rows, Sample, Sizing, Wanted, even_ranges, may_hold,
};
use crate::formats::stored::infer::Inference;
use crate::formats::stored::matching::Matcher;
use crate::formats::stored::selection::{Selected, with_panics_as_damage};
use crate::io::{Statistics, Task};
use crate::plan::{DataType, Field};
use crate::storage::InputFile;

pub struct OrcDecoder {
    /// `None` if the schema is given.
    inference: Option<Arc<Inference>>,
    matcher: Arc<Matcher>,
    by_position: bool,
    truncates_nanos: bool,
    trusts_statistics: bool,
}

impl OrcDecoder {
    pub(in crate::formats) fn new(given: Option<&[Field]>, setup: &Setup) -> Result<Self> {
        let inference = Inference::new(setup, |file| Ok(Tail::read(file)?.fields(file)?.into()))?;
        Ok(Self {
            inference: given.is_none().then_some(inference),
            matcher: Arc::new(Matcher::by_name(&setup.rules)),
            by_position: library_options(setup)?.flag("orc.force.positional.evolution", false)?,
            truncates_nanos: setup.options.flag("truncateNanoseconds", false)?,
            trusts_statistics: setup
                .settings
                .parsed("spark.sql.orc.filterPushdown")?
                .unwrap_or(true),
        })
    }
}

#[async_trait]
impl Decoder for OrcDecoder {
    fn name(&self) -> &'static str {
        "ORC"
    }

    async fn fields(
        self: Arc<Self>,
        given: Option<Vec<Field>>,
        sample: Sample<'_>,
    ) -> Result<Vec<Field>> {
        match &self.inference {
            Some(inference) => inference.clone().fields(sample).await,
            None => Ok(given.unwrap_or_default()),
        }
    }

    async fn sampled_fields(self: Arc<Self>, sample: Sample<'_>) -> Result<Option<Vec<Field>>> {
        match &self.inference {
            Some(inference) => inference.clone().sampled_fields(sample).await,
            None => Ok(None),
        }
    }

    fn finds_columns_by_name(&self) -> bool {
        true
    }

    async fn cut(
        self: Arc<Self>,
        file: &InputFile,
        sizing: Sizing,
        _: &Task,
    ) -> Result<Vec<Range<u64>>> {
        Ok(even_ranges(file.size(), sizing.split_bytes))
    }

    fn statistics(&self, file: &InputFile) -> Result<Option<Statistics>> {
        Ok(Some(Statistics::of_rows(Tail::read(file)?.metadata.number_of_rows() as f64)))
    }

    fn open(
        self: Arc<Self>,
        file: &InputFile,
        range: Range<u64>,
        wanted: &Arc<Wanted>,
    ) -> Result<Opened> {
        let tail = Tail::read(file)?;
        let stored = tail.fields(file)?;
        if let Some(inference) = &self.inference {
            inference.check(|| Ok(stored.clone()), file, wanted)?;
        }
        // Old versions of Hive kept the columns' names only in the metastore.
        let is_nameless = stored.iter().all(|field| field.name.starts_with("_col"));
        let by_position = self.by_position || (is_nameless && self.inference.is_none());
        let selected = Selected::new(file, &stored, wanted, &self.matcher, by_position)?;
        let root = tail.metadata.root_data_type();
        let number = |place: &usize| root.children()[*place].data_type().column_index();
        let columns =
            root.project(&ProjectionMask::roots(root, selected.places.iter().map(number)));
        let may_match = |stripe: &StripeMetadata| {
            let known = |name: &str| {
                let (at, data_type) = selected.source_of(name)?;
                let is_own = selected.fields[at].data_type == *data_type;
                bounds(stripe, number(&selected.places[at]), data_type).filter(|_| is_own)
            };
            !(self.trusts_statistics && tail.has_sound_statistics)
                || wanted.filters.iter().all(|filter| may_hold(filter, &known))
        };
        let mut stripes = tail.metadata.stripe_metadatas().to_vec();
        file.check_ranges(&Vec::from_iter(
            stripes.iter().map(|it| it.offset()..it.footer_offset()),
        ))?;
        stripes.retain(|it| {
            range.contains(&(it.offset().midpoint(it.footer_offset()))) && may_match(it)
        });
        let mut piece = Piece {
            truncates_nanos: self.truncates_nanos,
            tail,
            selected,
            columns,
            stripes: stripes.into_iter(),
            current: None,
            rows_left: 0,
            bytes_per_row: 0.0,
        };
        let file = file.clone();
        Ok(Opened::rows(move || with_panics_as_damage(&file, || next_rows(&mut piece, &file))))
    }
}

struct Piece {
    truncates_nanos: bool,
    tail: Tail,
    selected: Selected,
    columns: RootDataType,
    stripes: std::vec::IntoIter<StripeMetadata>,
    /// `None` if no column is read.
    current: Option<OpenStripe>,
    rows_left: usize,
    bytes_per_row: f64,
}

impl Piece {
    fn next(&mut self) -> Result<Option<Rows>> {
        let Self { tail, selected, columns, .. } = self;
        let file = &selected.file;
        while self.rows_left == 0 {
            self.current = None;
            let Some(stripe) = self.stripes.next() else { return Ok(None) };
            self.rows_left = stripe.number_of_rows() as usize;
            self.bytes_per_row = stripe.data_length() as f64 / self.rows_left as f64;
            if !selected.places.is_empty() {
                let opened = OpenStripe::new(file, tail, columns, &stripe, self.truncates_nanos);
                self.current = Some(opened?);
            }
        }
        let (count, mut read, mut held) = (self.rows_left.min(BATCH_ROWS), Vec::new(), 0);
        if let Some(stripe) = &mut self.current {
            let batch = stripe.batches.next().transpose().map_err(|error| file.damaged(error))?;
            let batch = batch
                .filter(|it| it.num_rows() == count && it.num_columns() == selected.fields.len())
                .ok_or_else(|| file.damaged("a stripe miscounts its rows"))?;
            let types = columns.children().iter().zip(&selected.fields);
            for (column, (stored, field)) in batch.columns().iter().zip(types) {
                let place = || selected.place(field);
                read.push(stripe.convert(column, stored.data_type(), &field.data_type, &place)?);
            }
            held = stripe.held;
        }
        self.rows_left -= count;
        let bytes = (self.bytes_per_row * count as f64) as u64;
        Ok(Some(Rows { columns: selected.wanted(&read, count)?, count, bytes, held }))
    }
}

/// Arrow's writer gives a time before 1970 a negative fraction, on which the library overflows.
/// Such a file is not damaged, and must not be skipped as if it were.
fn next_rows(piece: &mut Piece, file: &InputFile) -> Result<Option<Rows>> {
    let is_time = |inner: &DataType| matches!(inner, DataType::Timestamp | DataType::TimestampNtz);
    let has_times = piece.selected.fields.iter().any(|field| field.data_type.contains(&is_time));
    catch_unwind(AssertUnwindSafe(|| piece.next())).unwrap_or_else(|panic| {
        if !has_times || panic.downcast_ref() != Some(&"attempt to multiply with overflow") {
            resume_unwind(panic);
        }
        Err(Error::unsupported(format!(
            "timestamps before 1970 whose fraction of a second is stored as negative, as in {file}"
        )))
    })
}
