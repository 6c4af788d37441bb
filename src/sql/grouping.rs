//! GROUP BY, with its rollups, cubes and grouping sets.

use std::slice::from_ref;

use sqlparser::ast::{self, GroupByExpr, GroupByWithModifier};

use super::expr::Converter;
use crate::error::{Error, Result};
use crate::plan::{ExprRef, Grouping};

/// As many as a cube of 12 keys has.
const MAX_SETS: usize = 4096;

/// Each is a list of positions among the keys.
type Sets = Vec<Vec<usize>>;

impl Converter<'_> {
    /// Each item of GROUP BY is a choice of sets, and the result takes one from each.
    pub fn grouping(&mut self, group_by: &GroupByExpr) -> Result<Option<Grouping>> {
        let GroupByExpr::Expressions(items, modifiers) = group_by else { return Ok(None) };
        let (mut keys, each_alone) = (Vec::new(), items.iter().map(from_ref));
        let sets = match modifiers.as_slice() {
            [] if items.is_empty() => return Ok(None),
            [] => self.sets(items, &mut keys)?,
            [GroupByWithModifier::Rollup] => Some(rollup(self.parts(each_alone, &mut keys)?)?),
            [GroupByWithModifier::Cube] => Some(cube(self.parts(each_alone, &mut keys)?)?),
            [GroupByWithModifier::GroupingSets(sets)] => self.sets(from_ref(sets), &mut keys)?,
            _ => return Err(Error::unsupported(group_by)),
        };
        Ok(Some(Grouping { keys, sets, ..Grouping::default() }))
    }

    /// `None` if every item is a plain key.
    fn sets(&mut self, items: &[ast::Expr], keys: &mut Vec<ExprRef>) -> Result<Option<Sets>> {
        let (mut sets, mut has_sets) = (vec![Vec::new()], false);
        for item in items {
            let (lists, choose): (_, fn(Sets) -> Result<Sets>) = match item {
                ast::Expr::GroupingSets(lists) => (lists, Ok),
                ast::Expr::Rollup(lists) => (lists, rollup),
                ast::Expr::Cube(lists) => (lists, cube),
                plain => {
                    let list =
                        if let ast::Expr::Tuple(list) = plain { list } else { from_ref(plain) };
                    let part = self.parts([list], keys)?.concat();
                    sets.iter_mut().for_each(|set| set.extend(&part));
                    continue;
                }
            };
            let choices = choose(self.parts(lists.iter().map(Vec::as_slice), keys)?)?;
            (sets, has_sets) = (product(&sets, &choices)?, true);
        }
        Ok(has_sets.then_some(sets))
    }

    /// Adds each list's expressions to the keys, and gives their positions.
    fn parts<'e>(
        &mut self,
        lists: impl IntoIterator<Item = &'e [ast::Expr]>,
        keys: &mut Vec<ExprRef>,
    ) -> Result<Sets> {
        let positions = |list: &[ast::Expr]| {
            let start = keys.len();
            list.iter().try_for_each(|expr| self.key(expr).map(|key| keys.push(key)))?;
            Ok((start..keys.len()).collect())
        };
        lists.into_iter().map(positions).collect()
    }
}

fn check_count(sets: usize) -> Result<()> {
    let message = || format!("GROUP BY may have {MAX_SETS} grouping sets at most.");
    (sets <= MAX_SETS).then_some(()).ok_or_else(|| Error::argument(message()))
}

fn rollup(parts: Sets) -> Result<Sets> {
    check_count(parts.len() + 1)?;
    Ok((0..=parts.len()).rev().map(|length| parts[..length].concat()).collect())
}

fn cube(parts: Sets) -> Result<Sets> {
    parts.into_iter().try_fold(vec![Vec::new()], |sets, part| product(&sets, &[part, Vec::new()]))
}

fn product(sets: &[Vec<usize>], choices: &[Vec<usize>]) -> Result<Sets> {
    check_count(sets.len() * choices.len())?;
    let extended = |set| choices.iter().map(move |choice| [set, choice.as_slice()].concat());
    Ok(sets.iter().map(Vec::as_slice).flat_map(extended).collect())
}
