//! The FROM clause: tables, joins, pivots and lateral views.

use std::sync::Arc;

use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableFactor};

use super::expr::Converter;
use super::name_parts;
use super::query::whole_number;
use crate::error::{Error, Result};
use crate::plan::{Expr, ExprRef, JoinKind, JoinOn, Pivot, Step, Tree};

fn names<'a>(idents: impl IntoIterator<Item = &'a ast::Ident>) -> Vec<String> {
    idents.into_iter().map(|ident| ident.value.clone()).collect()
}

fn with_names(generator: ExprRef, mut names: Vec<String>) -> ExprRef {
    match names.len() {
        0 => generator,
        1 => generator.aliased(&names.remove(0)),
        _ => Arc::new(Expr::Aliases { value: generator, names }),
    }
}

fn aliased(tree: Tree, alias: Option<&ast::TableAlias>) -> Tree {
    let Some(alias) = alias else { return tree };
    let columns = names(alias.columns.iter().map(|column| &column.name));
    if columns.is_empty() { tree } else { tree.then(Step::RenameAll(columns)) }
        .then(Step::Alias(vec![alias.name.value.clone()]))
}

impl Converter<'_> {
    pub fn from(&mut self, select: &ast::Select) -> Result<Tree> {
        let mut tree = None;
        for table in &select.from {
            tree = Some(self.joins(tree, table)?);
        }
        let mut tree = tree.unwrap_or_else(Tree::one_row);
        for view in &select.lateral_views {
            let generator =
                with_names(self.expr(&view.lateral_view)?, names(&view.lateral_col_alias));
            tree = tree.then(Step::Generate {
                generator,
                outer: view.outer,
                qualifier: name_parts(&view.lateral_view_name).pop(),
            });
        }
        Ok(tree)
    }

    /// `left` is what stands before a comma.
    fn joins(&mut self, left: Option<Tree>, table: &ast::TableWithJoins) -> Result<Tree> {
        let mut tree = match left {
            Some(left) => self.join(left, JoinKind::Inner, JoinOn::Nothing, &table.relation)?,
            None => self.factor(&table.relation)?,
        };
        for join in &table.joins {
            let (kind, constraint) = match &join.join_operator {
                JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => {
                    (JoinKind::Inner, on)
                }
                JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (JoinKind::Left, on),
                JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (JoinKind::Right, on),
                JoinOperator::FullOuter(on) => (JoinKind::Full, on),
                JoinOperator::Semi(on) | JoinOperator::LeftSemi(on) => (JoinKind::Semi, on),
                JoinOperator::Anti(on) | JoinOperator::LeftAnti(on) => (JoinKind::Anti, on),
                _ => return Err(Error::unsupported(format!("the join {join}"))),
            };
            let on = match constraint {
                JoinConstraint::On(condition) => JoinOn::Condition(self.expr(condition)?),
                JoinConstraint::Using(columns) => {
                    JoinOn::Using(columns.iter().flat_map(name_parts).collect())
                }
                JoinConstraint::Natural => JoinOn::Natural,
                JoinConstraint::None => JoinOn::Nothing,
            };
            tree = self.join(tree, kind, on, &join.relation)?;
        }
        Ok(tree)
    }

    fn join(
        &mut self,
        left: Tree,
        kind: JoinKind,
        on: JoinOn,
        right: &TableFactor,
    ) -> Result<Tree> {
        match (right, &on) {
            (TableFactor::Function { lateral: true, name, args, alias, .. }, JoinOn::Nothing) => {
                let args = args
                    .iter()
                    .map(|argument| self.argument(argument))
                    .collect::<Result<Vec<_>>>()?;
                let columns =
                    names(alias.iter().flat_map(|alias| &alias.columns).map(|column| &column.name));
                let (generator, qualifier) = (
                    with_names(Expr::call(&name.to_string(), args), columns),
                    alias.as_ref().map(|alias| alias.name.value.clone()),
                );
                Ok(left.then(Step::Generate {
                    generator,
                    outer: kind == JoinKind::Left,
                    qualifier,
                }))
            }
            _ => Ok(left.combine(Step::Join { kind, on }, self.factor(right)?)),
        }
    }

    fn with_aliases(&mut self, items: &[ast::ExprWithAlias]) -> Result<Vec<ExprRef>> {
        let convert =
            |item: &ast::ExprWithAlias| Ok(with_names(self.expr(&item.expr)?, names(&item.alias)));
        items.iter().map(convert).collect()
    }

    #[recursive::recursive]
    fn factor(&mut self, factor: &TableFactor) -> Result<Tree> {
        let (tree, alias) = match factor {
            TableFactor::Table { name, alias, args: None, sample: None, version: None, .. } => {
                (Tree::Table(name_parts(name)), alias)
            }
            TableFactor::Table { name, alias, args: Some(args), sample: None, .. } => {
                let args = args
                    .args
                    .iter()
                    .map(|argument| self.argument(argument))
                    .collect::<Result<Vec<_>>>()?;
                match name.to_string().to_lowercase().as_str() {
                    "range" => (
                        Tree::Range(
                            args.iter().map(|arg| whole_number(arg)).collect::<Result<_>>()?,
                        ),
                        alias,
                    ),
                    generator => (
                        Tree::one_row().then(Step::Generate {
                            generator: Expr::call(generator, args),
                            outer: false,
                            qualifier: None,
                        }),
                        alias,
                    ),
                }
            }
            TableFactor::Derived { lateral: false, subquery, alias, sample: None } => {
                // The qualifiers inside a subquery end with it.
                (self.query(subquery)?.then(Step::Alias(Vec::new())), alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                (self.joins(None, table_with_joins)?, alias)
            }
            TableFactor::Pivot {
                table,
                aggregate_functions,
                value_column,
                value_source: ast::PivotValueSource::List(values),
                default_on_null: None,
                alias,
            } if value_column.len() == 1 => {
                let pivot = Pivot {
                    column: self.expr(&value_column[0])?,
                    values: self.with_aliases(values)?,
                };
                (
                    Tree::Pivot {
                        input: self.factor(table)?.into(),
                        pivot,
                        aggregates: self.with_aliases(aggregate_functions)?,
                    },
                    alias,
                )
            }
            TableFactor::Unpivot {
                table,
                value: ast::Expr::Identifier(value),
                name,
                columns,
                null_inclusion,
                alias,
            } => {
                let (input, values) = (self.factor(table)?.into(), self.with_aliases(columns)?);
                let tree = Tree::Unpivot {
                    input,
                    values,
                    variable_name: name.value.clone(),
                    value_name: value.value.clone(),
                };
                match null_inclusion {
                    Some(ast::NullInclusion::IncludeNulls) => (tree, alias),
                    _ => (
                        tree.then(Step::Filter(Expr::call(
                            "isnotnull",
                            [Expr::named(&value.value)],
                        ))),
                        alias,
                    ),
                }
            }
            other => return Err(Error::unsupported(format!("{other} in FROM"))),
        };
        Ok(aliased(tree, alias.as_ref()))
    }
}
