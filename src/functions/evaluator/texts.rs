//! `=`, `<>` and `IN` between text and a few constants. Most values differ from a constant in their
//! length or their first eight bytes, which are compared as numbers.

use arrow::array::{Array, BooleanArray, StringArray};
use arrow::buffer::BooleanBuffer;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use crate::values::arrays::span;
use crate::values::bytes::load;

/// A longer list is better off as a hash table.
pub const MOST_TEXTS: usize = 10;
const WORD: usize = size_of::<u64>();

pub struct TextSet {
    texts: Vec<String>,
    /// The first word and the length of each.
    heads: Vec<(u64, usize)>,
    is_negated: bool,
}

/// The first word of the value that takes so many of these bytes.
#[inline]
fn head(bytes: &[u8], length: usize) -> (u64, usize) {
    let own_bytes = u64::MAX.checked_shr(8 * (WORD - length.min(WORD)) as u32).unwrap_or(0);
    (u64::from_le_bytes(load(bytes, 0)) & own_bytes, length)
}

impl TextSet {
    /// The value and the constants, if the expression is such a test.
    pub fn tested_by(expr: &Expr) -> Option<(&Expr, Self)> {
        let (value, constants, is_negated) = match expr {
            Expr::InList(InList { expr, list, negated }) if list.len() <= MOST_TEXTS => {
                (expr, &list[..], *negated)
            }
            Expr::BinaryExpr(BinaryExpr {
                left,
                op: op @ (Operator::Eq | Operator::NotEq),
                right,
            }) => {
                let (value, constant) =
                    if left.as_literal().is_some() { (right, left) } else { (left, right) };
                (value, std::slice::from_ref(&**constant), *op == Operator::NotEq)
            }
            _ => return None,
        };
        let text = |constant: &Expr| match constant.as_literal()? {
            ScalarValue::Utf8(text) => text.clone(),
            _ => None,
        };
        let texts = constants.iter().map(text).collect::<Option<Vec<_>>>()?;
        let heads = texts.iter().map(|text| head(text.as_bytes(), text.len())).collect();
        (!texts.is_empty()).then_some((&**value, Self { texts, heads, is_negated }))
    }

    pub fn test(&self, values: &StringArray) -> BooleanArray {
        let (offsets, bytes) = (values.value_offsets(), values.value_data());
        let has_long = self.texts.iter().any(|text| text.len() > WORD);
        let found = BooleanBuffer::collect_bool(values.len(), |row| {
            let span = span(offsets, row);
            let (word, length) = head(&bytes[span.start..], span.len());
            // Without a branch, which would often be guessed wrongly.
            let is_alike =
                self.heads.iter().fold(false, |any, it| any | ((it.0 == word) & (it.1 == length)));
            match has_long && is_alike {
                true => self.texts.iter().any(|text| *text.as_bytes() == bytes[span.clone()]),
                false => is_alike,
            }
        });
        BooleanArray::new(if self.is_negated { !&found } else { found }, values.nulls().cloned())
    }
}
