//! Expressions, resolved against the columns of one relation. What cannot be computed row by row
//! (an aggregate, a window, a generator, a random number) becomes an operator below them.

use std::sync::Arc;

use datafusion::logical_expr::Expr as Resolved;
use foldhash::HashMap;

use super::column::{ColumnRef, Output};
use super::draws::{CONDITIONALS, Draws, has_draw};
use super::groups::Groups;
use super::outputs::own_name;
use super::references::Precedence;
use super::relation::{Context, Relation};
use super::routines::{ROUTINE, in_order};
use super::subquery::Subqueries;
use super::time_window::TimeWindow;
use crate::error::{Class, Result};
use crate::formats::FileColumn;
use crate::functions::cast::{cast, implicit_cast};
use crate::functions::collections::{extract, make_struct};
use crate::functions::lambdas::{self, Lambda, Parameter};
use crate::functions::program::{Id, named_id};
use crate::functions::{self, Rules, Typed, registry};
use crate::logical::{Node, Op, is_parameter};
use crate::plan::{DataType, Expr, ExprRef};

/// Where the expressions stand, which decides what they may use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clause {
    Select,
    /// A filter, a sort and a repartition may use a column that an earlier step dropped.
    Filter,
    Keys,
    Qualify,
    Join,
    GroupKeys,
    AggregateArgument,
}

pub struct Scope<'a> {
    pub input: &'a Arc<Relation>,
    /// The input's plan, which gains each of the `file_columns` when that is first used.
    /// After a join, a column's id tells whose file is meant.
    pub base: Arc<Node>,
    pub file_columns: Vec<(FileColumn, Option<Id>, Typed)>,
    pub context: &'a Context,
    pub rules: &'a Rules,
    pub clause: Clause,
    /// Whether a star was expanded into all the input's columns.
    pub saw_star: bool,
    /// The operators that the expressions need, in order.
    pub ops: Vec<Op>,
    /// Present while expressions are about groups, not rows.
    pub groups: Option<Groups>,
    /// The outputs so far, which later expressions may name.
    pub aliases: Vec<Output>,
    pub precedence: Precedence,
    pub draws: Draws,
    pub subqueries: Subqueries,
    /// The parameters of the enclosing lambdas, innermost last.
    pub parameters: Vec<(String, Typed)>,
    pub time_window: Option<TimeWindow>,
    computed: HashMap<Resolved, Id>,
}

impl<'a> Scope<'a> {
    pub fn new(input: &'a Arc<Relation>, context: &'a Context, clause: Clause) -> Self {
        Self {
            input,
            base: input.plan.clone(),
            file_columns: Vec::new(),
            context,
            rules: &context.rules,
            clause,
            saw_star: false,
            ops: Vec::new(),
            groups: None,
            aliases: Vec::new(),
            precedence: Precedence::Columns,
            draws: Draws::default(),
            subqueries: Subqueries::default(),
            parameters: Vec::new(),
            time_window: None,
            computed: HashMap::default(),
        }
    }

    /// Goes on to a clause that follows the select list.
    pub fn start_clause(&mut self, clause: Clause, precedence: Precedence) {
        (self.clause, self.precedence) = (clause, precedence);
        self.draws.start_output();
    }

    /// The input's plan, with the operators that the expressions need.
    pub fn plan(self) -> Arc<Node> {
        let below = self.groups.map(Groups::into_ops).unwrap_or_default();
        below
            .into_iter()
            .chain(self.ops)
            .fold(self.base, |plan, op| self.subqueries.apply(plan, op))
    }

    /// An id for a column that an operator is about to add.
    pub fn new_id(&mut self) -> Id {
        self.id_named("")
    }

    fn id_named(&mut self, name: &str) -> Id {
        let id = named_id(name);
        self.groups.iter_mut().for_each(|groups| groups.admit(id.clone()));
        id
    }

    /// Puts a value in the plan.
    pub fn materialize(&mut self, value: Resolved) -> Result<Id> {
        self.materialize_as("", value)
    }

    fn materialize_as(&mut self, name: &str, value: Resolved) -> Result<Id> {
        let value = self.grouped(value)?;
        if let Some(column) = value.try_as_col().filter(|column| !is_parameter(&column.name)) {
            return Ok(column.name.as_str().into());
        }
        if let Some(id) = self
            .computed
            .get(&value)
            .filter(|id| self.groups.as_ref().is_none_or(|groups| groups.has(id)))
        {
            return Ok(id.clone());
        }
        let id = self.id_named(name);
        self.computed.insert(value.clone(), id.clone());
        self.ops.push(Op::Extend(id.clone(), value));
        Ok(id)
    }

    pub fn column_for(&mut self, Output { column, value }: Output) -> Result<ColumnRef> {
        // A name that is only the expression's text would be printed twice.
        let name = if column.field.name == value.name { "" } else { &column.field.name };
        let id = self.materialize_as(name, value.expr)?;
        let nullable = column.field.nullable
            || self.groups.as_ref().is_some_and(|groups| groups.may_blank(&id));
        Ok(match id == column.id {
            true => column,
            false => column.edited(|column| (column.id, column.field.nullable) = (id, nullable)),
        })
    }

    #[recursive::recursive]
    pub fn value(&mut self, expr: &Expr) -> Result<Typed> {
        if self.precedence == Precedence::GroupingKeys
            && let Some(value) = self.over_keys(expr)
        {
            return Ok(value);
        }
        let value = self.unchecked_value(expr)?;
        if expr.as_call().is_some() {
            value.data_type.check_nesting(0)?;
        }
        Ok(match &self.groups {
            Some(groups) => groups.blanked_if_key(value),
            None => value,
        })
    }

    fn unchecked_value(&mut self, expr: &Expr) -> Result<Typed> {
        let misplaced = |condition, what: &str| {
            Err(Class::Analysis.error(condition, format!("{what} cannot be used here: {expr}.")))
        };
        match expr {
            Expr::Column { path, origin } => self.reference(path, *origin),
            Expr::Literal(literal) => Typed::literal(literal, self.rules),
            Expr::Extract { base, key } => extract(self.value(base)?, self.value(key)?, self.rules),
            Expr::Cast { value, to, null_on_error } => {
                cast(self.value(value)?, to, *null_on_error, self.rules)
            }
            Expr::Alias { value, name, .. } => self
                .value(value)
                .map(|value| Typed { name: format!("{} AS {name}", value.name), ..value }),
            Expr::Call { name, args } if registry::is_series(name) => self.series(expr, name, args),
            Expr::Call { name, args } if !registry::is_aggregate(name) => self.call(name, args),
            Expr::Call { name, args } => {
                self.own_or_outer_aggregate(name, args, &Default::default())
            }
            Expr::Modified { name, args, modifiers } if registry::is_aggregate(name) => {
                self.own_or_outer_aggregate(name, args, modifiers)
            }
            Expr::Modified { name, args, .. } => {
                self.value(&Expr::call(name, args.clone())).and_then(|_| {
                    misplaced(
                        "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
                        "An aggregate's clause",
                    )
                })
            }
            Expr::Udf { udf, args } if !udf.is_deterministic => {
                self.called_once(expr, |scope| scope.udf(udf, args))
            }
            Expr::Udf { udf, args } => self.udf(udf, args),
            Expr::Window { function, spec } => self.window(function, spec),
            Expr::Subquery(subquery) => self.subquery(subquery),
            Expr::Ordinal(position) => self.ordinal(*position),
            Expr::Star { .. } | Expr::Matching(_) => {
                misplaced("INVALID_USAGE_OF_STAR_OR_REGEX", "Several columns")
            }
            Expr::Aliases { .. } => misplaced("MULTI_ALIAS_WITHOUT_GENERATOR", "Several names"),
            Expr::Sorted { .. } => misplaced("UNSUPPORTED_EXPR_FOR_OPERATOR", "A sort order"),
            Expr::Lambda { .. } => {
                misplaced("INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION", "A lambda")
            }
        }
    }

    fn call(&mut self, name: &str, args: &[ExprRef]) -> Result<Typed> {
        let refuse = |condition, why: &str| {
            Err(Class::Analysis.error(condition, format!("`{name}` {why}.")))
        };
        let first_lambda = args.iter().position(|arg| matches!(**arg, Expr::Lambda { .. }));
        let first_lambda = first_lambda
            .or_else(|| registry::values_before_lambdas(name).filter(|count| *count < args.len()));
        match name {
            Expr::NAMED_ARGUMENT => Err(Class::Analysis.error(
                "NAMED_PARAMETERS_NOT_SUPPORTED",
                "This function takes its arguments by position, and none by name.",
            )),
            ROUTINE => self.routine(args),
            "window" => self.time_window(args),
            "session_window" => self.session_window(args, None),
            "mask" => functions::call(name, self.values(&in_order(name, args)?)?, self.rules),
            "struct" => make_struct(self.members(args)?, self.rules),
            "grouping" | "grouping_id" => self.grouping(name, args),
            "=" | "<=>" if let Some(sides) = self.both_copies(args) => {
                functions::call(name, sides, self.rules)
            }
            _ if let Some(first) = first_lambda => {
                let (values, rules) = (self.values(&args[..first])?, self.rules);
                let mut resolve = |index: usize, parameters: &[Parameter], required| {
                    self.lambda(name, &args[first + index], parameters, required)
                };
                lambdas::call(name, values, args.len() - first, &mut resolve, rules)
            }
            _ if registry::is_window(name) => {
                refuse("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", "needs a window, from over()")
            }
            _ if registry::is_generator(name) && self.clause == Clause::Select => refuse(
                "UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS",
                "cannot be inside another expression",
            ),
            _ if registry::is_generator(name) => {
                refuse("UNSUPPORTED_GENERATOR.OUTSIDE_SELECT", "can only be selected")
            }
            "input_file_name" if !args.is_empty() => {
                refuse("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "takes no arguments")
            }
            "input_file_name" => self.refuse_in_join(name).and_then(|()| self.input_file_name()),
            _ if CONDITIONALS.contains(&name) => self.conditional(name, args),
            _ => functions::call(name, self.padded(name, args)?, self.rules),
        }
    }

    /// In a self-join, `a["id"] == b["id"]` compares the two sides, though both are one column.
    fn both_copies(&self, args: &[ExprRef]) -> Option<Vec<Typed>> {
        let binding = |arg: &Expr| match arg {
            Expr::Column { path, origin } if path.len() == 1 => *origin,
            _ => None,
        };
        let [left, right] = args else { return None };
        let (ours, theirs) = (binding(left)?, binding(right)?);
        if self.clause != Clause::Join || ours.original != theirs.original {
            return None;
        }
        // Of the copies that one operand may mean, the nearest to its source.
        let beside = |known: &ColumnRef, unclear| {
            let others = self.input.copies(unclear).into_iter().filter(|copy| copy.id != known.id);
            Some(vec![known.typed(), others.min_by_key(|copy| copy.copy_identities.len())?.typed()])
        };
        match (self.plain_column(left), self.plain_column(right)) {
            (Some((a, _)), Some((b, _))) if a.id != b.id => None,
            _ if ours.identity == theirs.identity => match self.input.copies(ours)[..] {
                [first, .., last] => Some(vec![first.typed(), last.typed()]),
                _ => None,
            },
            (Some((known, _)), _) => beside(known, theirs),
            (_, Some((known, _))) => beside(known, ours),
            _ => None,
        }
    }

    pub fn is_in_lambda(&self) -> bool {
        !self.parameters.is_empty()
    }

    fn lambda(
        &mut self,
        function: &str,
        lambda: &ExprRef,
        offered: &[Parameter],
        required: usize,
    ) -> Result<Lambda> {
        let mismatch = || {
            let message = format!("The lambda {lambda} should take {required} arguments.");
            Class::Analysis.error("INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH", message)
        };
        let Expr::Lambda { parameters: names, body } = &**lambda else {
            // A plain value stands for a lambda that ignores its parameters.
            let parameters = (0..required).map(|at| format!("ignored #{at}")).collect();
            let lambda = Arc::new(Expr::Lambda { parameters, body: lambda.clone() });
            return self.lambda(function, &lambda, offered, required);
        };
        if !(required..=offered.len()).contains(&names.len()) {
            return Err(mismatch());
        }
        if let [first, second, ..] = &names[..]
            && self.rules.same_name(first, second)
        {
            let condition = "INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES";
            return Err(
                Class::Analysis.error(condition, format!("{lambda} names `{first}` twice."))
            );
        }
        // A draw needs the element's index, whether or not the lambda names it.
        let needs_index = matches!(function, "transform" | "filter") && has_draw(body);
        let unnamed = (needs_index && names.len() == 1).then(String::new);
        let (depth, mut parameters) = (self.parameters.len(), Vec::new());
        for (name, (data_type, nullable)) in names.iter().chain(&unnamed).zip(offered) {
            // By place, so that the same lambda resolves to an equal expression twice.
            let id: Id = format!("${}", self.parameters.len()).into();
            let value = Typed::column(&id, data_type.clone()).with_nullable(*nullable);
            self.parameters.push((name.clone(), value.named("namedlambdavariable()")));
            parameters.push((id, data_type.to_arrow()));
        }
        let index = self.parameters.last().filter(|_| needs_index).map(|(_, index)| index.clone());
        self.draws.enter_lambda(lambda, index);
        let body = self.value(body);
        self.draws.leave_lambda();
        self.parameters.truncate(depth);
        Ok(Lambda { parameters, body: body? })
    }

    /// The arguments of a call, with stars expanded.
    pub fn values(&mut self, args: &[ExprRef]) -> Result<Vec<Typed>> {
        Ok(self.members(args)?.into_iter().map(|(_, value)| value).collect())
    }

    /// Arguments with the names that they would have as fields of a struct.
    fn members(&mut self, args: &[ExprRef]) -> Result<Vec<(String, Typed)>> {
        let mut members = Vec::new();
        for arg in args {
            if matches!(**arg, Expr::Star { .. } | Expr::Matching(_)) {
                let saw_star = std::mem::take(&mut self.saw_star);
                let outputs = self.outputs(arg)?.into_iter();
                members.extend(outputs.map(|output| (output.name().to_owned(), output.value)));
                if std::mem::replace(&mut self.saw_star, saw_star) {
                    self.input.require_all_columns()?;
                }
                continue;
            }
            let name = own_name(arg).filter(|_| !matches!(**arg, Expr::Cast { .. }));
            members.push((
                name.map_or_else(|| format!("col{}", members.len() + 1), str::to_owned),
                self.value(arg)?,
            ));
        }
        Ok(members)
    }

    pub fn condition(&mut self, expr: &Expr) -> Result<Typed> {
        let condition = self.value(expr)?;
        if !matches!(condition.data_type, DataType::Boolean | DataType::Null) {
            let Typed { name, data_type, .. } = condition;
            let message =
                format!("A condition must be BOOLEAN, but \"{name}\" is {}.", data_type.sql());
            return Err(match self.clause {
                Clause::Join => {
                    Class::Analysis.error("JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE", message)
                }
                _ => Class::Analysis.error("DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN", message),
            });
        }
        implicit_cast(condition, &DataType::Boolean, self.rules)
    }
}
