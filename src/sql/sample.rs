//! TABLESAMPLE, which keeps the rows that `df.sample` would.

use sqlparser::ast::{self, TableSampleKind, TableSampleUnit};

use super::expr::Converter;
use super::refuse_clauses;
use crate::error::{Class, Result};
use crate::plan::{DataType, Expr, Step, Tree};

impl Converter<'_> {
    pub fn sampled(&mut self, rows: Tree, clause: Option<&TableSampleKind>) -> Result<Tree> {
        let Some(
            TableSampleKind::BeforeTableAlias(sample) | TableSampleKind::AfterTableAlias(sample),
        ) = clause
        else {
            return Ok(rows);
        };
        let ast::TableSample { modifier: _, name, quantity, seed, bucket, offset } = &**sample;
        refuse_clauses([(
            "a method or an OFFSET in TABLESAMPLE",
            name.is_some() || offset.is_some(),
        )])?;
        let number = |text: &dyn ToString| text.to_string().parse::<f64>().unwrap_or(f64::NAN);
        let fraction = match (quantity, bucket) {
            (
                Some(ast::TableSampleQuantity { value, unit: Some(unit), parenthesized: _ }),
                None,
            ) => match unit {
                TableSampleUnit::Percent => number(value) / 100.0,
                TableSampleUnit::Rows => {
                    return Ok(
                        rows.then(Step::Limit(self.parameters.whole_number(&*self.expr(value)?)?))
                    );
                }
            },
            (None, Some(ast::TableSampleBucket { bucket, total, on: None })) => {
                number(bucket) / number(total)
            }
            _ => {
                let message = "TABLESAMPLE takes n PERCENT, n ROWS or BUCKET n OUT OF m.";
                return Err(Class::Parse.error("_LEGACY_ERROR_TEMP_0015", message));
            }
        };
        if !(0.0..=1.0).contains(&fraction) {
            let message = "TABLESAMPLE takes a share from 0 to 100 percent.";
            return Err(Class::Parse.error("INVALID_TABLESAMPLE_FRACTION", message));
        }
        let seed = match seed {
            Some(ast::TableSampleSeed { value, modifier: _ }) => {
                self.parameters.whole_number(&*self.expr(&ast::Expr::Value(value.clone()))?)?
            }
            None => rand::random(),
        };
        let draw = Expr::call("rand", [Expr::literal(seed, DataType::Long)]);
        Ok(rows
            .then(Step::Filter(Expr::call("<", [draw, Expr::literal(fraction, DataType::Double)]))))
    }
}
