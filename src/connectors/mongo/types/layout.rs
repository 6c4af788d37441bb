//! A Spark type, with the BSON values that may go into it.

use serde::{Deserialize, Serialize};

use super::numbers::number_type;
use super::{Shape, special};
use crate::connectors::mongo::Generation;
use crate::connectors::mongo::options::MongoOptions;
use crate::connectors::mongo::raw::tag;
use crate::error::{Error, Result};
use crate::plan::{DataType, Field};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// A value that would have given another type is a miss.
    Inferred,
    /// The user's type. Values convert to it where nothing is lost.
    Declared,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Layout {
    Scalar(DataType, Origin),
    /// Inferred, with the one subtype that all its values have.
    Binary(u8),
    /// `special` is the BSON type that the struct stands for, if any.
    Struct {
        members: Vec<(String, Layout)>,
        special: Option<u8>,
        origin: Origin,
    },
    Array(Box<Layout>, Origin),
    Map(Box<Layout>, Origin),
    /// Inferred from documents that were all `{}`. It is a map, since no file has empty structs.
    Empty,
}

/// Java's order, by UTF-16 unit.
pub(super) fn sort_by_name(members: &mut [(String, Layout)]) {
    members.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
}

impl Layout {
    #[recursive::recursive]
    pub fn declared(data_type: &DataType) -> Result<Self> {
        Ok(match data_type {
            DataType::Array { element, .. } => {
                Self::Array(Self::declared(element)?.into(), Origin::Declared)
            }
            DataType::Map { key, value, .. } if **key == DataType::String => {
                Self::Map(Self::declared(value)?.into(), Origin::Declared)
            }
            DataType::Map { .. } => {
                return Err(Error::argument(format!(
                    "A map from MongoDB has string keys, so it cannot be {data_type}."
                )));
            }
            DataType::Struct(fields) => {
                let names = || fields.iter().map(|field| field.name.as_str());
                let special = special::STRUCTS
                    .iter()
                    .find(|(_, members)| names().eq(members.iter().map(|(name, _)| *name)));
                let members = fields
                    .iter()
                    .map(|field| Ok((field.name.clone(), Self::declared(&field.data_type)?)));
                Self::Struct {
                    members: members.collect::<Result<_>>()?,
                    special: special.map(|(tag, _)| *tag),
                    origin: Origin::Declared,
                }
            }
            scalar => Self::Scalar(scalar.clone(), Origin::Declared),
        })
    }

    /// The members of the documents, unless there were too many to remember.
    pub(super) fn columns(shape: &Shape, options: &MongoOptions) -> Option<Vec<(String, Self)>> {
        let member = |(key, member): (&Vec<u8>, &Shape)| {
            Some((String::from_utf8(key.clone()).ok()?, Self::inferred(member, options)))
        };
        shape
            .members
            .iter()
            .map(member)
            .collect::<Option<_>>()
            .filter(|_| shape.any_member.is_none())
    }

    #[recursive::recursive]
    fn inferred(shape: &Shape, options: &MongoOptions) -> Self {
        let scalar = |data_type| Self::Scalar(data_type, Origin::Inferred);
        let is_ten = options.generation == Generation::Ten;
        let dates: &[u8] = if is_ten && !shape.has_increment {
            &[tag::DATE, tag::TIMESTAMP]
        } else {
            &[tag::DATE]
        };
        match shape.binary_subtypes.first() {
            _ if shape.only(&[]) => scalar(DataType::Null),
            _ if shape.only(&[tag::BOOLEAN]) => scalar(DataType::Boolean),
            _ if shape.only(&[tag::INT32, tag::INT64, tag::DOUBLE, tag::DECIMAL]) => {
                scalar(number_type(shape, options.generation))
            }
            _ if shape.only(dates) && !shape.has_far_date => scalar(DataType::Timestamp),
            _ if shape.only(&[tag::DOCUMENT]) => Self::of_documents(shape, options),
            _ if shape.only(&[tag::ARRAY]) => {
                // Elements that were never seen are strings, which hold anything.
                let element = shape
                    .element
                    .as_ref()
                    .map_or(scalar(DataType::String), |element| Self::inferred(element, options));
                Self::Array(element.into(), Origin::Inferred)
            }
            Some(subtype)
                if shape.only(&[tag::BINARY])
                    && shape.binary_subtypes.len() == 1
                    && (is_ten || *subtype == 0) =>
            {
                Self::Binary(*subtype)
            }
            _ => {
                // Connector 10 has no such structs, but would drop a subtype or an increment.
                let mut structs = special::STRUCTS
                    .iter()
                    .filter(|(tag, _)| !is_ten || matches!(*tag, tag::BINARY | tag::TIMESTAMP));
                structs.find(|(tag, _)| shape.only(&[*tag])).map_or(
                    scalar(DataType::String),
                    |(tag, members)| {
                        let members = members.iter().map(|(name, data_type)| {
                            ((*name).to_owned(), Self::Scalar(data_type.clone(), Origin::Declared))
                        });
                        Self::Struct {
                            members: members.collect(),
                            special: Some(*tag),
                            origin: Origin::Inferred,
                        }
                    },
                )
            }
        }
    }

    fn of_documents(shape: &Shape, options: &MongoOptions) -> Self {
        let map = |values: Self| Self::Map(values.into(), Origin::Inferred);
        let all_values =
            || Self::inferred(&shape.all_members(options.map_rule.collapse_at), options);
        // Connector 3 looks for a map only as it merges two documents.
        if shape.has_several_documents && shape.members.len() >= options.map_rule.minimum_keys {
            let values = all_values();
            if !matches!(values, Self::Scalar(DataType::String, _))
                || shape.members.values().all(|member| member.only(&[tag::STRING]))
            {
                return map(values);
            }
        }
        let Some(mut members) = Self::columns(shape, options) else {
            return map(all_values());
        };
        if members.is_empty() {
            return Self::Empty;
        }
        if shape.keys_vary {
            sort_by_name(&mut members);
        }
        Self::Struct { members, special: None, origin: Origin::Inferred }
    }

    /// Gives the field at a dotted path a declared type. A struct's other fields stay inferred.
    #[recursive::recursive]
    pub(super) fn apply_hint(
        members: &mut Vec<(String, Self)>,
        path: &str,
        hint: &DataType,
    ) -> Result<()> {
        path.split('.').try_fold(0, |depth, _| DataType::deeper(depth))?;
        let (name, rest) =
            path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
        let empty =
            || Self::Struct { members: Vec::new(), special: None, origin: Origin::Inferred };
        let position = members.iter().position(|(other, _)| other == name).unwrap_or_else(|| {
            members.push((name.to_owned(), empty()));
            members.len() - 1
        });
        match (&mut members[position].1, rest, hint) {
            (Self::Struct { members, special: None, .. }, Some(rest), _) => {
                Self::apply_hint(members, rest, hint)?
            }
            (Self::Struct { members, special: None, .. }, None, DataType::Struct(fields)) => {
                fields.iter().try_for_each(|field| {
                    Self::apply_hint(members, &field.name, &field.data_type)
                })?;
            }
            (layout, rest, _) => {
                let nest = |inner, name| DataType::struct_of([Field::new(name, inner)]);
                *layout = Self::declared(
                    &rest.into_iter().flat_map(|rest| rest.rsplit('.')).fold(hint.clone(), nest),
                )?;
            }
        }
        Ok(())
    }

    pub fn origin(&self) -> Origin {
        match self {
            Self::Binary(_) | Self::Empty => Origin::Inferred,
            Self::Scalar(_, origin)
            | Self::Struct { origin, .. }
            | Self::Array(_, origin)
            | Self::Map(_, origin) => *origin,
        }
    }

    #[recursive::recursive]
    pub fn data_type(&self) -> DataType {
        match self {
            Self::Scalar(data_type, _) => data_type.clone(),
            Self::Binary(_) => DataType::Binary,
            Self::Struct { members, .. } => DataType::struct_of(
                members.iter().map(|(name, member)| Field::new(name, member.data_type())),
            ),
            Self::Array(element, _) => DataType::array(element.data_type(), true),
            Self::Map(value, _) => DataType::map(DataType::String, value.data_type(), true),
            Self::Empty => DataType::map(DataType::String, DataType::String, true),
        }
    }
}
