//! What the engine and a worker say to each other: a tag, two numbers and some bytes.

use std::io;

use bytes::{Buf, BufMut, Bytes};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

const HEADER_BYTES: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// To a worker: the task, as JSON.
    Start,
    /// To a worker: one of the task's functions.
    Function,
    /// Either way. Its numbers are a chunk's partition or a call's position, and a count of rows.
    Data,
    /// To a worker: there is no more input.
    End,
    /// From a worker: it has taken a batch of a UDF's arguments.
    Taken,
    /// From a worker: how many rows it has made, and how many more are known to lie ahead.
    Progress,
    /// From a worker, bytes to put aside. To a worker, the bytes that it asked for.
    Spill,
    /// From a worker: the number of the spilled block that it wants. It takes no more input.
    Fetch,
    /// From a worker: the task is complete, with these updates to accumulators.
    Done,
    /// From a worker: the traceback of an exception.
    Failed,
}

const TAGS: [Tag; 10] = [
    Tag::Start,
    Tag::Function,
    Tag::Data,
    Tag::End,
    Tag::Taken,
    Tag::Progress,
    Tag::Spill,
    Tag::Fetch,
    Tag::Done,
    Tag::Failed,
];

pub struct Message {
    pub tag: Tag,
    pub numbers: [u64; 2],
    pub bytes: Bytes,
}

impl Message {
    pub fn new(tag: Tag, bytes: impl Into<Bytes>) -> Self {
        Self { tag, numbers: [0; 2], bytes: bytes.into() }
    }

    pub async fn write(self, out: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        let mut header = Vec::with_capacity(HEADER_BYTES);
        header.put_u8(self.tag as u8);
        for number in self.numbers.into_iter().chain([self.bytes.len() as u64]) {
            header.put_u64_le(number);
        }
        out.write_all_buf(&mut Buf::chain(header.as_slice(), self.bytes)).await
    }

    pub async fn read(input: &mut (impl AsyncRead + Unpin)) -> io::Result<Self> {
        let mut header = [0; HEADER_BYTES];
        input.read_exact(&mut header).await?;
        let mut header = header.as_slice();
        let tag = *TAGS.get(usize::from(header.get_u8())).ok_or(io::ErrorKind::InvalidData)?;
        let numbers = [header.get_u64_le(), header.get_u64_le()];
        // Arrow holds no more in one value, and the worker refuses to send it.
        let length = i32::try_from(header.get_u64_le()).map_err(io::Error::other)?;
        let mut bytes = vec![0; length as usize];
        input.read_exact(&mut bytes).await?;
        Ok(Self { tag, numbers, bytes: bytes.into() })
    }
}
