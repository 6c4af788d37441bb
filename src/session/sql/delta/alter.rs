//! ALTER TABLE, for a Delta table. No file is rewritten.

use super::change::require_deterministic;
use super::complete::{names_column, rules_of};
use super::{DeltaTable, frame_of};
use crate::connectors::delta::{CONSTRAINT_PREFIX, Definition, Operation, Transaction};
use crate::error::{Class, Error, Result};
use crate::plan::{
    COMMENT_KEY, ColumnChange, DataType, Expr, Field, GENERATION_KEY, PropertyChange, Step,
    TableChange,
};
use crate::session::sql::Builder;
use crate::session::sql::alter::columns::changed;
use crate::sql::{parse_expr, quoted_name};

fn refusal<T>(condition: &'static str, message: String) -> Result<T> {
    Err(Class::Analysis.error(condition, message))
}

/// Only a column that files know by another name, and that no expression names, can lose its own.
fn check_free(table: &Definition, column: &str, unmapped: &'static str) -> Result<()> {
    if !table.maps_columns() {
        let message = format!(
            "To rename or drop `{column}`, first set the table property delta.columnMapping.mode to name."
        );
        return refusal(unmapped, message);
    }
    let formulas =
        table.fields.iter().filter_map(|it| Some((it, it.metadata_text(GENERATION_KEY)?)));
    let formulas =
        formulas.map(|(field, text)| (format!("the column `{}`", field.name), text.to_owned()));
    for (what, text) in rules_of(table)?.into_iter().chain(formulas) {
        if names_column(&*parse_expr(&text)?, column) {
            return refusal(
                "DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE",
                format!("`{column}` is used by {what}."),
            );
        }
    }
    Ok(())
}

fn change_properties(
    table: &mut Definition,
    PropertyChange(pairs): PropertyChange,
) -> Result<&'static str> {
    let is_set = pairs.iter().any(|(_, value)| value.is_some());
    for (key, value) in pairs {
        match value {
            value if key == COMMENT_KEY => table.metadata.description = value,
            Some(value) => table.set_property(&key, &value)?,
            None => table.unset_property(&key),
        }
    }
    Ok(if is_set { "SET TBLPROPERTIES" } else { "UNSET TBLPROPERTIES" })
}

fn add_column(table: &mut Definition, column: Field) -> Result<()> {
    if table.fields.iter().any(|it| it.name.to_lowercase() == column.name.to_lowercase()) {
        return refusal(
            "FIELD_ALREADY_EXISTS",
            format!("The table has a column `{}`.", column.name),
        );
    } else if !column.nullable {
        let message = format!("`{}` cannot be NOT NULL: the old rows lack it.", column.name);
        return refusal("DELTA_OPERATION_NOT_ALLOWED", message);
    }
    table.fields.push(column);
    Ok(())
}

impl Builder<'_> {
    pub(in crate::session::sql) async fn alter_delta(
        &self,
        table: &DeltaTable,
        change: TableChange,
    ) -> Result<()> {
        let old = table.log.current(self.job).await?;
        self.transact(&table.log, async |transaction| {
            let name = self.apply_change(transaction, change).await?;
            transaction.definition.settle(Some(&old.definition))?;
            self.check_rules(&transaction.definition).await?;
            Ok(Some(Operation::new(name)))
        })
        .await
    }

    fn position_in(&self, table: &Definition, name: &str) -> Result<usize> {
        let found = self.column_among(&table.fields, name)?;
        Ok(table.fields.iter().take_while(|field| field.name != found.name).count())
    }

    /// Gives the operation's name.
    async fn apply_change(
        &self,
        transaction: &mut Transaction,
        change: TableChange,
    ) -> Result<&'static str> {
        let table = &mut transaction.definition;
        Ok(match change {
            TableChange::Properties(change) => change_properties(table, change)?,
            TableChange::AddColumns(columns) => columns
                .into_iter()
                .try_for_each(|it| add_column(table, it))
                .map(|()| "ADD COLUMNS")?,
            TableChange::Columns(changes) => {
                for (name, change) in changes {
                    self.change_column(transaction, &name, change).await?;
                }
                "CHANGE COLUMN"
            }
            TableChange::RenameColumn(old, new) => {
                let at = self.position_in(table, &old)?;
                check_free(table, &old, "DELTA_UNSUPPORTED_RENAME_COLUMN")?;
                let old = std::mem::replace(&mut table.fields[at].name, new.clone());
                let keys = table.metadata.partition_columns.iter_mut();
                keys.filter(|key| **key == old).for_each(|key| key.clone_from(&new));
                "RENAME COLUMN"
            }
            TableChange::DropColumns { names, must_exist } => {
                for name in &names {
                    let at = match self.position_in(table, name) {
                        Err(_) if !must_exist => continue,
                        at => at?,
                    };
                    check_free(table, name, "DELTA_UNSUPPORTED_DROP_COLUMN")?;
                    if table.is_partition_column(&table.fields[at]) {
                        return refusal(
                            "DELTA_UNSUPPORTED_DROP_PARTITION_COLUMN",
                            format!("`{name}` is a partition column."),
                        );
                    }
                    table.fields.remove(at);
                }
                "DROP COLUMNS"
            }
            TableChange::AddConstraint(name, text) => {
                let key = format!("{CONSTRAINT_PREFIX}{}", name.to_lowercase());
                if table.metadata.configuration.insert(key, text.clone()).is_some() {
                    return refusal(
                        "DELTA_CONSTRAINT_ALREADY_EXISTS",
                        format!("The table has a constraint {name}."),
                    );
                }
                self.require_of_rows(transaction, &text, "DELTA_NEW_CHECK_CONSTRAINT_VIOLATION")
                    .await?;
                "ADD CONSTRAINT"
            }
            TableChange::DropConstraint { name, must_exist } => {
                let key = format!("{CONSTRAINT_PREFIX}{}", name.to_lowercase());
                if table.metadata.configuration.remove(&key).is_none() && must_exist {
                    return refusal(
                        "DELTA_CONSTRAINT_DOES_NOT_EXIST",
                        format!("The table has no constraint {name}."),
                    );
                }
                "DROP CONSTRAINT"
            }
            _ => {
                return Err(Error::unsupported(
                    "partitions, SerDes and moves in ALTER TABLE for a Delta table",
                ));
            }
        })
    }

    async fn change_column(
        &self,
        transaction: &mut Transaction,
        name: &str,
        change: ColumnChange,
    ) -> Result<()> {
        let at = self.position_in(&transaction.definition, name)?;
        let column = transaction.definition.fields[at].clone();
        transaction.definition.fields[at] = match change {
            ColumnChange::Nullable(true) => column.with_nullable(true),
            ColumnChange::Nullable(false) => {
                let test = format!("{} IS NOT NULL", quoted_name(name));
                self.require_of_rows(transaction, &test, "DELTA_NEW_NOT_NULL_VIOLATION").await?;
                column.with_nullable(false)
            }
            other => changed(column, other).map_err(|error| {
                Class::Analysis.error("DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP", error)
            })?,
        };
        Ok(())
    }

    /// The rows that the table has must meet a new rule, and so must any that are added meanwhile.
    async fn require_of_rows(
        &self,
        transaction: &Transaction,
        text: &str,
        condition: &'static str,
    ) -> Result<()> {
        let test = parse_expr(text)?;
        require_deterministic(&test, "DELTA_NON_DETERMINISTIC_FUNCTION_NOT_SUPPORTED")?;
        let holds = Expr::call("coalesce", [test, Expr::literal(false, DataType::Boolean)]);
        let rows = frame_of(self.session, transaction.source()?)?;
        transaction.depend_on(Vec::new());
        match rows
            .then(Step::Filter(Expr::call("not", [holds])), self.job)
            .await?
            .count(self.job)
            .await?
        {
            0 => Ok(()),
            count => refusal(
                condition,
                format!("{count} rows of {} do not meet {text}.", transaction.log),
            ),
        }
    }
}
