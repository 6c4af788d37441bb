//! Functions of text and bytes.

mod basic;
mod charsets;
mod codecs;
mod columns;
mod decimal_format;
mod digests;
mod edit;
mod java_regex;
mod lengths;
mod number_format;
mod patterns;
mod printf;
mod regexp;
mod search;
mod similarity;
mod urls;

pub use patterns::{LikePrefix, like_prefix};

use super::Function;

pub const FAMILIES: &[&[Function]] = &[
    basic::FUNCTIONS,
    charsets::FUNCTIONS,
    codecs::FUNCTIONS,
    decimal_format::FUNCTIONS,
    digests::FUNCTIONS,
    edit::FUNCTIONS,
    lengths::FUNCTIONS,
    number_format::FUNCTIONS,
    patterns::FUNCTIONS,
    printf::FUNCTIONS,
    regexp::FUNCTIONS,
    search::FUNCTIONS,
    similarity::FUNCTIONS,
    urls::FUNCTIONS,
];
pub(super) use basic::{concat_text, reverse_text};
pub(super) use regexp::{Patterns, single_byte, split_pieces};
