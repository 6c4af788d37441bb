//! `split(text, ',')[2]`, without making the other pieces.

use arrow::array::ArrayRef;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;

use super::lookup::outside;
use crate::error::Result;
use crate::functions::kernel::rows::Rows;
use crate::functions::kernel::{Args, types_of};
use crate::functions::strings::single_byte;
use crate::functions::{Call, Rules, Typed};
use crate::plan::DataType;
use crate::values::bytes::push_short;
use crate::values::words::find_byte;

/// `None` unless the array is a split at one character, and the index a constant.
pub(super) fn split_piece(array: &Typed, index: &Typed, rules: &Rules) -> Result<Option<Typed>> {
    let Expr::ScalarFunction(split) = &array.expr else { return Ok(None) };
    let constants: Vec<_> = split.args.iter().skip(1).map(Expr::as_literal).collect();
    let (
        [Some(ScalarValue::Utf8(Some(pattern))), Some(ScalarValue::Int32(Some(..=0)))],
        Some(ScalarValue::Int32(Some(0..))),
    ) = (&constants[..], index.value())
    else {
        return Ok(None);
    };
    if split.name() != "split" || types_of(split).is_none() || single_byte(pattern).is_none() {
        return Ok(None);
    }
    let text = Typed { expr: split.args[0].clone(), data_type: DataType::String, ..array.clone() };
    let call = Call::new("split_piece", vec![text, Typed::text(pattern), index.clone()], rules);
    call.partial_kernel(DataType::String, pieces).map(Some)
}

fn pieces(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let separator = rows.constant(1).and_then(single_byte).unwrap_or_default();
    let index = rows.constant(2).unwrap_or(0);
    rows.try_write(|text: &[u8], out| {
        let mut piece = 0..find_byte(text, 0, separator);
        for count in 1..=index {
            if piece.end == text.len() && args.rules.ansi {
                return Err(outside("INVALID_ARRAY_INDEX", index, count as usize, "get"));
            } else if piece.end == text.len() {
                return Ok(false);
            }
            piece = piece.end + 1..find_byte(text, piece.end + 1, separator);
        }
        push_short(out, &text[piece]);
        Ok(true)
    })
}
