//! MySQL's packets: their frames, and those that any request may get.

use bytes::{Buf, BufMut, BytesMut};
use mysql_common::constants::{CapabilityFlags, Command, MAX_PAYLOAD_LEN};
use mysql_common::io::ParseBuf;
use mysql_common::packets::{Column, OkPacket, OkPacketDeserializer, OkPacketKind};

use crate::connectors::jdbc::link::{Heading, LinkError, Linked, Refusal};
use crate::connectors::jdbc::socket::{Socket, malformed};

/// What a packet's first byte says.
pub const OK: u8 = 0x00;
pub const LOCAL_FILE: u8 = 0xfb;
pub const END: u8 = 0xfe;
pub const ERROR: u8 = 0xff;

/// A length of three bytes, and a sequence number.
const HEADER_BYTES: usize = 4;
/// The highest `max_allowed_packet`.
pub const MOST_BYTES: usize = 1 << 30;
const GENERAL_ERROR: &str = "HY000";

pub struct Packets {
    pub socket: Socket,
    /// The number of the next packet in this exchange.
    pub sequence: u8,
}

impl Packets {
    /// The next packet, joined from its frames. One that tells of an error becomes that error.
    pub async fn reply(&mut self) -> Linked<BytesMut> {
        let mut packet = self.frame().await?;
        let mut last_length = packet.len();
        while last_length == MAX_PAYLOAD_LEN {
            if packet.len() > MOST_BYTES {
                return Err(malformed("a packet of more than a gigabyte"));
            }
            let frame = self.frame().await?;
            last_length = frame.len();
            packet.extend_from_slice(&frame);
        }
        match packet[..] {
            [ERROR, low, high, ref rest @ ..] => {
                Err(LinkError::Refused(refusal(u16::from_le_bytes([low, high]), rest)))
            }
            _ => Ok(packet),
        }
    }

    async fn frame(&mut self) -> Linked<BytesMut> {
        self.socket.fill(HEADER_BYTES).await?;
        let length = self.socket.input.get_uint_le(3) as usize;
        self.sequence = self.socket.input.get_u8().wrapping_add(1);
        self.socket.fill(length).await?;
        Ok(self.socket.input.split_to(length))
    }

    /// A frame that is full is followed by another, if only an empty one.
    fn put_frames(&mut self, packet: &[u8], output: &mut Vec<u8>) {
        let frames = packet.len() / MAX_PAYLOAD_LEN + 1;
        output.reserve(packet.len() + frames * HEADER_BYTES);
        for frame in packet.chunks(MAX_PAYLOAD_LEN).chain([&[][..]]).take(frames) {
            output.put_uint_le(frame.len() as u64, 3);
            output.put_u8(self.sequence);
            output.put_slice(frame);
            self.sequence = self.sequence.wrapping_add(1);
        }
    }

    /// Continues an exchange.
    pub async fn send(&mut self, packet: &[u8]) -> Linked<()> {
        let mut output = Vec::new();
        self.put_frames(packet, &mut output);
        Ok(self.socket.send(&output).await?)
    }

    /// Starts an exchange with each packet, in one write.
    pub async fn start_each(&mut self, packets: Vec<Vec<u8>>) -> Linked<()> {
        let mut output = Vec::new();
        for packet in packets {
            self.sequence = 0;
            self.put_frames(&packet, &mut output);
        }
        Ok(self.socket.send(&output).await?)
    }

    pub async fn command(&mut self, command: Command, body: &[u8]) -> Linked<()> {
        self.start_each(vec![[&[command as u8][..], body].concat()]).await
    }
}

/// The packet at the start of `input` and what follows it, if it is there whole, in one frame.
#[inline]
pub fn split_whole(input: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&[a, b, c, _], rest) = input.split_first_chunk::<HEADER_BYTES>()?;
    let length = u32::from_le_bytes([a, b, c, 0]) as usize;
    rest.split_at_checked(length).filter(|_| length < MAX_PAYLOAD_LEN)
}

/// A row may start with the same byte, but then a length of eight bytes follows it.
pub fn is_end(packet: &[u8]) -> bool {
    packet.first() == Some(&END) && packet.len() < 9
}

/// An error that takes the greeting's place has no SQLSTATE.
fn refusal(number: u16, rest: &[u8]) -> Refusal {
    let marked = rest.strip_prefix(b"#").and_then(|rest| rest.split_at_checked(5));
    let (state, message) = marked.unwrap_or((GENERAL_ERROR.as_bytes(), rest));
    let verbatim = String::from_utf8_lossy(message).into_owned();
    Refusal {
        state: String::from_utf8_lossy(state).into_owned(),
        number: Some(number),
        message: verbatim.trim_end_matches('.').to_owned(),
        verbatim,
    }
}

pub fn ok<Kind: OkPacketKind>(packet: &[u8]) -> Linked<OkPacket<'_>> {
    let parsed = ParseBuf(packet).parse::<OkPacketDeserializer<Kind>>(CapabilityFlags::empty());
    Ok(parsed.map_err(malformed)?.into_inner())
}

pub fn heading(packet: &[u8]) -> Linked<Heading> {
    let column: Column = ParseBuf(packet).parse(()).map_err(malformed)?;
    let origin = [column.schema_str(), column.org_table_str(), column.org_name_str()];
    Ok(Heading {
        name: column.name_str().into_owned(),
        type_id: column.column_type() as u32,
        size: column.column_length().into(),
        scale: column.decimals(),
        flags: column.flags().bits(),
        collation: column.character_set(),
        origin_names: origin.map(|name| name.into_owned()),
        origin_ids: (0, 0),
    })
}
