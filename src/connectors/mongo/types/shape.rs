//! Everything that has been seen at one place in some documents.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::marks::Look;
use super::numbers::Numbers;
use crate::connectors::mongo::raw::{Malformed, Value, tag};

/// The top level can never be a map, so it keeps more keys than a subdocument.
const MAX_COLUMNS: usize = 100_000;

#[derive(Clone, Default)]
pub struct Shape {
    /// One bit for each type other than null.
    types: u32,
    pub(super) has_null: bool,
    /// One bit for each [`Look`] that a string had.
    pub(super) looks: u8,
    pub(super) numbers: Numbers,
    pub(super) binary_subtypes: BTreeSet<u8>,
    pub(super) has_increment: bool,
    /// A date that microseconds in 64 bits cannot hold.
    pub(super) has_far_date: bool,
    /// The elements of the arrays.
    pub(super) element: Option<Box<Shape>>,
    /// The members of the documents, in the order first seen.
    pub(super) members: IndexMap<Vec<u8>, Shape, foldhash::fast::RandomState>,
    pub(super) has_several_documents: bool,
    /// Whether the documents differ in their keys or in the order of them.
    pub(super) keys_vary: bool,
    /// All members together, once there are too many keys to keep apart.
    pub(super) any_member: Option<Box<Shape>>,
}

fn bit(tag: u8) -> u32 {
    match tag {
        tag::NULL => 0,
        tag::MIN_KEY => 1 << 30,
        tag::MAX_KEY => 1 << 31,
        other => 1 << other,
    }
}

impl Shape {
    pub(super) fn has(&self, tag: u8) -> bool {
        self.types & bit(tag) != 0
    }

    /// Whether no type outside these has been seen.
    pub(super) fn only(&self, tags: &[u8]) -> bool {
        tags.iter().fold(self.types, |types, tag| types & !bit(*tag)) == 0
    }

    /// Adds a whole document. A subdocument with `collapse_at` keys forgets them.
    pub fn observe_document(
        &mut self,
        document: Value,
        collapse_at: usize,
    ) -> Result<(), Malformed> {
        self.observe_members(document, MAX_COLUMNS, collapse_at)?;
        self.types |= bit(tag::DOCUMENT);
        Ok(())
    }

    fn observe(&mut self, value: Value, collapse_at: usize) -> Result<(), Malformed> {
        match value.tag {
            tag::INT32 | tag::INT64 | tag::DOUBLE | tag::DECIMAL => self.numbers.observe(value),
            tag::STRING => self.looks |= Look::of(value.text()) as u8,
            tag::NULL => self.has_null = true,
            tag::BINARY => drop(self.binary_subtypes.insert(value.binary().0)),
            tag::TIMESTAMP => self.has_increment |= value.timestamp().1 != 0,
            tag::DATE => self.has_far_date |= value.int64().checked_mul(1000).is_none(),
            tag::DOCUMENT => self.observe_members(value, collapse_at, collapse_at)?,
            tag::ARRAY => self.observe_elements(value, collapse_at)?,
            _ => {}
        }
        self.types |= bit(value.tag);
        Ok(())
    }

    #[recursive::recursive]
    fn observe_elements(&mut self, array: Value, collapse_at: usize) -> Result<(), Malformed> {
        array.members().try_for_each(|element| {
            self.element.get_or_insert_default().observe(element?.1, collapse_at)
        })
    }

    #[recursive::recursive]
    fn observe_members(
        &mut self,
        document: Value,
        max_keys: usize,
        collapse_at: usize,
    ) -> Result<(), Malformed> {
        let (is_first, known) = (!self.has(tag::DOCUMENT), self.members.len());
        let (mut expected, mut count) = (0, 0);
        for member in document.members() {
            let (key, value) = member?;
            if let Some(any_member) = &mut self.any_member {
                any_member.observe(value, collapse_at)?;
                continue;
            }
            let index = match self.members.get_index(expected) {
                Some((name, _)) if name == key => expected,
                _ => self
                    .members
                    .get_index_of(key)
                    .unwrap_or_else(|| self.members.insert_full(key.to_vec(), Self::default()).0),
            };
            self.members[index].observe(value, collapse_at)?;
            self.keys_vary |= index != count;
            (expected, count) = (index + 1, count + 1);
        }
        self.keys_vary |= !is_first && count != known;
        self.has_several_documents |= !is_first;
        self.collapse_from(max_keys, collapse_at);
        Ok(())
    }

    fn collapse_from(&mut self, max_keys: usize, collapse_at: usize) {
        if self.members.len() >= max_keys || (self.any_member.is_some() && !self.members.is_empty())
        {
            self.any_member = Some(Box::new(self.all_members(collapse_at)));
            self.members.clear();
        }
    }

    /// The values of all members, as a map would hold them.
    pub(super) fn all_members(&self, collapse_at: usize) -> Self {
        let mut all = self.any_member.as_deref().cloned().unwrap_or_default();
        self.members.values().for_each(|member| all.merge_within(member, collapse_at, collapse_at));
        all
    }

    /// Adds the shape of other whole documents.
    pub fn merge(&mut self, other: &Self, collapse_at: usize) {
        self.merge_within(other, MAX_COLUMNS, collapse_at);
    }

    #[recursive::recursive]
    fn merge_within(&mut self, other: &Self, max_keys: usize, collapse_at: usize) {
        let both_documents = self.has(tag::DOCUMENT) && other.has(tag::DOCUMENT);
        self.keys_vary |=
            other.keys_vary || (both_documents && !self.members.keys().eq(other.members.keys()));
        self.has_several_documents |= both_documents || other.has_several_documents;
        self.types |= other.types;
        self.has_null |= other.has_null;
        self.looks |= other.looks;
        self.numbers.merge(&other.numbers);
        self.binary_subtypes.extend(&other.binary_subtypes);
        self.has_increment |= other.has_increment;
        self.has_far_date |= other.has_far_date;
        for (ours, theirs) in
            [(&mut self.element, &other.element), (&mut self.any_member, &other.any_member)]
        {
            if let Some(theirs) = theirs {
                ours.get_or_insert_default().merge_within(theirs, collapse_at, collapse_at);
            }
        }
        for (key, member) in &other.members {
            self.members.entry(key.clone()).or_default().merge_within(
                member,
                collapse_at,
                collapse_at,
            );
        }
        self.collapse_from(max_keys, collapse_at);
    }
}
