//! Expressions that change the parts of an array, a map or a struct. `None` stands for no change.

use std::sync::Arc;

use crate::plan::{DataType, Expr, ExprRef};

const KEY: &str = "key";
const ITEM: &str = "item";

/// A map's key, inside the expression that changes it.
pub fn key() -> ExprRef {
    Expr::named(KEY)
}

/// An array's element or a map's value, inside the expression that changes it.
pub fn item() -> ExprRef {
    Expr::named(ITEM)
}

pub fn member(value: &ExprRef, name: &str) -> ExprRef {
    Arc::new(Expr::Extract { base: value.clone(), key: Expr::literal(name, DataType::String) })
}

fn with_lambda(function: &str, value: ExprRef, parameters: &[&str], body: ExprRef) -> ExprRef {
    let parameters = parameters.iter().map(|name| (*name).to_owned()).collect();
    Expr::call(function, [value, Arc::new(Expr::Lambda { parameters, body })])
}

pub fn changed_array(array: &ExprRef, element: Option<ExprRef>) -> Option<ExprRef> {
    element.map(|element| with_lambda("transform", array.clone(), &[ITEM], element))
}

/// Whether every [`item`] of an array passes the test.
pub fn every(array: ExprRef, test: ExprRef) -> ExprRef {
    with_lambda("forall", array, &[ITEM], test)
}

pub fn changed_map(map: &ExprRef, key: Option<ExprRef>, value: Option<ExprRef>) -> Option<ExprRef> {
    let changes = [("transform_keys", key), ("transform_values", value)];
    changes.into_iter().fold(None, |changed, (function, body)| match body {
        Some(body) => {
            Some(with_lambda(function, changed.unwrap_or_else(|| map.clone()), &[KEY, ITEM], body))
        }
        None => changed,
    })
}

/// A struct of these fields of the old one, each as it is unless it has a change. Null stays null.
pub fn rebuilt_struct(old: &ExprRef, members: Vec<(&str, Option<ExprRef>)>) -> ExprRef {
    let pairs = members.into_iter().flat_map(|(name, changed)| {
        [Expr::literal(name, DataType::String), changed.unwrap_or_else(|| member(old, name))]
    });
    let is_null = Expr::call("isnull", [old.clone()]);
    Expr::call("if", [is_null, Expr::null(), Expr::call("named_struct", pairs)])
}
