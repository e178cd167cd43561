//! Writing and reading one record.

use bincode::Options;
use serde::Deserialize;
use smallvec::SmallVec;

use crate::board::{Effect, Journal, Result, fail};

/// Of records, and of the data type in an RDB.
pub const VERSION: u8 = 1;

const HEADER_BYTES: usize = 2;

fn encoding() -> impl Options {
    bincode::DefaultOptions::new().with_little_endian().with_varint_encoding().allow_trailing_bytes()
}

/// The command behind a change. Stored: the numbers are fixed.
#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    Create = 1,
    Alter,
    Incr,
    Set,
    Rem,
    Purge,
    Hide,
    Unhide,
    Trim,
    Snapshot,
    Drop,
}

/// What a change tells subscribers, on the primary and on replicas alike.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Events(u8);

impl Events {
    const TURNED: u8 = 0x40;
    const EXPIRED: u8 = 0x80;

    #[inline(always)]
    pub fn new(turned: bool, expired: bool, command: Option<Event>) -> Self {
        Self(
            (u8::from(turned) * Self::TURNED)
                | (u8::from(expired) * Self::EXPIRED)
                | command.map_or(0, |event| event as u8),
        )
    }

    #[inline(always)]
    pub fn for_each_name(self, mut tell: impl FnMut(&'static std::ffi::CStr)) {
        const COMMANDS: [&std::ffi::CStr; 11] = [
            c"rank.create",
            c"rank.alter",
            c"rank.incr",
            c"rank.set",
            c"rank.rem",
            c"rank.purge",
            c"rank.hide",
            c"rank.unhide",
            c"rank.trim",
            c"rank.snapshot",
            c"rank.drop",
        ];
        for (flag, name) in [(Self::TURNED, c"rank.turn"), (Self::EXPIRED, c"rank.expired")] {
            if self.0 & flag != 0 {
                tell(name);
            }
        }
        if let Some(name) = COMMANDS.get(usize::from(self.0 & 0x3F).wrapping_sub(1)) {
            tell(name);
        }
    }
}

/// A record being written. That of an ordinary write needs no allocation.
pub struct Record {
    bytes: SmallVec<[u8; 120]>,
    /// If not, it stays empty.
    is_read: bool,
}

impl Default for Record {
    fn default() -> Self {
        Self::new(true)
    }
}

impl Record {
    #[inline(always)]
    pub fn new(is_read: bool) -> Self {
        let mut bytes = SmallVec::new();
        bytes.push(VERSION);
        bytes.push(0);
        Self { bytes, is_read }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bytes.len() == HEADER_BYTES
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline(always)]
    pub fn set_events(&mut self, events: Events) {
        self.bytes[1] = events.0;
    }

    #[inline(never)]
    fn append(&mut self, effect: &Effect) {
        encoding().serialize_into(self, effect).expect("writing to memory");
    }

    pub(super) fn clear(&mut self) {
        self.bytes.truncate(HEADER_BYTES);
    }
}

impl std::io::Write for Record {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline(always)]
    fn write_all(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        match bytes {
            [byte] => self.bytes.push(*byte),
            _ => self.bytes.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Journal for Record {
    fn record(&mut self, effect: &Effect) {
        if self.is_read {
            self.append(effect);
        }
    }

    fn is_read(&self) -> bool {
        self.is_read
    }
}

/// The effects of a record, borrowing from its bytes.
pub struct RecordReader<'a> {
    pub events: Events,
    rest: &'a [u8],
}

impl<'a> RecordReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        match bytes {
            [VERSION, events, rest @ ..] => Ok(Self { events: Events(*events), rest }),
            _ if Self::is_newer(bytes) => {
                fail!(
                    "the record has format version {}, from a newer release; this module reads up to {VERSION}: upgrade it",
                    bytes[0]
                )
            }
            _ => fail!("the record is damaged: it has no header"),
        }
    }

    pub fn is_newer(bytes: &[u8]) -> bool {
        bytes.first().is_some_and(|&version| version > VERSION)
    }

    pub fn next(&mut self) -> Result<Option<Effect<'a>>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let mut input = bincode::Deserializer::with_bincode_read(Input(&mut self.rest), encoding());
        match Effect::deserialize(&mut input) {
            Ok(effect) => Ok(Some(effect)),
            Err(error) => fail!("the record is damaged: {error}"),
        }
    }
}

/// Like `bincode`'s own slice reader, but it leaves behind how far it got. Lengths are checked
/// against the bytes that are there before anything is allocated.
struct Input<'a, 'r>(&'r mut &'a [u8]);

impl<'a> Input<'a, '_> {
    #[inline(always)]
    fn take_bytes(&mut self, length: usize) -> std::io::Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(|| std::io::ErrorKind::UnexpectedEof.into())
    }
}

impl std::io::Read for Input<'_, '_> {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(into)
    }

    #[inline(always)]
    fn read_exact(&mut self, into: &mut [u8]) -> std::io::Result<()> {
        self.take_bytes(into.len()).map(|bytes| into.copy_from_slice(bytes))
    }
}

impl<'a> bincode::BincodeRead<'a> for Input<'a, '_> {
    fn forward_read_str<V: serde::de::Visitor<'a>>(&mut self, length: usize, visitor: V) -> bincode::Result<V::Value> {
        let text = std::str::from_utf8(self.take_bytes(length)?).map_err(bincode::ErrorKind::InvalidUtf8Encoding)?;
        visitor.visit_borrowed_str(text)
    }

    fn get_byte_buffer(&mut self, length: usize) -> bincode::Result<Vec<u8>> {
        Ok(self.take_bytes(length)?.to_vec())
    }

    #[inline(always)]
    fn forward_read_bytes<V: serde::de::Visitor<'a>>(
        &mut self,
        length: usize,
        visitor: V,
    ) -> bincode::Result<V::Value> {
        visitor.visit_borrowed_bytes(self.take_bytes(length)?)
    }
}
