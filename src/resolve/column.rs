//! A column of a relation.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::Relation;
use crate::functions::Typed;
use crate::functions::program::{Id, reference};
use crate::plan::{Binding, Field, RelationId};

/// Most steps pass most columns on as they are.
pub type ColumnRef = Arc<Column>;

#[derive(Clone)]
pub struct Column {
    /// The column's name in the plan.
    pub id: Id,
    pub field: Field,
    pub qualifier: Arc<[String]>,
    /// What `df["a"]` refers to. A new column gets it from its relation.
    pub identity: Option<u64>,
    /// The side that it came from, in a join of which both sides had its identity.
    pub branch: Option<Arc<Relation>>,
    /// A further identity from each such join, by which the join's `df["a"]` finds this copy.
    pub copy_identities: Vec<u64>,
}

impl Column {
    pub fn new(id: Id, field: Field) -> ColumnRef {
        Arc::new(Self {
            id,
            field,
            qualifier: Arc::default(),
            identity: None,
            branch: None,
            copy_identities: Vec::new(),
        })
    }

    pub fn typed(&self) -> Typed {
        let Field { name, data_type, nullable, .. } = self.field.clone();
        Typed { expr: reference(&self.id), data_type, nullable, name }
    }

    /// The identity that tells it from the other columns of its relation.
    pub fn own_identity(&self) -> u64 {
        self.copy_identities.last().copied().or(self.identity).unwrap_or(0)
    }

    pub fn binding(&self, relation: RelationId) -> Binding {
        Binding { relation, identity: self.own_identity(), original: self.identity.unwrap_or(0) }
    }

    /// Whether it is the bound column, or the one that a self-join copied that from.
    pub fn is_bound_by(&self, binding: Binding) -> bool {
        match &self.copy_identities[..] {
            [] => self.identity == Some(binding.original),
            copies => self.identity == Some(binding.identity) || copies.contains(&binding.identity),
        }
    }

    /// Makes it one of a self-join's copies.
    pub fn mark_as_copy(&mut self, side: &Arc<Relation>, is_renamed: bool) {
        let identity = FixedState::default().hash_one((self.own_identity(), side.id, is_renamed));
        self.copy_identities.push(identity);
        self.branch.get_or_insert_with(|| side.clone());
    }

    pub fn edited(&self, edit: impl FnOnce(&mut Self)) -> ColumnRef {
        let mut column = self.clone();
        edit(&mut column);
        Arc::new(column)
    }

    /// A new column with the same values.
    pub fn renamed(&self, name: &str) -> ColumnRef {
        Self::new(self.id.clone(), Field { name: name.to_owned(), ..self.field.clone() })
    }
}

/// Gives each new column an identity that it gets again if the relation is resolved again, with
/// other columns beside it.
pub fn identify(columns: &mut [ColumnRef], relation: RelationId) {
    let mut seen = HashMap::<String, u32>::default();
    for column in columns.iter_mut().filter(|column| column.identity.is_none()) {
        let name = &column.field.name;
        let occurrence = seen.entry(name.clone()).and_modify(|count| *count += 1).or_default();
        let identity = FixedState::default().hash_one((relation, name, *occurrence));
        Arc::make_mut(column).identity = Some(identity);
    }
}

/// An expression as a column of a result.
#[derive(Clone)]
pub struct Output {
    /// It has its id only once the value is in the plan.
    pub column: ColumnRef,
    pub value: Typed,
}

impl Output {
    pub fn unchanged(column: &ColumnRef) -> Self {
        Self { column: column.clone(), value: column.typed() }
    }

    pub fn computed(name: &str, value: Typed) -> Self {
        let field = Field::new(name, value.data_type.clone()).with_nullable(value.nullable);
        Self { column: Column::new(Id::default(), field), value }
    }

    pub fn name(&self) -> &str {
        &self.column.field.name
    }

    pub fn renamed(self, name: &str) -> Self {
        Self { column: self.column.renamed(name), ..self }
    }
}
