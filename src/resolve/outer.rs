//! The query around a subquery, and the names that refer to it.
//!
//! A subquery's steps are taken before anyone knows where it will stand. One that names an unknown
//! column therefore waits, and so do the steps after it. They are resolved when the subquery is
//! used. As in Spark, a name means the subquery's own column if it can, and otherwise one of the
//! query directly around it.

use std::sync::Arc;

use datafusion::logical_expr::Expr as Resolved;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::column::Output;
use super::references::Precedence;
use super::relation::{Context, Origin, Relation};
use super::scope::{Clause, Scope};
use crate::error::{Class, Error, Result};
use crate::functions::Typed;
use crate::functions::program::Id;
use crate::logical::parameter;
use crate::plan::{Binding, Expr, ExprRef, Modifiers};

/// Whether an enclosing query could settle the error.
pub fn may_name_outer_query(error: &Error) -> bool {
    const CONDITIONS: [&str; 4] = [
        "UNRESOLVED_COLUMN.",
        "MISSING_ATTRIBUTES.",
        "CANNOT_RESOLVE_STAR_EXPAND",
        "INVALID_WHERE_CONDITION",
    ];
    error.condition().is_some_and(|found| CONDITIONS.iter().any(|name| found.starts_with(name)))
}

/// What the enclosing query computes for a parameter.
enum Argument {
    Value(Resolved),
    Aggregate(ExprRef),
}

pub struct Outer {
    input: Arc<Relation>,
    /// It has no enclosing query of its own.
    context: Context,
    clause: Clause,
    /// The select list, for the clauses that follow it.
    outputs: Vec<Output>,
    is_grouped: bool,
    arguments: Mutex<Vec<Argument>>,
    /// The name of each reference, for the subquery's own name.
    mentions: Mutex<Vec<String>>,
}

impl Outer {
    fn scope(&self) -> Scope<'_> {
        let mut scope = Scope::new(&self.input, &self.context, self.clause);
        (scope.aliases, scope.precedence) = (self.outputs.clone(), Precedence::Outputs);
        scope
    }

    fn parameter(&self, argument: Argument, value: Typed, name: &str) -> Typed {
        let is_same = |known: &Argument| match (known, &argument) {
            (Argument::Value(known), Argument::Value(value)) => known == value,
            _ => false,
        };
        let mut arguments = self.arguments.lock();
        let index = arguments.iter().position(is_same).unwrap_or(arguments.len());
        if index == arguments.len() {
            arguments.push(argument);
        }
        self.mentions.lock().push(value.name);
        // A grouping set may leave any key null.
        Typed::column(&parameter(index), value.data_type)
            .with_nullable(value.nullable || self.is_grouped)
            .named(format!("outer({name})"))
    }

    /// `None` if the enclosing query has no such column either.
    pub fn reference(&self, path: &[String], origin: Option<Binding>) -> Result<Option<Typed>> {
        let mut scope = self.scope();
        let value = match scope.reference(path, origin) {
            Err(error) if may_name_outer_query(&error) => return Ok(None),
            value => value?,
        };
        let name = match scope.column(path, origin) {
            Ok((column, fields)) => {
                [&column.qualifier[..], std::slice::from_ref(&column.field.name), fields].concat()
            }
            Err(_) => path.to_vec(),
        };
        Ok(Some(self.parameter(Argument::Value(value.expr.clone()), value, &name.join("."))))
    }

    /// The length of the `char(n)` column that the expression is, if it is one.
    pub fn char_length(&self, expr: &Expr) -> Option<usize> {
        self.scope().plain_column(expr)?.0.field.char_length()
    }

    /// The columns of `t.*`.
    pub fn expand(&self, path: &[String]) -> Result<Vec<Output>> {
        self.input.require_all_columns()?;
        let as_parameter = |Output { column, value }| {
            let (argument, name) = (Argument::Value(value.expr.clone()), &column.field.name);
            Output::computed(name, self.parameter(argument, value, name))
        };
        Ok(self.scope().expand(path, None)?.into_iter().map(as_parameter).collect())
    }

    fn aggregate(&self, call: ExprRef) -> Result<Typed> {
        // Only the type is of use. The enclosing query computes the value later.
        let mut scope = Scope::new(&self.input, &self.context, Clause::Select);
        scope.group_by(&[], None)?;
        let value = scope.value(&call)?;
        let name = value.name.clone();
        Ok(self.parameter(Argument::Aggregate(call), value, &name))
    }
}

/// A subquery where it stands.
pub struct Placed {
    pub relation: Arc<Relation>,
    /// The enclosing query's column for each parameter.
    pub parameters: Vec<Id>,
    pub mentions: Vec<String>,
}

type Resolutions = HashMap<*const Relation, Arc<Relation>>;

/// Takes the steps that have waited.
#[recursive::recursive]
fn resolve_within(
    relation: &Arc<Relation>,
    outer: &Arc<Outer>,
    done: &mut Resolutions,
) -> Result<Arc<Relation>> {
    let Some(origin) = relation.origin.as_ref().filter(|_| relation.waits_for.is_some()) else {
        return Ok(relation.clone());
    };
    if let Some(resolved) = done.get(&Arc::as_ptr(relation)) {
        return Ok(resolved.clone());
    }
    let mut inputs = origin.inputs.clone();
    for input in inputs.iter_mut().take(origin.step.own_inputs()) {
        *input = resolve_within(input, outer, done)?;
    }
    let context = Arc::new(origin.context.within(Some(outer.clone())));
    let origin = Origin { step: origin.step.clone(), inputs, context };
    let resolved = Arc::new(Relation::resolved(relation.id, origin)?);
    done.insert(Arc::as_ptr(relation), resolved.clone());
    Ok(resolved)
}

impl Scope<'_> {
    /// Resolves a subquery with this scope around it.
    pub fn place(&mut self, subquery: &Arc<Relation>, is_scalar: bool) -> Result<Placed> {
        let sees_outputs =
            self.precedence != Precedence::Columns && self.clause != Clause::AggregateArgument;
        let outer = Arc::new(Outer {
            input: self.input.clone(),
            context: self.context.within(None),
            clause: self.clause,
            outputs: if sees_outputs { self.aliases.clone() } else { Vec::new() },
            is_grouped: self.groups.is_some(),
            arguments: Mutex::default(),
            mentions: Mutex::default(),
        });
        let relation = resolve_within(subquery, &outer, &mut Resolutions::default())?;
        let (arguments, mut parameters) = (std::mem::take(&mut *outer.arguments.lock()), vec![]);
        for argument in arguments {
            let value = match argument {
                Argument::Value(value) => value,
                Argument::Aggregate(call) => self.value(&call)?.expr,
            };
            if is_scalar && self.clause == Clause::Select && self.grouped(value.clone()).is_err() {
                return Err(Class::Analysis.error(
                    "SCALAR_SUBQUERY_IS_IN_GROUP_BY_OR_AGGREGATE_FUNCTION",
                    "A subquery names a column that is no grouping key. Group by the subquery, or \
                     wrap it in first().",
                ));
            }
            parameters.push(self.materialize(value)?);
        }
        let mentions = std::mem::take(&mut *outer.mentions.lock());
        Ok(Placed { relation, parameters, mentions })
    }

    /// A name that the subquery's own columns lack. `error` says so.
    pub fn outer_reference(
        &self,
        path: &[String],
        origin: Option<Binding>,
        error: Error,
    ) -> Result<Typed> {
        match self.context.outer.as_ref().filter(|_| may_name_outer_query(&error)) {
            Some(outer) => outer.reference(path, origin)?.ok_or(error),
            None => Err(error),
        }
    }

    /// An aggregate of the enclosing query's columns belongs to that query, and any other to this.
    pub fn own_or_outer_aggregate(
        &mut self,
        name: &str,
        args: &[ExprRef],
        modifiers: &Modifiers,
    ) -> Result<Typed> {
        let Some(outer) = &self.context.outer else { return self.aggregate(name, args, modifiers) };
        let call = Arc::new(Expr::Modified {
            name: name.to_owned(),
            args: args.to_vec(),
            modifiers: modifiers.clone(),
        });
        let has = |scope: &Scope, part: &Expr| matches!(part, Expr::Column { path, origin } if scope.column(path, *origin).is_ok());
        let outside = outer.scope();
        if !call.any(&|part| !has(self, part) && has(&outside, part)) {
            return self.aggregate(name, args, modifiers);
        }
        if call.any(&|part| has(self, part)) {
            return Err(Class::Analysis.error(
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.AGGREGATE_FUNCTION_MIXED_OUTER_LOCAL_REFERENCES",
                format!("{call} takes columns of both a subquery and the query around it."),
            ));
        }
        if !outer.is_grouped || !matches!(self.clause, Clause::Filter | Clause::Join) {
            return Err(Class::Analysis.error(
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.CORRELATED_REFERENCE",
                format!(
                    "{call} takes only columns of the query around the subquery. That query must \
                     have groups, and the call must be in one of the subquery's conditions."
                ),
            ));
        }
        outer.aggregate(call)
    }
}
