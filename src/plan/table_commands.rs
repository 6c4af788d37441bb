//! The statements that only a table with a log takes.

use super::changes::TableChange;
use super::expr::ExprRef;
use super::tree::{Name, Tree};
use super::types::Field;
use crate::settings::Options;

/// The table that a statement is about.
#[derive(Clone, Default)]
pub struct Target {
    pub name: Name,
    pub alias: Option<String>,
    pub options: Options,
}

impl Target {
    /// The name of the Delta table in a folder.
    pub fn name_of_path(path: &str) -> Name {
        let path = if path.contains('/') { path.to_owned() } else { format!("./{path}") };
        vec!["delta".to_owned(), path]
    }
}

/// An earlier state of a table, by a constant.
#[derive(Clone, Debug)]
pub enum AsOf {
    Version(ExprRef),
    Time(ExprRef),
}

pub enum TableCommand {
    /// UPDATE or DELETE.
    Change(Clause),
    Merge(Tree, Merge),
    Optimize {
        partitions: Option<ExprRef>,
        z_order: Vec<Name>,
    },
    Vacuum {
        hours: Option<f64>,
        is_dry_run: bool,
    },
    Restore(AsOf),
    /// With the most commits to show.
    History(Option<usize>),
    Detail,
    /// With the partition columns of the folder.
    Convert(Vec<Field>),
    Alter(TableChange),
}

#[derive(Clone)]
pub struct Merge {
    pub condition: ExprRef,
    pub clauses: Vec<(When, Clause)>,
    pub evolves_schema: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum When {
    Matched,
    /// A row of the source that no row of the table matches.
    NotMatched,
    NotMatchedBySource,
}

#[derive(Clone)]
pub struct Clause {
    pub condition: Option<ExprRef>,
    pub action: RowAction,
}

#[derive(Clone)]
pub enum RowAction {
    Delete,
    /// Columns, or fields inside them, and their values.
    Assign(Vec<(Name, ExprRef)>),
    /// Each column gets the source's column of its name.
    AssignAll,
}

impl Clause {
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut ExprRef> {
        let assignments = match &mut self.action {
            RowAction::Assign(assignments) => &mut assignments[..],
            RowAction::Delete | RowAction::AssignAll => &mut [],
        };
        self.condition.iter_mut().chain(assignments.iter_mut().map(|(_, value)| value))
    }
}

impl Merge {
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut ExprRef> {
        let of_clauses = self.clauses.iter_mut().flat_map(|(_, clause)| clause.exprs_mut());
        of_clauses.chain([&mut self.condition])
    }

    pub fn clauses_for(&self, when: When) -> Vec<&Clause> {
        self.clauses.iter().filter(|(own, _)| *own == when).map(|(_, clause)| clause).collect()
    }
}
