//! Values in a record, which are copied without being understood.

use anyhow::{Context, Result, bail};

pub const UNKNOWN: &str = "the board has something that this rankctl does not know; use the module's own release of it";
const HEADER: [u8; 2] = [2, 0];
/// From here on, a number's first byte says that 1 to 8 bytes follow.
const LONG: u8 = 248;

#[derive(Clone, Copy)]
pub enum Shape {
    Raw(u64),
    Number,
    /// Relative to the first in its record, so it changes on its way to another.
    Time,
    Bytes,
    /// So many values and a tie time.
    Score(u64),
    Optional(&'static Shape),
    List(&'static Shape),
    All(&'static [Shape]),
    Choice(&'static [Shape]),
    /// The first has the tag 1.
    Options(&'static [Shape]),
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    rest: &'a [u8],
    base: i64,
}

/// One value, where it was found.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub start: Reader<'a>,
    shape: Shape,
}

impl<'a> Reader<'a> {
    pub fn new(record: &'a [u8]) -> Result<Self> {
        Ok(Self { rest: record.strip_prefix(&HEADER).context(UNKNOWN)?, base: 0 })
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        self.rest.split_off(..usize::try_from(len)?).context(UNKNOWN)
    }

    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn word(&mut self, len: u8) -> Result<u64> {
        Ok(self.take(len.into())?.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    }

    pub fn number(&mut self) -> Result<u64> {
        match self.byte()? {
            small @ ..LONG => Ok(small.into()),
            long => self.word(long - LONG + 1),
        }
    }

    pub fn signed(&mut self) -> Result<i64> {
        self.number().map(unzigzag)
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        self.number().and_then(|len| self.take(len))
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    pub fn piece(&mut self, shape: Shape) -> Result<Piece<'a>> {
        let start = *self;
        self.walk(shape, &mut |_, _| {})?;
        Ok(Piece { start, shape })
    }

    /// Passes over a value. `visit` gets each time in it, and the input from that time's bytes on and after them.
    fn walk(&mut self, shape: Shape, visit: &mut impl FnMut(i64, [&'a [u8]; 2])) -> Result<()> {
        match shape {
            Shape::Raw(len) => _ = self.take(len)?,
            Shape::Number => _ = self.number()?,
            Shape::Bytes => _ = self.bytes()?,
            Shape::Time => {
                let before = self.rest;
                let time = self.number()?.checked_sub(1).map_or(0, |step| self.base.wrapping_add(unzigzag(step)));
                if self.base == 0 {
                    self.base = time;
                }
                visit(time, [before, self.rest]);
            }
            Shape::Score(values) => {
                (0..values).try_for_each(|_| self.number().map(drop))?;
                self.walk(Shape::Time, visit)?;
            }
            Shape::Optional(&inner) => match self.byte()? {
                0 => {}
                1 => self.walk(inner, visit)?,
                _ => bail!(UNKNOWN),
            },
            Shape::List(&item) => (0..self.number()?).try_for_each(|_| self.walk(item, visit))?,
            Shape::All(parts) => parts.iter().try_for_each(|&part| self.walk(part, visit))?,
            Shape::Choice(variants) => {
                let variant = *variants.get(usize::from(self.byte()?)).context(UNKNOWN)?;
                self.walk(variant, visit)?;
            }
            Shape::Options(fields) => {
                while let Some(index) = self.byte()?.checked_sub(1) {
                    self.walk(*fields.get(usize::from(index)).context(UNKNOWN)?, visit)?;
                }
            }
        }
        Ok(())
    }
}

fn unzigzag(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

/// A record being written.
pub struct Writer {
    pub bytes: Vec<u8>,
    base: i64,
}

impl Default for Writer {
    fn default() -> Self {
        Self { bytes: HEADER.to_vec(), base: 0 }
    }
}

impl Writer {
    pub fn is_empty(&self) -> bool {
        self.bytes == HEADER
    }

    pub fn number(&mut self, number: u64) {
        if number < LONG.into() {
            return self.bytes.push(number as u8);
        }
        let spare = number.leading_zeros() as u8 / 8;
        self.bytes.push(u8::MAX - spare);
        self.bytes.extend(&number.to_le_bytes()[..usize::from(8 - spare)]);
    }

    fn time(&mut self, time: i64) {
        let step = time.wrapping_sub(self.base);
        self.number(if time == 0 { 0 } else { ((step << 1 ^ step >> 63) as u64).wrapping_add(1) });
        if self.base == 0 {
            self.base = time;
        }
    }

    pub fn piece(&mut self, Piece { mut start, shape }: Piece) -> Result<()> {
        let mut uncopied = start.rest;
        start.walk(shape, &mut |time, [from, after]| {
            self.bytes.extend(&uncopied[..uncopied.len() - from.len()]);
            self.time(time);
            uncopied = after;
        })?;
        self.bytes.extend(&uncopied[..uncopied.len() - start.rest.len()]);
        Ok(())
    }

    pub fn list<'a>(&mut self, mut pieces: impl ExactSizeIterator<Item = Piece<'a>>) -> Result<()> {
        self.number(pieces.len() as u64);
        pieces.try_for_each(|piece| self.piece(piece))
    }
}
