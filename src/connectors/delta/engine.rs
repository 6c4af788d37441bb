//! What `delta_kernel` needs of an engine, on our own stores. Every call blocks.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::json::ReaderBuilder;
use bytes::Bytes;
use delta_kernel::engine::arrow_conversion::TryFromArrow;
use delta_kernel::engine::arrow_data::ArrowEngineData;
use delta_kernel::engine::arrow_expression::ArrowEvaluationHandler;
use delta_kernel::engine::{arrow_utils, reader_options, writer_options};
use delta_kernel::schema::{SchemaRef, StructType};
use delta_kernel::{
    EngineData, EvaluationHandler, FileDataReadResultIterator, FileMeta, FileSize, FileSlice,
    FilteredEngineData, JsonHandler, KernelError, KernelResult, KernelResultIterator,
    KernelResultIteratorStatic, ParquetFooter, ParquetHandler, PredicateRef, StorageHandler,
};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

use crate::error::{Error, Result};
use crate::storage::{InputFile, TableFolder, file_name, parent};

const FILES_AT_ONCE: usize = 64;
const BATCH_ROWS: usize = 8192;
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'=');

/// A path as it stands in a URI.
pub fn escaped(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED).to_string()
}

pub fn unescaped(uri: &str) -> String {
    percent_decode_str(uri).decode_utf8_lossy().into_owned()
}

impl From<Error> for KernelError {
    fn from(error: Error) -> Self {
        Self::GenericError { source: Box::new(error) }
    }
}

/// The error without the wrapper that holds its backtrace.
pub fn cause(error: KernelError) -> KernelError {
    match error {
        KernelError::Backtraced { source, .. } => cause(*source),
        other => other,
    }
}

#[derive(Clone)]
pub struct Engine {
    pub folder: TableFolder,
}

impl Engine {
    pub fn url(&self, path: &str) -> KernelResult<Url> {
        Ok(Url::parse(&format!("{}{}", self.folder.origin(), escaped(path)))?)
    }

    pub fn path(&self, url: &Url) -> Result<String> {
        self.folder.path_of_url(&unescaped(url.as_str()))
    }

    fn describe(&self, file: &InputFile) -> KernelResult<FileMeta> {
        Ok(FileMeta::new(self.url(file.path())?, file.modified() / 1000, file.size()))
    }

    fn read(&self, url: &Url) -> KernelResult<Bytes> {
        self.folder.read(&self.path(url)?)?.ok_or_else(|| KernelError::file_not_found(url))
    }

    /// The files' bytes in their order, fetched a few at a time.
    fn read_each(&self, files: &[FileMeta]) -> KernelResultIteratorStatic<(Url, Bytes)> {
        let is_small = files.iter().all(|file| file.size < 1 << 20);
        let groups = files.chunks(if is_small { FILES_AT_ONCE } else { 1 }).map(<[_]>::to_vec);
        let engine = self.clone();
        Box::new(Vec::from_iter(groups).into_iter().flat_map(move |files| {
            let read = |file: &FileMeta| {
                Ok(engine.read(&file.location).map(|bytes| (file.location.clone(), bytes)))
            };
            engine.folder.ask_each(&files, read).unwrap_or_else(|error| vec![Err(error.into())])
        }))
    }

    /// The batches that `open` finds in each file.
    fn batches<I: Iterator<Item = KernelResult<ArrowEngineData>> + Send + 'static>(
        &self,
        files: &[FileMeta],
        open: impl Fn(Url, Bytes) -> KernelResult<I> + Send + 'static,
    ) -> FileDataReadResultIterator {
        Box::new(self.read_each(files).flat_map(move |file| -> FileDataReadResultIterator {
            match file.and_then(|(url, bytes)| open(url, bytes)) {
                Ok(batches) => Box::new(batches.map(|batch| Ok(Box::new(batch?) as _))),
                Err(error) => Box::new(std::iter::once(Err(error))),
            }
        }))
    }
}

impl delta_kernel::Engine for Engine {
    fn evaluation_handler(&self) -> Arc<dyn EvaluationHandler> {
        Arc::new(ArrowEvaluationHandler)
    }

    fn storage_handler(&self) -> Arc<dyn StorageHandler> {
        Arc::new(self.clone())
    }

    fn json_handler(&self) -> Arc<dyn JsonHandler> {
        Arc::new(self.clone())
    }

    fn parquet_handler(&self) -> Arc<dyn ParquetHandler> {
        Arc::new(self.clone())
    }
}

impl StorageHandler for Engine {
    /// Subfolders are left out. Only commits that a catalog manages lie in one.
    fn list_from(&self, url: &Url) -> KernelResult<KernelResultIteratorStatic<FileMeta>> {
        let path = self.path(url)?;
        let files = match url.path().ends_with('/') {
            true => self.folder.files_after(&path, "")?,
            false => self.folder.files_after(parent(&path), file_name(&path))?,
        };
        let engine = self.clone();
        Ok(Box::new(files.into_iter().map(move |file| engine.describe(&file))))
    }

    fn read_files(&self, files: Vec<FileSlice>) -> KernelResult<KernelResultIteratorStatic<Bytes>> {
        let engine = self.clone();
        Ok(Box::new(files.into_iter().map(move |(url, range)| {
            let whole = engine.read(&url)?;
            let Some(range) = range else { return Ok(whole) };
            let part = whole.get(range.start as usize..range.end as usize);
            let short = || KernelError::generic(format!("{url} is cut short"));
            part.map(|part| whole.slice_ref(part)).ok_or_else(short)
        })))
    }

    fn copy_atomic(&self, from: &Url, to: &Url) -> KernelResult<()> {
        self.put(to, self.read(from)?, false)
    }

    fn put(&self, url: &Url, content: Bytes, overwrite: bool) -> KernelResult<()> {
        let path = self.path(url)?;
        match overwrite {
            true => Ok(self.folder.replace(&path, content)?),
            false if self.folder.create(&path, &content)? => Ok(()),
            false => Err(KernelError::FileAlreadyExists(path)),
        }
    }

    fn head(&self, url: &Url) -> KernelResult<FileMeta> {
        let file = self.folder.file(&self.path(url)?)?;
        self.describe(&file.ok_or_else(|| KernelError::file_not_found(url))?)
    }

    fn delete(&self, url: &Url) -> KernelResult<()> {
        Ok(self.folder.remove(self.folder.file(&self.path(url)?)?.as_slice())?)
    }
}

impl JsonHandler for Engine {
    fn parse_json(
        &self,
        texts: Box<dyn EngineData>,
        schema: SchemaRef,
    ) -> KernelResult<Box<dyn EngineData>> {
        arrow_utils::parse_json(texts, schema)
    }

    fn read_json_files(
        &self,
        files: &[FileMeta],
        schema: SchemaRef,
        _: Option<PredicateRef>,
    ) -> KernelResult<FileDataReadResultIterator> {
        let stored = Arc::new(arrow_utils::json_arrow_schema(&schema)?);
        let order: Arc<[_]> = arrow_utils::build_json_reorder_indices(&schema)?.into();
        Ok(self.batches(files, move |url, bytes| {
            // The reader makes room for a whole batch, and most commits have a few lines.
            let lines = memchr::memchr_iter(b'\n', &bytes).count() + 1;
            let reader = ReaderBuilder::new(stored.clone()).with_coerce_primitive(true);
            let reader = reader.with_batch_size(lines.min(BATCH_ROWS));
            let order = order.clone();
            let arrange = move |batch: Result<RecordBatch, _>| {
                let damaged = |why| KernelError::generic(format!("{url} is damaged: {why}"));
                arrow_utils::fixup_json_read(batch.map_err(damaged)?, &order, url.as_str())
            };
            Ok(reader.build(std::io::Cursor::new(bytes))?.map(arrange))
        }))
    }

    fn write_json_file(
        &self,
        url: &Url,
        rows: KernelResultIterator<'_, FilteredEngineData>,
        overwrite: bool,
    ) -> KernelResult<FileSize> {
        let content = Bytes::from(arrow_utils::to_json_bytes(rows)?);
        self.put(url, content.clone(), overwrite).map(|()| content.len() as FileSize)
    }
}

impl ParquetHandler for Engine {
    fn read_parquet_files(
        &self,
        files: &[FileMeta],
        schema: SchemaRef,
        _: Option<PredicateRef>,
    ) -> KernelResult<FileDataReadResultIterator> {
        Ok(self.batches(files, move |url, bytes| {
            let footer = ArrowReaderMetadata::load(&bytes, reader_options())?;
            let (order, columns) = arrow_utils::parquet_read_plan(&schema, &footer)?;
            let mut reader = ParquetRecordBatchReaderBuilder::new_with_metadata(bytes, footer);
            if let Some(columns) = columns {
                reader = reader.with_projection(columns);
            }
            let schema = schema.clone();
            Ok(reader.with_batch_size(BATCH_ROWS).build()?.map(move |batch| {
                let url = Some(url.as_str());
                arrow_utils::fixup_parquet_read(batch?, &order, None, url, Some(&schema))
            }))
        }))
    }

    fn write_parquet_file(
        &self,
        url: Url,
        batches: KernelResultIteratorStatic<Box<dyn EngineData>>,
    ) -> KernelResult<FileSize> {
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let mut file = None;
        for batch in batches {
            let batch = RecordBatch::from(*ArrowEngineData::try_from_engine_data(batch?)?);
            let mut writer = file.map_or_else(
                || {
                    let options = writer_options().with_properties(properties.clone());
                    ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options)
                },
                Ok,
            )?;
            writer.write(&batch)?;
            file = Some(writer);
        }
        let file = file.ok_or_else(|| KernelError::generic("a checkpoint has no rows"))?;
        let content = Bytes::from(file.into_inner()?);
        self.put(&url, content.clone(), true).map(|()| content.len() as FileSize)
    }

    fn read_parquet_footer(&self, file: &FileMeta) -> KernelResult<ParquetFooter> {
        let footer = ArrowReaderMetadata::load(&self.read(&file.location)?, reader_options())?;
        Ok(ParquetFooter {
            schema: Arc::new(StructType::try_from_arrow(footer.schema().as_ref())?),
        })
    }
}
