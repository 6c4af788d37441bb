//! The structs by which connector 3 represents BSON's own types, such as `struct<oid:string>`.

use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{Binary, Bson, doc};

use crate::connectors::mongo::json::{Flavour, push_text};
use crate::connectors::mongo::raw::{Malformed, Value, tag};
use crate::plan::DataType::{self, Binary as Bytes, Boolean, Byte, Integer, String as Text};

pub const STRUCTS: [(u8, &[(&str, DataType)]); 11] = [
    (tag::OBJECT_ID, &[("oid", Text)]),
    (tag::BINARY, &[("subType", Byte), ("data", Bytes)]),
    (tag::TIMESTAMP, &[("time", Integer), ("inc", Integer)]),
    (tag::REGEX, &[("regex", Text), ("options", Text)]),
    (tag::CODE, &[("code", Text)]),
    (tag::CODE_WITH_SCOPE, &[("code", Text), ("scope", Text)]),
    (tag::SYMBOL, &[("symbol", Text)]),
    (tag::DB_POINTER, &[("ref", Text), ("oid", Text)]),
    (tag::MIN_KEY, &[("minKey", Integer)]),
    (tag::MAX_KEY, &[("maxKey", Integer)]),
    (tag::UNDEFINED, &[("undefined", Boolean)]),
];

/// The bytes of a document that holds the value's struct.
pub fn as_document(value: Value) -> Result<Vec<u8>, Malformed> {
    let text = |bytes: &[u8]| std::str::from_utf8(bytes).map(Bson::from).map_err(|_| Malformed);
    let document = match value.tag {
        tag::OBJECT_ID => doc! {"oid": hex::encode(value.bytes)},
        tag::BINARY => {
            let (subtype, data) = value.binary();
            doc! {"subType": i32::from(subtype.cast_signed()), "data": Binary { subtype: BinarySubtype::Generic, bytes: data.to_vec() }}
        }
        tag::TIMESTAMP => {
            doc! {"time": value.timestamp().0.cast_signed(), "inc": value.timestamp().1.cast_signed()}
        }
        tag::REGEX => doc! {"regex": text(value.regex().0)?, "options": text(value.regex().1)?},
        tag::CODE => doc! {"code": text(value.text())?},
        tag::CODE_WITH_SCOPE => {
            let ((code, scope), mut json) = (value.parts()?, Vec::new());
            push_text(&mut json, scope, Flavour::Relaxed)?;
            doc! {"code": text(code.text())?, "scope": text(&json)?}
        }
        tag::SYMBOL => doc! {"symbol": text(value.text())?},
        tag::DB_POINTER => {
            doc! {"ref": text(value.parts()?.0.text())?, "oid": hex::encode(value.parts()?.1.bytes)}
        }
        tag::MIN_KEY => doc! {"minKey": 1},
        tag::MAX_KEY => doc! {"maxKey": 1},
        _ => doc! {"undefined": true},
    };
    document.to_vec().map_err(|_| Malformed)
}
