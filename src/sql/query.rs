//! Queries: WITH, set operations, SELECT and its clauses.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use sqlparser::ast::{self, GroupByExpr, SelectItem, SetExpr};

use super::expr::Converter;
use super::function::sorted;
use super::name_parts;
use crate::error::{Class, Error, Result};
use crate::plan::{
    DataType, Definition, Expr, ExprRef, Query, Select, SetOperation, Step, SubqueryKind, Tree,
};

/// The column that holds the condition of QUALIFY until it has been applied.
const QUALIFIES: &str = "qualifies#";

impl Converter<'_> {
    #[recursive::recursive]
    pub fn query(&mut self, query: &ast::Query) -> Result<Tree> {
        let outer = (std::mem::take(&mut self.subqueries), std::mem::take(&mut self.windows));
        if query.fetch.is_some() || !query.locks.is_empty() || query.for_clause.is_some() {
            return Err(Error::unsupported("FETCH and FOR in a query"));
        }
        let mut tree = match (&*query.body, &query.order_by) {
            (SetExpr::Select(select), order) => self.select(select, order.as_ref())?,
            (body, None) => self.set(body)?,
            (body, Some(order)) => self
                .set(body)?
                .then(Step::Sort { keys: self.order(order, 0)?, within_partitions: false }),
        };
        if let Some(ast::LimitClause::LimitOffset { limit, offset, .. }) = &query.limit_clause {
            if let Some(offset) = offset {
                tree = tree.then(Step::Offset(self.whole_number(&offset.value)?));
            }
            if let Some(limit) = limit {
                tree = tree.then(Step::Limit(self.whole_number(limit)?));
            }
        }
        if let Some(with) = &query.with {
            let define = |cte: &ast::Cte| {
                let columns =
                    cte.alias.columns.iter().map(|column| column.name.value.clone()).collect();
                Ok(Definition {
                    name: cte.alias.name.value.clone(),
                    columns,
                    tree: self.query(&cte.query)?,
                    may_recurse: with.recursive,
                })
            };
            tree = Tree::With {
                definitions: with.cte_tables.iter().map(define).collect::<Result<_>>()?,
                body: tree.into(),
            };
        }
        self.refuse_subqueries("this clause")?;
        (self.subqueries, self.windows) = outer;
        Ok(tree)
    }

    pub fn refuse_subqueries(&self, place: &str) -> Result<()> {
        if self.subqueries.is_empty() {
            Ok(())
        } else {
            Err(Error::unsupported(format!("a subquery in {place}")))
        }
    }

    pub fn whole_number(&mut self, expr: &ast::Expr) -> Result<i64> {
        whole_number(&*self.expr(expr)?)
    }

    #[recursive::recursive]
    fn set(&mut self, body: &SetExpr) -> Result<Tree> {
        match body {
            SetExpr::Select(select) => self.select(select, None),
            SetExpr::Query(query) => self.query(query),
            SetExpr::Values(values) => self.values(values),
            SetExpr::SetOperation { left, op, set_quantifier, right }
                if !set_quantifier.to_string().contains("BY NAME") =>
            {
                let operation = match op {
                    ast::SetOperator::Union => SetOperation::Union,
                    ast::SetOperator::Intersect => SetOperation::Intersect,
                    ast::SetOperator::Except | ast::SetOperator::Minus => SetOperation::Except,
                };
                Ok(self.set(left)?.combine(
                    Step::Set { operation, all: *set_quantifier == ast::SetQuantifier::All },
                    self.set(right)?,
                ))
            }
            other => Err(Error::unsupported(format!("the query {other}"))),
        }
    }

    /// An array of structs, whose type is the one that holds every row.
    fn values(&mut self, values: &ast::Values) -> Result<Tree> {
        let mut rows = Vec::new();
        for row in &values.rows {
            if row.len() != values.rows[0].len() {
                return Err(Class::Analysis.error(
                    "INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH",
                    "The rows of VALUES differ in length.",
                ));
            }
            rows.push(self.row(row)?);
        }
        Ok(Tree::one_row()
            .then(Step::Select(vec![Expr::call("inline", [Expr::call("array", rows)])])))
    }

    fn order(&mut self, order: &ast::OrderBy, outputs: usize) -> Result<Vec<ExprRef>> {
        match &order.kind {
            ast::OrderByKind::Expressions(keys) => self.sort_keys(keys, true),
            ast::OrderByKind::All(_) if outputs == 0 => {
                Err(Error::unsupported("ORDER BY ALL after * or a set operation"))
            }
            ast::OrderByKind::All(options) => Ok((1..=outputs as i64)
                .map(|position| sorted(Arc::new(Expr::Ordinal(position)), *options))
                .collect()),
        }
    }

    /// The names after `* EXCEPT` are added to `dropped`.
    pub fn select_item(
        &mut self,
        item: &SelectItem,
        dropped: &mut Vec<ExprRef>,
    ) -> Result<ExprRef> {
        let (path, options) = match item {
            SelectItem::UnnamedExpr(expr @ ast::Expr::Subquery(_)) => {
                return Ok(self.expr(expr)?.aliased("scalarsubquery()"));
            }
            SelectItem::UnnamedExpr(expr) => return self.expr(expr),
            SelectItem::ExprWithAlias { expr, alias } => {
                return Ok(self.expr(expr)?.aliased(&alias.value));
            }
            SelectItem::ExprWithAliases { expr, aliases } => {
                let names = aliases.iter().map(|alias| alias.value.clone()).collect();
                return Ok(Arc::new(Expr::Aliases { value: self.expr(expr)?, names }));
            }
            SelectItem::Wildcard(options) => (Vec::new(), options),
            SelectItem::QualifiedWildcard(
                ast::SelectItemQualifiedWildcardKind::ObjectName(name),
                options,
            ) => (name_parts(name), options),
            other => return Err(Error::unsupported(format!("the select item {other}"))),
        };
        let excepted = options.opt_except.iter().flat_map(|except| {
            [&except.first_element].into_iter().chain(&except.additional_elements)
        });
        dropped.extend(excepted.map(|name| {
            Arc::new(Expr::Column {
                path: [&path[..], std::slice::from_ref(&name.value)].concat(),
                origin: None,
            })
        }));
        Ok(Arc::new(Expr::Star { path, origin: None }))
    }

    fn select(&mut self, select: &ast::Select, order: Option<&ast::OrderBy>) -> Result<Tree> {
        if select.into.is_some()
            || select.top.is_some()
            || matches!(select.distinct, Some(ast::Distinct::On(_)))
        {
            return Err(Error::unsupported("INTO, TOP and DISTINCT ON in a SELECT"));
        }
        let from = self.from(select)?;
        self.refuse_subqueries("a join's condition")?;
        let filter = self.exprs(&select.selection)?.pop();
        let filter_subqueries = std::mem::take(&mut self.subqueries);

        self.define_windows(&select.named_window)?;
        let mut excepted = Vec::new();
        let mut outputs = select
            .projection
            .iter()
            .map(|item| self.select_item(item, &mut excepted))
            .collect::<Result<Vec<_>>>()?;
        if !self.subqueries.is_empty() {
            outputs = outputs.iter().map(|output| self.never_unknown(output)).collect();
        }
        let has_star = outputs.iter().any(|output| matches!(**output, Expr::Star { .. }));
        let order = order.map_or(Ok(Vec::new()), |order| {
            self.order(order, if has_star { 0 } else { outputs.len() })
        })?;
        let is_distinct = select.distinct == Some(ast::Distinct::Distinct);
        let (order, order_after) = if is_distinct {
            (Vec::new(), by_position(&order, &outputs))
        } else {
            (order, Vec::new())
        };
        outputs.extend(
            self.exprs(&select.qualify)?.pop().map(|condition| condition.aliased(QUALIFIES)),
        );
        let query = Query {
            outputs,
            grouping: self.grouping(&select.group_by)?,
            having: self.exprs(&select.having)?.pop(),
            order,
        };
        let (groups_by_all, subqueries) =
            (matches!(select.group_by, GroupByExpr::All(_)), std::mem::take(&mut self.subqueries));

        let mut tree = Tree::Select(Box::new(Select {
            from,
            filter,
            query,
            excepted,
            groups_by_all,
            filter_subqueries,
            subqueries,
        }));
        if select.qualify.is_some() {
            tree = tree
                .then(Step::Filter(Expr::named(QUALIFIES)))
                .then(Step::Drop(vec![Expr::named(QUALIFIES)]));
        }
        if is_distinct {
            tree = tree.then(Step::Distinct(None));
        }
        if !order_after.is_empty() {
            tree = tree.then(Step::Sort { keys: order_after, within_partitions: false });
        }
        self.arrange(tree, select)
    }

    /// In a select list, Spark's IN and NOT IN over a subquery give false where they are unknown.
    fn never_unknown(&self, output: &ExprRef) -> ExprRef {
        let is_in = |expr: &Expr| {
            self.subqueries.iter().any(|subquery| {
                matches!(subquery.kind, SubqueryKind::In(_)) && expr.is_named(&subquery.column)
            })
        };
        output.replace(&mut |part| {
            let is_test =
                is_in(part) || matches!(part.as_call(), Some(("not", [inner])) if is_in(inner));
            is_test.then(|| {
                Expr::call("coalesce", [part.clone(), Expr::literal(false, DataType::Boolean)])
            })
        })
    }

    /// The clauses and hints that shape partitions.
    fn arrange(&mut self, mut tree: Tree, select: &ast::Select) -> Result<Tree> {
        for hint in &select.optimizer_hints {
            let text = hint.text.to_lowercase().replace(' ', "");
            match text
                .trim_end_matches(')')
                .split_once('(')
                .map(|(name, count)| (name, count.parse()))
            {
                Some(("coalesce", Ok(count))) => tree = tree.then(Step::Coalesce(count)),
                Some(("repartition", Ok(count))) => {
                    tree =
                        tree.then(Step::Repartition { partitions: Some(count), keys: Vec::new() })
                }
                _ => {}
            }
        }
        let clustered = self.exprs(&select.cluster_by)?;
        let (keys, order) = (
            [self.exprs(&select.distribute_by)?, clustered.clone()].concat(),
            [self.sort_keys(&select.sort_by, true)?, clustered].concat(),
        );
        if !keys.is_empty() {
            tree = tree.then(Step::Repartition { partitions: None, keys });
        }
        Ok(if order.is_empty() {
            tree
        } else {
            tree.then(Step::Sort { keys: order, within_partitions: true })
        })
    }
}

pub fn whole_number(expr: &Expr) -> Result<i64> {
    match expr {
        Expr::Literal(literal) if let ScalarValue::Int32(Some(number)) = literal.value => {
            Ok(number.into())
        }
        Expr::Literal(literal) if let ScalarValue::Int64(Some(number)) = literal.value => {
            Ok(number)
        }
        other => Err(Error::unsupported(format!("{other} in place of a whole number"))),
    }
}

/// After DISTINCT only the outputs are left, so a key that repeats one becomes its position.
fn by_position(keys: &[ExprRef], outputs: &[ExprRef]) -> Vec<ExprRef> {
    let spelling = |expr: &ExprRef| match &**expr {
        Expr::Alias { value, .. } => value.to_string(),
        other => other.to_string(),
    };
    let known = outputs.iter().take_while(|output| !matches!(***output, Expr::Star { .. }));
    let position = |key: &ExprRef| match &**key {
        Expr::Sorted { value, descending, nulls_first } if !matches!(**value, Expr::Ordinal(_)) => {
            let is_alias = |output: &ExprRef| matches!(&**output, Expr::Alias { name, .. } if value.is_named(name));
            let position = known.clone().position(is_alias).or_else(|| {
                known.clone().position(|output| spelling(output) == value.to_string())
            })?;
            Some(Arc::new(Expr::Sorted {
                value: Arc::new(Expr::Ordinal(position as i64 + 1)),
                descending: *descending,
                nulls_first: *nulls_first,
            }))
        }
        _ => None,
    };
    keys.iter().map(|key| position(key).unwrap_or_else(|| key.clone())).collect()
}
