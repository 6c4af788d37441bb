//! Spark's values in Arrow arrays: casts, decimals, times and printing. Functions, formats and
//! connectors share them, and nothing here knows of expressions.

pub mod ansi;
pub mod arrays;
pub mod cast;
pub mod decimal;
pub mod sizes;
pub mod text;
pub mod time;
