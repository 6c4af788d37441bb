//! The statements about variables, and about functions that are defined in SQL.

use super::expr::ExprRef;
use super::statement::IfExists;
use super::tree::{Name, Tree};
use super::types::{DataType, Field};

pub enum Routine {
    Declare(Declaration),
    /// The query has a column for each variable, and one row at most.
    Assign(Vec<Name>, Tree),
    /// One value for each variable, or `None` for its default.
    AssignValues(Vec<(Name, Option<ExprRef>)>),
    DropVariable {
        name: Name,
        must_exist: bool,
    },
    /// EXECUTE IMMEDIATE.
    Execute {
        text: ExprRef,
        into: Vec<Name>,
        using: Vec<ExprRef>,
    },
    CreateFunction {
        name: Name,
        function: SqlFunction,
        is_temporary: bool,
        if_exists: IfExists,
    },
    DropFunction {
        name: Name,
        is_temporary: bool,
        must_exist: bool,
    },
    ShowFunctions {
        kinds: FunctionKinds,
        database: Option<Name>,
        pattern: Option<String>,
    },
    DescribeFunction(Name),
}

pub struct Declaration {
    pub names: Vec<Name>,
    pub data_type: Option<DataType>,
    pub default: Option<ExprRef>,
    pub replaces: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FunctionKinds {
    All,
    System,
    User,
}

#[derive(Clone)]
pub struct SqlFunction {
    /// Each with its default, if it has one.
    pub parameters: Vec<(Field, Option<ExprRef>)>,
    pub body: FunctionBody,
}

/// With what it returns, which is found from the body unless it is declared.
#[derive(Clone)]
pub enum FunctionBody {
    Scalar(ExprRef, Option<DataType>),
    Table(Tree, Vec<Field>),
}

impl FunctionBody {
    pub fn as_tree(&self) -> Tree {
        match self {
            Self::Scalar(value, _) => Tree::of_row(vec![value.clone()]),
            Self::Table(rows, _) => rows.clone(),
        }
    }
}
