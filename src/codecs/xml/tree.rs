//! One record, parsed.

use std::borrow::Cow;

use quick_xml::Reader;
use quick_xml::escape::{resolve_xml_entity, unescape};
use quick_xml::events::attributes::Attributes;
use quick_xml::events::{BytesRef, Event};

use crate::plan::DataType;

/// A repeated element is an array of structs, and so two levels of a type.
const MAX_DEPTH: usize = DataType::MAX_DEPTH / 2 - 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Element,
    Attribute,
    Text,
}

pub struct Node<'a> {
    pub kind: Kind,
    pub name: &'a str,
    /// For an element, what stands between its tags, as it is written.
    pub text: Cow<'a, str>,
    /// How many nodes lie within it.
    size: usize,
}

/// A node and those within it, in their order.
#[derive(Clone, Copy)]
pub struct Element<'t, 'a>(&'t [Node<'a>]);

impl<'t, 'a> Element<'t, 'a> {
    pub fn node(self) -> &'t Node<'a> {
        &self.0[0]
    }

    /// Its attributes, and then its texts and elements.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let mut rest = &self.0[1..];
        std::iter::from_fn(move || {
            let child;
            (child, rest) = rest.split_at(rest.first()?.size + 1);
            Some(Self(child))
        })
    }

    /// Its one text, unless it holds elements.
    pub fn text(self) -> Option<&'t str> {
        match self.0 {
            [only] if only.kind != Kind::Element => Some(&only.text),
            [_, inner @ ..] if inner.iter().any(|node| node.kind == Kind::Element) => None,
            [.., last] if last.kind == Kind::Text => Some(&last.text),
            _ => Some(""),
        }
    }
}

#[derive(Default)]
pub struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    /// The elements that are open, each with where its content starts.
    open: Vec<(usize, usize)>,
    /// Whether the last node is a text that further text belongs to.
    is_in_text: bool,
}

impl<'a> Tree<'a> {
    /// Gives a document's root, or says what is wrong with it.
    pub fn parse(&mut self, document: &'a str) -> Result<Element<'_, 'a>, String> {
        self.nodes.clear();
        self.open.clear();
        let document = document.trim_start_matches('\u{feff}');
        let mut reader = Reader::from_str(document);
        loop {
            let start = reader.buffer_position() as usize;
            let event = reader.read_event().map_err(|error| error.to_string())?;
            let end = reader.buffer_position() as usize;
            match event {
                Event::Start(tag) => {
                    self.start(&document[start + 1..end - 1], tag.name().0.len(), end)?;
                }
                Event::Empty(tag) => {
                    self.start(&document[start + 1..end - 2], tag.name().0.len(), end)?;
                    self.end(document, end);
                }
                Event::End(_) => self.end(document, start),
                Event::Text(_)
                    if self.open.is_empty() && document[start..end].trim().is_empty() => {}
                Event::Text(text) => {
                    self.text(text.xml10_content().map_err(|it| it.to_string())?)?
                }
                Event::CData(text) => {
                    self.text(text.xml10_content().map_err(|it| it.to_string())?)?
                }
                Event::GeneralRef(reference) => self.text(resolved(&reference)?)?,
                Event::Eof if self.nodes.is_empty() => return Err("it has no element".to_owned()),
                Event::Eof if self.open.is_empty() => return Ok(Element(&self.nodes)),
                Event::Eof => return Err("it ends before its elements do".to_owned()),
                Event::Comment(_) | Event::Decl(_) | Event::PI(_) | Event::DocType(_) => {}
            }
        }
    }

    fn start(&mut self, tag: &'a str, name_length: usize, content: usize) -> Result<(), String> {
        if self.open.is_empty() && !self.nodes.is_empty() {
            return Err("it has a second root".to_owned());
        } else if self.open.len() == MAX_DEPTH {
            return Err(format!("its elements nest more than {MAX_DEPTH} deep"));
        }
        self.open.push((self.nodes.len(), content));
        self.push(Kind::Element, &tag[..name_length], Cow::Borrowed(""));
        for attribute in Attributes::new(tag, name_length).take_while(|_| name_length < tag.len()) {
            let attribute = attribute.map_err(|error| error.to_string())?;
            let as_text = |bytes| std::str::from_utf8(bytes).map_err(|error| error.to_string());
            let Cow::Borrowed(raw) = attribute.value else { continue };
            self.push(Kind::Attribute, as_text(attribute.key.0)?, attribute_value(as_text(raw)?)?);
        }
        Ok(())
    }

    fn push(&mut self, kind: Kind, name: &'a str, text: Cow<'a, str>) {
        self.nodes.push(Node { kind, name, text, size: 0 });
        self.is_in_text = kind == Kind::Text;
    }

    fn end(&mut self, document: &'a str, content_end: usize) {
        if let Some((at, content)) = self.open.pop() {
            self.nodes[at].size = self.nodes.len() - at - 1;
            self.nodes[at].text = Cow::Borrowed(&document[content..content_end]);
        }
        self.is_in_text = false;
    }

    fn text(&mut self, text: Cow<'a, str>) -> Result<(), String> {
        match self.nodes.last_mut() {
            _ if self.open.is_empty() => return Err("it has text outside its root".to_owned()),
            Some(last) if self.is_in_text => last.text.to_mut().push_str(&text),
            _ => self.push(Kind::Text, "", text),
        }
        Ok(())
    }
}

fn resolved(reference: &BytesRef) -> Result<Cow<'static, str>, String> {
    if let Some(character) = reference.resolve_char_ref().map_err(|error| error.to_string())? {
        return Ok(Cow::Owned(character.into()));
    }
    let name = reference.decode().map_err(|error| error.to_string())?;
    let unknown = || format!("it has the entity &{name};, and only XML's own five are expanded");
    resolve_xml_entity(&name).map(Cow::Borrowed).ok_or_else(unknown)
}

/// A line break or a tab in an attribute is a blank, unless it is written as a reference.
fn attribute_value(raw: &str) -> Result<Cow<'_, str>, String> {
    const BREAKS: [char; 3] = ['\t', '\n', '\r'];
    let value = match raw.contains(BREAKS) {
        true => unescape(&raw.replace("\r\n", " ").replace(BREAKS, " "))
            .map(|it| it.into_owned().into()),
        false => unescape(raw),
    };
    value.map_err(|error| format!("an attribute cannot be read: {error}"))
}
