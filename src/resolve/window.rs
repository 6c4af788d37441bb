//! Window expressions.

use arrow::compute::SortOptions;

use super::groups::with_filter_named;
use super::scope::{Clause, Scope};
use crate::error::{Class, Result};
use crate::functions::aggregates::Measure;
use crate::functions::cast::implicit_cast;
use crate::functions::program::{ids_in, reference};
use crate::functions::windows::{self, Positional, Ranking};
use crate::functions::{self, Typed, aggregates, registry};
use crate::logical::{Edge, Op, WindowCall, WindowFunction};
use crate::plan::{Bound, DataType, Expr, Modifiers, WindowFrame, WindowSpec};

fn refuse<T>(condition: &'static str, message: impl std::fmt::Display) -> Result<T> {
    Err(Class::Analysis.error(condition, message))
}

impl Scope<'_> {
    /// A window is computed for all rows, so no conditional around it guards a draw inside it.
    pub fn window(&mut self, function: &Expr, spec: &WindowSpec) -> Result<Typed> {
        let draws = std::mem::take(&mut self.draws);
        let value = self.window_call(function, spec);
        self.draws = draws;
        value
    }

    fn window_call(&mut self, function: &Expr, spec: &WindowSpec) -> Result<Typed> {
        match self.clause {
            Clause::Select | Clause::Keys | Clause::Qualify => {}
            Clause::Filter => {
                return refuse(
                    "WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE",
                    "A filter cannot hold a window function. Add it as a column first.",
                );
            }
            _ => {
                return refuse(
                    "UNSUPPORTED_EXPR_FOR_OPERATOR",
                    format!("The window function {function} cannot be used here."),
                );
            }
        }
        if let Expr::Udf { udf, args } = function
            && function.is_aggregate_udf()
        {
            return self.udf_over(udf, args, spec);
        }
        let is_windowed = |name: &str| registry::is_aggregate(name) || registry::is_window(name);
        let Some((name, args)) = function.as_call().filter(|(name, _)| is_windowed(name)) else {
            return refuse(
                "UNSUPPORTED_EXPR_FOR_WINDOW",
                format!("{function} is neither an aggregate nor a window function."),
            );
        };
        let plain = Modifiers::default();
        let modifiers =
            if let Expr::Modified { modifiers, .. } = function { modifiers } else { &plain };
        if modifiers.distinct {
            return refuse(
                "DISTINCT_WINDOW_FUNCTION_UNSUPPORTED",
                "A window function cannot be DISTINCT. Try size(collect_set(...)).",
            );
        }
        let (partition, order) = (self.values(&spec.partition)?, self.ordering(&spec.order)?);
        super::groups::check_keys(&partition)?;
        let (args, filter, mut aggregation) = self.aggregate_arguments(name, args, modifiers)?;
        let end = if order.is_empty() { Bound::Unbounded } else { Bound::Current };
        let mut frame = spec.frame.clone().unwrap_or(WindowFrame {
            rows: order.is_empty(),
            start: Bound::Unbounded,
            end,
        });

        let mut calls = Vec::new();
        let result = if registry::is_aggregate(name) {
            let mut result = aggregates::call(name, args, &mut aggregation, self.rules)?;
            let moves = !matches!((&frame.start, &frame.end), (Bound::Unbounded, Bound::Unbounded));
            if let Some((statistic, args)) = aggregation.statistic.filter(|_| moves) {
                let (id, output) = (self.new_id(), result.data_type.clone());
                result.expr = reference(&id);
                calls.push((id, WindowFunction::Statistic(statistic), args, output));
            } else {
                for Measure { id, kind, input, output } in aggregation.measures {
                    self.groups.iter_mut().for_each(|groups| groups.admit(id.clone()));
                    calls.push((id, WindowFunction::Aggregate(kind), vec![input], output));
                }
            }
            if let Some(filter) = &filter {
                for (_, _, args, _) in &mut calls {
                    args[0] = args[0].clone().only_where(filter.expr.clone());
                }
            }
            with_filter_named(result, filter)
        } else {
            let skips_nulls = matches!(name, "lag" | "lead" | "nth_value");
            if filter.is_some()
                || !aggregation.within_group.is_empty()
                || (modifiers.ignore_nulls && !skips_nulls)
            {
                return refuse(
                    "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
                    format!("`{name}` does not take this FILTER, WITHIN GROUP or IGNORE NULLS."),
                );
            }
            let call = windows::call(name, args, modifiers.ignore_nulls, self.rules)?;
            if order.is_empty() {
                return refuse(
                    "WINDOW_FUNCTION_FRAME_NOT_ORDERED",
                    format!("`{name}` needs a window with orderBy()."),
                );
            }
            if let Some(required) = required_frame(call.function) {
                if spec.frame.is_some() && self.frame_text(&frame)? != self.frame_text(&required)? {
                    return refuse(
                        "_LEGACY_ERROR_TEMP_1036",
                        format!("`{name}` cannot take this window frame."),
                    );
                }
                frame = required;
            }
            let id = self.new_id();
            let result = Typed::column(&id, call.output.clone())
                .named(call.name)
                .with_nullable(call.nullable);
            calls.push((id, WindowFunction::Positional(call.function), call.args, call.output));
            result
        };
        let name = format!(
            "{} OVER ({}{})",
            result.name,
            spec_text(&partition, &order),
            self.frame_text(&frame)?
        );

        let frame = self.edges(&frame, &order)?;
        let mut ids = |values: Vec<Typed>| {
            values.into_iter().map(|value| self.materialize(value.expr)).collect::<Result<Vec<_>>>()
        };
        let partition = ids(partition)?;
        let call = |(id, function, args, output)| {
            Ok(WindowCall { id, function, args: ids(args)?, frame: frame.clone(), output })
        };
        let calls = calls.into_iter().map(call).collect::<Result<_>>()?;
        let order = self.sort_keys(order)?;
        self.ops.push(Op::Window { partition, order, calls });
        Ok(result.named(name))
    }

    fn frame_text(&mut self, frame: &WindowFrame) -> Result<String> {
        let mut text = |bound: &Bound, side: &str| {
            Ok::<_, crate::error::Error>(match bound {
                Bound::Unbounded => format!("UNBOUNDED {side}"),
                Bound::Current => "CURRENT ROW".into(),
                Bound::Offset(offset) => format!("{} FOLLOWING", self.value(offset)?.name),
                Bound::Preceding { distance, .. } => {
                    format!("{} PRECEDING", self.value(distance)?.name)
                }
            })
        };
        let (start, end) = (text(&frame.start, "PRECEDING")?, text(&frame.end, "FOLLOWING")?);
        Ok(format!("{} BETWEEN {start} AND {end}", if frame.rows { "ROWS" } else { "RANGE" }))
    }

    fn edges(&mut self, frame: &WindowFrame, order: &[(Typed, SortOptions)]) -> Result<[Edge; 2]> {
        if let Bound::Offset(start) | Bound::Preceding { offset: start, .. } = &frame.start
            && let Bound::Offset(end) | Bound::Preceding { offset: end, .. } = &frame.end
            && let (Some(start), Some(end)) =
                (self.value(start)?.integer(), self.value(end)?.integer())
            && start > end
        {
            return refuse(
                "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON",
                "A window frame cannot start after its end.",
            );
        }
        let mut edge = |bound: &Bound| match bound {
            Bound::Unbounded => Ok(Edge::Partition),
            _ if !frame.rows && order.is_empty() => refuse(
                "DATATYPE_MISMATCH.RANGE_FRAME_WITHOUT_ORDER",
                "A range frame needs a window with orderBy().",
            ),
            Bound::Current => Ok(if frame.rows { Edge::Rows(0) } else { Edge::Peers }),
            Bound::Offset(offset) | Bound::Preceding { offset, .. } if frame.rows => {
                match self.value(offset)?.integer() {
                    Some(rows) => Ok(Edge::Rows(rows)),
                    None => refuse(
                        "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE",
                        "A frame of rows takes whole numbers.",
                    ),
                }
            }
            Bound::Offset(offset) | Bound::Preceding { offset, .. } => {
                self.range_edge(offset, order)
            }
        };
        Ok([edge(&frame.start)?, edge(&frame.end)?])
    }

    fn range_edge(&mut self, offset: &Expr, order: &[(Typed, SortOptions)]) -> Result<Edge> {
        let [(key, options)] = order else {
            return refuse(
                "DATATYPE_MISMATCH.RANGE_FRAME_MULTI_ORDER",
                "A range frame with an offset takes one sort key.",
            );
        };
        let offset = self.value(offset)?;
        if !ids_in(&offset.expr).is_empty() {
            return refuse(
                "INVALID_SQL_SYNTAX.INVALID_WINDOW_FRAME_BOUND",
                format!("The bound of a window frame must be a constant, not {}.", offset.name),
            );
        }
        let offset = match (&key.data_type, offset.data_type.is_numeric()) {
            (number, true) if number.is_numeric() => implicit_cast(offset, number, self.rules)?,
            (DataType::Date, true) if offset.data_type == DataType::Integer => offset,
            (time, false) if time.is_datetime() => offset,
            (other, _) => {
                let message = format!(
                    "A range of {} cannot be measured in {}.",
                    other.sql(),
                    offset.data_type.sql()
                );
                return refuse(
                    match other.is_datetime() {
                        true => "DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE",
                        false => "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE",
                    },
                    message,
                );
            }
        };
        let bound = functions::call(
            if options.descending { "-" } else { "+" },
            vec![key.clone(), offset],
            self.rules,
        )?;
        if key.data_type == DataType::Date && bound.data_type != DataType::Date {
            return refuse(
                "DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE",
                "A range of dates is measured in whole days, months or years.",
            );
        }
        Ok(Edge::Value(self.materialize(implicit_cast(bound, &key.data_type, self.rules)?.expr)?))
    }
}

fn required_frame(function: Positional) -> Option<WindowFrame> {
    let (start, end) = match function {
        Positional::Nth { .. } => return None,
        Positional::Shifted { offset, .. } => {
            let bound = Bound::Offset(Expr::literal(offset, DataType::Long));
            (bound.clone(), bound)
        }
        _ => (Bound::Unbounded, Bound::Current),
    };
    Some(WindowFrame {
        rows: !matches!(function, Positional::Ranking(Ranking::CumeDist)),
        start,
        end,
    })
}

fn spec_text(partition: &[Typed], order: &[(Typed, SortOptions)]) -> String {
    let clause = |keywords: &str, items: String| {
        if items.is_empty() { items } else { format!("{keywords} {items} ") }
    };
    let keys: Vec<_> = partition.iter().map(|key| key.name.as_str()).collect();
    clause("PARTITION BY", keys.join(", ")) + &clause("ORDER BY", aggregates::order_text(order))
}
