//! XML files.

use std::sync::Arc;

use super::source::Decoder;
use super::{Format, Setup};
use crate::error::{Error, Result};
use crate::plan::Field;

pub(super) fn decoder(_: Option<&[Field]>, _: &Setup) -> Result<Arc<dyn Decoder>> {
    Err(Error::unsupported("reading the format xml"))
}

pub(super) fn format(_: &[Field], _: &Setup) -> Result<Arc<dyn Format>> {
    Err(Error::unsupported("writing the format xml"))
}
