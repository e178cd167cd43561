//! The server's wrapping of a board's records: RDB strings, and a checksum.

use std::fs::File;
use std::io::{BufReader, Read};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, bail, ensure};
use crc::{CRC_64_REDIS, Crc, Digest, Table};

use super::wire::UNKNOWN;

static CRC: Crc<u64, Table<16>> = Crc::<u64, Table<16>>::new(&CRC_64_REDIS);
const DAMAGED: &str = "the board's DUMP cannot be read";
const MODULE_VALUE: u8 = 7;
const STRING: u8 = 5;
const LENGTH_32: u8 = 0x80;
const LENGTH_64: u8 = 0x81;
const COMPRESSED: u8 = 0xc3;
const FORMAT: u64 = 2;

/// What stands round the records, apart from the checksum.
#[derive(Clone, Copy)]
pub struct Frame {
    /// The type of value, and the module's name and format.
    head: [u8; 10],
    /// An empty string, the end of the value, and the version of RDB.
    tail: [u8; 5],
}

impl Frame {
    pub fn read(file: &File) -> Result<Self> {
        let mut frame = Self { head: [0; 10], tail: [0; 5] };
        file.read_exact_at(&mut frame.head, 0).context(DAMAGED)?;
        file.read_exact_at(&mut frame.tail, file.metadata()?.len().saturating_sub(13)).context(DAMAGED)?;
        let [kind, length, id @ ..] = frame.head;
        ensure!([kind, length] == [MODULE_VALUE, LENGTH_64] && frame.tail.starts_with(&[STRING, 0, 0]), DAMAGED);
        let format = u64::from_be_bytes(id) & 1023;
        ensure!(format >= FORMAT, "the server's Rankboard module is too old for reshard; upgrade it on every node");
        ensure!(format == FORMAT, UNKNOWN);
        Ok(frame)
    }
}

/// Visits the records until `visit` gives false. It may go through the file again meanwhile.
pub fn each_record(file: &File, mut visit: impl FnMut(&[u8]) -> Result<bool>) -> Result<()> {
    let mut input = BufReader::new(Cursor(file, size_of::<[u8; 10]>() as u64));
    loop {
        let [opcode, first] = take(&mut input)?;
        ensure!(opcode == STRING, DAMAGED);
        let record = if first == COMPRESSED {
            let (packed, whole) = (length(None, &mut input)?, length(None, &mut input)?);
            unpack(&bytes(&mut input, packed)?).filter(|record| record.len() as u64 == whole).context(DAMAGED)?
        } else {
            let len = length(Some(first), &mut input)?;
            bytes(&mut input, len)?
        };
        if record.is_empty() || !visit(&record)? {
            return Ok(());
        }
    }
}

struct Cursor<'a>(&'a File, u64);

impl Read for Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read_at(buffer, self.1).inspect(|&len| self.1 += len as u64)
    }
}

fn take<const N: usize>(input: &mut impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).context(DAMAGED)?;
    Ok(bytes)
}

fn bytes(input: &mut impl Read, len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ensure!(input.take(len).read_to_end(&mut bytes)? as u64 == len, DAMAGED);
    Ok(bytes)
}

fn length(first: Option<u8>, input: &mut impl Read) -> Result<u64> {
    Ok(match first.map_or_else(|| take(input).map(u8::from_be_bytes), Ok)? {
        short @ ..0x40 => short.into(),
        high @ ..LENGTH_32 => u16::from_be_bytes([high & 0x3f, take::<1>(input)?[0]]).into(),
        LENGTH_32 => u32::from_be_bytes(take(input)?).into(),
        LENGTH_64 => u64::from_be_bytes(take(input)?),
        _ => bail!(DAMAGED),
    })
}

/// Undoes LZF, whose crate is no longer kept up.
fn unpack(mut packed: &[u8]) -> Option<Vec<u8>> {
    let mut whole = Vec::new();
    while let Some(control) = packed.split_off_first().map(|&byte| usize::from(byte)) {
        if control < 32 {
            whole.extend(packed.split_off(..=control)?);
            continue;
        }
        let mut next = || packed.split_off_first().map(|&byte| usize::from(byte));
        let len = 2 + if control >> 5 == 7 { 7 + next()? } else { control >> 5 };
        let start = whole.len().checked_sub(((control & 31) << 8) + next()? + 1)?;
        (start..start + len).for_each(|index| whole.push(whole[index]));
    }
    Some(whole)
}

/// A payload being made, whose bytes the caller may take from `ready` at any time.
pub struct Packer {
    pub ready: Vec<u8>,
    frame: Frame,
    checksum: Digest<'static, u64, Table<16>>,
}

impl Packer {
    pub fn new(frame: Frame) -> Self {
        let mut packer = Self { ready: Vec::new(), frame, checksum: CRC.digest() };
        packer.put(&frame.head);
        packer
    }

    fn put(&mut self, bytes: &[u8]) {
        self.checksum.update(bytes);
        self.ready.extend(bytes);
    }

    pub fn record(&mut self, record: &[u8]) -> Result<()> {
        self.put(&[STRING, LENGTH_32]);
        self.put(&u32::try_from(record.len())?.to_be_bytes());
        self.put(record);
        Ok(())
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.put(&{ self.frame.tail });
        self.ready.extend(self.checksum.finalize().to_le_bytes());
        self.ready
    }
}
