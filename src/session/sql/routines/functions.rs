//! CREATE, DROP, SHOW and DESCRIBE FUNCTION.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::calls::Named;
use crate::catalog::SESSION_CATALOG;
use crate::error::{Class, Error, Result};
use crate::functions::registry;
use crate::plan::{Expr, Field, FunctionBody, FunctionKinds, IfExists, Name, SqlFunction};
use crate::session::Frame;
use crate::session::sql::commands::listings::matches;
use crate::session::sql::{Builder, is_aggregate};

fn refuse<T>(condition: &'static str, message: String) -> Result<T> {
    Err(Class::Analysis.error(condition, message))
}

fn repeated<'a>(fields: impl Iterator<Item = &'a Field>) -> Option<&'a str> {
    let mut seen = HashSet::new();
    fields.map(|field| &*field.name).find(|name| !seen.insert(name.to_lowercase()))
}

fn check_signature(SqlFunction { parameters, body }: &SqlFunction) -> Result<()> {
    let columns = if let FunctionBody::Table(_, columns) = body { &columns[..] } else { &[] };
    let mut defaults = parameters.iter().skip_while(|(_, default)| default.is_none());
    if let Some(name) = repeated(parameters.iter().map(|(parameter, _)| parameter)) {
        refuse("DUPLICATE_ROUTINE_PARAMETER_NAMES", format!("There are two parameters `{name}`."))
    } else if let Some(name) = repeated(columns.iter()) {
        refuse("DUPLICATE_ROUTINE_RETURNS_COLUMNS", format!("There are two columns `{name}`."))
    } else if let Some((Field { name, .. }, _)) = defaults.find(|(_, default)| default.is_none()) {
        let message = format!("`{name}` needs a DEFAULT, since an earlier parameter has one.");
        refuse("USER_DEFINED_FUNCTIONS.NOT_A_VALID_DEFAULT_PARAMETER_POSITION", message)
    } else if parameters
        .iter()
        .flat_map(|(_, default)| default)
        .any(|it| it.has_subquery() || it.any(&|part| matches!(part, Expr::Column { .. })))
    {
        refuse(
            "USER_DEFINED_FUNCTIONS.NOT_A_VALID_DEFAULT_EXPRESSION",
            "A DEFAULT must be a constant.".to_owned(),
        )
    } else if parameters.iter().map(|(it, _)| it).chain(columns).any(|it| !it.nullable) {
        Err(Error::unsupported("NOT NULL in CREATE FUNCTION"))
    } else {
        Ok(())
    }
}

impl Builder<'_> {
    fn permanent_key(&self, name: &Name) -> Result<String> {
        let name = self.table_name(name)?;
        Ok(format!("{SESSION_CATALOG}.{}.{}", name.database, name.table).to_lowercase())
    }

    /// A permanent function lasts as long as the session, as a catalog in memory does.
    pub(super) async fn function_key(&self, name: &Name, is_temporary: bool) -> Result<String> {
        match (is_temporary, &name[..]) {
            (true, [name]) => Ok(name.to_lowercase()),
            (true, _) => refuse(
                "INVALID_TEMP_OBJ_QUALIFIER",
                "A temporary function's name has one part.".to_owned(),
            ),
            (false, _) => {
                let catalog = self.catalog()?;
                if catalog.is_shared || catalog.folder().is_some() {
                    return Err(Error::unsupported(
                        "keeping a function in the catalog. Use CREATE TEMPORARY FUNCTION",
                    ));
                }
                catalog.database(&self.table_name(name)?.database).await?;
                self.permanent_key(name)
            }
        }
    }

    /// Whether the body would come to call the function with this key.
    fn leads_to(&self, body: &FunctionBody, key: &str) -> bool {
        let (mut open, mut seen) = (Vec::from_iter(body.as_tree().calls()), HashSet::new());
        while let Some(name) = open.pop() {
            if let Some(called) =
                self.session.sql_function(&name).filter(|it| seen.insert(it.key.clone()))
            {
                open.extend(called.function.body.as_tree().calls());
            }
            seen.insert(name);
        }
        seen.contains(key)
    }

    pub(super) async fn create_function(
        &self,
        key: &str,
        function: SqlFunction,
        if_exists: IfExists,
    ) -> Result<()> {
        let session = self.session;
        check_signature(&function)?;
        match (
            session.sql_functions.get(key).is_some() || session.udfs.get(key).is_some(),
            if_exists,
        ) {
            (true, IfExists::Keep) => return Ok(()),
            (true, IfExists::Fail) => {
                return refuse(
                    "ROUTINE_ALREADY_EXISTS",
                    format!("The function `{key}` already exists."),
                );
            }
            (exists, _) if self.leads_to(&function.body, key) => {
                let condition =
                    if exists { "CYCLIC_FUNCTION_REFERENCE" } else { "ROUTINE_NOT_FOUND" };
                return refuse(condition, format!("The function `{key}` cannot call itself."));
            }
            _ => {}
        }
        let nulls = vec![Expr::null(); function.parameters.len()];
        let mut named = Named { key: key.to_owned(), function: Arc::new(function) };
        let (mut function, declared) =
            (SqlFunction::clone(&named.function), named.function.clone());
        if let FunctionBody::Table(rows, columns) = &declared.body
            && !columns.is_empty()
        {
            let body = FunctionBody::Table(rows.clone(), Vec::new());
            named.function = Arc::new(SqlFunction { body, ..function.clone() });
            let count = self.build(&named.rows(&nulls)?).await?.fields(self.job).await?.len();
            if count != columns.len() {
                let message = format!(
                    "`{key}` declares {} columns, but its query has {count}.",
                    columns.len()
                );
                return refuse("USER_DEFINED_FUNCTIONS.RETURN_COLUMN_COUNT_MISMATCH", message);
            }
            named.function = declared.clone();
        }
        let mut fields = self.build(&named.rows(&nulls)?).await?.fields(self.job).await?;
        match &mut function.body {
            FunctionBody::Scalar(value, _) if value.any(&is_aggregate) || value.has_window() => {
                let message = format!("`{key}` is computed for each row, and so cannot aggregate.");
                return refuse("USER_DEFINED_FUNCTIONS.CANNOT_CONTAIN_COMPLEX_FUNCTIONS", message);
            }
            FunctionBody::Scalar(_, data_type) => *data_type = fields.pop().map(|it| it.data_type),
            FunctionBody::Table(_, columns) => *columns = fields,
        }
        session.udfs.remove(key);
        session.sql_functions.register(key, Arc::new(function));
        Ok(())
    }

    pub(super) fn drop_function(
        &self,
        name: &Name,
        is_temporary: bool,
        must_exist: bool,
    ) -> Result<()> {
        let key =
            if is_temporary { name.join(".").to_lowercase() } else { self.permanent_key(name)? };
        let session = self.session;
        let removed = [
            session.sql_functions.remove(&key),
            session.udfs.remove(&key),
            session.table_functions.remove(&key),
        ];
        match removed.contains(&true) {
            false if registry::has(&key) => {
                refuse("FORBIDDEN_OPERATION", format!("`{key}` is built in."))
            }
            false if must_exist => {
                refuse("ROUTINE_NOT_FOUND", format!("There is no function `{key}`."))
            }
            _ => Ok(()),
        }
    }

    fn own_functions(&self) -> Vec<String> {
        let session = self.session;
        [session.sql_functions.names(), session.udfs.names(), session.table_functions.names()]
            .concat()
    }

    pub(super) async fn show_functions(
        &self,
        kinds: FunctionKinds,
        database: Option<Name>,
        pattern: Option<&str>,
    ) -> Result<Frame> {
        let within = self.database_name(database.as_deref().unwrap_or_default())?;
        if database.is_some() {
            self.catalog()?.database(&within).await?;
        }
        let (start, mut names) = (format!("{SESSION_CATALOG}.{within}."), BTreeSet::new());
        if kinds != FunctionKinds::System {
            names.extend(
                self.own_functions()
                    .into_iter()
                    .filter(|it| it.starts_with(&start) || !it.contains('.')),
            );
        }
        if kinds != FunctionKinds::User {
            names.extend(
                registry::entries().map(|it| it.name.to_owned()).filter(|it| !it.starts_with('$')),
            );
        }
        names.retain(|name| matches(pattern, name.strip_prefix(&start).unwrap_or(name)));
        self.names_listing("function", names.into_iter().collect())
    }

    pub(super) fn describe_function(&self, name: &Name) -> Result<Frame> {
        let name = name.join(".").to_lowercase();
        let Some(Named { key, function }) = self.session.sql_function(&name) else {
            if !self.own_functions().contains(&name) {
                registry::get(&name)?;
            }
            return self.names_listing("function_desc", vec![format!("Function: {name}")]);
        };
        let (kind, results) = match &function.body {
            FunctionBody::Scalar(_, data_type) => {
                ("SCALAR", data_type.iter().map(|it| it.sql()).collect())
            }
            FunctionBody::Table(_, columns) => ("TABLE", aligned(columns.iter())),
        };
        let inputs = aligned(function.parameters.iter().map(|(parameter, _)| parameter));
        let sections = [
            ("Function:", vec![key]),
            ("Type:", vec![kind.to_owned()]),
            ("Input:", inputs),
            ("Returns:", results),
        ];
        let lines = sections.into_iter().flat_map(|(label, lines)| {
            let labels = [label].into_iter().chain(std::iter::repeat(""));
            labels.zip(lines).map(|(label, line)| format!("{label:9} {line}"))
        });
        self.names_listing("function_desc", lines.collect())
    }
}

/// Names and types in two columns.
fn aligned<'a>(fields: impl Iterator<Item = &'a Field> + Clone) -> Vec<String> {
    let widest =
        |text: fn(&Field) -> String| fields.clone().map(|it| text(it).chars().count()).max();
    let (Some(names), Some(types)) =
        (widest(|it| it.name.clone()), widest(|it| it.data_type.sql()))
    else {
        return vec!["()".to_owned()];
    };
    fields.map(|it| format!("{:names$} {:types$}", it.name, it.data_type.sql())).collect()
}
