//! A table's schema with room for rows of another.

use crate::error::{Class, Result};
use crate::functions::Rules;
use crate::plan::{DataType, Field};

/// What becomes of a value whose type is not its column's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaves {
    /// It is an error, but that a byte, a short and an integer meet at the wider.
    Widen,
    /// The column stays as it is, and the value is cast.
    Cast,
}

/// New fields come last, at any depth.
#[recursive::recursive]
pub fn merge_fields(
    own: &[Field],
    given: &[Field],
    leaves: Leaves,
    rules: &Rules,
) -> Result<Vec<Field>> {
    let mut merged = own.to_vec();
    for new in given {
        let Some(old) = merged.iter_mut().find(|old| rules.same_name(&old.name, &new.name)) else {
            merged.push(Field {
                data_type: new.data_type.nullable(),
                nullable: true,
                ..new.clone()
            });
            continue;
        };
        let Some(data_type) = merge_types(&old.data_type, &new.data_type, leaves, rules)? else {
            let message = format!(
                "The table's `{}` is {}, but the rows have {}. Cast them, or replace the table \
                 with the option overwriteSchema.",
                old.name,
                old.data_type.sql(),
                new.data_type.sql()
            );
            return Err(Class::Analysis.error("DELTA_FAILED_TO_MERGE_FIELDS", message));
        };
        old.data_type = data_type;
    }
    Ok(merged)
}

/// `None` if they do not meet.
fn merge_types(
    own: &DataType,
    given: &DataType,
    leaves: Leaves,
    rules: &Rules,
) -> Result<Option<DataType>> {
    use DataType::{Array, Byte, Integer, Map, Null, Short, Struct};
    let merge = |own, given| merge_types(own, given, leaves, rules);
    Ok(match (own, given) {
        (Struct(own), Struct(given)) => {
            Some(Struct(merge_fields(own, given, leaves, rules)?.into()))
        }
        (Array { element, contains_null }, Array { element: given, .. }) => {
            merge(element, given)?.map(|element| DataType::array(element, *contains_null))
        }
        (Map { key, value, contains_null }, Map { key: given_key, value: given_value, .. }) => {
            let both = merge(key, given_key)?.zip(merge(value, given_value)?);
            both.map(|(key, value)| DataType::map(key, value, *contains_null))
        }
        (Null, _) => Some(given.nullable()),
        _ if own == given || *given == Null || leaves == Leaves::Cast => Some(own.clone()),
        (Byte | Short | Integer, Byte | Short | Integer) => {
            Some(std::cmp::max_by_key(own, given, |it| it.bits()).clone())
        }
        _ => None,
    })
}
