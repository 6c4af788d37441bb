//! Which conditions tie which of a region's inputs, and how many rows joining them gives.

use datafusion::logical_expr::Expr;
use foldhash::HashMap;

use super::region::{Condition, Region};
use crate::functions::program::ids_in;
use crate::optimize::estimates::{ColumnEstimate, Estimator, Size};
use crate::optimize::expressions::{as_equality, can_fail};

/// A bit for each of a region's inputs.
pub type InputSet = u64;

fn is_within(inputs: InputSet, others: InputSet) -> bool {
    inputs & !others == 0
}

/// A condition that is applied at the first join which has all that it needs.
struct Edge<'a> {
    expr: &'a Expr,
    needs: InputSet,
    is_tentative: bool,
    role: Role,
}

#[derive(Clone, Copy)]
enum Role {
    /// It ties two members of the class with this number.
    Equality(usize),
    /// Another equality, which is a key where each of these sets has a side to itself.
    Key([InputSet; 2]),
    /// It keeps this share of the rows.
    Test(f64),
}

struct Member<'a> {
    expr: &'a Expr,
    input: InputSet,
    column: ColumnEstimate,
}

/// Values of single inputs that must all be equal, so that any two can be a join's keys.
#[derive(Default)]
struct Class<'a> {
    members: Vec<Member<'a>>,
    inputs: InputSet,
}

impl Class<'_> {
    fn has_one_member_per_input(&self) -> bool {
        self.members.len() == self.inputs.count_ones() as usize
    }
}

/// What joining two sets of inputs is like.
pub struct Link {
    pub rows: f64,
    pub has_key: bool,
    /// False for a cross product.
    pub has_condition: bool,
}

pub struct Graph<'a> {
    pub input_rows: Vec<f64>,
    edges: Vec<Edge<'a>>,
    classes: Vec<Class<'a>>,
}

/// The inputs that the conditions so far tie to these, within a scope.
fn tied_to(mut inputs: InputSet, scope: InputSet, earlier: &[InputSet]) -> InputSet {
    loop {
        let ties = earlier.iter().filter(|tie| *tie & inputs != 0 && is_within(**tie, scope));
        match ties.fold(inputs, |all, tie| all | tie) {
            wider if wider == inputs => return inputs,
            wider => inputs = wider,
        }
    }
}

impl<'a> Graph<'a> {
    pub fn new(region: &Region<'a>, sizes: &[Size], estimator: &mut Estimator) -> Self {
        let numbered = region.inputs.iter().enumerate();
        let owners: HashMap<_, InputSet> = numbered
            .flat_map(|(at, input)| input.columns.iter().map(move |id| (id, 1 << at)))
            .collect();
        let inputs_of =
            |expr: &Expr| ids_in(expr).iter().fold(0, |all, id| all | owners.get(id).unwrap_or(&0));
        let input_rows = sizes.iter().map(|size| size.rows).collect();
        let (mut graph, mut ties) =
            (Self { input_rows, edges: Vec::new(), classes: Vec::new() }, Vec::new());
        for &Condition { expr, is_tentative, scope, left } in &region.conditions {
            let (used, is_safe) = (inputs_of(expr), is_tentative || !can_fail(expr));
            let operands = as_equality(expr).filter(|_| !is_tentative);
            let operands =
                operands.map(|(a, b, null_safe)| ([a, b], [a, b].map(inputs_of), null_safe));
            let side_of =
                |inputs| [left, scope & !left].into_iter().find(|side| is_within(inputs, *side));
            let (needs, role) =
                match operands.filter(|(_, [a, b], _)| *a != 0 && *b != 0 && a & b == 0) {
                    Some((values, inputs, false)) if is_safe && used.count_ones() == 2 => {
                        (used, Role::Equality(graph.add_equality(values, inputs, estimator)))
                    }
                    Some((_, inputs, _)) if is_safe => (used, Role::Key(inputs)),
                    // A key that can fail sees no rows that a join ahead of it had dropped.
                    Some((_, [a, b], _))
                        if let (Some(of_a), Some(of_b)) = (side_of(a), side_of(b))
                            && of_a != of_b =>
                    {
                        let sides = [tied_to(a, of_a, &ties), tied_to(b, of_b, &ties)];
                        (sides[0] | sides[1], Role::Key(sides))
                    }
                    _ if is_safe && used != 0 => (used, Role::Test(estimator.filter(expr))),
                    _ => (scope, Role::Test(estimator.filter(expr))),
                };
            ties.push(used);
            graph.edges.push(Edge { expr, needs, is_tentative, role });
        }
        for Class { members, .. } in &mut graph.classes {
            let columns: Vec<_> = members.iter().map(|member| member.column).collect();
            for Member { column, .. } in members {
                column.distinct = column.distinct_among(columns.iter().copied());
            }
        }
        graph
    }

    /// Puts two values in one class, and gives its number.
    fn add_equality(
        &mut self,
        values: [&'a Expr; 2],
        inputs: [InputSet; 2],
        estimator: &Estimator,
    ) -> usize {
        let [kept, merged] = [0, 1].map(|at| {
            let has_it = |class: &Class| class.members.iter().any(|it| it.expr == values[at]);
            self.classes.iter().position(has_it).unwrap_or_else(|| {
                let rows = self.input_rows[inputs[at].trailing_zeros() as usize];
                let column = estimator.column(values[at]).unwrap_or(ColumnEstimate::unique(rows));
                let members = vec![Member { expr: values[at], input: inputs[at], column }];
                self.classes.push(Class { members, inputs: inputs[at] });
                self.classes.len() - 1
            })
        });
        if kept != merged {
            let Class { members, inputs } = std::mem::take(&mut self.classes[merged]);
            self.classes[kept].members.extend(members);
            self.classes[kept].inputs |= inputs;
            for edge in &mut self.edges {
                if matches!(edge.role, Role::Equality(class) if class == merged) {
                    edge.role = Role::Equality(kept);
                }
            }
        }
        kept
    }

    fn edges_between(&self, left: InputSet, right: InputSet) -> impl Iterator<Item = &Edge<'a>> {
        self.edges.iter().filter(move |Edge { needs, .. }| {
            is_within(*needs, left | right) && !is_within(*needs, left) && !is_within(*needs, right)
        })
    }

    fn classes_between(&self, left: InputSet, right: InputSet) -> impl Iterator<Item = &Class<'a>> {
        self.classes
            .iter()
            .filter(move |class| class.inputs & left != 0 && class.inputs & right != 0)
    }

    /// Whether a condition ties the two sides as it is written, and not only through a class.
    pub fn has_written_key(&self, left: InputSet, right: InputSet) -> bool {
        self.edges_between(left, right).any(|edge| !matches!(edge.role, Role::Test(_)))
    }

    /// The conditions that need only one input. A tentative one has nothing to gain by now.
    pub fn filters_of(&self, input: InputSet) -> impl Iterator<Item = &Expr> {
        self.edges
            .iter()
            .filter(move |edge| edge.needs == input && !edge.is_tentative)
            .map(|edge| edge.expr)
    }

    /// The parts of a join's condition, and the tentative filters that follow the join.
    pub fn conditions_between(&self, left: InputSet, right: InputSet) -> (Vec<Expr>, Vec<Expr>) {
        // Each side has already made its own members of a class equal, so one pair ties them all.
        // That fails only for two members of one input, which keep the conditions as written.
        let is_implied = |edge: &&Edge| match edge.role {
            Role::Equality(class) => self.classes[class].has_one_member_per_input(),
            _ => false,
        };
        let edges: Vec<_> =
            self.edges_between(left, right).filter(|edge| !is_implied(edge)).collect();
        let inferred = self.classes_between(left, right).filter_map(|class| {
            let on = |side: InputSet| class.members.iter().find(|it| it.input & side != 0);
            Some(on(left)?.expr.clone().eq(on(right)?.expr.clone()))
        });
        let written = |is_tentative| {
            edges.iter().filter(move |it| it.is_tentative == is_tentative).map(|it| it.expr.clone())
        };
        (inferred.chain(written(false)).collect(), written(true).collect())
    }

    /// Each side is its inputs and its rows.
    pub fn link(&self, left: (InputSet, f64), right: (InputSet, f64)) -> Link {
        // How many values the keys have: all together, and the one with the most.
        let (mut values, mut most_values, mut source_rows) = (1.0, 0.0_f64, [0.0_f64; 2]);
        for Class { members, .. } in self.classes_between(left.0, right.0) {
            let on = |side: InputSet| members.iter().filter(move |it| it.input & side != 0);
            let fewest = |side| on(side).map(|it| it.column.distinct).fold(f64::MAX, f64::min);
            // A side has no more keys than rows, but a filter leaves the keys' domain as it was.
            let [of_left, of_right] = [left, right].map(|(side, rows)| fewest(side).min(rows));
            let distinct = fewest(InputSet::MAX).max(of_left).max(of_right);
            (values, most_values) = (values * distinct, most_values.max(distinct));
            for (rows, side) in source_rows.iter_mut().zip([left.0, right.0]) {
                *rows = on(side).map(|it| it.column.rows).fold(*rows, f64::max);
            }
        }
        // The parts of one key are not independent: it has no more values than its table has rows.
        values = values.min(source_rows[0].min(source_rows[1]).max(most_values)).max(1.0);
        let (mut share, mut has_key, mut has_condition) =
            (1.0, most_values > 0.0, most_values > 0.0);
        for edge in self.edges_between(left.0, right.0).filter(|edge| !edge.is_tentative) {
            let is_apart = |a, b| is_within(a, left.0) && is_within(b, right.0);
            match edge.role {
                Role::Equality(_) => {}
                Role::Key([a, b]) => {
                    has_key |= is_apart(a, b) || is_apart(b, a);
                    values = values.max(left.1.min(right.1));
                }
                Role::Test(kept) => share *= kept,
            }
            has_condition = true;
        }
        Link { rows: (left.1 * right.1 / values * share).max(1.0), has_key, has_condition }
    }
}
