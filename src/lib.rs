//! firesteel's engine. A module uses only those listed after it; see `docs/architecture.md`.

// Unit tests link no interpreter, which leaves the bindings' callees unused.
#![cfg_attr(test, allow(dead_code, unused_imports))]

#[cfg(not(test))]
mod python;

mod monitor;

mod session;

mod cluster;

mod resolve;

mod catalog;

mod connectors;

mod formats;

mod storage;

mod execute;

mod optimize;

mod logical;

mod io;

mod workers;

mod functions;

mod codecs;

mod values;

mod sql;

mod plan;

mod allocator;
mod error;
mod events;
mod portable;
mod settings;
mod stack;
