//! What a field's metadata says about the BSON that its values came from, so that a write can
//! restore it. The marks of an array or a map are about its innermost values.

use std::sync::Arc;

use serde_json::Value as Json;

use super::{Layout, Shape, special};
use crate::connectors::mongo::json::Flavour;
use crate::connectors::mongo::options::MongoOptions;
use crate::connectors::mongo::raw::{TYPE_NAMES, tag};
use crate::plan::{DataType, Field, Metadata};

const TYPES: &str = "bsonTypes";
const SUBTYPE: &str = "bsonSubType";
const AMBIGUOUS: &str = "bsonAmbiguous";

/// The kind of value, if any, whose text a string could be taken for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Look {
    Other = 0,
    Hex = 1,
    Number = 2,
    Boolean = 4,
    Date = 8,
    Json = 16,
    /// Extended JSON, such as `{"$oid": ...}`.
    Wrapper = 32,
}

impl Look {
    pub fn of(text: &[u8]) -> Self {
        let is_numeric = |byte: &u8| matches!(byte, b'0'..=b'9' | b'.' | b'E' | b'+' | b'-');
        match text {
            _ if text.len() == 24
                && text.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) =>
            {
                Self::Hex
            }
            [b'{', b'"', b'$', .., b'}'] => Self::Wrapper,
            [b'{', .., b'}'] | [b'[', .., b']'] => Self::Json,
            b"true" | b"false" => Self::Boolean,
            b"NaN" | b"Infinity" | b"-Infinity" => Self::Number,
            [b'0'..=b'9' | b'-' | b'+', .., b'Z'] => Self::Date,
            [b'0'..=b'9' | b'-', ..] if text.iter().all(is_numeric) => Self::Number,
            _ => Self::Other,
        }
    }

    /// The look of a type's text, where that is not Extended JSON.
    fn of_type(tag: u8, flavour: Flavour) -> Self {
        match tag {
            tag::BOOLEAN => Self::Boolean,
            tag::DOCUMENT | tag::ARRAY => Self::Json,
            _ if flavour == Flavour::Canonical => Self::Wrapper,
            tag::OBJECT_ID => Self::Hex,
            tag::INT32 | tag::INT64 | tag::DOUBLE | tag::DECIMAL => Self::Number,
            tag::DATE => Self::Date,
            _ => Self::Wrapper,
        }
    }
}

#[derive(Clone, Default)]
pub struct Marks {
    /// For a string, the other types whose text no real string resembled. It includes string if
    /// real ones looked like ObjectIds. For any other field, the type that its values were.
    types: Vec<u8>,
    pub subtype: u8,
    /// Whether ObjectIds and real strings gave the same kind of text.
    pub is_ambiguous: bool,
}

impl Marks {
    pub fn of(field: &Field) -> Self {
        let entry = |key: &str| field.metadata.as_ref()?.get(key);
        let names = entry(TYPES).and_then(Json::as_array).map_or(&[][..], Vec::as_slice);
        let types = TYPE_NAMES.iter().filter(|(_, name)| names.iter().any(|other| other == name));
        let subtype = entry(SUBTYPE).and_then(|subtype| subtype.as_u64()?.try_into().ok());
        let is_ambiguous = entry(AMBIGUOUS).is_some();
        Self {
            types: types.map(|(tag, _)| *tag).collect(),
            subtype: subtype.unwrap_or(0),
            is_ambiguous,
        }
    }

    pub fn has(&self, tag: u8) -> bool {
        self.types.contains(&tag)
    }

    pub fn is_empty(&self) -> bool {
        self.types.is_empty()
    }

    fn metadata(&self) -> Option<Arc<Metadata>> {
        let names = TYPE_NAMES.iter().filter(|(tag, _)| self.has(*tag)).map(|(_, name)| *name);
        let types = (!self.is_empty()).then(|| (TYPES.to_owned(), names.collect()));
        let subtype = (self.subtype > 0).then(|| (SUBTYPE.to_owned(), self.subtype.into()));
        let doubt = self.is_ambiguous.then(|| (AMBIGUOUS.to_owned(), true.into()));
        let metadata: Metadata = types.into_iter().chain(subtype).chain(doubt).collect();
        (!metadata.is_empty()).then(|| Arc::new(metadata))
    }
}

/// The columns of whole documents of this shape.
pub(super) fn fields(
    columns: &[(String, Layout)],
    shape: &Shape,
    options: &MongoOptions,
) -> Arc<[Field]> {
    let field = |(name, layout): &(String, Layout)| {
        let unseen = Shape::default();
        let member = shape.members.get(name.as_bytes()).unwrap_or(&unseen);
        let (data_type, mut marks) = marked(layout, member, options);
        if name == "_id" && member.has_null {
            marks.types.push(tag::NULL);
        }
        Field { metadata: marks.metadata(), ..Field::new(name, data_type) }
    };
    columns.iter().map(field).collect()
}

#[recursive::recursive]
fn marked(layout: &Layout, shape: &Shape, options: &MongoOptions) -> (DataType, Marks) {
    let of_types = |types: Vec<u8>| Marks { types, ..Marks::default() };
    match layout {
        Layout::Scalar(DataType::String, _) => (DataType::String, of_text(shape, options.flavour)),
        Layout::Scalar(DataType::Timestamp, _)
            if shape.has(tag::TIMESTAMP) && shape.only(&[tag::TIMESTAMP]) =>
        {
            (DataType::Timestamp, of_types(vec![tag::TIMESTAMP]))
        }
        Layout::Scalar(data_type, _) => (data_type.clone(), Marks::default()),
        Layout::Empty => (layout.data_type(), Marks::default()),
        Layout::Binary(subtype) => {
            (DataType::Binary, Marks { subtype: *subtype, ..Marks::default() })
        }
        Layout::Struct { special: Some(tag), .. } if shape.has(*tag) => {
            (layout.data_type(), of_types(vec![*tag]))
        }
        Layout::Struct { members, .. } => {
            let fields = fields(members, shape, options);
            // A real `{symbol: "X"}` must not come back as BSON's symbol.
            let marks =
                of_types(special::tag_of(&fields).map(|_| tag::DOCUMENT).into_iter().collect());
            (DataType::Struct(fields), marks)
        }
        Layout::Array(element, _) => {
            let (element, marks) =
                marked(element, shape.element.as_deref().unwrap_or(&Shape::default()), options);
            (DataType::array(element, true), marks)
        }
        Layout::Map(value, _) => {
            let (value, marks) =
                marked(value, &shape.all_members(options.map_rule.collapse_at), options);
            (DataType::map(DataType::String, value, true), marks)
        }
    }
}

fn of_text(shape: &Shape, flavour: Flavour) -> Marks {
    let was_seen = |look: Look| shape.looks & look as u8 != 0;
    let is_mimicked = |tag: u8| was_seen(Look::of_type(tag, flavour)) || was_seen(Look::Wrapper);
    let is_marked = |tag: &u8| match *tag {
        tag::STRING => was_seen(Look::Hex),
        other => shape.has(other) && !is_mimicked(other),
    };
    Marks {
        types: TYPE_NAMES.iter().map(|(tag, _)| *tag).filter(is_marked).collect(),
        subtype: 0,
        is_ambiguous: shape.has(tag::OBJECT_ID)
            && was_seen(Look::Hex)
            && flavour != Flavour::Canonical,
    }
}
