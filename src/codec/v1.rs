//! Format 1, which is only read. It was released, so nothing here may change but what it is read into.

use super::wire::{Read, Reader, narrow, text, unzigzag};
use crate::board::{
    Cap, Definition, Details, Effect, Entry, Fingerprint, FrozenRow, Guard, Label, OpenId, Scores, Series, Ties, Topic,
    ViewId,
};
use crate::calendar::{Period, Span, Unit};
use crate::score::{Field, Kind, TieBreak, Weight};

pub fn effect<'a>(input: &mut Reader<'a>) -> Read<Effect<'a>> {
    let mut scores = Scores::default();
    Ok(match number(input)? {
        0 => Effect::Create { definition: definition(input)? },
        1 => Effect::Alter { definition: definition(input)? },
        2 => {
            let time = signed(input)?;
            Effect::Clock { time, stamp: time.saturating_add(signed(input)?) }
        }
        3 => Effect::Guard {
            guard: Guard { sealed: signed(input)?, doubt: maybe(input, span)?, reached: signed(input)? },
        },
        4 => Effect::Rewind,
        5 => {
            let member = bytes(input)?;
            let views = list(input, |input| scored(input, open, &mut scores))?;
            Effect::Scores { member, views: views.into(), scores }
        }
        6 => {
            let (member, details) = (bytes(input)?, details(input)?);
            Effect::Details { member, details, deadline: maybe(input, |input| maybe(input, signed))? }
        }
        7 => Effect::Leave { member: bytes(input)?, view: open(input)? },
        8 => Effect::Remove { member: bytes(input)?, version: number(input)?, until: signed(input)? },
        9 => Effect::Hide { member: bytes(input)?, hidden: flag(input)? },
        10 => Effect::Purge { member: bytes(input)? },
        11 => {
            let (topic, key) = (topic(input)?, Fingerprint([number(input)?, number(input)?]));
            Effect::Remember { topic, entry: Entry { key, value: signed(input)?, until: signed(input)? } }
        }
        12 => Effect::Forget { topic: topic(input)?, through: signed(input)? },
        13 => Effect::Open { period: period(input)?, span: span(input)? },
        14 => Effect::Park { period: period(input)?, parked: flag(input)? },
        15 => Effect::Trim { view: open(input)?, keep: number(input)?, until: signed(input)? },
        16 => Effect::Clear { view: open(input)? },
        17 => {
            let (source, target, label) = (view(input)?, view(input)?, label(input)?);
            Effect::Freeze { source, target, label, at: signed(input)?, top: maybe(input, number)? }
        }
        18 => Effect::Drop { view: view(input)? },
        19 => Effect::Rename { view: view(input)?, to: view(input)? },
        20 => {
            let view = open(input)?;
            Effect::Rows { view, members: list(input, |input| scored(input, bytes, &mut scores))?, scores }
        }
        21 => {
            let (target, base) = (view(input)?, maybe(input, view)?);
            Effect::Restore { target, base, label: label(input)?, total: number(input)?, is_cut: false }
        }
        22 => {
            let (view, gone) = (view(input)?, list(input, bytes)?);
            let rows = list(input, |input| {
                let member = scored(input, bytes, &mut scores)?;
                Ok(FrozenRow { member, hidden: flag(input)?, details: details(input)? })
            })?;
            Effect::FrozenRows { view, gone, rows, scores }
        }
        _ => return Err("an effect is unknown"),
    })
}

#[inline(always)]
fn number(input: &mut Reader) -> Read<u64> {
    match input.byte()? {
        small @ ..=250 => Ok(small.into()),
        long @ 251..=253 => input.little_endian(2 << (long - 251)),
        _ => Err("a number is out of range"),
    }
}

#[inline(always)]
fn signed(input: &mut Reader) -> Read<i64> {
    number(input).map(unzigzag)
}

fn flag(input: &mut Reader) -> Read<bool> {
    narrow(input.byte()?)
}

fn bytes<'a>(input: &mut Reader<'a>) -> Read<&'a [u8]> {
    number(input).and_then(|len| input.take(len))
}

fn maybe<'a, T>(input: &mut Reader<'a>, item: impl FnOnce(&mut Reader<'a>) -> Read<T>) -> Read<Option<T>> {
    flag(input)?.then(|| item(input)).transpose()
}

fn list<'a, T>(input: &mut Reader<'a>, item: impl FnMut(&mut Reader<'a>) -> Read<T>) -> Read<Vec<T>> {
    number(input).and_then(|len| input.list(len, item))
}

fn one_of<T: Copy>(input: &mut Reader, choices: &[T]) -> Read<T> {
    choices.get(narrow::<usize, _>(number(input)?)?).copied().ok_or("a choice is unknown")
}

/// An item, and then a score, which is added to `scores`.
#[inline(always)]
fn scored<'a, T>(
    input: &mut Reader<'a>,
    item: impl FnOnce(&mut Reader<'a>) -> Read<T>,
    scores: &mut Scores,
) -> Read<T> {
    let (item, fields) = (item(input)?, usize::from(narrow::<u8, _>(number(input)?)?));
    if std::mem::replace(&mut scores.fields, fields) != fields && !scores.numbers.is_empty() {
        return Err("scores differ in their fields");
    }
    (0..=fields).try_for_each(|_| signed(input).map(|number| scores.numbers.to_mut().push(number))).map(|()| item)
}

fn unit(input: &mut Reader) -> Read<Unit> {
    one_of(input, &[Unit::Hour, Unit::Day, Unit::Week, Unit::Month, Unit::Year])
}

fn topic(input: &mut Reader) -> Read<Topic> {
    one_of(input, &[Topic::Id, Topic::Allowance, Topic::Version])
}

fn open(input: &mut Reader) -> Read<OpenId> {
    Ok(maybe(input, period)?.map_or(OpenId::All, OpenId::Period))
}

fn period(input: &mut Reader) -> Read<Period> {
    Ok(Period { unit: unit(input)?, ordinal: narrow(signed(input)?)? })
}

fn span(input: &mut Reader) -> Read<Span> {
    Ok(Span { from: signed(input)?, to: signed(input)? })
}

fn label(input: &mut Reader) -> Read<Label> {
    Ok(Label { from: maybe(input, signed)?, to: signed(input)?, expires: maybe(input, signed)?, as_of: None })
}

fn view(input: &mut Reader) -> Read<ViewId> {
    match number(input)? {
        0 => Ok(ViewId::All),
        1 => period(input).map(ViewId::Period),
        2 => period(input).map(ViewId::Auto),
        3 => Ok(ViewId::Named(bytes(input)?.to_vec())),
        _ => Err("a view is unknown"),
    }
}

fn details<'a>(input: &mut Reader<'a>) -> Read<Details<'a>> {
    let (meta, version) = (maybe(input, bytes)?, maybe(input, number)?);
    Ok(Details { meta, version, groups: list(input, |input| Ok((input.byte()?, bytes(input)?)))? })
}

fn field(input: &mut Reader) -> Read<Field> {
    let name = bytes(input)?.to_vec();
    let kind = match one_of(input, &[Kind::Int, Kind::Decimal(0), Kind::Float])? {
        Kind::Decimal(_) => Kind::Decimal(input.byte()?),
        kind => kind,
    };
    let weight = |input: &mut Reader| Ok(Weight { digits: signed(input)?, decimals: input.byte()? });
    Ok(Field { name, kind, ascending: flag(input)?, weight: maybe(input, weight)?, half_life: None })
}

fn series(input: &mut Reader) -> Read<Series> {
    Ok(Series { unit: unit(input)?, keep: narrow(number(input)?)?, top: maybe(input, number)? })
}

fn definition(input: &mut Reader) -> Read<Box<Definition>> {
    let cap = |input: &mut Reader| Ok(Cap { amount: signed(input)?, per: unit(input)? });
    Ok(Box::new(Definition {
        fields: list(input, field)?,
        ratios: Vec::new(),
        totals: 0,
        is_reweighted: false,
        windows: Vec::new(),
        caps: list(input, |input| maybe(input, cap))?,
        tiebreak: one_of(input, &[TieBreak::First, TieBreak::Last, TieBreak::Member])?,
        ties: one_of(input, &[Ties::Unique, Ties::Shared, Ties::Dense])?,
        groups: list(input, |input| Ok(bytes(input)?.to_vec()))?,
        has_all: flag(input)?,
        periods: list(input, series)?,
        autosnaps: list(input, series)?,
        zone: text(bytes(input)?)?,
        day_start_minutes: narrow(number(input)?)?,
        sunday_first: flag(input)?,
        late: number(input)?,
        member_ttl: number(input)?,
        dedup: number(input)?,
        max_len: number(input)?,
        alert_top: number(input)?,
        alert_jump: number(input)?,
    }))
}
