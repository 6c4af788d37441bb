//! Unresolved expressions, as both the Column API and SQL text build them.

use std::fmt;
use std::sync::Arc;

use datafusion::common::ScalarValue;

use super::python::{Udf, UdfKind};
use super::subquery::{Subquery, SubqueryKind};
use super::types::{DataType, Metadata};
use crate::error::{Class, Result};

/// Identifies a DataFrame, so that `df["a"]` means that DataFrame's column.
pub type RelationId = u64;

/// What `df["a"]` was taken from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    pub relation: RelationId,
    /// Stays with a column through every step that passes it on unchanged. Unused for a star.
    pub identity: u64,
    /// The identity that it had before any self-join gave it one of its own.
    pub original: u64,
}

pub type ExprRef = Arc<Expr>;

#[derive(Debug)]
pub enum Expr {
    /// A column, followed by the names of fields inside it.
    Column {
        path: Vec<String>,
        origin: Option<Binding>,
    },
    /// Every column, or every field of the struct at `path`.
    Star {
        path: Vec<String>,
        origin: Option<Binding>,
        /// The paths of the columns, or of fields inside them, to leave out.
        except: Vec<Vec<String>>,
    },
    Literal(Literal),
    /// A function or an operator, under its lower-case name in Spark. Our own helpers start with `$`.
    Call {
        name: String,
        args: Vec<ExprRef>,
    },
    Udf {
        udf: Udf,
        args: Vec<ExprRef>,
    },
    /// A struct's field, an array's element or a map's value.
    Extract {
        base: ExprRef,
        key: ExprRef,
    },
    Cast {
        value: ExprRef,
        to: DataType,
        null_on_error: bool,
    },
    Alias {
        value: ExprRef,
        name: String,
        metadata: Option<Arc<Metadata>>,
    },
    /// A name for each column of a generator.
    Aliases {
        value: ExprRef,
        names: Vec<String>,
    },
    /// The columns whose whole names match a regular expression.
    Matching(String),
    /// A call of an aggregate or window function with clauses around its arguments.
    Modified {
        name: String,
        args: Vec<ExprRef>,
        modifiers: Modifiers,
    },
    Window {
        function: ExprRef,
        spec: WindowSpec,
    },
    /// A sort key with its direction. Any other expression sorts ascending, nulls first.
    Sorted {
        value: ExprRef,
        descending: bool,
        nulls_first: bool,
    },
    /// Inside the body, a parameter is a `Column` of its name.
    Lambda {
        parameters: Vec<String>,
        body: ExprRef,
    },
    /// A position, from 1: in a query's select list for its keys and order, and else in the input.
    Ordinal(i64),
    Subquery(Subquery),
}

#[derive(Clone, Debug, Default)]
pub struct Modifiers {
    pub distinct: bool,
    pub filter: Option<ExprRef>,
    pub ignore_nulls: bool,
    pub respect_nulls: bool,
    pub within_group: Vec<ExprRef>,
}

#[derive(Clone, Debug, Default)]
pub struct WindowSpec {
    pub partition: Vec<ExprRef>,
    pub order: Vec<ExprRef>,
    pub frame: Option<WindowFrame>,
}

#[derive(Clone, Debug)]
pub struct WindowFrame {
    /// Whether the bounds count rows, and not values of the sort key.
    pub rows: bool,
    pub start: Bound,
    pub end: Bound,
}

#[derive(Clone, Debug)]
pub enum Bound {
    Unbounded,
    Current,
    /// A constant, which is negative for what precedes the row.
    Offset(ExprRef),
    /// SQL's `n PRECEDING`, which shows as it was written in a column's name.
    Preceding {
        distance: ExprRef,
        offset: ExprRef,
    },
}

#[derive(Clone, Debug)]
pub struct Literal {
    pub value: ScalarValue,
    pub data_type: DataType,
}

impl Expr {
    /// The call that holds an argument's name and its value.
    pub const NAMED_ARGUMENT: &'static str = "$named";

    /// A column as the DataFrame API names it: `a`, `a.b`, `` `a.b` ``, `*` or `a.*`.
    pub fn column(name: &str, origin: Option<Binding>) -> Result<Self> {
        Ok(match name.strip_suffix(".*") {
            _ if name == "*" => Self::Star { path: Vec::new(), origin, except: Vec::new() },
            Some(parent) => Self::Star { path: parse_name(parent)?, origin, except: Vec::new() },
            None => Self::Column { path: parse_name(name)?, origin },
        })
    }

    pub fn call(name: &str, args: impl IntoIterator<Item = ExprRef>) -> ExprRef {
        Arc::new(Self::Call { name: name.to_lowercase(), args: args.into_iter().collect() })
    }

    /// The expressions directly inside this one.
    pub fn children(&self) -> Vec<&ExprRef> {
        match self {
            Self::Call { args, .. } | Self::Udf { args, .. } => args.iter().collect(),
            Self::Modified { args, modifiers, .. } => {
                args.iter().chain(&modifiers.filter).chain(&modifiers.within_group).collect()
            }
            Self::Extract { base, key } => vec![base, key],
            Self::Cast { value, .. }
            | Self::Alias { value, .. }
            | Self::Aliases { value, .. }
            | Self::Sorted { value, .. }
            | Self::Lambda { body: value, .. }
            | Self::Subquery(Subquery { kind: SubqueryKind::In { value, .. }, .. }) => vec![value],
            Self::Window { function, spec } => {
                function.children().into_iter().chain(&spec.partition).chain(&spec.order).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The name and the arguments, if this is a call.
    pub fn as_call(&self) -> Option<(&str, &[ExprRef])> {
        match self {
            Self::Call { name, args } | Self::Modified { name, args, .. } => Some((name, args)),
            _ => None,
        }
    }

    /// What its aliases are around, and their names.
    pub fn without_names(&self) -> (&Self, &[String]) {
        match self {
            Self::Alias { value, name, .. } => (value, std::slice::from_ref(name)),
            Self::Aliases { value, names } => (value, names),
            _ => (self, &[]),
        }
    }

    /// `name => value` among a call's arguments.
    pub fn named_argument(name: &str, value: ExprRef) -> ExprRef {
        Self::call(Self::NAMED_ARGUMENT, [Self::literal(name, DataType::String), value])
    }

    /// The name and the value, if this is a [`Self::named_argument`].
    pub fn as_named_argument(&self) -> Option<(&str, &ExprRef)> {
        let (Self::NAMED_ARGUMENT, [name, value]) = self.as_call()? else { return None };
        let Self::Literal(name) = &**name else { return None };
        Some((name.value.try_as_str()??, value))
    }

    /// A call's arguments in the order of the parameters, each of which may have a default. Any
    /// further ones stay, for the caller to count.
    pub fn arguments_in_order(
        function: &str,
        parameters: &[(&str, Option<ExprRef>)],
        args: &[ExprRef],
    ) -> Result<Vec<ExprRef>> {
        let refuse = |condition, why: String| {
            Class::Analysis.error(condition, format!("Cannot call `{function}`: {why}."))
        };
        let by_position = args.iter().take_while(|arg| arg.as_named_argument().is_none()).count();
        let mut given: Vec<_> = args[..by_position].iter().cloned().map(Some).collect();
        given.resize(by_position.max(parameters.len()), None);
        for arg in &args[by_position..] {
            let Some((name, value)) = arg.as_named_argument() else {
                let why = format!("{arg} has no name, but follows an argument with one");
                return Err(refuse("UNEXPECTED_POSITIONAL_ARGUMENT", why));
            };
            let Some(at) = parameters.iter().position(|(own, _)| own.eq_ignore_ascii_case(name))
            else {
                let names: Vec<_> = parameters.iter().map(|(own, _)| *own).collect();
                let why = format!("its parameters are {}, and not `{name}`", names.join(", "));
                return Err(refuse("UNRECOGNIZED_PARAMETER_NAME", why));
            };
            if given[at].replace(value.clone()).is_some() {
                let condition = match at < by_position {
                    true => "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.BOTH_POSITIONAL_AND_NAMED",
                    false => {
                        "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE"
                    }
                };
                return Err(refuse(condition, format!("`{name}` is given twice")));
            }
        }
        for ((name, default), value) in parameters.iter().zip(&mut given) {
            let missing =
                || refuse("REQUIRED_PARAMETER_NOT_FOUND", format!("`{name}` has no value"));
            *value = Some(value.take().or_else(|| default.clone()).ok_or_else(missing)?);
        }
        Ok(given.into_iter().flatten().collect())
    }

    pub fn is_aggregate_udf(&self) -> bool {
        matches!(self, Self::Udf { udf, .. } if udf.kind == UdfKind::Aggregate)
    }

    pub fn literal(value: impl Into<ScalarValue>, data_type: DataType) -> ExprRef {
        Arc::new(Self::Literal(Literal { value: value.into(), data_type }))
    }
}

/// Splits a name at its dots. Backticks protect a whole part, and two of them stand for one.
pub fn parse_name(name: &str) -> Result<Vec<String>> {
    let invalid = || {
        let message = format!(
            "The column name {name} is malformed. Put backticks around a part that holds a dot or a backtick."
        );
        Class::Analysis.error("INVALID_ATTRIBUTE_NAME_SYNTAX", message)
    };
    let (mut parts, mut part) = (Vec::new(), String::new());
    let (mut quoted, mut closed) = (false, false);
    let mut chars = name.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '`' if quoted && chars.next_if_eq(&'`').is_some() => part.push('`'),
            '`' if quoted => (quoted, closed) = (false, true),
            _ if quoted => part.push(c),
            '.' if (closed || !part.is_empty()) && chars.peek().is_some() => {
                parts.push(std::mem::take(&mut part));
                closed = false;
            }
            '`' if part.is_empty() && !closed => quoted = true,
            '`' | '.' => return Err(invalid()),
            _ if closed => return Err(invalid()),
            _ => part.push(c),
        }
    }
    if quoted {
        return Err(invalid());
    }
    parts.push(part);
    Ok(parts)
}

fn listed(args: &[ExprRef]) -> String {
    args.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Expr {
    #[recursive::recursive]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Column { path, .. } => f.write_str(&path.join(".")),
            Self::Star { path, .. } => path
                .iter()
                .try_for_each(|name| write!(f, "{name}."))
                .and_then(|()| f.write_str("*")),
            Self::Literal(Literal { value, data_type: DataType::String }) => write!(f, "'{value}'"),
            Self::Literal(literal) => literal.value.fmt(f),
            Self::Call { name, args } | Self::Modified { name, args, .. } => {
                write!(f, "{}({})", name.trim_start_matches('$'), listed(args))
            }
            Self::Udf { udf, args } => write!(f, "{}({})", udf.function.name, listed(args)),
            Self::Extract { base, key } => write!(f, "{base}[{key}]"),
            Self::Cast { value, to, null_on_error } => write!(
                f,
                "{}CAST({value} AS {})",
                if *null_on_error { "TRY_" } else { "" },
                to.sql()
            ),
            Self::Alias { value, name, .. } => write!(f, "{value} AS {name}"),
            Self::Aliases { value, names } => write!(f, "{value} AS ({})", names.join(", ")),
            Self::Matching(pattern) => write!(f, "`{pattern}`"),
            Self::Window { function, .. } => write!(f, "{function} OVER (...)"),
            Self::Sorted { value, descending, nulls_first } => write!(
                f,
                "{value} {} NULLS {}",
                if *descending { "DESC" } else { "ASC" },
                if *nulls_first { "FIRST" } else { "LAST" }
            ),
            Self::Lambda { parameters, body } => write!(f, "({}) -> {body}", parameters.join(", ")),
            Self::Ordinal(position) => position.fmt(f),
            Self::Subquery(subquery) => subquery.fmt(f),
        }
    }
}
