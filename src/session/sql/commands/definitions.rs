//! SHOW CREATE TABLE: the statement that would make a table or a view again.

use super::descriptions::{shown, storage_properties};
use crate::catalog::{Entry, Properties, SESSION_CATALOG, Table, TableName, View};
use crate::error::{Class, Result};
use crate::plan::{Field, Name};
use crate::session::sql::Builder;
use crate::session::sql::alter::temporary_view;
use crate::sql::{column_definition, comment_clause, identifier, string_literal};

/// In brackets, each on a line of its own.
fn block(items: impl Iterator<Item = String>) -> String {
    format!("(\n  {})", Vec::from_iter(items).join(",\n  "))
}

fn names(names: &[String]) -> String {
    format!("({})", Vec::from_iter(names.iter().map(|name| identifier(name))).join(", "))
}

fn pairs_clause(start: &str, pairs: &Properties) -> Option<String> {
    let pair = |(key, value): (&String, &String)| {
        format!("{} = {}", string_literal(key), string_literal(value))
    };
    (!pairs.is_empty()).then(|| format!("{start} {}", block(pairs.iter().map(pair))))
}

fn comment(text: &Option<String>) -> Option<String> {
    text.as_ref().map(|text| format!("COMMENT {}", string_literal(text)))
}

fn full_name(name: &TableName) -> String {
    format!("{}.{}", identifier(&name.database), identifier(&name.table))
}

fn view_clauses(name: &TableName, view: &View) -> Result<Vec<Option<String>>> {
    let column = |field: &Field| identifier(&field.name) + &comment_clause(field);
    Ok(vec![
        Some(format!(
            "CREATE VIEW {} {}",
            full_name(name),
            block(view.fields()?.iter().map(column))
        )),
        comment(&view.comment),
        pairs_clause("TBLPROPERTIES", &shown(&view.properties)),
        Some(format!("WITH SCHEMA {}", view.schema_mode.words())),
        Some(format!("AS {}", view.query)),
    ])
}

/// A Hive table keeps its SerDe, where Spark would offer another format in its place.
fn format_clauses(table: &Table) -> Vec<Option<String>> {
    let Some(hive) = &table.hive else {
        let options = pairs_clause("OPTIONS", &storage_properties(table));
        return vec![Some(format!("USING {}", table.format)), options];
    };
    let [serde, input, output] =
        [&hive.serde, &hive.input_format, &hive.output_format].map(|class| string_literal(class));
    vec![
        Some(format!("ROW FORMAT SERDE {serde}")),
        pairs_clause("WITH SERDEPROPERTIES", &storage_properties(table)),
        Some(format!("STORED AS\n  INPUTFORMAT {input}\n  OUTPUTFORMAT {output}")),
    ]
}

impl Builder<'_> {
    fn table_clauses(&self, name: &TableName, table: &Table) -> Result<Vec<Option<String>>> {
        let columns = block(table.fields()?.iter().map(column_definition));
        let (keys, buckets) = (&table.partition_by, table.buckets.as_ref());
        let sorted_by = buckets.map(|it| &it.sorted_by).filter(|columns| !columns.is_empty());
        let location = string_literal(&self.location_text(&table.location));
        let mut clauses =
            vec![Some(format!("CREATE TABLE {SESSION_CATALOG}.{} {columns}", full_name(name)))];
        clauses.extend(format_clauses(table));
        clauses.extend([
            (!keys.is_empty()).then(|| format!("PARTITIONED BY {}", names(keys))),
            buckets.map(|buckets| format!("CLUSTERED BY {}", names(&buckets.columns))),
            sorted_by.map(|columns| format!("SORTED BY {}", names(columns))),
            buckets.map(|buckets| format!("INTO {} BUCKETS", buckets.count)),
            comment(&table.comment),
            (!table.is_managed).then(|| format!("LOCATION {location}")),
            pairs_clause("TBLPROPERTIES", &shown(&table.properties)),
        ]);
        Ok(clauses)
    }

    pub(super) async fn definition_of(&self, name: &Name, as_serde: bool) -> Result<String> {
        if self.session.has_view(name) {
            return Err(temporary_view(name));
        }
        let clauses = match self.entry(name).await? {
            (name, Entry::View(view)) => view_clauses(&name, &view)?,
            (name, Entry::Table(table)) if as_serde && table.hive.is_none() => {
                let condition = "UNSUPPORTED_SHOW_CREATE_TABLE.ON_DATA_SOURCE_TABLE_WITH_AS_SERDE";
                return Err(Class::Analysis.error(condition, format!("{name} has no SerDe.")));
            }
            (name, Entry::Table(table)) => self.table_clauses(&name, &table)?,
        };
        Ok(clauses.into_iter().flatten().map(|clause| clause + "\n").collect())
    }
}
