//! Sends progress to `sys.stderr` where that is not the process's own, as in a notebook's kernel.

use std::cell::Cell;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

thread_local! {
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Returns whether Python has shown the line.
pub fn show(line: &str, lasts: bool) -> bool {
    let shown = Python::try_attach(|py| {
        let console = py.import("firesteel._console");
        match console.and_then(|console| console.call_method1("show", (line, lasts))?.extract()) {
            Ok(shown) => shown,
            // Ctrl-C came while Python was writing. It must arrive even if no job is running.
            Err(error) if error.is_instance_of::<PyKeyboardInterrupt>(py) => {
                py.import("_thread").and_then(|own| own.call_method0("interrupt_main")).is_ok()
            }
            Err(error) => {
                RAISED.set(Some(error));
                false
            }
        }
    });
    shown.unwrap_or(false)
}

/// What a signal's handler raised while this thread was showing a line. It is meant for the job.
pub fn take_raised() -> Option<PyErr> {
    RAISED.take()
}
