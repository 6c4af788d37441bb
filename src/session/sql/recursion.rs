//! Common table expressions, which may be recursive.

use std::sync::Arc;

use arrow::array::RecordBatch;

use super::Builder;
use crate::error::{Class, Error, Result};
use crate::plan::{Definition, Field, LocalData, SetOperation, Step, Tree};
use crate::session::Frame;

const LEVEL_LIMIT: &str = "spark.sql.cteRecursionLevelLimit";
const ROW_LIMIT: &str = "spark.sql.cteRecursionRowLimit";

fn row_count(batches: &[RecordBatch]) -> usize {
    batches.iter().map(RecordBatch::num_rows).sum()
}

impl Builder<'_> {
    pub(super) async fn define(&self, definition: &Definition) -> Result<Frame> {
        let Definition { name, columns, tree, may_recurse } = definition;
        let renamed = (!columns.is_empty()).then(|| Step::RenameAll(columns.clone()));
        let context = self.session.configuration().context;
        let recurses = |tree: &Tree| tree.reads(&|table| context.rules.same_name(table, name));
        if !may_recurse || !recurses(tree) {
            return self.steps(self.build(tree).await?, renamed).await;
        }
        if let Tree::Steps(input, steps) = tree
            && let Some(((step, Some(recursion)), before)) = steps.split_last()
            && matches!(step, Step::Set { operation: SetOperation::Union, all: true })
            && let anchor = Tree::Steps(input.clone(), before.to_vec())
            && !recurses(&anchor)
        {
            let anchor = self.steps(self.build(&anchor).await?, renamed).await?;
            return self.recurse(name, anchor, recursion).await;
        }
        Err(Error::unsupported(
            "a recursive query that is not a UNION ALL whose last part recurses",
        ))
    }

    /// A negative setting means that there is no limit.
    fn limit(&self, setting: &str, default: i64) -> Result<usize> {
        let limit = self.session.configuration().settings.parsed(setting)?.unwrap_or(default);
        Ok(limit.try_into().unwrap_or(usize::MAX))
    }

    /// Runs at once, since only the data says how many levels there are.
    async fn recurse(&self, name: &str, anchor: Frame, recursion: &Tree) -> Result<Frame> {
        let (max_levels, max_rows) =
            (self.limit(LEVEL_LIMIT, 100)?, self.limit(ROW_LIMIT, 1_000_000)?);
        let mut level = anchor.collect(self.job).await?;
        let mut all = LocalData {
            fields: level.fields.iter().map(|field| field.clone().with_nullable(true)).collect(),
            batches: Vec::new(),
        };
        let types = |fields: &[Field]| {
            fields.iter().map(|field| field.data_type.to_arrow()).collect::<Vec<_>>()
        };
        let mut levels = 0;
        while row_count(&level.batches) > 0 {
            levels += 1;
            if levels > max_levels {
                let message = format!(
                    "`{name}` recurses more than {max_levels} times. {LEVEL_LIMIT} allows more."
                );
                return Err(Class::Runtime.error("RECURSION_LEVEL_LIMIT_EXCEEDED", message));
            }
            all.batches.extend(level.batches.iter().cloned());
            if row_count(&all.batches) > max_rows {
                let message =
                    format!("`{name}` has more than {max_rows} rows. {ROW_LIMIT} allows more.");
                return Err(Class::Runtime.error("RECURSION_ROW_LIMIT_EXCEEDED", message));
            }
            let mut inner = self.clone();
            let previous = LocalData { fields: all.fields.clone(), batches: level.batches };
            inner.definitions.push((name.to_owned(), Arc::new(self.session.local(&previous)?)));
            level = inner.build(recursion).await?.collect(self.job).await?;
            if types(&level.fields) != types(&all.fields) {
                let message = format!(
                    "The recursion of `{name}` changes the types of its columns. Cast them."
                );
                return Err(Class::Analysis.error("CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE", message));
            }
        }
        self.session.local(&all)
    }
}
