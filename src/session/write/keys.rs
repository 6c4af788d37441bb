//! Finding rows that would replace one another in a sink, before any is written.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::events::Job;
use crate::io::{NullKeys, UniqueKey};
use crate::plan::{DataType, Expr, ExprRef, Field, Grouping, Query, Step};
use crate::resolve::{Context, Relation};
use crate::session::Frame;
use crate::values::text::{Style, value_text};

/// Each key that has several rows, or a null that is refused, with the number of its rows.
fn faulty_keys(fields: &[Field], key: &UniqueKey) -> Step {
    let column = |position: &usize| Expr::named(&fields[*position].name);
    let comparable = |position: &usize| match fields[*position]
        .data_type
        .contains(&|inner| matches!(inner, DataType::Map { .. }))
    {
        true => Expr::call("to_json", [column(position)]),
        false => column(position),
    };
    let keys: Vec<ExprRef> = key.columns.iter().map(comparable).collect();
    let one = || Expr::literal(1, DataType::Integer);
    let rows = Expr::call("count", [one()]);
    let is_faulty =
        keys.iter().fold(Expr::call(">", [rows.clone(), one()]), |test, part| match key.nulls {
            NullKeys::Equal => test,
            NullKeys::Distinct => {
                Expr::call("and", [test, Expr::call("isnotnull", [part.clone()])])
            }
            NullKeys::Refused => Expr::call("or", [test, Expr::call("isnull", [part.clone()])]),
        });
    Step::Query(Query {
        outputs: vec![rows],
        grouping: Some(Grouping { keys, shows_keys: true, ..Grouping::default() }),
        having: Some(is_faulty),
        ..Query::default()
    })
}

impl Frame {
    pub(super) async fn check_key(&self, key: &UniqueKey, target: &str, job: &Job) -> Result<()> {
        // To a sink, names that differ only in case are different columns.
        let mut context = Context::new(&self.session.configuration().settings)?;
        context.rules.case_sensitive = true;
        let (fields, context) = (self.known_fields()?, Arc::new(context));
        let step = Arc::new(faulty_keys(&fields, key));
        let faulty = Relation::of_step(step, vec![self.relation()?], context.clone())?;
        let first = Self::new(self.session.clone(), faulty).then(Step::Limit(1), job).await?;
        let (found, zone) = (first.collect(job).await?, &context.rules.zone);
        let Some(batch) = found.batches.iter().find(|batch| batch.num_rows() > 0) else {
            return Ok(());
        };
        let text = |at: usize| {
            value_text(batch.column(at), 0, &found.fields[at].data_type, Style::Show, zone)
        };
        let parts = key.columns.iter().enumerate();
        let parts: Vec<_> = parts
            .map(|(at, column)| format!("`{}` = {}", fields[*column].name, text(at)))
            .collect();
        let (rows, parts) = (text(parts.len()), parts.join(" and "));
        let has_null = batch.columns().iter().any(|column| column.logical_null_count() > 0);
        Err(Error::DataLoss(match key.nulls {
            NullKeys::Refused if has_null => format!(
                "A key in {target} cannot be null, but {rows} of the rows have {parts}. Nothing \
                 was written. Filter those rows out, or fill in their keys."
            ),
            _ => format!(
                "{rows} rows have {parts}, so each would replace the one before it in {target}. \
                 Nothing was written. {}",
                key.advice
            ),
        }))
    }
}
