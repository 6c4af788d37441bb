//! A remote file as a stream, fetched in ranges a little ahead of its reader.

use std::io::{self, Read};
use std::ops::Range;

use bytes::{Buf, Bytes};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use crate::error::Result;

/// A stream asks for this much at a time, so that a slow consumer leaves no request to time out.
const REQUEST_BYTES: u64 = 8 << 20;
/// The same past the wanted range, where only its last record is being finished.
const OVERRUN_BYTES: u64 = 256 << 10;
const REQUESTS_AHEAD: usize = 2;

pub struct Download {
    blocks: BoxStream<'static, Result<Bytes>>,
    block: Bytes,
    runtime: Handle,
}

impl Download {
    pub fn new<F: Future<Output = Result<Bytes>> + Send + 'static>(
        runtime: &Handle,
        size: u64,
        wanted: Range<u64>,
        get: impl Fn(Range<u64>) -> F + Send + 'static,
    ) -> Self {
        let from = move |start: u64| {
            let ahead = wanted.end.saturating_sub(start).saturating_add(OVERRUN_BYTES);
            (start < size).then(|| start..size.min(start + ahead.min(REQUEST_BYTES)))
        };
        let spawner = runtime.clone();
        let fetch = move |range| {
            let request = AbortOnDropHandle::new(spawner.spawn(get(range)));
            async { request.await? }
        };
        let ranges = std::iter::successors(from(wanted.start), move |range| from(range.end));
        let blocks = futures::stream::iter(ranges).map(fetch).buffered(REQUESTS_AHEAD).boxed();
        Self { blocks, block: Bytes::new(), runtime: runtime.clone() }
    }
}

impl Read for Download {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.block.is_empty() {
            let next = self.runtime.block_on(self.blocks.try_next());
            self.block = next.map_err(io::Error::other)?.unwrap_or_default();
        }
        (&mut self.block).reader().read(out)
    }
}
