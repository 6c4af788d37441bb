//! SELECT and its clauses.

use std::sync::Arc;

use sqlparser::ast::{self, GroupByExpr, SelectItem};

use super::expr::{Converter, cast};
use super::{name_parts, refuse_clauses};
use crate::error::{Error, Result};
use crate::plan::{DataType, Expr, ExprRef, Query, Select, Step, Tree, parse_name};

/// A star, with the names after its EXCEPT.
pub fn star(path: Vec<String>, options: &ast::WildcardAdditionalOptions) -> Result<ExprRef> {
    let ast::WildcardAdditionalOptions {
        wildcard_token: _,
        opt_ilike,
        opt_exclude,
        opt_except,
        opt_replace,
        opt_rename,
        opt_alias,
    } = options;
    refuse_clauses([
        ("* ILIKE", opt_ilike.is_some()),
        ("* EXCLUDE", opt_exclude.is_some()),
        ("* REPLACE", opt_replace.is_some()),
        ("* RENAME", opt_rename.is_some()),
        ("an alias of *", opt_alias.is_some()),
    ])?;
    let names = opt_except.iter().flat_map(
        |ast::ExceptSelectItem { first_element, additional_elements }| {
            [first_element].into_iter().chain(additional_elements)
        },
    );
    let except = names.map(|name| parse_name(&name.value)).collect::<Result<_>>()?;
    Ok(Arc::new(Expr::Star { path, origin: None, except }))
}

impl Converter<'_> {
    pub fn select_item(&mut self, item: &SelectItem) -> Result<ExprRef> {
        match item {
            SelectItem::UnnamedExpr(expr) => self.expr(expr),
            SelectItem::ExprWithAlias { expr, alias } => Ok(self.expr(expr)?.aliased(&alias.value)),
            SelectItem::ExprWithAliases { expr, aliases } => {
                let names = aliases.iter().map(|alias| alias.value.clone()).collect();
                Ok(Arc::new(Expr::Aliases { value: self.expr(expr)?, names }))
            }
            SelectItem::Wildcard(options) => star(Vec::new(), options),
            SelectItem::QualifiedWildcard(
                ast::SelectItemQualifiedWildcardKind::ObjectName(name),
                options,
            ) => star(name_parts(name), options),
            other => Err(Error::unsupported(format!("the select item {other}"))),
        }
    }

    pub fn select(&mut self, select: &ast::Select, order: &[ast::OrderByExpr]) -> Result<Tree> {
        let ast::Select {
            select_token: _,
            optimizer_hints,
            distinct,
            select_modifiers,
            top,
            top_before_distinct: _,
            projection,
            exclude,
            into,
            from,
            lateral_views,
            prewhere,
            selection,
            connect_by,
            group_by,
            cluster_by,
            distribute_by,
            sort_by,
            having,
            named_window,
            qualify,
            window_before_qualify: _,
            value_table_mode,
            flavor,
        } = select;
        refuse_clauses([
            ("DISTINCT ON", matches!(distinct, Some(ast::Distinct::On(_)))),
            ("MySQL's modifiers of SELECT", select_modifiers.is_some()),
            ("TOP", top.is_some()),
            ("EXCLUDE", exclude.is_some()),
            ("SELECT INTO", into.is_some()),
            ("PREWHERE", prewhere.is_some()),
            ("CONNECT BY", !connect_by.is_empty()),
            // Spark's own arrive with ORDER BY.
            ("CLUSTER BY here", !cluster_by.is_empty()),
            ("DISTRIBUTE BY here", !distribute_by.is_empty()),
            ("SORT BY here", !sort_by.is_empty()),
            ("SELECT AS STRUCT", value_table_mode.is_some()),
        ])?;
        let from = self.from(from, lateral_views)?;
        let filter = self.exprs(selection)?.pop();

        self.define_windows(named_window)?;
        let outputs = match flavor {
            ast::SelectFlavor::FromFirstNoSelect => vec![Expr::star(Vec::new())],
            ast::SelectFlavor::Standard | ast::SelectFlavor::FromFirst => {
                projection.iter().map(|item| self.select_item(item)).collect::<Result<_>>()?
            }
        };
        let is_distinct = *distinct == Some(ast::Distinct::Distinct);
        let is_sorted = !order.is_empty();
        let (order, order_after) = match self.sort_keys(order)? {
            keys if is_distinct => (Vec::new(), by_position(&keys, &outputs)),
            keys => (keys, Vec::new()),
        };
        let query = Query {
            outputs,
            grouping: self.grouping(group_by)?,
            having: self.exprs(having)?.pop().map(|test| cast(test, DataType::Boolean, false)),
            qualify: self.exprs(qualify)?.pop(),
            order,
        };
        let mut tree = Tree::Select(Box::new(Select {
            from,
            filter,
            query,
            groups_by_all: matches!(group_by, GroupByExpr::All(_)),
        }));
        if is_distinct {
            tree = tree.then(Step::Distinct(None));
        }
        if !order_after.is_empty() {
            tree = tree.then(Step::Sort { keys: order_after, within_partitions: false });
        }
        self.follow_hints(tree, optimizer_hints, is_sorted)
    }
}

/// After DISTINCT only the outputs are left, so a key that repeats one becomes its position.
fn by_position(keys: &[ExprRef], outputs: &[ExprRef]) -> Vec<ExprRef> {
    // The text leaves out an aggregate's clauses, a window and a subquery's body.
    let spelling = |expr: &Expr| {
        let has_clauses = |part: &Expr| {
            matches!(part, Expr::Modified { .. } | Expr::Window { .. } | Expr::Subquery(_))
        };
        (!expr.any(&has_clauses)).then(|| match expr {
            Expr::Alias { value, .. } => value.to_string(),
            other => other.to_string(),
        })
    };
    let known = outputs.iter().take_while(|output| !matches!(***output, Expr::Star { .. }));
    let position = |key: &ExprRef| match &**key {
        Expr::Sorted { value, descending, nulls_first } if !matches!(**value, Expr::Literal(_)) => {
            let is_alias = |output: &ExprRef| match (&**output, &**value) {
                (Expr::Alias { name, .. }, Expr::Column { path, .. }) => {
                    name.eq_ignore_ascii_case(&path[0])
                }
                _ => false,
            };
            let wanted = spelling(value).filter(|_| !outputs.iter().any(is_alias))?;
            let position =
                known.clone().position(|output| spelling(output).as_ref() == Some(&wanted))?;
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
