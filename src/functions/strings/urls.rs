//! URLs, by the rules of `java.net.URI`, and the encoding of HTML forms.

use std::net::Ipv6Addr;

use arrow::array::ArrayRef;
use percent_encoding::percent_decode;

use super::codecs::{HEX_DIGITS, push_hex};
use super::java_regex::{JavaRegex, Matcher};
use crate::error::{Class, Error, Result};
use crate::functions::kernel::rows::{Rows, push_text};
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType;
use crate::values::ansi::ansi_error;

pub const FUNCTIONS: &[Function] = &[
    ("url_encode", 1..=1, |call| of_text(call, |args| Rows::of(args)?.write(push_encoded))),
    ("url_decode", 1..=1, |call| of_text(call, |args| decode(args, true))),
    ("try_url_decode", 1..=1, |call| of_text(call, |args| decode(args, false))),
    ("parse_url", 2..=3, |call| of_text(call, |args| parse(args, args.rules.ansi))),
    ("try_parse_url", 2..=3, |call| of_text(call, |args| parse(args, false))),
];

fn of_text(call: Call, run: Run) -> Result<Typed> {
    call.taking(&[DataType::String])?.partial_kernel(DataType::String, run)
}

fn push_encoded(text: &[u8], out: &mut Vec<u8>) {
    for byte in text {
        match byte {
            b' ' => out.push(b'+'),
            _ if byte.is_ascii_alphanumeric() => out.push(*byte),
            b'.' | b'-' | b'*' | b'_' => out.push(*byte),
            _ => {
                out.push(b'%');
                push_hex(out, &[*byte], HEX_DIGITS);
            }
        }
    }
}

fn has_valid_escapes(text: &str) -> bool {
    text.split('%')
        .skip(1)
        .all(|after| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2)
}

fn decode(args: &Args, strict: bool) -> Result<ArrayRef> {
    Rows::of(args)?.try_write(|text: &str, out| {
        if memchr::memchr2(b'%', b'+', text.as_bytes()).is_none() {
            push_text(out, text);
            return Ok(true);
        }
        let valid = has_valid_escapes(text);
        if strict && !valid {
            let message = format!(
                "'{text}' has a % without two hex digits. Use `try_url_decode` to get NULL instead."
            );
            return Err(Class::IllegalArgument.error("CANNOT_DECODE_URL", message));
        }
        push_text(out, &percent_decode(text.replace('+', " ").as_bytes()).decode_utf8_lossy());
        Ok(valid)
    })
}

fn parse(args: &Args, strict: bool) -> Result<ArrayRef> {
    let has_key = args.types.len() == 3;
    Rows::of(args)?.try_write(|(text, part, key): (&str, &str, Option<&str>), out| {
        if has_key && (key.is_none() || part != "QUERY") {
            return Ok(false);
        }
        let url = match Url::parse(text) {
            Some(url) => url,
            None if strict => {
                let problem = format!("'{text}' is not a valid URL.");
                return Err(ansi_error(
                    Class::IllegalArgument,
                    "INVALID_URL",
                    &problem,
                    "try_parse_url",
                ));
            }
            None => return Ok(false),
        };
        let found = key.map_or_else(|| Ok(url.part(part)), |key| url.parameter(key))?;
        Ok(found.map(|found| push_text(out, found)).is_some())
    })
}

/// The parts of a URL, still escaped.
#[derive(Default)]
struct Url<'a> {
    scheme: Option<&'a str>,
    authority: Option<&'a str>,
    user: Option<&'a str>,
    host: Option<&'a str>,
    /// The path with the query.
    file: Option<&'a str>,
    path: Option<&'a str>,
    query: Option<&'a str>,
    fragment: Option<&'a str>,
}

fn split_at(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

impl<'a> Url<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let illegal = |c: char| {
            matches!(c, '"' | '<' | '>' | '\\' | '^' | '`' | '{' | '|' | '}')
                || c.is_control()
                || c.is_whitespace()
        };
        let (mut rest, fragment) = split_at(text, '#');
        if text.contains(illegal)
            || !has_valid_escapes(text)
            || fragment.is_some_and(|f| f.contains('#'))
        {
            return None;
        }
        let mut url = Self { fragment, ..Self::default() };
        if let Some((scheme, after)) =
            rest.split_once(':').filter(|(scheme, _)| !scheme.contains(['/', '?']))
        {
            let valid = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
                && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
            (url.scheme, rest) = (Some(valid.then_some(scheme)?), after);
            // One such as mailto:a@b has no further parts.
            if !rest.starts_with('/') {
                return (!rest.is_empty()).then_some(url);
            }
        }
        if let Some(after) = rest.strip_prefix("//") {
            let authority;
            (authority, rest) = after.split_at(after.find(['/', '?']).unwrap_or(after.len()));
            url.authority = Some(authority).filter(|authority| !authority.is_empty());
            match server(authority) {
                Some((user, host)) => (url.user, url.host) = (user, Some(host)),
                None if authority.contains(['[', ']']) => return None,
                None if after.is_empty() && fragment.is_none() => return None,
                None => {}
            }
        }
        let (path, query) = split_at(rest, '?');
        (!path.contains(['[', ']'])).then_some(Self {
            file: Some(rest),
            path: Some(path),
            query,
            ..url
        })
    }

    fn part(&self, name: &str) -> Option<&'a str> {
        match name {
            "PROTOCOL" => self.scheme,
            "AUTHORITY" => self.authority,
            "USERINFO" => self.user,
            "HOST" => self.host,
            "FILE" => self.file,
            "PATH" => self.path,
            "QUERY" => self.query,
            "REF" => self.fragment,
            _ => None,
        }
    }

    /// Spark reads the key as a regular expression.
    fn parameter(&self, key: &str) -> Result<Option<&'a str>> {
        let Some(query) = self.query else { return Ok(None) };
        if key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
            return Ok(query.split('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('=')));
        }
        let pattern = format!("(&|^){key}=([^&]*)");
        let mut matcher = Matcher::new(JavaRegex::cached(&pattern, Error::argument)?);
        let mut search = matcher.search(query, true);
        Ok(search.find()?.map(|_| search.group(2)))
    }
}

/// The user and the host, if the authority names a server.
fn server(authority: &str) -> Option<(Option<&str>, &str)> {
    let (user, address) = match authority.split_once('@') {
        Some((user, address)) => (Some(user), address),
        None => (None, authority),
    };
    let end = match address.starts_with('[') {
        true => address.find(']')? + 1,
        false => address.find(':').unwrap_or(address.len()),
    };
    let (host, port) = address.split_at(end);
    let is_port = |port: &str| {
        port.is_empty() || (!port.starts_with(['+', '-']) && port.parse::<i32>().is_ok())
    };
    (is_host(host) && (port.is_empty() || is_port(port.strip_prefix(':')?))).then_some((user, host))
}

fn is_host(host: &str) -> bool {
    if let Some(address) = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        return split_at(address, '%').0.parse::<Ipv6Addr>().is_ok();
    }
    let is_octet = |label: &str| !label.starts_with('+') && label.parse::<u8>().is_ok();
    if host.split('.').count() == 4 && host.split('.').all(is_octet) {
        return true;
    }
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let name = host.strip_suffix('.').unwrap_or(host);
    let starts_with_letter = |label: &str| label.starts_with(|c: char| c.is_ascii_alphabetic());
    name.split('.').all(is_label)
        && name.rsplit_once('.').is_none_or(|(_, last)| starts_with_letter(last))
}
