//! Writing XML files.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StructArray};

use super::row_tag;
use crate::codecs::xml::{Tree, XmlStyle};
use crate::error::{Error, Result};
use crate::formats::text_file::{Lines, TextOutput};
use crate::formats::{Setup, check_distinct, check_types};
use crate::plan::{DataType, Field};

struct XmlLines {
    row: DataType,
    style: XmlStyle,
    header: String,
    footer: String,
}

pub(in crate::formats) fn format(fields: &[Field], setup: &Setup) -> Result<TextOutput> {
    let options = &setup.options;
    row_tag(options)?;
    check_distinct(fields, &setup.rules)?;
    check_types("XML", fields, XmlStyle::can_print)?;
    let encoding = options.get("encoding").or(options.get("charset")).unwrap_or("UTF-8");
    let usual = format!(r#"version="1.0" encoding="{encoding}" standalone="yes""#);
    let declaration = match options.get("declaration").unwrap_or(&usual) {
        "" => String::new(),
        inside => format!("<?xml {inside}?>\n"),
    };
    // It may have attributes.
    let root = options.text("rootTag").unwrap_or("ROWS").trim();
    let name = root.split_whitespace().next().unwrap_or_default();
    XmlStyle::check_name(name)?;
    let (header, footer) = (format!("{declaration}<{root}>\n"), format!("</{name}>\n"));
    Tree::default().parse(&format!("{header}{footer}")).map_err(|problem| {
        Error::argument(format!("The options rootTag and declaration give no XML: {problem}."))
    })?;
    let style = XmlStyle::new(options, &setup.rules.zone)?;
    let lines = XmlLines { row: DataType::Struct(fields.into()), style, header, footer };
    TextOutput::new(lines, fields, "xml", setup)
}

impl Lines for XmlLines {
    fn push_header(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.header.as_bytes());
    }

    fn push_rows(&self, out: &mut Vec<u8>, batch: &RecordBatch) -> Result<()> {
        let rows: ArrayRef = Arc::new(StructArray::from(batch.clone()));
        let print = self.style.printer(&rows, &self.row, 1);
        (0..batch.num_rows()).try_for_each(|row| {
            out.extend_from_slice(self.style.indent.as_bytes());
            print(out, row).map(|()| out.push(b'\n'))
        })
    }

    fn push_footer(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.footer.as_bytes());
    }
}
