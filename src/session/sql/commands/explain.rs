//! EXPLAIN, which shows what a statement would do and does none of it.

use crate::error::{Class, Error, Result};
use crate::plan::{ExplainMode, Listing, Statement, TableBody, Tree, ViewBody};
use crate::session::Frame;
use crate::session::sql::Builder;

impl Builder<'_> {
    /// As in Spark, a query that cannot be resolved gives its error as the rows.
    pub(super) async fn explain(&self, mode: ExplainMode, statement: &Statement) -> Result<Frame> {
        let rows = match self.plans(mode, statement).await {
            Err(Error::User { class: Class::Analysis, message, .. }) => {
                vec!["Error occurred during query planning: ".to_owned(), message]
            }
            plans => vec![plans?],
        };
        self.listing(["plan"], &rows.into_iter().map(|row| [Some(row)]).collect::<Vec<_>>())
    }

    async fn plans(&self, mode: ExplainMode, statement: &Statement) -> Result<String> {
        let mut text = String::new();
        for (command, query) in parts(statement) {
            text += &match query {
                Some(query) => self.build(query).await?.explain(mode, self.job).await?,
                None => "== Physical Plan ==\n".to_owned(),
            };
            text.extend(command.map(|command| format!("Execute {command}\n")));
        }
        Ok(text)
    }
}

/// Each command of a statement, and the query whose rows it takes.
fn parts(statement: &Statement) -> Vec<(Option<String>, Option<&Tree>)> {
    let named = |words: &str, name: &[String]| format!("{words} {}", name.join("."));
    let (command, query) = match statement {
        Statement::Query(query) => return vec![(None, Some(query))],
        Statement::Insert(inserts) => {
            let inserts = inserts.iter();
            return inserts
                .map(|(insert, query)| (Some(named("INSERT", &insert.table)), Some(query)))
                .collect();
        }
        Statement::CreateView { name, body: ViewBody::Query(query, _), .. } => {
            (named("CREATE VIEW", name), Some(query))
        }
        Statement::CreateView { name, .. } => (named("CREATE VIEW", name), None),
        Statement::CreateTable { name, body: TableBody::Query(query), .. } => {
            (named("CREATE TABLE", name), Some(query))
        }
        Statement::CreateTable { name, .. } => (named("CREATE TABLE", name), None),
        Statement::CreateDatabase { name, .. } => (named("CREATE DATABASE", name), None),
        Statement::OnTable(_, target, _) => {
            (named("a statement on the Delta table", &target.name), None)
        }
        Statement::Truncate(name, _) => (named("TRUNCATE TABLE", name), None),
        Statement::Drop { name, .. } => (named("DROP", name), None),
        Statement::DropDatabase { name, .. } => (named("DROP DATABASE", name), None),
        Statement::Use(name) => (named("USE", name), None),
        Statement::Cache { name, query, .. } => (named("CACHE TABLE", name), query.as_ref()),
        Statement::Uncache { name, .. } => (named("UNCACHE TABLE", name), None),
        Statement::Show(Listing::QueryColumns(query)) => ("DESCRIBE QUERY".to_owned(), Some(query)),
        _ => ("a command without a query".to_owned(), None),
    };
    vec![(Some(command), query)]
}
