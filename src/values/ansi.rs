//! The error for a value that only ANSI mode refuses.

use crate::error::{Class, Error};
use crate::settings::ANSI;

/// An error of ANSI mode, with the two ways to get past it.
pub fn ansi_error(class: Class, condition: &'static str, problem: &str, lenient: &str) -> Error {
    class.error(
        condition,
        format!("{problem} Use `{lenient}` to get NULL instead, or set {ANSI} to false."),
    )
}
