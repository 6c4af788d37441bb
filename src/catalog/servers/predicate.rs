//! Filters on partitions, as a condition that a metastore takes. It may let more partitions through
//! than the filters do, and never fewer.

use datafusion::common::ScalarValue;

use crate::io::{Comparison, Filter, Test};
use crate::plan::{DataType, Field};

/// Glue's limit.
const MOST_BYTES: usize = 2048;

pub struct Predicate<'a> {
    pub columns: &'a [Field],
    pub quotes_dates: bool,
}

impl Predicate<'_> {
    pub fn of(&self, filters: &[Filter]) -> Option<String> {
        let texts = filters.iter().filter_map(|filter| self.text(filter));
        texts.fold(None, |all, text| {
            let longer = all.as_ref().map_or(text.clone(), |all| format!("{all} and {text}"));
            if longer.len() <= MOST_BYTES { Some(longer) } else { all }
        })
    }

    #[recursive::recursive]
    fn text(&self, filter: &Filter) -> Option<String> {
        match filter {
            Filter::And(a, b) => match (self.text(a), self.text(b)) {
                (Some(a), Some(b)) => Some(format!("({a} and {b})")),
                (a, b) => a.or(b),
            },
            Filter::Or(a, b) => Some(format!("({} or {})", self.text(a)?, self.text(b)?)),
            Filter::Test { path, data_type, test } => {
                let is_it = |it: &&Field| [&*it.name] == path[..] && it.data_type == *data_type;
                let column = self.columns.iter().find(is_it)?.name.to_lowercase();
                let is_plain = column.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
                self.test(&column, data_type, test).filter(|_| is_plain)
            }
        }
    }

    fn test(&self, column: &str, data_type: &DataType, test: &Test) -> Option<String> {
        match test {
            Test::In(values) => {
                let equal = |value| Some(format!("{column} = {}", self.literal(value, data_type)?));
                let choices = values.iter().map(equal).collect::<Option<Vec<_>>>()?;
                Some(format!("({})", choices.join(" or ")))
            }
            // The metastore's database orders other text by its own collation.
            Test::Compare(_, ScalarValue::Utf8(Some(text)))
                if !text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') =>
            {
                None
            }
            Test::Compare(comparison, value) => {
                let operator = match comparison {
                    Comparison::NotEqual => return None,
                    Comparison::Less => "<",
                    Comparison::LessOrEqual => "<=",
                    Comparison::Greater => ">",
                    Comparison::GreaterOrEqual => ">=",
                };
                Some(format!("{column} {operator} {}", self.literal(value, data_type)?))
            }
            Test::IsNull | Test::IsNotNull | Test::StartsWith(_) => None,
        }
    }

    /// Hive's conditions have no way to escape a quote, so only harmless text is sent.
    fn literal(&self, value: &ScalarValue, data_type: &DataType) -> Option<String> {
        let text = value.to_string();
        let is_harmless = text.chars().all(|c| c.is_alphanumeric() || " -_.:/+@".contains(c));
        match data_type {
            _ if !is_harmless || text.is_empty() => None,
            DataType::Date if text.len() != "2000-01-01".len() => None,
            DataType::Date if !self.quotes_dates => Some(text),
            DataType::String | DataType::Date => Some(format!("'{text}'")),
            _ => data_type.is_integral().then_some(text),
        }
    }
}
