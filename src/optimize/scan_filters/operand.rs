//! The side of a test that reads a field, and tests of it restated as tests of the field itself.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr::ScalarFunction;

use super::Rows;
use super::conversion::{Conversion, Span, is_conversion};
use crate::functions::NORMALIZE_FLOAT;
use crate::functions::cast::CAST;
use crate::functions::collections::STRUCT_FIELD;
use crate::io::{Comparison, Filter, SourceSchema, Test};
use crate::plan::{DataType, Field};
use crate::values::cast::{Converter, Mode};
use crate::values::time::Zone;

/// Each test gives `None` if it says nothing of the field.
pub struct Operand {
    path: Vec<String>,
    data_type: DataType,
    form: Form,
    /// Whether the type is a sample's, so that a cast may turn other values into a constant too.
    may_have_fractions: bool,
}

/// What becomes of the field before it is tested.
enum Form {
    Unchanged,
    Converted(Box<Conversion>),
    /// An integer or a date as text. Without ANSI, that is how it meets a list of strings.
    Printed,
}

impl Operand {
    pub fn of(mut expr: &Expr, schema: &SourceSchema) -> Option<Self> {
        let mut calls: Vec<&ScalarFunction> = Vec::new();
        while let Expr::ScalarFunction(call) = expr
            && let [input] = &call.args[..]
            && is_conversion(call)
        {
            calls.insert(0, call);
            expr = input;
        }
        let (path, data_type) = field_path(expr, &schema.fields)?;
        let prints = |call: &ScalarFunction| {
            call.name() == CAST
                && (data_type.is_integral() || data_type == DataType::Date)
                && call.func.return_type(&[]).is_ok_and(|to| to == DataType::String.to_arrow())
        };
        let form = match calls[..] {
            _ if calls.iter().all(|call| call.name() == NORMALIZE_FLOAT) => Form::Unchanged,
            [call] if prints(call) => Form::Printed,
            _ => Form::Converted(Conversion::new(&data_type, &calls)?.into()),
        };
        let may_have_fractions = schema.sampled && data_type.is_numeric();
        Some(Self { path, data_type, form, may_have_fractions })
    }

    fn test(&self, test: Test) -> Rows {
        let (path, data_type) = (self.path.clone(), self.data_type.clone());
        Rows::Where(Filter::Test { path, data_type, test })
    }

    pub fn is_null(&self, wanted: bool) -> Option<Rows> {
        match &self.form {
            _ if !wanted => Some(self.test(Test::IsNotNull)),
            // A date too far away for a timestamp may become null.
            Form::Converted(_) if self.data_type.is_datetime() => None,
            _ => Some(self.test(Test::IsNull)),
        }
    }

    pub fn starts_with(&self, prefix: String) -> Option<Rows> {
        matches!(self.form, Form::Unchanged).then(|| self.test(Test::StartsWith(prefix)))
    }

    pub fn is_among(&self, mut values: Vec<ScalarValue>) -> Option<Rows> {
        values.retain(|value| !value.is_null());
        let listed = |values| Some(Rows::in_any([self.test(Test::In(values))]));
        match &self.form {
            _ if values.is_empty() => Some(Rows::None),
            _ if self.data_type.is_nested() => None,
            Form::Unchanged => listed(values),
            Form::Printed => listed(self.parsed(values)?),
            Form::Converted(conversion) => {
                let equal = |span: Span| match span.only.filter(|_| !self.may_have_fractions) {
                    Some(value) => self.test(Test::In(vec![value])),
                    None => {
                        Rows::in_all([self.above(span.last_less), self.below(span.first_greater)])
                    }
                };
                Some(Rows::in_any(conversion.spans(&values)?.into_iter().map(equal)))
            }
        }
    }

    /// No value is null.
    pub fn compares_to_all(&self, comparison: Comparison, values: &[ScalarValue]) -> Option<Rows> {
        let exactly = |value| self.test(Test::Compare(comparison, value));
        let conversion = match &self.form {
            Form::Unchanged => return Some(Rows::in_all(values.iter().cloned().map(exactly))),
            Form::Printed => return None,
            Form::Converted(conversion) => conversion,
        };
        let restated =
            |span: Span| match (span.only.filter(|_| !self.may_have_fractions), comparison) {
                (Some(value), _) => exactly(value),
                (None, Comparison::Less) => self.below(span.first_not_less),
                (None, Comparison::LessOrEqual) => self.below(span.first_greater),
                (None, Comparison::Greater) => self.above(span.last_not_greater),
                (None, Comparison::GreaterOrEqual) => self.above(span.last_less),
                (None, Comparison::NotEqual) => Rows::in_any([
                    self.below(span.first_not_less),
                    self.above(span.last_not_greater),
                ]),
            };
        Some(Rows::in_all(conversion.spans(values)?.into_iter().map(restated)))
    }

    /// Bounds are strict and lie outside: `n >= 1.5` is `n > 1`, and not `n >= 2`. If the type came
    /// from a sample, the scan then still meets a 1.7, and widens the schema.
    fn above(&self, bound: Option<ScalarValue>) -> Rows {
        self.test(bound.map_or(Test::IsNotNull, |bound| Test::Compare(Comparison::Greater, bound)))
    }

    fn below(&self, bound: Option<ScalarValue>) -> Rows {
        self.test(bound.map_or(Test::IsNotNull, |bound| Test::Compare(Comparison::Less, bound)))
    }

    /// The values of the field that may be printed as these texts, if each text is one.
    fn parsed(&self, texts: Vec<ScalarValue>) -> Option<Vec<ScalarValue>> {
        let (texts, zone) = (ScalarValue::iter_to_array(texts).ok()?, Zone::utc());
        let converter = Converter { mode: Mode::Ansi, zone: &zone };
        let values = converter.convert(&texts, &DataType::String, &self.data_type).ok()?;
        (0..values.len()).map(|row| ScalarValue::try_from_array(&values, row).ok()).collect()
    }
}

/// The column that an expression is, or the field inside one.
fn field_path(expr: &Expr, fields: &[Field]) -> Option<(Vec<String>, DataType)> {
    match expr {
        Expr::Column(column) => {
            let field = fields.get(column.name.parse::<usize>().ok()?)?;
            Some((vec![field.name.clone()], field.data_type.clone()))
        }
        Expr::ScalarFunction(call) if call.name() == STRUCT_FIELD => {
            let (mut path, DataType::Struct(members)) = field_path(call.args.first()?, fields)?
            else {
                return None;
            };
            let ScalarValue::Int32(Some(position)) = call.args.get(1)?.as_literal()? else {
                return None;
            };
            let member = members.get(*position as usize)?;
            path.push(member.name.clone());
            Some((path, member.data_type.clone()))
        }
        _ => None,
    }
}
