//! Rows as XML, laid out as Spark does.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::NullBuffer;

use super::XmlSyntax;
use crate::codecs::records::{excerpt, time_patterns, zone_of};
use crate::error::{Error, Result};
use crate::plan::DataType;
use crate::settings::Options;
use crate::values::arrays::span;
use crate::values::text::{Printer, Style, TimePatterns, printer};
use crate::values::time::Zone;

pub struct XmlStyle {
    syntax: XmlSyntax,
    row_tag: String,
    item_tag: String,
    pub indent: String,
    patterns: TimePatterns,
    zone: Zone,
}

/// A column that is ready to be printed.
struct Column<'a> {
    nulls: Option<NullBuffer>,
    content: Content<'a>,
}

enum Content<'a> {
    Text(Printer<'a>),
    Items(&'a [i32], Box<Column<'a>>),
    Entries(&'a [i32], Printer<'a>, Box<Column<'a>>),
    Members(Vec<(&'a str, Column<'a>)>),
}

/// A field, an item or a map's entry: a name, and a row of a column.
type Part<'p, 'a> = (&'p str, &'p Column<'a>, usize);

impl XmlStyle {
    pub fn new(options: &Options, session: &Zone) -> Result<Self> {
        let zone = zone_of(options, session)?;
        let text = |key, default: &str| options.get(key).unwrap_or(default).to_owned();
        let style = Self {
            syntax: XmlSyntax::new(options, true)?,
            row_tag: text("rowTag", "ROW"),
            item_tag: text("arrayElementName", "item"),
            indent: text("indent", "    "),
            patterns: time_patterns(options, |pattern| pattern.for_printing(&zone))?,
            zone,
        };
        if style.syntax.attribute_prefix.is_empty() || !style.indent.trim_ascii().is_empty() {
            let message =
                "To write XML, the option attributePrefix needs a text, and indent blanks.";
            return Err(Error::argument(message));
        }
        Self::check_name(&style.row_tag).and(Self::check_name(&style.item_tag)).map(|()| style)
    }

    pub fn can_print(data_type: &DataType) -> bool {
        !data_type.contains(&|inner| matches!(inner, DataType::Binary | DataType::CalendarInterval))
    }

    pub fn check_name(name: &str) -> Result<()> {
        let may_start = |c: char| c.is_alphabetic() || matches!(c, '_' | ':');
        let may_follow = |c: char| may_start(c) || c.is_ascii_digit() || matches!(c, '-' | '.');
        match name.starts_with(may_start) && name.chars().all(may_follow) {
            true => Ok(()),
            false => Err(Error::argument(format!("'{}' cannot be a name in XML.", excerpt(name)))),
        }
    }

    /// Appends one row, whose tags are indented `depth` times.
    pub fn printer<'a>(
        &'a self,
        rows: &'a ArrayRef,
        data_type: &'a DataType,
        depth: usize,
    ) -> impl Fn(&mut Vec<u8>, usize) -> Result<()> + 'a {
        let column = self.column(rows, data_type);
        move |out, row| self.element(out, (&self.row_tag, &column, row), depth)
    }

    #[recursive::recursive]
    fn column<'a>(&'a self, array: &'a ArrayRef, data_type: &'a DataType) -> Column<'a> {
        let text =
            |array, data_type| printer(array, data_type, Style::File(&self.patterns), &self.zone);
        let content = match data_type {
            DataType::Array { element, .. } => {
                let lists = array.as_list::<i32>();
                Content::Items(
                    lists.value_offsets(),
                    Box::new(self.column(lists.values(), element)),
                )
            }
            DataType::Map { key, value, .. } => {
                let maps = array.as_map();
                let values = Box::new(self.column(maps.values(), value));
                Content::Entries(maps.value_offsets(), text(maps.keys(), key), values)
            }
            DataType::Struct(fields) => {
                let members = fields.iter().zip(array.as_struct().columns());
                let members =
                    members.map(|(it, array)| (&*it.name, self.column(array, &it.data_type)));
                Content::Members(members.collect())
            }
            _ => Content::Text(text(array, data_type)),
        };
        Column { nulls: array.logical_nulls(), content }
    }

    fn is_null(&self, (_, column, row): Part) -> bool {
        column.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// A null is left out, unless an option gives it a text.
    fn is_absent(&self, part: Part) -> bool {
        self.syntax.null.is_none() && self.is_null(part)
    }

    fn attribute_name<'n>(&self, field: &'n str) -> Option<&'n str> {
        field.strip_prefix(&self.syntax.attribute_prefix).filter(|_| field != self.syntax.value_tag)
    }

    fn each_part(&self, whole: Part, take: &mut dyn FnMut(Part) -> Result<()>) -> Result<()> {
        let (_, column, row) = whole;
        let mut present = |part: Part| if self.is_absent(part) { Ok(()) } else { take(part) };
        match &column.content {
            _ if self.is_null(whole) => present((&self.syntax.value_tag, column, row)),
            Content::Text(_) => present((&self.syntax.value_tag, column, row)),
            Content::Items(offsets, items) => {
                span(offsets, row).try_for_each(|at| present((&self.item_tag, items, at)))
            }
            Content::Entries(offsets, keys, values) => span(offsets, row).try_for_each(|at| {
                let mut key = Vec::new();
                keys(&mut key, at);
                present((&String::from_utf8_lossy(&key), values, at))
            }),
            Content::Members(members) => {
                members.iter().try_for_each(|(name, member)| present((name, member, row)))
            }
        }
    }

    #[recursive::recursive]
    fn element(&self, out: &mut Vec<u8>, whole: Part, depth: usize) -> Result<()> {
        let (name, column, _) = whole;
        Self::check_name(name)?;
        out.push(b'<');
        out.extend_from_slice(name.as_bytes());
        self.each_part(whole, &mut |part| {
            let Some(name) = self.attribute_name(part.0) else { return Ok(()) };
            Self::check_name(name)?;
            out.extend([b" ", name.as_bytes(), b"=\""].into_iter().flatten());
            self.text(out, part, true).map(|()| out.push(b'"'))
        })?;
        out.push(b'>');
        let (content, mut ends_in_element) = (out.len(), false);
        let is_list = matches!(column.content, Content::Items(..));
        self.each_part(whole, &mut |part| {
            let (name, member, row) = part;
            let mut push = |part: Part| {
                ends_in_element = name != self.syntax.value_tag;
                if !ends_in_element {
                    return self.text(out, part, false);
                }
                self.new_line(out, depth + 1);
                self.element(out, part, depth + 1)
            };
            match &member.content {
                _ if self.attribute_name(name).is_some() => Ok(()),
                // A field that is an array is its items, each under the field's name.
                Content::Items(offsets, items) if !is_list && !self.is_null(part) => {
                    let items = span(offsets, row).map(|at| (name, &**items, at));
                    items.filter(|item| !self.is_absent(*item)).try_for_each(push)
                }
                _ => push(part),
            }
        })?;
        if out.len() == content && !matches!(column.content, Content::Text(_)) {
            out.insert(content - 1, b'/');
            return Ok(());
        } else if ends_in_element {
            self.new_line(out, depth);
        }
        out.extend([b"</", name.as_bytes(), b">"].into_iter().flatten());
        Ok(())
    }

    fn new_line(&self, out: &mut Vec<u8>, depth: usize) {
        out.extend((!self.indent.is_empty()).then_some(b'\n'));
        (0..depth).for_each(|_| out.extend_from_slice(self.indent.as_bytes()));
    }

    fn text(&self, out: &mut Vec<u8>, part: Part, is_attribute: bool) -> Result<()> {
        let ((name, column, row), start) = (part, out.len());
        match (&column.content, &self.syntax.null) {
            (_, Some(null)) if self.is_null(part) => out.extend_from_slice(null.as_bytes()),
            (Content::Text(print), _) => print(out, row),
            _ => {
                let message =
                    format!("`{name}` is an attribute or a text in XML, and so cannot be nested.");
                return Err(Error::argument(message));
            }
        }
        if out[start..].iter().any(|byte| matches!(byte, ..b' ' | b'<' | b'>' | b'&' | b'"')) {
            let plain = out.split_off(start);
            push_escaped(out, &plain, is_attribute)?;
        }
        Ok(())
    }
}

fn push_escaped(out: &mut Vec<u8>, text: &[u8], is_attribute: bool) -> Result<()> {
    for byte in text {
        match (*byte, is_attribute) {
            (b'<', _) => out.extend_from_slice(b"&lt;"),
            (b'&', _) => out.extend_from_slice(b"&amp;"),
            (b'>', _) if out.ends_with(b"]]") => out.extend_from_slice(b"&gt;"),
            (b'"', true) => out.extend_from_slice(b"&quot;"),
            (b'\r', _) | (b'\n' | b'\t', true) => out.extend(format!("&#x{byte:x};").bytes()),
            (b'\n' | b'\t' | b' '.., _) => out.push(*byte),
            _ => {
                return Err(Error::DataLoss(format!(
                    "XML cannot hold the control character {byte:#04x}, which is in '{}'.",
                    excerpt(&String::from_utf8_lossy(text)).escape_debug()
                )));
            }
        }
    }
    Ok(())
}
