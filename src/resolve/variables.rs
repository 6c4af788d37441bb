//! A session's variables, which a name stands for where no column has it.

use std::collections::HashMap;

use super::scope::Scope;
use crate::error::Result;
use crate::functions::Typed;
use crate::plan::{ExprRef, Literal};

#[derive(Clone)]
pub struct Variable {
    pub value: Literal,
    pub default: ExprRef,
}

/// By their names in lower case.
pub type Variables = HashMap<String, Variable>;

impl Variable {
    /// Each way to read a path as `[[system.]session.]name`, and the fields that follow.
    pub fn readings(path: &[String]) -> impl Iterator<Item = (String, &[String])> {
        let qualifiers: [&[&str]; 3] = [&["system", "session"], &["session"], &[]];
        qualifiers.into_iter().filter_map(move |qualifier| {
            let (start, rest) = path.split_at_checked(qualifier.len())?;
            let (name, fields) = rest.split_first()?;
            let is_qualified = start.iter().zip(qualifier).all(|(a, b)| a.eq_ignore_ascii_case(b));
            is_qualified.then(|| (name.to_lowercase(), fields))
        })
    }
}

impl Scope<'_> {
    /// `None` also while an enclosing query may yet have such a column.
    pub(super) fn variable(&self, path: &[String]) -> Option<Result<Typed>> {
        let variables = Some(&self.context.variables).filter(|_| !self.context.may_wait)?;
        Variable::readings(path).find_map(|(name, fields)| {
            let value = Typed::literal(&variables.get(&name)?.value, self.rules);
            Some(value.and_then(|value| {
                let name = format!("variablereference(system.session.{name}={})", value.name);
                self.field_at(value.named(name).with_nullable(true), fields)
            }))
        })
    }
}
