//! The filters that a source is given.

use super::expr::{listed, literal};
use crate::io::{Comparison, Filter, Test};

#[recursive::recursive]
pub(super) fn pushed(filter: &Filter) -> String {
    match filter {
        Filter::And(left, right) => format!("{} AND {}", pushed(left), pushed(right)),
        Filter::Or(left, right) => format!("({} OR {})", pushed(left), pushed(right)),
        Filter::Test { path, test, .. } => format!("{} {}", path.join("."), test_text(test)),
    }
}

fn test_text(test: &Test) -> String {
    match test {
        Test::IsNull => "IS NULL".to_owned(),
        Test::IsNotNull => "IS NOT NULL".to_owned(),
        Test::Compare(comparison, value) => format!("{} {}", symbol(*comparison), literal(value)),
        Test::In(values) if let [value] = &values[..] => format!("= {}", literal(value)),
        Test::In(values) => format!("IN {}", listed(values, literal)),
        Test::StartsWith(prefix) => format!("starts with {}", literal(&prefix.as_str().into())),
    }
}

fn symbol(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::NotEqual => "!=",
        Comparison::Less => "<",
        Comparison::LessOrEqual => "<=",
        Comparison::Greater => ">",
        Comparison::GreaterOrEqual => ">=",
    }
}
