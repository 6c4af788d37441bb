//! What a plan asks of a source.

use std::sync::Arc;

use super::columns::Demand;
use super::scan_filters::{Rows, rows_where};
use super::struct_fields::FieldUses;
use crate::error::Result;
use crate::functions::program::{Id, reference, substitute};
use crate::io::{RowLimit, ScanRequest, Source, SourceSchema};
use crate::plan::Field;

pub fn scan_request(
    source: &dyn Source,
    fields: &Arc<[Field]>,
    ids: &[Id],
    demand: Demand,
    open_ended: bool,
    field_uses: &FieldUses,
) -> Result<ScanRequest> {
    let position = |id: &str| ids.iter().position(|known| **known == *id);
    let schema = SourceSchema { fields: fields.clone(), sampled: source.schema().sampled };
    let (mut filters, mut limit) = (Vec::new(), demand.limit);
    for filter in demand.filters.into_iter().rev() {
        let by_position = |id: &str| Some(reference(&position(id)?.to_string()));
        match rows_where(&substitute(filter.clone(), by_position)?, true, &schema) {
            Rows::All => {}
            Rows::None => limit = Some(RowLimit::Exactly(0)),
            Rows::Where(filter) => filters.push(filter),
        }
    }
    let columns: Vec<_> = (0..ids.len()).filter(|at| demand.columns.contains(&ids[*at])).collect();
    let used_fields = columns.iter().map(|at| field_uses.of(&ids[*at])).collect();
    let ignores_order = demand.ignores_order;
    Ok(ScanRequest {
        fields: fields.clone(),
        columns,
        used_fields,
        open_ended,
        filters,
        limit,
        ignores_order,
    })
}
