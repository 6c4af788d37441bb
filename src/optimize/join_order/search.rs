//! Finding the cheapest tree of joins: by dynamic programming over the connected sets of a few
//! inputs, and greedily for more, or where only a cross product can join them.

use std::rc::Rc;

use foldhash::HashMap;

use super::graph::{Graph, InputSet, Link};
use super::region::Written;

const MOST_FOR_EXACT_SEARCH: usize = 12;
/// A row that goes into a hash table costs this many that look one up.
const BUILD_COST: f64 = 3.0;

pub struct Tree {
    pub inputs: InputSet,
    pub rows: f64,
    /// In rows handled.
    pub cost: f64,
    /// The side that probes and the side that is built, unless it is one input.
    pub sides: Option<[Rc<Self>; 2]>,
}

pub struct Search<'a> {
    graph: &'a Graph<'a>,
    /// The cheapest tree for each connected set.
    best: HashMap<InputSet, Rc<Tree>>,
}

impl<'a> Search<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Self {
        let input = |(number, rows): (usize, &f64)| {
            (
                1 << number,
                Rc::new(Tree { inputs: 1 << number, rows: *rows, cost: 0.0, sides: None }),
            )
        };
        Self { graph, best: graph.input_rows.iter().enumerate().map(input).collect() }
    }

    fn link(&self, left: &Tree, right: &Tree) -> Link {
        self.graph.link((left.inputs, left.rows), (right.inputs, right.rows))
    }

    fn joined(probe: &Rc<Tree>, build: &Rc<Tree>, link: &Link, rows: f64) -> Tree {
        let pairs = if link.has_key { rows } else { probe.rows * build.rows };
        let cost = probe.cost + build.cost + probe.rows + BUILD_COST * build.rows + pairs;
        Tree {
            inputs: probe.inputs | build.inputs,
            rows,
            cost,
            sides: Some([probe.clone(), build.clone()]),
        }
    }

    /// With the smaller side built.
    fn well_joined(a: &Rc<Tree>, b: &Rc<Tree>, link: &Link, rows: f64) -> Tree {
        if a.rows < b.rows {
            Self::joined(b, a, link, rows)
        } else {
            Self::joined(a, b, link, rows)
        }
    }

    #[recursive::recursive]
    pub fn as_written(&self, written: &Written) -> Rc<Tree> {
        match written {
            Written::Input(number) => self.best[&(1 << number)].clone(),
            Written::Op(_, input) => self.as_written(input),
            Written::Join(_, sides) => {
                let [left, right] = sides.each_ref().map(|side| self.as_written(side));
                let mut link = self.link(&left, &right);
                link.has_key &= self.graph.has_written_key(left.inputs, right.inputs);
                let rows =
                    self.best.get(&(left.inputs | right.inputs)).map_or(link.rows, |it| it.rows);
                Rc::new(Self::joined(&left, &right, &link, rows))
            }
        }
    }

    pub fn cheapest(&mut self) -> Rc<Tree> {
        let count = self.graph.input_rows.len();
        if count <= MOST_FOR_EXACT_SEARCH {
            (1..1 << count).for_each(|inputs| self.solve(inputs));
        }
        // The largest solved sets that have no input in common.
        let mut solved: Vec<_> = self.best.values().cloned().collect();
        solved.sort_by_key(|tree| (std::cmp::Reverse(tree.inputs.count_ones()), tree.inputs));
        let mut covered = 0;
        solved.retain(|tree| {
            let is_apart = tree.inputs & covered == 0;
            covered |= if is_apart { tree.inputs } else { 0 };
            is_apart
        });
        self.greedily(solved)
    }

    /// Tries every cut of a set into two that are solved.
    fn solve(&mut self, inputs: InputSet) {
        let smaller = |part: &InputSet| Some((part - 1) & inputs).filter(|part| *part != 0);
        let parts =
            std::iter::successors(smaller(&inputs), smaller).filter(|part| *part < inputs ^ part);
        let cuts =
            parts.filter_map(|part| self.best.get(&part).zip(self.best.get(&(inputs ^ part))));
        let cuts =
            cuts.map(|(a, b)| (a, b, self.link(a, b))).filter(|(.., link)| link.has_condition);
        let cuts: Vec<_> = cuts.collect();
        // The cuts disagree where conditions are not independent, and too few rows is the worse error.
        let rows = cuts.iter().map(|(.., link)| link.rows).fold(0.0, f64::max);
        let trees = cuts.iter().map(|(a, b, link)| Self::well_joined(a, b, link, rows));
        if let Some(tree) = trees.min_by(|a, b| a.cost.total_cmp(&b.cost)) {
            self.best.insert(inputs, Rc::new(tree));
        }
    }

    /// Keeps joining the two trees that give the fewest rows, by a key if any have one.
    fn greedily(&self, mut trees: Vec<Rc<Tree>>) -> Rc<Tree> {
        loop {
            let pairs =
                (0..trees.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
            let links = pairs
                .map(|(first, second)| (first, second, self.link(&trees[first], &trees[second])));
            let next = links.min_by(|(.., a), (.., b)| {
                (b.has_key, b.has_condition)
                    .cmp(&(a.has_key, a.has_condition))
                    .then(a.rows.total_cmp(&b.rows))
            });
            let Some((first, second, link)) = next else { return trees.swap_remove(0) };
            let second = trees.remove(second);
            trees[first] = Rc::new(Self::well_joined(&trees[first], &second, &link, link.rows));
        }
    }
}
