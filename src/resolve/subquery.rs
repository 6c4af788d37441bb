//! Subqueries in expressions. Each becomes a join that adds one column to the rows.

use std::sync::Arc;

use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr as Resolved, lit};
use foldhash::{HashMap, HashSet};

use super::groups::aggregate_calls;
use super::outer::Placed;
use super::python::join_with_udfs;
use super::relation::Relation;
use super::scope::{Clause, Scope};
use crate::error::{Class, Error, Result};
use crate::functions::aggregates::{Aggregation, any_row};
use crate::functions::cast::implicit_cast;
use crate::functions::program::{Id, fresh_id, ids_in, reference};
use crate::functions::python::has_python_call;
use crate::functions::{self, Rules, Typed, wider_type};
use crate::logical::{Join, JoinKind, Node, Op, is_parameter};
use crate::plan::{DataType, Expr, Subquery, SubqueryBody, SubqueryKind};

/// A scope's subqueries. Among its operators, an `Extend` of the column holds each one's place.
#[derive(Default)]
pub struct Subqueries {
    /// By the column that they add. Each gets its left side when the plan is put together.
    joins: HashMap<Id, Join>,
    /// Those in grouping keys, which the select list may repeat.
    in_keys: HashMap<(usize, String), Typed>,
}

impl Subqueries {
    /// The plan with an operator on top, or the join whose place it holds.
    pub fn apply(&self, plan: Arc<Node>, op: Op) -> Arc<Node> {
        match &op {
            Op::Extend(id, _) if let Some(join) = self.joins.get(id) => {
                Arc::new(Node::Join(Join { left: plan, ..join.clone() }))
            }
            _ => plan.then(op),
        }
    }
}

impl Relation {
    pub fn of_subquery(body: &SubqueryBody) -> Result<Arc<Self>> {
        match body {
            SubqueryBody::Relation(relation) => (relation.clone().downcast::<Self>())
                .map_err(|_| Error::internal("a subquery that is no relation"))?
                .refreshed(),
            SubqueryBody::Tree(_) => Err(Error::unsupported("a subquery in this clause")),
        }
    }
}

/// A plan of exactly one row, with the only value of another plan's column. It fails on a second.
fn only_value(plan: Arc<Node>, value: Typed, rules: &Rules) -> Result<(Arc<Node>, Id)> {
    let (mut aggregation, mut ops, id) = (Aggregation::default(), Vec::new(), fresh_id());
    let operands = vec![aggregation.count(Typed::int(1)), any_row(value, &mut aggregation, rules)?];
    let calls = aggregate_calls(aggregation.measures, &mut ops);
    ops.push(Op::Aggregate { keys: Vec::new(), calls });
    ops.push(Op::Extend(id.clone(), functions::call("$scalar_subquery", operands, rules)?.expr));
    Ok((ops.into_iter().fold(plan, Node::then), id))
}

/// Whether the plan's last steps compute the column from a literal.
fn is_constant(column: &Id, mut plan: &Node) -> bool {
    while let Node::Unary(op, input) = plan {
        match op {
            Op::Extend(id, value) if id == column => return value.as_literal().is_some(),
            _ => plan = input,
        }
    }
    false
}

/// Unlike `=`, IN brings both sides to the type that holds either.
fn equality(sought: Typed, member: Typed, rules: &Rules) -> Result<Resolved> {
    let (a, b) = (sought.data_type.clone(), member.data_type.clone());
    let operands = match wider_type(&a, &b, rules) {
        Some(to) => vec![implicit_cast(sought, &to, rules)?, implicit_cast(member, &to, rules)?],
        None if a.is_nested() && b.is_nested() => vec![sought, member],
        None => {
            return Err(Class::Analysis.error(
                "DATATYPE_MISMATCH.IN_SUBQUERY_DATA_TYPE_MISMATCH",
                format!("IN cannot look for {} in a subquery's {}.", a.sql(), b.sql()),
            ));
        }
    };
    Ok(functions::call("=", operands, rules)?.expr)
}

impl Scope<'_> {
    pub fn subquery(&mut self, subquery: &Subquery) -> Result<Typed> {
        if self.is_in_lambda() {
            let condition = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.HIGHER_ORDER_FUNCTION";
            return Err(Class::Analysis.error(condition, "A lambda cannot hold a subquery."));
        }
        let identity = (subquery.body.address(), subquery.to_string());
        if let Some(value) = self.subqueries.in_keys.get(&identity) {
            return Ok(value.clone());
        }
        let is_scalar = matches!(subquery.kind, SubqueryKind::Scalar);
        let placed = self.place(&Relation::of_subquery(&subquery.body)?, is_scalar)?;
        let value = match &subquery.kind {
            SubqueryKind::Scalar => self.scalar(placed)?,
            SubqueryKind::Exists => {
                let name = format!("exists({})", placed.mentions.join(", "));
                self.mark(&placed, Vec::new(), None).named(name)
            }
            SubqueryKind::In { value, is_negated } => {
                self.membership(value, *is_negated, placed)?
            }
        };
        if self.clause == Clause::GroupKeys {
            self.subqueries.in_keys.insert(identity, value.clone());
        }
        Ok(value)
    }

    fn add_join(&mut self, id: &Id, join: Join) {
        let of_left = |id: &Id| join.right_columns().all(|own| own != id);
        let tested = join.condition.iter().flat_map(ids_in).filter(of_left);
        let reads = tested.chain(join.parameters.iter().cloned()).map(|id| reference(&id));
        self.ops.push(Op::Extend(id.clone(), conjunction(reads).unwrap_or(lit(true))));
        self.subqueries.joins.insert(id.clone(), join);
    }

    fn scalar(&mut self, Placed { relation, parameters, mentions }: Placed) -> Result<Typed> {
        relation.require_all_columns()?;
        let [column] = &relation.columns[..] else {
            return Err(Class::Analysis.error(
                "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN",
                format!("A scalar subquery must have one column, not {}.", relation.columns.len()),
            ));
        };
        // Spark checks the rows under any conditional, unless constants decide against them.
        let constants = self.guard()?.into_iter().filter(|test| ids_in(test).is_empty());
        let plan = constants.map(Op::Filter).fold(relation.plan.clone(), Node::then);
        let (plan, own) = match parameters.is_empty() && !plan.has_at_most_one_row() {
            true => only_value(plan, column.typed(), self.rules)?,
            false => (plan, column.id.clone()),
        };
        let (id, join) = (self.new_id(), Join::new(JoinKind::Single, self.base.clone(), plan));
        self.add_join(&id, Join { renamed: vec![(id.clone(), own)], parameters, ..join });
        let name = format!("scalarsubquery({})", mentions.join(", "));
        Ok(Typed::column(&id, column.field.data_type.clone()).named(name))
    }

    /// Whether some row of the subquery meets the condition.
    fn mark(
        &mut self,
        placed: &Placed,
        renamed: Vec<(Id, Id)>,
        condition: Option<Resolved>,
    ) -> Typed {
        let (id, right, parameters) =
            (self.new_id(), placed.relation.plan.clone(), placed.parameters.clone());
        let join = Join::new(JoinKind::Mark(id.clone()), self.base.clone(), right);
        self.add_join(&id, Join { renamed, condition, parameters, ..join });
        Typed::column(&id, DataType::Boolean).with_nullable(false)
    }

    /// What IN looks for, and its name. A struct that is written out stands for its members.
    fn sought(&mut self, value: &Expr) -> Result<(Vec<Typed>, String)> {
        let values = match value.as_call() {
            Some(("struct", members)) => self.values(members)?,
            Some(("named_struct", pairs)) => {
                self.values(pairs)?.into_iter().skip(1).step_by(2).collect()
            }
            _ => vec![self.value(value)?],
        };
        let member = |value: &Typed| format!("'{0}', {0}", value.name);
        let name = match &values[..] {
            [one] => one.name.clone(),
            all => format!("named_struct({})", Vec::from_iter(all.iter().map(member)).join(", ")),
        };
        Ok((values, name))
    }

    fn membership(&mut self, value: &Expr, is_negated: bool, placed: Placed) -> Result<Typed> {
        placed.relation.require_all_columns()?;
        let ((values, name), columns) = (self.sought(value)?, &placed.relation.columns);
        if values.len() != columns.len() {
            let (sought, given) = (values.len(), columns.len());
            return Err(Class::Analysis.error(
                "DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH",
                format!("IN looks for {sought} values, but its subquery has {given} columns."),
            ));
        }
        let nullable = values.iter().any(|value| value.nullable)
            || columns.iter().any(|column| column.field.nullable);
        // Spark looks for a constant in a join's condition without a join, and then keeps the null.
        let may_be_null = self.clause == Clause::Join
            && placed.parameters.is_empty()
            && values.iter().flat_map(|it| ids_in(&it.expr)).all(|id| is_constant(&id, &self.base));
        let (mut new_ids, mut tests) = (HashMap::<Id, Id>::default(), Vec::new());
        for (mut value, column) in values.into_iter().zip(columns) {
            value.expr = match has_python_call(&value.expr) {
                true => reference(&self.materialize(value.expr)?),
                false => self.grouped(value.expr)?,
            };
            let id = new_ids.entry(column.id.clone()).or_insert_with(fresh_id);
            let member = Typed { expr: reference(id), ..column.typed() };
            tests.push(equality(value, member, self.rules)?);
        }
        let name = format!("({name} IN (listquery({})))", placed.mentions.join(", "));
        let renamed: Vec<_> = new_ids.into_iter().map(|(old, new)| (new, old)).collect();
        let mut has_match = |takes_null: bool| {
            let test =
                |it: &Resolved| if takes_null { it.clone().is_not_false() } else { it.clone() };
            self.mark(&placed, renamed.clone(), conjunction(tests.iter().map(test)))
        };
        let found = if may_be_null {
            let (is_found, may_be_found) = (has_match(false), has_match(true));
            let is_known = is_found.expr.clone().or(!may_be_found.expr);
            is_found.only_where(is_known)
        } else {
            has_match(is_negated)
        };
        Ok(found.with_nullable(nullable).named(name))
    }

    /// The join whose condition this scope has resolved, with the subqueries of that condition.
    pub fn into_join(mut self, mut join: Join) -> Result<Arc<Node>> {
        if join.kind == JoinKind::Inner && !self.ops.is_empty() {
            let filter = join.condition.take().map(Op::Filter);
            self.ops.extend(filter);
            self.base = Arc::new(Node::Join(join));
            return Ok(self.plan());
        }
        // The right side gets the ids that the condition knows its columns by, as they are needed.
        let mut unnamed: HashMap<Id, Id> = join.renamed.iter().cloned().collect();
        let mut of_right: HashSet<Id> = unnamed.keys().cloned().collect();
        for op in self.ops {
            let mut reads = op.reads();
            reads.retain(|id| !is_parameter(id));
            if !reads.iter().any(|id| of_right.contains(id)) {
                join.left = self.subqueries.apply(join.left, op);
                continue;
            }
            if !reads.iter().all(|id| of_right.contains(id)) {
                return Err(Class::Analysis.error(
                    "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_EXPRESSION_IN_JOIN_CONDITION",
                    "Only in an inner join may a subquery take columns of both sides.",
                ));
            }
            for (new, old) in reads.iter().filter_map(|id| unnamed.remove_entry(id)) {
                join.right = join.right.then(Op::Extend(new, reference(&old)));
            }
            of_right.extend(op.added_columns());
            join.renamed.extend(op.added_columns().into_iter().map(|id| (id.clone(), id)));
            join.right = self.subqueries.apply(join.right, op);
        }
        join_with_udfs(join)
    }
}
