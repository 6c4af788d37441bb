//! The text of a value in `to_csv`, which has a notation of its own for nested ones.

use arrow::array::{Array, ArrayRef, AsArray};

use crate::codecs::records::{time_patterns, zone_of};
use crate::error::Result;
use crate::plan::DataType;
use crate::settings::Options;
use crate::values::text::{Printer, Style, TimePatterns, printer};
use crate::values::time::Zone;

pub struct CellStyle {
    patterns: TimePatterns,
    zone: Zone,
    /// What a null inside a nested value prints as, with the blank before it.
    null: String,
}

impl CellStyle {
    pub fn new(options: &Options, session: &Zone) -> Result<Self> {
        let zone = zone_of(options, session)?;
        Ok(Self {
            patterns: time_patterns(options, |pattern| pattern.for_printing(&zone))?,
            null: options.get("nullValue").map_or(String::new(), |null| format!(" {null}")),
            zone,
        })
    }

    #[recursive::recursive]
    pub fn printer<'a>(&'a self, array: &'a ArrayRef, data_type: &'a DataType) -> Printer<'a> {
        let span = |offsets: &[i32], row: usize| offsets[row] as usize..offsets[row + 1] as usize;
        match data_type {
            DataType::Array { element, .. } => {
                let lists = array.as_list::<i32>();
                let element = self.member(lists.values(), element);
                Box::new(move |out, row| {
                    out.push(b'[');
                    for (index, item) in span(lists.offsets(), row).enumerate() {
                        element(out, item, if index == 0 { "" } else { "," });
                    }
                    out.push(b']');
                })
            }
            DataType::Map { key, value, .. } => {
                let maps = array.as_map();
                let (key, value) =
                    (self.member(maps.keys(), key), self.member(maps.values(), value));
                Box::new(move |out, row| {
                    out.push(b'{');
                    for (index, entry) in span(maps.offsets(), row).enumerate() {
                        key(out, entry, if index == 0 { "" } else { "," });
                        value(out, entry, " ->");
                    }
                    out.push(b'}');
                })
            }
            DataType::Struct(fields) => {
                let columns = array.as_struct().columns().iter().zip(fields.iter());
                let members: Vec<_> =
                    columns.map(|(column, field)| self.member(column, &field.data_type)).collect();
                Box::new(move |out, row| {
                    out.push(b'{');
                    for (index, print) in members.iter().enumerate() {
                        print(out, row, if index == 0 { "" } else { "," });
                    }
                    out.push(b'}');
                })
            }
            _ => printer(array, data_type, Style::File(&self.patterns), &self.zone),
        }
    }

    /// Prints a value after the mark that parts it from the one before.
    fn member<'a>(
        &'a self,
        array: &'a ArrayRef,
        data_type: &'a DataType,
    ) -> impl Fn(&mut Vec<u8>, usize, &str) + 'a {
        let (nulls, print) = (array.logical_nulls(), self.printer(array, data_type));
        move |out, row, mark| {
            out.extend_from_slice(mark.as_bytes());
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                return out.extend_from_slice(self.null.as_bytes());
            }
            out.extend((!mark.is_empty()).then_some(b' '));
            print(out, row);
        }
    }
}
