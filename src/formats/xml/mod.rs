//! XML files, in which each element of one name is a row.

mod read;
mod write;

pub use read::XmlDecoder;
pub(super) use write::format;

use crate::error::{Class, Result};
use crate::settings::Options;

fn row_tag(options: &Options) -> Result<&str> {
    options.text("rowTag").map(str::trim).ok_or_else(|| {
        let message = "XML needs the option rowTag, the name of the element that is a row.";
        Class::Analysis.error("XML_ROW_TAG_MISSING", message)
    })
}
