//! Values of a reply that wait to be sent: arrays, integers and bulk strings, which are the same in
//! RESP2 and RESP3.

use std::cell::Cell;
use std::mem::MaybeUninit;

/// The most that can wait.
pub(super) const MAX_BYTES: usize = 2048;
/// The most that a value takes apart from its text: `$20`, a signed 64-bit number and two line ends.
const FRAME_BYTES: usize = 27;
const SHORT_NUMBERS: u32 = 100_000_000;
const AS_TEXT: u64 = u64::from_le_bytes([b'0'; 8]);

#[derive(Clone, Copy)]
pub enum Element<'a> {
    Array(i64),
    Integer(i64),
    Bulk(&'a [u8]),
    /// An integer as a bulk string.
    Digits(i64),
}

impl Element<'_> {
    #[inline(always)]
    pub(super) fn children(self) -> usize {
        if let Self::Array(len) = self { len as usize } else { 0 }
    }

    #[inline(always)]
    pub(super) fn text_bytes(self) -> usize {
        if let Self::Bulk(text) = self { text.len() } else { 0 }
    }
}

/// Stands apart from [`Protocol`], or the compiler would zero it along with the fields beside it.
pub(super) type Space = Cell<MaybeUninit<[u8; MAX_BYTES]>>;

#[inline(always)]
pub(super) fn space() -> Space {
    Cell::new(MaybeUninit::uninit())
}

pub(super) struct Protocol<'a> {
    space: &'a Space,
    len: Cell<usize>,
    room: usize,
}

impl<'a> Protocol<'a> {
    /// Unless it `may_wait`, there is never room.
    #[inline(always)]
    pub(super) fn new(space: &'a Space, may_wait: bool) -> Self {
        Self { space, len: Cell::new(0), room: if may_wait { MAX_BYTES } else { 0 } }
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.len.get() == 0
    }

    /// Empties it into `send`.
    ///
    /// # Safety
    /// `send` must not push.
    #[inline(always)]
    pub(super) unsafe fn drain(&self, send: impl FnOnce(&[u8])) {
        // SAFETY: `push` has written the first `len` bytes.
        send(unsafe { std::slice::from_raw_parts(self.space.as_ptr().cast(), self.len.take()) });
    }

    /// Lets `write` add so many values, with so much text in all. False if there is no room for that.
    ///
    /// # Safety
    /// `write` must add no more.
    #[inline(always)]
    pub(super) unsafe fn push(&self, values: usize, text_bytes: usize, write: impl FnOnce(&mut Cursor)) -> bool {
        let (start, len) = (self.space.as_ptr().cast::<u8>(), self.len.get());
        if len + values * FRAME_BYTES + text_bytes > self.room {
            return false;
        }
        let mut cursor = Cursor(start.wrapping_add(len));
        write(&mut cursor);
        self.len.set(cursor.0.addr() - start.addr());
        true
    }
}

/// The end of what is written.
pub(super) struct Cursor(*mut u8);

impl Cursor {
    /// # Safety
    /// As for `add`, for each.
    #[inline(always)]
    pub(super) unsafe fn add_all<const N: usize>(&mut self, elements: [Element; N]) {
        // Written out, because the compiler would keep a loop and decide each kind at run time.
        macro_rules! add {
            ($($at:literal)*) => {$(
                if let Some(&element) = elements.get($at) {
                    unsafe { self.add(element) };
                }
            )*};
        }
        const { assert!(N <= 8) };
        add!(0 1 2 3 4 5 6 7);
    }

    /// # Safety
    /// There must be room for the element's text and `FRAME_BYTES`.
    #[inline(always)]
    pub(super) unsafe fn add(&mut self, element: Element) {
        self.0 = unsafe {
            match element {
                Element::Array(count) => line(self.0, b'*', count),
                Element::Integer(value) => line(self.0, b':', value),
                Element::Bulk(text) => put(put(line(self.0, b'$', text.len() as i64), text), b"\r\n"),
                Element::Digits(value) => match u32::try_from(value) {
                    Ok(value @ ..SHORT_NUMBERS) => {
                        let end = short_number(self.0.add(4), value);
                        put(self.0, &[b'$', b'0' + (end.addr() - self.0.addr() - 4) as u8, b'\r', b'\n']);
                        put(end, b"\r\n")
                    }
                    _ => long_digits(self.0, value),
                },
            }
        };
    }
}

/// Writes `bytes` at `to`, which must have room, and returns their end. Most are too short to be worth a call.
#[inline(always)]
unsafe fn put(to: *mut u8, bytes: &[u8]) -> *mut u8 {
    let (from, len) = (bytes.as_ptr(), bytes.len());
    unsafe {
        let both_ends = |size: usize| {
            to.copy_from_nonoverlapping(from, size);
            to.add(len - size).copy_from_nonoverlapping(from.add(len - size), size);
        };
        match len {
            8..=16 => both_ends(8),
            4..8 => both_ends(4),
            _ => to.copy_from_nonoverlapping(from, len),
        }
        to.add(len)
    }
}

#[inline(always)]
unsafe fn line(to: *mut u8, kind: u8, number: i64) -> *mut u8 {
    unsafe {
        match u32::try_from(number) {
            Ok(digit @ ..10) => put(to, &[kind, b'0' + digit as u8, b'\r', b'\n']),
            Ok(number @ ..SHORT_NUMBERS) if kind == b':' => put(short_number(put(to, &[kind]), number), b"\r\n"),
            _ => long_line(to, kind, number),
        }
    }
}

/// All eight digits at once in one word, which spares the copy out of an `itoa` buffer. Not yet text.
#[inline(always)]
fn eight_digits(number: u32) -> u64 {
    let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x7F_0000_007F;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = (twos * 103) >> 10 & 0x000F_000F_000F_000F;
    tens | (twos - tens * 10) << 8
}

/// Needs eight bytes of room however short the number is.
#[inline(always)]
unsafe fn short_number(to: *mut u8, number: u32) -> *mut u8 {
    let digits = eight_digits(number);
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    unsafe { put(to, &((digits | AS_TEXT) >> (8 * zeros)).to_le_bytes()).sub(zeros as usize) }
}

#[inline(never)]
unsafe fn long_line(to: *mut u8, kind: u8, number: i64) -> *mut u8 {
    unsafe { put(put(put(to, &[kind]), itoa::Buffer::new().format(number).as_bytes()), b"\r\n") }
}

#[inline(never)]
unsafe fn long_digits(to: *mut u8, value: i64) -> *mut u8 {
    let short = i64::from(SHORT_NUMBERS);
    if let Ok(high @ 1..SHORT_NUMBERS) = u32::try_from(value / short) {
        let low = (eight_digits((value % short) as u32) | AS_TEXT).to_le_bytes();
        return unsafe {
            let text = match high.ilog10() as u8 {
                0 => put(to, b"$9\r\n"),
                more => put(to, &[b'$', b'1', b'0' + more - 1, b'\r', b'\n']),
            };
            put(put(short_number(text, high), &low), b"\r\n")
        };
    }
    let mut cursor = Cursor(to);
    unsafe { cursor.add(Element::Bulk(itoa::Buffer::new().format(value).as_bytes())) };
    cursor.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_print_as_the_standard_library_does() {
        let mut random = fastrand::Rng::with_seed(3);
        let powers = (0..19).map(|power| 10_i64.pow(power)).flat_map(|power| [power - 1, power, -power]);
        let others = (0..200_000).map(|_| random.i64(..) >> random.u32(..64));
        for value in powers.chain([i64::MIN, i64::MAX]).chain(0..20_000).chain(others) {
            let (space, text) = (space(), value.to_string());
            let protocol = Protocol::new(&space, true);
            let expected = format!(":{text}\r\n${0}\r\n{text}\r\n${0}\r\n{text}\r\n", text.len());
            for element in [Element::Integer(value), Element::Digits(value), Element::Bulk(text.as_bytes())] {
                let before = protocol.len.get();
                assert!(unsafe { protocol.push(1, element.text_bytes(), |cursor| cursor.add(element)) });
                assert!(protocol.len.get() - before <= FRAME_BYTES + element.text_bytes());
            }
            unsafe { protocol.drain(|bytes| assert_eq!(bytes, expected.as_bytes())) };
        }
    }
}
