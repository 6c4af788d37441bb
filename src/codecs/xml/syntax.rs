//! The options that say which parts of XML become which fields.

use crate::error::{Error, Result};
use crate::settings::{Known, Options};

#[derive(Clone)]
pub struct XmlSyntax {
    pub attribute_prefix: String,
    /// The field for the text of an element that has attributes or elements too.
    pub value_tag: String,
    /// The field for the elements that have none of their own.
    pub wildcard: String,
    pub null: Option<String>,
    pub reads_attributes: bool,
    pub ignores_namespaces: bool,
    pub trims: bool,
    pub case_sensitive: bool,
}

impl XmlSyntax {
    pub fn new(options: &Options, case_sensitive: bool) -> Result<Self> {
        Known::Xml.check(options.iter())?;
        let text = |key, default: &str| options.get(key).unwrap_or(default).to_owned();
        let (attribute_prefix, value_tag) =
            (text("attributePrefix", "_"), text("valueTag", "_VALUE"));
        if value_tag.is_empty() || value_tag == attribute_prefix {
            let message = "The option valueTag cannot be empty, or the same as attributePrefix.";
            return Err(Error::argument(message));
        }
        Ok(Self {
            attribute_prefix,
            value_tag,
            wildcard: text("wildcardColName", "xs_any"),
            null: options.get("nullValue").map(str::to_owned),
            reads_attributes: !options.flag("excludeAttribute", false)?,
            ignores_namespaces: options.flag("ignoreNamespace", false)?,
            trims: options.flag("ignoreSurroundingSpaces", true)?,
            case_sensitive,
        })
    }

    pub fn name<'a>(&self, qualified: &'a str) -> &'a str {
        match self.ignores_namespaces {
            true => qualified.rsplit(':').next().unwrap_or(qualified),
            false => qualified,
        }
    }

    /// An attribute's field, which is put together in `buffer`.
    pub fn attribute<'a>(&self, qualified: &str, buffer: &'a mut String) -> &'a str {
        buffer.clone_from(&self.attribute_prefix);
        buffer.push_str(self.name(qualified));
        buffer
    }

    /// `None` for a null.
    pub fn value<'a>(&self, text: &'a str) -> Option<&'a str> {
        let text = if self.trims { text.trim_ascii() } else { text };
        (self.null.as_deref() != Some(text)).then_some(text)
    }
}
