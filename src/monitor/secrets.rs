//! Hides secrets in whatever is recorded.
//!
//! No list of names can tell which of a user's settings hold secrets, so a value is shown only
//! where the table of known settings vouches for it. Plans and errors are free text. In them we
//! hide the values that we would not show, and whatever looks like a password.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::settings::{Known, Settings, Treatment};

const HIDDEN: &str = "*********(redacted)";
const SETTING_PATTERN: &str = "spark.redaction.regex";
const TEXT_PATTERNS: [&str; 2] =
    ["spark.redaction.string.regex", "spark.sql.redaction.string.regex"];
/// Spark's own words, further ones, and a URL's login that has no password and so may be a token.
const SECRET_WORDS: &str = r"secret|password|token|access[._-]?key|passwd|pwd|passphrase|credential|\.auth$|[._-]key$|apikey|://[[:alnum:]_.%-]+@";
/// Hiding a shorter value wherever it occurs would give it away, and garble the rest.
const SHORTEST_SECRET: usize = 4;
/// The same for a value that may well be no secret, such as the name of a column.
const SHORTEST_UNKNOWN: usize = 8;
const MOST_SECRETS: usize = 10_000;

/// In each, the first group stays and the second is a secret.
static IN_TEXT: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let in_url = r"(://[^/?#@:[:space:]]*:)([^[:space:]]*)@";
    let in_oracle_url = r"((?i-u:jdbc:oracle:\w+:)[^/@[:space:]]+/)([^[:space:]]+)@";
    let in_header =
        r"((?i-u:\bbearer|authorization['\x22]?[:=] ?['\x22]?\w+) )([[:alnum:]._~+/=-]{8,})";
    let assigned = r#"((?i-u:secret|password|passwd|pwd|(?:\b|_)pass|token|signature|\bsig|(?:access|account|secret|api)[._-]?key)['"]? ?(?:=|['"][:,]) ?)('[^']*'|"[^"]*"|[^&;,'"[:space:]]+)"#;
    let patterns = [in_url, in_oracle_url, in_header, assigned];
    patterns.iter().flat_map(|pattern| Regex::new(pattern)).collect()
});
static SECRET_SETTING: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!("(?i-u){SECRET_WORDS}")).ok());

/// Whether the value is known to be no secret, but for a URL's login and query.
fn is_harmless(key: &str, value: &str) -> bool {
    let value = value.trim();
    let is_flag = ["", "true", "false"].iter().any(|flag| value.eq_ignore_ascii_case(flag));
    is_flag
        || Known::setting(key).is_some_and(|row| match row.treatment {
            Treatment::Secret => false,
            Treatment::Refused => row.accepts(value),
            _ if row.is_label() => value.chars().all(|c| c.is_alphabetic() || "-_".contains(c)),
            // A family may hold a key of the user's own.
            _ if row.is_pattern() => is_quantity(value),
            Treatment::Honoured | Treatment::Harmless => true,
        })
}

/// What follows a URL's `?`, where drivers take tokens under many names.
fn query_of(value: &str) -> Option<&str> {
    let (_, rest) = value.split_once("://")?;
    rest.split_once('?').map(|(_, query)| query)
}

/// Such as `200`, `0.8` or `64mb`.
fn is_quantity(value: &str) -> bool {
    let number = value.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    value.len() - number.len() <= 3 && number.len() <= 10 && number.parse::<f64>().is_ok()
}

/// What a plan or an error may not repeat of a value that is not known to be harmless: the words
/// that look like keys, and the whole unless it is a plain path, by which jobs are told apart.
fn possible_secrets(value: &str) -> impl Iterator<Item = &str> {
    let is_in_path = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "/:=._-".contains(c);
    let is_path =
        (value.starts_with('/') || value.contains("://")) && value.chars().all(is_in_path);
    let looks_like_key = |word: &&str| {
        word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic)
    };
    let words = value.split(|c: char| !c.is_alphanumeric()).filter(looks_like_key);
    words.chain([value]).filter(move |text| !is_path && text.len() >= SHORTEST_UNKNOWN)
}

/// A user's pattern. One that cannot be used matches everything.
struct Pattern(Option<fancy_regex::Regex>);

impl Pattern {
    fn of(settings: &Settings, key: &str) -> Option<Self> {
        settings.get(key).map(|pattern| Self(fancy_regex::Regex::new(pattern).ok()))
    }

    fn is_in(&self, text: &str) -> bool {
        self.0.as_ref().and_then(|pattern| pattern.is_match(text).ok()).unwrap_or(true)
    }

    fn hide(&self, text: &str) -> String {
        let hidden = self.0.as_ref().and_then(|it| it.try_replacen(text, 0, HIDDEN).ok());
        hidden.map_or_else(|| HIDDEN.to_owned(), Cow::into_owned)
    }
}

/// Settings as a terminal or a log may show them.
pub fn hide_secrets(pairs: BTreeMap<String, String>) -> BTreeMap<String, String> {
    let secrets = Secrets::of(&pairs);
    pairs.iter().map(|(key, value)| (key.clone(), secrets.setting(key, value))).collect()
}

/// A value that a script asked for by its key, and so gets unless it looks like a secret.
pub fn hide_if_secret(pairs: &BTreeMap<String, String>, key: &str) -> Option<String> {
    let (secrets, value) = (Secrets::of(pairs), pairs.get(key)?);
    let is_secret = secrets.names_a_secret(key, value);
    Some(if is_secret { HIDDEN.to_owned() } else { secrets.hide_patterns(value.clone()) })
}

#[derive(Default)]
pub struct Secrets {
    of_settings: Option<Pattern>,
    of_text: Vec<Pattern>,
    /// Those that the settings have held, which an error or a plan might repeat.
    known: BTreeSet<String>,
}

impl Secrets {
    /// These need not be settings that a session would accept.
    fn of(pairs: &BTreeMap<String, String>) -> Self {
        let mut secrets = Self::default();
        secrets.learn(&Settings::unchecked(pairs.clone()));
        secrets
    }

    pub fn learn(&mut self, settings: &Settings) {
        self.of_settings = Pattern::of(settings, SETTING_PATTERN);
        self.of_text = TEXT_PATTERNS.iter().filter_map(|key| Pattern::of(settings, key)).collect();
        if self.known.len() > MOST_SECRETS {
            self.known.clear();
        }
        // A value is no secret if a harmless setting, such as the application's name, holds it too.
        let harmless = settings.iter().filter(|(key, value)| is_harmless(key, value));
        let shown: BTreeSet<_> = harmless.map(|(_, value)| value).collect();
        for (key, value) in settings.iter() {
            let is_plain = ["true", "false"].contains(&value) || key.ends_with(".provider");
            if self.matches(key) && !is_plain {
                self.known.insert(value.to_owned());
            }
            let unshown = if shown.contains(value) { query_of(value) } else { Some(value) };
            let unshown = unshown.filter(|_| !is_plain).into_iter();
            self.known.extend(unshown.flat_map(possible_secrets).map(str::to_owned));
            for found in IN_TEXT.iter().flat_map(|pattern| pattern.captures_iter(value)) {
                let decoded = percent_decode_str(&found[2]).decode_utf8_lossy().into_owned();
                self.known.extend([found[2].to_owned(), decoded]);
            }
        }
        self.known.retain(|secret| secret.len() >= SHORTEST_SECRET);
    }

    fn matches(&self, text: &str) -> bool {
        SECRET_SETTING.as_ref().is_none_or(|words| words.is_match(text))
            || self.of_settings.as_ref().is_some_and(|pattern| pattern.is_in(text))
    }

    /// As in Spark, a match in the key or in the value stands for the whole value.
    fn names_a_secret(&self, key: &str, value: &str) -> bool {
        let is_listed = Known::setting(key).is_some_and(|row| row.treatment == Treatment::Secret);
        is_listed || self.matches(key) || self.matches(value)
    }

    pub fn setting(&self, key: &str, value: &str) -> String {
        if self.names_a_secret(key, value) || !is_harmless(key, value) {
            return HIDDEN.to_owned();
        }
        // A password may hold a `?`, so it goes first.
        let shown = self.text(&self.hide_patterns(value.to_owned()), usize::MAX);
        match query_of(&shown).and_then(|query| shown.strip_suffix(query)) {
            Some(address) => format!("{address}{HIDDEN}"),
            None => shown,
        }
    }

    fn hide_patterns(&self, mut text: String) -> String {
        for pattern in IN_TEXT.iter() {
            let hide = |found: &regex::Captures| {
                format!("{}{HIDDEN}{}", &found[1], &found[0][found[1].len() + found[2].len()..])
            };
            text = pattern.replace_all(&text, hide).into_owned();
        }
        self.of_text.iter().fold(text, |text, pattern| pattern.hide(&text))
    }

    /// Past `most` characters, the middle is left out.
    pub fn text(&self, text: &str, most: usize) -> String {
        let mut known: Vec<_> = self.known.iter().filter(|it| text.contains(*it)).collect();
        // A secret comes before any that is part of it.
        known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let text = known.iter().fold(text.to_owned(), |text, secret| text.replace(*secret, HIDDEN));
        let text = self.hide_patterns(text);
        match text.chars().count() {
            length if length <= most => text,
            length => {
                let (start, end) =
                    (text.chars().take(most / 2), text.chars().skip(length - most / 2));
                start.chain(" … ".chars()).chain(end).collect()
            }
        }
    }
}
