//! The English names of time zones, such as `PST` and `Pacific Standard Time`.

use crate::values::time::Zone;
use crate::values::time::zone::RECENT_SEASONS;

type Name = (&'static str, &'static str);

/// A region, its standard offset in minutes, and its short and long names: first for standard
/// time, then for summer time. IST and BST are left out, since each stands for several regions.
const NAMES: &[(&str, i32, &[Name])] = &[
    (
        "America/New_York",
        -300,
        &[("EST", "Eastern Standard Time"), ("EDT", "Eastern Daylight Time")],
    ),
    (
        "America/Chicago",
        -360,
        &[("CST", "Central Standard Time"), ("CDT", "Central Daylight Time")],
    ),
    (
        "America/Denver",
        -420,
        &[("MST", "Mountain Standard Time"), ("MDT", "Mountain Daylight Time")],
    ),
    (
        "America/Los_Angeles",
        -480,
        &[("PST", "Pacific Standard Time"), ("PDT", "Pacific Daylight Time")],
    ),
    (
        "America/Anchorage",
        -540,
        &[("AKST", "Alaska Standard Time"), ("AKDT", "Alaska Daylight Time")],
    ),
    (
        "America/Halifax",
        -240,
        &[("AST", "Atlantic Standard Time"), ("ADT", "Atlantic Daylight Time")],
    ),
    (
        "America/Sao_Paulo",
        -180,
        &[("BRT", "Brasilia Standard Time"), ("BRST", "Brasilia Summer Time")],
    ),
    ("Pacific/Honolulu", -600, &[("HST", "Hawaii-Aleutian Standard Time")]),
    (
        "Europe/Lisbon",
        0,
        &[("WET", "Western European Standard Time"), ("WEST", "Western European Summer Time")],
    ),
    (
        "Europe/Paris",
        60,
        &[("CET", "Central European Standard Time"), ("CEST", "Central European Summer Time")],
    ),
    (
        "Europe/Bucharest",
        120,
        &[("EET", "Eastern European Standard Time"), ("EEST", "Eastern European Summer Time")],
    ),
    ("Europe/Moscow", 180, &[("MSK", "Moscow Standard Time")]),
    ("Asia/Singapore", 480, &[("SGT", "Singapore Standard Time")]),
    ("Asia/Hong_Kong", 480, &[("HKT", "Hong Kong Standard Time")]),
    ("Asia/Seoul", 540, &[("KST", "Korean Standard Time")]),
    ("Asia/Tokyo", 540, &[("JST", "Japan Standard Time")]),
    (
        "Australia/Sydney",
        600,
        &[
            ("AEST", "Australian Eastern Standard Time"),
            ("AEDT", "Australian Eastern Daylight Time"),
        ],
    ),
    (
        "Pacific/Auckland",
        720,
        &[("NZST", "New Zealand Standard Time"), ("NZDT", "New Zealand Daylight Time")],
    ),
];

/// Each name's region, offset in seconds, and short and long forms.
fn names() -> impl Iterator<Item = (&'static str, i32, &'static str, &'static str)> {
    NAMES.iter().flat_map(|(region, minutes, names)| {
        let offsets = [minutes * 60, minutes * 60 + 3600];
        names.iter().zip(offsets).map(|((short, long), offset)| (*region, offset, *short, *long))
    })
}

/// The region that the text starts by naming, and the rest of the text.
pub fn take_region(text: &str, long: bool) -> Option<(&'static str, &str)> {
    names().find_map(|(region, _, short, full)| {
        Some((region, text.strip_prefix(if long { full } else { short })?))
    })
}

/// The offset that the text starts by naming, and the rest of the text.
pub fn take_offset(text: &str) -> Option<(i32, &str)> {
    names().chain([("UTC", 0, "UTC", "UTC")]).find_map(|(_, offset, short, long)| {
        Some((offset, text.strip_prefix(short).or_else(|| text.strip_prefix(long))?))
    })
}

pub fn name_at(zone: &Zone, micros: i64, long: bool) -> Option<String> {
    let micros = zone.recent_like(micros);
    let Some(abbreviation) = zone.abbreviation_at(micros) else {
        return Some(
            match zone.id() {
                "UTC" if long => "Coordinated Universal Time",
                "GMT" if long => "Greenwich Mean Time",
                offset => offset,
            }
            .to_owned(),
        );
    };
    let offset = zone.offset_at(micros);
    let known = names().find(|(region, other, short, _)| {
        *other == offset && (*short == abbreviation || *region == zone.id())
    });
    match known {
        Some((.., short, full)) => Some(if long { full } else { short }.to_owned()),
        None if long && abbreviation == "UTC" => Some("Coordinated Universal Time".to_owned()),
        None => (!long && abbreviation.starts_with(char::is_alphabetic)).then_some(abbreviation),
    }
}

/// Whether the zone has a name in both halves of a recent year.
pub fn has_name(zone: &Zone, long: bool) -> bool {
    RECENT_SEASONS.iter().all(|instant| name_at(zone, *instant, long).is_some())
}
