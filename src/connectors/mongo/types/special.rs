//! The structs by which connector 3 represents BSON's own types, such as `struct<oid:string>`.

use mongodb::bson::oid::ObjectId;
use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{Binary, Bson, JavaScriptCodeWithScope, Regex, Timestamp, doc};

use crate::connectors::mongo::json::{Flavour, push_text};
use crate::connectors::mongo::pipeline::parse_value;
use crate::connectors::mongo::raw::{Malformed, Value, tag};
use crate::plan::DataType::{self, Binary as Bytes, Boolean, Byte, Integer, String as Text};
use crate::plan::Field;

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

/// The BSON type whose struct has these fields, in any order.
pub fn tag_of(fields: &[Field]) -> Option<u8> {
    let has = |(name, data_type): &(&str, DataType)| {
        fields.iter().any(|field| field.name == *name && field.data_type == *data_type)
    };
    let found = STRUCTS
        .iter()
        .find(|(_, members)| members.len() == fields.len() && members.iter().all(has));
    found.map(|(tag, _)| *tag)
}

/// The value that a struct stands for, from the struct as a document.
pub fn from_document(tag: u8, document: Value) -> Option<Bson> {
    let member = |name: &str| {
        let mut members = document.members().map_while(Result::ok);
        let (_, value) = members.find(|(key, _)| *key == name.as_bytes())?;
        (value.tag != tag::NULL).then_some(value)
    };
    let text = |name: &str| std::str::from_utf8(member(name)?.text()).ok();
    let unsigned = |name: &str| Some(member(name)?.int32().cast_unsigned());
    Some(match tag {
        tag::OBJECT_ID => ObjectId::parse_str(text("oid")?).ok()?.into(),
        tag::BINARY => {
            let subtype = (unsigned("subType")? as u8).into();
            Binary { subtype, bytes: member("data")?.binary().1.to_vec() }.into()
        }
        tag::TIMESTAMP => Timestamp { time: unsigned("time")?, increment: unsigned("inc")? }.into(),
        tag::REGEX => {
            let mut options: Vec<_> = text("options").unwrap_or_default().chars().collect();
            options.sort_unstable();
            let options = String::from_iter(options).try_into().ok()?;
            Regex { pattern: text("regex")?.to_owned().try_into().ok()?, options }.into()
        }
        tag::CODE => Bson::JavaScriptCode(text("code")?.to_owned()),
        tag::CODE_WITH_SCOPE => {
            let scope = parse_value(text("scope")?, "scope").ok()?.as_document()?.clone();
            JavaScriptCodeWithScope { code: text("code")?.to_owned(), scope }.into()
        }
        tag::SYMBOL => Bson::Symbol(text("symbol")?.to_owned()),
        tag::DB_POINTER => {
            let pointer = serde_json::json!({"$dbPointer": {"$ref": text("ref")?, "$id": {"$oid": text("oid")?}}});
            parse_value(&pointer.to_string(), "ref").ok()?
        }
        tag::MIN_KEY => Bson::MinKey,
        tag::MAX_KEY => Bson::MaxKey,
        _ => Bson::Undefined,
    })
}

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
