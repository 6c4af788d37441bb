//! Java's named sets of characters, as the contents of a bracketed class.

use super::translate::Flags;

const UNICODE_WORD: &str = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200C}\x{200D}";
const UNICODE_GRAPH: &str = r"[^\p{White_Space}\p{Cc}\p{Cn}]";

/// A name, what it holds, and what it holds under `(?U)`.
const POSIX: [(&str, &str, &str); 13] = [
    ("Lower", "a-z", r"\p{Lowercase}"),
    ("Upper", "A-Z", r"\p{Uppercase}"),
    ("ASCII", r"\x00-\x7F", r"\x00-\x7F"),
    ("Alpha", "a-zA-Z", r"\p{Alphabetic}"),
    ("Digit", "0-9", r"\p{Nd}"),
    ("Alnum", "a-zA-Z0-9", r"\p{Alphabetic}\p{Nd}"),
    ("Punct", r"\x21-\x2F\x3A-\x40\x5B-\x60\x7B-\x7E", r"\p{P}"),
    ("Graph", r"\x21-\x7E", UNICODE_GRAPH),
    ("Print", r"\x20-\x7E", r"[^\p{Cc}\p{Cn}\p{Zl}\p{Zp}]"),
    ("Blank", r"\x20\t", r"\p{Zs}\t"),
    ("Cntrl", r"\x00-\x1F\x7F", r"\p{Cc}"),
    ("XDigit", "0-9a-fA-F", r"\p{Nd}\p{Hex_Digit}"),
    ("Space", r"\x20\t-\r", r"\p{White_Space}"),
];

/// The set of `\d`, `\s`, `\w`, `\h` or `\v`.
pub(super) fn shorthand(letter: char, flags: Flags) -> Option<&'static str> {
    Some(match (letter, flags.unicode_classes) {
        ('d', false) => "0-9",
        ('d', true) => r"\p{Nd}",
        ('s', false) => r"\x20\t-\r",
        ('s', true) => r"\p{White_Space}",
        ('w', false) => "0-9A-Za-z_",
        ('w', true) => UNICODE_WORD,
        ('h', _) => r"\t\p{Zs}\x{180E}",
        ('v', _) => r"\n-\r\x{85}\x{2028}\x{2029}",
        _ => return None,
    })
}

/// The set of `\p{name}`.
pub(super) fn property(name: &str, flags: Flags) -> Result<String, String> {
    let name = match name {
        "Lower" | "Upper" if flags.ignore_case => "Alpha",
        "Lu" | "Ll" | "Lt" if flags.ignore_case => "LC",
        _ => name,
    };
    if let Some((_, ascii, unicode)) = POSIX.iter().find(|(known, ..)| *known == name) {
        return Ok((*if flags.unicode_classes { unicode } else { ascii }).to_owned());
    }
    let (kind, value) = name.split_once('=').unwrap_or(("", name));
    if let Some(name) = name.strip_prefix("In").or(matches!(kind, "blk" | "block").then_some(value))
    {
        return block(name).ok_or_else(|| format!("firesteel does not know the block {name}"));
    }
    let set = match value.strip_prefix("Is").unwrap_or(value) {
        "javaLowerCase" => r"\p{Lowercase}",
        "javaUpperCase" => r"\p{Uppercase}",
        "javaAlphabetic" => r"\p{Alphabetic}",
        "javaIdeographic" => r"\p{Ideographic}",
        "javaLetter" => r"\p{L}",
        "javaDigit" => r"\p{Nd}",
        "javaLetterOrDigit" | "LD" => r"\p{L}\p{Nd}",
        "javaSpaceChar" => r"\p{Z}",
        "javaISOControl" => r"\p{Cc}",
        "javaWhitespace" => r"\t-\r\x1C-\x1F[\p{Z}&&[^\xA0\x{2007}\x{202F}]]",
        "L1" => r"\x00-\xFF",
        "Word" => UNICODE_WORD,
        // No valid text holds a surrogate.
        "Cs" => r"[^\x00-\x{10FFFF}]",
        plain => match POSIX.iter().find(|(known, ..)| known.eq_ignore_ascii_case(plain)) {
            Some((.., unicode)) => unicode,
            // Only a general category goes without a prefix.
            None if plain == name && name.len() > 2 => return Err(format!("{name} is no class")),
            None => return Ok(format!(r"\p{{{plain}}}")),
        },
    };
    Ok(set.to_owned())
}

/// The `regex` crate knows no blocks. These are the ones that text is usually cleaned by.
fn block(name: &str) -> Option<String> {
    let (first, last) = match name.replace([' ', '_', '-'], "").to_lowercase().as_str() {
        "basiclatin" => (0x0, 0x7F),
        "latin1supplement" => (0x80, 0xFF),
        "latinextendeda" => (0x100, 0x17F),
        "latinextendedb" => (0x180, 0x24F),
        "combiningdiacriticalmarks" => (0x300, 0x36F),
        "greek" | "greekandcoptic" => (0x370, 0x3FF),
        "cyrillic" => (0x400, 0x4FF),
        "hebrew" => (0x590, 0x5FF),
        "arabic" => (0x600, 0x6FF),
        "devanagari" => (0x900, 0x97F),
        "thai" => (0xE00, 0xE7F),
        "hanguljamo" => (0x1100, 0x11FF),
        "generalpunctuation" => (0x2000, 0x206F),
        "currencysymbols" => (0x20A0, 0x20CF),
        "cjksymbolsandpunctuation" => (0x3000, 0x303F),
        "hiragana" => (0x3040, 0x309F),
        "katakana" => (0x30A0, 0x30FF),
        "hangulcompatibilityjamo" => (0x3130, 0x318F),
        "cjkunifiedideographs" => (0x4E00, 0x9FFF),
        "hangulsyllables" => (0xAC00, 0xD7AF),
        "halfwidthandfullwidthforms" => (0xFF00, 0xFFEF),
        "emoticons" => (0x1F600, 0x1F64F),
        _ => return None,
    };
    Some(format!(r"\x{{{first:X}}}-\x{{{last:X}}}"))
}
