//! The functions that look into JSON text without a schema. Text that is not JSON gives null.

use arrow::array::{Array, ArrayRef, AsArray};

use crate::codecs::json::{JsonSyntax, Kind, Tape, Value, push_compact};
use crate::codecs::records::Builder;
use crate::error::Result;
use crate::functions::kernel::{Args, Parsed, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType;
use crate::values::bytes::are_equal;

pub const FUNCTIONS: &[Function] = &[
    ("get_json_object", 2..=2, |call| of_text(call, DataType::String, get_json_object)),
    ("json_array_length", 1..=1, |call| of_text(call, DataType::Integer, array_length)),
    ("$json_member", 2..=2, |call| of_text(call, DataType::String, member)),
    ("json_object_keys", 1..=1, |call| {
        of_text(call, DataType::array(DataType::String, true), object_keys)
    }),
];

fn of_text(call: Call, output: DataType, run: Run) -> Result<Typed> {
    if !matches!(call.arg_type(0), DataType::String | DataType::Null) {
        return Err(call.unexpected(0, "STRING"));
    }
    Ok(call.taking(&[DataType::String])?.kernel(output, run)?.with_nullable(true))
}

/// Calls `push` with each row's document, and gives null wherever it pushes nothing.
fn each_document(
    args: &Args,
    mut push: impl FnMut(&mut Builder, Value, usize),
) -> Result<ArrayRef> {
    let (texts, mut tape, mut out) = (args.array(0)?, Tape::default(), Builder::new(args.output));
    for (row, text) in texts.as_string::<i32>().iter().enumerate() {
        if let Some(Ok(document)) = text.map(|text| tape.parse(&JsonSyntax::LENIENT, text, 0)) {
            push(&mut out, document, row);
        }
        if out.rows() == row {
            out.push_null();
        }
    }
    out.finish()
}

fn array_length(args: &Args) -> Result<ArrayRef> {
    each_document(args, |out, document, _| {
        if document.kind() == Kind::Array {
            out.push(document.items().count() as i32);
        }
    })
}

fn object_keys(args: &Args) -> Result<ArrayRef> {
    each_document(args, |out, document, _| {
        if document.kind() == Kind::Object {
            document.members().for_each(|(name, _)| out.children[0].push_bytes(name.as_bytes()));
            out.close();
        }
    })
}

/// One column of `json_tuple`. The name is no path, and of several members the last one counts.
fn member(args: &Args) -> Result<ArrayRef> {
    let (names, mut found) = (args.array(1)?, Vec::new());
    let names = names.as_string::<i32>();
    each_document(args, |out, document, row| {
        if document.kind() != Kind::Object || names.is_null(row) {
            return;
        }
        let named = document
            .members()
            .filter(|(name, member)| *name == names.value(row) && member.kind() != Kind::Null);
        found.clear();
        if named.last().is_some_and(|(_, member)| follow(&mut found, member, &[], Form::Bare)) {
            out.push_bytes(&found);
        }
    })
}

fn get_json_object(args: &Args) -> Result<ArrayRef> {
    let paths = Parsed::new(args, 1, |path| Ok(parse_path(path)))?;
    let mut found = Vec::new();
    each_document(args, |out, document, row| {
        found.clear();
        if paths.get(row).is_some_and(|steps| follow(&mut found, document, steps, Form::Bare)) {
            out.push_bytes(&found);
        }
    })
}

enum Step {
    Field(String),
    Index(usize),
    Every,
}

/// `$`, then any of `.name`, `['name']`, `[0]` and `[*]`.
fn parse_path(path: &str) -> Option<Vec<Step>> {
    let (mut rest, mut steps) = (path.strip_prefix('$')?, Vec::new());
    let field = |name: &str| Step::Field(name.trim_start().to_owned());
    while !rest.is_empty() {
        let (step, after) = if let Some(named) = rest.strip_prefix('.') {
            let (name, after) = named.split_at(named.find(['.', '[']).unwrap_or(named.len()));
            (field(name), after)
        } else if let Some(named) = rest.strip_prefix("['") {
            named.split_once("']").map(|(name, after)| (field(name), after))?
        } else {
            match rest.strip_prefix('[')?.split_once(']')? {
                ("*", after) => (Step::Every, after),
                (index, after) => (Step::Index(index.parse().ok()?), after),
            }
        };
        // Spark takes `.*`, but finds nothing with it.
        if matches!(&step, Step::Field(name) if name.is_empty() || name == "*") {
            return None;
        }
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

/// How what is found is written.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// A string has no quotes, and a wildcard's only match has no brackets.
    Bare,
    Json,
    /// An array's items join the array around it.
    Flat,
}

/// Appends a comma, unless nothing precedes the next item.
fn separate(out: &mut Vec<u8>) {
    if !matches!(out.last(), None | Some(b'[')) {
        out.push(b',');
    }
}

/// Appends what the steps lead to, and returns whether there is anything. It goes no deeper than a
/// document may.
fn follow(out: &mut Vec<u8>, value: Value, steps: &[Step], form: Form) -> bool {
    let each = |out: &mut Vec<u8>, steps: &[Step], form| {
        value.items().filter(|item| follow(out, *item, steps, form)).count()
    };
    let bracketed = |out: &mut Vec<u8>, steps: &[Step], form| {
        separate(out);
        out.push(b'[');
        let matches = each(out, steps, form);
        out.push(b']');
        matches > 0
    };
    match (value.kind(), steps) {
        (Kind::String, []) if form == Form::Bare => {
            out.extend_from_slice(value.text().as_bytes());
            true
        }
        (Kind::Array, []) if form == Form::Flat => each(out, steps, form) > 0,
        (_, []) => {
            separate(out);
            push_compact(out, value);
            true
        }
        (Kind::Object, [Step::Field(wanted), rest @ ..]) => {
            value.members().any(|(name, member)| {
                are_equal(name.as_bytes(), wanted.as_bytes())
                    && member.kind() != Kind::Null
                    && follow(out, member, rest, form)
            })
        }
        (Kind::Array, [Step::Every, Step::Every, rest @ ..]) => bracketed(out, rest, Form::Flat),
        (Kind::Array, [Step::Every, rest @ ..]) if form == Form::Json => bracketed(out, rest, form),
        (Kind::Array, [Step::Every, rest @ ..]) => {
            let mut items = Vec::new();
            let matches =
                each(&mut items, rest, if form == Form::Bare { Form::Json } else { form });
            if matches > 0 {
                separate(out);
                out.extend((matches > 1).then_some(b'['));
                out.append(&mut items);
                out.extend((matches > 1).then_some(b']'));
            }
            matches > 0
        }
        (Kind::Array, [Step::Index(index), rest @ ..]) => {
            let form = if matches!(rest, [Step::Every, ..]) { Form::Json } else { form };
            value.items().nth(*index).is_some_and(|item| follow(out, item, rest, form))
        }
        _ => false,
    }
}
