//! Functions of variants.

mod edit;
mod read;
mod schema;

pub use read::entries;
pub use schema::{merged_schemas, type_of_each};

use super::kernel::{Args, Parsed};
use super::{Call, Function};
use crate::error::{Class, Result};
use crate::plan::DataType;
use crate::values::variant::Path;

pub const FAMILIES: &[&[Function]] = &[edit::FUNCTIONS, read::FUNCTIONS, schema::FUNCTIONS];

/// The first argument must be a variant, and the others become these types.
fn of_variant<'a>(call: Call<'a>, others: &[DataType]) -> Result<Call<'a>> {
    call.taking(&[&[DataType::Variant], others].concat())
}

/// The paths of an argument. Most changes cannot be made to `$` itself.
fn paths(
    args: &Args,
    index: usize,
    condition: &'static str,
    takes_root: bool,
) -> Result<Parsed<Path>> {
    Parsed::new(args, index, |text| {
        let path = Path::parse(text).filter(|path| takes_root || !path.steps.is_empty());
        path.map(Some).ok_or_else(|| {
            let message = format!(
                "'{text}' is no path to a part of a variant. After `$` come steps such as `.name`, `['name']` and `[0]`."
            );
            Class::Runtime.error(condition, message)
        })
    })
}
