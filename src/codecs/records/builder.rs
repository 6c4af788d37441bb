//! A column of any type under construction. Unlike Arrow's builders it can take values back,
//! which a record that proves malformed halfway needs.

use arrow::array::{ArrayData, ArrayRef, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, MutableBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{ArrowNativeType, DataType as Arrow};
use foldhash::HashMap;

use crate::error::Result;
use crate::plan::DataType;
use crate::values::arrays::checked_texts;
use crate::values::bytes::are_equal;
use crate::values::sizes::check_bytes;

/// A row pays for every column, even those that its record lacks, so wide batches must be short.
const BATCH_CELLS: usize = 4 << 20;

pub struct Builder {
    pub data_type: DataType,
    /// An array's elements, a map's keys and values, or a struct's fields.
    pub children: Vec<Builder>,
    layout: Layout,
    valid: Vec<bool>,
    values: MutableBuffer,
    offsets: Vec<i32>,
    /// The positions of a struct's fields.
    positions: HashMap<String, usize>,
    lowercase_positions: HashMap<String, usize>,
    /// The keys of the latest object in their order, each with its field's position.
    latest_keys: Vec<(String, Option<usize>)>,
    /// How many columns each row adds a value to.
    width: usize,
}

#[derive(Clone, Copy)]
enum Layout {
    /// This many bytes for each value. A boolean takes one until the column is finished.
    Fixed(usize),
    Bytes,
    List,
    Struct,
}

impl Builder {
    #[recursive::recursive]
    pub fn new(data_type: &DataType) -> Self {
        let mut positions = HashMap::<String, usize>::default();
        let (layout, children): (_, Vec<Self>) = match data_type {
            DataType::String | DataType::Binary => (Layout::Bytes, Vec::new()),
            DataType::Array { element, .. } => (Layout::List, vec![Self::new(element)]),
            DataType::Map { key, value, .. } => {
                (Layout::List, vec![Self::new(key), Self::new(value)])
            }
            DataType::Struct(fields) => {
                positions.extend(fields.iter().map(|field| field.name.clone()).zip(0..));
                (Layout::Struct, fields.iter().map(|field| Self::new(&field.data_type)).collect())
            }
            DataType::Variant => {
                (Layout::Struct, vec![Self::new(&DataType::Binary), Self::new(&DataType::Binary)])
            }
            other => (Layout::Fixed(other.to_arrow().primitive_width().unwrap_or(1)), Vec::new()),
        };
        Self {
            data_type: data_type.clone(),
            width: 1 + children.iter().map(|child| child.width).sum::<usize>(),
            children,
            layout,
            valid: Vec::new(),
            values: MutableBuffer::new(0),
            offsets: vec![0],
            lowercase_positions: positions
                .iter()
                .map(|(name, position)| (name.to_lowercase(), *position))
                .collect(),
            positions,
            latest_keys: Vec::new(),
        }
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.valid.len()
    }

    /// How many rows make a batch.
    pub fn batch_rows(&self) -> usize {
        BATCH_CELLS.div_ceil(self.width)
    }

    pub fn position(&self, field: &str) -> Option<usize> {
        self.positions.get(field).copied()
    }

    /// That of an object's key of this number. Most objects have the keys of the one before.
    #[inline]
    pub fn position_of_key(&mut self, number: usize, key: &str) -> Option<usize> {
        match self.latest_keys.get(number) {
            Some((latest, position)) if are_equal(latest.as_bytes(), key.as_bytes()) => *position,
            _ => self.position_of_new_key(number, key),
        }
    }

    fn position_of_new_key(&mut self, number: usize, key: &str) -> Option<usize> {
        const MOST_KEYS: usize = 4096;
        let position = self.position(key);
        if let Some(latest) = self.latest_keys.get_mut(number) {
            key.clone_into(&mut latest.0);
            latest.1 = position;
        } else if number == self.latest_keys.len() && number < MOST_KEYS {
            self.latest_keys.push((key.to_owned(), position));
        }
        position
    }

    pub fn position_in_any_case(&self, field: &str) -> Option<usize> {
        self.lowercase_positions.get(&field.to_lowercase()).copied()
    }

    #[inline]
    pub fn push<T: ArrowNativeType>(&mut self, value: T) {
        self.values.push(value);
        self.valid.push(true);
    }

    #[inline]
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        self.values.extend_from_slice(bytes);
        self.offsets.push(self.values.len() as i32);
        self.valid.push(true);
    }

    /// Ends an array, a map or a struct. Fields that were given no value are null.
    pub fn close(&mut self) {
        self.end_row(true);
    }

    #[inline]
    pub fn push_null(&mut self) {
        self.end_row(false);
    }

    #[inline]
    fn end_row(&mut self, valid: bool) {
        match self.layout {
            Layout::Fixed(width) => self.values.extend_zeros(width),
            Layout::Bytes => self.offsets.push(self.values.len() as i32),
            Layout::List => self.offsets.push(self.children[0].rows() as i32),
            Layout::Struct => self.fill_fields(),
        }
        self.valid.push(valid);
    }

    fn fill_fields(&mut self) {
        let row = self.valid.len();
        self.children.iter_mut().filter(|field| field.rows() == row).for_each(Self::push_null);
    }

    /// Keeps the first rows, and drops what was pushed for a row that is not closed.
    pub fn truncate(&mut self, rows: usize) {
        self.valid.truncate(rows);
        self.offsets.truncate(rows + 1);
        let (bytes, inner_rows) = match self.layout {
            Layout::Fixed(width) => (rows * width, 0),
            Layout::Bytes => (self.offsets[rows] as usize, 0),
            Layout::List => (0, self.offsets[rows] as usize),
            Layout::Struct => (0, rows),
        };
        self.values.truncate(bytes);
        self.children.iter_mut().for_each(|child| child.truncate(inner_rows));
    }

    /// Takes the column and leaves the builder empty, with room for as much again.
    pub fn finish(&mut self) -> Result<ArrayRef> {
        self.take().map(make_array)
    }

    #[recursive::recursive]
    fn take(&mut self) -> Result<ArrayData> {
        let (arrow, rows) = (self.data_type.to_arrow(), self.rows());
        let nulls = self
            .valid
            .contains(&false)
            .then(|| NullBuffer::new(BooleanBuffer::collect_bool(rows, |row| self.valid[row])));
        self.valid.clear();
        let room = MutableBuffer::new(self.values.len() + self.values.len() / 16);
        let values = Buffer::from(std::mem::replace(&mut self.values, room));
        let offsets = Buffer::from_slice_ref(&self.offsets);
        self.offsets.truncate(1);
        let mut children = self.children.iter_mut().map(Self::take).collect::<Result<Vec<_>>>()?;
        let buffers = match (&arrow, self.layout) {
            (Arrow::Null, _) => return Ok(ArrayData::new_null(&arrow, rows)),
            (Arrow::Utf8, _) => {
                check_bytes(values.len())?;
                return Ok(
                    checked_texts(OffsetBuffer::new(offsets.into()), values, nulls)?.to_data()
                );
            }
            (Arrow::Boolean, _) => {
                vec![BooleanBuffer::collect_bool(rows, |row| values[row] != 0).into_inner()]
            }
            (Arrow::Map(entries, _), _) => {
                let pairs = ArrayData::builder(entries.data_type().clone()).len(children[0].len());
                children = vec![pairs.child_data(children).build()?];
                vec![offsets]
            }
            (_, Layout::Fixed(_)) => vec![values],
            (_, Layout::Bytes) => vec![offsets, values],
            (_, Layout::List) => vec![offsets],
            (_, Layout::Struct) => Vec::new(),
        };
        let column = ArrayData::builder(arrow).len(rows).nulls(nulls);
        Ok(column.buffers(buffers).child_data(children).build()?)
    }
}
