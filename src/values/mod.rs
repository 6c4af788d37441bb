//! Spark's values in Arrow arrays: casts, decimals, times and printing. Functions, formats and
//! connectors share them, and nothing here knows of expressions.

pub mod ansi;
pub mod arrays;
pub mod bytes;
pub mod cast;
pub mod copy;
pub mod decimal;
pub mod leaves;
pub mod marks;
pub mod sizes;
pub mod text;
pub mod time;
pub mod variant;
pub mod words;
