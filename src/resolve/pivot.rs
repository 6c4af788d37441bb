//! A pivot: the aggregates once for each of a column's values.

use std::sync::Arc;

use datafusion::logical_expr::lit;

use super::column::Output;
use super::query::has_aggregate;
use super::scope::Scope;
use crate::error::{Class, Result};
use crate::functions::cast::{cast, implicit_cast};
use crate::functions::{self, Typed};
use crate::plan::{DataType, Expr, ExprRef, Modifiers, Pivot};

pub fn pivoted(
    scope: &mut Scope,
    pivot: &Pivot,
    column: Typed,
    aggregates: &[ExprRef],
) -> Result<Vec<Output>> {
    let (rules, mut outputs) = (scope.rules, Vec::new());
    if let Some(plain) = aggregates.iter().find(|expr| !has_aggregate(expr)) {
        let message = format!("A pivot takes only aggregates, not {plain}.");
        return Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_1006", message));
    }
    let without_nulls: Vec<_> = aggregates.iter().map(skipping_nulls).collect();
    let picks_rows = aggregates.iter().zip(&without_nulls).any(|(a, b)| !Arc::ptr_eq(a, b));
    for expr in &pivot.values {
        let value = scope.value(expr)?;
        let text = cast(value.clone(), &DataType::String, false, rules)?;
        let label = match (&**expr, text.value()) {
            (Expr::Alias { name, .. }, _) => name,
            (_, Some(text)) => text.try_as_str().flatten().unwrap_or("null"),
            _ => {
                return Err(Class::Analysis.error(
                    "NON_LITERAL_PIVOT_VALUES",
                    format!("The pivot value {expr} is not constant."),
                ));
            }
        };
        let value = implicit_cast(value, &column.data_type, rules)?;
        let matches = functions::call("<=>", vec![column.clone(), value], rules)?.expr;
        scope.groups.iter_mut().for_each(|groups| groups.filter = Some(matches.clone()));
        let rows = scope.aggregate(
            "count",
            &[Expr::literal(1, DataType::Integer)],
            &Modifiers::default(),
        )?;
        // Spark has two ways to pivot. The one for numbers leaves null where a value has no rows,
        // and in the other `first` and `last` skip nulls.
        let mut results = scope.all_outputs(aggregates)?;
        let are_numbers = results.iter().all(|result| {
            result.value.data_type.is_numeric() || result.value.data_type == DataType::Boolean
        });
        if picks_rows && !are_numbers {
            results = scope.all_outputs(&without_nulls)?;
        }
        let is_alone = results.len() == 1;
        for result in results {
            let name =
                if is_alone { label.to_owned() } else { format!("{label}_{}", result.name()) };
            let value = match are_numbers {
                true => result.value.only_where(rows.expr.clone().gt(lit(0i64))),
                false => result.value,
            };
            outputs.push(Output::computed(&name, value));
        }
    }
    scope.groups.iter_mut().for_each(|groups| groups.filter = None);
    Ok(outputs)
}

fn skipping_nulls(aggregate: &ExprRef) -> ExprRef {
    aggregate.replace(&mut |part| match &**part {
        Expr::Call { name, args }
            if matches!(name.as_str(), "first" | "last" | "first_value" | "last_value") =>
        {
            let ignores_nulls = Expr::literal(true, DataType::Boolean);
            Some(Expr::call(name, [args.first()?.clone(), ignores_nulls]))
        }
        _ => None,
    })
}
