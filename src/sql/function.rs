//! Calls in SQL, with the clauses of aggregates and windows.

use std::collections::HashMap;
use std::sync::Arc;

use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArgumentClause, NullTreatment};

use super::arrange::Arrangement;
use super::expr::{Converter, cast, text};
use super::select::star;
use super::{name_parts, refuse_clauses};
use crate::error::{Class, Error, Result};
use crate::plan::{
    Bound, DataType, Expr, ExprRef, Modifiers, SubqueryBody, SubqueryKind, TABLE_ARGUMENT, Tree,
    WindowFrame, WindowSpec,
};

/// With three arguments, the first of these is a bare unit such as DAY.
const UNIT_FUNCTIONS: [(&str, &str); 7] = [
    ("timestampadd", "timestampadd"),
    ("dateadd", "timestampadd"),
    ("date_add", "timestampadd"),
    ("timestampdiff", "timestampdiff"),
    ("datediff", "timestampdiff"),
    ("date_diff", "timestampdiff"),
    ("timediff", "timestampdiff"),
];

/// The arguments of a call that has this name and no clause, such as `ROLLUP(a, b)`.
pub fn plain_arguments<'a>(call: &'a ast::Function, wanted: &str) -> Option<Vec<&'a ast::Expr>> {
    let ast::Function {
        name,
        uses_odbc_syntax: false,
        parameters: ast::FunctionArguments::None,
        args:
            ast::FunctionArguments::List(ast::FunctionArgumentList {
                duplicate_treatment: None,
                args,
                clauses,
            }),
        filter: None,
        null_treatment: None,
        over: None,
        within_group,
    } = call
    else {
        return None;
    };
    let plain = |argument: &'a FunctionArg| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    };
    let is_wanted = name.to_string().eq_ignore_ascii_case(wanted);
    (is_wanted && clauses.is_empty() && within_group.is_empty())
        .then(|| args.iter().map(plain).collect())?
}

impl Converter<'_> {
    pub fn arguments(&mut self, arguments: &[FunctionArg]) -> Result<Vec<ExprRef>> {
        let convert = |argument: &FunctionArg| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => self.expr(expr),
            FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => Ok(Expr::star(Vec::new())),
            FunctionArg::Unnamed(FunctionArgExpr::WildcardWithOptions(options)) => {
                star(Vec::new(), options)
            }
            FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(name)) => {
                Ok(Expr::star(name_parts(name)))
            }
            FunctionArg::Named {
                name,
                arg: FunctionArgExpr::Expr(value),
                operator: ast::FunctionArgOperator::RightArrow,
            } => Ok(Expr::named_argument(&name.value, self.expr(value)?)),
            other => Err(Error::unsupported(format!("the argument {other}"))),
        };
        arguments.iter().map(convert).collect()
    }

    pub fn function(&mut self, function: &ast::Function) -> Result<ExprRef> {
        let ast::Function {
            name,
            uses_odbc_syntax: _,
            parameters: ast::FunctionArguments::None,
            args:
                ast::FunctionArguments::List(ast::FunctionArgumentList {
                    duplicate_treatment,
                    args,
                    clauses,
                }),
            filter,
            null_treatment,
            over,
            within_group,
        } = function
        else {
            return Err(Error::unsupported(format!("the call {function}")));
        };
        let nulls = match clauses.as_slice() {
            [] => *null_treatment,
            [FunctionArgumentClause::IgnoreOrRespectNulls(nulls)] => Some(*nulls),
            [.., other] => {
                return Err(Error::unsupported(format!("{other} among a function's arguments")));
            }
        };
        let (name, mut args) = (name_parts(name).join(".").to_lowercase(), self.arguments(args)?);
        if name == TABLE_ARGUMENT && args.len() == 1 {
            return self.table_argument(&args[0], over.as_ref());
        }
        let modifiers = Modifiers {
            distinct: *duplicate_treatment == Some(ast::DuplicateTreatment::Distinct),
            filter: self.exprs(filter.as_deref())?.pop(),
            ignore_nulls: nulls == Some(NullTreatment::IgnoreNulls),
            respect_nulls: nulls == Some(NullTreatment::RespectNulls),
            within_group: self.sort_keys(within_group)?,
        };
        let has_clauses = modifiers.distinct
            || nulls.is_some()
            || modifiers.filter.is_some()
            || !modifiers.within_group.is_empty();
        let by_unit = UNIT_FUNCTIONS.iter().find(|(spelling, _)| *spelling == name);
        let as_type =
            DataType::named(&name).or((name == "decimal").then_some(DataType::Decimal(10, 0)));
        let call = match (as_type, by_unit) {
            (Some(_), _) if has_clauses => {
                let condition = "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX";
                let message = format!("`{name}` takes none of an aggregate's clauses.");
                return Err(Class::Analysis.error(condition, message));
            }
            _ if has_clauses => Arc::new(Expr::Modified { name, args, modifiers }),
            (Some(to), _) if args.len() == 1 => cast(args.remove(0), to, false),
            (_, Some((_, name))) if args.len() == 3 => {
                args[0] = text(&args[0]);
                Expr::call(name, args)
            }
            _ => Expr::call(&name, args),
        };
        let spec = match over {
            None => return Ok(call),
            Some(ast::WindowType::WindowSpec(spec)) => self.window(spec)?,
            Some(ast::WindowType::NamedWindow(name)) => self.named_window(name)?,
        };
        Ok(Arc::new(Expr::Window { function: call, spec }))
    }

    fn table_argument(
        &mut self,
        rows: &ExprRef,
        over: Option<&ast::WindowType>,
    ) -> Result<ExprRef> {
        let mut parts = vec![match &**rows {
            Expr::Column { path, .. } => {
                let table = Arc::new(Tree::Table(path.clone()));
                Expr::subquery(SubqueryKind::Scalar, SubqueryBody::Tree(table))
            }
            _ => rows.clone(),
        }];
        if let Some(ast::WindowType::WindowSpec(spec)) = over {
            let WindowSpec { partition, order, frame: _ } = self.window(spec)?;
            parts.extend([partition, order].map(|keys| Expr::call("struct", keys)));
        }
        Ok(Expr::call(TABLE_ARGUMENT, parts))
    }

    /// The WINDOW clause, in which one window may build on another, earlier or later.
    pub fn define_windows(&mut self, clause: &[ast::NamedWindowDefinition]) -> Result<()> {
        let mut pending = HashMap::new();
        for ast::NamedWindowDefinition(name, definition) in clause {
            if pending.insert(name.value.to_lowercase(), definition).is_some() {
                let condition = "INVALID_SQL_SYNTAX.REPETITIVE_WINDOW_DEFINITION";
                return Err(Class::Parse.error(condition, format!("WINDOW defines {name} twice.")));
            }
        }
        self.windows.clear();
        clause.iter().try_for_each(|window| self.define_window(&window.0, &mut pending))
    }

    /// A window that builds on itself is no longer pending by then, and so counts as undefined.
    #[recursive::recursive]
    fn define_window(
        &mut self,
        name: &ast::Ident,
        pending: &mut HashMap<String, &ast::NamedWindowExpr>,
    ) -> Result<()> {
        let Some((name, definition)) = pending.remove_entry(&name.value.to_lowercase()) else {
            return Ok(());
        };
        let window = match definition {
            ast::NamedWindowExpr::NamedWindow(base) => {
                self.define_window(base, pending)?;
                self.named_window(base)?
            }
            ast::NamedWindowExpr::WindowSpec(spec) => {
                spec.window_name.iter().try_for_each(|base| self.define_window(base, pending))?;
                self.window(spec)?
            }
        };
        self.windows.insert(name, window);
        Ok(())
    }

    fn named_window(&self, name: &ast::Ident) -> Result<WindowSpec> {
        self.windows.get(&name.value.to_lowercase()).cloned().ok_or_else(|| {
            let message = format!("The WINDOW clause does not define {name}.");
            Class::Analysis.error("MISSING_WINDOW_SPECIFICATION", message)
        })
    }

    fn window(&mut self, spec: &ast::WindowSpec) -> Result<WindowSpec> {
        let ast::WindowSpec { window_name, partition_by, order_by, window_frame } = spec;
        let base = window_name.as_ref().map(|name| self.named_window(name));
        let (mut window, keys) =
            (base.transpose()?.unwrap_or_default(), Arrangement::of_keys(order_by)?);
        window.partition.extend(self.exprs(partition_by)?);
        window.partition.extend(self.distribution_keys(&keys)?);
        window.order.extend(self.sort_keys(keys.order)?);
        // In a window, CLUSTER BY does not sort.
        if !std::ptr::eq(keys.sort, keys.distribution) {
            window.order.extend(self.sort_keys(keys.sort)?);
        }
        if let Some(frame) = window_frame {
            window.frame = Some(self.frame(frame)?);
        }
        Ok(window)
    }

    fn frame(&mut self, frame: &ast::WindowFrame) -> Result<WindowFrame> {
        use ast::WindowFrameBound::{CurrentRow, Following, Preceding};
        let ast::WindowFrame { units, start_bound, end_bound } = frame;
        let rows = match units {
            ast::WindowFrameUnits::Rows => true,
            ast::WindowFrameUnits::Range => false,
            ast::WindowFrameUnits::Groups => {
                return Err(Error::unsupported("GROUPS in a window's frame"));
            }
        };
        if *start_bound == Following(None) || *end_bound == Some(Preceding(None)) {
            return Err(Class::Analysis.error(
                "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_INVALID_BOUND",
                "A frame cannot start at UNBOUNDED FOLLOWING or end at UNBOUNDED PRECEDING.",
            ));
        }
        let mut convert = |bound: &ast::WindowFrameBound| match bound {
            CurrentRow => Ok(Bound::Current),
            Preceding(Some(distance)) => self
                .negative(distance)
                .and_then(|offset| Ok(Bound::Preceding { distance: self.expr(distance)?, offset })),
            Following(Some(offset)) => self.expr(offset).map(Bound::Offset),
            Preceding(None) | Following(None) => Ok(Bound::Unbounded),
        };
        let (start, end) =
            (convert(start_bound)?, convert(end_bound.as_ref().unwrap_or(&CurrentRow))?);
        Ok(WindowFrame { rows, start, end })
    }

    pub fn sort_keys(&mut self, keys: &[ast::OrderByExpr]) -> Result<Vec<ExprRef>> {
        let convert = |key: &ast::OrderByExpr| {
            let ast::OrderByExpr {
                expr,
                options: ast::OrderByOptions { asc, nulls_first },
                with_fill,
            } = key;
            refuse_clauses([("WITH FILL", with_fill.is_some())])?;
            let descending = *asc == Some(false);
            let nulls_first = nulls_first.unwrap_or(!descending);
            Ok(Arc::new(Expr::Sorted { value: self.expr(expr)?, descending, nulls_first }))
        };
        keys.iter().map(convert).collect()
    }
}
