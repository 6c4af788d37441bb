//! Which conditions tie which of a region's inputs, and how many rows joining them gives.

use datafusion::logical_expr::Expr;
use foldhash::HashMap;

use super::classes::{Classes, Member};
use super::region::{Condition, Region, Source};
use super::tree::Tree;
use super::{InputSet, is_within};
use crate::functions::program::ids_in;
use crate::logical::{Join, JoinKind, Op};
use crate::optimize::estimates::{Estimator, JoinEstimate, KeyEstimate, Size, matching_pairs};
use crate::optimize::expressions::{as_equality, can_fail};

/// Keeps the costs of many cross products finite.
const MOST_ROWS: f64 = 1e100;

/// A condition that is applied at the first join which has all that it needs.
struct Edge<'a> {
    expr: &'a Expr,
    needs: InputSet,
    is_tentative: bool,
    can_fail: bool,
    role: Role<'a>,
}

enum Role<'a> {
    /// It ties two members of a class, of which this is one, with its input.
    Equality(&'a Expr, InputSet),
    /// Another equality, which is a key where each of these sets has a side to itself.
    Key([InputSet; 2], [KeyEstimate; 2]),
    /// It keeps this share of the rows.
    Test(f64),
}

/// The right side of a join that is not inner. It stays the right side of that join, which can
/// come at any point after the inputs that it needs.
pub struct Attachment<'a> {
    pub kind: &'a JoinKind,
    pub condition: Option<&'a Expr>,
    needs: InputSet,
    estimate: JoinEstimate,
}

/// What holds two sets of inputs together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    CrossProduct,
    Test,
    Key,
}

pub struct Graph<'a> {
    input_rows: Vec<f64>,
    pub classes: Classes<'a>,
    edges: Vec<Edge<'a>>,
    attachments: Vec<Option<Attachment<'a>>>,
    attached: InputSet,
    /// The inputs that each condition so far has used.
    ties: Vec<InputSet>,
}

fn number_of(input: InputSet) -> usize {
    input.trailing_zeros() as usize
}

impl<'a> Graph<'a> {
    pub fn new(region: &'a Region, sizes: &[Size], estimator: &mut Estimator) -> Self {
        let numbered = region.inputs.iter().enumerate();
        let owners: HashMap<_, InputSet> = numbered
            .flat_map(|(at, input)| input.columns.iter().map(move |id| (id, 1 << at)))
            .collect();
        let inputs_of =
            |expr: &Expr| ids_in(expr).iter().fold(0, |all, id| all | owners.get(id).unwrap_or(&0));
        let mut graph = Self {
            input_rows: sizes.iter().map(|size| size.rows).collect(),
            classes: Classes::default(),
            edges: Vec::new(),
            attachments: sizes.iter().map(|_| None).collect(),
            attached: 0,
            ties: Vec::new(),
        };
        for condition in &region.conditions {
            match (condition.source, &condition.expr) {
                (Source::Attachment(join), expr) => {
                    let used = expr.as_ref().map_or(0, inputs_of);
                    graph.add_attachment(join, condition, used, estimator);
                }
                (_, Some(expr)) => graph.add_edge(expr, condition, &inputs_of, estimator),
                (_, None) => {}
            }
        }
        graph.classes.settle();
        graph
    }

    /// The inputs that the conditions so far tie to these, within a scope. What can fail waits for
    /// them, so as to see no row that a join ahead of it had dropped.
    fn tied_to(&self, mut inputs: InputSet, scope: InputSet) -> InputSet {
        loop {
            let ties = self.ties.iter().filter(|tie| *tie & inputs != 0 && is_within(**tie, scope));
            match ties.fold(inputs, |all, tie| all | tie) {
                wider if wider == inputs => return inputs,
                wider => inputs = wider,
            }
        }
    }

    fn most_rows(&self, inputs: InputSet) -> f64 {
        let rows = self.input_rows.iter().enumerate().filter(|(at, _)| inputs >> at & 1 == 1);
        rows.map(|(_, rows)| *rows).fold(1.0, f64::max)
    }

    fn add_attachment(
        &mut self,
        join: &'a Join,
        condition: &'a Condition,
        used: InputSet,
        estimator: &mut Estimator,
    ) {
        let (left, input) = (condition.left, condition.scope & !condition.left);
        let (kind, condition) = (&join.kind, condition.expr.as_ref());
        let needs = match used & left {
            0 if condition.is_some() => left,
            needs if *kind == JoinKind::Single || condition.is_some_and(can_fail) => {
                self.tied_to(needs, left)
            }
            needs => needs,
        };
        let rows = [self.most_rows(needs), self.most_rows(input)];
        let estimate = estimator.join(join, condition, rows);
        // Without a condition it may keep all rows or none, and so guards any input.
        self.ties.push(input | if condition.is_none() && kind.only_tests() { left } else { needs });
        self.attached |= input;
        self.attachments[number_of(input)] = Some(Attachment { kind, condition, needs, estimate });
    }

    fn add_edge(
        &mut self,
        expr: &'a Expr,
        &Condition { source, scope, left, .. }: &Condition,
        inputs_of: &dyn Fn(&Expr) -> InputSet,
        estimator: &mut Estimator,
    ) {
        let is_tentative = matches!(source, Source::TentativeFilter);
        let (used, can_fail) = (inputs_of(expr), !is_tentative && can_fail(expr));
        let operands = as_equality(expr).filter(|_| !is_tentative);
        let operands = operands.map(|(a, b, null_safe)| ([a, b], [a, b].map(inputs_of), null_safe));
        let operands = operands.filter(|(_, [a, b], _)| *a != 0 && *b != 0 && a & b == 0);
        let side_of = |inputs| [left, scope & !left].into_iter().find(|it| is_within(inputs, *it));
        let rows = |inputs: [InputSet; 2]| inputs.map(|inputs| self.most_rows(inputs));
        let (needs, role) = match operands {
            Some((values, inputs, false))
                if !can_fail && used.count_ones() == 2 && used & self.attached == 0 =>
            {
                let rows = rows(inputs);
                self.classes.add_equality([0, 1].map(|at| {
                    let key = estimator.key(values[at], rows[at]);
                    Member { expr: values[at], input: inputs[at], key }
                }));
                (used, Role::Equality(values[0], inputs[0]))
            }
            Some((values, inputs, _)) if !can_fail => {
                (used, Role::Key(inputs, estimator.key_pair(values, rows(inputs))))
            }
            Some((values, inputs @ [a, b], _))
                if let (Some(of_a), Some(of_b)) = (side_of(a), side_of(b))
                    && of_a != of_b =>
            {
                let sides = [self.tied_to(a, of_a), self.tied_to(b, of_b)];
                (sides[0] | sides[1], Role::Key(sides, estimator.key_pair(values, rows(inputs))))
            }
            _ if used == 0 => (scope, Role::Test(estimator.filter(expr))),
            _ if can_fail => (self.tied_to(used, scope), Role::Test(estimator.filter(expr))),
            _ => (used, Role::Test(estimator.filter(expr))),
        };
        self.ties.push(if used == 0 { scope } else { used });
        self.edges.push(Edge { expr, needs, is_tentative, can_fail, role });
    }

    /// If the set is one input, and that is an attachment.
    pub fn attachment(&self, inputs: InputSet) -> Option<&Attachment<'a>> {
        match inputs & self.attached != 0 && inputs.is_power_of_two() {
            true => self.attachments[number_of(inputs)].as_ref(),
            false => None,
        }
    }

    /// A condition on an attachment's columns waits for its join, which may make them null.
    fn has_applied(&self, inputs: InputSet, edge: &Edge) -> bool {
        is_within(edge.needs, inputs) && self.attachment(inputs).is_none()
    }

    fn edges_between(&self, left: InputSet, right: InputSet) -> impl Iterator<Item = &Edge<'a>> {
        self.edges.iter().filter(move |edge| {
            is_within(edge.needs, left | right)
                && !self.has_applied(left, edge)
                && !self.has_applied(right, edge)
        })
    }

    /// Leaves out the classes. `None` if the two cannot be joined with the sides so.
    pub fn written_tie(&self, left: InputSet, right: InputSet) -> Option<Tie> {
        if self.attachment(left).is_some() {
            return None;
        }
        if let Some(Attachment { kind, needs, estimate, .. }) = self.attachment(right) {
            let has_key = estimate.has_key() || **kind == JoinKind::Single;
            return is_within(*needs, left).then_some(if has_key { Tie::Key } else { Tie::Test });
        }
        let tie = |edge: &Edge| match edge.role {
            Role::Equality(..) => Tie::Key,
            _ if edge.key_between(left, right).is_some() => Tie::Key,
            _ => Tie::Test,
        };
        let ties = self.edges_between(left, right).filter(|edge| !edge.is_tentative).map(tie);
        Some(ties.max().unwrap_or(Tie::CrossProduct))
    }

    /// The conditions that need only one input. A tentative one has nothing to gain by now.
    pub fn filters_of(&self, input: InputSet) -> impl Iterator<Item = Op> {
        let edges = self.edges.iter().filter(move |edge| self.has_applied(input, edge));
        edges.filter(|edge| !edge.is_tentative).map(|edge| Op::Filter(edge.expr.clone()))
    }

    /// The parts of an inner join's condition, and the filters that follow a join.
    pub fn conditions_between(&self, left: InputSet, right: InputSet) -> (Vec<Expr>, Vec<Op>) {
        let (mut parts, mut filters) = (self.classes.equalities(left, right), Vec::new());
        let mut is_after = self.attachment(right).is_some();
        for edge in self.edges_between(left, right) {
            // The join would take it for a key, and compute it for rows that its guard drops.
            is_after |= edge.can_fail
                && as_equality(edge.expr).is_some()
                && edge.key_between(left, right).is_none();
            match edge.role {
                Role::Equality(value, input) if self.classes.imply_equalities_of(value, input) => {}
                _ if edge.is_tentative => filters.push(Op::TentativeFilter(edge.expr.clone())),
                _ if is_after => filters.push(Op::Filter(edge.expr.clone())),
                _ => parts.push(edge.expr.clone()),
            }
        }
        (parts, filters)
    }

    /// The rows of a join.
    pub fn rows(&self, left: &Tree, right: &Tree) -> f64 {
        let (mut keys, mut share) = (self.classes.keys(left, right), 1.0);
        let (sides, left, right) = ([left.rows, right.rows], left.inputs, right.inputs);
        let attachment = self.attachment(right);
        for edge in self.edges_between(left, right).filter(|edge| !edge.is_tentative) {
            match (&edge.role, edge.key_between(left, right)) {
                (Role::Equality(..), _) => {}
                (Role::Test(kept), _) => share *= kept,
                (_, Some(key)) if attachment.is_none() => keys.push(key),
                (Role::Key(_, key), _) => {
                    share *= matching_pairs(&[*key], sides) / sides[0] / sides[1]
                }
            }
        }
        let joined = match attachment {
            Some(attachment) => attachment.estimate.rows(attachment.kind, sides),
            None => matching_pairs(&keys, sides),
        };
        (joined * share).clamp(1.0, MOST_ROWS)
    }
}

impl Edge<'_> {
    /// Its operands, left and right, if it is a key of this join outside the classes.
    fn key_between(&self, left: InputSet, right: InputSet) -> Option<[KeyEstimate; 2]> {
        let Role::Key([a, b], [of_a, of_b]) = self.role else { return None };
        if is_within(a, left) && is_within(b, right) {
            Some([of_a, of_b])
        } else {
            (is_within(b, left) && is_within(a, right)).then_some([of_b, of_a])
        }
    }
}
