//! What the dates and timestamps of a file mean, by its footer and by the settings.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType as Arrow, TimeUnit};
use parquet::basic::Type as Physical;

use super::footer::Footer;
use super::int96;
use crate::error::Result;
use crate::formats::Setup;
use crate::formats::stored::calendar::{Kind, Mode, Rebase};
use crate::formats::stored::conform::lost_nanos;
use crate::plan::DataType;
use crate::values::cast::{from_longs, to_longs};
use crate::values::time::Zone;

pub struct TimeOptions {
    /// The modes for a file that does not say which Spark wrote it.
    datetime_mode: Mode,
    int96_mode: Mode,
    /// The zone whose clock Impala's INT96 shows, if it is not to be taken for UTC.
    impala_zone: Option<Zone>,
    pub truncates_nanos: bool,
    /// Whether a timestamp with no zone is read as one.
    pub infers_ntz: bool,
}

impl TimeOptions {
    pub fn new(Setup { options, settings, rules }: &Setup) -> Result<Self> {
        let mode = |kind: Kind| Mode::parse(kind, options.get(kind.option()));
        let converts = settings.flag("spark.sql.parquet.int96TimestampConversion")?;
        let infers_ntz = settings.parsed("spark.sql.parquet.inferTimestampNTZ.enabled")?;
        Ok(Self {
            datetime_mode: mode(Kind::Datetime)?,
            int96_mode: mode(Kind::Int96)?,
            impala_zone: converts.then(|| rules.zone.clone()),
            truncates_nanos: options.flag("truncateNanoseconds", false)?,
            infers_ntz: infers_ntz.unwrap_or(true),
        })
    }

    pub fn for_file(&self, footer: &Footer) -> Result<FileTimes> {
        let (writer, note) = (footer.writer(), |key: &str| footer.note(key));
        Ok(FileTimes {
            datetime: Rebase::for_file(Kind::Datetime, self.datetime_mode, note)?,
            int96: Rebase::for_file(Kind::Int96, self.int96_mode, note)?,
            impala_zone: self.impala_zone.clone().filter(|_| !writer.starts_with("parquet-mr")),
            truncates_nanos: self.truncates_nanos,
            infers_ntz: self.infers_ntz,
        })
    }
}

pub struct FileTimes {
    pub datetime: Rebase,
    int96: Rebase,
    impala_zone: Option<Zone>,
    truncates_nanos: bool,
    infers_ntz: bool,
}

impl FileTimes {
    /// Whether [`Self::read`] may change a leaf of this type.
    pub fn affects(&self, stored: Physical) -> bool {
        stored == Physical::INT96 || self.datetime.mode != Mode::Corrected
    }

    /// A leaf as the library decoded it, with its dates and timestamps on today's calendar.
    pub fn read(
        &self,
        leaf: &ArrayRef,
        stored: Physical,
        place: &dyn Fn() -> String,
    ) -> Result<ArrayRef> {
        match leaf.data_type() {
            Arrow::FixedSizeBinary(_) if stored == Physical::INT96 => self.read_int96(leaf, place),
            Arrow::Date32 => self.datetime.apply(leaf, place),
            // Spark 2 had neither nanoseconds nor timestamps without a zone.
            Arrow::Timestamp(TimeUnit::Millisecond | TimeUnit::Microsecond, zone)
                if zone.is_some() || !self.infers_ntz =>
            {
                let options = CastOptions { safe: false, ..CastOptions::default() };
                let to = Arrow::Timestamp(TimeUnit::Microsecond, zone.clone());
                match cast_with_options(leaf, &to, &options) {
                    Ok(micros) if !self.datetime.spares(&micros)? => {
                        self.datetime.apply(&micros, place)
                    }
                    // The unit stays for a BIGINT, and an overflow is reported as it is conformed.
                    _ => Ok(leaf.clone()),
                }
            }
            _ => Ok(leaf.clone()),
        }
    }

    fn read_int96(&self, leaf: &ArrayRef, place: &dyn Fn() -> String) -> Result<ArrayRef> {
        let (times, is_cut) = int96::decode(leaf.as_fixed_size_binary());
        if is_cut && !self.truncates_nanos {
            return Err(lost_nanos(&place(), ""));
        }
        let times = self.int96.apply(&times, place)?;
        let Some(zone) = &self.impala_zone else { return Ok(times) };
        from_longs(to_longs(&times)?.unary(|local| zone.to_instant(local)), &DataType::Timestamp)
    }
}
