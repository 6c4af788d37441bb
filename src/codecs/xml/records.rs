//! Finds the records of a document without parsing them, so that a malformed one spoils no other.

use std::ops::Range;

use memchr::{memchr, memchr3, memmem};

use super::XmlSyntax;

pub enum Found {
    Record(Range<usize>),
    /// No whole record. The text up to here is outside any.
    Nothing(usize),
}

#[derive(Clone)]
pub struct RecordFinder {
    row_tag: String,
    syntax: XmlSyntax,
    /// How many of the elements around the records have started and not ended.
    pub depth: isize,
    /// The first of those, for an error.
    pub root: Option<String>,
}

impl RecordFinder {
    pub fn new(row_tag: &str, syntax: &XmlSyntax) -> Self {
        Self { row_tag: row_tag.to_owned(), syntax: syntax.clone(), depth: 0, root: None }
    }

    /// The first record that starts at `from` or later.
    pub fn next(&mut self, text: &str, mut from: usize) -> Found {
        let bytes = text.as_bytes();
        while let Some(start) = memchr(b'<', &bytes[from..]).map(|at| from + at) {
            let Some(end) = markup_end(bytes, start) else { return Found::Nothing(start) };
            match bytes[start + 1] {
                b'!' | b'?' => {}
                b'/' => self.depth -= 1,
                _ if self.is_row(&text[start + 1..]) => {
                    let found = self.record_end(text, start).map(|end| Found::Record(start..end));
                    return found.unwrap_or(Found::Nothing(start));
                }
                _ => {
                    self.root.get_or_insert_with(|| name_at(&text[start + 1..]).to_owned());
                    self.depth += isize::from(bytes[end - 2] != b'/');
                }
            }
            from = end;
        }
        Found::Nothing(text.len())
    }

    #[inline]
    fn is_row(&self, tag: &str) -> bool {
        let may_be = self.syntax.ignores_namespaces || tag.starts_with(&self.row_tag);
        may_be && [name_at(tag), self.syntax.name(name_at(tag))].contains(&self.row_tag.as_str())
    }

    /// A record may hold elements of its own name.
    fn record_end(&self, text: &str, mut from: usize) -> Option<usize> {
        let (bytes, mut depth) = (text.as_bytes(), 0);
        loop {
            let start = from + memchr(b'<', &bytes[from..])?;
            from = match *bytes.get(start + 1)? {
                b'!' | b'?' => markup_end(bytes, start)?,
                b'/' if self.is_row(&text[start + 2..]) => {
                    depth -= 1;
                    markup_end(bytes, start)?
                }
                _ if self.is_row(&text[start + 1..]) => {
                    let end = markup_end(bytes, start)?;
                    depth += i32::from(bytes[end - 2] != b'/');
                    end
                }
                _ => start + 1,
            };
            if depth == 0 {
                return Some(from);
            }
        }
    }
}

fn name_at(tag: &str) -> &str {
    let is_end = |byte: u8| byte.is_ascii_whitespace() || matches!(byte, b'>' | b'/');
    &tag[..tag.bytes().position(is_end).unwrap_or(tag.len())]
}

/// Where the tag, comment or the like that starts here ends, if the text goes that far.
fn markup_end(bytes: &[u8], start: usize) -> Option<usize> {
    const ENCLOSED: [(&[u8], &[u8]); 3] =
        [(b"<!--", b"-->"), (b"<![CDATA[", b"]]>"), (b"<?", b"?>")];
    let rest = &bytes[start..];
    if let Some((opening, closing)) = ENCLOSED.iter().find(|(opening, _)| rest.starts_with(opening))
    {
        let inside = memmem::find(&rest[opening.len()..], closing)?;
        return Some(start + opening.len() + inside + closing.len());
    }
    let mut at = 1;
    loop {
        let next = at + memchr3(b'>', b'"', b'\'', &rest[at..])?;
        // What a DOCTYPE declares is passed over piece by piece.
        if rest[1] == b'!'
            && let Some(bracket) = memchr(b'[', &rest[at..next])
        {
            return Some(start + at + bracket + 1);
        }
        match rest[next] {
            b'>' => return Some(start + next + 1),
            quote => at = next + 2 + memchr(quote, &rest[next + 1..])?,
        }
    }
}
