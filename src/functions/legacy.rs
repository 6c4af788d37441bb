//! The settings that bring back what a function did in another version of Spark.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::settings::{ANSI, Settings};

pub const MORE_CHARSETS: &str = "spark.sql.legacy.javaCharsets";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Legacy {
    /// Past 38 digits, the result of decimal arithmetic keeps its fraction and may overflow.
    pub keeps_decimal_scale: bool,
    /// An integer literal beside a decimal has all the digits of its type.
    pub wide_literals: bool,
    /// The size of null is -1.
    pub negative_size_of_null: bool,
    /// A statistic of too few rows is NaN, not null.
    pub nan_statistics: bool,
    /// A cast to text puts maps and structs in square brackets, and leaves nulls out.
    pub bracketed_casts: bool,
    /// A date or a time is compared with text as text.
    pub compares_times_as_text: bool,
    pub concat_gives_text: bool,
    pub elt_gives_text: bool,
    pub hashes_maps: bool,
    /// `encode` and `decode` take any charset.
    pub more_charsets: bool,
    /// Base64 has no line breaks.
    pub unbroken_base64: bool,
    /// `array_insert` at -1 puts the value before the last element, not after it.
    pub inserts_before_last: bool,
}

impl Legacy {
    pub fn new(settings: &Settings) -> Result<Self> {
        let is = |value: bool, key: &str| -> Result<bool> {
            Ok(settings.parsed::<bool>(key)? == Some(value))
        };
        Ok(Self {
            keeps_decimal_scale: is(false, "spark.sql.decimalOperations.allowPrecisionLoss")?,
            wide_literals: is(false, "spark.sql.legacy.literal.pickMinimumPrecision")?,
            negative_size_of_null: is(false, ANSI)? && !is(false, "spark.sql.legacy.sizeOfNull")?,
            nan_statistics: is(true, "spark.sql.legacy.statisticalAggregate")?,
            bracketed_casts: is(true, "spark.sql.legacy.castComplexTypesToString.enabled")?,
            compares_times_as_text: is(
                true,
                "spark.sql.legacy.typeCoercion.datetimeToString.enabled",
            )?,
            concat_gives_text: is(true, "spark.sql.function.concatBinaryAsString")?,
            elt_gives_text: is(true, "spark.sql.function.eltOutputAsString")?,
            hashes_maps: is(true, "spark.sql.legacy.allowHashOnMapType")?,
            more_charsets: is(true, MORE_CHARSETS)?,
            unbroken_base64: is(false, "spark.sql.chunkBase64String.enabled")?,
            inserts_before_last: is(true, "spark.sql.legacy.negativeIndexInArrayInsert")?,
        })
    }
}
