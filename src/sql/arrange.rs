//! The clauses and hints that order rows and shape partitions.

use sqlparser::ast::{self, OrderByExpr};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::dialect::Spark;
use super::expr::Converter;
use super::respell::{CLUSTER_BY, DISTRIBUTE_BY, SORT_BY};
use super::{limits, refuse_clauses, syntax_error, tokens};
use crate::error::{Error, Result};
use crate::plan::{Expr, ExprRef, Step, Tree};

/// The keys of ORDER BY, DISTRIBUTE BY and SORT BY. CLUSTER BY is the last two together.
#[derive(Default)]
pub struct Arrangement<'a> {
    pub order: &'a [OrderByExpr],
    pub distribution: &'a [OrderByExpr],
    pub sort: &'a [OrderByExpr],
}

fn is_marker(key: &OrderByExpr, marker: &str) -> bool {
    matches!(&key.expr, ast::Expr::Identifier(name) if name.quote_style.is_none() && name.value == marker)
}

impl<'a> Arrangement<'a> {
    pub fn of_query(order_by: Option<&'a ast::OrderBy>) -> Result<Self> {
        let Some(ast::OrderBy { kind, interpolate }) = order_by else { return Ok(Self::default()) };
        refuse_clauses([("INTERPOLATE", interpolate.is_some())])?;
        match kind {
            ast::OrderByKind::Expressions(keys) => Self::of_keys(keys),
            ast::OrderByKind::All(_) => Err(Error::internal("ALL is parsed as a name")),
        }
    }

    /// Takes apart the one list that [`super::respell`] made of these clauses.
    pub fn of_keys(keys: &'a [OrderByExpr]) -> Result<Self> {
        let (distribution, sort) = match keys.split_first() {
            Some((first, keys)) if is_marker(first, CLUSTER_BY) => (keys, keys),
            Some((first, keys)) if is_marker(first, SORT_BY) => (&[][..], keys),
            Some((first, keys)) if is_marker(first, DISTRIBUTE_BY) => {
                match keys.iter().position(|key| is_marker(key, SORT_BY)) {
                    Some(at) => (&keys[..at], &keys[at + 1..]),
                    None => (keys, &[][..]),
                }
            }
            _ => return Ok(Self { order: keys, ..Self::default() }),
        };
        let has_direction = |key: &OrderByExpr| key.options != ast::OrderByOptions::default();
        let clause = "a direction in DISTRIBUTE BY or CLUSTER BY";
        refuse_clauses([(clause, distribution.iter().any(has_direction))])?;
        Ok(Self { order: &[], distribution, sort })
    }
}

impl Converter<'_> {
    pub fn distribution_keys(&mut self, arrangement: &Arrangement) -> Result<Vec<ExprRef>> {
        self.exprs(arrangement.distribution.iter().map(|key| &key.expr))
    }

    /// DISTRIBUTE BY and SORT BY.
    pub fn distribute(&mut self, mut tree: Tree, arrangement: &Arrangement) -> Result<Tree> {
        if !arrangement.distribution.is_empty() {
            let keys = self.distribution_keys(arrangement)?;
            tree = tree.then(Step::Repartition { partitions: None, keys });
        }
        if !arrangement.sort.is_empty() {
            let keys = self.sort_keys(arrangement.sort)?;
            tree = tree.then(Step::Sort { keys, within_partitions: true });
        }
        Ok(tree)
    }

    /// Follows the hints about partitions. No other hint changes a result.
    pub fn follow_hints(
        &mut self,
        mut tree: Tree,
        hints: &[ast::OptimizerHint],
        is_sorted: bool,
    ) -> Result<Tree> {
        let mut calls = Vec::new();
        // The tokens keep only comments of the form `/*+ ... */`.
        for ast::OptimizerHint { text, prefix: _, style: _ } in hints {
            calls.extend(self.hint_calls(text)?);
        }
        for (name, args) in calls.iter().rev().filter_map(|call| call.as_call()) {
            let (partitions, keys) = match args.split_first() {
                Some((count, keys)) if matches!(**count, Expr::Literal(_)) => {
                    (self.parameters.whole_number(count).ok(), keys.to_vec())
                }
                _ => (None, args.to_vec()),
            };
            tree = match (name, partitions) {
                ("coalesce", Some(count)) => tree.then(Step::Coalesce(count)),
                // The sort comes after the hint, so only the number of partitions outlasts it.
                ("repartition" | "repartition_by_range" | "rebalance", _) if is_sorted => {
                    partitions.into_iter().map(Step::Coalesce).fold(tree, Tree::then)
                }
                ("rebalance", None) if keys.is_empty() => tree,
                ("repartition" | "rebalance", _) => {
                    tree.then(Step::Repartition { partitions, keys })
                }
                ("repartition_by_range", _) => {
                    tree.then(Step::RepartitionByRange { partitions, keys })
                }
                _ => tree,
            };
        }
        Ok(tree)
    }

    fn hint_calls(&mut self, text: &str) -> Result<Vec<ExprRef>> {
        let (tokens, stack_bytes) = tokens::for_parser(text)?;
        stacker::maybe_grow(stack_bytes, stack_bytes, || {
            let (dialect, mut calls) = (Spark::for_tokens(tokens.len()), Vec::new());
            let mut parser = Parser::new(&dialect)
                .with_recursion_limit(limits::MAX_PARSER_DEPTH)
                .with_tokens_with_locations(tokens);
            while parser.peek_token_ref().token != Token::EOF {
                let hint = parser.parse_expr().map_err(|error| syntax_error(text, error))?;
                calls.push(match &hint {
                    ast::Expr::Identifier(name) => Expr::call(&name.value, []),
                    call => self.expr(call)?,
                });
                _ = parser.consume_token(&Token::Comma);
            }
            Ok(calls)
        })
    }
}
