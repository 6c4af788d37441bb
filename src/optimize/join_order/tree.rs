//! One order of some of a region's joins.

use std::rc::Rc;

use super::InputSet;
use crate::optimize::estimates::Size;

pub struct Tree {
    pub inputs: InputSet,
    /// The inputs that have a class in common with one of its own.
    pub neighbours: InputSet,
    pub rows: f64,
    /// False if a source in it cannot tell its size.
    pub is_known: bool,
    /// In rows handled.
    pub cost: f64,
    /// The left side and the right, unless it is one input.
    pub sides: Option<[Rc<Self>; 2]>,
    /// The joins in it that give fewer rows than any above them, lowest first.
    bottlenecks: Vec<(InputSet, f64)>,
}

impl Tree {
    pub fn of_input(inputs: InputSet, neighbours: InputSet, Size { rows, is_known }: Size) -> Self {
        Self { inputs, neighbours, rows, is_known, cost: 0.0, sides: None, bottlenecks: Vec::new() }
    }

    pub fn of_join([left, right]: [&Rc<Self>; 2], rows: f64, cost: f64) -> Self {
        let inputs = left.inputs | right.inputs;
        let below = left.bottlenecks.iter().chain(&right.bottlenecks).copied();
        Self {
            inputs,
            neighbours: left.neighbours | right.neighbours,
            rows,
            is_known: left.is_known && right.is_known,
            cost,
            sides: Some([left.clone(), right.clone()]),
            bottlenecks: below.filter(|(_, few)| *few < rows).chain([(inputs, rows)]).collect(),
        }
    }

    pub fn size(&self) -> Size {
        Size { rows: self.rows, is_known: self.is_known }
    }

    /// Of any join that an input's rows have come through. Its keys have no more values than that.
    pub fn fewest_rows(&self, input: InputSet) -> f64 {
        let narrowest = self.bottlenecks.iter().find(|(inputs, _)| inputs & input != 0);
        narrowest.map_or(self.rows, |(_, rows)| *rows)
    }

    /// Of its two sides, for the operator.
    pub fn estimated_rows(&self) -> Option<[usize; 2]> {
        let sides = self.sides.as_ref().filter(|_| self.is_known)?;
        Some(sides.each_ref().map(|side| side.rows as usize))
    }
}
