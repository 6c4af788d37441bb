//! `input_file_name()` and `_metadata`, as columns that are added to the scans only where they are
//! asked for.

use std::sync::Arc;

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
        let value = self.file_column(FileColumn::Name)?.unwrap_or_else(no_file);
        Ok(value.named(FileColumn::Name.name()).with_nullable(false))
    }

    /// What a path gives that leads through `_metadata`, if each row has a file.
    pub fn file_metadata(&mut self, path: &[String]) -> Result<Option<Typed>> {
        let Some(at) = path.iter().position(|name| self.rules.same_name(name, METADATA)) else {
            return Ok(None);
        };
        let mut columns = self.input.columns.iter();
        if !columns.any(|column| is_qualified_by(column, &path[..at], self.rules)) {
            return Ok(None);
        }
        let value = self.file_column(FileColumn::Metadata)?;
        let value = value.map(|value| value.named(METADATA).with_nullable(false));
        value.map(|value| self.field_at(value, &path[at + 1..])).transpose()
    }

    fn file_column(&mut self, column: FileColumn) -> Result<Option<Typed>> {
        if let Some((_, id)) = self.file_columns.iter().find(|(other, _)| *other == column) {
            return Ok(Some(Typed::column(id, column.data_type())));
        }
        if !self.input.sources().any(|source| source.reads_files()) {
            return Ok(None);
        }
        let id = fresh_id();
        let Some(plan) = with_column(&self.base, column, &id)? else { return Ok(None) };
        self.base = plan;
        self.file_columns.push((column, id.clone()));
        Ok(Some(Typed::column(&id, column.data_type())))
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

/// `None` if some rows have no file, and the column has no value for that.
fn with_column(node: &Arc<Node>, column: FileColumn, id: &Id) -> Result<Option<Arc<Node>>> {
    with_room(|| add_column(node, column, id))
}

fn add_column(node: &Arc<Node>, column: FileColumn, id: &Id) -> Result<Option<Arc<Node>>> {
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
        Node::Unary(op, input) if keeps_file_name(op) => {
            with_column(input, column, id)?.map(|input| input.then(op.clone()))
        }
        Node::Union { ids, inputs } => {
            let with_id = |ids: &[Id]| ids.iter().chain([id]).cloned().collect();
            let inputs = inputs.iter().map(|(input, own)| {
                Ok(with_column(input, column, id)?.map(|input| (input, with_id(own))))
            });
            let inputs = inputs.collect::<Result<Option<_>>>()?;
            inputs.map(|inputs| Arc::new(Node::Union { ids: with_id(ids), inputs }))
        }
        Node::Join(join) if matches!(join.kind, JoinKind::Mark(_) | JoinKind::Single) => {
            let left = with_column(&join.left, column, id)?;
            left.map(|left| Arc::new(Node::Join(Join { left, ..join.clone() })))
        }
        // Spark's answer depends on which side it chooses to broadcast.
        Node::Join(_) if column == FileColumn::Name => {
            return Err(Error::unsupported("input_file_name() after a join"));
        }
        Node::Join(_) => {
            return Err(Error::unsupported("_metadata after a join. Select it before the join"));
        }
        _ if column == FileColumn::Name => {
            Some(node.clone().then(Op::Extend(id.clone(), no_file().expr)))
        }
        _ => None,
    })
}
