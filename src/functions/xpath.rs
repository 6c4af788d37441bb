//! XPath 1.0 over XML text. As in Spark, namespaces are not resolved.

use std::sync::LazyLock;

use arrow::array::{ArrayRef, AsArray};
use regex::Regex;
use sxd_document::Package;
use sxd_document::dom::{self, Document};
use sxd_xpath::nodeset::Node;
use sxd_xpath::{Context, Factory, Value, XPath};

use crate::codecs::records::{Builder, excerpt};
use crate::codecs::xml::{Element, Kind, Tree};
use crate::error::{Error, Result};
use crate::functions::kernel::Args;
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType;

/// The library's parser recurses for each bracket and operator.
const MOST_PATH_BYTES: usize = 2000;

pub const FUNCTIONS: &[Function] = &[
    ("xpath", 2..=2, |call| xpath(call, DataType::array(DataType::String, true))),
    ("xpath_boolean", 2..=2, |call| xpath(call, DataType::Boolean)),
    ("xpath_double", 2..=2, |call| xpath(call, DataType::Double)),
    ("xpath_float", 2..=2, |call| xpath(call, DataType::Float)),
    ("xpath_int", 2..=2, |call| xpath(call, DataType::Integer)),
    ("xpath_long", 2..=2, |call| xpath(call, DataType::Long)),
    ("xpath_number", 2..=2, |call| xpath(call, DataType::Double)),
    ("xpath_short", 2..=2, |call| xpath(call, DataType::Short)),
    ("xpath_string", 2..=2, |call| xpath(call, DataType::String)),
];

fn xpath(call: Call, output: DataType) -> Result<Typed> {
    let call = call.taking(&[DataType::String])?;
    call.foldable_text(1)?;
    call.partial_kernel(output, |args| stacker::grow(16 << 20, || evaluate(args)))
}

fn compile(path: &str) -> Result<XPath> {
    static PREFIX: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"\A(?:[^"']|"[^"]*"|'[^']*')*?\w:[\w*]"#).ok());
    if path.len() > MOST_PATH_BYTES {
        return Err(Error::argument(format!("An XPath may have {MOST_PATH_BYTES} bytes at most.")));
    } else if PREFIX.as_ref().is_some_and(|prefix| prefix.is_match(path)) {
        return Err(Error::unsupported("a namespace's prefix in an XPath. Use *[name()='a:b']"));
    }
    let invalid = |why: String| Error::argument(format!("'{path}' is no XPath: {why}."));
    let compiled = Factory::new().build(path).map_err(|error| invalid(error.to_string()))?;
    compiled.ok_or_else(|| invalid("it is empty".to_owned()))
}

fn evaluate(args: &Args) -> Result<ArrayRef> {
    let (texts, path) = (args.array(0)?, args.datum(1)?);
    let path = path.get().0.as_string::<i32>().iter().next().flatten();
    let compiled = path.filter(|path| !path.is_empty()).map(compile).transpose()?;
    let (mut out, mut tree) = (Builder::new(args.output), Tree::default());
    for text in texts.as_string::<i32>() {
        let (Some(compiled), Some(text)) = (&compiled, text.filter(|text| !text.is_empty())) else {
            out.push_null();
            continue;
        };
        let root = tree.parse(text).map_err(|problem| {
            Error::argument(format!("'{}' is no XML document: {problem}.", excerpt(text)))
        })?;
        let package = Package::new();
        let document = package.as_document();
        document.root().append_child(copy(document, root));
        let failed = |why: &dyn std::fmt::Display| {
            Error::argument(format!("The XPath '{}' fails: {why}.", path.unwrap_or_default()))
        };
        let value =
            compiled.evaluate(&Context::new(), document.root()).map_err(|it| failed(&it))?;
        push(&mut out, &value).ok_or_else(|| failed(&"it gives no nodes"))?;
    }
    out.finish()
}

fn copy<'d>(document: Document<'d>, element: Element) -> dom::Element<'d> {
    let made = document.create_element(element.node().name);
    for child in element.children() {
        let node = child.node();
        match node.kind {
            Kind::Attribute if node.name.split(':').next() == Some("xmlns") => {}
            Kind::Attribute => drop(made.set_attribute_value(node.name, &node.text)),
            Kind::Text => made.append_child(document.create_text(&node.text)),
            Kind::Element => made.append_child(copy(document, child)),
        }
    }
    made
}

fn push(out: &mut Builder, value: &Value) -> Option<()> {
    match (&out.data_type, value) {
        (DataType::Boolean, _) => out.push(u8::from(value.boolean())),
        (DataType::Short, _) => out.push(value.number() as i32 as i16),
        (DataType::Integer, _) => out.push(value.number() as i32),
        (DataType::Long, _) => out.push(value.number() as i64),
        (DataType::Float, _) => out.push(value.number() as f32),
        (DataType::Double, _) => out.push(value.number()),
        (DataType::String, _) => out.push_bytes(value.string().as_bytes()),
        (_, Value::Nodeset(nodes)) => {
            for node in nodes.document_order() {
                match node {
                    Node::Root(_) | Node::Element(_) => out.children[0].push_null(),
                    _ => out.children[0].push_bytes(node.string_value().as_bytes()),
                }
            }
            out.close();
        }
        _ => return None,
    }
    Some(())
}
