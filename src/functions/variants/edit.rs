//! The functions that give a changed copy of a variant.

use arrow::array::{ArrayRef, AsArray};

use super::{of_variant, paths};
use crate::error::{Class, Error, Result};
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, MANY, Typed};
use crate::plan::DataType;
use crate::values::cast::{fits_variant, repeated_key};
use crate::values::variant::{Node, Path, Step, variant_column, variants_of};

pub const FUNCTIONS: &[Function] = &[
    ("variant_insert", 3..=3, |call| putting(call, |args| put(args, Change::Insert, false))),
    ("try_variant_insert", 3..=3, |call| putting(call, |args| put(args, Change::Insert, true))),
    ("variant_array_append", 3..=3, |call| putting(call, |args| put(args, Change::Append, false))),
    ("try_variant_array_append", 3..=3, |call| {
        putting(call, |args| put(args, Change::Append, true))
    }),
    ("variant_set", 3..=4, |call| setting(call, |args| set(args, false))),
    ("try_variant_set", 3..=4, |call| setting(call, |args| set(args, true))),
    ("variant_delete", 2..=MANY, |call| {
        of_variant(call, &[DataType::String])?.kernel(DataType::Variant, delete)
    }),
    ("variant_strip_nulls", 1..=2, |call| {
        let call = call.defaulting(1, [Typed::constant(true, DataType::Boolean)]);
        of_variant(call, &[DataType::Boolean])?.kernel(DataType::Variant, strip_nulls)
    }),
];

const INVALID_PATH: &str = "INVALID_VARIANT_PATH";
/// An index past an array's end fills it up with nulls, so one path could take all memory.
const MAX_PADDING: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Insert,
    Set,
    /// Sets only what is there already.
    Replace,
    Append,
}

fn putting(mut call: Call, run: Run) -> Result<Typed> {
    if !fits_variant(call.arg_type(2), false) {
        let detail = format!("{} cannot be cast to VARIANT", call.arg_type(2).sql());
        return Err(call.mismatch("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", detail));
    }
    call.cast(2, &DataType::Variant)?;
    of_variant(call, &[DataType::String, DataType::Variant, DataType::Boolean])?
        .partial_kernel(DataType::Variant, run)
}

fn setting(call: Call, run: Run) -> Result<Typed> {
    let call = call.defaulting(3, [Typed::constant(true, DataType::Boolean)]);
    call.foldable(3)?;
    putting(call, run)
}

fn set(args: &Args, is_try: bool) -> Result<ArrayRef> {
    match args.array(3)?.as_boolean().iter().next().flatten() {
        Some(creates) => put(args, if creates { Change::Set } else { Change::Replace }, is_try),
        None => variant_column(args.rows, |_, _| Ok(())),
    }
}

fn put(args: &Args, change: Change, is_try: bool) -> Result<ArrayRef> {
    let paths = paths(args, 1, INVALID_PATH, change == Change::Append)?;
    let (roots, values) = (args.array(0)?, args.array(2)?);
    let mut rows = variants_of(&roots).zip(variants_of(&values));
    variant_column(args.rows, |row, put| {
        let (Some((Some(root), Some(value))), Some(path)) = (rows.next(), paths.get(row)) else {
            return Ok(());
        };
        let mut root = Node::of(root);
        match apply(&mut root, path, change, Node::of(value)) {
            Err(_) if is_try => Ok(()),
            outcome => outcome.and_then(|()| put(&root)),
        }
    })
}

fn apply<'a>(
    mut node: &mut Node<'a>,
    path: &'a Path,
    change: Change,
    value: Node<'a>,
) -> Result<()> {
    let creates = matches!(change, Change::Insert | Change::Set);
    let mismatch = || {
        let message = format!("The path '{}' does not suit the variant's shape.", path.text);
        Class::Runtime.error("VARIANT_PATH_TYPE_MISMATCH", message)
    };
    for (at, step) in path.steps.iter().enumerate() {
        let inserts = change == Change::Insert && at + 1 == path.steps.len();
        let missing = || match path.steps.get(at + 1) {
            Some(Step::Key(_)) => Node::Object(Default::default()),
            Some(Step::Index(_)) => Node::Array(Vec::new()),
            None => Node::NULL,
        };
        node = match (node, step) {
            (Node::Object(members), Step::Key(key)) => match members.contains_key(key.as_str()) {
                true if inserts => return Err(repeated_key(key)),
                false if !creates => return Ok(()),
                _ => members.entry(key).or_insert_with(missing),
            },
            (Node::Array(items), Step::Index(index)) => {
                if *index >= items.len() && !creates {
                    return Ok(());
                }
                if *index > items.len() + MAX_PADDING {
                    return Err(Error::argument(format!(
                        "The path '{}' lies more than {MAX_PADDING} items past an array's end.",
                        path.text
                    )));
                }
                if *index >= items.len() || inserts {
                    items.resize(items.len().max(*index), Node::NULL);
                    items.insert(*index, missing());
                }
                &mut items[*index]
            }
            _ => return Err(mismatch()),
        };
    }
    match (change, node) {
        (Change::Append, Node::Array(items)) => items.push(value),
        (Change::Append, _) => return Err(mismatch()),
        (_, node) => *node = value,
    }
    Ok(())
}

fn delete(args: &Args) -> Result<ArrayRef> {
    let lists = (1..args.types.len()).map(|index| paths(args, index, INVALID_PATH, false));
    let lists = lists.collect::<Result<Vec<_>>>()?;
    each_changed(args, |row, root| {
        lists.iter().filter_map(|paths| paths.get(row)).for_each(|path| remove(root, &path.steps));
        true
    })
}

#[recursive::recursive]
fn remove(node: &mut Node, steps: &[Step]) {
    match (node, steps) {
        (Node::Object(members), [Step::Key(key)]) => drop(members.shift_remove(key.as_str())),
        (Node::Array(items), [Step::Index(index)]) if *index < items.len() => {
            drop(items.remove(*index))
        }
        (Node::Object(members), [Step::Key(key), rest @ ..]) => {
            members.get_mut(key.as_str()).into_iter().for_each(|member| remove(member, rest))
        }
        (Node::Array(items), [Step::Index(index), rest @ ..]) => {
            items.get_mut(*index).into_iter().for_each(|item| remove(item, rest))
        }
        _ => {}
    }
}

fn strip_nulls(args: &Args) -> Result<ArrayRef> {
    let in_arrays = Vec::from_iter(args.array(1)?.as_boolean());
    each_changed(args, |row, root| in_arrays[row].map(|it| remove_nulls(root, it)).is_some())
}

#[recursive::recursive]
fn remove_nulls(node: &mut Node, in_arrays: bool) {
    match node {
        Node::Leaf(_) => {}
        Node::Array(items) => {
            items.retain(|item| !(in_arrays && item.is_null()));
            items.iter_mut().for_each(|item| remove_nulls(item, in_arrays));
        }
        Node::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(|member| remove_nulls(member, in_arrays));
        }
    }
}

/// A row is null where `change` returns false.
fn each_changed(args: &Args, change: impl Fn(usize, &mut Node) -> bool) -> Result<ArrayRef> {
    let roots = args.array(0)?;
    let mut roots = variants_of(&roots);
    variant_column(args.rows, |row, put| {
        let Some(mut root) = roots.next().flatten().map(Node::of) else { return Ok(()) };
        if change(row, &mut root) { put(&root) } else { Ok(()) }
    })
}
