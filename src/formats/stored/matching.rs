//! Which of a file's fields stands for which of a schema's.

use arrow::datatypes::Fields;
use foldhash::HashMap;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;

use super::{STORED_NAME_KEY, field_id};
use crate::error::{Class, Result};
use crate::functions::Rules;
use crate::plan::Field;
use crate::settings::CASE_SENSITIVE;
use crate::storage::InputFile;

/// For each wanted name, the positions of the stored names that may be it. One in another case
/// counts only if neither name has an exact match.
pub fn by_name(wanted: &[&str], stored: &[&str], rules: &Rules) -> Vec<Vec<usize>> {
    // A struct may have two fields of one name, which match in their order.
    let mut unmatched = HashMap::<_, Vec<usize>>::default();
    for (at, name) in stored.iter().enumerate().rev() {
        unmatched.entry(*name).or_default().push(at);
    }
    let exact = |name: &&str| Vec::from_iter(unmatched.get_mut(*name).and_then(Vec::pop));
    let mut found: Vec<_> = wanted.iter().map(exact).collect();
    if rules.case_sensitive || found.iter().all(|places| !places.is_empty()) {
        return found;
    }
    let mut similar = HashMap::<_, Vec<usize>>::default();
    for (name, places) in unmatched {
        similar.entry(name.to_lowercase()).or_default().extend(places);
    }
    for (name, places) in wanted.iter().zip(&mut found).filter(|(_, places)| places.is_empty()) {
        *places = similar.remove(&name.to_lowercase()).unwrap_or_default();
    }
    found
}

pub fn names(fields: &[Field]) -> Vec<&str> {
    fields.iter().map(|field| field.name.as_str()).collect()
}

pub struct Matcher {
    pub rules: Rules,
    /// Whether a field with an id matches the stored one with that id, whatever its name.
    pub uses_ids: bool,
}

impl Matcher {
    pub fn by_name(rules: &Rules) -> Self {
        Self { rules: rules.clone(), uses_ids: false }
    }

    /// The position among `stored` of each wanted field.
    pub fn places(
        &self,
        wanted: &[Field],
        stored: &Fields,
        file: &InputFile,
    ) -> Result<Vec<Option<usize>>> {
        let stored_names: Vec<_> = stored.iter().map(|field| field.name().as_str()).collect();
        let wanted_names =
            wanted.iter().map(|it| it.metadata_text(STORED_NAME_KEY).unwrap_or(&it.name));
        let wanted_names: Vec<_> = wanted_names.collect();
        let with_id = |id: i32| {
            let id = Some(id.to_string());
            let has_id =
                |at: &usize| stored[*at].metadata().get(PARQUET_FIELD_ID_META_KEY) == id.as_ref();
            (0..stored.len()).filter(has_id).collect::<Vec<_>>()
        };
        let place = |(field, named): (&Field, Vec<usize>)| match field_id(field)
            .filter(|_| self.uses_ids)
            .map_or(named, with_id)[..]
        {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            [a, b, ..] => {
                let message = format!(
                    "Both `{}` and `{}` in {file} match the field `{}`. If only their case \
                         differs, set {CASE_SENSITIVE} to true.",
                    stored_names[a.min(b)],
                    stored_names[a.max(b)],
                    field.name
                );
                Err(Class::Runtime.error("AMBIGUOUS_REFERENCE_TO_FIELDS", message))
            }
        };
        wanted.iter().zip(by_name(&wanted_names, &stored_names, &self.rules)).map(place).collect()
    }
}
