//! A call of a function that is defined in SQL, as its body with the arguments in sight.

use std::sync::Arc;

use crate::catalog::SESSION_CATALOG;
use crate::error::{Class, Result};
use crate::functions::registry;
use crate::plan::{
    Expr, ExprRef, FunctionBody, JoinKind, JoinOn, SqlFunction, Step, SubqueryBody, SubqueryKind,
    Tree,
};
use crate::resolve::call_of_routine;
use crate::session::Session;

/// What a table function's rows are called beside its parameters.
const ROWS: &str = "$rows";

/// A function under its key: a temporary one's name, or a permanent one's with its catalog and database.
pub struct Named {
    pub key: String,
    pub function: Arc<SqlFunction>,
}

impl Named {
    fn name(&self) -> &str {
        self.key.rsplit('.').next().unwrap_or_default()
    }

    /// One for each parameter, cast to its type.
    fn arguments(&self, given: &[ExprRef]) -> Result<Vec<ExprRef>> {
        let parameters = &self.function.parameters;
        let least = parameters.iter().filter(|(_, default)| default.is_none()).count();
        let is_named = given.iter().any(|arg| arg.as_named_argument().is_some());
        if given.len() > parameters.len() || (given.len() < least && !is_named) {
            let message = format!(
                "`{}` has {} parameters, and is given {} values.",
                self.key,
                parameters.len(),
                given.len()
            );
            return Err(Class::Analysis.error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message));
        }
        let defaults: Vec<_> =
            parameters.iter().map(|(it, default)| (&*it.name, default.clone())).collect();
        let values = Expr::arguments_in_order(&self.key, &defaults, given)?.into_iter();
        Ok(values
            .zip(parameters)
            .map(|(value, (it, _))| value.cast(it.data_type.clone()))
            .collect())
    }

    /// The arguments as a row, which the body's queries name as they would an enclosing query's.
    fn row_of(&self, values: &[ExprRef]) -> Tree {
        let columns = values.iter().zip(&self.function.parameters);
        let columns = columns.map(|(value, (parameter, _))| value.clone().aliased(&parameter.name));
        Tree::of_row(columns.collect()).then(Step::Alias(vec![self.name().to_owned()]))
    }

    /// As a query, for a function of either kind.
    pub fn rows(&self, given: &[ExprRef]) -> Result<Tree> {
        let arguments = self.row_of(&self.arguments(given)?);
        Ok(match &self.function.body {
            FunctionBody::Scalar(value, to) => arguments
                .then(Step::Select(vec![to.iter().cloned().fold(value.clone(), Expr::cast)])),
            FunctionBody::Table(rows, columns) => {
                let (mut rows, mut outputs) =
                    (rows.clone(), vec![Expr::star(vec![ROWS.to_owned()])]);
                if !columns.is_empty() {
                    rows = rows
                        .then(Step::RenameAll(columns.iter().map(|it| it.name.clone()).collect()));
                    let path = |name: &str| Expr::Column {
                        path: vec![ROWS.to_owned(), name.to_owned()],
                        origin: None,
                    };
                    let typed = columns.iter().map(|it| {
                        Arc::new(path(&it.name)).cast(it.data_type.clone()).aliased(&it.name)
                    });
                    outputs = typed.collect();
                }
                let join = Step::LateralJoin { kind: JoinKind::Inner, on: JoinOn::Nothing };
                arguments
                    .combine(join, rows.then(Step::Alias(vec![ROWS.to_owned()])))
                    .then(Step::Select(outputs))
            }
        })
    }

    fn without_own_name(&self, body: &ExprRef) -> ExprRef {
        let is_parameter = |name: &str| {
            self.function.parameters.iter().any(|(it, _)| it.name.eq_ignore_ascii_case(name))
        };
        body.replace(&mut |part| match &**part {
            Expr::Column { path, origin }
                if let [first, second, ..] = &path[..]
                    && first.eq_ignore_ascii_case(self.name())
                    && is_parameter(second) =>
            {
                Some(Arc::new(Expr::Column { path: path[1..].to_vec(), origin: *origin }))
            }
            _ => None,
        })
    }
}

impl Session {
    /// A temporary function goes before a built-in one, and that before a permanent one.
    pub(super) fn sql_function(&self, name: &str) -> Option<Named> {
        let key = match name.split('.').count() {
            1 if self.sql_functions.get(name).is_some() => name.to_owned(),
            1 if registry::has(name) => return None,
            1 => format!("{SESSION_CATALOG}.{}.{name}", self.names.current_database()),
            2 => format!("{SESSION_CATALOG}.{name}"),
            _ => name.to_owned(),
        };
        Some(Named { function: self.sql_functions.get(&key)?, key: key.to_lowercase() })
    }

    pub(in crate::session) fn expand_functions(&self, step: &mut Step) -> Result<()> {
        if !self.sql_functions.is_empty() {
            for expr in step.exprs_mut() {
                *expr = self.expanded(expr)?;
            }
            // Bodies that call each other twice over grow quickly.
            step.check_size()?;
        }
        Ok(())
    }

    #[recursive::recursive]
    fn expanded(&self, expr: &ExprRef) -> Result<ExprRef> {
        let mut failure = None;
        let expanded = expr.replace(&mut |part| {
            let Expr::Call { name, args } = &**part else { return None };
            let call = self.scalar_call(&self.sql_function(name)?, args);
            Some(call.unwrap_or_else(|error| {
                failure.get_or_insert(error);
                part.clone()
            }))
        });
        failure.map_or(Ok(expanded), Err)
    }

    fn scalar_call(&self, named: &Named, args: &[ExprRef]) -> Result<ExprRef> {
        let FunctionBody::Scalar(body, to) = &named.function.body else {
            let message = format!("`{}` gives a table, so it belongs in FROM.", named.key);
            return Err(Class::Analysis.error("NOT_A_SCALAR_FUNCTION", message));
        };
        let values = named
            .arguments(args)?
            .iter()
            .map(|value| self.expanded(value))
            .collect::<Result<Vec<_>>>()?;
        let body =
            to.iter().cloned().fold(self.expanded(&named.without_own_name(body))?, Expr::cast);
        let (parameters, body) = match body.has_subquery() {
            false => {
                (named.function.parameters.iter().map(|(it, _)| it.name.clone()).collect(), body)
            }
            true => {
                let rows = named.row_of(&values).then(Step::Select(vec![body]));
                (
                    Vec::new(),
                    Expr::subquery(SubqueryKind::Scalar, SubqueryBody::Tree(Arc::new(rows))),
                )
            }
        };
        Ok(call_of_routine(&named.key, args.len(), values, parameters, body))
    }

    /// The parser takes a call in FROM for a generator. If it is a table function's, this is the
    /// join that it stands for, and the right side of that.
    pub(in crate::session::sql) fn call_of_table_function(
        &self,
        step: &Step,
    ) -> Result<Option<(Step, Tree)>> {
        let Step::Generate { generator, outer, qualifier } = step else { return Ok(None) };
        let (call, names) = generator.without_names();
        let Some((name, args)) = call.as_call() else { return Ok(None) };
        let Some(named) = self.sql_function(name) else { return Ok(None) };
        if matches!(named.function.body, FunctionBody::Scalar(..)) {
            let message =
                format!("`{}` gives one value, so it does not belong in FROM.", named.key);
            return Err(Class::Analysis.error("NOT_A_TABLE_FUNCTION", message));
        }
        let renamed = (!names.is_empty()).then(|| Step::RenameAll(names.to_vec()));
        let alias = Step::Alias(vec![qualifier.as_deref().unwrap_or(named.name()).to_owned()]);
        let rows = renamed.into_iter().chain([alias]).fold(named.rows(args)?, Tree::then);
        let kind = if *outer { JoinKind::Left } else { JoinKind::Inner };
        Ok(Some((Step::LateralJoin { kind, on: JoinOn::Nothing }, rows)))
    }
}
