//! The physical plan as text.

use std::fmt::Write;

use super::{PROJECT, PhysicalNode, PhysicalPlan};
use crate::execute::partitions_of;
use crate::logical::{Line, RowEstimates, tree};

impl PhysicalPlan {
    /// Only the last projection is shown, since the others would double the length.
    fn lines(&self, estimates: &RowEstimates) -> (Vec<Line>, Vec<&PhysicalNode>) {
        let (mut lines, mut shown, mut line_of) = (Vec::new(), Vec::new(), Vec::new());
        for (at, node) in self.nodes.iter().enumerate() {
            let inputs: Vec<usize> = node.inputs.iter().map(|input| line_of[*input]).collect();
            if node.label.text.starts_with(PROJECT) && at != self.root() {
                line_of.push(inputs[0]);
                continue;
            }
            let rows = node.origin.and_then(|origin| estimates.get(&origin).copied());
            line_of.push(lines.len());
            lines.push(Line { text: node.label.text.clone(), inputs, rows });
            shown.push(node);
        }
        (lines, shown)
    }

    pub fn print(&self, estimates: &RowEstimates) -> String {
        tree(&self.lines(estimates).0)
    }

    /// An outline of numbered operators, and then a paragraph for each.
    pub fn print_formatted(&self, estimates: &RowEstimates) -> String {
        let (mut outline, mut details) = (Vec::new(), String::new());
        let (lines, nodes) = self.lines(estimates);
        for (at, (line, node)) in lines.into_iter().zip(nodes).enumerate() {
            let kind = line.text.split([':', ' ']).next().unwrap_or_default();
            let _ = writeln!(details, "\n({}) {}", at + 1, line.text);
            let _ = writeln!(details, "Partitions: {}", partitions_of(&node.exec));
            details.extend(line.estimate().map(|rows| format!("Estimate: {rows}\n")));
            let text = format!("{kind} ({})", at + 1);
            outline.push(Line { text, inputs: line.inputs, rows: None });
        }
        tree(&outline) + &details
    }
}
