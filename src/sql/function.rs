//! Calls in SQL, with the clauses of aggregates and windows.

use std::collections::HashMap;
use std::sync::Arc;

use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArgumentClause, NullTreatment};

use super::expr::{Converter, cast, text};
use super::name_parts;
use crate::error::{Class, Error, Result};
use crate::plan::{
    Bound, DataType, Expr, ExprRef, Modifiers, SubqueryKind, WindowFrame, WindowSpec,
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

impl Converter<'_> {
    pub fn argument(&mut self, argument: &FunctionArg) -> Result<ExprRef> {
        let star = |path| Ok(Arc::new(Expr::Star { path, origin: None }));
        match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => self.expr(expr),
            FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => star(Vec::new()),
            FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(name)) => {
                star(name_parts(name))
            }
            other => Err(Error::unsupported(format!("the argument {other}"))),
        }
    }

    pub fn arguments(&mut self, arguments: &ast::FunctionArguments) -> Result<Vec<ExprRef>> {
        match arguments {
            ast::FunctionArguments::None => Ok(Vec::new()),
            ast::FunctionArguments::Subquery(query) => {
                Ok(vec![self.subquery(SubqueryKind::Scalar, query)?])
            }
            ast::FunctionArguments::List(list) => {
                list.args.iter().map(|argument| self.argument(argument)).collect()
            }
        }
    }

    pub fn function(&mut self, function: &ast::Function) -> Result<ExprRef> {
        let (name, mut args) =
            (name_parts(&function.name).join(".").to_lowercase(), self.arguments(&function.args)?);
        let mut modifiers = Modifiers {
            distinct: false,
            filter: self.exprs(function.filter.as_deref())?.pop(),
            ignore_nulls: function.null_treatment == Some(NullTreatment::IgnoreNulls),
            within_group: self.sort_keys(&function.within_group, false)?,
        };
        if let ast::FunctionArguments::List(list) = &function.args {
            modifiers.distinct =
                list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
            for clause in &list.clauses {
                match clause {
                    FunctionArgumentClause::IgnoreOrRespectNulls(nulls) => {
                        modifiers.ignore_nulls = *nulls == NullTreatment::IgnoreNulls
                    }
                    other => {
                        return Err(Error::unsupported(format!(
                            "{other} among a function's arguments"
                        )));
                    }
                }
            }
        }
        let by_unit = UNIT_FUNCTIONS.iter().find(|(spelling, _)| *spelling == name);
        let is_plain = !modifiers.distinct
            && !modifiers.ignore_nulls
            && modifiers.filter.is_none()
            && modifiers.within_group.is_empty();
        let call = match (
            DataType::named(&name).or((name == "decimal").then_some(DataType::Decimal(10, 0))),
            by_unit,
        ) {
            (Some(to), _) if args.len() == 1 => cast(args.remove(0), to, false),
            (_, Some((_, name))) if args.len() == 3 => {
                args[0] = text(&args[0]);
                Expr::call(name, args)
            }
            _ if is_plain => Expr::call(&name, args),
            _ => Arc::new(Expr::Modified { name, args, modifiers }),
        };
        Ok(match &function.over {
            None => call,
            Some(ast::WindowType::WindowSpec(spec)) => {
                Arc::new(Expr::Window { function: call, spec: self.window(spec)? })
            }
            Some(ast::WindowType::NamedWindow(name)) => {
                Arc::new(Expr::Window { function: call, spec: self.named_window(name)? })
            }
        })
    }

    /// The WINDOW clause, in which one window may build on another, earlier or later.
    pub fn define_windows(&mut self, clause: &[ast::NamedWindowDefinition]) -> Result<()> {
        let by_name = clause.iter().rev().map(|window| (window.0.value.to_lowercase(), &window.1));
        let mut pending = by_name.collect();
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
        let base = spec.window_name.as_ref().map(|name| self.named_window(name));
        let mut window = base.transpose()?.unwrap_or_default();
        window.partition.extend(self.exprs(&spec.partition_by)?);
        window.order.extend(self.sort_keys(&spec.order_by, false)?);
        if let Some(frame) = &spec.window_frame {
            if frame.units == ast::WindowFrameUnits::Groups {
                return Err(Error::unsupported("GROUPS in a window's frame"));
            }
            let end =
                frame.end_bound.as_ref().map_or(Ok(Bound::Current), |bound| self.bound(bound))?;
            window.frame = Some(WindowFrame {
                rows: frame.units == ast::WindowFrameUnits::Rows,
                start: self.bound(&frame.start_bound)?,
                end,
            });
        }
        Ok(window)
    }

    fn bound(&mut self, bound: &ast::WindowFrameBound) -> Result<Bound> {
        Ok(match bound {
            ast::WindowFrameBound::CurrentRow => Bound::Current,
            ast::WindowFrameBound::Preceding(Some(offset)) => Bound::Offset(self.negative(offset)?),
            ast::WindowFrameBound::Following(Some(offset)) => Bound::Offset(self.expr(offset)?),
            _ => Bound::Unbounded,
        })
    }

    /// A sort or grouping key, in which a bare number is a position in the select list.
    pub fn key(&mut self, key: &ast::Expr) -> Result<ExprRef> {
        match key {
            ast::Expr::Value(value) if let Ok(position) = value.to_string().parse() => {
                Ok(Arc::new(Expr::Ordinal(position)))
            }
            other => self.expr(other),
        }
    }

    pub fn sort_keys(
        &mut self,
        keys: &[ast::OrderByExpr],
        with_positions: bool,
    ) -> Result<Vec<ExprRef>> {
        let convert = |key: &ast::OrderByExpr| {
            Ok(sorted(
                if with_positions { self.key(&key.expr)? } else { self.expr(&key.expr)? },
                key.options,
            ))
        };
        keys.iter().map(convert).collect()
    }
}

pub fn sorted(value: ExprRef, options: ast::OrderByOptions) -> ExprRef {
    let descending = options.asc == Some(false);
    Arc::new(Expr::Sorted {
        value,
        descending,
        nulls_first: options.nulls_first.unwrap_or(!descending),
    })
}
