//! Time zones, under the names that Java gives them.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneOffsetInfo};
use serde::{Deserialize, Serialize};

use super::calendar::{DAYS_PER_ERA, day_and_time, micros_on, push_padded};
use super::{MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::error::{Class, Error, Result};

/// Java's three-letter names that the time zone database lacks or reads otherwise.
const SHORT_IDS: &[(&str, &str)] = &[
    ("ACT", "Australia/Darwin"),
    ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"),
    ("CNT", "America/St_Johns"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"),
    ("ECT", "Europe/Paris"),
    ("EST", "-05:00"),
    ("HST", "-10:00"),
    ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("MIT", "Pacific/Apia"),
    ("MST", "-07:00"),
    ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"),
    ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"),
    ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"),
    ("VST", "Asia/Ho_Chi_Minh"),
];

pub(super) const MAX_OFFSET_SECONDS: i32 = 18 * 3600;
/// Instants in January and July of 2025.
pub(super) const RECENT_SEASONS: [i64; 2] = [20_100 * MICROS_PER_DAY, 20_280 * MICROS_PER_DAY];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Zone {
    id: Arc<str>,
    rules: TimeZone,
    /// The offset in seconds of a zone that never changes it, which spares the lookup.
    fixed: Option<i32>,
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.id.to_string()
    }
}

impl TryFrom<String> for Zone {
    type Error = Error;

    fn try_from(id: String) -> Result<Self> {
        Self::parse(&id)
    }
}

impl Zone {
    fn new(id: &str, rules: TimeZone) -> Self {
        let never_changes = rules.following(Timestamp::MIN).next().is_none();
        let fixed = never_changes.then(|| rules.to_offset(Timestamp::UNIX_EPOCH).seconds());
        Self { id: id.into(), rules, fixed }
    }

    pub fn utc() -> Self {
        Self::new("UTC", TimeZone::UTC)
    }

    pub fn system() -> Self {
        let rules = TimeZone::try_system().unwrap_or(TimeZone::UTC);
        let id = rules
            .iana_name()
            .map_or_else(|| rules.to_offset(Timestamp::now()).to_string(), str::to_owned);
        Self::new(&id, rules)
    }

    pub fn parse(id: &str) -> Result<Self> {
        Self::find(id).ok_or_else(|| {
            Class::IllegalArgument.error("INVALID_CONF_VALUE.TIME_ZONE", Self::unknown(id))
        })
    }

    /// What to say of a name that is not a zone's.
    pub fn unknown(id: &str) -> String {
        format!(
            "'{id}' is not a time zone. Use a region such as Asia/Seoul, or an offset such as +09:00."
        )
    }

    pub fn find(id: &str) -> Option<Self> {
        Some(Self::new(id, rules_named(id)?))
    }

    /// Like [`Self::instant_on`] in the zone of this name, without allocating.
    pub(super) fn instant_in(id: &str, days: i64, time: i64) -> Option<i64> {
        let offset = parse_offset(id).or_else(|| Some(offset_on(&rules_named(id)?, days, time)))?;
        micros_on(days, time, offset)
    }

    /// A recent instant that is in summer time if this one is. Java names a zone by its present
    /// rules, whatever it was called at the time.
    pub(super) fn recent_like(&self, micros: i64) -> i64 {
        let is_summer = |micros: i64| self.offset_info(micros).dst().is_dst();
        let mut recent = RECENT_SEASONS.into_iter();
        recent.find(|other| is_summer(*other) == is_summer(micros)).unwrap_or(micros)
    }

    fn offset_info(&self, micros: i64) -> TimeZoneOffsetInfo<'_> {
        self.rules.to_offset_info(equivalent(micros.div_euclid(MICROS_PER_SECOND)))
    }

    /// What the time zone database calls the zone at an instant, unless it is a bare offset.
    pub fn abbreviation_at(&self, micros: i64) -> Option<String> {
        self.rules
            .iana_name()
            .filter(|_| self.fixed.is_none() || self.id.contains('/'))
            .map(|_| self.offset_info(micros).abbreviation().to_owned())
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Seconds ahead of UTC at an instant.
    #[inline]
    pub fn offset_at(&self, micros: i64) -> i32 {
        self.fixed.unwrap_or_else(|| {
            self.rules.to_offset(equivalent(micros.div_euclid(MICROS_PER_SECOND))).seconds()
        })
    }

    /// The day of an instant on this zone's clocks, and the microseconds into that day.
    #[inline]
    pub fn day_and_time(&self, micros: i64) -> (i64, i64) {
        day_and_time(micros, self.offset_at(micros))
    }

    /// The local time of an instant, which may lie hours beyond the range of a timestamp.
    pub fn exact_local(&self, micros: i64) -> i128 {
        i128::from(micros) + i128::from(i64::from(self.offset_at(micros)) * MICROS_PER_SECOND)
    }

    /// The instant of a local day and time, unless no timestamp holds it. A time in a gap or an
    /// overlap takes the offset from before the change.
    #[inline]
    pub fn instant_on(&self, days: i64, time: i64) -> Option<i64> {
        micros_on(days, time, self.fixed.unwrap_or_else(|| offset_on(&self.rules, days, time)))
    }

    /// Like [`Self::instant_on`], but an overlap takes the offset of another instant if it can.
    pub(super) fn instant_like(&self, days: i64, time: i64, other: i64) -> Option<i64> {
        let offset = self.offset_at(other);
        let instant =
            micros_on(days, time, offset).filter(|instant| self.offset_at(*instant) == offset);
        instant.or_else(|| self.instant_on(days, time))
    }

    /// Like [`Self::instant_on`], as Spark 2 has it: a time in a gap has no instant, and one in an
    /// overlap takes the offset from after the change.
    pub(super) fn later_instant_on(&self, days: i64, time: i64) -> Option<i64> {
        let first = self.instant_on(days, time)?;
        let instant = self.instant_like(days, time, first.saturating_add(MICROS_PER_DAY))?;
        (self.day_and_time(instant) == (days, time)).then_some(instant)
    }

    pub fn checked_local(&self, micros: i64) -> Option<i64> {
        self.exact_local(micros).try_into().ok()
    }

    pub fn checked_instant(&self, local: i64) -> Option<i64> {
        self.instant_on(local.div_euclid(MICROS_PER_DAY), local.rem_euclid(MICROS_PER_DAY))
    }

    /// Stops at the ends of a timestamp's range.
    pub fn to_local(&self, micros: i64) -> i64 {
        self.checked_local(micros).unwrap_or_else(|| end_of_time(micros))
    }

    /// Stops at the ends of a timestamp's range.
    pub fn to_instant(&self, local: i64) -> i64 {
        self.checked_instant(local).unwrap_or_else(|| end_of_time(local))
    }
}

fn end_of_time(near: i64) -> i64 {
    if near < 0 { i64::MIN } else { i64::MAX }
}

fn rules_named(id: &str) -> Option<TimeZone> {
    let name = SHORT_IDS.iter().find(|(short, _)| *short == id).map_or(id, |(_, name)| name);
    let offset =
        ["UTC", "GMT", "UT"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    match parse_offset(offset) {
        _ if name.is_empty() => None,
        Some(seconds) => Some(TimeZone::fixed(Offset::from_seconds(seconds).ok()?)),
        None => TimeZone::get(name).ok().filter(|found| found.iana_name() == Some(name)),
    }
}

fn offset_on(rules: &TimeZone, days: i64, time: i64) -> i32 {
    let local = equivalent(days.saturating_mul(86_400).saturating_add(time / MICROS_PER_SECOND));
    match rules.to_ambiguous_timestamp(Offset::UTC.to_datetime(local)).offset() {
        AmbiguousOffset::Unambiguous { offset } => offset.seconds(),
        AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } => {
            before.seconds()
        }
    }
}

/// A time with the same offsets that the library can hold. It stops at the year 9999, but the
/// calendar repeats every 400 years, and a zone's last rule with it.
fn equivalent(seconds: i64) -> Timestamp {
    const ERA: i64 = DAYS_PER_ERA * 86_400;
    let seconds = if seconds < 2 * ERA { seconds } else { ERA + seconds % ERA };
    Timestamp::from_second(seconds).unwrap_or(Timestamp::MIN)
}

/// `Z`, `+9`, `+09`, `+0930`, `+9:30` or `+09:30:15`, as seconds.
pub(super) fn parse_offset(text: &str) -> Option<i32> {
    if matches!(text, "" | "Z") {
        return Some(0);
    }
    let digits = text
        .strip_prefix(['+', '-'])
        .filter(|digits| digits.bytes().all(|b| b.is_ascii_digit() || b == b':'))?;
    let packed = matches!(digits.len(), 4 | 6) && !digits.contains(':');
    let pairs = (0..digits.len()).step_by(2).filter(|_| packed).map(|at| &digits[at..at + 2]);
    let mut seconds = 0;
    for (index, part) in pairs.chain(digits.split(':').filter(|_| !packed)).enumerate() {
        let value = part.parse::<i32>().ok().filter(|value| *value < 60 && part.len() <= 2)?;
        seconds += value * [3600, 60, 1].get(index)?;
    }
    (seconds <= MAX_OFFSET_SECONDS).then_some(if text.starts_with('-') {
        -seconds
    } else {
        seconds
    })
}

/// `+09:00`, with seconds if there are any, or `Z`.
pub fn push_offset(out: &mut Vec<u8>, seconds: i32) {
    match seconds {
        0 => out.push(b'Z'),
        _ => push_offset_parts(out, seconds, if seconds % 60 == 0 { 2 } else { 3 }, true),
    }
}

/// The sign and the first `parts` of hours, minutes and seconds.
pub(super) fn push_offset_parts(out: &mut Vec<u8>, seconds: i32, parts: usize, colons: bool) {
    out.push(if seconds < 0 { b'-' } else { b'+' });
    let total = u64::from(seconds.unsigned_abs());
    for (index, value) in
        [total / 3600, total / 60 % 60, total % 60].into_iter().take(parts).enumerate()
    {
        if colons && index > 0 {
            out.push(b':');
        }
        push_padded(out, value, 2);
    }
}

impl PartialEq for Zone {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Zone {}

impl Hash for Zone {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}
