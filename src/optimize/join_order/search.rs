//! Finding the cheapest tree of joins, by dynamic programming over the connected sets of inputs.
//! Where there are too many for that, the joins with the fewest rows are made first, greedily.

use std::rc::Rc;

use foldhash::HashMap;

use super::InputSet;
use super::graph::{Graph, Tie};
use super::region::Written;
use super::tree::Tree;
use crate::error::{Error, Result};
use crate::optimize::estimates::Size;

const MOST_FOR_EXACT_SEARCH: usize = 12;
/// A row that goes into a hash table costs this many that look one up.
const BUILD_COST: f64 = 3.0;

/// Two trees as the left and the right side of a join.
struct Pair<'t> {
    sides: [&'t Rc<Tree>; 2],
    tie: Tie,
    /// Whether the sides cannot be swapped. The operator builds the smaller one all the same.
    is_fixed: bool,
}

impl Pair<'_> {
    fn cost(&self, rows: f64) -> f64 {
        let [left, right] = self.sides;
        let pairs = if self.tie == Tie::Key { rows } else { left.rows * right.rows };
        let built = if self.is_fixed { left.rows.min(right.rows) } else { right.rows };
        let probing = left.rows + right.rows - built;
        left.cost + right.cost + probing + BUILD_COST * built + pairs
    }

    fn joined(&self, rows: f64) -> Rc<Tree> {
        Rc::new(Tree::of_join(self.sides, rows, self.cost(rows)))
    }
}

pub struct Search<'a> {
    graph: &'a Graph<'a>,
    inputs: Vec<Rc<Tree>>,
    /// The rows of each set that has been solved.
    rows: HashMap<InputSet, f64>,
}

impl<'a> Search<'a> {
    pub fn new(graph: &'a Graph<'a>, sizes: &[Size]) -> Self {
        let input = |(number, size): (usize, &Size)| {
            let inputs: InputSet = 1 << number;
            let neighbours = graph.classes.neighbours(inputs);
            Rc::new(Tree::of_input(inputs, neighbours, *size))
        };
        let inputs = sizes.iter().enumerate().map(input).collect();
        Self { graph, inputs, rows: HashMap::default() }
    }

    /// With the smaller side on the right, where there is a choice. `None` if they cannot be joined.
    fn pair<'t>(&self, a: &'t Rc<Tree>, b: &'t Rc<Tree>) -> Option<Pair<'t>> {
        let is_attachment = |tree: &Tree| self.graph.attachment(tree.inputs).is_some();
        let swaps = is_attachment(a) || (!is_attachment(b) && a.rows < b.rows);
        let sides @ [left, right] = if swaps { [b, a] } else { [a, b] };
        let tie = match left.neighbours & right.inputs {
            0 => self.graph.written_tie(left.inputs, right.inputs)?,
            _ => Tie::Key,
        };
        Some(Pair { sides, tie, is_fixed: is_attachment(right) })
    }

    fn rows_of(&self, pair: &Pair) -> f64 {
        self.graph.rows(pair.sides[0], pair.sides[1])
    }

    #[recursive::recursive]
    pub fn as_written(&self, written: &Written) -> Rc<Tree> {
        match written {
            Written::Input(number) => self.inputs[*number].clone(),
            Written::Op(_, input) => self.as_written(input),
            Written::Join(_, sides) => {
                let [left, right] = sides.each_ref().map(|side| self.as_written(side));
                let tie = self.graph.written_tie(left.inputs, right.inputs);
                let (tie, is_fixed) = (
                    tie.unwrap_or(Tie::CrossProduct),
                    self.graph.attachment(right.inputs).is_some(),
                );
                let pair = Pair { sides: [&left, &right], tie, is_fixed };
                let solved = self.rows.get(&(left.inputs | right.inputs)).copied();
                pair.joined(solved.unwrap_or_else(|| self.rows_of(&pair)))
            }
        }
    }

    pub fn cheapest(&mut self) -> Result<Rc<Tree>> {
        let few = self.greedily(self.inputs.clone(), MOST_FOR_EXACT_SEARCH);
        let connected = self.exactly(&few);
        let whole = self.greedily(connected, 1).try_into();
        whole.map(|[tree]: [_; 1]| tree).map_err(|_| Error::internal("joins without an order"))
    }

    /// The cheapest trees that need no cross product, each as large as it can be.
    fn exactly(&mut self, parts: &[Rc<Tree>]) -> Vec<Rc<Tree>> {
        // By the set of parts, with a bit for each.
        let mut best: Vec<Option<Rc<Tree>>> = vec![None; 1 << parts.len()];
        for set in 1..best.len() {
            best[set] = match set.is_power_of_two() {
                true => Some(parts[set.trailing_zeros() as usize].clone()),
                false => self.solve(set, &best),
            };
        }
        let mut solved: Vec<_> = best.into_iter().flatten().collect();
        self.rows.extend(solved.iter().map(|tree| (tree.inputs, tree.rows)));
        solved.sort_by_key(|tree| std::cmp::Reverse(tree.inputs.count_ones()));
        let mut covered = 0;
        solved.retain(|tree| {
            let is_apart = tree.inputs & covered == 0;
            covered |= if is_apart { tree.inputs } else { 0 };
            is_apart
        });
        solved
    }

    /// Tries every cut of a set into two that are solved.
    fn solve(&self, set: usize, best: &[Option<Rc<Tree>>]) -> Option<Rc<Tree>> {
        let (mut pairs, mut rows, mut part) = (Vec::new(), 0.0_f64, 0);
        loop {
            // The next subset. Those past the middle would repeat the cuts.
            part = (part | !set).wrapping_add(1) & set;
            let rest = set ^ part;
            if part > rest {
                break;
            }
            let (Some(a), Some(b)) = (&best[part], &best[rest]) else { continue };
            let Some(pair) = self.pair(a, b).filter(|it| it.tie != Tie::CrossProduct) else {
                continue;
            };
            // Cuts disagree where conditions are not independent, and too few rows is the worse
            // error. To ask them all would take most of the search's time.
            if pairs.is_empty() || part.is_power_of_two() || rest.is_power_of_two() {
                rows = rows.max(self.rows_of(&pair));
            }
            pairs.push(pair);
        }
        let cheapest = pairs.iter().min_by(|a, b| a.cost(rows).total_cmp(&b.cost(rows)));
        cheapest.map(|pair| pair.joined(rows))
    }

    /// Keeps joining the two trees that give the fewest rows, by a key if any have one, until only
    /// so many are left.
    fn greedily(&self, trees: Vec<Rc<Tree>>, wanted: usize) -> Vec<Rc<Tree>> {
        if trees.len() <= wanted {
            return trees;
        }
        let (mut open, mut candidates) = (Vec::new(), Vec::new());
        trees.into_iter().for_each(|tree| self.offer(tree, &mut open, &mut candidates));
        while open.len() > wanted
            && let Some((_, best)) = candidates
                .iter()
                .min_by(|(a_tie, a), (b_tie, b)| b_tie.cmp(a_tie).then(a.rows.total_cmp(&b.rows)))
                .cloned()
        {
            open.retain(|tree| tree.inputs & best.inputs == 0);
            candidates.retain(|(_, tree)| tree.inputs & best.inputs == 0);
            self.offer(best, &mut open, &mut candidates);
        }
        open
    }

    /// Adds a tree to the open ones, and its joins with them to the candidates.
    fn offer(
        &self,
        tree: Rc<Tree>,
        open: &mut Vec<Rc<Tree>>,
        candidates: &mut Vec<(Tie, Rc<Tree>)>,
    ) {
        let pairs = open.iter().filter_map(|other| self.pair(other, &tree));
        candidates.extend(pairs.map(|pair| (pair.tie, pair.joined(self.rows_of(&pair)))));
        open.push(tree);
    }
}
