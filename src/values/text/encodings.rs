//! The charsets beyond Unicode, ASCII and Latin-1, by the names that Java and Python give them.

use encoding_rs::Encoding;

/// A name without the spellings that make no difference.
pub fn plain_charset_name(name: &str) -> String {
    name.to_lowercase().replace(['-', '_'], "")
}

pub fn encoding_named(name: &str) -> Option<&'static Encoding> {
    let by_label = |label: &str| {
        Encoding::for_label(label.as_bytes()).filter(|found| found.output_encoding() == *found)
    };
    match plain_charset_name(name).as_str() {
        "cp949" | "ms949" | "xwindows949" => Some(encoding_rs::EUC_KR),
        "cp936" | "ms936" => Some(encoding_rs::GBK),
        "cp950" | "ms950" => Some(encoding_rs::BIG5),
        "macroman" | "xmacroman" => Some(encoding_rs::MACINTOSH),
        "cp932" => Some(encoding_rs::SHIFT_JIS),
        _ => by_label(name).or_else(|| by_label(&name.replace('_', "-"))),
    }
}
