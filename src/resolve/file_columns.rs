//! `input_file_name()` and `_metadata`, as columns that are added to the scans only where they are
//! asked for.

use std::sync::Arc;

use super::column::ColumnRef;
use super::names::is_qualified_by;
use super::scope::Scope;
use crate::error::{Error, Result};
use crate::formats::FileColumn;
use crate::functions::Typed;
use crate::functions::program::{Id, fresh_id};
use crate::logical::{Join, JoinKind, Layout, Node, Op};
use crate::plan::{DataType, Field};
use crate::stack::with_room;

const METADATA: &str = "_metadata";

impl Scope<'_> {
    pub fn input_file_name(&mut self) -> Result<Typed> {
        let value = self.file_column(FileColumn::Name, None)?.unwrap_or_else(no_file);
        Ok(value.named(FileColumn::Name.name()).with_nullable(false))
    }

    /// What a path gives that leads through `_metadata`, if each row has a file.
    pub fn file_metadata(&mut self, path: &[String]) -> Result<Option<Typed>> {
        let Some(at) = path.iter().position(|name| self.rules.same_name(name, METADATA)) else {
            return Ok(None);
        };
        let is_meant = |column: &&ColumnRef| is_qualified_by(column, &path[..at], self.rules);
        let Some(neighbour) = self.input.columns.iter().find(is_meant) else { return Ok(None) };
        let is_one_of_several = !self.input.columns.iter().all(|column| is_meant(&column));
        let beside = is_one_of_several.then(|| neighbour.id.clone());
        let value = self.file_column(FileColumn::Metadata, beside)?;
        let value = value.map(|value| value.named(METADATA).with_nullable(is_one_of_several));
        value.map(|value| self.field_at(value, &path[at + 1..])).transpose()
    }

    fn file_column(&mut self, column: FileColumn, beside: Option<Id>) -> Result<Option<Typed>> {
        let mut known = self.file_columns.iter();
        if let Some((.., value)) = known.find(|(kind, of, _)| *kind == column && *of == beside) {
            return Ok(Some(value.clone()));
        }
        if !self.input.sources().any(|source| source.reads_files()) {
            return Ok(None);
        }
        let id = fresh_id();
        let Some(plan) = with_column(&self.base, column, &id, beside.as_ref())? else {
            return Ok(None);
        };
        self.base = plan;
        let value = Typed::column(&id, column.data_type());
        self.file_columns.push((column, beside, value.clone()));
        Ok(Some(value))
    }
}

fn no_file() -> Typed {
    Typed::constant("", DataType::String)
}

/// As in Spark, a row's file is forgotten once rows are exchanged or stored.
fn keeps_file_name(op: &Op) -> bool {
    match op {
        Op::Extend(..) | Op::Series { .. } | Op::Filter(_) | Op::Generate(_) | Op::Coalesce(_) => {
            true
        }
        Op::Tag(_) => true,
        Op::Sort { layout, .. } => *layout == Layout::Unchanged,
        Op::Cache(cache, _) => !cache.is_wanted(),
        _ => false,
    }
}

/// `None` if some rows have no file, and the column has no value for that. At a join it comes from
/// the side that has the column `beside`.
fn with_column(
    node: &Arc<Node>,
    column: FileColumn,
    id: &Id,
    beside: Option<&Id>,
) -> Result<Option<Arc<Node>>> {
    with_room(|| add_column(node, column, id, beside))
}

fn add_column(
    node: &Arc<Node>,
    column: FileColumn,
    id: &Id,
    beside: Option<&Id>,
) -> Result<Option<Arc<Node>>> {
    Ok(match &**node {
        Node::Scan { source, fields, ids, .. } if source.reads_files() => {
            let field = Field::new(column.name(), column.data_type());
            Some(Arc::new(Node::Scan {
                request: None,
                source: source.clone(),
                fields: fields.iter().cloned().chain([field]).collect(),
                ids: ids.iter().chain([id]).cloned().collect(),
            }))
        }
        // A computed column belongs to neither side of a join below it.
        Node::Unary(op @ Op::Extend(made, _), input) if beside == Some(made) => {
            with_column(input, column, id, None)?.map(|input| input.then(op.clone()))
        }
        Node::Unary(op, input) if keeps_file_name(op) => {
            with_column(input, column, id, beside)?.map(|input| input.then(op.clone()))
        }
        Node::Union { ids, inputs } => {
            let with_id = |ids: &[Id]| ids.iter().chain([id]).cloned().collect();
            let inputs = inputs.iter().map(|(input, own)| {
                Ok(with_column(input, column, id, None)?.map(|input| (input, with_id(own))))
            });
            let inputs = inputs.collect::<Result<Option<_>>>()?;
            inputs.map(|inputs| Arc::new(Node::Union { ids: with_id(ids), inputs }))
        }
        Node::Join(join) if matches!(join.kind, JoinKind::Mark(_) | JoinKind::Single) => {
            let left = with_column(&join.left, column, id, beside)?;
            left.map(|left| Arc::new(Node::Join(Join { left, ..join.clone() })))
        }
        // Spark's answer depends on which side it chooses to broadcast.
        Node::Join(_) if column == FileColumn::Name => {
            return Err(Error::unsupported("input_file_name() after a join"));
        }
        Node::Join(join) if let Some(beside) = beside => {
            let mut join = join.clone();
            match join.renamed.iter().find(|(outer, _)| outer == beside).cloned() {
                Some((_, inner)) => {
                    let own = fresh_id();
                    let right = with_column(&join.right, column, &own, Some(&inner))?;
                    join.renamed.push((id.clone(), own));
                    right.map(|right| Arc::new(Node::Join(Join { right, ..join })))
                }
                None => with_column(&join.left, column, id, Some(beside))?
                    .map(|left| Arc::new(Node::Join(Join { left, ..join }))),
            }
        }
        Node::Join(_) => {
            return Err(Error::unsupported("_metadata after a join, without its table's name"));
        }
        _ if column == FileColumn::Name => {
            Some(node.clone().then(Op::Extend(id.clone(), no_file().expr)))
        }
        _ => None,
    })
}
