//! The rows of a subquery. A correlated one runs once for all distinct values of the outer columns
//! that it names, with those as further keys. An uncorrelated one is the case of no keys.

use super::parts::{
    Rows, alike, all_of, columns, conjuncts, flag, join, key, map_query, names_any, outer_column,
    value,
};
use crate::error::{Error, Result};
use crate::functions::registry;
use crate::plan::{Expr, ExprRef, JoinKind, Select, Step, Subquery, SubqueryKind, Tree};
use crate::session::Frame;
use crate::session::sql::{Builder, is_grouped};

impl Builder<'_> {
    pub(super) async fn rows(&self, frame: &Frame, subquery: &Subquery) -> Result<Rows> {
        let error = match self.build(&subquery.tree).await {
            Ok(rows) => return self.named(rows, Vec::new()).await,
            Err(error) if error.is_unresolved_column() => error,
            Err(error) => return Err(error),
        };
        let is_exists = matches!(subquery.kind, SubqueryKind::Exists);
        let (select, steps) = match &subquery.tree {
            Tree::Select(select) => (select, &[][..]),
            Tree::Steps(input, steps) if let Tree::Select(select) = &**input => {
                (select, &steps[..])
            }
            _ => return Err(error),
        };
        let Some(rows) = self.correlated(frame, select, is_exists).await? else {
            return Err(error);
        };
        match steps {
            [] => Ok(rows),
            [(Step::Limit(1..) | Step::Distinct(None), _)] if is_exists => Ok(rows),
            [(Step::Distinct(None), _)] => {
                Ok(Rows { frame: rows.frame.then(Step::Distinct(None), self.job).await?, ..rows })
            }
            _ => Err(Error::unsupported("LIMIT and set operations in a correlated subquery")),
        }
    }

    async fn named(&self, frame: Frame, outer: Vec<ExprRef>) -> Result<Rows> {
        let width = frame.fields(self.job).await?.len() - outer.len();
        let names = (0..width).map(value).chain((0..outer.len()).map(key)).collect();
        Ok(Rows { frame: frame.then(Step::RenameAll(names), self.job).await?, width, outer })
    }

    /// `None` if the subquery names no outer column after all.
    async fn correlated(
        &self,
        frame: &Frame,
        select: &Select,
        is_exists: bool,
    ) -> Result<Option<Rows>> {
        let from = self.build(&select.from).await?;
        let (inside, outside, context) =
            (from.relation()?, frame.relation()?, self.session.configuration().context);
        let mut outer = Vec::new();
        let mut as_key = |part: &ExprRef| {
            let is_outer = matches!(**part, Expr::Column { .. })
                && inside.bind(part, &context.rules).is_err()
                && outside.bind(part, &context.rules).is_ok();
            is_outer.then(|| {
                outer.push(part.clone());
                Expr::named(&outer_column(outer.len() - 1))
            })
        };
        let conditions: Vec<_> = select
            .filter
            .iter()
            .flat_map(conjuncts)
            .map(|condition| condition.replace(&mut as_key))
            .collect();
        let mut query = map_query(&select.query, &mut as_key);
        if outer.is_empty() {
            return Ok(None);
        }
        if query.qualify.is_some() || query.outputs.iter().any(|output| output.has_window()) {
            return Err(Error::unsupported("a window in a correlated subquery"));
        }
        // The outer rows are read for their keys and again for the result, and must not change between.
        frame.cache()?;
        let keys = columns(outer_column, outer.len());
        let named_keys = outer
            .iter()
            .enumerate()
            .map(|(index, column)| column.clone().aliased(&outer_column(index)))
            .collect();
        let domain = self
            .steps(frame.then(Step::Select(named_keys), self.job).await?, [Step::Distinct(None)])
            .await?;
        let (later, joining): (Vec<_>, Vec<_>) = conditions
            .into_iter()
            .partition(|condition| names_any(condition, &select.filter_subqueries));
        let matches = from.combine(join(JoinKind::Inner, joining), &domain, self.job).await?;

        if is_exists && !is_grouped(select) {
            // Only a generator decides whether there is a row.
            let is_generator =
                |part: &Expr| part.as_call().is_some_and(|(name, _)| registry::is_generator(name));
            query.outputs.retain(|output| output.any(&is_generator));
        }
        query.outputs.extend(keys.iter().cloned());
        query.order.clear();
        let is_global = is_grouped(select) && query.grouping.is_none();
        if is_grouped(select) {
            let grouping = query.grouping.get_or_insert_default();
            if grouping.sets.is_some() {
                return Err(Error::unsupported("grouping sets in a correlated subquery"));
            }
            grouping.keys.extend(keys.iter().cloned());
        }
        let keyed = Select { filter: all_of(later), query, ..select.clone() };
        let mut rows = self.named(Box::pin(self.select(matches, &keyed)).await?, outer).await?;
        if is_global {
            let as_keys = Step::RenameAll((0..keys.len()).map(key).collect());
            let domain = domain.then(as_keys, self.job).await?;
            rows.frame = self.with_empty_groups(&rows, &domain, select).await?;
        }
        Ok(Some(rows))
    }

    /// An aggregate with no GROUP BY has a row even where nothing matches: `count(*)` is 0.
    async fn with_empty_groups(
        &self,
        rows: &Rows,
        domain: &Frame,
        select: &Select,
    ) -> Result<Frame> {
        if select.query.having.is_some() {
            return Err(Error::unsupported("HAVING with no GROUP BY in a correlated subquery"));
        }
        let keys = columns(key, rows.outer.len());
        let nothing =
            Select { filter: Some(flag(false)), filter_subqueries: Vec::new(), ..select.clone() };
        let of_nothing =
            self.named(self.build(&Tree::Select(nothing.into())).await?, Vec::new()).await?.frame;
        let found = rows
            .frame
            .then(
                Step::Select(
                    keys.iter()
                        .enumerate()
                        .map(|(index, key)| key.clone().aliased(&value(index)))
                        .collect(),
                ),
                self.job,
            )
            .await?;
        let same = alike(&keys, &columns(value, keys.len()));
        let unmatched = domain.combine(join(JoinKind::Anti, same), &found, self.job).await?;
        let empty_groups =
            of_nothing.combine(join(JoinKind::Inner, []), &unmatched, self.job).await?;
        rows.frame
            .combine(Step::UnionByName { allow_missing: false }, &empty_groups, self.job)
            .await
    }
}
