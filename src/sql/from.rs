//! The FROM clause: tables, joins, pivots and lateral views.

use std::sync::Arc;

use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableFactor};

use super::expr::Converter;
use super::{name_parts, parse_table_name, refuse_clauses};
use crate::error::{Class, Error, Result};
use crate::plan::{AsOf, Expr, ExprRef, JoinKind, JoinOn, Pivot, Step, Target, Tree};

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

/// The name of a table, and those of its columns.
pub fn alias_names(alias: &ast::TableAlias) -> Result<(String, Vec<String>)> {
    let ast::TableAlias { explicit: _, name, columns, at } = alias;
    refuse_clauses([("AT after an alias", at.is_some())])?;
    let column = |ast::TableAliasColumnDef { name, data_type }: &ast::TableAliasColumnDef| {
        refuse_clauses([("a type in a table's alias", data_type.is_some())])?;
        Ok(name.value.clone())
    };
    Ok((name.value.clone(), columns.iter().map(column).collect::<Result<_>>()?))
}

fn aliased(tree: Tree, alias: Option<&ast::TableAlias>) -> Result<Tree> {
    let Some((name, columns)) = alias.map(alias_names).transpose()? else { return Ok(tree) };
    let tree = if columns.is_empty() { tree } else { tree.then(Step::RenameAll(columns)) };
    Ok(tree.then(Step::Alias(vec![name])))
}

impl Converter<'_> {
    pub fn from(
        &mut self,
        tables: &[ast::TableWithJoins],
        views: &[ast::LateralView],
    ) -> Result<Tree> {
        let mut tree = None;
        for table in tables {
            tree = Some(self.joins(tree, table)?);
        }
        let mut tree = tree.unwrap_or_else(Tree::one_row);
        for ast::LateralView { lateral_view, lateral_view_name, lateral_col_alias, outer } in views
        {
            tree = tree.then(Step::Generate {
                generator: with_names(self.expr(lateral_view)?, names(lateral_col_alias)),
                outer: *outer,
                qualifier: name_parts(lateral_view_name).pop(),
            });
        }
        Ok(tree)
    }

    /// `left` is what stands before a comma.
    fn joins(&mut self, left: Option<Tree>, table: &ast::TableWithJoins) -> Result<Tree> {
        let ast::TableWithJoins { relation, joins } = table;
        let mut tree = match left {
            Some(left) => self.join(left, JoinKind::Inner, JoinOn::Nothing, relation)?,
            None => self.factor(relation)?,
        };
        for join @ ast::Join { relation, global, join_operator } in joins {
            refuse_clauses([("GLOBAL JOIN", *global)])?;
            let (kind, constraint) = match join_operator {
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
                    let is_qualified = columns.iter().any(|name| name.0.len() > 1);
                    refuse_clauses([("a qualified name in USING", is_qualified)])?;
                    JoinOn::Using(columns.iter().flat_map(name_parts).collect())
                }
                JoinConstraint::Natural => JoinOn::Natural,
                JoinConstraint::None => JoinOn::Nothing,
            };
            tree = self.join(tree, kind, on, relation)?;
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
        if !matches!(
            right,
            TableFactor::Function { lateral: true, .. }
                | TableFactor::Derived { lateral: true, .. }
        ) {
            return Ok(left.combine(Step::Join { kind, on }, self.factor(right)?));
        }
        let (condition, problem) = match (kind, &on) {
            (_, JoinOn::Natural) => ("INCOMPATIBLE_JOIN_TYPES", "a NATURAL join"),
            (_, JoinOn::Using(_)) => ("UNSUPPORTED_FEATURE.LATERAL_JOIN_USING", "USING"),
            (JoinKind::Inner | JoinKind::Left, _) => {
                return self.lateral(left, kind, on, right);
            }
            _ => ("INVALID_LATERAL_JOIN_TYPE", "a join that is neither inner nor left"),
        };
        Err(Class::Parse.error(condition, format!("LATERAL does not go with {problem}.")))
    }

    /// A generator needs no join, unless a left join's condition may drop some of its rows.
    fn lateral(
        &mut self,
        left: Tree,
        kind: JoinKind,
        on: JoinOn,
        right: &TableFactor,
    ) -> Result<Tree> {
        let is_true = |condition: &Expr| matches!(condition, Expr::Literal(literal) if literal.value == true.into());
        let outer = kind == JoinKind::Left;
        let filter = match &on {
            JoinOn::Condition(condition) if !is_true(condition) => {
                Some(Step::Filter(condition.clone()))
            }
            _ => None,
        };
        if let TableFactor::Function { lateral: _, name, args, with_ordinality: false, alias } =
            right
            && let name = name_parts(name).join(".")
            && !name.eq_ignore_ascii_case("range")
            && !(outer && filter.is_some())
        {
            let (qualifier, columns) = alias.as_ref().map(alias_names).transpose()?.unzip();
            let call = Expr::call(&name, self.arguments(args)?);
            let generator = with_names(call, columns.unwrap_or_default());
            let generate = Step::Generate { generator, outer, qualifier };
            return Ok(filter.into_iter().fold(left.then(generate), Tree::then));
        }
        Ok(left.combine(Step::LateralJoin { kind, on }, self.factor(right)?))
    }

    /// `(a, b)` stands for a struct, as the key or the value of a pivot over several columns.
    fn with_aliases(&mut self, items: &[ast::ExprWithAlias]) -> Result<Vec<ExprRef>> {
        let convert = |ast::ExprWithAlias { expr, alias }: &ast::ExprWithAlias| {
            let value = match expr {
                ast::Expr::Tuple(members) => self.row(members)?,
                one => self.expr(one)?,
            };
            Ok(with_names(value, names(alias)))
        };
        items.iter().map(convert).collect()
    }

    /// Gives the names of the value columns too. Several of those are unpivoted as one struct.
    fn unpivot(
        &mut self,
        table: &TableFactor,
        value: &ast::Expr,
        variable_name: &str,
        columns: &[ast::ExprWithAlias],
    ) -> Result<(Tree, Vec<String>)> {
        const ROW: &str = "unpivoted values";
        let names_in = |expr: &ast::Expr| {
            let members = match expr {
                ast::Expr::Tuple(members) => members.as_slice(),
                one => std::slice::from_ref(one),
            };
            let name = |member: &ast::Expr| match member {
                ast::Expr::Identifier(name) => Ok(name.value.clone()),
                other => Err(Error::unsupported(format!("{other} as a column of UNPIVOT"))),
            };
            members.iter().map(name).collect::<Result<Vec<_>>>()
        };
        let (input, names) = (self.factor(table)?.into(), names_in(value)?);
        let (mut values, variable_name) = (self.with_aliases(columns)?, variable_name.to_owned());
        if let [value_name] = &names[..] {
            let value_name = value_name.clone();
            return Ok((Tree::Unpivot { input, values, variable_name, value_name }, names));
        }
        for (row, ast::ExprWithAlias { expr, alias }) in values.iter_mut().zip(columns) {
            let members = names_in(expr)?;
            if members.len() != names.len() {
                let message = format!("{expr} must have as many columns as {value}.");
                return Err(Class::Analysis.error("UNPIVOT_VALUE_SIZE_MISMATCH", message));
            }
            if alias.is_none() {
                *row = row.clone().aliased(&members.join("_"));
            }
        }
        let member = |(name, number): (&String, usize)| {
            let path = vec![ROW.to_owned(), format!("col{number}")];
            (name.clone(), Arc::new(Expr::Column { path, origin: None }))
        };
        let tree = Tree::Unpivot { input, values, variable_name, value_name: ROW.to_owned() }
            .then(Step::WithColumns(names.iter().zip(1..).map(member).collect()))
            .then(Step::DropNamed(vec![ROW.to_owned()]));
        Ok((tree, names))
    }

    pub fn as_of(&mut self, version: &ast::TableVersion) -> Result<AsOf> {
        match version {
            ast::TableVersion::VersionAsOf(number) => self.expr(number).map(AsOf::Version),
            ast::TableVersion::TimestampAsOf(time) => self.expr(time).map(AsOf::Time),
            other => Err(Error::unsupported(format!("{other} after a table's name"))),
        }
    }

    /// `table_changes`, whose first argument names a table or, `by_path`, its folder.
    fn changes(&self, args: &[ExprRef], by_path: bool) -> Result<Tree> {
        let table = args.first().map(|table| self.parameters.constant(table)).transpose()?;
        let (Some(table), 2..=3) =
            (table.as_ref().and_then(|it| it.value.try_as_str()?), args.len())
        else {
            let message =
                "`table_changes` takes a table's name as text, a start and perhaps an end.";
            return Err(Class::Analysis.error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message));
        };
        let name = if by_path { Target::name_of_path(table) } else { parse_table_name(table)? };
        Ok(Tree::Changes(name, args[1].clone(), args.get(2).cloned()))
    }

    /// `range`, a change feed or a generator.
    fn table_function(&mut self, name: &str, args: &[ast::FunctionArg]) -> Result<Tree> {
        let args = self.arguments(args)?;
        Ok(match name.to_lowercase().as_str() {
            "range" => Tree::Range(
                args.iter().map(|arg| self.parameters.whole_number(arg)).collect::<Result<_>>()?,
            ),
            "table_changes" => self.changes(&args, false)?,
            "table_changes_by_path" => self.changes(&args, true)?,
            _ => Tree::generated(Expr::call(name, args)),
        })
    }

    #[recursive::recursive]
    pub fn factor(&mut self, factor: &TableFactor) -> Result<Tree> {
        let (tree, alias) = match factor {
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version,
                with_ordinality,
                partitions,
                json_path,
                sample,
                index_hints,
            } => {
                refuse_clauses([
                    ("WITH after a table's name", !with_hints.is_empty()),
                    ("a function's version", version.is_some() && args.is_some()),
                    ("WITH ORDINALITY", *with_ordinality),
                    ("PARTITION in FROM", !partitions.is_empty()),
                    ("a JSON path in FROM", json_path.is_some()),
                    ("index hints", !index_hints.is_empty()),
                ])?;
                let rows = match args {
                    Some(ast::TableFunctionArgs { args, settings }) => {
                        refuse_clauses([("SETTINGS", settings.is_some())])?;
                        self.table_function(&name_parts(name).join("."), args)?
                    }
                    None if let Some(version) = version => {
                        Tree::TableAsOf(name_parts(name), self.as_of(version)?)
                    }
                    None => Tree::Table(name_parts(name)),
                };
                (self.sampled(rows, sample.as_ref())?, alias)
            }
            // LATERAL is a matter for the join, and means nothing without one.
            TableFactor::Function { lateral: _, name, args, with_ordinality, alias } => {
                refuse_clauses([("WITH ORDINALITY", *with_ordinality)])?;
                (self.table_function(&name_parts(name).join("."), args)?, alias)
            }
            TableFactor::Derived { lateral: _, subquery, alias, sample } => {
                // The qualifiers inside a subquery end with it.
                let rows = self.query(subquery)?.then(Step::Alias(Vec::new()));
                (self.sampled(rows, sample.as_ref())?, alias)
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
            } => {
                let column = match value_column.as_slice() {
                    [one] => self.expr(one)?,
                    several => self.row(several)?,
                };
                let pivot = Pivot { column, values: self.with_aliases(values)? };
                let aggregates = self.with_aliases(aggregate_functions)?;
                (Tree::Pivot { input: self.factor(table)?.into(), pivot, aggregates }, alias)
            }
            TableFactor::Unpivot { table, value, name, columns, null_inclusion, alias } => {
                let (tree, values) = self.unpivot(table, value, &name.value, columns)?;
                let has_value = values.iter().map(|it| Expr::call("isnotnull", [Expr::named(it)]));
                let filter = has_value.reduce(|a, b| Expr::call("or", [a, b]));
                let keeps_nulls = *null_inclusion == Some(ast::NullInclusion::IncludeNulls);
                let filter = filter.filter(|_| !keeps_nulls).map(Step::Filter);
                (filter.into_iter().fold(tree, Tree::then), alias)
            }
            other => return Err(Error::unsupported(format!("{other} in FROM"))),
        };
        aliased(tree, alias.as_ref())
    }
}
