//! GROUP BY, with its rollups, cubes and grouping sets.

use std::slice::from_ref;

use sqlparser::ast::{self, GroupByExpr, GroupByWithModifier};

use super::expr::Converter;
use super::function::plain_arguments;
use super::refuse_clauses;
use super::respell::GROUPING_SETS;
use crate::error::{Error, Result};
use crate::plan::{Expr, ExprRef, Grouping};

/// As many as a cube of 12 keys has.
const MAX_SETS: usize = 4096;

/// Each is a list of positions among the keys.
type Sets = Vec<Vec<usize>>;

/// The keys of `(a, b)`, or the one key.
fn members(item: &ast::Expr) -> &[ast::Expr] {
    if let ast::Expr::Tuple(list) = item { list } else { from_ref(item) }
}

impl Converter<'_> {
    /// Each item of GROUP BY is a choice of sets, and the result takes one from each.
    pub fn grouping(&mut self, group_by: &GroupByExpr) -> Result<Option<Grouping>> {
        let (items, modifiers) = match group_by {
            GroupByExpr::Expressions(items, modifiers) => (items, modifiers),
            GroupByExpr::All(modifiers) => {
                let clause = "GROUP BY ALL with a rollup, a cube or grouping sets";
                return refuse_clauses([(clause, !modifiers.is_empty())]).map(|()| None);
            }
        };
        let (mut keys, each_alone) = (Vec::new(), items.iter().map(from_ref));
        let sets = match modifiers.as_slice() {
            [] if items.is_empty() => return Ok(None),
            [] => self.sets(items, &mut keys)?,
            [GroupByWithModifier::Rollup] => Some(rollup(self.parts(each_alone, &mut keys)?)?),
            [GroupByWithModifier::Cube] => Some(cube(self.parts(each_alone, &mut keys)?)?),
            [GroupByWithModifier::GroupingSets(ast::Expr::GroupingSets(lists))] => {
                // The items give only the order of the keys, which `grouping_id` follows.
                self.parts(each_alone, &mut keys)?;
                Some(self.listed(lists.iter().map(Vec::as_slice), &mut keys)?)
            }
            _ => return Err(Error::unsupported(group_by)),
        };
        Ok(Some(Grouping { keys, sets, ..Grouping::default() }))
    }

    /// `None` if every item is a plain key.
    fn sets(&mut self, items: &[ast::Expr], keys: &mut Vec<ExprRef>) -> Result<Option<Sets>> {
        let (mut sets, mut has_sets) = (vec![Vec::new()], false);
        for item in items {
            if let Some(choices) = self.choices(item, keys)? {
                (sets, has_sets) = (product(&sets, &choices)?, true);
            } else {
                let part = self.parts([members(item)], keys)?.concat();
                sets.iter_mut().for_each(|set| set.extend(&part));
            }
        }
        Ok(has_sets.then_some(sets))
    }

    /// The sets of a ROLLUP, a CUBE or GROUPING SETS, if the item is one of those.
    #[recursive::recursive]
    fn choices(&mut self, item: &ast::Expr, keys: &mut Vec<ExprRef>) -> Result<Option<Sets>> {
        let ast::Expr::Function(call) = item else { return Ok(None) };
        let lists = |name| Some(plain_arguments(call, name)?.into_iter().map(members));
        let sets = match (lists("rollup"), lists("cube"), lists(GROUPING_SETS)) {
            (Some(lists), ..) => rollup(self.parts(lists, keys)?)?,
            (_, Some(lists), _) => cube(self.parts(lists, keys)?)?,
            (.., Some(lists)) => self.listed(lists, keys)?,
            _ => return Ok(None),
        };
        refuse_clauses([("GROUPING SETS with no set", sets.is_empty())])?;
        Ok(Some(sets))
    }

    /// The sets inside GROUPING SETS.
    fn listed<'e>(
        &mut self,
        lists: impl IntoIterator<Item = &'e [ast::Expr]>,
        keys: &mut Vec<ExprRef>,
    ) -> Result<Sets> {
        let mut sets = Vec::new();
        for list in lists {
            let nested = if let [item] = list { self.choices(item, keys)? } else { None };
            sets.extend(nested.map_or_else(|| self.parts([list], keys), Ok)?);
            check_count(sets.len())?;
        }
        Ok(sets)
    }

    /// Adds each list's expressions to the keys, and gives their positions.
    fn parts<'e>(
        &mut self,
        lists: impl IntoIterator<Item = &'e [ast::Expr]>,
        keys: &mut Vec<ExprRef>,
    ) -> Result<Sets> {
        let positions = |list: &[ast::Expr]| {
            let start = keys.len();
            keys.extend(self.exprs(list)?.into_iter().map(Expr::number_as_position));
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
