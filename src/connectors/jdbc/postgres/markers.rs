//! Question marks in SQL that was written for pgjdbc, where `?` is a parameter and `??` stands for
//! the mark itself, as in jsonb's operators.

pub fn translate(text: &str, has_markers: bool) -> String {
    let (mut native, mut rest, mut markers) = (String::with_capacity(text.len()), text, 0);
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        match token {
            "??" => native.push('?'),
            "?" if has_markers => {
                markers += 1;
                native += &format!("${markers}");
            }
            _ => native += token,
        }
        rest = after;
    }
    native
}

/// Of a quoted text, a comment, a word, or else a character. One that never closes takes the rest.
pub fn token_length(text: &str) -> usize {
    let through = |from: usize, end: &str| Some(from + text[from..].find(end)? + end.len());
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || !c.is_ascii();
    let length = match text.as_bytes() {
        [b'?', b'?', ..] => Some(2),
        [b'\'', ..] => through(1, "'"),
        [b'"', ..] => through(1, "\""),
        [b'e' | b'E', b'\'', ..] => escaped_text_length(text.as_bytes()),
        [b'-', b'-', ..] => through(2, "\n"),
        [b'/', b'*', ..] => comment_length(text.as_bytes()),
        [b'$', ..] => match text[1..].split_once('$') {
            Some((tag, _)) if tag.chars().all(is_in_word) => {
                through(tag.len() + 2, &text[..tag.len() + 2])
            }
            _ => Some(1),
        },
        _ => text.find(|c| !is_in_word(c) && c != '$').map(|end| end.max(1)),
    };
    length.unwrap_or(text.len())
}

/// Of `E'...'`, in which a backslash escapes.
fn escaped_text_length(text: &[u8]) -> Option<usize> {
    let mut at = 2;
    loop {
        at += match text.get(at..)? {
            [b'\\', ..] | [b'\'', b'\'', ..] => 2,
            [b'\'', ..] => return Some(at + 1),
            _ => 1,
        };
    }
}

/// Comments nest.
fn comment_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        (at, depth) = match text.get(at..)? {
            [b'/', b'*', ..] => (at + 2, depth + 1),
            [b'*', b'/', ..] => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}
