//! Queries: WITH, set operations, VALUES and LIMIT.

use sqlparser::ast::{self, SetExpr, SetQuantifier};

use super::arrange::Arrangement;
use super::expr::Converter;
use super::from::alias_names;
use super::refuse_clauses;
use crate::error::{Class, Error, Result};
use crate::plan::{Definition, SetOperation, Step, Tree};

impl Converter<'_> {
    #[recursive::recursive]
    pub fn query(&mut self, query: &ast::Query) -> Result<Tree> {
        let ast::Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        refuse_clauses([
            ("FETCH", fetch.is_some()),
            ("FOR in a query", !locks.is_empty() || for_clause.is_some()),
            ("SETTINGS", settings.is_some()),
            ("FORMAT", format_clause.is_some()),
            ("the pipe operator", !pipe_operators.is_empty()),
        ])?;
        let outer_windows = std::mem::take(&mut self.windows);
        let arrangement = Arrangement::of_query(order_by.as_ref())?;
        let tree = match (&**body, arrangement.order) {
            (SetExpr::Select(select), order) => self.select(select, order)?,
            (body, []) => self.set(body)?,
            (body, order) => self
                .set(body)?
                .then(Step::Sort { keys: self.sort_keys(order)?, within_partitions: false }),
        };
        let mut tree = self.distribute(tree, &arrangement)?;
        if let Some(clause) = limit_clause {
            tree = self.limit(tree, clause)?;
        }
        if let Some(with) = with {
            tree = Tree::With { definitions: self.definitions(with)?, body: tree.into() };
        }
        self.windows = outer_windows;
        Ok(tree)
    }

    fn limit(&mut self, mut tree: Tree, clause: &ast::LimitClause) -> Result<Tree> {
        let ast::LimitClause::LimitOffset { limit, offset, limit_by } = clause else {
            return Err(Error::unsupported("LIMIT with a comma"));
        };
        refuse_clauses([("LIMIT BY", !limit_by.is_empty())])?;
        if let Some(ast::Offset { value, rows: _ }) = offset {
            tree = tree.then(Step::Offset(self.parameters.whole_number(&*self.expr(value)?)?));
        }
        if let Some(limit) = limit {
            tree = tree.then(Step::Limit(self.parameters.whole_number(&*self.expr(limit)?)?));
        }
        Ok(tree)
    }

    fn definitions(&mut self, with: &ast::With) -> Result<Vec<Definition>> {
        let ast::With { with_token: _, recursive, cte_tables } = with;
        let (mut definitions, mut names) = (Vec::new(), foldhash::HashSet::default());
        for ast::Cte { alias, query, from, materialized, closing_paren_token: _ } in cte_tables {
            refuse_clauses([
                ("FROM directly after WITH", from.is_some()),
                ("MATERIALIZED", materialized.is_some()),
            ])?;
            let (name, columns) = alias_names(alias)?;
            if !names.insert(name.to_lowercase()) {
                let message = format!("WITH defines `{name}` twice.");
                return Err(Class::Parse.error("DUPLICATED_CTE_NAMES", message));
            }
            let tree = self.query(query)?;
            definitions.push(Definition { name, columns, tree, may_recurse: *recursive });
        }
        Ok(definitions)
    }

    #[recursive::recursive]
    fn set(&mut self, body: &SetExpr) -> Result<Tree> {
        match body {
            SetExpr::Select(select) => self.select(select, &[]),
            SetExpr::Query(query) => self.query(query),
            SetExpr::Values(values) => self.values(values),
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let operation = match op {
                    ast::SetOperator::Union => SetOperation::Union,
                    ast::SetOperator::Intersect => SetOperation::Intersect,
                    ast::SetOperator::Except | ast::SetOperator::Minus => SetOperation::Except,
                };
                let all = match set_quantifier {
                    SetQuantifier::All => true,
                    SetQuantifier::Distinct | SetQuantifier::None => false,
                    by_name => return Err(Error::unsupported(format!("{op} {by_name}"))),
                };
                Ok(self.set(left)?.combine(Step::Set { operation, all }, self.set(right)?))
            }
            other => Err(Error::unsupported(format!("the query {other}"))),
        }
    }

    fn values(&mut self, values: &ast::Values) -> Result<Tree> {
        let ast::Values { explicit_row, value_keyword, rows } = values;
        refuse_clauses([("ROW in VALUES", *explicit_row), ("VALUE", *value_keyword)])?;
        let (mut structs, mut width) = (Vec::new(), None);
        for ast::Parens { content, opening_token: _, closing_token: _ } in rows {
            // A struct that stands alone is the row itself.
            let row = match content.as_slice() {
                [ast::Expr::Tuple(members) | ast::Expr::Struct { values: members, fields: _ }] => {
                    members
                }
                _ => content,
            };
            if row.len() != *width.get_or_insert(row.len()) {
                return Err(Class::Analysis.error(
                    "INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH",
                    "The rows of VALUES differ in length.",
                ));
            }
            structs.push(self.row(row)?);
        }
        Ok(Tree::of_values(structs))
    }
}
