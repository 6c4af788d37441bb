//! Aggregates, grouping keys and grouping sets.

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Case, Expr as Resolved, lit};
use foldhash::{HashMap, HashSet};

use super::equivalence::are_equivalent;
use super::scope::{Clause, Scope};
use crate::error::{Class, Result};
use crate::functions::Typed;
use crate::functions::aggregates::{self, AccumulatorKind, Aggregation, Measure};
use crate::functions::program::{Id, fresh_id, ids_in, reference, substitute};
use crate::logical::{AggregateCall, Generate, Op, is_parameter};
use crate::plan::{DataType, Expr, ExprRef, Modifiers};

#[derive(Default)]
pub struct Groups {
    /// The operators below the aggregation.
    below: Vec<Op>,
    /// Each key as an expression over rows, and as a column of the groups.
    keys: Vec<(Resolved, Id)>,
    /// The keys that are constants, with their spellings.
    constants: Vec<(String, Id)>,
    /// The column that numbers a row's grouping set, and for each set whether it has each key.
    sets: Option<(Id, Vec<Vec<bool>>)>,
    measures: Vec<Measure>,
    distinct: Vec<DistinctArguments>,
    /// The result of each measure, by its list of DISTINCT arguments and what it computes.
    known: HashMap<(Option<usize>, AccumulatorKind, Resolved, DataType), Id>,
    /// The columns that exist above the aggregation.
    results: HashSet<Id>,
    /// A condition on the rows of every aggregate, under a pivot.
    pub filter: Option<Resolved>,
}

/// The arguments that some DISTINCT aggregates share, and those aggregates.
struct DistinctArguments {
    values: Vec<(Typed, Id)>,
    measures: Vec<Measure>,
}

/// Repeats each row, and returns the column that numbers the copies.
pub fn repeat(count: Resolved, ops: &mut Vec<Op>) -> Id {
    generate(count, false, ops)
}

/// Like [`repeat`], for copies that an aggregate groups apart.
fn repeat_for_groups(copies: usize, ops: &mut Vec<Op>) -> Id {
    generate(lit(copies as i64), true, ops)
}

fn generate(count: Resolved, is_for_groups: bool, ops: &mut Vec<Op>) -> Id {
    let (items, position) = (fresh_id(), fresh_id());
    ops.push(Op::Extend(items.clone(), count));
    ops.push(Op::Generate(Generate {
        items,
        outer: false,
        is_for_groups,
        position: position.clone(),
        item: fresh_id(),
    }));
    position
}

/// Adds the measures' inputs to the plan, each once, and returns the calls over them.
pub fn aggregate_calls(measures: Vec<Measure>, ops: &mut Vec<Op>) -> Vec<AggregateCall> {
    let mut inputs = HashMap::default();
    let call = |Measure { id, kind, input: value, output }| {
        let input = inputs.entry(value.expr).or_insert_with_key(|value: &Resolved| {
            let input = fresh_id();
            ops.push(Op::Extend(input.clone(), value.clone()));
            input
        });
        AggregateCall { id, kind, input: input.clone(), output }
    };
    measures.into_iter().map(call).collect()
}

fn is_among(number: &str, numbers: impl Iterator<Item = usize>) -> Resolved {
    numbers
        .map(|one| reference(number).eq(lit(one as i32)))
        .reduce(Resolved::or)
        .unwrap_or(lit(false))
}

/// Equal variants may differ in their bytes, so they cannot tell groups apart.
pub(super) fn check_keys(keys: &[Typed]) -> Result<()> {
    let Some(key) = keys.iter().find(|key| key.data_type.has_variant()) else { return Ok(()) };
    let message = format!("\"{}\" holds a variant, and cannot be a key. Cast it first.", key.name);
    Err(Class::Analysis.error("GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE", message))
}

/// One set with no keys is an aggregate of all the rows, which gives a row even if there are none.
fn is_grand_total(sets: &[Vec<bool>]) -> bool {
    matches!(sets, [keys] if keys.is_empty())
}

impl Groups {
    pub fn admit(&mut self, id: Id) {
        self.results.insert(id);
    }

    pub fn has(&self, id: &str) -> bool {
        self.results.contains(id) || is_parameter(id)
    }

    /// Whether this is a key that some grouping set may leave null.
    pub fn may_blank(&self, id: &Id) -> bool {
        self.sets.is_some() && self.keys.iter().any(|(_, key)| key == id)
    }

    pub fn key_for(&self, value: &Resolved) -> Option<&Id> {
        self.keys.iter().find(|(key, _)| are_equivalent(key, value)).map(|(_, id)| id)
    }

    /// A key is null in the grouping sets that leave it out, even a constant one.
    pub fn blanked_if_key(&self, value: Typed) -> Typed {
        let Some(id) = self.sets.as_ref().and_then(|_| self.key_for(&value.expr)) else {
            return value;
        };
        match value.value() {
            None => value.with_nullable(true),
            Some(_) if self.constants.contains(&(value.name.clone(), id.clone())) => {
                Typed { expr: reference(id), nullable: true, ..value }
            }
            Some(_) => value,
        }
    }

    /// Returns the column of the measure's result, which an identical one may already give.
    fn add(&mut self, measure: Measure, distinct_list: Option<usize>) -> Id {
        let Measure { id, kind, input, output } = &measure;
        let identity = (distinct_list, *kind, input.expr.clone(), output.clone());
        let result = self.known.entry(identity).or_insert_with(|| id.clone()).clone();
        if result == *id {
            self.admit(result.clone());
            match distinct_list {
                Some(index) => self.distinct[index].measures.push(measure),
                None => self.measures.push(measure),
            }
        }
        result
    }

    /// With DISTINCT there are two rounds. The first also groups by the distinct arguments, each
    /// list of them on its own copy of the rows.
    pub fn into_ops(self) -> Vec<Op> {
        let Self { below: mut ops, mut measures, distinct, .. } = self;
        let number = self.sets.filter(|(_, sets)| !is_grand_total(sets)).map(|(id, _)| id);
        let keys: Vec<_> = self.keys.into_iter().map(|(_, id)| id).chain(number).collect();
        if distinct.is_empty() {
            let calls = aggregate_calls(measures, &mut ops);
            ops.push(Op::Aggregate { keys, calls });
            return ops;
        }
        let copy = (distinct.len() > 1).then(|| repeat_for_groups(distinct.len(), &mut ops));
        let on_copy = |value: Typed, number: usize| match &copy {
            Some(copy) => value.only_where(reference(copy).eq(lit(number as i32))),
            None => value,
        };
        let (mut finer_keys, mut later) = (keys.clone(), Vec::new());
        for (number, arguments) in distinct.into_iter().enumerate() {
            for (value, id) in arguments.values {
                ops.push(Op::Extend(id.clone(), on_copy(value, number).expr));
                finer_keys.push(id);
            }
            later.extend(arguments.measures);
        }
        for measure in &mut measures {
            let partial = fresh_id();
            let input = Typed::column(&partial, measure.output.clone());
            later.push(Measure { kind: measure.kind.merging(), input, ..measure.clone() });
            (measure.id, measure.input) = (partial, on_copy(measure.input.clone(), 0));
        }
        for (keys, measures) in [(finer_keys, measures), (keys, later)] {
            let calls = aggregate_calls(measures, &mut ops);
            ops.push(Op::Aggregate { keys, calls });
        }
        ops
    }
}

impl Scope<'_> {
    /// From here on, expressions are about the groups with these keys.
    pub fn group_by(&mut self, values: &[Typed], sets: Option<&[Vec<usize>]>) -> Result<()> {
        check_keys(values)?;
        let mut unique: Vec<&Typed> = Vec::new();
        for value in values {
            if unique.iter().all(|key| !are_equivalent(&key.expr, &value.expr)) {
                unique.push(value);
            }
        }
        let (mut groups, mut above) = (Groups::default(), Vec::new());
        // Keys are computed before the rows are repeated for their sets.
        let columns = unique.iter().map(|key| self.materialize(key.expr.clone()));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        if let Some(sets) = sets {
            let has = |set: &[usize], key: &Typed| {
                set.iter()
                    .filter_map(|index| values.get(*index))
                    .any(|value| are_equivalent(&value.expr, &key.expr))
            };
            let members = sets.iter().map(|set| unique.iter().map(|key| has(set, key)).collect());
            let members: Vec<Vec<_>> = members.collect();
            let number = if is_grand_total(&members) {
                let number = fresh_id();
                above.push(Op::Extend(number.clone(), lit(0i32)));
                number
            } else {
                repeat_for_groups(sets.len(), &mut self.ops)
            };
            groups.admit(number.clone());
            groups.sets = Some((number, members));
        }
        for (index, (key, mut id)) in unique.into_iter().zip(columns).enumerate() {
            if let Some((number, sets)) = &groups.sets {
                let is_kept = is_among(number, (0..sets.len()).filter(|set| sets[*set][index]));
                let blanked = Typed::column(&id, key.data_type.clone()).only_where(is_kept);
                id = self.materialize(blanked.expr)?;
            }
            groups.admit(id.clone());
            groups.constants.extend(key.value().map(|_| (key.name.clone(), id.clone())));
            groups.keys.push((key.expr.clone(), id));
        }
        groups.below = std::mem::replace(&mut self.ops, above);
        self.groups = Some(groups);
        Ok(())
    }

    /// Rewrites an expression to use the groups' keys, and checks that it uses no other column.
    pub fn grouped(&self, value: Resolved) -> Result<Resolved> {
        let Some(groups) = &self.groups else { return Ok(value) };
        let replace = |expr: Resolved| {
            Ok(match groups.key_for(&expr).filter(|_| expr.as_literal().is_none()) {
                Some(id) => Transformed::new(reference(id), true, TreeNodeRecursion::Jump),
                None => Transformed::no(expr),
            })
        };
        let value = value.transform_down(replace).data()?;
        let Some(stray) = ids_in(&value).into_iter().find(|id| !groups.has(id)) else {
            return Ok(value);
        };
        let column = self.input.columns.iter().find(|column| column.id == stray);
        let message = format!(
            "The column `{}` is neither a grouping key nor inside an aggregate. Group by it, or wrap it in first().",
            column.map_or("", |column| &column.field.name)
        );
        let condition =
            if groups.keys.is_empty() { "MISSING_GROUP_BY" } else { "MISSING_AGGREGATION" };
        Err(Class::Analysis.error(condition, message))
    }

    /// An aggregate's arguments, its filter, and its other clauses.
    pub fn aggregate_arguments(
        &mut self,
        name: &str,
        args: &[ExprRef],
        modifiers: &Modifiers,
    ) -> Result<(Vec<Typed>, Option<Typed>, Aggregation)> {
        // The arguments are about other rows than the call, so no conditional around it guards them.
        let draws = std::mem::take(&mut self.draws);
        let args = self.counted_arguments(name, args, modifiers);
        let filter = modifiers.filter.as_ref().map(|filter| self.condition(filter)).transpose();
        let within_group = self.ordering(&modifiers.within_group);
        self.draws = draws;
        let Modifiers { ignore_nulls, respect_nulls, .. } = *modifiers;
        let aggregation = Aggregation { ignore_nulls, respect_nulls, ..Aggregation::default() };
        Ok((args?, filter?, Aggregation { within_group: within_group?, ..aggregation }))
    }

    /// `count(*)` counts rows, whatever their columns hold.
    fn counted_arguments(
        &mut self,
        name: &str,
        args: &[ExprRef],
        modifiers: &Modifiers,
    ) -> Result<Vec<Typed>> {
        if let ("count", false, [arg]) = (name, modifiers.distinct, args)
            && let Expr::Star { path, except, .. } = &**arg
            && except.is_empty()
        {
            if path.is_empty() {
                return Ok(vec![Typed::int(1)]);
            }
            if self.input.find(path, self.rules)?.is_none() {
                self.values(args)?;
                let message =
                    format!("count({arg}) is unclear. Use count(*), or name the columns.");
                let condition = "INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT";
                return Err(Class::Analysis.error(condition, message));
            }
        }
        self.values(args)
    }

    pub fn aggregate(
        &mut self,
        name: &str,
        args: &[ExprRef],
        modifiers: &Modifiers,
    ) -> Result<Typed> {
        let Some(mut groups) = self.groups.take() else {
            let (condition, place) = match self.clause {
                Clause::AggregateArgument => {
                    ("NESTED_AGGREGATE_FUNCTION", "inside another aggregate")
                }
                Clause::GroupKeys => ("GROUP_BY_AGGREGATE", "as a grouping key"),
                Clause::Filter => ("INVALID_WHERE_CONDITION", "in a filter on rows"),
                Clause::Select => {
                    ("MISSING_GROUP_BY", "beside other columns, without groupBy() or over()")
                }
                _ => ("UNSUPPORTED_EXPR_FOR_OPERATOR", "here"),
            };
            return Err(Class::Analysis
                .error(condition, format!("The aggregate `{name}` cannot be used {place}.")));
        };
        // The arguments are about rows, and so is any operator that they need.
        let clause = std::mem::replace(&mut self.clause, Clause::AggregateArgument);
        std::mem::swap(&mut self.ops, &mut groups.below);
        let arguments = self.aggregate_arguments(name, args, modifiers);
        std::mem::swap(&mut self.ops, &mut groups.below);
        self.clause = clause;
        let groups = self.groups.insert(groups);

        let (mut args, filter, mut aggregation) = arguments?;
        if modifiers.distinct {
            check_keys(&args)?;
        }
        let conditions = groups.filter.iter().chain(filter.as_ref().map(|filter| &filter.expr));
        let condition = conditions.cloned().reduce(Resolved::and);
        let filtered = |value: Typed| condition.iter().cloned().fold(value, Typed::only_where);
        let mut list = None;
        if modifiers.distinct {
            args = aggregates::with_text_converted(name, args, &aggregation, self.rules)?;
            let mut varying: Vec<_> = args
                .iter_mut()
                .enumerate()
                .filter(|(at, arg)| *at == 0 || arg.value().is_none())
                .map(|(_, arg)| arg)
                .collect();
            let values: Vec<_> = varying.iter().map(|arg| filtered((**arg).clone())).collect();
            let is_same = |known: &DistinctArguments| {
                known
                    .values
                    .iter()
                    .map(|(value, _)| &value.expr)
                    .eq(values.iter().map(|value| &value.expr))
            };
            let index = groups.distinct.iter().position(is_same).unwrap_or(groups.distinct.len());
            if index == groups.distinct.len() {
                let values = values.into_iter().map(|value| (value, fresh_id())).collect();
                groups.distinct.push(DistinctArguments { values, measures: Vec::new() });
            }
            for (arg, (_, id)) in varying.iter_mut().zip(&groups.distinct[index].values) {
                for (key, _) in
                    aggregation.within_group.iter_mut().filter(|(key, _)| key.expr == arg.expr)
                {
                    key.expr = reference(id);
                }
                (arg.expr, arg.nullable) = (reference(id), true);
            }
            if aggregation
                .within_group
                .iter()
                .any(|(key, _)| varying.iter().all(|arg| arg.expr != key.expr))
            {
                let condition = "INVALID_WITHIN_GROUP_EXPRESSION.MISMATCH_WITH_DISTINCT_INPUT";
                return Err(Class::Analysis
                    .error(condition, "With DISTINCT, the order must be by the argument."));
            }
            list = Some(index);
        }
        if let Some(first) = args.first_mut().filter(|_| modifiers.distinct) {
            first.name.insert_str(0, "DISTINCT ");
        }
        let mut result = aggregates::call(name, args, &mut aggregation, self.rules)?;
        let mut columns = HashMap::default();
        for mut measure in aggregation.measures {
            if list.is_none() {
                measure.input = filtered(measure.input);
            }
            columns.insert(measure.id.clone(), groups.add(measure, list));
        }
        result.expr = substitute(result.expr, |id| columns.get(id).map(|id| reference(id)))?;
        Ok(with_filter_named(result, filter))
    }

    /// `grouping` and `grouping_id`: a bit for each key that the row's grouping set leaves out.
    pub fn grouping(&mut self, name: &str, args: &[ExprRef]) -> Result<Typed> {
        let args = self.values(args)?;
        let Some(Groups { keys, sets: Some((number, sets)), .. }) = &self.groups else {
            let message = format!("`{name}` needs a rollup, a cube or grouping sets.");
            return Err(Class::Analysis.error("UNSUPPORTED_GROUPING_EXPRESSION", message));
        };
        let is_whole = name == "grouping_id";
        let position = |arg: &Typed| {
            keys.iter()
                .position(|(key, id)| are_equivalent(key, &arg.expr) || reference(id) == arg.expr)
        };
        let chosen = match args.iter().map(position).collect::<Option<Vec<_>>>() {
            Some(all) if is_whole && (all.is_empty() || all.iter().copied().eq(0..keys.len())) => {
                (0..keys.len()).collect()
            }
            Some(one) if !is_whole && one.len() == 1 => one,
            _ => {
                let condition = if is_whole {
                    "GROUPING_ID_COLUMN_MISMATCH"
                } else {
                    "GROUPING_COLUMN_MISMATCH"
                };
                return Err(Class::Analysis.error(
                    condition,
                    format!("The arguments of `{name}` must be the grouping keys."),
                ));
            }
        };
        let branch = |(index, set): (usize, &Vec<bool>)| {
            let bits = chosen.iter().fold(0i64, |bits, key| bits << 1 | i64::from(!set[*key]));
            (
                Box::new(lit(index as i32)),
                Box::new(if is_whole { lit(bits) } else { lit(bits as i8) }),
            )
        };
        let case = Case::new(
            Some(Box::new(reference(number))),
            sets.iter().enumerate().map(branch).collect(),
            None,
        );
        let names: Vec<_> = args.iter().map(|arg| arg.name.as_str()).collect();
        Ok(Typed {
            expr: Resolved::Case(case),
            data_type: if is_whole { DataType::Long } else { DataType::Byte },
            nullable: false,
            name: format!("{name}({})", names.join(", ")),
        })
    }
}

pub fn with_filter_named(result: Typed, filter: Option<Typed>) -> Typed {
    match filter {
        Some(filter) => {
            Typed { name: format!("{} FILTER (WHERE {})", result.name, filter.name), ..result }
        }
        None => result,
    }
}
