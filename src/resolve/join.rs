//! Joins.

use std::sync::Arc;

use datafusion::logical_expr::Expr as Resolved;
use foldhash::{HashMap, HashSet};

use super::column::{ColumnRef, Output};
use super::outer::Placed;
use super::padding::padded_columns;
use super::relation::{Context, Relation};
use super::scope::{Clause, Scope};
use super::steps::Outcome;
use crate::error::{Class, Result, near_names};
use crate::functions::program::{Id, named_id};
use crate::functions::{self, Rules};
use crate::logical::{self, Join, Node, Op};
use crate::plan::{JoinKind, JoinOn};

/// A self-join has each side's copy of the keys that earlier joins merged, so a loop would double
/// them. Past this many, no name could tell the copies apart, and only one side's are kept.
const MOST_HIDDEN_COPIES: usize = 64;

/// One input's columns as they are in the join.
struct Side {
    columns: Vec<ColumnRef>,
    hidden: Vec<ColumnRef>,
    /// The new id for each old one, on the side that gets new ids.
    renamed: HashMap<Id, Id>,
}

impl Side {
    fn new(input: &Arc<Relation>, other: &Relation, renames: bool, is_optional: bool) -> Self {
        let shared: HashSet<_> =
            other.columns.iter().chain(&other.hidden).map(|column| column.identity).collect();
        let mut renamed = HashMap::default();
        let mut adapt = |column: &ColumnRef| {
            column.edited(|column| {
                if renames {
                    let id = renamed.entry(column.id.clone());
                    column.id = Id::clone(id.or_insert_with(|| named_id(&column.field.name)));
                }
                if shared.contains(&column.identity) {
                    column.mark_as_copy(input, renames);
                }
                column.field.nullable |= is_optional;
            })
        };
        let columns = input.columns.iter().map(&mut adapt).collect();
        let keeps_copies = !renames || input.hidden.len() <= MOST_HIDDEN_COPIES;
        let hidden =
            input.hidden.iter().filter(|it| keeps_copies || !shared.contains(&it.identity));
        let hidden = hidden.map(&mut adapt).collect();
        Self { columns, hidden, renamed }
    }

    fn key(&self, name: &str, which: &str, rules: &Rules) -> Result<ColumnRef> {
        let found = self.columns.iter().find(|column| rules.same_name(&column.field.name, name));
        found.cloned().ok_or_else(|| {
            let near =
                near_names(name, self.columns.iter().map(|column| column.field.name.as_str()));
            let message = format!(
                "The {which} side of the join has no column `{name}`. Did you mean {near}?"
            );
            Class::Analysis.error("UNRESOLVED_USING_COLUMN_FOR_JOIN", message)
        })
    }
}

/// Each name as often as both sides have it.
fn shared_names(left: &[ColumnRef], right: &[ColumnRef], rules: &Rules) -> Vec<String> {
    let mut unpaired: Vec<_> = right.iter().map(|column| &column.field.name).collect();
    let has_partner = |name: &String| {
        let partner = unpaired.iter().position(|other| rules.same_name(name, other));
        partner.map(|at| unpaired.remove(at)).is_some()
    };
    left.iter().map(|column| column.field.name.clone()).filter(has_partner).collect()
}

type Inputs<'a> = [&'a Arc<Relation>; 2];

pub fn resolve(kind: JoinKind, on: &JoinOn, inputs: Inputs, context: &Context) -> Result<Outcome> {
    joined(kind, on, inputs, context, None)
}

/// The right side is a subquery of the left.
pub fn lateral(kind: JoinKind, on: &JoinOn, inputs: Inputs, context: &Context) -> Result<Outcome> {
    if !matches!(kind, JoinKind::Inner | JoinKind::Left) {
        let message = "A lateral join is an inner, a cross or a left one.";
        return Err(Class::Analysis.error("UNSUPPORTED_JOIN_TYPE", message));
    }
    let mut scope = Scope::new(inputs[0], context, Clause::Join);
    let Placed { relation, parameters, .. } = scope.place(inputs[1], false)?;
    joined(kind, on, [inputs[0], &relation], context, Some((scope.plan(), parameters)))
}

/// `dependent` has the left plan with the columns for the right side's parameters, and those.
fn joined(
    kind: JoinKind,
    on: &JoinOn,
    inputs: Inputs,
    context: &Context,
    dependent: Option<(Arc<Node>, Vec<Id>)>,
) -> Result<Outcome> {
    let rules = &context.rules;
    let (is_right, only_tests) =
        (kind == JoinKind::Right, matches!(kind, JoinKind::Semi | JoinKind::Anti));
    let left = Side::new(inputs[0], inputs[1], is_right, is_right || kind == JoinKind::Full);
    let right =
        Side::new(inputs[1], inputs[0], !is_right, matches!(kind, JoinKind::Left | JoinKind::Full));
    let names = match on {
        JoinOn::Using(names) => names.clone(),
        JoinOn::Natural => {
            inputs.iter().try_for_each(|input| input.require_all_columns())?;
            shared_names(&left.columns, &right.columns, rules)
        }
        _ => Vec::new(),
    };
    let pair =
        |name: &String| Ok([left.key(name, "left", rules)?, right.key(name, "right", rules)?]);
    let keys = names.iter().map(pair).collect::<Result<Vec<_>>>()?;
    let of_pair = |name, pair: &[ColumnRef; 2]| {
        functions::call(name, pair.iter().map(|key| key.typed()).collect(), rules)
    };

    let (mut columns, mut hidden) =
        ([&*left.columns, &right.columns].concat(), [&*left.hidden, &right.hidden].concat());
    let logical_kind = match kind {
        JoinKind::Inner => logical::JoinKind::Inner,
        JoinKind::Left | JoinKind::Right => logical::JoinKind::Left,
        JoinKind::Full => logical::JoinKind::Full,
        JoinKind::Semi => logical::JoinKind::Semi,
        JoinKind::Anti => logical::JoinKind::Anti,
    };
    let [first, second] = [is_right, !is_right].map(|side| inputs[usize::from(side)].plan.clone());
    let (first, parameters) = dependent.unwrap_or((first, Vec::new()));
    let renamed = left.renamed.into_iter().chain(right.renamed).map(|(old, new)| (new, old));
    let mut join =
        Join { renamed: renamed.collect(), parameters, ..Join::new(logical_kind, first, second) };
    let mut plan = match on {
        JoinOn::Condition(condition) => {
            let outcome = Outcome {
                hidden: hidden.clone(),
                ..Outcome::new(columns.clone(), inputs[0].plan.clone())
            };
            let both = Arc::new(Relation::detached(inputs[0].id, outcome));
            let mut scope = Scope::new(&both, context, Clause::Join);
            join.condition = Some(scope.condition(condition)?.expr);
            scope.into_join(join)?
        }
        _ => {
            let equalities = keys
                .iter()
                .map(|pair| Ok(functions::call("=", padded_columns(pair, rules)?, rules)?.expr));
            join.condition =
                equalities.collect::<Result<Vec<_>>>()?.into_iter().reduce(Resolved::and);
            Arc::new(Node::Join(join))
        }
    };
    if only_tests {
        (columns, hidden) = (left.columns, left.hidden);
    }

    columns.retain(|column| !keys.iter().flatten().any(|key| Arc::ptr_eq(key, column)));
    for (position, pair) in keys.iter().enumerate() {
        let mut shown = pair[usize::from(is_right)].clone();
        if kind == JoinKind::Full {
            let (Output { column, value }, id) = (
                Output::computed(&shown.field.name, of_pair("coalesce", pair)?),
                named_id(&shown.field.name),
            );
            plan = plan.then(Op::Extend(id.clone(), value.expr));
            shown = column.edited(|column| column.id = id);
        }
        hidden.extend(pair.iter().filter(|key| key.id != shown.id && !only_tests).cloned());
        columns.insert(position, shown);
    }
    Ok(Outcome {
        hidden,
        keeps_unknown_columns: [true, !only_tests],
        ..Outcome::new(columns, plan)
    })
}
