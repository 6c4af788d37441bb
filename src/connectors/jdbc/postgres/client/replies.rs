//! What PostgreSQL's messages hold.

use std::collections::BTreeMap;

use fallible_iterator::FallibleIterator;
use postgres_protocol::message::backend::{
    CommandCompleteBody, DATA_ROW_TAG, ErrorResponseBody, RowDescriptionBody,
};

use crate::connectors::jdbc::cells::CellsBuilder;
use crate::connectors::jdbc::link::{Heading, Linked, Refusal, Summary};
use crate::connectors::jdbc::socket::malformed;

/// A tag, and a length that counts itself.
pub const HEADER_BYTES: usize = 5;
/// The server allocates no more than this at once.
const MOST_BYTES: usize = 1 << 30;

/// The length of the whole message that starts here.
pub fn length(input: &[u8]) -> Linked<usize> {
    let length = match *input {
        [_, a, b, c, d, ..] => u32::from_be_bytes([a, b, c, d]) as usize + 1,
        _ => 0,
    };
    match length {
        HEADER_BYTES..=MOST_BYTES => Ok(length),
        _ => Err(malformed("an impossible length")),
    }
}

/// Adds the rows that lie whole at the start of `input`, and gives the bytes that they took.
pub fn push_whole_rows(input: &[u8], cells: &mut CellsBuilder) -> Linked<usize> {
    let mut rest = input;
    while !cells.is_full()
        && let [DATA_ROW_TAG, a, b, c, d, ..] = *rest
        && let Some((message, after)) =
            rest.split_at_checked(u32::from_be_bytes([a, b, c, d]) as usize + 1)
        && let Some(values) = message.get(HEADER_BYTES + size_of::<u16>()..)
    {
        push_row(values, cells)?;
        rest = after;
    }
    Ok(input.len() - rest.len())
}

#[inline]
pub fn push_row(mut values: &[u8], cells: &mut CellsBuilder) -> Linked<()> {
    let pushed = cells.push_row(|_| {
        let (length, rest) = values.split_first_chunk::<4>().ok_or(())?;
        let length = usize::try_from(i32::from_be_bytes(*length)).ok();
        let (cell, rest) = rest.split_at_checked(length.unwrap_or(0)).ok_or(())?;
        values = rest;
        Ok::<_, ()>(length.map(|_| cell))
    });
    match pushed {
        Ok(()) if values.is_empty() => Ok(()),
        _ => Err(malformed("a row that does not fit its columns")),
    }
}

pub fn headings(body: &RowDescriptionBody) -> Linked<Vec<Heading>> {
    let (mut fields, mut headings) = (body.fields(), Vec::new());
    while let Some(field) = fields.next().map_err(malformed)? {
        headings.push(Heading {
            name: field.name().to_owned(),
            type_id: field.type_oid(),
            size: field.type_modifier().into(),
            origin_ids: (field.table_oid(), field.column_id()),
            ..Heading::default()
        });
    }
    Ok(headings)
}

/// A tag such as `INSERT 0 5` ends with the number of rows, if it has one.
pub fn summary(body: &CommandCompleteBody) -> Linked<Summary> {
    let last_word = body.tag().map_err(malformed)?.rsplit(' ').next();
    Ok(Summary { rows: last_word.and_then(|word| word.parse().ok()).unwrap_or(0), insert_id: 0 })
}

/// The detail and the context may quote a row.
pub fn refusal(body: &ErrorResponseBody, shows_detail: bool) -> Linked<Refusal> {
    let (mut fields, mut texts) = (body.fields(), BTreeMap::new());
    while let Some(field) = fields.next().map_err(malformed)? {
        if shows_detail || b"SCM".contains(&field.type_()) {
            texts.insert(field.type_(), String::from_utf8_lossy(field.value_bytes()).into_owned());
        }
    }
    let text = |code: u8| texts.get(&code).map(String::as_str);
    let [severity, state, message] = [b'S', b'C', b'M'].map(|code| text(code).unwrap_or_default());
    let mut verbatim = format!("{severity}: {message}");
    for (code, label) in [(b'D', "Detail"), (b'H', "Hint"), (b'P', "Position"), (b'W', "Where")] {
        verbatim.extend(text(code).map(|text| format!("\n  {label}: {text}")));
    }
    let sentences = [Some(message), text(b'D'), text(b'W')].into_iter().flatten();
    let sentences: Vec<&str> = sentences.map(|text| text.trim_end_matches('.')).collect();
    Ok(Refusal { state: state.to_owned(), number: None, message: sentences.join(". "), verbatim })
}
