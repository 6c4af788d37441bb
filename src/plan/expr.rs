//! Unresolved expressions, as both the Column API and SQL text build them.

use std::fmt;
use std::sync::Arc;

use datafusion::common::ScalarValue;

use super::types::{DataType, Metadata};
use crate::error::{Class, Result};

/// Identifies a DataFrame, so that `df["a"]` means that DataFrame's column.
pub type RelationId = u64;

pub type ExprRef = Arc<Expr>;

#[derive(Debug)]
pub enum Expr {
    /// A column, followed by the names of fields inside it.
    Column {
        path: Vec<String>,
        origin: Option<RelationId>,
    },
    /// Every column, or every field of the struct at `path`.
    Star {
        path: Vec<String>,
        origin: Option<RelationId>,
    },
    Literal(Literal),
    /// A function or an operator, under its lower-case name in Spark.
    Call {
        name: String,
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
}

#[derive(Clone, Debug)]
pub struct Literal {
    pub value: ScalarValue,
    pub data_type: DataType,
}

impl Expr {
    /// A column as the DataFrame API names it: `a`, `a.b`, `` `a.b` ``, `*` or `a.*`.
    pub fn column(name: &str, origin: Option<RelationId>) -> Result<Self> {
        Ok(match name.strip_suffix(".*") {
            _ if name == "*" => Self::Star { path: Vec::new(), origin },
            Some(parent) => Self::Star { path: parse_name(parent)?, origin },
            None => Self::Column { path: parse_name(name)?, origin },
        })
    }

    pub fn call(name: &str, args: impl IntoIterator<Item = ExprRef>) -> ExprRef {
        Arc::new(Self::Call { name: name.to_lowercase(), args: args.into_iter().collect() })
    }

    pub fn literal(value: impl Into<ScalarValue>, data_type: DataType) -> ExprRef {
        Arc::new(Self::Literal(Literal { value: value.into(), data_type }))
    }
}

/// Splits a name at its dots. Backticks protect a whole part, and two of them stand for one.
fn parse_name(name: &str) -> Result<Vec<String>> {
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
            Self::Call { name, args } => write!(
                f,
                "{name}({})",
                args.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
            ),
            Self::Extract { base, key } => write!(f, "{base}[{key}]"),
            Self::Cast { value, to, null_on_error } => write!(
                f,
                "{}CAST({value} AS {})",
                if *null_on_error { "TRY_" } else { "" },
                to.sql()
            ),
            Self::Alias { value, name, .. } => write!(f, "{value} AS {name}"),
        }
    }
}
