//! A variant as a tree, while it is built or changed.

use indexmap::IndexMap;
use parquet_variant::{
    ObjectFieldBuilder, Variant, VariantBuilder, VariantBuilderExt, VariantDecimal4,
    VariantDecimal8, VariantDecimal16,
};

use crate::error::Result;

#[derive(Clone)]
pub enum Node<'a> {
    /// Neither a list nor an object.
    Leaf(Variant<'a, 'a>),
    Array(Vec<Node<'a>>),
    Object(IndexMap<&'a str, Node<'a>>),
}

impl<'a> Node<'a> {
    pub const NULL: Self = Self::Leaf(Variant::Null);

    #[recursive::recursive]
    pub fn of(variant: Variant<'a, 'a>) -> Self {
        match variant {
            Variant::List(items) => Self::Array(items.iter().map(Self::of).collect()),
            Variant::Object(members) => {
                Self::Object(members.iter().map(|(key, it)| (key, Self::of(it))).collect())
            }
            leaf => Self::Leaf(leaf),
        }
    }

    pub fn leaf(value: impl Into<Variant<'a, 'a>>) -> Self {
        Self::Leaf(value.into())
    }

    /// In the fewest bytes that hold it.
    pub fn integer(value: i64) -> Self {
        let narrow = i8::try_from(value).map(Self::leaf);
        let narrow = narrow.or_else(|_| i16::try_from(value).map(Self::leaf));
        narrow.or_else(|_| i32::try_from(value).map(Self::leaf)).unwrap_or(Self::leaf(value))
    }

    /// Nothing, if it has more than 38 digits.
    pub fn decimal(unscaled: i128, scale: u8) -> Option<Self> {
        let four = || VariantDecimal4::try_new(unscaled.try_into().ok()?, scale).ok();
        let eight = || VariantDecimal8::try_new(unscaled.try_into().ok()?, scale).ok();
        let sixteen = || VariantDecimal16::try_new(unscaled, scale).ok();
        four()
            .map(Self::leaf)
            .or_else(|| eight().map(Self::leaf))
            .or_else(|| sixteen().map(Self::leaf))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Leaf(Variant::Null))
    }

    /// The value and the metadata.
    pub fn encode(&self) -> Result<(Vec<u8>, Vec<u8>)> {
        let mut builder = VariantBuilder::new();
        self.append_to(&mut builder)?;
        let (metadata, value) = builder.try_finish()?;
        Ok((value, metadata))
    }

    fn append_to(&self, builder: &mut impl VariantBuilderExt) -> Result<()> {
        stacker::maybe_grow(64 << 10, 1 << 20, || {
            match self {
                Self::Leaf(leaf) => builder.append_value(leaf.clone()),
                Self::Array(items) => {
                    let mut list = builder.try_new_list()?;
                    items.iter().try_for_each(|item| item.append_to(&mut list))?;
                    list.finish();
                }
                Self::Object(members) => {
                    let mut object = builder.try_new_object()?;
                    for (key, member) in members {
                        member.append_to(&mut ObjectFieldBuilder::new(key, &mut object))?;
                    }
                    object.finish();
                }
            }
            Ok(())
        })
    }
}
