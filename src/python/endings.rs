//! Lets running jobs, on any thread, tidy up before SIGTERM or SIGHUP ends the process.
//!
//! The script never sees either signal, so it cannot swallow one. A handler of its own stays, and
//! so does `nohup`. Python's `signal` will not do: it works only on the main thread, and takes a
//! handler that was set from C for none.

use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::SeqCst};
use std::time::Duration;
use std::{mem, process, ptr};

use libc::{SIG_DFL, c_int, sighandler_t};
use parking_lot::Mutex;

const ENDINGS: [c_int; 2] = [libc::SIGTERM, libc::SIGHUP];
/// How long a job that has tidied up keeps its caller from going on, while other jobs tidy up.
const OTHERS_TIDY: Duration = Duration::from_secs(300);

static DEFERRALS: Mutex<usize> = Mutex::new(0);
/// The process that the deferrals belong to. A forked child inherits them without their jobs.
static OWNER: AtomicU32 = AtomicU32::new(0);
static CAUGHT: AtomicI32 = AtomicI32::new(0);

extern "C" fn note(signal: c_int) {
    match OWNER.load(SeqCst) == process::id() {
        true => CAUGHT.store(signal, SeqCst),
        // SAFETY: a handler may call `raise`.
        false => _ = unsafe { libc::raise(signal) },
    }
}

fn our_handler() -> sighandler_t {
    note as extern "C" fn(c_int) as sighandler_t
}

fn replace_handlers(old: sighandler_t, new: sighandler_t) {
    for signal in ENDINGS {
        // SAFETY: zeros are a valid `sigaction`, and `note` does only what a handler may.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            if libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == old
            {
                // A second signal does not wait.
                (action.sa_sigaction, action.sa_flags) =
                    (new, libc::SA_RESETHAND | libc::SA_RESTART);
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
    }
}

/// Puts the signals off while it lives. If one has come, the last to be dropped ends the process,
/// and the others wait for that, so they must not hold the GIL.
pub struct Deferral(());

impl Deferral {
    pub fn begin() -> Self {
        let mut deferrals = DEFERRALS.lock();
        if OWNER.load(SeqCst) != process::id() {
            *deferrals = 0;
            CAUGHT.store(0, SeqCst);
            OWNER.store(process::id(), SeqCst);
        }
        *deferrals += 1;
        if CAUGHT.load(SeqCst) == 0 {
            replace_handlers(SIG_DFL, our_handler());
        }
        Self(())
    }

    pub fn is_ending(&self) -> bool {
        CAUGHT.load(SeqCst) != 0
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        let mut deferrals = DEFERRALS.lock();
        *deferrals -= 1;
        if *deferrals == 0 {
            replace_handlers(our_handler(), SIG_DFL);
            if self.is_ending() {
                end_process(CAUGHT.load(SeqCst));
            }
        } else if self.is_ending() {
            drop(deferrals);
            std::thread::sleep(OTHERS_TIDY);
        }
    }
}

fn end_process(signal: c_int) -> ! {
    // SAFETY: neither call touches memory.
    unsafe {
        libc::raise(signal);
        // A container's first process is deaf to it.
        libc::_exit(128 + signal)
    }
}
