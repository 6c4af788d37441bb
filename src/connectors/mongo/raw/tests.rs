//! Damaged bytes, which no server sends, and so no test in Python can.

use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{
    Binary, Bson, DateTime, Decimal128, Document, JavaScriptCodeWithScope, Regex, Timestamp, doc,
};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{Malformed, TYPE_NAMES, Value, tag};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn sample() -> Outcome<Vec<u8>> {
    let binary = |subtype| Binary { subtype, bytes: vec![1, 2, 3] };
    let document = doc! {
        "_id": mongodb::bson::oid::ObjectId::from_bytes([7; 12]),
        "numbers": [1, 2i64, 0.5, "1.50".parse::<Decimal128>()?],
        "texts": ["é", "", Bson::Symbol("s".into()), Bson::JavaScriptCode("f".into())],
        "times": {"at": DateTime::from_millis(1), "step": Timestamp { time: 1, increment: 2 }},
        "binaries": [binary(BinarySubtype::Generic), binary(BinarySubtype::BinaryOld)],
        "regex": Regex { pattern: "a".to_owned().try_into()?, options: "i".to_owned().try_into()? },
        "scoped": JavaScriptCodeWithScope { code: "f".into(), scope: doc! {"x": {}} },
        "": [true, null, Bson::Undefined, Bson::MinKey, Bson::MaxKey],
    };
    Ok(document.to_vec()?)
}

/// Uses every accessor that the value's type has, and counts the values.
fn walk(value: Value) -> Result<usize, Malformed> {
    match value.tag {
        tag::DOCUMENT | tag::ARRAY => {
            return value.members().try_fold(1, |count, member| Ok(count + walk(member?.1)?));
        }
        tag::CODE_WITH_SCOPE | tag::DB_POINTER => {
            let (text, other) = value.parts()?;
            walk(text).and(walk(other))?;
        }
        tag::STRING | tag::CODE | tag::SYMBOL => _ = value.text(),
        tag::BINARY => _ = value.binary(),
        tag::REGEX => _ = value.regex(),
        tag::DECIMAL => _ = (value.decimal(), value.decimal_text()),
        _ => _ = (value.int32(), value.timestamp(), value.double(), value.boolean()),
    }
    Ok(1)
}

fn count(value: &Bson) -> usize {
    1 + match value {
        Bson::Document(members) => members.values().map(count).sum(),
        Bson::Array(elements) => elements.iter().map(count).sum(),
        _ => 0,
    }
}

fn damage(bytes: &mut Vec<u8>, random: &mut StdRng) {
    let at = random.random_range(0..bytes.len());
    match random.random_range(0..6) {
        0 => bytes.truncate(at + 1),
        1 => bytes.insert(at, random.random()),
        2 => bytes[at] = TYPE_NAMES[random.random_range(0..TYPE_NAMES.len())].0,
        3 => bytes[at] = random.random_range(0..6),
        4 => bytes[at..].iter_mut().take(4).for_each(|byte| *byte = 0xFF),
        _ => bytes[at] ^= 1 << random.random_range(0..8),
    }
}

#[test]
fn damaged_bytes_are_read_as_the_bson_crate_reads_them_or_refused() -> Outcome {
    let (sample, mut random) = (sample()?, StdRng::seed_from_u64(1));
    let (mut read, mut refused) = (0, 0);
    for _ in 0..30_000 {
        let mut bytes = sample.clone();
        (0..random.random_range(1..4)).for_each(|_| damage(&mut bytes, &mut random));
        let Ok(ours) = Value::at(tag::DOCUMENT, &bytes).and_then(walk) else {
            refused += 1;
            continue;
        };
        // The crate keeps one of two members with the same key, and so may count fewer.
        if let Ok(theirs) = Document::from_reader(bytes.as_slice())
            && theirs.to_vec()?.len() == bytes.len()
        {
            assert_eq!(ours, count(&theirs.into()), "{bytes:?}");
            read += 1;
        }
    }
    assert!(read > 1000 && refused > 1000, "{read} were read and {refused} refused");
    Ok(())
}
