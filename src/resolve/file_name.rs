//! `input_file_name()`, as a column that is added to the scans only where it is asked for.

use std::sync::Arc;

use super::scope::Scope;
use crate::error::{Error, Result};
use crate::formats::FILE_NAME_COLUMN;
use crate::functions::Typed;
use crate::functions::program::{Id, fresh_id};
use crate::logical::{Join, JoinKind, Layout, Node, Op};
use crate::plan::{DataType, Field};
use crate::stack::with_room;

impl Scope<'_> {
    pub fn input_file_name(&mut self) -> Result<Typed> {
        let value = match &self.file_name {
            Some(id) => Typed::column(id, DataType::String),
            None if self.input.sources().any(|source| source.reads_files()) => {
                let id = fresh_id();
                self.base = with_file_name(&self.base, &id)?;
                Typed::column(self.file_name.insert(id), DataType::String)
            }
            None => no_file(),
        };
        Ok(value.named(FILE_NAME_COLUMN).with_nullable(false))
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

fn with_file_name(node: &Arc<Node>, id: &Id) -> Result<Arc<Node>> {
    with_room(|| add_file_name(node, id))
}

fn add_file_name(node: &Arc<Node>, id: &Id) -> Result<Arc<Node>> {
    Ok(match &**node {
        Node::Scan { source, fields, ids, .. } if source.reads_files() => {
            let field = Field::new(FILE_NAME_COLUMN, DataType::String);
            Arc::new(Node::Scan {
                request: None,
                source: source.clone(),
                fields: fields.iter().cloned().chain([field]).collect(),
                ids: ids.iter().chain([id]).cloned().collect(),
            })
        }
        Node::Unary(op, input) if keeps_file_name(op) => {
            with_file_name(input, id)?.then(op.clone())
        }
        Node::Union { ids, inputs } => {
            let with_id = |ids: &[Id]| ids.iter().chain([id]).cloned().collect();
            let inputs =
                inputs.iter().map(|(input, own)| Ok((with_file_name(input, id)?, with_id(own))));
            Arc::new(Node::Union { ids: with_id(ids), inputs: inputs.collect::<Result<_>>()? })
        }
        Node::Join(join) if matches!(join.kind, JoinKind::Mark(_) | JoinKind::Single) => {
            Arc::new(Node::Join(Join { left: with_file_name(&join.left, id)?, ..join.clone() }))
        }
        // Spark's answer depends on which side it chooses to broadcast.
        Node::Join(_) => return Err(Error::unsupported("input_file_name() after a join")),
        _ => node.clone().then(Op::Extend(id.clone(), no_file().expr)),
    })
}
