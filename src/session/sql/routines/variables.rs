//! DECLARE, SET VAR and EXECUTE IMMEDIATE.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::common::ScalarValue;

use crate::error::{Class, Error, Result};
use crate::plan::{
    DataType, Declaration, Expr, ExprRef, Field, Literal, Name, Routine, Statement, Step, Tree,
};
use crate::resolve::{Variable, Variables, constant};
use crate::session::sql::Builder;
use crate::session::{Frame, Session};
use crate::sql::{Parameters, parse_statement};

impl Session {
    /// For a statement of this session.
    pub fn parameters(&self, values: HashMap<String, ExprRef>) -> Parameters {
        let context = self.configuration().context;
        Parameters { values, evaluate: Some(Box::new(move |expr| constant(expr, &context))) }
    }

    fn change_variables<T>(&self, change: impl FnOnce(&mut Variables) -> T) -> T {
        change(Arc::make_mut(&mut Arc::make_mut(&mut self.configuration.write().context).variables))
    }
}

fn key_of(name: &Name) -> Result<String> {
    let found = Variable::readings(name).find(|(_, fields)| fields.is_empty());
    found.map(|(key, _)| key).ok_or_else(|| {
        let message = format!("A variable belongs to the session, unlike {}.", name.join("."));
        Class::Analysis.error("UNSUPPORTED_FEATURE.SQL_VARIABLE_NAMESPACE", message)
    })
}

fn too_many_rows() -> Error {
    Class::Runtime
        .error("ROW_SUBQUERY_TOO_MANY_ROWS", "The query for a variable gives several rows.")
}

impl Builder<'_> {
    /// The values of the only row, or nulls if there is none.
    async fn only_row(&self, rows: &Frame) -> Result<Vec<Literal>> {
        let (rows, mut values) = (rows.then(Step::Limit(2), self.job).await?, Vec::new());
        let batches = rows.collect(self.job).await?.batches;
        let mut filled = batches.iter().filter(|batch| batch.num_rows() > 0);
        let batch = filled.next();
        if filled.next().is_some() || batch.is_some_and(|batch| batch.num_rows() > 1) {
            return Err(too_many_rows());
        }
        for (at, Field { data_type, .. }) in rows.fields(self.job).await?.into_iter().enumerate() {
            let value = match batch {
                Some(batch) => ScalarValue::try_from_array(batch.column(at), 0)?,
                None => ScalarValue::try_from(data_type.to_arrow())?,
            };
            values.push(Literal { value, data_type });
        }
        Ok(values)
    }

    async fn values_of(&self, exprs: Vec<ExprRef>) -> Result<Vec<Literal>> {
        self.only_row(&self.build(&Tree::of_row(exprs)).await?).await
    }

    fn variable(&self, name: &Name) -> Result<(String, Variable)> {
        let key = key_of(name)?;
        let found = self.context().variables.get(&key).cloned();
        let missing = || {
            Class::Analysis.error("UNRESOLVED_VARIABLE", format!("There is no variable `{key}`."))
        };
        Ok((key.clone(), found.ok_or_else(missing)?))
    }

    pub(super) async fn declare_variables(&self, declaration: Declaration) -> Result<()> {
        let Declaration { names, data_type, default, replaces } = declaration;
        let default = default.unwrap_or_else(Expr::null);
        if default.has_subquery() {
            let message = "A variable's default cannot have a subquery. Use SET VAR.";
            return Err(Class::Analysis.error("INVALID_DEFAULT_VALUE.SUBQUERY_EXPRESSION", message));
        }
        let default = data_type.into_iter().fold(default, Expr::cast);
        let value = self.values_of(vec![default.clone()]).await?.remove(0);
        let keys = names.iter().map(key_of).collect::<Result<Vec<_>>>()?;
        self.session.change_variables(|variables| {
            if let Some(key) = keys.iter().find(|key| !replaces && variables.contains_key(*key)) {
                let message =
                    format!("The variable `{key}` already exists. Use DECLARE OR REPLACE.");
                return Err(Class::Analysis.error("VARIABLE_ALREADY_EXISTS", message));
            }
            variables.extend(keys.into_iter().zip(std::iter::repeat(Variable { value, default })));
            Ok(())
        })
    }

    pub(super) async fn assign_values(&self, pairs: Vec<(Name, Option<ExprRef>)>) -> Result<()> {
        let value = |(name, value): &(Name, Option<ExprRef>)| {
            value.clone().map_or_else(|| Ok(self.variable(name)?.1.default), Ok)
        };
        let row = Tree::of_row(pairs.iter().map(value).collect::<Result<_>>()?);
        self.assign(
            &Vec::from_iter(pairs.into_iter().map(|(name, _)| name)),
            &self.build(&row).await?,
        )
        .await
    }

    pub(super) async fn assign(&self, names: &[Name], rows: &Frame) -> Result<()> {
        let targets = names.iter().map(|name| self.variable(name)).collect::<Result<Vec<_>>>()?;
        let (count, mut seen) = (rows.fields(self.job).await?.len(), HashSet::new());
        if let Some((key, _)) = targets.iter().find(|(key, _)| !seen.insert(key)) {
            return Err(
                Class::Analysis.error("DUPLICATE_ASSIGNMENTS", format!("`{key}` is set twice."))
            );
        } else if count != targets.len() {
            let message = format!("{} variables cannot take {count} values.", targets.len());
            return Err(Class::Analysis.error("ASSIGNMENT_ARITY_MISMATCH", message));
        }
        let named = Step::RenameAll(targets.iter().map(|(key, _)| key.clone()).collect());
        let casts =
            targets.iter().map(|(key, it)| Expr::named(key).cast(it.value.data_type.clone()));
        let rows = rows.then(named, self.job).await?;
        let values =
            self.only_row(&rows.then(Step::Select(casts.collect()), self.job).await?).await?;
        let changed = targets
            .into_iter()
            .zip(values)
            .map(|((key, it), value)| (key, Variable { value, ..it }));
        self.session.change_variables(|variables| variables.extend(changed));
        Ok(())
    }

    pub(super) fn drop_variable(&self, name: &Name, must_exist: bool) -> Result<()> {
        let key = key_of(name)?;
        match self.session.change_variables(|variables| variables.remove(&key)) {
            None if must_exist => Err(Class::Analysis
                .error("VARIABLE_NOT_FOUND", format!("There is no variable `{key}`."))),
            _ => Ok(()),
        }
    }

    pub(super) async fn execute(
        &self,
        text: ExprRef,
        into: &[Name],
        using: Vec<ExprRef>,
    ) -> Result<Option<Frame>> {
        let refuse = |condition, why| {
            Err(Class::Analysis.error(condition, format!("EXECUTE IMMEDIATE {why}.")))
        };
        let mut values = self.values_of([vec![text], using.clone()].concat()).await?.into_iter();
        let Some(Literal { value: text, data_type: DataType::String }) = values.next() else {
            return refuse("INVALID_EXPR_TYPE_FOR_QUERY_EXECUTE_IMMEDIATE", "takes a STRING");
        };
        let Some(text) = text.try_as_str().flatten() else {
            return refuse("NULL_QUERY_STRING_EXECUTE_IMMEDIATE", "is given a null");
        };
        let mut parameters = HashMap::new();
        for ((arg, value), position) in using.iter().zip(values).zip(1..) {
            let value = Arc::new(Expr::Literal(value));
            let name = match &**arg {
                Expr::Alias { name, .. } => Some(name),
                Expr::Column { path, .. } => path.last(),
                _ => None,
            };
            if name.and_then(|name| parameters.insert(name.clone(), value.clone())).is_some()
                && !text.contains('?')
            {
                return refuse(
                    "EXEC_IMMEDIATE_DUPLICATE_ARGUMENT_ALIASES",
                    "has two values of one name",
                );
            }
            parameters.insert(format!("{position}"), value);
        }
        match parse_statement(text, &self.session.parameters(parameters))? {
            Statement::Routine(Routine::Execute { .. }) => {
                refuse("NESTED_EXECUTE_IMMEDIATE", "cannot run itself")
            }
            statement if into.is_empty() => Box::pin(self.run(statement)).await,
            Statement::Query(rows) => {
                self.assign(into, &self.build(&rows).await?).await.map(|()| None)
            }
            _ => refuse("INVALID_STATEMENT_FOR_EXECUTE_INTO", "needs a query for INTO"),
        }
    }
}
