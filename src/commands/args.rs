//! A cursor over a command's arguments.

use std::ops::{Deref, RangeInclusive};

use smallvec::SmallVec;

use crate::board::{Error, Quoted, Result, Ties, ViewName, fail, limits};
use crate::calendar::{Unit, parse_instant};
use crate::host::Context;
use crate::runtime::config;
use crate::score::{Field, HalfLife, Kind, Schema, Values};

/// An argument in capitals, with its length in the last byte, to match against keywords. One too long to be any is empty.
#[derive(Clone, Copy, PartialEq)]
pub struct Word([u8; 16]);

impl Word {
    #[inline(always)]
    pub const fn new(text: &[u8]) -> Self {
        // Gathered in registers from both ends, as a word that is stored byte by byte is slow to load whole.
        macro_rules! ends {
            ($part:ty) => {{
                let (Some(first), Some(last)) = (text.first_chunk(), text.last_chunk()) else { unreachable!() };
                let (first, last) = (<$part>::from_le_bytes(*first) as u128, <$part>::from_le_bytes(*last) as u128);
                first | last << (8 * (text.len() - size_of::<$part>())) | (text.len() as u128) << 120
            }};
        }
        let word = match text.len() {
            1 => ends!(u8),
            2..4 => ends!(u16),
            4..8 => ends!(u32),
            8..16 => ends!(u64),
            _ => 0,
        };
        Self((in_capitals(word as u64) as u128 | (in_capitals((word >> 64) as u64) as u128) << 64).to_le_bytes())
    }
}

/// Eight bytes at once.
#[inline(always)]
const fn in_capitals(bytes: u64) -> u64 {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    let low = bytes & (0x7F * EACH);
    let (from_a, past_z) = (low + (0x80 - b'a' as u64) * EACH, low + (0x7F - b'z' as u64) * EACH);
    bytes ^ (from_a & !past_z & !bytes & (0x80 * EACH)) >> 2
}

impl Deref for Word {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.0[..usize::from(self.0[15] & 15)]
    }
}

pub struct Args<'a> {
    all: &'a [&'a [u8]],
    position: usize,
    /// The options so far.
    seen: SmallVec<[Word; 4]>,
}

impl<'a> Args<'a> {
    /// Starts at the argument `position`.
    #[inline(always)]
    pub fn new(all: &'a [&'a [u8]], position: usize) -> Self {
        Self { all, position, seen: SmallVec::new() }
    }

    /// Starts after the command's name and its key.
    #[inline(always)]
    pub fn after_key(context: &Context<'a>) -> Self {
        Self::new(context.arguments, 2)
    }

    #[inline(always)]
    pub fn peek(&self) -> Option<&'a [u8]> {
        self.all.get(self.position).copied()
    }

    pub fn remaining(&self) -> usize {
        self.all.len().saturating_sub(self.position)
    }

    /// The next argument, which the syntax calls `what`.
    #[inline(always)]
    pub fn next(&mut self, what: &str) -> Result<&'a [u8]> {
        let Some(argument) = self.peek() else { fail!("{what} is missing") };
        self.position += 1;
        Ok(argument)
    }

    /// The next so many arguments, if they are there.
    #[inline(always)]
    pub fn several(&mut self, count: usize) -> Option<&'a [&'a [u8]]> {
        self.all.get(self.position..)?.get(..count).inspect(|_| self.position += count)
    }

    /// Whether any argument after the key is this keyword, as an option or not.
    pub fn mentions(&self, keyword: &str) -> bool {
        self.all.iter().skip(2).any(|argument| argument.eq_ignore_ascii_case(keyword.as_bytes()))
    }

    /// Takes the next argument if it is this keyword.
    #[inline]
    pub fn take(&mut self, keyword: &str) -> bool {
        self.peek().is_some_and(|next| next.eq_ignore_ascii_case(keyword.as_bytes())) && self.next(keyword).is_ok()
    }

    /// Whether the next argument is meant as a number rather than as a keyword.
    #[inline(always)]
    pub fn at_number(&self) -> bool {
        matches!(self.peek(), Some([b'0'..=b'9' | b'-' | b'+' | b'.', ..]))
    }

    /// The next option's keyword. Only those that name what they are about may come twice.
    #[inline(always)]
    pub fn option(&mut self) -> Result<Option<Word>> {
        if self.peek().is_none() { Ok(None) } else { self.next_option().map(Some) }
    }

    fn next_option(&mut self) -> Result<Word> {
        let word = Word::new(self.next("an option")?);
        if !self.seen.contains(&word) {
            self.seen.push(word);
        } else if !matches!(&*word, b"IN" | b"SET" | b"FIELD" | b"GROUP" | b"PERIOD" | b"AUTOSNAP" | b"ROLLING") {
            fail!("{} is given twice", String::from_utf8_lossy(&word));
        }
        Ok(word)
    }

    /// The error for the option just taken.
    #[cold]
    pub fn unknown(&self) -> Error {
        surplus(self.all[self.position - 1], "only an option's keyword can come here")
    }

    /// Refuses a further number, where those that the syntax has are over. `hint` says what they are.
    #[inline(always)]
    pub fn end_numbers(&self, hint: &str) -> Result<()> {
        if self.at_number() { Err(surplus(self.all[self.position], hint)) } else { Ok(()) }
    }

    /// As `end_numbers`, after a value for each field.
    #[inline(always)]
    pub fn end_values(&self) -> Result<()> {
        self.end_numbers("a board has the fields that RANK.CREATE gave it, or one")
    }

    pub fn end(&mut self) -> Result<()> {
        if self.option()?.is_some() { Err(self.unknown()) } else { Ok(()) }
    }

    #[inline(always)]
    pub fn has(&self, keyword: &str) -> bool {
        self.seen.contains(&Word::new(keyword.as_bytes()))
    }

    /// Refuses more than one of these options.
    #[inline(always)]
    pub fn exclusive(&self, keywords: &[&str]) -> Result<()> {
        let is_one = |word: &&Word| keywords.iter().any(|keyword| ***word == *keyword.as_bytes());
        if self.seen.len() > 1 && self.seen.iter().filter(is_one).count() > 1 {
            let given: Vec<_> = keywords.iter().filter(|keyword| self.has(keyword)).collect();
            fail!("{} and {} cannot be given together", given[0], given[1]);
        }
        Ok(())
    }

    /// Bytes no longer than `limit`, which is a whole number of KiB.
    #[inline(always)]
    pub fn bytes(&mut self, what: &str, limit: usize) -> Result<&'a [u8]> {
        let bytes = self.next(what)?;
        if bytes.len() > limit {
            fail!("{what} of {} bytes is past the limit of {} KiB", bytes.len(), limit >> 10);
        }
        Ok(bytes)
    }

    #[inline(always)]
    pub fn member(&mut self) -> Result<&'a [u8]> {
        self.bytes("member", limits::MEMBER_BYTES)
    }

    #[inline]
    pub fn signed(&mut self, what: &str) -> Result<i64> {
        let text = self.next(what)?;
        Kind::Int.parse(text).or_else(|_| fail!("{what} {} is not a whole number of at most 64 bits", Quoted(text)))
    }

    #[inline]
    pub fn integer(&mut self, what: &str, range: RangeInclusive<u64>) -> Result<u64> {
        match self.signed(what)? {
            value if value < *range.start() as i64 => fail!("{what} must be at least {}, not {value}", range.start()),
            value if value as u64 > *range.end() => fail!("{what} {value} is past the limit of {}", range.end()),
            value => Ok(value as u64),
        }
    }

    #[inline]
    pub fn at_least(&mut self, what: &str, least: u64) -> Result<u64> {
        self.integer(what, least..=u64::MAX)
    }

    /// An index or a count that no limit applies to.
    #[inline]
    pub fn size(&mut self, what: &str, least: u64) -> Result<usize> {
        Ok(self.at_least(what, least)?.try_into().unwrap_or(usize::MAX))
    }

    /// A number of rows or members.
    #[inline]
    pub fn rows(&mut self, what: &str, least: u64) -> Result<usize> {
        within_row_limit(what, self.size(what, least)?)
    }

    /// The count in front of a list whose items each take `width` arguments.
    pub fn list_len(&mut self, width: usize) -> Result<usize> {
        let count = self.rows("the number of members", 0)?;
        if count * width > self.remaining() {
            fail!("{count} members need {} arguments, but only {} follow", count * width, self.remaining());
        }
        Ok(count)
    }

    pub fn members(&mut self) -> Result<Vec<&'a [u8]>> {
        let members = (0..self.list_len(1)?).map(|_| self.member()).collect::<Result<_>>()?;
        self.end_numbers("the number after the key says how many members follow").map(|()| members)
    }

    /// A positive duration in `unit`s, as microseconds.
    pub fn duration(&mut self, what: &str, unit: i64) -> Result<i64> {
        Ok(self.integer(what, 1..=limits::SECONDS * (1_000_000 / unit as u64))? as i64 * unit)
    }

    #[inline(always)]
    pub fn value(&mut self, field: &Field) -> Result<i64> {
        let Some(text) = self.peek() else { fail!("the value for field {} is missing", Quoted(&field.name)) };
        self.next("a value")?;
        match field.kind.parse(text) {
            Ok(value) if field.half_life.is_some() && field.kind.magnitude(value) > HalfLife::MAX_AMOUNT => {
                fail!("value {} is past the limit of 1e100 for the fading field {}", Quoted(text), Quoted(&field.name))
            }
            Ok(value) => Ok(value),
            Err(cause) => fail!("value {} for field {} {cause}", Quoted(text), Quoted(&field.name)),
        }
    }

    /// A value that the field can hold, unlike a deduction from one that fades.
    #[inline(always)]
    pub fn value_to_set(&mut self, field: &Field) -> Result<i64> {
        match self.value(field)? {
            ..0 if field.half_life.is_some() => fail!("field {} fades, so it cannot be negative", Quoted(&field.name)),
            value => Ok(value),
        }
    }

    /// One value for each field.
    pub fn values(&mut self, what: &str, fields: &[Field]) -> Result<Values> {
        if self.remaining() < fields.len() {
            fail!("{what} needs one value for each of the board's {} fields", fields.len());
        }
        let values = fields.iter().map(|field| self.value_to_set(field)).collect::<Result<_>>()?;
        self.end_values().map(|()| values)
    }

    pub fn if_equal(&mut self, schema: &Schema) -> Result<Values> {
        if schema.fades() {
            fail!("a board with a HALFLIFE field takes no IFEQ, as its scores change all the time; use VERSION");
        }
        self.values("IFEQ", schema.fields())
    }

    /// Passes over the values for a missing key, whose fields are unknown.
    pub fn skip_values(&mut self) -> Result<()> {
        let field = Field::new(b"score", Kind::Float);
        self.value(&field)?;
        while self.at_number() {
            self.value(&field)?;
        }
        Ok(())
    }

    pub fn time(&mut self) -> Result<i64> {
        let text = self.next("the time after AT")?;
        parse_instant(text).or_else(|cause| fail!("AT {} {cause}", Quoted(text)))
    }

    pub fn view(&mut self) -> Result<ViewName> {
        ViewName::parse(self.next("the view's name")?)
    }

    /// `[VIEW view]`, and nothing after it.
    pub fn only_view(&mut self) -> Result<ViewName> {
        let view = if self.take("VIEW") { self.view()? } else { ViewName::Default };
        self.end().map(|()| view)
    }

    /// One of a few keywords.
    pub fn choice<T: Copy>(&mut self, what: &str, choices: &[(&str, T)]) -> Result<T> {
        let names = || choices.iter().map(|choice| choice.0.to_uppercase()).collect::<Vec<_>>().join(", ");
        let Some(text) = self.peek() else { fail!("{what} needs one of {}", names()) };
        match choices.iter().find(|choice| self.take(choice.0)) {
            Some(choice) => Ok(choice.1),
            None => fail!("{what} {} is not one of {}", Quoted(text), names()),
        }
    }

    pub fn ties(&mut self) -> Result<Ties> {
        self.choice("TIES", &TIES)
    }

    pub fn unit(&mut self, what: &str) -> Result<Unit> {
        self.choice(what, &Unit::ALL.map(|unit| (unit.name(), unit)))
    }
}

/// The error for an argument that is no option. `hint` explains it if it is a number.
#[cold]
fn surplus(argument: &[u8], hint: &str) -> Error {
    match Kind::Float.parse(argument) {
        Ok(_) => Error::new(format_args!("syntax error: {} is one value too many; {hint}", Quoted(argument))),
        Err(_) => Error::new(format_args!("syntax error: {} is not an option of this command", Quoted(argument))),
    }
}

pub const TIES: [(&str, Ties); 3] = [("unique", Ties::Unique), ("shared", Ties::Shared), ("dense", Ties::Dense)];

#[inline]
pub fn within_row_limit(what: &str, rows: usize) -> Result<usize> {
    if rows > config::max_rows() {
        fail!("{what} ({rows}) is past the limit of {} that rank.max-rows sets", config::max_rows());
    }
    Ok(rows)
}

#[test]
fn a_word_is_its_text_in_capitals() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text: Vec<_> = (0..random.usize(..18)).map(|_| random.u8(..)).collect();
        assert_eq!(*Word::new(&text), if text.len() < 16 { text.to_ascii_uppercase() } else { Vec::new() });
    }
}
