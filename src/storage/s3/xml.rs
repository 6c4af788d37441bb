//! The XML of S3's requests and replies.

/// Replies are shallow: a root, its entries, and their fields.
const DEPTH: usize = 2;

#[derive(Default)]
pub struct Element {
    pub name: String,
    text: String,
    children: Vec<Element>,
}

impl Element {
    /// A server that is slow to answer sends white space first, even before the declaration.
    pub fn parse(body: &[u8]) -> Option<Self> {
        let text = std::str::from_utf8(body).ok()?.trim_start();
        Some(Self::of(roxmltree::Document::parse(text).ok()?.root_element(), DEPTH))
    }

    fn of(node: roxmltree::Node, depth: usize) -> Self {
        let children = node.children().filter(|child| depth > 0 && child.is_element());
        Self {
            name: node.tag_name().name().to_owned(),
            text: node.text().unwrap_or_default().to_owned(),
            children: children.map(|child| Self::of(child, depth - 1)).collect(),
        }
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The text of a child, unless it is empty.
    pub fn field(&self, name: &str) -> Option<&str> {
        let child = self.children.iter().find(|child| child.name == name)?;
        Some(child.text.as_str()).filter(|text| !text.is_empty())
    }
}

pub fn field(name: &str, text: &str) -> String {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<{name}>{escaped}</{name}>")
}

pub fn document(root: &str, content: &str) -> String {
    format!(r#"<{root} xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{content}</{root}>"#)
}
