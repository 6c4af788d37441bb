//! A scan's request, for other files than those that it was made for.

use std::sync::Arc;

use super::FileColumn;
use crate::error::{Error, Result};
use crate::io::{ScanRequest, Source};
use crate::plan::Field;

/// The request for files that were listed after the plan was resolved, and whose folders may give
/// the columns another order. `lost` makes the error for a column that they no longer have.
pub fn by_name(
    request: ScanRequest,
    files: &dyn Source,
    lost: impl Fn(&str) -> Error,
) -> Result<ScanRequest> {
    let added = request.fields.iter().filter(|field| FileColumn::named(&field.name).is_some());
    let present = files.schema().fields;
    let fields: Arc<[Field]> = present.iter().chain(added).cloned().collect();
    let position = |column: &usize| {
        let Field { name, data_type, .. } = &request.fields[*column];
        let is_same = |field: &Field| {
            field.name == *name && field.data_type.to_arrow() == data_type.to_arrow()
        };
        fields.iter().position(is_same).ok_or_else(|| lost(name))
    };
    let columns = request.columns.iter().map(position).collect::<Result<_>>()?;
    Ok(ScanRequest { fields, columns, ..request })
}
