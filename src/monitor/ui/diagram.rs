//! Lays out a plan, with its sources at the top.

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use crate::events::{Millis, OperatorProfile};

const WIDTH: usize = 340;
const HEIGHT: usize = 84;
const COLUMN: usize = WIDTH + 28;
const ROW: usize = HEIGHT + 26;

#[derive(Serialize)]
pub struct Diagram<'a> {
    width: usize,
    height: usize,
    box_width: usize,
    box_height: usize,
    boxes: Vec<Placed<'a>>,
    /// SVG paths.
    edges: Vec<String>,
}

#[derive(Serialize)]
struct Placed<'a> {
    x: usize,
    y: usize,
    name: &'a str,
    detail: &'a str,
    operator: &'a OperatorProfile,
    /// Its part of the time of all operators.
    share: f64,
}

/// An operator's kind, and what else its text says.
pub fn name_and_detail(text: &str) -> (&str, &str) {
    let (name, detail) = text.split_at(text.find([':', ' ', ',']).unwrap_or(text.len()));
    (name, detail.trim_start_matches([':', ' ', ',']))
}

pub fn diagram(operators: &[OperatorProfile]) -> Diagram<'_> {
    let time = |operator: &OperatorProfile| operator.measures.computing + operator.measures.waiting;
    let total: Millis = operators.iter().map(time).sum();
    let (mut places, mut continued) = (HashMap::default(), HashSet::default());
    let (mut boxes, mut edges, mut width, mut height) = (Vec::new(), Vec::new(), 0, 0);
    for operator in operators {
        let inputs: Vec<(usize, usize)> =
            operator.inputs.iter().filter_map(|input| places.get(input).copied()).collect();
        // It goes below its first input, unless another operator already has.
        let x = inputs.first().filter(|first| continued.insert(**first)).map_or(width, |at| at.0);
        let y = inputs.iter().map(|(_, y)| y + ROW).max().unwrap_or(0);
        for (from_x, from_y) in inputs {
            let (from_x, turn) = (from_x + WIDTH / 2, y - (ROW - HEIGHT) / 2 - 3);
            edges.push(format!("M{from_x} {}V{turn}H{}V{y}", from_y + HEIGHT, x + WIDTH / 2));
        }
        places.insert(operator.id, (x, y));
        (width, height) = (width.max(x + COLUMN), height.max(y + HEIGHT));
        let (name, detail) = name_and_detail(&operator.text);
        let share = if total > 0.0 { time(operator) / total } else { 0.0 };
        boxes.push(Placed { x, y, name, detail, operator, share });
    }
    let width = width.saturating_sub(COLUMN - WIDTH);
    Diagram { width, height, box_width: WIDTH, box_height: HEIGHT, boxes, edges }
}
