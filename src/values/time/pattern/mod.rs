//! Java's date patterns, such as `yyyy-MM-dd HH:mm`, with the letters that Spark allows.

mod fixed;
mod julian;
mod print;
mod read;
mod zone_names;

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Zone;
use crate::error::{Class, Error, Result};
use fixed::Template;

pub const PARSER_POLICY: &str = "spark.sql.legacy.timeParserPolicy";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ParserPolicy {
    #[default]
    Corrected,
    /// Patterns mean what they did in Spark 2.
    Legacy,
    /// Text that only Spark 2 could read is an error, never a null.
    Exception,
}

impl FromStr for ParserPolicy {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        match name {
            "corrected" => Ok(Self::Corrected),
            "legacy" => Ok(Self::Legacy),
            "exception" => Ok(Self::Exception),
            _ => Err(()),
        }
    }
}

const TIME_LETTERS: &str = "ahKkHmsS";
const ZONE_LETTERS: &str = "VOXxZz";
/// The letters of Java's `SimpleDateFormat`, which Spark 2 used.
const LEGACY_LETTERS: &str = "GyMLdkHmsSEDFwWahKzZYuX";

#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    items: Vec<Item>,
    legacy: bool,
    template: Option<Template>,
}

#[derive(Clone, Debug)]
enum Item {
    Text(char),
    /// A letter, and how often it is repeated.
    Field(char, usize),
    /// `[...]`: left out if the value lacks one of its fields.
    Optional(Vec<Item>),
}

impl Pattern {
    /// With `legacy`, the pattern means what it does to Java's `SimpleDateFormat`.
    pub fn new(text: &str, legacy: bool) -> Result<Self> {
        let invalid = |why: &str| invalid(text, why);
        let (mut items, mut outer) = (Vec::new(), Vec::new());
        let (mut chars, mut quoted) = (text.chars().peekable(), false);
        while let Some(c) = chars.next() {
            match c {
                '\'' if chars.next_if_eq(&'\'').is_some() => items.push(Item::Text('\'')),
                '\'' => quoted = !quoted,
                _ if quoted => items.push(Item::Text(c)),
                _ if c.is_ascii_alphabetic() => {
                    let count = 1 + std::iter::from_fn(|| chars.next_if_eq(&c)).count();
                    if legacy && c == 'X' && count > 3 {
                        return Err(invalid("Spark 2 took at most three X"));
                    }
                    if !if legacy { LEGACY_LETTERS.contains(c) } else { allowed(c, count) } {
                        return Err(bad_field(text, c, count));
                    }
                    items.push(Item::Field(c, count));
                }
                _ if legacy => items.push(Item::Text(c)),
                '[' if outer.len() < 16 => outer.push(std::mem::take(&mut items)),
                ']' => {
                    let before = outer.pop().ok_or_else(|| invalid("a ] has no ["))?;
                    let inner = std::mem::replace(&mut items, before);
                    items.push(Item::Optional(inner));
                }
                '[' | '{' | '}' | '#' => return Err(only_legacy(text, &format!("unquoted {c}"))),
                _ => items.push(Item::Text(c)),
            }
        }
        if quoted {
            return Err(invalid("a quote is not closed"));
        }
        while let Some(before) = outer.pop() {
            let inner = std::mem::replace(&mut items, before);
            items.push(Item::Optional(inner));
        }
        let template = Template::of(&items).filter(|_| !legacy);
        Ok(Self { text: text.to_owned(), items, legacy, template })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The pattern for values that have no zone, and perhaps no time either.
    pub fn without_zone(self, has_time: bool) -> Result<Self> {
        let lacks =
            |letter| ZONE_LETTERS.contains(letter) || (!has_time && TIME_LETTERS.contains(letter));
        match prune(self.items, &lacks) {
            Some(items) => Ok(Self { items, ..self }),
            None => Err(Error::argument(format!(
                "The date pattern '{}' has a time or zone that its values lack.",
                self.text
            ))),
        }
    }

    /// Refuses the fields that can only be printed.
    pub fn for_reading(self) -> Result<Self> {
        let unreadable = if self.legacy { "YwWFu" } else { "EFQq" };
        match find_field(&self.items, &|letter, _| unreadable.contains(letter)) {
            None => Ok(self),
            Some((letter, _)) if self.legacy => {
                Err(Error::unsupported(format!("parsing with the week-based field {letter}")))
            }
            Some((letter, count)) => Err(bad_field(&self.text, letter, count)),
        }
    }

    /// Refuses to print the name of a zone that we have no name for.
    pub fn for_printing(self, zone: &Zone) -> Result<Self> {
        let unnamed = |letter, count| letter == 'z' && !zone_names::has_name(zone, count >= 4);
        match find_field(&self.items, &unnamed) {
            None => Ok(self),
            Some(_) => Err(Error::unsupported(format!(
                "the name (z) of the time zone {}; use XXX or VV",
                zone.id()
            ))),
        }
    }

    /// Refuses text that does not match, where a null in its place would hide a value.
    pub fn check_unread(&self, text: &str, zone: &Zone, policy: ParserPolicy) -> Result<()> {
        let is_zone_name = |word: &&str| {
            (3..=5).contains(&word.len())
                && self.read(&text.replace(word, "UTC"), Some(zone)).is_some()
        };
        if find_field(&self.items, &|letter, _| letter == 'z').is_some()
            && let Some(name) = text.split(|c: char| !c.is_ascii_uppercase()).find(is_zone_name)
        {
            return Err(Error::unsupported(format!(
                "the time zone name {name} in '{text}'; replace it with an offset or a region"
            )));
        }
        let legacy = || Self::new(&self.text, true).and_then(Self::for_reading).ok();
        if policy == ParserPolicy::Exception
            && legacy().is_some_and(|legacy| legacy.read(text, Some(zone)).is_some())
        {
            return Err(Class::Upgrade.error(
                "INCONSISTENT_BEHAVIOR_CROSS_VERSION.PARSE_DATETIME_BY_NEW_PARSER",
                format!(
                    "Only Spark 2 read '{text}' as '{}'. Set {PARSER_POLICY} to LEGACY to read it, or to CORRECTED to take it as invalid.",
                    self.text
                ),
            ));
        }
        Ok(())
    }

    /// Refuses the fields that a time of day lacks.
    pub fn only_time(self) -> Result<Self> {
        match find_field(&self.items, &|letter, _| !TIME_LETTERS.contains(letter)) {
            None => Ok(self),
            Some(_) => Err(invalid(&self.text, "a time of day has no date and no zone")),
        }
    }

    /// Microseconds since midnight.
    pub fn read_time(&self, text: &str) -> Option<i64> {
        self.read(text, None).map(|micros| micros.rem_euclid(super::MICROS_PER_DAY))
    }

    /// Whether any field prints as a word, which depends on the language.
    pub fn has_words(&self) -> bool {
        find_field(&self.items, &is_word).is_some()
    }
}

fn is_word(letter: char, count: usize) -> bool {
    matches!((letter, count), ('E' | 'a' | 'G' | 'z', _) | ('M' | 'L' | 'Q' | 'q', 3..))
}

fn find_field(items: &[Item], test: &impl Fn(char, usize) -> bool) -> Option<(char, usize)> {
    items.iter().find_map(|item| match *item {
        Item::Optional(ref inner) => find_field(inner, test),
        Item::Field(letter, count) if test(letter, count) => Some((letter, count)),
        _ => None,
    })
}

fn allowed(letter: char, count: usize) -> bool {
    match letter {
        'a' | 'F' => count == 1,
        'd' | 'h' | 'K' | 'k' | 'H' | 'm' | 's' => count <= 2,
        'D' => count <= 3,
        'G' | 'M' | 'L' | 'Q' | 'q' | 'E' | 'z' => count <= 4,
        'X' | 'x' | 'Z' => count <= 5,
        'y' => count <= 6,
        'S' => count <= 9,
        'V' => count == 2,
        'O' => count == 1 || count == 4,
        _ => false,
    }
}

fn bad_field(pattern: &str, letter: char, count: usize) -> Error {
    let field = letter.to_string().repeat(count);
    let condition = match letter {
        _ if LEGACY_LETTERS.contains(letter) => return only_legacy(pattern, &field),
        'e' | 'c' => "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_WEEK_BASED_PATTERN",
        'A' | 'B' | 'n' | 'N' | 'p' | 'Q' | 'q' => "INVALID_DATETIME_PATTERN.ILLEGAL_CHARACTER",
        _ => return invalid(pattern, &format!("Spark has no field {field}")),
    };
    Class::IllegalArgument
        .error(condition, format!("The date pattern '{pattern}' cannot have {field} here."))
}

fn invalid(pattern: &str, why: &str) -> Error {
    Class::Runtime.error(
        "INVALID_DATETIME_PATTERN.WITH_SUGGESTION",
        format!("The date pattern '{pattern}' is invalid: {why}."),
    )
}

fn only_legacy(pattern: &str, part: &str) -> Error {
    Class::Upgrade.error(
        "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION",
        format!("Only Spark 2 took the {part} in the date pattern '{pattern}'. Change it, or set {PARSER_POLICY} to LEGACY."),
    )
}

fn prune(items: Vec<Item>, lacks: &impl Fn(char) -> bool) -> Option<Vec<Item>> {
    let keep = |item| match item {
        Item::Field(letter, _) if lacks(letter) => None,
        Item::Optional(inner) => Some(Item::Optional(prune(inner, lacks).unwrap_or_default())),
        other => Some(other),
    };
    items.into_iter().map(keep).collect()
}
