//! The allocator, and how soon it hands freed memory back. The kernel must clear a page before it
//! gives it out again, which can take a third of the time of a large sort or aggregate.

use std::ffi::c_long;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

// The system allocator hands multi-megabyte batches back to the kernel and faults them in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// mimalloc's own delay of a second adds about 50 MB to a streaming job's peak.
const USUAL_DELAY: Duration = Duration::from_millis(100);
/// While jobs hold many rows, and after the last of those. It is jemalloc's delay too.
const LONG_DELAY: Duration = Duration::from_secs(10);

fn set_delay(delay: Duration) {
    // The bindings have no name for `mi_option_purge_delay`.
    const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
    // SAFETY: it only stores a number, and a thread that still reads the last one is none the worse.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, delay.as_millis() as c_long) }
}

pub fn return_memory_soon() {
    set_delay(USUAL_DELAY);
}

/// Keeps freed memory for a while, and then returns all of it unless this has been called again.
pub fn keep_memory() {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
    let call = CALLS.fetch_add(1, Ordering::Relaxed) + 1;
    set_delay(LONG_DELAY);
    runtime.spawn(async move {
        tokio::time::sleep(LONG_DELAY).await;
        if CALLS.load(Ordering::Relaxed) == call {
            return_memory_soon();
            // SAFETY: it may be called from any thread at any time.
            unsafe { libmimalloc_sys::mi_collect(true) }
        }
    });
}
