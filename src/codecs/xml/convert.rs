//! Records as rows of a given type.

use std::sync::Arc;

use super::{Element, Kind, XmlSyntax};
use crate::codecs::records::{Builder, Fault, Malformed, Mode, ValueReader, excerpt, fix_for};
use crate::plan::DataType;

/// Why a record is no row, and the likeliest way to make it one.
struct Misfit {
    /// Innermost first.
    path: Vec<String>,
    problem: String,
    fix: &'static str,
}

fn misfit(problem: String, fix: &'static str) -> Box<Misfit> {
    Box::new(Misfit { path: Vec::new(), problem, fix })
}

type Outcome = Result<(), Box<Misfit>>;

pub struct XmlRows {
    pub rows: Builder,
    converter: Converter,
    malformed: Malformed,
}

struct Converter {
    syntax: XmlSyntax,
    values: Arc<ValueReader>,
    is_lossless: bool,
    /// The names of all the row's columns, which the wildcard does not take even if they are unread.
    columns: Builder,
}

impl XmlRows {
    /// A map's keys are the names of elements.
    pub fn can_read(data_type: &DataType) -> bool {
        !data_type
            .contains(&|it| matches!(it, DataType::Map { key, .. } if **key != DataType::String))
    }

    /// `row` has some of the columns of `whole`.
    pub fn new(
        (row, whole): (&DataType, &DataType),
        syntax: &XmlSyntax,
        values: Arc<ValueReader>,
        malformed: Malformed,
    ) -> Self {
        let (is_lossless, columns) = (malformed.mode == Mode::Lossless, Builder::new(whole));
        let converter = Converter { syntax: syntax.clone(), values, is_lossless, columns };
        Self { rows: Builder::new(row), converter, malformed }
    }

    /// `record` is the text that was parsed.
    pub fn push(&mut self, parsed: Result<Element, String>, record: &str) -> Result<(), Fault> {
        let before = self.rows.rows();
        let misfit = match parsed {
            Ok(element) => match self.converter.members(&mut self.rows, element, true) {
                Ok(()) => return Ok(()),
                Err(misfit) => misfit,
            },
            Err(problem) => misfit(problem, "Repair the file"),
        };
        self.rows.truncate(before);
        self.malformed.tolerate(0, || {
            let Misfit { mut path, problem, fix } = *misfit;
            path.reverse();
            match path.is_empty() {
                true => (format!("'{}' is no XML record: {problem}", excerpt(record)), fix),
                false => (format!("The field `{}` {problem}", path.join(".")), fix),
            }
        })?;
        if self.malformed.mode == Mode::Permissive {
            if let Some(column) = self.rows.position(&self.malformed.column) {
                self.rows.children[column].push_bytes(record.as_bytes());
            }
            self.rows.close();
        }
        Ok(())
    }
}

impl Converter {
    fn position(&self, fields: &Builder, name: &str) -> Option<usize> {
        let in_any_case =
            || fields.position_in_any_case(name).filter(|_| !self.syntax.case_sensitive);
        fields.position(name).or_else(in_any_case)
    }

    /// The parts of an element that may become fields, each with its field's name.
    fn each_part<'t, 'a>(
        &self,
        element: Element<'t, 'a>,
        mut take: impl FnMut(&str, Element<'t, 'a>) -> Outcome,
    ) -> Outcome {
        let mut buffer = String::new();
        for child in element.children() {
            let node = child.node();
            let name = match node.kind {
                Kind::Text if node.text.trim_ascii().is_empty() => continue,
                Kind::Text => &self.syntax.value_tag,
                Kind::Attribute if !self.syntax.reads_attributes => continue,
                Kind::Attribute => self.syntax.attribute(node.name, &mut buffer),
                Kind::Element => self.syntax.name(node.name),
            };
            take(name, child).map_err(|mut misfit| {
                misfit.path.push(name.to_owned());
                misfit
            })?;
        }
        Ok(())
    }

    fn members(&self, out: &mut Builder, element: Element, is_row: bool) -> Outcome {
        let (row, mut number, mut lists) = (out.rows(), 0, Vec::new());
        let wildcard = out.position(&self.syntax.wildcard);
        self.each_part(element, |name, child| {
            number += 1;
            let is_wild = || {
                child.node().kind == Kind::Element
                    && !(is_row && self.position(&self.columns, name).is_some())
            };
            let at = out.position_of_key(number - 1, name).or_else(|| self.position(out, name));
            let Some(at) = at.or(wildcard.filter(|_| is_wild())) else { return Ok(()) };
            let field = &mut out.children[at];
            if matches!(field.data_type, DataType::Array { .. }) {
                lists.push(at);
                return self.value(&mut field.children[0], child);
            } else if field.rows() > row && self.is_lossless {
                return Err(misfit("comes twice in one record".to_owned(), "Make it an array"));
            } else if field.rows() > row {
                field.truncate(row);
            }
            self.value(field, child)
        })?;
        for at in lists {
            if out.children[at].rows() == row {
                out.children[at].close();
            }
        }
        out.close();
        Ok(())
    }

    fn value(&self, out: &mut Builder, element: Element) -> Outcome {
        let is_bare = || element.children().next().is_none();
        match (&out.data_type, element.text()) {
            (DataType::Struct(_), _) if element.node().kind == Kind::Element => {
                return self.members(out, element, false);
            }
            (DataType::Map { .. } | DataType::Array { .. }, Some("")) if is_bare() => {
                out.push_null()
            }
            (DataType::Map { .. }, _) if element.node().kind == Kind::Element => {
                let mut keys = Vec::new();
                self.each_part(element, |name, child| {
                    keys.push(name.to_owned());
                    out.children[0].push_bytes(name.as_bytes());
                    self.value(&mut out.children[1], child)
                })?;
                keys.sort_unstable();
                if let Some([key, _]) = keys.array_windows().find(|[a, b]| a == b) {
                    return Err(misfit(format!("has the key {key} twice"), "Make it a struct"));
                }
                out.close();
            }
            (DataType::Array { .. }, None) => {
                let mut items = element.children().filter(|it| it.node().kind == Kind::Element);
                items.try_for_each(|item| self.value(&mut out.children[0], item))?;
                out.close();
            }
            (DataType::String, None) => return self.scalar(out, &element.node().text),
            (_, Some(text)) => return self.scalar(out, text),
            (other, None) => {
                let problem = format!("holds elements, and so is no {}", other.sql());
                return Err(misfit(problem, "Make it a struct"));
            }
        }
        Ok(())
    }

    fn scalar(&self, out: &mut Builder, text: &str) -> Outcome {
        let is_text = matches!(out.data_type, DataType::String);
        match self.syntax.value(text).filter(|text| is_text || !text.trim_ascii().is_empty()) {
            None => out.push_null(),
            Some(text) => self.values.push(out, text).ok_or_else(|| {
                let problem =
                    format!("has '{}', which is no {}", excerpt(text), out.data_type.sql());
                misfit(problem, fix_for(&out.data_type, text))
            })?,
        }
        Ok(())
    }
}
