//! Lines drawn as a tree, in the way that Spark draws one.

use std::fmt::Write;

use foldhash::HashMap;
use indicatif::HumanCount;

use crate::logical::Node;

/// Past this depth, a line is indented no further. The text would otherwise grow as the square.
const MOST_INDENT: usize = 3 * 200;

/// The rows that some nodes may give, by their [`address`].
pub type RowEstimates = HashMap<usize, f64>;

pub fn address(node: &Node) -> usize {
    std::ptr::from_ref(node).addr()
}

pub struct Line {
    pub text: String,
    /// Positions of earlier lines.
    pub inputs: Vec<usize>,
    pub rows: Option<f64>,
}

impl Line {
    pub fn estimate(&self) -> Option<String> {
        self.rows.map(|rows| match rows.round() as u64 {
            1 => "about 1 row".to_owned(),
            rows => format!("about {} rows", HumanCount(rows)),
        })
    }
}

/// The last line is the root.
pub fn tree(lines: &[Line]) -> String {
    let (mut out, mut is_drawn) = (String::new(), vec![false; lines.len()]);
    // Each line that is still to draw, with what precedes it and what precedes its inputs.
    let mut open = Vec::from_iter(lines.len().checked_sub(1).map(|root| (root, "", String::new())));
    while let Some((at, branch, mut indent)) = open.pop() {
        let line = &lines[at];
        let estimate = line.estimate().map(|rows| format!("  ({rows})")).unwrap_or_default();
        let is_repeat = std::mem::replace(&mut is_drawn[at], true) && !line.inputs.is_empty();
        let repeat = if is_repeat { ", as above" } else { "" };
        let _ = writeln!(out, "{indent}{branch}{}{repeat}{estimate}", line.text);
        if is_repeat {
            continue;
        }
        if !branch.is_empty() && indent.len() < MOST_INDENT {
            indent += if branch == ":- " { ":  " } else { "   " };
        }
        for (from_last, input) in line.inputs.iter().rev().enumerate() {
            open.push((*input, if from_last == 0 { "+- " } else { ":- " }, indent.clone()));
        }
    }
    out
}
