//! Thrift's structs to and from JSON, by a table of their members. A member that the table lacks
//! keeps its bytes, under a key that has its number.

use ::thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TFieldIdentifier, TInputProtocol, TListIdentifier,
    TMapIdentifier, TOutputProtocol, TType,
};
use ::thrift::{ProtocolErrorKind, Result, new_protocol_error};
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 32;

/// Its number, its key in JSON, and its type.
pub type Member = (i16, &'static str, Kind);

#[derive(Clone, Copy)]
pub enum Kind {
    Flag,
    Short,
    Int,
    Text,
    /// A map of texts to texts.
    Properties,
    List(&'static Kind),
    Struct(&'static [Member]),
}

impl Kind {
    pub fn on_wire(self) -> TType {
        match self {
            Self::Flag => TType::Bool,
            Self::Short => TType::I16,
            Self::Int => TType::I32,
            Self::Text => TType::String,
            Self::Properties => TType::Map,
            Self::List(_) => TType::List,
            Self::Struct(_) => TType::Struct,
        }
    }

    pub fn read(self, from: &mut dyn TInputProtocol) -> Result<Value> {
        Ok(match self {
            Self::Flag => from.read_bool()?.into(),
            Self::Short => from.read_i16()?.into(),
            Self::Int => from.read_i32()?.into(),
            Self::Text => from.read_string()?.into(),
            Self::Properties => {
                let entries = 0..from.read_map_begin()?.size;
                let entry = |_| Ok((from.read_string()?, from.read_string()?.into()));
                Value::Object(entries.map(entry).collect::<Result<_>>()?)
            }
            Self::List(item) => {
                (0..from.read_list_begin()?.size).map(|_| item.read(from)).collect::<Result<_>>()?
            }
            Self::Struct(members) => read_struct(members, from)?,
        })
    }

    pub fn write(self, value: &Value, to: &mut dyn TOutputProtocol) -> Result<()> {
        match self {
            Self::Flag => to.write_bool(value == true),
            Self::Short => to.write_i16(value.as_f64().unwrap_or_default() as i16),
            Self::Int => to.write_i32(value.as_f64().unwrap_or_default() as i32),
            Self::Text => to.write_string(value.as_str().unwrap_or_default()),
            Self::Properties => {
                let entries = Vec::from_iter(value.as_object().into_iter().flatten());
                let size = entries.len() as i32;
                to.write_map_begin(&TMapIdentifier::new(TType::String, TType::String, size))?;
                entries.into_iter().try_for_each(|(key, value)| {
                    to.write_string(key).and_then(|()| Self::Text.write(value, to))
                })
            }
            Self::List(item) => {
                let items = value.as_array().map_or(&[][..], Vec::as_slice);
                to.write_list_begin(&TListIdentifier::new(item.on_wire(), items.len() as i32))?;
                items.iter().try_for_each(|value| item.write(value, to))
            }
            Self::Struct(members) => {
                for (key, value) in value.as_object().into_iter().flatten() {
                    if let Some((id, _, kind)) = members.iter().find(|member| member.1 == key) {
                        to.write_field_begin(&field(*id, kind.on_wire()))?;
                        kind.write(value, to)?;
                    } else if let (true, Some(Ok(kept))) =
                        (key.starts_with('#'), value.as_str().map(hex::decode))
                    {
                        let mut kept = TBinaryInputProtocol::new(&kept[..], true);
                        let start = kept.read_field_begin()?;
                        to.write_field_begin(&start)?;
                        copy(&mut kept, to, start.field_type, 0)?;
                    }
                }
                to.write_field_stop()
            }
        }
    }
}

pub fn read_struct(members: &[Member], from: &mut dyn TInputProtocol) -> Result<Value> {
    let mut object = Map::new();
    while let TFieldIdentifier { id: Some(id), field_type, .. } = from.read_field_begin()?
        && field_type != TType::Stop
    {
        match members.iter().find(|(number, _, kind)| *number == id && kind.on_wire() == field_type)
        {
            Some((_, key, kind)) => object.insert((*key).to_owned(), kind.read(from)?),
            None => object.insert(format!("#{id}"), unknown(from, id, field_type)?),
        };
    }
    Ok(Value::Object(object))
}

fn field(id: i16, field_type: TType) -> TFieldIdentifier {
    TFieldIdentifier { name: None, field_type, id: Some(id) }
}

fn unknown(from: &mut dyn TInputProtocol, id: i16, field_type: TType) -> Result<Value> {
    let mut bytes = Vec::new();
    let mut kept = TBinaryOutputProtocol::new(&mut bytes, true);
    kept.write_field_begin(&field(id, field_type))?;
    copy(from, &mut kept, field_type, 0)?;
    Ok(hex::encode(bytes).into())
}

fn copy(
    from: &mut dyn TInputProtocol,
    to: &mut dyn TOutputProtocol,
    kind: TType,
    depth: usize,
) -> Result<()> {
    let garbled = || Err(new_protocol_error(ProtocolErrorKind::InvalidData, "an unknown type"));
    match kind {
        _ if depth > MAX_DEPTH => garbled(),
        TType::Bool => to.write_bool(from.read_bool()?),
        TType::I08 => to.write_i8(from.read_i8()?),
        TType::I16 => to.write_i16(from.read_i16()?),
        TType::I32 => to.write_i32(from.read_i32()?),
        TType::I64 | TType::Double => to.write_i64(from.read_i64()?),
        TType::String => to.write_bytes(&from.read_bytes()?),
        // A set has the bytes of a list.
        TType::List | TType::Set => {
            let list = from.read_list_begin()?;
            to.write_list_begin(&list)?;
            (0..list.size).try_for_each(|_| copy(from, to, list.element_type, depth + 1))
        }
        TType::Map => {
            let map = from.read_map_begin()?;
            to.write_map_begin(&map)?;
            let mut sides = (0..map.size).flat_map(|_| [map.key_type, map.value_type]).flatten();
            sides.try_for_each(|side| copy(from, to, side, depth + 1))
        }
        TType::Struct => loop {
            let start = from.read_field_begin()?;
            if start.field_type == TType::Stop {
                return to.write_field_stop();
            }
            to.write_field_begin(&start)?;
            copy(from, to, start.field_type, depth + 1)?;
        },
        _ => garbled(),
    }
}
