//! Calls of Python table functions.
//!
//! One that stands alone, or takes a table, runs over whole partitions. One that is joined with
//! rows is a UDF that gives each row a list, which is then spread out.

use std::sync::Arc;

use super::column::Output;
use super::relation::{Context, Relation};
use super::routines::known_value;
use super::scope::{Clause, Scope};
use super::steps::Outcome;
use super::{generate, python};
use crate::error::{Class, Error, Result};
use crate::functions::program::ids_in;
use crate::logical::is_parameter;
use crate::plan::{
    DataType, Expr, ExprRef, Step, Subquery, TABLE_ARGUMENT, TableFunctionAnalysis,
    TableFunctionArgument, TableFunctionCall, Udf, UdfKind, WindowSpec,
};

struct Table {
    rows: Arc<Relation>,
    /// No keys stand for a single partition.
    partition: Option<Vec<ExprRef>>,
    order: Vec<ExprRef>,
}

impl Table {
    fn of_argument(arg: &Expr) -> Result<Option<Self>> {
        let Some((TABLE_ARGUMENT, [subquery, layout @ ..])) = arg.as_call() else {
            return Ok(None);
        };
        let Expr::Subquery(Subquery { body, .. }) = &**subquery else { return Ok(None) };
        let rows = Relation::of_subquery(body)?;
        rows.waits_for.clone().map_or_else(|| rows.require_all_columns(), Err)?;
        let members = |at: usize| Some(layout.get(at)?.as_call()?.1.to_vec());
        Ok(Some(Self { rows, partition: members(0), order: members(1).unwrap_or_default() }))
    }

    /// Each row's number in its partition.
    fn row_number(&self, analysis: &TableFunctionAnalysis) -> Result<Option<ExprRef>> {
        let (partition, order) = match (&self.partition, &analysis.partition) {
            (Some(_), Some(_)) => {
                let condition =
                    "INVALID_SQL_SYNTAX.INVALID_TABLE_FUNCTION_TABLE_ARGUMENT_PARTITIONING";
                let message = format!("`{}` partitions its table itself.", analysis.function.name);
                return Err(Class::Parse.error(condition, message));
            }
            (_, None) if !analysis.order.is_empty() => {
                return Err(Class::Analysis.error(
                    "TABLE_VALUED_FUNCTION_REQUIRED_METADATA_INVALID",
                    "analyze() asks for an order, and so must ask for partitions too.",
                ));
            }
            (None, None) => return Ok(None),
            (Some(keys), None) => (keys.clone(), self.order.clone()),
            (None, Some(keys)) => (keys.clone(), analysis.order.clone()),
        };
        let order =
            if order.is_empty() { vec![Expr::literal(0, DataType::Integer)] } else { order };
        let spec = WindowSpec { partition, order, frame: None };
        Ok(Some(Arc::new(Expr::Window { function: Expr::call("row_number", []), spec })))
    }
}

fn check_keywords(call: &TableFunctionCall) -> Result<()> {
    let (name, mut seen) = (&call.function.name, Vec::new());
    for (keyword, _) in &call.args {
        let (condition, problem) = match keyword {
            Some(keyword) if seen.contains(&keyword) => (
                "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE",
                format!("`{keyword}` twice"),
            ),
            None if !seen.is_empty() => (
                "UNEXPECTED_POSITIONAL_ARGUMENT",
                "an argument without a name after one with a name".to_owned(),
            ),
            _ => {
                seen.extend(keyword);
                continue;
            }
        };
        return Err(Class::Analysis.error(condition, format!("`{name}` is given {problem}.")));
    }
    Ok(())
}

/// `is_joined` says that the input is the left side of a join, even if it has no column.
pub fn resolve(
    call: &TableFunctionCall,
    is_joined: bool,
    input: &Arc<Relation>,
    context: &Context,
) -> Result<Outcome> {
    check_keywords(call)?;
    let (name, mut scope) = (&call.function.name, Scope::new(input, context, Clause::Select));
    let mut is_lateral = is_joined || call.outer || !input.columns.is_empty();
    let (mut arguments, mut tables) = (Vec::new(), Vec::new());
    for (keyword, arg) in &call.args {
        let table = Table::of_argument(arg)?;
        let (data_type, constant) = match &table {
            Some(table) => (DataType::struct_of(table.rows.fields()), None),
            None => {
                let value = scope.value(arg)?;
                is_lateral |= ids_in(&value.expr).iter().any(|id| is_parameter(id));
                (
                    value.data_type.clone(),
                    known_value(&value).ok().flatten().and_then(|it| it.value.to_array().ok()),
                )
            }
        };
        let (keyword, is_table) = (keyword.clone(), table.is_some());
        arguments.push(TableFunctionArgument { keyword, data_type, constant, is_table });
        tables.extend(table);
    }
    if tables.len() > 1 {
        let message = format!("`{name}` can take only one table.");
        return Err(
            Class::Analysis.error("TABLE_VALUED_FUNCTION_TOO_MANY_TABLE_ARGUMENTS", message)
        );
    }
    if is_lateral && !tables.is_empty() {
        return Err(Error::unsupported("a table argument in a lateral join"));
    }
    if is_lateral && call.function.takes_batches {
        let message =
            format!("The arrow_udtf `{name}` cannot stand in a lateral join. A udtf can.");
        return Err(Class::Analysis.error("LATERAL_JOIN_WITH_ARROW_UDTF_UNSUPPORTED", message));
    }
    let analysis = (call.function.analyze)(&arguments, is_lateral)?;
    let (names, width) = (&call.names, analysis.output.len());
    if !names.is_empty() && names.len() != width {
        let message = format!("`{name}` gives {width} columns, but has {} names.", names.len());
        return Err(Class::Analysis.error("NUM_TABLE_VALUE_ALIASES_MISMATCH", message));
    }
    let mut outcome = match is_lateral {
        true => for_each_row(call, analysis, input, context)?,
        false => over_partitions(call, analysis, tables.pop(), input, context)?,
    };
    let (first, qualifier) =
        (outcome.columns.len() - width, Arc::<[String]>::from(call.qualifier.as_slice()));
    for (at, column) in outcome.columns[first..].iter_mut().enumerate() {
        let named = names.get(at).map_or_else(|| column.clone(), |name| column.renamed(name));
        *column = named.edited(|column| column.qualifier = qualifier.clone());
    }
    Ok(outcome)
}

fn for_each_row(
    call: &TableFunctionCall,
    TableFunctionAnalysis { function, output, .. }: TableFunctionAnalysis,
    input: &Arc<Relation>,
    context: &Context,
) -> Result<Outcome> {
    let udf = Udf {
        function,
        kind: UdfKind::Iterator,
        output: DataType::array(DataType::struct_of(output), false),
        keywords: Arc::default(),
        // Its instance may remember the rows before, so no filter may pass it.
        is_deterministic: false,
    };
    let args = call.args.iter().map(|(_, arg)| arg.clone()).collect();
    let rows = Expr::call("inline", [Arc::new(Expr::Udf { udf, args })]);
    generate::lateral_view(&rows, call.outer, &None, input, context)
}

/// The worker gets a column that is 1 where a new instance must begin, and then the arguments.
fn over_partitions(
    call: &TableFunctionCall,
    analysis: TableFunctionAnalysis,
    table: Option<Table>,
    input: &Arc<Relation>,
    context: &Context,
) -> Result<Outcome> {
    let number = table.as_ref().map(|table| table.row_number(&analysis)).transpose()?.flatten();
    let row = match &analysis.selection[..] {
        [] => Expr::call("struct", [Expr::star(Vec::new())]),
        selection => Expr::call("struct", selection.to_vec()),
    };
    let args = call.args.iter().map(|(_, arg)| match arg.as_call() {
        Some((TABLE_ARGUMENT, _)) => row.clone(),
        _ => arg.clone(),
    });
    let rows = table.as_ref().map_or(input, |table| &table.rows);
    let (mut scope, mut columns) = (Scope::new(rows, context, Clause::Select), Vec::new());
    for expr in [number.unwrap_or(Expr::literal(0, DataType::Integer))].into_iter().chain(args) {
        let output = Output::computed("", scope.value(&expr)?);
        columns.push(scope.column_for(output)?);
    }
    let sent = Relation::detached(rows.id, Outcome::new(columns, scope.plan()));
    python::map_partitions(&analysis.function, false, Some(&analysis.output), &sent)
}

/// The call that a DataFrame consists of, but for an alias.
pub fn call_in(relation: &Relation) -> Option<TableFunctionCall> {
    let origin = relation.origin.as_ref()?;
    let input = &origin.inputs[0];
    match &*origin.step {
        Step::TableFunction(call) if input.columns.is_empty() && input.waits_for.is_none() => {
            let has_table =
                call.args.iter().any(|(_, arg)| matches!(arg.as_call(), Some((TABLE_ARGUMENT, _))));
            (!has_table).then(|| call.clone())
        }
        Step::Alias(name) => {
            Some(TableFunctionCall { qualifier: name.last().cloned(), ..call_in(input)? })
        }
        _ => None,
    }
}

/// A lateral join with such a DataFrame. As in Spark, the function sees every row of the left side,
/// even if its arguments are constants.
pub fn joined(
    call: &TableFunctionCall,
    [left, right]: [&Arc<Relation>; 2],
    context: &Context,
) -> Result<Outcome> {
    let mut outcome = resolve(call, true, left, context)?;
    let own = outcome.columns.iter_mut().skip(left.columns.len());
    for (column, known) in own.zip(&right.columns) {
        Arc::make_mut(column).identity = known.identity;
    }
    Ok(outcome)
}
