//! The type that holds every record.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{Element, Kind, XmlSyntax};
use crate::codecs::csv::{Observed, TypeGuesser};
use crate::codecs::records::ValueReader;
use crate::error::Result;
use crate::plan::{DataType, Field};
use crate::settings::Options;

/// What is known of the elements, or the attributes, of one name in one place.
#[derive(Default)]
pub struct Shape {
    /// As it was first spelt.
    name: String,
    values: Observed,
    has_text: bool,
    /// Whether one parent has several of them, and whether one of them has several texts.
    repeats: bool,
    texts_repeat: bool,
    /// By their names, in lower case unless case matters.
    fields: IndexMap<String, Shape, RandomState>,
    /// How many have been seen, and the number of the parent of the last.
    count: u64,
    last_parent: u64,
}

pub struct XmlInference {
    syntax: XmlSyntax,
    values: Arc<ValueReader>,
    finds_types: bool,
    prefers_dates: bool,
}

impl XmlInference {
    pub fn new(options: &Options, syntax: &XmlSyntax, values: Arc<ValueReader>) -> Result<Self> {
        Ok(Self {
            syntax: syntax.clone(),
            values,
            finds_types: options.flag("inferSchema", true)?,
            prefers_dates: options.flag("preferDate", true)?,
        })
    }

    fn guesser(&self) -> TypeGuesser<'_> {
        TypeGuesser { values: &self.values, prefers_dates: self.prefers_dates }
    }

    pub fn observe(&self, shape: &mut Shape, element: Element, name: &mut String) {
        shape.count += 1;
        let mut texts = 0;
        for child in element.children() {
            let node = child.node();
            let field = match node.kind {
                Kind::Text if node.text.trim_ascii().is_empty() => continue,
                Kind::Text => {
                    texts += 1;
                    self.observe_text(shape, &node.text);
                    continue;
                }
                Kind::Attribute if !self.syntax.reads_attributes => continue,
                Kind::Attribute => self.syntax.attribute(node.name, name),
                Kind::Element => self.syntax.name(node.name),
            };
            let parent = shape.count;
            let field = self.field(shape, field);
            field.repeats |= std::mem::replace(&mut field.last_parent, parent) == parent;
            match node.kind {
                Kind::Element => self.observe(field, child, name),
                _ => self.observe_text(field, &node.text),
            }
        }
        shape.texts_repeat |= texts > 1;
    }

    fn observe_text(&self, shape: &mut Shape, text: &str) {
        shape.has_text = true;
        if self.finds_types && !shape.values.is_settled() {
            self.guesser().observe(&mut shape.values, self.syntax.value(text).unwrap_or_default());
        }
    }

    pub fn field<'s>(&self, shape: &'s mut Shape, name: &str) -> &'s mut Shape {
        let is_key = self.syntax.case_sensitive || !name.chars().any(char::is_uppercase);
        let key = if is_key { Cow::Borrowed(name) } else { Cow::Owned(name.to_lowercase()) };
        let at = shape.fields.get_index_of(&*key).unwrap_or_else(|| {
            let new = Shape { name: name.to_owned(), ..Shape::default() };
            shape.fields.insert_full(key.into_owned(), new).0
        });
        &mut shape.fields[at]
    }

    /// Adds what later records have shown.
    pub fn merge(&self, shape: &mut Shape, other: Shape) {
        self.guesser().combine(&mut shape.values, other.values);
        shape.has_text |= other.has_text;
        shape.repeats |= other.repeats;
        shape.texts_repeat |= other.texts_repeat;
        for field in other.fields.into_values() {
            self.merge(self.field(shape, &field.name), field);
        }
    }

    pub fn fields(&self, shape: &Shape) -> Vec<Field> {
        let listed =
            |data_type, repeats| if repeats { DataType::array(data_type, true) } else { data_type };
        let member = |field: &Shape| {
            let single = match field.fields.is_empty() {
                true => self.text_type(field),
                false => DataType::struct_of(self.fields(field)),
            };
            Field::new(&field.name, listed(single, field.repeats))
        };
        let mut fields: Vec<_> = shape.fields.values().map(member).collect();
        if shape.has_text {
            let texts = listed(self.text_type(shape), shape.texts_repeat);
            fields.push(Field::new(&self.syntax.value_tag, texts));
        }
        fields.sort_by(|a, b| a.name.cmp(&b.name));
        fields
    }

    fn text_type(&self, shape: &Shape) -> DataType {
        self.guesser().data_type(shape.values).replacing(&DataType::Integer, &DataType::Long)
    }
}
