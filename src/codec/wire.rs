//! The numbers, times, bytes and lists that format 2 is made of.

use std::borrow::Cow;
use std::ops::Range;

/// The error says what is wrong with the bytes.
pub type Read<T> = Result<T, &'static str>;

/// A first byte below this is the number itself. From here on, it says that 1 to 8 bytes follow.
const LONG: u8 = 248;

pub struct Writer {
    pub bytes: Vec<u8>,
    /// The record's first time that is not 0. The others are written as differences from it.
    base: i64,
    /// Where the member of the last `Scores` lies in `bytes`.
    pub member: Option<Range<usize>>,
}

impl Writer {
    #[inline(always)]
    pub fn new(mut bytes: Vec<u8>, header: &[u8]) -> Self {
        bytes.clear();
        bytes.extend_from_slice(header);
        Self { bytes, base: 0, member: None }
    }

    #[inline(always)]
    pub fn number(&mut self, number: u64) {
        if number < LONG.into() {
            return self.bytes.push(number as u8);
        }
        // Writing all eight bytes and taking some back is quicker than a copy of varying length.
        let (spare, mut whole) = (number.leading_zeros() as u8 / 8, [0; 9]);
        whole[0] = u8::MAX - spare;
        whole[1..].copy_from_slice(&number.to_le_bytes());
        self.bytes.extend_from_slice(&whole);
        self.bytes.truncate(self.bytes.len() - usize::from(spare));
    }

    #[inline(always)]
    pub fn signed(&mut self, number: i64) {
        self.number(zigzag(number));
    }

    #[inline(always)]
    pub fn time(&mut self, time: i64) {
        self.number(if time == 0 { 0 } else { zigzag(time.wrapping_sub(self.base)).wrapping_add(1) });
        if self.base == 0 {
            self.base = time;
        }
    }
}

#[inline(always)]
fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}

#[inline(always)]
pub fn unzigzag(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

pub struct Reader<'a> {
    rest: &'a [u8],
    base: i64,
    pub member: Option<&'a [u8]>,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, base: 0, member: None }
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline(always)]
    pub fn take(&mut self, len: u64) -> Read<&'a [u8]> {
        usize::try_from(len).ok().and_then(|len| self.rest.split_off(..len)).ok_or("it is cut short")
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Read<u8> {
        Ok(self.take(1)?[0])
    }

    /// An unsigned number of 1 to 8 bytes, the lowest first.
    #[inline(always)]
    pub fn little_endian(&mut self, len: u8) -> Read<u64> {
        let word = self.rest.first_chunk().map(|word| u64::from_le_bytes(*word) & u64::MAX >> (64 - 8 * len));
        let bytes = self.take(len.into())?;
        Ok(word.unwrap_or_else(|| bytes.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte))))
    }

    #[inline(always)]
    pub fn number(&mut self) -> Read<u64> {
        match self.byte()? {
            small @ ..LONG => Ok(small.into()),
            long => self.little_endian(long - LONG + 1),
        }
    }

    #[inline(always)]
    pub fn signed(&mut self) -> Read<i64> {
        self.number().map(unzigzag)
    }

    #[inline(always)]
    pub fn time(&mut self) -> Read<i64> {
        let time = self.number()?.checked_sub(1).map_or(0, |difference| self.base.wrapping_add(unzigzag(difference)));
        if self.base == 0 {
            self.base = time;
        }
        Ok(time)
    }

    /// Room for `len` items, but for no more than the rest of the record could hold or a sound list has.
    pub fn room<T>(&self, len: u64) -> Vec<T> {
        Vec::with_capacity(len.min(self.rest.len().min(4_096) as u64) as usize)
    }

    #[inline(always)]
    pub fn list<T>(&mut self, len: u64, mut item: impl FnMut(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let mut items = self.room(len);
        (0..len).try_for_each(|_| item(self).map(|item| items.push(item))).map(|()| items)
    }
}

/// A type with a form in format 2, of at least one byte.
pub trait Wire<'a>: Sized {
    fn write(&self, out: &mut Writer);
    fn read(input: &mut Reader<'a>) -> Read<Self>;
}

/// Implements [`Wire`] from two expressions.
macro_rules! wire {
    ($type:ty: |$value:tt, $out:ident| $write:expr, |$input:ident| $read:expr) => {
        impl<'a> Wire<'a> for $type {
            #[inline(always)]
            fn write(&self, $out: &mut Writer) {
                let $value = self;
                $write
            }

            #[inline]
            fn read($input: &mut Reader<'a>) -> Read<Self> {
                $read
            }
        }
    };
}
pub(super) use wire;

pub fn narrow<T: TryFrom<U>, U>(number: U) -> Read<T> {
    number.try_into().map_err(|_| "a number is out of range")
}

wire!(u8: |value, out| out.bytes.push(*value), |input| input.byte());
wire!(u16: |value, out| out.number((*value).into()), |input| narrow(input.number()?));
wire!(u32: |value, out| out.number((*value).into()), |input| narrow(input.number()?));
wire!(u64: |value, out| out.number(*value), |input| input.number());
wire!(i32: |value, out| out.signed((*value).into()), |input| narrow(input.signed()?));
// Where an `i64` is not a time, its owner writes it with `signed`.
wire!(i64: |value, out| out.time(*value), |input| input.time());
wire!(bool: |value, out| out.bytes.push((*value).into()), |input| narrow(input.byte()?));
wire!(&'a [u8]: |bytes, out| {
    out.number(bytes.len() as u64);
    out.bytes.extend_from_slice(bytes)
}, |input| input.number().and_then(|len| input.take(len)));
wire!(String: |text, out| Wire::write(&text.as_bytes(), out), |input| text(Wire::read(input)?));

pub fn text(bytes: &[u8]) -> Read<String> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|_| "a text is not UTF-8")
}

impl<'a, T: Wire<'a>> Wire<'a> for Option<T> {
    #[inline(always)]
    fn write(&self, out: &mut Writer) {
        self.is_some().write(out);
        self.iter().for_each(|value| value.write(out));
    }

    fn read(input: &mut Reader<'a>) -> Read<Self> {
        bool::read(input)?.then(|| T::read(input)).transpose()
    }
}

impl<'a, T: Wire<'a>> Wire<'a> for Box<T> {
    fn write(&self, out: &mut Writer) {
        T::write(self, out);
    }

    fn read(input: &mut Reader<'a>) -> Read<Self> {
        T::read(input).map(Box::new)
    }
}

impl<'a, A: Wire<'a>, B: Wire<'a>> Wire<'a> for (A, B) {
    fn write(&self, out: &mut Writer) {
        self.0.write(out);
        self.1.write(out);
    }

    fn read(input: &mut Reader<'a>) -> Read<Self> {
        Ok((A::read(input)?, B::read(input)?))
    }
}

#[inline(always)]
fn write_list<'a>(items: &[impl Wire<'a>], out: &mut Writer) {
    out.number(items.len() as u64);
    items.iter().for_each(|item| item.write(out));
}

impl<'a, T: Wire<'a>> Wire<'a> for Vec<T> {
    #[inline(always)]
    fn write(&self, out: &mut Writer) {
        write_list(self, out);
    }

    fn read(input: &mut Reader<'a>) -> Read<Self> {
        input.number().and_then(|len| input.list(len, T::read))
    }
}

impl<'a, T: Wire<'a> + Clone> Wire<'a> for Cow<'_, [T]> {
    #[inline(always)]
    fn write(&self, out: &mut Writer) {
        write_list(self, out);
    }

    fn read(input: &mut Reader<'a>) -> Read<Self> {
        Vec::read(input).map(Cow::Owned)
    }
}
