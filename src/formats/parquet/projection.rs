//! The columns that a scan wants, as one file stores them.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType as Arrow, FieldRef};
use parquet::schema::types::TypePtr;

use super::ParquetDecoder;
use super::decode::SpareBuffers;
use super::footer::Footer;
use super::times::FileTimes;
use crate::error::{Error, Result};
use crate::formats::source::Wanted;
use crate::formats::stored::conform::Conformer;
use crate::io::UsedFields;
use crate::plan::{DataType, Field};
use crate::storage::InputFile;
use crate::values::leaves::map_leaves;

/// A wanted column that a file has.
pub struct StoredColumn {
    /// Its position in the schema of the read.
    pub wanted: usize,
    pub root: TypePtr,
    pub field: FieldRef,
    /// Positions among the file's leaves: that of its first, and those of the ones to read.
    pub first_leaf: usize,
    pub leaves: Vec<usize>,
    /// Whether a leaf may be a date or a timestamp that needs converting.
    converts_times: bool,
}

pub struct Projection {
    pub decoder: Arc<ParquetDecoder>,
    pub file: InputFile,
    pub footer: Arc<Footer>,
    pub wanted: Arc<Wanted>,
    pub times: FileTimes,
    pub buffers: Arc<SpareBuffers>,
    /// One for each wanted column.
    pub columns: Vec<Option<Arc<StoredColumn>>>,
}

impl Projection {
    pub fn new(
        decoder: Arc<ParquetDecoder>,
        file: &InputFile,
        footer: Arc<Footer>,
        wanted: &Arc<Wanted>,
    ) -> Result<Self> {
        let times = decoder.times.for_file(&footer)?;
        let (file, wanted) = (file.clone(), wanted.clone());
        let (buffers, columns) = Default::default();
        let mut projection = Self { decoder, file, footer, wanted, times, buffers, columns };
        projection.columns = projection.find_columns()?;
        Ok(projection)
    }

    fn find_columns(&self) -> Result<Vec<Option<Arc<StoredColumn>>>> {
        let (schema, stored) = (self.footer.arrow.parquet_schema(), self.footer.arrow.schema());
        // The library leaves out a group that has no leaves, so fields are found by their leaves.
        let mut first_leaves = Vec::from_iter(0..schema.num_columns());
        first_leaves.dedup_by_key(|leaf| schema.get_column_root_idx(*leaf));
        let places =
            self.decoder.matcher.places(&self.wanted.fields, stored.fields(), &self.file)?;
        let column = |wanted: &usize| {
            let Some((at, first_leaf)) =
                places[*wanted].and_then(|at| Some((at, *first_leaves.get(at)?)))
            else {
                return Ok(None);
            };
            let field = stored.fields()[at].clone();
            let used = self.wanted.used_fields.get(wanted).unwrap_or(&UsedFields::All);
            let data_type = &self.wanted.fields[*wanted].data_type;
            let leaves = self.used_leaves(field.data_type(), first_leaf, data_type, used)?;
            let is_time =
                |leaf: &usize| self.times.affects(self.footer.stored.column(*leaf).physical_type());
            let converts_times = leaves.iter().any(is_time);
            let root = schema.get_column_root_ptr(first_leaf);
            let column =
                StoredColumn { wanted: *wanted, root, field, first_leaf, leaves, converts_times };
            Ok(Some(Arc::new(column)))
        };
        self.wanted.columns.iter().map(column).collect()
    }

    /// The leaves that the used parts of a value need, in their order. There is always one, since
    /// only a leaf tells where the structs and lists around it are null.
    #[recursive::recursive]
    fn used_leaves(
        &self,
        stored: &Arrow,
        first: usize,
        wanted: &DataType,
        used: &UsedFields,
    ) -> Result<Vec<usize>> {
        Ok(match (stored, wanted, used) {
            (Arrow::Struct(members), DataType::Struct(fields), UsedFields::Only(used)) => {
                let places = self.decoder.matcher.places(fields, members, &self.file)?;
                let (mut leaves, mut next) = (Vec::new(), first);
                for (at, member) in members.iter().enumerate() {
                    let (inner, count) = (member.data_type(), count_leaves(member.data_type()));
                    let found =
                        used.iter().find(|(field, _)| places.get(**field) == Some(&Some(at)));
                    let has_twin = |other: &FieldRef| {
                        !Arc::ptr_eq(other, member) && other.name() == member.name()
                    };
                    match found {
                        // Fields of one name match in their order, so none of them may be missing.
                        Some(_) if members.iter().any(has_twin) => {
                            return Ok(Vec::from_iter(first..first + count_leaves(stored)));
                        }
                        Some((field, used)) => leaves.extend(self.used_leaves(
                            inner,
                            next,
                            &fields[*field].data_type,
                            used,
                        )?),
                        None => {}
                    }
                    next += count;
                }
                match (leaves.is_empty(), members.first()) {
                    (true, Some(member)) => fewest_leaves(member.data_type(), first),
                    _ => leaves,
                }
            }
            (Arrow::List(item), DataType::Array { element, .. }, _) => {
                self.used_leaves(item.data_type(), first, element, used)?
            }
            (Arrow::Map(entry, _), DataType::Map { value, .. }, UsedFields::Only(used))
                if let Arrow::Struct(pair) = entry.data_type() =>
            {
                let nothing = UsedFields::nothing();
                let used = used.get(&UsedFields::MAP_VALUES).unwrap_or(&nothing);
                let of_keys = first..first + count_leaves(pair[0].data_type());
                let of_values = self.used_leaves(pair[1].data_type(), of_keys.end, value, used)?;
                of_keys.chain(of_values).collect()
            }
            _ => Vec::from_iter(first..first + count_leaves(stored)),
        })
    }

    /// The wanted columns that the file has.
    pub fn stored(&self) -> impl Iterator<Item = &Arc<StoredColumn>> {
        self.columns.iter().flatten()
    }

    /// Those of all the wanted columns, one column after another.
    pub fn leaves(&self) -> impl Iterator<Item = usize> {
        self.stored().flat_map(|column| column.leaves.iter().copied())
    }

    /// How many leaves of the wanted columns are not read, and so are filled with nulls.
    pub fn null_leaves(&self) -> usize {
        let all = self.wanted.selected().map(|field| count_leaves(&field.data_type.to_arrow()));
        all.sum::<usize>().saturating_sub(self.leaves().count())
    }

    /// From a column's values as they were decoded to the type of the read's schema.
    pub fn convert(&self, column: &StoredColumn, mut values: ArrayRef) -> Result<ArrayRef> {
        let Field { name, data_type, .. } = &self.wanted.fields[column.wanted];
        let conformer = Conformer {
            file: &self.file,
            column: name,
            matcher: &self.decoder.matcher,
            truncates_nanos: self.decoder.times.truncates_nanos,
        };
        if column.converts_times {
            let mut leaves = column.leaves.iter();
            values = map_leaves(&values, &mut |decoded| {
                let leaf = leaves.next().ok_or_else(|| Error::internal("a leaf has no type"))?;
                let stored = self.footer.stored.column(*leaf).physical_type();
                self.times.read(decoded, stored, &|| conformer.place())
            })?;
        }
        match self.wanted.shadowed.contains(&column.wanted) {
            true => conformer.conform(&values, &DataType::from_arrow(values.data_type())?),
            false => conformer.conform(&values, data_type),
        }
    }
}

#[recursive::recursive]
pub fn count_leaves(stored: &Arrow) -> usize {
    match stored {
        Arrow::Struct(members) => members.iter().map(|it| count_leaves(it.data_type())).sum(),
        Arrow::List(item) | Arrow::Map(item, _) => count_leaves(item.data_type()),
        _ => 1,
    }
}

/// The library reads a map only with both keys and values.
#[recursive::recursive]
fn fewest_leaves(stored: &Arrow, first: usize) -> Vec<usize> {
    match stored {
        Arrow::Struct(members) if let Some(member) = members.first() => {
            fewest_leaves(member.data_type(), first)
        }
        Arrow::List(item) => fewest_leaves(item.data_type(), first),
        _ => Vec::from_iter(first..first + count_leaves(stored)),
    }
}
