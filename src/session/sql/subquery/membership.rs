//! `IN (subquery)`, which is true, false or unknown.

use super::parts::{Rows, alike, all_of, columns, flag, int, join, key, probe, value};
use crate::error::Result;
use crate::plan::{Expr, ExprRef, JoinKind, SetOperation, Step};
use crate::session::Frame;
use crate::session::sql::Builder;

impl Builder<'_> {
    /// The rows with further columns, the answer in terms of those, and the columns.
    pub(super) async fn membership(
        &self,
        frame: Frame,
        rows: &Rows,
        values: &[ExprRef],
    ) -> Result<(Frame, ExprRef, Vec<ExprRef>)> {
        let count = |of: ExprRef, name| Expr::call("count", [of]).aliased(name);
        let frame =
            self.summarise(&frame, rows, values.to_vec(), vec![count(int(1), "matched#")]).await?;
        let (frame, unknown, mut added) = if let [sought] = values {
            let counts = vec![count(int(1), "all#"), count(Expr::named(&value(0)), "known#")];
            let (all, known) = (Expr::named("all#"), Expr::named("known#"));
            // A null that is sought might equal any row, and any value might equal a null.
            let excluded =
                Expr::call("when", [Expr::call("isnull", [sought.clone()]), int(0), known.clone()]);
            (
                self.summarise(&frame, rows, Vec::new(), counts).await?,
                Expr::call(">", [all.clone(), excluded]),
                vec![all, known],
            )
        } else {
            let unknown = Expr::named("unknown#");
            (self.mark_unknown(frame, rows, values).await?, unknown.clone(), vec![unknown])
        };
        let matched = Expr::call("isnotnull", [Expr::named("matched#")]);
        added.push(Expr::named("matched#"));
        Ok((
            frame,
            Expr::call("when", [matched, flag(true), unknown, Expr::null(), flag(false)]),
            added,
        ))
    }

    /// Marks the rows that only a null, on either side, keeps from matching.
    async fn mark_unknown(&self, frame: Frame, rows: &Rows, values: &[ExprRef]) -> Result<Frame> {
        // The outer rows are read twice, and must not change between.
        frame.cache()?;
        let sought = [values, &rows.outer].concat();
        let (probes, inner) = (columns(probe, sought.len()), columns(value, values.len()));
        let named = sought
            .iter()
            .enumerate()
            .map(|(index, expr)| expr.clone().aliased(&probe(index)))
            .collect();
        let domain = self
            .steps(frame.then(Step::Select(named), self.job).await?, [Step::Distinct(None)])
            .await?;
        let has_null = |exprs: &[ExprRef]| {
            Expr::call(
                "not",
                all_of(exprs.iter().map(|expr| Expr::call("isnotnull", [expr.clone()]))),
            )
        };
        let may_match = || {
            let may_equal = probes.iter().zip(&inner).map(|(probe, inner)| {
                Expr::call(
                    "coalesce",
                    [Expr::call("=", [probe.clone(), inner.clone()]), flag(true)],
                )
            });
            join(
                JoinKind::Semi,
                alike(&probes[values.len()..], &columns(key, rows.outer.len()))
                    .into_iter()
                    .chain(may_equal),
            )
        };
        // These joins compare every pair, so each takes only the rows with a null on one side.
        let null_probes =
            domain.then(Step::Filter(has_null(&probes[..values.len()])), self.job).await?;
        let null_rows = self
            .steps(
                rows.frame.then(Step::Filter(has_null(&inner)), self.job).await?,
                [Step::Distinct(None)],
            )
            .await?;
        let by_probe = null_probes.combine(may_match(), &rows.frame, self.job).await?;
        let by_row = domain.combine(may_match(), &null_rows, self.job).await?;
        let unknown = by_probe
            .combine(Step::Set { operation: SetOperation::Union, all: false }, &by_row, self.job)
            .await?;
        let unknown = unknown
            .then(Step::WithColumns(vec![("unknown#".to_owned(), flag(true))]), self.job)
            .await?;
        let marked = frame
            .combine(join(JoinKind::Left, alike(&sought, &probes)), &unknown, self.job)
            .await?;
        marked.then(Step::Drop(probes), self.job).await
    }
}
