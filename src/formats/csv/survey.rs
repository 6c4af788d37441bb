//! One pass over files on every core, which finds the columns' types and where records start.
//!
//! A line in the middle of a file may lie inside quotes. Each range is read as if its first line
//! did not, and is read again if the range before it turns out to end elsewhere.

use std::ops::Range;
use std::sync::Arc;

use super::read::{CsvDecoder, Records};
use crate::codecs::csv::{Observed, TypeGuesser};
use crate::error::{Error, Result};
use crate::events::{Event, Job, Phase};
use crate::formats::source::{Sample, blocking, opened_at_once};
use crate::io::Task;
use crate::plan::DataType;
use crate::storage::InputFile;

struct Survey {
    /// From the start of the range's first record to that of the next range's.
    records: Range<u64>,
    columns: Vec<Observed>,
}

/// A range to survey, for the types of this many columns.
#[derive(Clone)]
struct Plot {
    csv: Arc<CsvDecoder>,
    file: InputFile,
    range: Range<u64>,
    width: usize,
    job: Job,
}

impl Plot {
    /// `is_certain` if the range is known to start at a record.
    fn survey(self, is_certain: bool) -> Result<Survey> {
        let Self { csv, file, range, width, job } = self;
        let mut records =
            Records::open(csv.clone(), &file, range.clone(), csv.width.get().copied())?;
        records.window.names_lines = is_certain;
        let start = if range.start == 0 { 0 } else { records.window.position };
        let (guesser, mut columns) = (csv.guesser(), vec![Observed::default(); width]);
        // The columns that are not yet known to be strings.
        let mut undecided: Vec<_> = (0..width).collect();
        while !records.is_done() {
            if job.is_cancelled() {
                return Err(Error::Cancelled);
            }
            let mut rows = 0;
            records.feed(usize::MAX, |record| {
                rows += 1;
                let mut has_settled = false;
                for &column in &undecided {
                    if let Some(text) = record.value(column) {
                        guesser.observe(&mut columns[column], text);
                        has_settled |= columns[column].is_settled();
                    }
                }
                if has_settled {
                    undecided.retain(|column| !columns[*column].is_settled());
                }
                Ok(())
            })?;
            if width > 0 {
                job.report(Event::Advanced {
                    units: rows,
                    bytes: records.window.take_bytes_read(),
                });
            }
        }
        let end =
            if records.window.is_at_file_end() { file.size() } else { records.window.position };
        Ok(Survey { records: start..end, columns })
    }
}

impl CsvDecoder {
    fn guesser(&self) -> TypeGuesser<'_> {
        TypeGuesser { values: &self.values, prefers_dates: self.prefers_dates }
    }

    pub(super) async fn infer_types(
        self: &Arc<Self>,
        width: usize,
        sample: &Sample<'_>,
    ) -> Result<Vec<DataType>> {
        let Sample { files, sizing, skipped, task } = sample;
        task.job.report(Event::Began(Phase::Inferring));
        let mut plots = Vec::new();
        for file in *files {
            let ranges = skipped.excuse(self.input.cut(file, sizing.split_bytes).await)?;
            plots.push(self.plots(file, ranges.unwrap_or_default(), width, task));
        }
        let mut attempts = attempt(plots.concat(), task).await?.into_iter();
        let (guesser, mut columns) = (self.guesser(), vec![Observed::default(); width]);
        for plots in plots {
            let own = attempts.by_ref().take(plots.len()).collect();
            for survey in skipped.excuse(self.confirm(plots, own).await)?.into_iter().flatten() {
                for (column, other) in columns.iter_mut().zip(survey.columns) {
                    guesser.combine(column, other);
                }
            }
        }
        Ok(columns.into_iter().map(|column| guesser.data_type(column)).collect())
    }

    /// Moves the bounds of the ranges to the starts of records.
    pub(super) async fn find_records(
        self: &Arc<Self>,
        file: &InputFile,
        ranges: Vec<Range<u64>>,
        task: &Task,
    ) -> Result<Vec<Range<u64>>> {
        let plots = self.plots(file, ranges, 0, task);
        let surveys = self.confirm(plots.clone(), attempt(plots, task).await?).await?;
        Ok(surveys.into_iter().map(|survey| survey.records).collect())
    }

    fn plots(
        self: &Arc<Self>,
        file: &InputFile,
        ranges: Vec<Range<u64>>,
        width: usize,
        task: &Task,
    ) -> Vec<Plot> {
        let plot = |range| Plot {
            csv: self.clone(),
            file: file.clone(),
            range,
            width,
            job: task.job.clone(),
        };
        ranges.into_iter().map(plot).collect()
    }

    /// Keeps the attempts that started where the one before ended, and redoes the others.
    async fn confirm(
        &self,
        plots: Vec<Plot>,
        attempts: Vec<Result<Survey>>,
    ) -> Result<Vec<Survey>> {
        let (mut surveys, mut start) = (Vec::<Survey>::new(), 0);
        let cut_file = plots.get(1).map(|plot| plot.file.url());
        for (plot, attempt) in plots.into_iter().zip(attempts) {
            let survey = match attempt {
                _ if start >= plot.range.end => continue,
                Ok(survey) if survey.records.start == start => survey,
                Err(error) if start == 0 => return Err(error),
                _ => {
                    let plot = Plot { range: start..plot.range.end, ..plot };
                    blocking(move || plot.survey(true)).await?
                }
            };
            start = survey.records.end;
            surveys.push(survey);
        }
        if let Some(url) = cut_file {
            self.ranges
                .lock()
                .insert(url, surveys.iter().map(|survey| survey.records.clone()).collect());
        }
        Ok(surveys)
    }
}

async fn attempt(plots: Vec<Plot>, task: &Task) -> Result<Vec<Result<Survey>>> {
    let survey = |plot: Plot| {
        let is_first = plot.range.start == 0;
        blocking(move || Ok(plot.survey(is_first)))
    };
    task.for_each_waiting(opened_at_once(plots.iter().map(|plot| &plot.file)), plots, survey).await
}
