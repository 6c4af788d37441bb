//! Many blocking calls to a store, several at a time if it is far away.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Store;
use crate::error::{Error, Result};

const CALLS_AT_ONCE: usize = 32;

/// The answer for each item, in their order. An error stops the calls that have not begun.
pub fn ask_each<I: Sync, T: Send>(
    store: &dyn Store,
    items: &[I],
    ask: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    if items.len() < 2 || !store.is_remote() {
        return items.iter().map(ask).collect();
    }
    let next = AtomicUsize::new(0);
    let work = || {
        let mut answers = Vec::new();
        loop {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let Some(answer) = items.get(at).map(&ask) else { return answers };
            if answer.is_err() {
                next.store(items.len(), Ordering::Relaxed);
            }
            answers.push((at, answer));
        }
    };
    let answers = std::thread::scope(|scope| {
        let threads =
            Vec::from_iter((0..items.len().min(CALLS_AT_ONCE)).map(|_| scope.spawn(work)));
        threads.into_iter().map(|thread| thread.join()).collect::<Result<Vec<_>, _>>()
    });
    let answers = answers.map_err(|_| Error::internal("a listing's thread panicked"))?;
    let mut answers = Vec::from_iter(answers.into_iter().flatten());
    answers.sort_by_key(|(at, _)| *at);
    answers.into_iter().map(|(_, answer)| answer).collect()
}
