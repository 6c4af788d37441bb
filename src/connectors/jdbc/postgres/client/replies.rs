//! What PostgreSQL's messages hold.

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

pub fn refusal(body: &ErrorResponseBody) -> Linked<Refusal> {
    let (mut fields, mut refusal, mut sentences) = (body.fields(), Refusal::default(), Vec::new());
    while let Some(field) = fields.next().map_err(malformed)? {
        let text = String::from_utf8_lossy(field.value_bytes());
        match field.type_() {
            b'C' => refusal.state = text.into_owned(),
            // The message, its detail, and where it arose.
            b'M' | b'D' | b'W' => sentences.push(text.trim_end_matches('.').to_owned()),
            _ => {}
        }
    }
    Ok(Refusal { message: sentences.join(". "), ..refusal })
}
