//! What each commit says of itself.

use serde_json::Value;

use super::log::Log;
use crate::error::Result;

impl Log {
    /// The latest commits first, each with its version and its time. It blocks.
    pub fn history(&self, limit: usize) -> Result<Vec<Value>> {
        let commits: Vec<_> = self.commits()?.into_iter().rev().take(limit).collect();
        self.folder().ask_each(&commits, |(version, time)| {
            let actions = self.actions(*version)?.into_iter().flatten();
            let mut notes =
                actions.filter_map(|action| action.commit_info).filter(Value::is_object);
            let mut note = notes.next().unwrap_or_default();
            note["timestamp"] = note["inCommitTimestamp"].as_i64().unwrap_or(*time).into();
            note["version"] = (*version).into();
            Ok(note)
        })
    }
}
