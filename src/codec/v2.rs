//! Format 2. A number here, and the order of the names beside it, may never change.

use super::wire::{Read, Reader, Wire, Writer, narrow, wire};
use crate::board::{
    Cap, Definition, Details, Effect, Entry, Fingerprint, Formula, FrozenRow, Guard, Label, OpenId, Scores, Series,
    Ties, Topic, ViewId,
};
use crate::calendar::{Period, Reach, Span, Unit, Window};
use crate::score::{Field, HalfLife, Kind, MAX_FIELDS, Ratio, TieBreak, Weight};

/// A structure is its fields in order.
macro_rules! structure {
    ($type:ty: $($field:ident),+) => {
        wire!($type: |value, out| { $(value.$field.write(out);)+ }, |input| Ok(Self { $($field: Wire::read(input)?),+ }));
    };
}

/// A choice is the variant's number, and then its fields. A field `as` a module has that module's form.
macro_rules! choice {
    ($type:ty, $unknown:literal: $($tag:literal $variant:ident { $($key:tt $(: $name:ident)? $(as $form:ident)?),* })+) => {
        wire!($type: |value, out| match value {
            $(Self::$variant { $($key $(: $name)?),* } => {
                out.bytes.push($tag);
                $(choice!(@form $($form)? write)(choice!(@name $key $($name)?), out);)*
            })+
        }, |input| Ok(match input.byte()? {
            $($tag => Self::$variant { $($key: choice!(@form $($form)? read)(input)?),* },)+
            _ => return Err($unknown),
        }));
    };
    (@name $name:ident) => { $name };
    (@name $key:tt $name:ident) => { $name };
    (@form $form:ident $way:ident) => { $form::$way };
    (@form $way:ident) => { Wire::$way };
}

/// Options are a number and a value for each field that is not zero or empty, and then a 0. So an option
/// can be added without changing the bytes of what does not use it.
macro_rules! options {
    ($type:ty: $($tag:literal $field:ident),+) => {
        wire!($type: |value, out| {
            $(if !is_blank(&value.$field) {
                out.bytes.push($tag);
                value.$field.write(out);
            })+
            out.bytes.push(0)
        }, |input| {
            let mut value = Self { $($field: Default::default()),+ };
            loop {
                match input.byte()? {
                    0 => return Ok(value),
                    $($tag => value.$field = Wire::read(input)?,)+
                    _ => return Err("an option is unknown"),
                }
            }
        });
    };
}

fn is_blank<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

choice!(Effect<'a>, "an effect is unknown":
    0 Create { definition }
    1 Alter { definition }
    2 Clock { time, stamp }
    3 Guard { guard }
    4 Rewind {}
    5 Scores { member as noted, views, scores }
    6 Details { member as repeated, details, deadline }
    7 Leave { member, view }
    8 Remove { member, version, until }
    9 Hide { member, hidden }
    10 Purge { member }
    11 Remember { topic, entry }
    12 Forget { topic, through }
    13 Open { period, span }
    14 Park { period, parked }
    15 Trim { view, keep, until }
    16 Clear { view }
    17 Freeze { source, target, label, at, top }
    18 Drop { view }
    19 Rename { view, to }
    20 Rows { view, members, scores }
    21 Restore { target, base, label, total, is_cut }
    22 FrozenRows { view, gone, rows, scores }
    23 TrimEach { views, in_doubt, keep, until }
    24 Close { periods }
    25 Source { name, position }
    26 Formula { view, formula }
    27 OpenWindow { window, reach }
    28 Sums { member as repeated, window, unit, scores }
    29 Target { formula }
    30 Rebuild {}
    31 Slide { window, reach }
    32 Progress { left }
    33 Commit { at }
    34 Pin { period }
    35 Regroup { member as repeated, period, groups }
    36 Amend { view, row, scores }
    37 Strike { view, member }
    38 HideRows { member, hidden, view }
    39 Merge { old, new, until, open, frozen, scores }
    40 Revise { views, revision }
);

options!(Definition:
    1 fields, 2 caps, 3 tiebreak, 4 ties, 5 groups, 6 has_all, 7 periods, 8 autosnaps, 9 zone, 10 day_start_minutes,
    11 sunday_first, 12 late, 13 member_ttl, 14 dedup, 15 max_len, 16 alert_top, 17 alert_jump,
    18 ratios, 19 totals, 20 is_reweighted, 21 windows
);
options!(Field: 1 name, 2 kind, 3 ascending, 4 weight, 5 half_life);
options!(Ratio: 1 field, 2 place, 3 numerator, 4 denominator, 5 at_least);
options!(Formula: 1 weights, 2 is_changed, 3 totals);
options!(Series: 1 unit, 2 keep, 3 top);
options!(Details<'a>: 1 meta, 2 version, 3 groups);

choice!(Unit, "a unit is unknown": 0 Hour {} 1 Day {} 2 Week {} 3 Month {} 4 Year {});
choice!(Kind, "a type is unknown": 0 Int {} 1 Decimal { 0: digits } 2 Float {});
choice!(TieBreak, "a tie-break is unknown": 0 First {} 1 Last {} 2 Member {});
choice!(Ties, "a numbering of ties is unknown": 0 Unique {} 1 Shared {} 2 Dense {});
choice!(Topic, "a topic is unknown": 0 Id {} 1 Allowance {} 2 Version {});
choice!(ViewId, "a view is unknown": 0 All {} 1 Period { 0: period } 2 Auto { 0: period } 3 Named { 0: name }
    4 Window { 0: window });
choice!(OpenId, "a view is unknown": 0 All {} 1 Period { 0: period } 2 Window { 0: window });

structure!(Period: unit, ordinal);
structure!(Span: from, to);
structure!(Window: unit, len);
structure!(Reach: first, from, last, newest);
structure!(Guard: sealed, doubt, reached);
structure!(Label: from, to, expires, as_of);
structure!(FrozenRow<'a>: member, hidden, details);

wire!(Weight: |weight, out| {
    out.signed(weight.digits);
    weight.decimals.write(out)
}, |input| Ok(Self { digits: input.signed()?, decimals: input.byte()? }));

wire!(HalfLife: |half_life, out| half_life.0.get().write(out), |input| narrow(u32::read(input)?).map(Self));

wire!(Cap: |cap, out| {
    out.signed(cap.amount);
    cap.per.write(out)
}, |input| Ok(Self { amount: input.signed()?, per: Wire::read(input)? }));

wire!(Entry: |entry, out| {
    out.bytes.extend_from_slice(entry.key.0.map(u64::to_le_bytes).as_flattened());
    out.signed(entry.value);
    out.time(entry.until)
}, |input| {
    let key = Fingerprint([input.little_endian(8)?, input.little_endian(8)?]);
    Ok(Self { key, value: input.signed()?, until: input.time()? })
});

// One number gives how many scores there are, and how many fields each has.
wire!(Scores<'a>: |scores, out| {
    out.number((scores.iter().len() * MAX_FIELDS + scores.fields.saturating_sub(1)) as u64);
    for (values, time) in scores.iter() {
        values.iter().for_each(|&value| out.signed(value));
        out.time(time);
    }
}, |input| {
    let shape = input.number()?;
    let (count, fields) = (shape / MAX_FIELDS as u64, shape as usize % MAX_FIELDS + 1);
    let mut numbers = input.room(count.saturating_mul(fields as u64 + 1));
    for _ in 0..count {
        for _ in 0..fields {
            numbers.push(input.signed()?);
        }
        numbers.push(input.time()?);
    }
    Ok(Self { fields, numbers: numbers.into() })
});

/// A member that a later effect can refer to.
mod noted {
    use super::{Read, Reader, Wire, Writer};

    #[inline(always)]
    pub fn write(member: &&[u8], out: &mut Writer) {
        member.write(out);
        out.member = Some(out.bytes.len() - member.len()..out.bytes.len());
    }

    pub fn read<'a>(input: &mut Reader<'a>) -> Read<&'a [u8]> {
        Wire::read(input).inspect(|&member| input.member = Some(member))
    }
}

/// A member that is left out if it is the one last noted.
mod repeated {
    use super::{Read, Reader, Wire, Writer};

    pub fn write(member: &&[u8], out: &mut Writer) {
        Some(*member).filter(|&member| out.member.clone().is_none_or(|last| out.bytes[last] != *member)).write(out);
    }

    pub fn read<'a>(input: &mut Reader<'a>) -> Read<&'a [u8]> {
        Option::read(input)?.or(input.member).ok_or("an effect names no member")
    }
}
