//! Whether each entry of a dictionary passes a test.

use arrow::array::{ArrayRef, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::take;

use super::bits_where;
use crate::error::Result;

pub struct Verdicts {
    entries: ArrayRef,
    passes: Vec<bool>,
    is_tested: Vec<bool>,
    /// How many entries are still to be tested.
    untested: usize,
    has_failed: bool,
}

impl Verdicts {
    pub fn new(entries: ArrayRef) -> Self {
        let untested = entries.len();
        let (passes, is_tested) = (vec![false; untested], vec![false; untested]);
        Self { entries, passes, is_tested, untested, has_failed: false }
    }

    /// Whether the entries at these keys pass, or `None` if the test fails on one. A test that
    /// earlier ones may guard sees no other entry, which it might take any time or memory for.
    pub fn look_up(
        &mut self,
        keys: &[u32],
        is_guarded: bool,
        test: impl FnOnce(ArrayRef) -> Result<BooleanBuffer>,
    ) -> Option<BooleanBuffer> {
        if self.untested > 0 && !self.has_failed {
            let outcome = if is_guarded { self.test_new(keys, test) } else { self.test_all(test) };
            self.has_failed = outcome.is_err();
        }
        let passes = &self.passes[..];
        (!self.has_failed).then(|| bits_where(keys, |key| passes[key as usize]))
    }

    fn test_all(&mut self, test: impl FnOnce(ArrayRef) -> Result<BooleanBuffer>) -> Result<()> {
        (self.passes, self.untested) = (test(self.entries.clone())?.iter().collect(), 0);
        Ok(())
    }

    fn test_new(
        &mut self,
        keys: &[u32],
        test: impl FnOnce(ArrayRef) -> Result<BooleanBuffer>,
    ) -> Result<()> {
        let mut new = Vec::new();
        for key in keys {
            if !self.is_tested[*key as usize] {
                self.is_tested[*key as usize] = true;
                new.push(*key);
            }
        }
        if new.is_empty() {
            return Ok(());
        }
        let new = UInt32Array::from(new);
        let passes = test(take(&self.entries, &new, None)?)?;
        passes.set_indices().for_each(|at| self.passes[new.value(at) as usize] = true);
        self.untested -= new.len();
        Ok(())
    }
}
