//! Plans as text, in the script's own names. The physical plan prints its operators with this too.

mod expr;
mod filter;
mod labels;
mod ops;
mod tree;

pub use labels::Printer;
pub use tree::{Line, RowEstimates, address, tree};

use foldhash::HashMap;

use super::{Node, Subplan};
use crate::stack::with_room;

/// A plan as a tree. A subplan that is used again is printed once.
pub fn print(plan: &Node, estimates: &RowEstimates) -> String {
    let mut lister = Lister {
        printer: Printer::default(),
        estimates,
        lines: Vec::new(),
        seen: HashMap::default(),
    };
    lister.add(plan);
    tree(&lister.lines)
}

struct Lister<'a> {
    printer: Printer,
    estimates: &'a RowEstimates,
    lines: Vec<Line>,
    /// The line of each node and each subplan, by its address.
    seen: HashMap<usize, usize>,
}

impl Lister<'_> {
    fn add(&mut self, node: &Node) -> usize {
        if let Some(line) = self.seen.get(&address(node)) {
            return *line;
        }
        let inputs: Vec<_> = with_room(|| match node {
            Node::Shared(shared) => vec![self.add_subplan(&shared.subplan)],
            _ => node.inputs().into_iter().map(|input| self.add(input)).collect(),
        });
        let rows = self.estimates.get(&address(node)).copied();
        let line = match self.printer.node(node) {
            Some(text) => {
                self.lines.push(Line { text, inputs, rows });
                self.lines.len() - 1
            }
            None => inputs[0],
        };
        self.seen.insert(address(node), line);
        line
    }

    fn add_subplan(&mut self, subplan: &Subplan) -> usize {
        if let Some(line) = self.seen.get(&subplan.address()) {
            return *line;
        }
        let inputs = vec![self.add(&subplan.plan)];
        self.lines.push(Line { text: self.printer.subplan(subplan), inputs, rows: None });
        *self.seen.entry(subplan.address()).or_insert(self.lines.len() - 1)
    }
}
