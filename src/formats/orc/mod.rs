//! ORC files. `orc-rust` handles the bytes.
//!
//! As in Spark and Hive, a timestamp is stored as a time on the clock of the machine that writes it,
//! and reads as the same time on the clock of the machine that reads it. Old dates are stored on the
//! Julian calendar.

mod read;
mod stripes;
mod tail;
mod times;
mod write;

pub use read::OrcDecoder;
pub use write::Orc;

use super::Setup;
use crate::error::Result;
use crate::settings::{Known, Options};

/// The keys of ORC's Java library, which come as options or as Hadoop's settings.
fn library_options(setup: &Setup) -> Result<Options> {
    let hadoop = setup.settings.hadoop(&setup.options);
    let options: Options = hadoop.iter().filter(|(key, _)| key.starts_with("orc.")).collect();
    Known::Orc.check(options.iter())?;
    Ok(options)
}
