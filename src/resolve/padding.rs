//! Comparisons with a `char(n)` column, whose values are padded with spaces.

use super::column::ColumnRef;
use super::scope::Scope;
use crate::error::Result;
use crate::functions::{self, Rules, Typed};
use crate::plan::{DataType, ExprRef};

const COMPARISONS: [&str; 10] =
    ["=", "<=>", "!=", "<", "<=", ">", ">=", "between", "equal_null", "in"];

impl Scope<'_> {
    /// A call's arguments. Such columns, and the constants beside them, are padded to one length.
    pub(super) fn padded(&mut self, name: &str, args: &[ExprRef]) -> Result<Vec<Typed>> {
        let values = self.values(args)?;
        if !COMPARISONS.contains(&name) || values.len() != args.len() {
            return Ok(values);
        }
        let width = |arg: &ExprRef| match self.plain_column(arg) {
            Some((column, _)) => column.field.char_length(),
            None => self.context.outer.as_ref()?.char_length(arg),
        };
        let widths: Vec<_> = args.iter().map(width).collect();
        pad_alike(values, &widths, self.rules)
    }
}

/// The columns that a join compares because they have one name.
pub(super) fn padded_columns(columns: &[ColumnRef], rules: &Rules) -> Result<Vec<Typed>> {
    let widths: Vec<_> = columns.iter().map(|column| column.field.char_length()).collect();
    pad_alike(columns.iter().map(|column| column.typed()).collect(), &widths, rules)
}

/// `widths` has the length of each value that is such a column.
fn pad_alike(values: Vec<Typed>, widths: &[Option<usize>], rules: &Rules) -> Result<Vec<Typed>> {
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
        let (name, to) = (value.name.clone(), Typed::constant(longest as i32, DataType::Integer));
        Ok(functions::call("$char_as_read", vec![value, to], rules)?.named(name))
    };
    values.into_iter().zip(lengths).map(pad).collect()
}
