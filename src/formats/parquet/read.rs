//! Reading Parquet files, a row group at a time.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use parquet::schema::types::Type;

use super::footer::Footer;
use super::groups::Groups;
use super::projection::Projection;
use super::schema::TypeOptions;
use super::skipping::Skipper;
use super::times::TimeOptions;
use super::{field_id, library_options, statistics};
use crate::error::{Class, Result};
use crate::formats::Setup;
use crate::formats::source::{Decoder, NextGroup, Opened, Sample, Sizing, Wanted, even_ranges};
use crate::formats::stored::infer::Inference;
use crate::formats::stored::matching::Matcher;
use crate::io::{Statistics, Task};
use crate::plan::{DataType, Field};
use crate::storage::InputFile;

const IGNORES_MISSING_IDS: &str = "spark.sql.parquet.fieldId.read.ignoreMissing";

pub struct ParquetDecoder {
    /// `None` if the schema is given.
    inference: Option<Arc<Inference>>,
    types: TypeOptions,
    pub(super) matcher: Matcher,
    pub(super) times: TimeOptions,
    requires_ids: bool,
    pub(super) trusts_statistics: bool,
}

impl ParquetDecoder {
    pub fn new(given: Option<&[Field]>, setup: &Setup) -> Result<Self> {
        library_options(setup)?;
        let (settings, times) = (setup.settings, TimeOptions::new(setup)?);
        let types = TypeOptions::new(settings, times.infers_ntz)?;
        let inference =
            Inference::new(setup, move |file| types.schema(&*Footer::read(file)?, file))?;
        let uses_ids = settings.flag("spark.sql.parquet.fieldId.read.enabled")?;
        Ok(Self {
            inference: given.is_none().then_some(inference),
            types,
            matcher: Matcher { rules: setup.rules.clone(), uses_ids },
            times,
            requires_ids: uses_ids && !settings.flag(IGNORES_MISSING_IDS)?,
            trusts_statistics: settings.parsed("spark.sql.parquet.filterPushdown")?.unwrap_or(true),
        })
    }

    /// Matched by id, every column of a file that has no ids would be null.
    fn check_ids(&self, footer: &Footer, file: &InputFile, wanted: &Wanted) -> Result<()> {
        #[recursive::recursive]
        fn has_ids(node: &Type) -> bool {
            node.get_basic_info().has_id()
                || (node.is_group() && node.get_fields().iter().any(|field| has_ids(field)))
        }
        let names_ids = |inner: &DataType| matches!(inner, DataType::Struct(fields) if fields.iter().any(|field| field_id(field).is_some()));
        if self.requires_ids
            && DataType::struct_of(wanted.selected()).contains(&names_ids)
            && !has_ids(footer.stored.root_schema())
        {
            let message = format!(
                "The schema has field ids, and {file} has none. To read nulls from such files, \
                 set {IGNORES_MISSING_IDS} to true."
            );
            return Err(Class::Runtime.error("FAILED_READ_FILE.PARQUET_FIELD_IDS_MISSING", message));
        }
        Ok(())
    }
}

#[async_trait]
impl Decoder for ParquetDecoder {
    fn name(&self) -> &'static str {
        "Parquet"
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

    fn is_columnar(&self) -> bool {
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
        statistics::of_file(file).map(Some)
    }

    fn open(
        self: Arc<Self>,
        file: &InputFile,
        range: Range<u64>,
        wanted: &Arc<Wanted>,
    ) -> Result<Opened> {
        let cached = Footer::cached(file)?;
        let may_be_gone = cached.is_some() && file.is_remote();
        let footer = cached.map_or_else(|| Footer::read(file), Ok)?;
        if let Some(inference) = &self.inference {
            inference.check(|| Ok(self.types.schema(&footer, file)?.fields), file, wanted)?;
        }
        self.check_ids(&footer, file, wanted)?;
        let projection = Arc::new(Projection::new(self, file, footer, wanted)?);
        Ok(Opened::Groups(Box::new(move |key_filters| {
            let skipper = Skipper::new(projection.clone(), key_filters);
            let mut groups = Groups::new(projection.clone(), skipper, &range)?;
            // No other request would find out that the file has changed since it was listed.
            if may_be_gone && groups.needs_no_page() {
                projection.file.ranges(std::slice::from_ref(&(0..1)))?;
            }
            Ok(Box::new(move || groups.next()) as NextGroup)
        })))
    }
}
