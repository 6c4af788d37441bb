//! Subqueries in a query that has groups or aggregates.

use std::slice::from_ref;
use std::sync::Arc;

use super::parts::{int, map_query, names_any, value};
use crate::error::{Error, Result};
use crate::plan::{Expr, ExprRef, Query, Step, Subquery, SubqueryKind, shown_name};
use crate::session::Frame;
use crate::session::sql::{Builder, is_aggregate};

/// Whether GROUP BY names the output at this position.
fn is_key(keys: &[ExprRef], position: i64, output: &ExprRef) -> bool {
    keys.iter().any(|key| match (&**key, &**output) {
        (Expr::Ordinal(at), _) => *at == position,
        (Expr::Column { path, .. }, Expr::Alias { name, .. }) => {
            path.join(".").eq_ignore_ascii_case(name)
        }
        _ => Arc::ptr_eq(key, output),
    })
}

impl Builder<'_> {
    /// The rows with the subqueries' columns, and the query to ask of them.
    pub(in crate::session::sql) async fn grouped_with_subqueries(
        &self,
        frame: Frame,
        query: &Query,
        subqueries: &[Subquery],
    ) -> Result<(Frame, Query)> {
        match &query.grouping {
            Some(_) => self.within_groups(frame, query, subqueries).await,
            None => self.after_aggregates(frame, query, subqueries).await,
        }
    }

    /// With no keys there may be no row, so the aggregates are computed first.
    async fn after_aggregates(
        &self,
        frame: Frame,
        query: &Query,
        subqueries: &[Subquery],
    ) -> Result<(Frame, Query)> {
        let mut aggregates = vec![Expr::call("count", [int(1)]).aliased(&value(0))];
        let mut rest = map_query(query, &mut |part| {
            is_aggregate(part).then(|| {
                let name = value(aggregates.len());
                aggregates.push(part.clone().aliased(&name));
                Expr::named(&name)
            })
        });
        let (inside, outside): (Vec<_>, Vec<_>) =
            subqueries.iter().cloned().partition(|subquery| {
                aggregates.iter().any(|aggregate| names_any(aggregate, from_ref(subquery)))
            });
        let frame = self.with_subqueries(frame, &inside).await?;
        for (output, before) in rest.outputs.iter_mut().zip(&query.outputs) {
            let name = match &**before {
                Expr::Alias { .. } => continue,
                _ if names_any(before, &outside) => before.to_string(),
                _ => {
                    let alone = frame.then(Step::Select(vec![before.clone()]), self.job).await?;
                    alone.known_fields()?.into_iter().map(|field| field.name).collect()
                }
            };
            *output = output.clone().aliased(&name);
        }
        // The one group is a plain row by now, which QUALIFY can filter.
        if let Some(having) = rest.having.take()
            && rest.qualify.replace(having).is_some()
        {
            return Err(Error::unsupported(
                "a subquery beside HAVING and QUALIFY with no GROUP BY",
            ));
        }
        let row = frame.then(Step::Select(aggregates), self.job).await?;
        Ok((self.with_subqueries(row, &outside).await?, rest))
    }

    /// Outside the aggregates and the keys, a subquery has its value for any row of the group.
    async fn within_groups(
        &self,
        frame: Frame,
        query: &Query,
        subqueries: &[Subquery],
    ) -> Result<(Frame, Query)> {
        let keys = query.grouping.as_ref().map_or(&[][..], |grouping| &grouping.keys);
        let numbered = (1..).zip(&query.outputs);
        let keyed: Vec<_> = numbered.filter(|(at, output)| is_key(keys, *at, output)).collect();
        let mut taken = Vec::new();
        let mut grouped = map_query(query, &mut |part| {
            if is_aggregate(part) || keyed.iter().any(|(_, key)| Arc::ptr_eq(key, part)) {
                return Some(part.clone());
            }
            taken.push(subqueries.iter().find(|subquery| part.is_named(&subquery.column))?);
            Some(Expr::call("any_value", [part.clone()]))
        });
        for (output, before) in grouped.outputs.iter_mut().zip(&query.outputs) {
            if let Expr::Column { path, .. } = &**before
                && let Some(name) = shown_name(&path[0]).filter(|name| !name.is_empty())
            {
                *output = output.clone().aliased(name);
            }
        }
        let mut operands = Vec::new();
        for subquery in &taken {
            operands.extend(Box::pin(self.rows(&frame, subquery)).await?.outer);
            if let SubqueryKind::In(values) = &subquery.kind {
                operands.extend(values.iter().cloned());
            }
        }
        // A total's rows differ in the keys that it leaves out, and a grand total may have none.
        let has_sets = query.grouping.as_ref().is_some_and(|grouping| grouping.sets.is_some());
        if has_sets && !taken.is_empty() && (keys.is_empty() || !operands.is_empty()) {
            let what = "this subquery beside a rollup, a cube or grouping sets";
            return Err(Error::unsupported(what));
        }
        let frame = self.with_subqueries(frame, subqueries).await?;
        if !operands.is_empty() {
            // Resolving this checks that they are the same in all the rows of a group.
            let outputs = [grouped.outputs.clone(), operands].concat();
            let check = Query { outputs, grouping: query.grouping.clone(), ..Query::default() };
            frame.then(Step::Query(check), self.job).await?;
        }
        Ok((frame, grouped))
    }
}
