//! What each column is called in a printed plan.
//!
//! A column goes by its name, or else by the expression that gives it. The second column with the
//! same label gets `#2`, and so on.

use foldhash::HashMap;

use crate::functions::program::{Id, name_in};

/// A longer expression is printed once, under a number.
const LONGEST_LABEL: usize = 72;

/// It is told of a plan's operators from the sources up.
#[derive(Default)]
pub struct Printer {
    labels: HashMap<Id, String>,
    /// How many columns have each label.
    uses: HashMap<String, usize>,
    numbered: usize,
}

impl Printer {
    pub fn column(&mut self, id: &str) -> String {
        match self.labels.get(id) {
            Some(label) => label.clone(),
            None => self.label(id, name_in(id)),
        }
    }

    pub fn columns<'a>(&mut self, ids: impl IntoIterator<Item = &'a Id>) -> String {
        let labels: Vec<_> = ids.into_iter().map(|id| self.column(id)).collect();
        format!("[{}]", labels.join(", "))
    }

    /// Gives a column a label that no other has. Without a name, it gets a number.
    pub(super) fn label(&mut self, id: &str, name: &str) -> String {
        let label = if name.is_empty() {
            self.numbered += 1;
            format!("_{}", self.numbered)
        } else {
            match *self.uses.entry(name.to_owned()).and_modify(|uses| *uses += 1).or_insert(1) {
                1 => name.to_owned(),
                number => format!("{name}#{number}"),
            }
        };
        self.set_label(id, label.clone());
        label
    }

    pub(super) fn set_label(&mut self, id: &str, label: String) {
        self.labels.insert(id.into(), label);
    }

    /// A new column, as `label = value` unless the value is its label.
    pub fn definition(&mut self, id: &str, value: String) -> String {
        let label = match name_in(id) {
            _ if self.labels.contains_key(id) => self.column(id),
            "" if value.len() <= LONGEST_LABEL => self.label(id, &value),
            name => self.label(id, name),
        };
        if label.starts_with(&value) && name_in(id).is_empty() || label == value {
            label
        } else {
            format!("{label} = {value}")
        }
    }

    /// A column with another's values. `None` if it has no name of its own, and so shares the label.
    pub fn alias(&mut self, id: &str, from: &str) -> Option<String> {
        let label = self.column(from);
        if name_in(id).is_empty() || name_in(id) == name_in(from) || name_in(id) == label {
            self.set_label(id, label);
            return None;
        }
        Some(self.definition(id, label))
    }
}
