//! Java's serialization format, as far as needed for the `StructType` that spark-redis stores.
//! The stream is only parsed into plain values.

use std::rc::Rc;

use crate::plan::{DataType, Field};

pub const MAGIC: &[u8] = b"\xAC\xED\x00\x05";
const FIRST_HANDLE: usize = 0x7E_0000;
const MAX_DEPTH: usize = 200;

/// The bytes that start each kind of item.
mod code {
    pub const NULL: u8 = 0x70;
    pub const REFERENCE: u8 = 0x71;
    pub const CLASS_DESCRIPTION: u8 = 0x72;
    pub const OBJECT: u8 = 0x73;
    pub const STRING: u8 = 0x74;
    pub const ARRAY: u8 = 0x75;
    pub const CLASS: u8 = 0x76;
    pub const BLOCK: u8 = 0x77;
    pub const END_OF_BLOCKS: u8 = 0x78;
    pub const LONG_BLOCK: u8 = 0x7A;
    pub const ENUM: u8 = 0x7E;
}

#[derive(Clone, Default)]
enum Item {
    /// Also an item that refers to itself, or whose content does not matter.
    #[default]
    Nothing,
    Number(usize),
    Text(Rc<str>),
    Array(Rc<[Item]>),
    Class(Rc<Class>),
    Object(Rc<Class>, Rc<[(String, Item)]>),
}

struct Class {
    name: String,
    writes_more: bool,
    /// Each field's type code and name.
    fields: Vec<(u8, String)>,
    parent: Option<Rc<Class>>,
}

struct Parser<'a> {
    rest: &'a [u8],
    handles: Vec<Item>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn number(&mut self, width: usize) -> Option<usize> {
        Some(self.take(width)?.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    }

    /// Java encodes each UTF-16 unit by itself.
    fn text(&mut self) -> Option<String> {
        let length = self.number(2)?;
        let encoded = self.take(length)?.chunk_by(|_, next| next & 0xC0 == 0x80);
        let unit = |bytes: &[u8]| {
            let first = u16::from(bytes[0] & if bytes.len() == 1 { 0x7F } else { 0x1F });
            bytes[1..].iter().fold(first, |unit, byte| unit << 6 | u16::from(byte & 0x3F))
        };
        String::from_utf16(&encoded.map(unit).collect::<Vec<_>>()).ok()
    }

    /// An item gets its handle before the items inside it get theirs.
    fn with_handle(&mut self, read: impl FnOnce(&mut Self) -> Option<Item>) -> Option<Item> {
        let handle = self.handles.len();
        self.handles.push(Item::Nothing);
        self.handles[handle] = read(self)?;
        Some(self.handles[handle].clone())
    }

    fn class(&mut self) -> Option<Rc<Class>> {
        match self.item()? {
            Item::Class(class) => Some(class),
            _ => None,
        }
    }

    fn value(&mut self, type_code: u8) -> Option<Item> {
        let width = match type_code {
            b'B' | b'Z' => 1,
            b'C' | b'S' => 2,
            b'I' | b'F' => 4,
            b'J' | b'D' => 8,
            _ => return self.item(),
        };
        self.number(width).map(Item::Number)
    }

    /// What a class wrote by its own method.
    fn extras(&mut self) -> Option<Vec<Item>> {
        let mut items = Vec::new();
        while *self.rest.first()? != code::END_OF_BLOCKS {
            items.push(self.item()?);
        }
        self.take(1).map(|_| items)
    }

    fn item(&mut self) -> Option<Item> {
        self.depth = Some(self.depth + 1).filter(|depth| *depth < MAX_DEPTH)?;
        let item = match self.take(1)?[0] {
            code::NULL => Some(Item::Nothing),
            code::REFERENCE => {
                let handle = self.number(4)?.checked_sub(FIRST_HANDLE)?;
                self.handles.get(handle).cloned()
            }
            code::STRING => self.with_handle(|this| Some(Item::Text(this.text()?.into()))),
            code::CLASS_DESCRIPTION => self.with_handle(Self::class_description),
            kind @ (code::BLOCK | code::LONG_BLOCK) => {
                let length = self.number(if kind == code::BLOCK { 1 } else { 4 })?;
                self.take(length).map(|_| Item::Nothing)
            }
            kind => {
                let class = self.class()?;
                self.with_handle(|this| match kind {
                    code::OBJECT => this.object(class),
                    code::ARRAY => {
                        let (element, length) = (*class.name.as_bytes().get(1)?, this.number(4)?);
                        (0..length)
                            .map(|_| this.value(element))
                            .collect::<Option<_>>()
                            .map(Item::Array)
                    }
                    code::CLASS => Some(Item::Class(class)),
                    code::ENUM => this.item(),
                    _ => None,
                })
            }
        };
        self.depth -= 1;
        item
    }

    fn class_description(&mut self) -> Option<Item> {
        let (name, _version, flags) = (self.text()?, self.take(8)?, self.number(1)?);
        let mut fields = Vec::new();
        for _ in 0..self.number(2)? {
            let (type_code, name) = (self.take(1)?[0], self.text()?);
            if matches!(type_code, b'L' | b'[') {
                self.item()?;
            }
            fields.push((type_code, name));
        }
        self.extras()?;
        let parent = if let Item::Class(parent) = self.item()? { Some(parent) } else { None };
        Some(Item::Class(Rc::new(Class { name, writes_more: flags & 0b101 != 0, fields, parent })))
    }

    fn object(&mut self, class: Rc<Class>) -> Option<Item> {
        let lineage: Vec<_> =
            std::iter::successors(Some(&class), |class| class.parent.as_ref()).collect();
        let mut members = Vec::new();
        for ancestor in lineage.into_iter().rev() {
            for (type_code, name) in &ancestor.fields {
                members.push((name.clone(), self.value(*type_code)?));
            }
            if ancestor.writes_more {
                self.extras()?;
            }
        }
        Some(Item::Object(class, members.into()))
    }
}

impl Item {
    fn get(&self, name: &str) -> Option<&Self> {
        let Self::Object(_, members) = self else { return None };
        members.iter().find(|(other, _)| other == name).map(|(_, member)| member)
    }

    fn number(&self, name: &str) -> Option<u64> {
        if let Self::Number(number) = self.get(name)? { Some(*number as u64) } else { None }
    }

    /// spark-redis stores other values as text that cannot be parsed, and so they stay text.
    fn data_type(&self) -> Option<DataType> {
        // Scala 2.13 writes a singleton as a reference to its class.
        let (Self::Object(class, _) | Self::Class(class)) = self.get("moduleClass").unwrap_or(self)
        else {
            return None;
        };
        match class.name.rsplit('.').next()?.trim_end_matches('$').strip_suffix("Type") {
            Some("Decimal") => {
                DataType::decimal(self.number("precision")?, self.number("scale")?).ok()
            }
            Some("TimestampNTZ") => Some(DataType::TimestampNtz),
            Some("Binary") | None => Some(DataType::String),
            Some(name) => DataType::named(&name.to_lowercase()).or(Some(DataType::String)),
        }
    }
}

/// `None` if the bytes are no `StructType`.
pub fn struct_fields(bytes: &[u8]) -> Option<Vec<Field>> {
    let schema =
        Parser { rest: bytes.strip_prefix(MAGIC)?, handles: Vec::new(), depth: 0 }.item()?;
    let field = |field: &Item| match field.get("name")? {
        Item::Text(name) => Some(Field::new(&**name, field.get("dataType")?.data_type()?)),
        _ => None,
    };
    match schema.get("fields")? {
        Item::Array(fields) => fields.iter().map(field).collect(),
        _ => None,
    }
}
