//! Comparisons with a `char(n)` column, whose values are padded with spaces.

use super::scope::Scope;
use crate::error::Result;
use crate::functions::{self, Typed};
use crate::plan::{DataType, ExprRef, Field};

const COMPARISONS: [&str; 9] = ["=", "<=>", "!=", "<", "<=", ">", ">=", "between", "in"];

impl Scope<'_> {
    /// A call's arguments. Such columns, and the constants beside them, are padded to one length.
    pub(super) fn padded(&mut self, name: &str, args: &[ExprRef]) -> Result<Vec<Typed>> {
        let values = self.values(args)?;
        if !COMPARISONS.contains(&name) || values.len() != args.len() {
            return Ok(values);
        }
        let width = |arg: &ExprRef| Field::char_length(&self.plain_column(arg)?.0.field);
        let widths: Vec<_> = args.iter().map(width).collect();
        let length = |(width, value): (&Option<usize>, &Typed)| {
            width.or_else(|| Some(value.value()?.try_as_str()??.chars().count()))
        };
        let lengths: Option<Vec<_>> = widths.iter().zip(&values).map(length).collect();
        let Some(lengths) = lengths.filter(|_| widths.iter().any(Option::is_some)) else {
            return Ok(values);
        };
        let longest = lengths.iter().copied().max().unwrap_or(0);
        let pad = |(value, length): (Typed, usize)| {
            if length == longest {
                return Ok(value);
            }
            let (name, to) =
                (value.name.clone(), Typed::constant(longest as i32, DataType::Integer));
            Ok(functions::call("rpad", vec![value, to], self.rules)?.named(name))
        };
        values.into_iter().zip(lengths).map(pad).collect()
    }
}
