//! BSON read in place. The bson crate's iterator checks each key and string as UTF-8 on its own,
//! which costs more than the rest of decoding; here a whole column is checked at once, later.

#[cfg(test)]
mod tests;

use crate::error::Error;
use crate::values::bytes::are_equal;
use crate::values::decimal::Exact;

/// BSON's type bytes.
pub mod tag {
    pub const DOUBLE: u8 = 0x01;
    pub const STRING: u8 = 0x02;
    pub const DOCUMENT: u8 = 0x03;
    pub const ARRAY: u8 = 0x04;
    pub const BINARY: u8 = 0x05;
    pub const UNDEFINED: u8 = 0x06;
    pub const OBJECT_ID: u8 = 0x07;
    pub const BOOLEAN: u8 = 0x08;
    pub const DATE: u8 = 0x09;
    pub const NULL: u8 = 0x0A;
    pub const REGEX: u8 = 0x0B;
    pub const DB_POINTER: u8 = 0x0C;
    pub const CODE: u8 = 0x0D;
    pub const SYMBOL: u8 = 0x0E;
    pub const CODE_WITH_SCOPE: u8 = 0x0F;
    pub const INT32: u8 = 0x10;
    pub const TIMESTAMP: u8 = 0x11;
    pub const INT64: u8 = 0x12;
    pub const DECIMAL: u8 = 0x13;
    pub const MAX_KEY: u8 = 0x7F;
    pub const MIN_KEY: u8 = 0xFF;
}

/// Each type with the name that `$type` knows it by.
pub const TYPE_NAMES: [(u8, &str); 21] = [
    (tag::DOUBLE, "double"),
    (tag::STRING, "string"),
    (tag::DOCUMENT, "object"),
    (tag::ARRAY, "array"),
    (tag::BINARY, "binData"),
    (tag::UNDEFINED, "undefined"),
    (tag::OBJECT_ID, "objectId"),
    (tag::BOOLEAN, "bool"),
    (tag::DATE, "date"),
    (tag::NULL, "null"),
    (tag::REGEX, "regex"),
    (tag::DB_POINTER, "dbPointer"),
    (tag::CODE, "javascript"),
    (tag::SYMBOL, "symbol"),
    (tag::CODE_WITH_SCOPE, "javascriptWithScope"),
    (tag::INT32, "int"),
    (tag::TIMESTAMP, "timestamp"),
    (tag::INT64, "long"),
    (tag::DECIMAL, "decimal"),
    (tag::MAX_KEY, "maxKey"),
    (tag::MIN_KEY, "minKey"),
];

#[derive(Debug)]
pub struct Malformed;

impl From<Malformed> for Error {
    fn from(_: Malformed) -> Self {
        Self::External("MongoDB sent a document that is not valid BSON.".to_owned())
    }
}

/// A value whose bytes have the right length for its type.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub tag: u8,
    pub bytes: &'a [u8],
}

fn chunk<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.first_chunk().copied().unwrap_or([0; N])
}

impl<'a> Value<'a> {
    /// The value of this type at the start of `bytes`.
    #[inline(always)]
    pub fn at(tag: u8, bytes: &'a [u8]) -> Result<Self, Malformed> {
        let declared = |least: usize| {
            Some(u32::from_le_bytes(chunk(bytes)) as usize)
                .filter(|length| *length >= least)
                .ok_or(Malformed)
        };
        let length = match tag {
            tag::STRING | tag::CODE | tag::SYMBOL => 4 + declared(1)?,
            tag::DOUBLE | tag::INT64 | tag::DATE | tag::TIMESTAMP => 8,
            tag::INT32 => 4,
            tag::BOOLEAN => 1,
            tag::NULL | tag::UNDEFINED | tag::MIN_KEY | tag::MAX_KEY => 0,
            tag::DOCUMENT | tag::ARRAY | tag::CODE_WITH_SCOPE => declared(5)?,
            tag::OBJECT_ID => 12,
            tag::DECIMAL => 16,
            tag::BINARY => 5 + declared(0)?,
            tag::DB_POINTER => 16 + declared(1)?,
            tag::REGEX => 1 + memchr::memchr_iter(0, bytes).nth(1).ok_or(Malformed)?,
            _ => return Err(Malformed),
        };
        Ok(Self { tag, bytes: bytes.get(..length).ok_or(Malformed)? })
    }

    pub fn type_name(self) -> &'static str {
        TYPE_NAMES.iter().find(|(tag, _)| *tag == self.tag).map_or("unknown", |(_, name)| name)
    }

    pub fn int32(self) -> i32 {
        i32::from_le_bytes(chunk(self.bytes))
    }

    /// Also a date's milliseconds.
    pub fn int64(self) -> i64 {
        i64::from_le_bytes(chunk(self.bytes))
    }

    pub fn double(self) -> f64 {
        f64::from_le_bytes(chunk(self.bytes))
    }

    pub fn boolean(self) -> bool {
        self.bytes != [0]
    }

    /// The bytes of a string, a symbol or code.
    pub fn text(self) -> &'a [u8] {
        &self.bytes[4..self.bytes.len() - 1]
    }

    /// Seconds and increment.
    pub fn timestamp(self) -> (u32, u32) {
        ((self.int64() >> 32) as u32, self.int64() as u32)
    }

    /// Subtype and data. The old subtype 2 repeats the length inside its data.
    pub fn binary(self) -> (u8, &'a [u8]) {
        let subtype = self.bytes[4];
        (subtype, self.bytes.get(if subtype == 2 { 9 } else { 5 }..).unwrap_or_default())
    }

    /// Pattern and flags.
    pub fn regex(self) -> (&'a [u8], &'a [u8]) {
        let mut parts = self.bytes.split(|byte| *byte == 0);
        (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
    }

    /// The two values inside a DBPointer or inside code with a scope.
    pub fn parts(self) -> Result<(Self, Self), Malformed> {
        let (start, second) =
            if self.tag == tag::DB_POINTER { (0, tag::OBJECT_ID) } else { (4, tag::DOCUMENT) };
        let text = Self::at(tag::STRING, &self.bytes[start..])?;
        Ok((text, Self::at(second, &self.bytes[start + text.bytes.len()..])?))
    }

    /// A decimal's exact value, or the NaN or infinity that it stands for.
    pub fn decimal(self) -> Result<Exact, f64> {
        const EXPONENT_BIAS: i32 = 6176;
        let bits = u128::from_le_bytes(chunk(self.bytes));
        let sign = if bits >> 127 == 1 { -1 } else { 1 };
        let digits = (bits & ((1 << 113) - 1)) as i128;
        match bits >> 122 & 0b11111 {
            0b11111 => Err(f64::NAN),
            0b11110 => Err(f64::INFINITY * f64::from(sign)),
            0b11000.. => Ok(Exact::new(0, 0)),
            // More than 34 digits stand for zero too.
            _ if digits >= 10i128.pow(34) => Ok(Exact::new(0, 0)),
            _ => Ok(Exact::new(
                i128::from(sign) * digits,
                EXPONENT_BIAS - (bits >> 113 & 0x3FFF) as i32,
            )),
        }
    }

    pub fn decimal_text(self) -> String {
        mongodb::bson::Decimal128::from_bytes(chunk(self.bytes)).to_string()
    }

    /// The members of a document, or the elements of an array.
    pub fn members(self) -> Members<'a> {
        Members(&self.bytes[4..self.bytes.len() - 1])
    }

    pub fn id(self) -> Option<Self> {
        self.members().map_while(Result::ok).find(|(key, _)| *key == b"_id").map(|(_, id)| id)
    }
}

#[derive(Clone)]
pub struct Members<'a>(&'a [u8]);

impl<'a> Members<'a> {
    /// The next value, if its key is `key`, which ends with its NUL. This spares looking for the
    /// key's end and hashing it.
    #[inline(always)]
    pub fn next_if_key(&mut self, key: &[u8]) -> Option<Result<Value<'a>, Malformed>> {
        let (tag, rest) = self.0.split_first()?;
        let (found, rest) = rest.split_at_checked(key.len())?;
        are_equal(found, key).then(|| self.advance(*tag, rest))
    }

    #[inline(always)]
    fn advance(&mut self, tag: u8, rest: &'a [u8]) -> Result<Value<'a>, Malformed> {
        self.0 = &[];
        Value::at(tag, rest).inspect(|value| self.0 = &rest[value.bytes.len()..])
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = Result<(&'a [u8], Value<'a>), Malformed>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (tag, rest) = self.0.split_first()?;
        let Some(end) = rest.iter().position(|byte| *byte == 0) else {
            self.0 = &[];
            return Some(Err(Malformed));
        };
        Some(self.advance(*tag, &rest[end + 1..]).map(|value| (&rest[..end], value)))
    }
}
