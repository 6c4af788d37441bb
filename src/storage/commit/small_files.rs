//! Small files, which are staged in groups while their tasks go on.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::error::{Error, Result};
use crate::storage::folder::{Grouping, Staged};

/// A group with this much leaves, however few files it has.
const GROUP_BYTES: usize = 4 << 20;
/// Each file under way takes a connection or a descriptor.
const MOST_UNDER_WAY: usize = 512;

/// Each file's name and content.
pub type Group = Vec<(String, Vec<u8>)>;

pub struct SmallFiles {
    files_per_group: usize,
    /// A permit for each group that may be under way.
    room: Arc<Semaphore>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    waiting: Group,
    under_way: JoinSet<Result<Vec<Staged>>>,
    staged: Vec<Staged>,
}

impl SmallFiles {
    pub fn new(grouping: Grouping, cores: usize) -> Self {
        let groups = (grouping.groups_per_core * cores).min(MOST_UNDER_WAY / grouping.files);
        let room = Arc::new(Semaphore::new(groups.max(1)));
        Self { files_per_group: grouping.files, room, state: Mutex::default() }
    }

    /// Returns the group that this file fills, if it does.
    pub fn add(&self, name: String, mut content: Vec<u8>) -> Option<Group> {
        content.shrink_to_fit();
        let waiting = &mut self.state.lock().waiting;
        waiting.push((name, content));
        let bytes: usize = waiting.iter().map(|(_, content)| content.len()).sum();
        let is_full = waiting.len() == self.files_per_group || bytes >= GROUP_BYTES;
        is_full.then(|| std::mem::take(waiting))
    }

    /// The files that have filled no group.
    pub fn rest(&self) -> Option<Group> {
        Some(std::mem::take(&mut self.state.lock().waiting)).filter(|rest| !rest.is_empty())
    }

    /// Stages a group in the background, once there is room. Fails if an earlier one has.
    pub async fn start(
        &self,
        staging: impl Future<Output = Result<Vec<Staged>>> + Send + 'static,
    ) -> Result<()> {
        let permit = self.room.clone().acquire_owned().await.map_err(Error::internal)?;
        let mut state = self.state.lock();
        while let Some(staged) = state.under_way.try_join_next() {
            state.staged.extend(staged??);
        }
        state.under_way.spawn(async move {
            let _permit = permit;
            staging.await
        });
        Ok(())
    }

    /// Waits for all that have been started.
    pub async fn finish(&self) -> Result<Vec<Staged>> {
        let State { mut under_way, mut staged, .. } = self.take();
        while let Some(group) = under_way.join_next().await {
            staged.extend(group??);
        }
        Ok(staged)
    }

    pub fn abandon(&self) {
        drop(self.take());
    }

    fn take(&self) -> State {
        std::mem::take(&mut *self.state.lock())
    }
}
