//! MERGE. The source is computed once. A join with the table finds what becomes of the rows that
//! match, and an anti join each way those that do not.

use std::time::Instant;

use serde_json::json;

use super::assignments::Subject;
use super::change::{require_deterministic, require_row_wise};
use super::rewrite::{Changes, execution_time};
use super::write::merges_schemas;
use super::{DeltaTable, as_overflow_in_table};
use crate::connectors::delta::{
    Leaves, Operation, Transaction, merge_fields, total_size, without_internals,
};
use crate::error::{Class, Result};
use crate::functions::Rules;
use crate::plan::{
    Clause, DataType, Expr, Field, GENERATION_KEY, JoinKind, JoinOn, Merge, RowAction, Step, When,
};
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::session::sql::store::is_keyword;

const KINDS: [(When, &str); 3] = [
    (When::Matched, "NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION"),
    (When::NotMatched, "NON_LAST_NOT_MATCHED_BY_TARGET_CLAUSE_OMIT_CONDITION"),
    (When::NotMatchedBySource, "NON_LAST_NOT_MATCHED_BY_SOURCE_CLAUSE_OMIT_CONDITION"),
];

fn check(merge: &Merge) -> Result<()> {
    if merge.clauses.is_empty() {
        return Err(Class::Parse.error("MERGE_WITHOUT_WHEN", "A merge needs a WHEN clause."));
    }
    for (when, condition) in KINDS {
        if merge.clauses_for(when).iter().rev().skip(1).any(|clause| clause.condition.is_none()) {
            return Err(Class::Parse
                .error(condition, "Only the last clause of its kind may lack a condition."));
        }
    }
    merge.clauses.iter().try_for_each(|(_, clause)| require_row_wise(clause))?;
    let tests = merge.clauses.iter().filter_map(|(_, clause)| clause.condition.as_ref());
    tests.chain([&merge.condition]).try_for_each(|it| {
        require_deterministic(it, "DELTA_NON_DETERMINISTIC_FUNCTION_NOT_SUPPORTED")
    })
}

/// Of these fields, the one that a path leads to, inside those that lead to it.
fn along(path: &[String], fields: &[Field], rules: &Rules) -> Option<Field> {
    let field = fields.iter().find(|field| rules.same_name(&field.name, &path[0]))?;
    match (&field.data_type, &path[1..]) {
        (_, []) => Some(field.clone()),
        (DataType::Struct(inner), rest) => Some(Field {
            data_type: DataType::struct_of([along(rest, inner, rules)?]),
            ..field.clone()
        }),
        _ => None,
    }
}

impl Builder<'_> {
    pub(super) async fn merge(
        &self,
        table: &DeltaTable,
        source: &Frame,
        merge: &Merge,
    ) -> Result<Frame> {
        check(merge)?;
        let (start, mut updated, mut deleted, mut inserted) = (Instant::now(), 0, 0, 0);
        let work = self.transact(&table.log, async |transaction| {
            self.note_own_rows(transaction, source)?;
            let source = source.checkpoint(true, self.job).await?;
            let changes =
                Box::pin(self.changes_of_merge(transaction, table, &source, merge)).await?;
            (updated, deleted, inserted) =
                (changes.updated.len(), changes.deleted.len(), changes.inserted_count);
            let source_rows = source.count(self.job).await? as u64;
            drop(source);
            let copied = self.rewrite(transaction, &changes).await?;
            let operation = Operation::new("MERGE")
                .with("predicate", json!([merge.condition.to_string()]))
                .counting([
                    ("numSourceRows", source_rows),
                    ("numOutputRows", copied + updated + inserted),
                    ("numTargetRowsCopied", copied),
                    ("numTargetRowsDeleted", deleted),
                    ("numTargetRowsInserted", inserted),
                    ("numTargetRowsUpdated", updated),
                    ("numTargetRowsMatchedUpdated", changes.matched.0),
                    ("numTargetRowsMatchedDeleted", changes.matched.1),
                    ("numTargetRowsNotMatchedBySourceUpdated", updated - changes.matched.0),
                    ("numTargetRowsNotMatchedBySourceDeleted", deleted - changes.matched.1),
                    ("numTargetBytesAdded", total_size(&transaction.added)),
                    ("numTargetBytesRemoved", total_size(&transaction.removed)),
                    execution_time(start),
                    ("numTargetFilesAdded", transaction.added.len() as u64),
                    ("numTargetFilesRemoved", transaction.removed.len() as u64),
                    ("numTargetChangeFilesAdded", transaction.changes.len() as u64),
                ]);
            Ok((!transaction.is_empty()).then_some(operation))
        });
        work.await.map_err(as_overflow_in_table)?;
        self.counts([
            ("num_affected_rows", updated + deleted + inserted),
            ("num_updated_rows", updated),
            ("num_deleted_rows", deleted),
            ("num_inserted_rows", inserted),
        ])
    }

    async fn changes_of_merge(
        &self,
        transaction: &mut Transaction,
        table: &DeltaTable,
        source: &Frame,
        merge: &Merge,
    ) -> Result<Changes> {
        let (fills, old) = (
            merge.evolves_schema || merges_schemas(&table.log)?,
            transaction.definition.fields.clone(),
        );
        if fills {
            self.add_assigned_columns(transaction, table, &source.known_fields()?, merge)?;
        }
        let (definition, context) = (transaction.definition.clone(), self.context());
        let subject =
            Subject { table, definition: &definition, old: &old, fills, rules: &context.rules };
        let [matched, new, stale] = KINDS.map(|(when, _)| {
            merge
                .clauses_for(when)
                .into_iter()
                .map(|it| self.spelt_out(it, source, &subject))
                .collect::<Result<Vec<_>>>()
        });
        let (matched, new, stale, mut changes) = (matched?, new?, stale?, Changes::default());
        let target = self.target_rows(transaction, table).await?;
        let join = async |left: &Frame, kind, right: &Frame| {
            let joined = self
                .step(
                    Step::Join { kind, on: JoinOn::Condition(merge.condition.clone()) },
                    &[left, right],
                )
                .await?;
            self.note_own_rows(transaction, &joined).map(|()| joined)
        };
        if !matched.is_empty() {
            let pairs = join(&target, JoinKind::Inner, source).await?;
            let taken = self.apply_to_pairs(pairs, &matched, &subject, &mut changes).await?;
            changes.matched = (changes.updated.len(), changes.deleted.len());
            let only_deletes =
                matches!(matched[..], [Clause { condition: None, action: RowAction::Delete }]);
            if taken.has_repeats && !only_deletes {
                let message = "Several rows of the source match one row of the table, so it is unclear what becomes of it. \
                               Keep one source row for each key.";
                return Err(Class::UnsupportedOperation
                    .error("DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE", message));
            }
        }
        if !new.is_empty() {
            let rows = join(source, JoinKind::Anti, &target).await?;
            self.apply_to_new_rows(rows, &new, &Subject { old: &[], ..subject }, &mut changes)
                .await?;
        }
        if !stale.is_empty() {
            let rows = join(&target, JoinKind::Anti, source).await?;
            self.apply_to_own_rows(transaction, rows, &stale, &subject, &mut changes).await?;
        }
        Ok(changes)
    }

    /// Schema evolution: the table gains the source's columns and fields that a clause assigns.
    fn add_assigned_columns(
        &self,
        transaction: &mut Transaction,
        table: &DeltaTable,
        given: &[Field],
        merge: &Merge,
    ) -> Result<()> {
        let (old, context) = (transaction.definition.clone(), self.context());
        let (rules, new) = (&context.rules, &mut transaction.definition);
        for (_, clause) in &merge.clauses {
            let assigned = match &clause.action {
                RowAction::Delete => Vec::new(),
                RowAction::AssignAll => given.to_vec(),
                RowAction::Assign(all) => all
                    .iter()
                    .filter_map(|(path, _)| along(table.unqualified(path, rules), given, rules))
                    .collect(),
            };
            let assigned: Vec<_> = assigned.iter().map(without_internals).collect();
            new.fields = merge_fields(&new.fields, &assigned, Leaves::Cast, rules)?;
        }
        if new.fields == old.fields { Ok(()) } else { new.settle(Some(&old)) }
    }

    /// The clause with an assignment for each column in place of a star.
    fn spelt_out(&self, clause: &Clause, source: &Frame, subject: &Subject) -> Result<Clause> {
        let (relation, mut assignments) = (source.relation()?, Vec::new());
        if !matches!(clause.action, RowAction::AssignAll) {
            let mut clause = clause.clone();
            // A column of the source that is called `default` goes ahead of the keyword.
            for value in clause.exprs_mut().filter(|value| is_keyword(value)) {
                if let Ok(column) = relation.bind(value, subject.rules) {
                    *value = column.into();
                }
            }
            return Ok(clause);
        }
        for field in &subject.definition.fields {
            match relation.bind(&Expr::named(&field.name), subject.rules) {
                Ok(value) => assignments.push((vec![field.name.clone()], value.into())),
                Err(error) if !error.is_unresolved_column() => return Err(error),
                Err(_) if subject.fills || field.metadata_text(GENERATION_KEY).is_some() => {}
                Err(_) => {
                    let message = format!(
                        "The source has no column `{}`, and a star assigns every one. Name the columns, or merge with schema evolution.",
                        field.name
                    );
                    return Err(Class::Analysis.error("DELTA_MERGE_UNRESOLVED_EXPRESSION", message));
                }
            }
        }
        Ok(Clause { action: RowAction::Assign(assignments), ..clause.clone() })
    }
}
