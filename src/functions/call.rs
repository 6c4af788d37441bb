//! One call of a function while it is being built.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;

use super::cast::implicit_cast;
use super::coercion::{converts_implicitly, wider_type};
use super::kernel::{Guarantees, Run, apply_with};
use super::{Rules, Typed};
use crate::error::{Class, Error, Result};
use crate::plan::DataType;

pub struct Call<'a> {
    pub function: &'static str,
    pub args: Vec<Typed>,
    pub rules: &'a Rules,
    /// How the call is spelt in generated column names and in errors.
    pub name: String,
}

impl<'a> Call<'a> {
    pub fn new(function: &'static str, args: Vec<Typed>, rules: &'a Rules) -> Self {
        Self { function, args, rules, name: String::new() }.spelt(function)
    }

    /// Spelt `function(a, b)`.
    pub fn spelt(self, function: &str) -> Self {
        let name = format!("{function}({})", self.arg_names().join(", "));
        self.named(name)
    }

    /// Spelt `(a operator b)`.
    pub fn infix(self, operator: &str) -> Self {
        let name = format!("({})", self.arg_names().join(&format!(" {operator} ")));
        self.named(name)
    }

    pub fn named(self, name: String) -> Self {
        Self { name, ..self }
    }

    pub fn arg_names(&self) -> Vec<&str> {
        self.args.iter().map(|arg| arg.name.as_str()).collect()
    }

    pub fn arg_type(&self, index: usize) -> &DataType {
        &self.args[index].data_type
    }

    pub fn mismatch(&self, condition: &'static str, detail: impl std::fmt::Display) -> Error {
        Class::Analysis.error(condition, format!("Cannot resolve \"{}\": {detail}.", self.name))
    }

    pub fn unexpected(&self, index: usize, wanted: &str) -> Error {
        let Typed { name, data_type, .. } = &self.args[index];
        let detail = format!(
            "argument {} must be {wanted}, but \"{name}\" is {}",
            index + 1,
            data_type.sql()
        );
        self.mismatch("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", detail)
    }

    pub fn operands_differ(&self) -> Error {
        let detail =
            format!("{} and {} do not go together", self.arg_type(0).sql(), self.arg_type(1).sql());
        self.mismatch("DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES", detail)
    }

    /// The error for operands that an arithmetic operator does not take.
    pub fn wrong_operands(&self) -> Error {
        match wider_type(self.arg_type(0), self.arg_type(1), self.rules) {
            None => self.operands_differ(),
            Some(other) => self.mismatch(
                "DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE",
                format!("{} does not take {}", self.function, other.sql()),
            ),
        }
    }

    pub fn cast(&mut self, index: usize, to: &DataType) -> Result<()> {
        let placeholder = Typed::constant(false, DataType::Boolean);
        let arg = std::mem::replace(&mut self.args[index], placeholder);
        self.args[index] = implicit_cast(arg, to, self.rules)?;
        Ok(())
    }

    pub fn cast_all(mut self, to: &DataType) -> Result<Self> {
        (0..self.args.len()).try_for_each(|index| self.cast(index, to))?;
        Ok(self)
    }

    /// Converts the arguments to these types, the last of which repeats.
    pub fn taking(mut self, types: &[DataType]) -> Result<Self> {
        for index in 0..self.args.len() {
            let wanted = &types[index.min(types.len() - 1)];
            if !converts_implicitly(self.arg_type(index), wanted) {
                return Err(self.unexpected(index, &wanted.sql()));
            }
            self.cast(index, wanted)?;
        }
        Ok(self)
    }

    /// Converts the chosen arguments to the type that holds them all, and returns it.
    pub fn unify(&mut self, chosen: impl Iterator<Item = usize> + Clone) -> Result<DataType> {
        let mut types: Vec<_> = chosen.clone().map(|index| self.arg_type(index)).collect();
        if !self.rules.ansi {
            // Text goes first, since it absorbs types that share nothing else.
            types.sort_by_key(|data_type| !data_type.contains(&|inner| *inner == DataType::String));
        }
        let widest = types
            .iter()
            .try_fold(DataType::Null, |widest, next| wider_type(&widest, next, self.rules));
        let Some(widest) = widest else {
            let types: Vec<_> = types.iter().map(|data_type| data_type.sql()).collect();
            let detail = format!("no one type holds {}", types.join(", "));
            return Err(self.mismatch("DATATYPE_MISMATCH.DATA_DIFF_TYPES", detail));
        };
        chosen.into_iter().try_for_each(|index| self.cast(index, &widest))?;
        Ok(widest)
    }

    fn any_nullable(&self) -> bool {
        self.args.iter().any(|arg| arg.nullable)
    }

    /// The result of a kernel, null where an argument may be.
    pub fn kernel(self, output: DataType, run: Run) -> Result<Typed> {
        self.kernel_with(Guarantees::default(), output, run)
    }

    /// A kernel that never fails, and gives null wherever an argument is null.
    pub fn total_kernel(self, output: DataType, run: Run) -> Result<Typed> {
        self.kernel_with(Guarantees::ALL, output, run)
    }

    pub fn kernel_with(self, guarantees: Guarantees, output: DataType, run: Run) -> Result<Typed> {
        let nullable = self.any_nullable();
        let expr = apply_with(self.function, run, guarantees, self.args, &output, self.rules);
        Ok(Typed { expr, data_type: output, nullable, name: self.name })
    }

    /// The result of an expression of DataFusion's own, null where an argument may be.
    pub fn expression(
        self,
        output: DataType,
        build: impl FnOnce(Vec<Expr>) -> Expr,
    ) -> Result<Typed> {
        let nullable = self.any_nullable();
        let expr = build(self.args.into_iter().map(|arg| arg.expr).collect());
        Ok(Typed { expr, data_type: output, nullable, name: self.name })
    }

    /// Fills in the optional arguments, which start at `first`. Spark shows them in the name.
    pub fn defaulting(mut self, first: usize, defaults: impl IntoIterator<Item = Typed>) -> Self {
        let given = self.args.len() - first;
        self.args.extend(defaults.into_iter().skip(given));
        let function = self.function;
        self.spelt(function)
    }

    /// A kernel that can give null where no argument is.
    pub fn partial_kernel(self, output: DataType, run: Run) -> Result<Typed> {
        Ok(self.kernel(output, run)?.with_nullable(true))
    }

    /// The value of an argument that must be known before execution.
    pub fn foldable(&self, index: usize) -> Result<&ScalarValue> {
        self.args[index].value().ok_or_else(|| {
            let detail = format!("argument {} must be a constant", index + 1);
            self.mismatch("DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", detail)
        })
    }

    pub fn foldable_text(&self, index: usize) -> Result<Option<&str>> {
        Ok(self.foldable(index)?.try_as_str().flatten())
    }

    /// This call as another function of other arguments, under its own name.
    pub fn rewritten(&self, function: &str, args: Vec<Typed>) -> Result<Typed> {
        Ok(super::call(function, args, self.rules)?.named(&self.name))
    }
}
