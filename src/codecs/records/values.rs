//! Single values from their text in CSV and JSON.

use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};

use super::Builder;
use crate::error::{Error, Result};
use crate::plan::DataType;
use crate::settings::Options;
use crate::values::bytes::are_equal;
use crate::values::cast::{Converter, Mode, parse_float, to_longs};
use crate::values::decimal::Exact;
use crate::values::text::TimePatterns;
use crate::values::time::{
    MICROS_PER_DAY, ParserPolicy, Pattern, Zone, cut_time, parse_date, parse_time, parse_timestamp,
};

pub const ISO_DATE: &str = "yyyy-MM-dd";
const FALLBACK: &str = "enableDateTimeParsingFallback";
const POINT_LANGUAGES: [&str; 4] = ["en", "ja", "ko", "zh"];
/// These also group thousands with a point.
const COMMA_LOCALES: [&str; 16] = [
    "da", "da-DK", "de", "de-DE", "es", "es-ES", "id", "id-ID", "it", "it-IT", "nl", "nl-NL", "pt",
    "pt-BR", "tr", "tr-TR",
];

pub fn zone_of(options: &Options, session: &Zone) -> Result<Zone> {
    options.get("timeZone").map_or_else(|| Ok(session.clone()), Zone::parse)
}

fn parser_policy(options: &Options) -> ParserPolicy {
    let policy = options.text("timeParserPolicy").and_then(|name| name.to_lowercase().parse().ok());
    policy.unwrap_or_default()
}

fn is_legacy(options: &Options) -> bool {
    parser_policy(options) == ParserPolicy::Legacy
}

/// The options that give patterns, each of which must pass `check`.
pub fn time_patterns(
    options: &Options,
    check: impl Fn(Pattern) -> Result<Pattern>,
) -> Result<TimePatterns> {
    let foreign = options.text("locale").filter(|locale| !matches!(*locale, "en" | "en-US"));
    let pattern = |key| {
        let parse = |text| match (check(Pattern::new(text, is_legacy(options))?)?, foreign) {
            (pattern, Some(locale)) if pattern.has_words() => {
                Err(Error::unsupported(format!("names of months and days in the locale {locale}")))
            }
            (pattern, _) => Ok(pattern),
        };
        options.get(key).map(parse).transpose()
    };
    Ok(TimePatterns {
        date: pattern("dateFormat")?.map(|pattern| pattern.without_zone(false)).transpose()?,
        time: pattern("timeFormat")?.map(Pattern::only_time).transpose()?,
        timestamp: pattern("timestampFormat")?,
        timestamp_ntz: pattern("timestampNTZFormat")?
            .map(|pattern| pattern.without_zone(true))
            .transpose()?,
    })
}

pub struct ValueReader {
    pub patterns: TimePatterns,
    zone: Zone,
    policy: ParserPolicy,
    /// Whether text that does not match a pattern is tried as ISO text.
    falls_back: bool,
    /// The words for NaN and the two infinities.
    words: [(String, f64); 3],
    locale: String,
    /// What precedes a decimal's fraction, and what parts its thousands.
    marks: Option<(char, char)>,
    /// Whether text is refused that Spark would read as another value.
    is_exact: bool,
}

impl ValueReader {
    pub fn new(options: &Options, session: &Zone) -> Result<Self> {
        let word = |key, default: &str, value| (options.get(key).unwrap_or(default).into(), value);
        let locale = options.text("locale").unwrap_or("en-US");
        let marks = match locale.split('-').next().unwrap_or_default() {
            language if POINT_LANGUAGES.contains(&language) => Some(('.', ',')),
            _ => COMMA_LOCALES.contains(&locale).then_some((',', '.')),
        };
        let mut patterns = time_patterns(options, Pattern::for_reading)?;
        // With the fallback switched off, even the default pattern of dates must match.
        if patterns.date.is_none() && !options.flag(FALLBACK, true)? {
            patterns.date = Some(Pattern::new(ISO_DATE, false)?);
        }
        Ok(Self {
            patterns,
            zone: zone_of(options, session)?,
            policy: parser_policy(options),
            falls_back: options.flag(FALLBACK, is_legacy(options))?,
            words: [
                word("nanValue", "NaN", f64::NAN),
                word("positiveInf", "Inf", f64::INFINITY),
                word("negativeInf", "-Inf", f64::NEG_INFINITY),
            ],
            locale: locale.to_owned(),
            marks,
            is_exact: false,
        })
    }

    /// With no mode, text is only read if its value is kept.
    pub fn under(self, mode: super::Mode) -> Self {
        Self { is_exact: mode == super::Mode::Lossless, ..self }
    }

    /// Whether the locale reads `1.500` as fifteen hundred.
    pub fn groups_with_points(&self) -> bool {
        matches!(self.marks, Some((_, '.')))
    }

    pub fn is_number_word(&self, text: &str) -> bool {
        self.words.iter().any(|(word, _)| word == text)
    }

    /// Refuses a type whose text cannot be read.
    pub fn check(&self, data_type: &DataType) -> Result<()> {
        if self.marks.is_none()
            && data_type.contains(&|inner| matches!(inner, DataType::Decimal(..)))
        {
            return Err(Error::unsupported(format!("decimals in the locale {}", self.locale)));
        }
        if data_type.contains(&|inner| *inner == DataType::CalendarInterval) {
            return Err(Error::unsupported("reading calendar intervals from CSV or JSON"));
        }
        Ok(())
    }

    /// Pushes nothing if the text is no value of the column's type.
    #[inline]
    pub fn push(&self, column: &mut Builder, text: &str) -> Option<()> {
        match column.data_type {
            DataType::Binary if let Some(bytes) = self.listed_bytes(text) => {
                column.push_bytes(&bytes)
            }
            DataType::String | DataType::Binary => column.push_bytes(text.as_bytes()),
            DataType::Boolean => column.push(u8::from(boolean(text)?)),
            DataType::Byte => column.push(text.parse::<i8>().ok()?),
            DataType::Short => column.push(text.parse::<i16>().ok()?),
            DataType::Integer => column.push(text.parse::<i32>().ok()?),
            DataType::Long => column.push(text.parse::<i64>().ok()?),
            DataType::Float => column.push(self.kept_float(text, |special| special as f32)?),
            DataType::Double => column.push(self.kept_float(text, |special| special)?),
            DataType::Decimal(precision, scale) => {
                column.push(self.decimal(text)?.rounded(precision, scale)?)
            }
            DataType::Date => column.push(self.date(text)?),
            DataType::Time(digits) => column.push(self.time(text, digits)?),
            DataType::Timestamp => column.push(self.timestamp(text)?),
            DataType::TimestampNtz => column.push(self.local_timestamp(text)?),
            DataType::DayTime(..) => column.push(self.interval(text, &column.data_type)?),
            DataType::YearMonth(..) => column.push(self.interval(text, &column.data_type)? as i32),
            _ => return None,
        }
        Some(())
    }

    /// Refuses text that [`Self::push`] did not take, where no mode makes it a null.
    pub fn check_unread(&self, data_type: &DataType, text: &str) -> Result<()> {
        let pattern = match data_type {
            DataType::Date => self.patterns.date.as_ref(),
            DataType::Timestamp => self.patterns.timestamp.as_ref(),
            DataType::TimestampNtz => self.patterns.timestamp_ntz.as_ref(),
            _ => None,
        };
        pattern.map_or(Ok(()), |pattern| pattern.check_unread(text, &self.zone, self.policy))
    }

    /// The bytes that a CSV writer has printed as `[41 42]`. Spark reads that back as 7 bytes.
    fn listed_bytes(&self, text: &str) -> Option<Vec<u8>> {
        let list = text.strip_prefix('[')?.strip_suffix(']').filter(|_| self.is_exact)?;
        let byte =
            |digits: &str| <[u8; 1] as hex::FromHex>::from_hex(digits).ok().map(|[byte]| byte);
        list.split_terminator(' ').map(byte).collect()
    }

    /// In microseconds or in months.
    fn interval(&self, text: &str, to: &DataType) -> Option<i64> {
        let texts: ArrayRef = Arc::new(StringArray::from(vec![text]));
        let converter = Converter { mode: Mode::Try, zone: &self.zone };
        to_longs(&converter.convert(&texts, &DataType::String, to).ok()?).ok()?.iter().next()?
    }

    #[inline]
    pub fn float<F: FromStr>(&self, text: &str, narrow: fn(f64) -> F) -> Option<F> {
        if let Some((_, special)) =
            self.words.iter().find(|(word, _)| are_equal(word.as_bytes(), text.as_bytes()))
        {
            return Some(narrow(*special));
        }
        if let [b'0'..=b'9', .., b'0'..=b'9'] = text.as_bytes() {
            return text.parse().ok();
        }
        // Rust would also take `nan` and `inf`, in any case.
        let text = text.trim_ascii();
        let unsigned = text.trim_start_matches(['+', '-']);
        let is_word = unsigned.as_bytes().first().is_some_and(u8::is_ascii_alphabetic);
        if is_word && !matches!(unsigned, "NaN" | "Infinity") { None } else { parse_float(text) }
    }

    /// Spark reads `1e400` as infinity, `1e-400` as 0 and `30d` as 30.
    #[inline]
    fn kept_float<F: FromStr + Copy + Into<f64>>(
        &self,
        text: &str,
        narrow: fn(f64) -> F,
    ) -> Option<F> {
        let value = self.float(text, narrow)?;
        let wide: f64 = value.into();
        let is_extreme = wide == 0.0 || wide.is_infinite();
        let ends_in_digit = text.as_bytes().last().is_some_and(u8::is_ascii_digit);
        if !self.is_exact || (ends_in_digit && !is_extreme) || self.is_number_word(text) {
            return Some(value);
        }
        let mut mantissa = text.bytes().take_while(|byte| !matches!(byte, b'e' | b'E'));
        let is_out_of_range = is_extreme && mantissa.any(|byte| matches!(byte, b'1'..=b'9'));
        let has_unit = text.trim_ascii().ends_with(['d', 'D', 'f', 'F']);
        (!is_out_of_range && !has_unit).then_some(value)
    }

    /// Spark takes a spreadsheet's day number, such as `45123`, for a year.
    fn refuses_year(&self, text: &str) -> bool {
        let start = || text.trim_ascii_start().as_bytes().get(..5);
        self.is_exact && start().is_some_and(|start| start.iter().all(u8::is_ascii_digit))
    }

    /// Spark drops every grouping mark, and so reads `3,50` as 350. Here they must part thousands.
    pub fn decimal(&self, text: &str) -> Option<Exact> {
        let (point, grouping) = self.marks?;
        if point == '.' && !text.contains(grouping) {
            return Exact::parse(text);
        }
        let (whole, fraction) = text.split_once(point).unwrap_or((text, ""));
        let in_thousands = whole.split(grouping).skip(1).all(|group| group.len() == 3);
        Exact::parse(&format!("{}.{fraction}", whole.replace(grouping, "")))
            .filter(|_| in_thousands)
    }

    fn by_pattern(
        &self,
        pattern: &Option<Pattern>,
        text: &str,
        zone: Option<&Zone>,
        iso: impl FnOnce() -> Option<i64>,
    ) -> Option<i64> {
        match pattern {
            Some(pattern) => pattern.read(text, zone).or_else(|| self.falls_back.then(iso)?),
            None => iso(),
        }
    }

    pub fn date(&self, text: &str) -> Option<i32> {
        if self.patterns.date.is_none() {
            return parse_date(text).filter(|_| !self.refuses_year(text));
        }
        let iso = || MICROS_PER_DAY.checked_mul(parse_date(text)?.into());
        let micros = self.by_pattern(&self.patterns.date, text, None, iso)?;
        micros.div_euclid(MICROS_PER_DAY).try_into().ok()
    }

    fn time(&self, text: &str, digits: u8) -> Option<i64> {
        let time = match &self.patterns.time {
            Some(pattern) => pattern.read_time(text),
            None => parse_time(text),
        }?;
        let is_whole = cut_time(time, digits) == time && !has_nanoseconds(text);
        (is_whole || !self.is_exact).then(|| cut_time(time, digits))
    }

    fn iso_timestamp(&self, text: &str, zone: Option<&Zone>) -> Option<i64> {
        let is_refused = self.refuses_year(text) || (self.is_exact && has_nanoseconds(text));
        parse_timestamp(text, zone).filter(|_| !is_refused)
    }

    fn timestamp(&self, text: &str) -> Option<i64> {
        let zone = Some(&self.zone);
        self.by_pattern(&self.patterns.timestamp, text, zone, || self.iso_timestamp(text, zone))
    }

    fn local_timestamp(&self, text: &str) -> Option<i64> {
        let iso = || {
            let time = text.trim_ascii().split_once([' ', 'T']).map_or("", |(_, time)| time);
            let has_zone = time.bytes().any(|byte| !matches!(byte, b'0'..=b'9' | b':' | b'.'));
            self.iso_timestamp(text, None).filter(|_| !has_zone)
        };
        self.by_pattern(&self.patterns.timestamp_ntz, text, None, iso)
    }

    /// Whether inference may take the text for a timestamp. Spark also takes `9:35` for one of
    /// today, `02134` for a year and `4711-2` for a month.
    pub fn is_timestamp(&self, text: &str) -> bool {
        let dated = matches!(
            text.trim_ascii().as_bytes(),
            [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, b'0'..=b'9', ..]
                | [b'1', b'9', _, _, b'-', _, _, ..]
                | [b'2', b'0', _, _, b'-', _, _, ..]
        );
        let read = |zone| match &self.patterns.timestamp {
            Some(pattern) => pattern.read(text, zone),
            None => dated.then(|| parse_timestamp(text, zone))?,
        };
        let is_kept = |instant| !self.is_skipped(instant, || read(None));
        !has_nanoseconds(text) && read(Some(&self.zone)).is_some_and(is_kept)
    }

    /// Whether an instant was read from a time that the zone's clocks skip, and so has moved.
    fn is_skipped(&self, instant: i64, local: impl FnOnce() -> Option<i64>) -> bool {
        let zone = &self.zone;
        zone.offset_at(instant) > zone.offset_at(instant.saturating_sub(MICROS_PER_DAY))
            && local().is_some_and(|local| {
                zone.to_instant(local) == instant && zone.to_local(instant) != local
            })
    }
}

/// Whether a time's fraction of a second has more than a timestamp holds.
fn has_nanoseconds(text: &str) -> bool {
    let bytes = text.as_bytes();
    let Some(point) = memchr::memrchr2(b'.', b',', bytes) else {
        return false;
    };
    let fraction = bytes[point + 1..].iter().take_while(|byte| byte.is_ascii_digit());
    fraction.skip(6).any(|digit| *digit != b'0') && bytes[..point].contains(&b':')
}

pub fn boolean(text: &str) -> Option<bool> {
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    (is("true") || is("false")).then(|| text.len() == "true".len())
}

/// How to read a value that does not have its column's type.
pub fn fix_for(data_type: &DataType, text: &str) -> &'static str {
    match data_type {
        DataType::Timestamp | DataType::TimestampNtz if has_nanoseconds(text) => {
            "It has digits past the microsecond. Read the column as a STRING to keep them"
        }
        DataType::Date => "Give its pattern in the option dateFormat",
        DataType::Time(_) => {
            "Give its pattern in the option timeFormat, or a type with more digits"
        }
        DataType::Timestamp => "Give its pattern in the option timestampFormat",
        DataType::TimestampNtz => "Give its pattern in the option timestampNTZFormat",
        _ => "Change the column's type in the schema",
    }
}
