//! Hides secrets in whatever is recorded.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::settings::Settings;

const HIDDEN: &str = "*********(redacted)";
const SETTING_PATTERN: &str = "spark.redaction.regex";
const TEXT_PATTERNS: [&str; 2] =
    ["spark.redaction.string.regex", "spark.sql.redaction.string.regex"];
/// Spark's own words, further ones, and a URL's login that has no password and so may be a token.
const SECRET_WORDS: &str = r"secret|password|token|access[._-]?key|passwd|pwd|passphrase|credential|\.auth$|[._-]key$|apikey|://[[:alnum:]_.%-]+@";
/// Hiding a shorter value wherever it occurs would give it away, and garble the rest.
const SHORTEST_SECRET: usize = 4;
const MOST_SECRETS: usize = 1000;

/// In each, the first group stays and the second is a secret.
static IN_TEXT: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let in_url = r"(://[^/?#@:[:space:]]*:)([^[:space:]]*)@";
    let assigned = r#"((?i-u:secret|password|passwd|pwd|token|signature|(?:access|secret|api)[._-]?key)['"]? ?(?:=|['"][:,]) ?)('[^']*'|"[^"]*"|[^&;,'"[:space:]]+)"#;
    [in_url, assigned].iter().flat_map(|pattern| Regex::new(pattern)).collect()
});
static SECRET_SETTING: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!("(?i-u){SECRET_WORDS}")).ok());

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

/// Settings as a terminal may show them.
pub fn hide_secrets(pairs: BTreeMap<String, String>) -> BTreeMap<String, String> {
    // These need not be settings that a session would accept.
    let settings = pairs.iter().fold(Settings::default(), |all, (key, value)| all.with(key, value));
    let mut secrets = Secrets::default();
    secrets.learn(&settings);
    settings.iter().map(|(key, value)| (key.to_owned(), secrets.setting(key, value))).collect()
}

#[derive(Default)]
pub struct Secrets {
    of_settings: Option<Pattern>,
    of_text: Vec<Pattern>,
    /// Those that the settings have held, which an error or a plan might repeat.
    known: BTreeSet<String>,
}

impl Secrets {
    pub fn learn(&mut self, settings: &Settings) {
        self.of_settings = Pattern::of(settings, SETTING_PATTERN);
        self.of_text = TEXT_PATTERNS.iter().filter_map(|key| Pattern::of(settings, key)).collect();
        if self.known.len() > MOST_SECRETS {
            self.known.clear();
        }
        for (key, value) in settings.iter() {
            let is_plain = ["true", "false"].contains(&value) || key.ends_with(".provider");
            if self.matches(key) && !is_plain {
                self.known.insert(value.to_owned());
            }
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

    /// As in Spark, a match in the key or in the value hides the whole value.
    pub fn setting(&self, key: &str, value: &str) -> String {
        match self.matches(key) || self.matches(value) {
            true => HIDDEN.to_owned(),
            false => self.text(value, usize::MAX),
        }
    }

    /// Past `most` characters, the middle is left out.
    pub fn text(&self, text: &str, most: usize) -> String {
        let mut text = text.to_owned();
        // A secret comes before any that it starts with.
        for secret in self.known.iter().rev() {
            text = text.replace(secret, HIDDEN);
        }
        for pattern in IN_TEXT.iter() {
            let hide = |found: &regex::Captures| {
                format!("{}{HIDDEN}{}", &found[1], &found[0][found[1].len() + found[2].len()..])
            };
            text = pattern.replace_all(&text, hide).into_owned();
        }
        let text = self.of_text.iter().fold(text, |text, pattern| pattern.hide(&text));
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
