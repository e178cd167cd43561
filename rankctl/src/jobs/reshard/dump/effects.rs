//! The effects that a saved board has, by whom they concern.

use anyhow::{Context, Result, bail, ensure};
use jiff::ToSpan;
use jiff::civil::date;

use super::wire::Shape::{self, *};
use super::wire::{Piece, Reader, UNKNOWN};

const NOTHING: Shape = Raw(0);
const BYTE: Shape = Raw(1);
/// A window has the same shape.
const PERIOD: Shape = All(&[BYTE, Number]);
const VIEW: Shape = Choice(&[NOTHING, PERIOD, PERIOD, Bytes, PERIOD]);
const OPEN: Shape = Choice(&[NOTHING, PERIOD, PERIOD]);
const SPAN: Shape = All(&[Time, Time]);
const REACH: Shape = All(&[Number, Time, Number, SPAN]);
const LABEL: Shape = All(&[Optional(&Time), Time, Optional(&Time), Optional(&Time)]);
const GROUPS: Shape = List(&All(&[BYTE, Bytes]));
const DETAILS: Shape = Options(&[Optional(&Bytes), Optional(&Number), GROUPS]);
const WEIGHT: Shape = All(&[Number, BYTE]);
const FORMULA: Shape = Options(&[List(&WEIGHT), BYTE, BYTE]);
const FIELD: Shape = Options(&[Bytes, Choice(&[NOTHING, BYTE, NOTHING]), BYTE, Optional(&WEIGHT), Optional(&Number)]);
const SERIES: Shape = List(&Options(&[BYTE, Number, Optional(&Number)]));
const CAPS: Shape = List(&Optional(&All(&[Number, BYTE])));
const RATIOS: Shape = List(&Options(&[FIELD, BYTE, BYTE, BYTE, Number]));
#[rustfmt::skip]
const DEFINITION: Shape = Options(&[
    List(&FIELD), CAPS, BYTE, BYTE, List(&Bytes), BYTE, SERIES, SERIES, Bytes, Number,
    BYTE, Number, Number, Number, Number, Number, Number, RATIOS, BYTE, BYTE,
    List(&PERIOD),
]);
/// A list of scores begins with its length times this, plus the fields less 1.
pub const MAX_FIELDS: u64 = 16;

const GUARD: u8 = 3;
const PARK: u8 = 14;
const ROWS: u8 = 20;

pub struct Row<'a> {
    pub member: &'a [u8],
    pub piece: Piece<'a>,
}

pub enum Effect<'a> {
    /// It is about the board as a whole.
    Shared(Piece<'a>),
    /// Also about the whole board: whether its clock has leapt lately.
    Guard {
        piece: Piece<'a>,
        in_doubt: bool,
    },
    Member {
        member: &'a [u8],
        piece: Piece<'a>,
        score: Option<(u64, Piece<'a>)>,
    },
    /// An ID, an allowance or a version, which has only a hash of its member.
    Remember {
        hash: u64,
        piece: Piece<'a>,
    },
    /// Rows of an open view, in rank order; or changes to a frozen one, which alone has `gone`.
    Rows {
        view: Piece<'a>,
        gone: Option<Vec<Row<'a>>>,
        rows: Vec<Row<'a>>,
        fields: u64,
        scores: Vec<Piece<'a>>,
    },
    /// A frozen view starts as the best rows of another.
    Freeze {
        base: Piece<'a>,
        rest: Piece<'a>,
        top: u64,
    },
    Restore {
        view: Piece<'a>,
        rest: Piece<'a>,
        total: u64,
        cut: Piece<'a>,
    },
    /// It changes nothing, or only says how far a slide or a rebuild had got, which then starts again.
    Needless,
}

/// Gives the effect's number too.
pub fn read<'a>(input: &mut Reader<'a>) -> Result<(u8, Effect<'a>)> {
    let tag = input.byte()?;
    let mut shared = |shape| input.piece(shape).map(Effect::Shared);
    let effect = match tag {
        0 => shared(DEFINITION)?,
        2 => shared(SPAN)?,
        12 => shared(All(&[BYTE, Time]))?,
        13 => shared(All(&[PERIOD, SPAN]))?,
        PARK => shared(All(&[PERIOD, BYTE]))?,
        25 => shared(All(&[Bytes, Bytes]))?,
        26 => shared(All(&[VIEW, FORMULA]))?,
        27 | 31 => shared(All(&[PERIOD, REACH]))?,
        29 => shared(FORMULA)?,
        30 => shared(NOTHING)?,
        34 => shared(PERIOD)?,
        40 => shared(All(&[List(&VIEW), Number]))?,
        GUARD => {
            let piece = input.piece(All(&[Time, Optional(&SPAN), Time]))?;
            let mut start = piece.start;
            Effect::Guard { piece, in_doubt: start.number().and(start.byte())? != 0 }
        }
        6 => named(input, All(&[Optional(&Bytes), DETAILS, Optional(&Optional(&Time))]), false)?,
        28 => named(input, All(&[Optional(&Bytes), PERIOD, Number]), true)?,
        35 => named(input, All(&[Optional(&Bytes), PERIOD, GROUPS]), false)?,
        9 => {
            let Row { member, piece } = row(input, All(&[Bytes, BYTE]))?;
            Effect::Member { member, piece, score: None }
        }
        11 => {
            let piece = input.piece(All(&[BYTE, Raw(16), Number, Time]))?;
            let mut start = piece.start;
            Effect::Remember { hash: start.byte().and(start.word(8))?, piece }
        }
        17 => {
            let (base, rest) = (input.piece(VIEW)?, input.piece(All(&[VIEW, LABEL, Time]))?);
            ensure!(input.byte()? == 1, UNKNOWN);
            Effect::Freeze { base, rest, top: input.number()? }
        }
        ROWS => rows(input.piece(OPEN)?, None, input.list(|input| row(input, Bytes))?, input)?,
        21 => Effect::Restore {
            view: input.piece(VIEW)?,
            rest: input.piece(All(&[Optional(&VIEW), LABEL]))?,
            total: input.number()?,
            cut: input.piece(BYTE)?,
        },
        22 => {
            let (view, gone) = (input.piece(VIEW)?, input.list(|input| row(input, Bytes))?);
            rows(view, Some(gone), input.list(|input| row(input, All(&[Bytes, BYTE, DETAILS])))?, input)?
        }
        18 => input.piece(VIEW).map(|_| Effect::Needless)?,
        32 => input.number().map(|_| Effect::Needless)?,
        _ => bail!(UNKNOWN),
    };
    Ok((tag, effect))
}

fn row<'a>(input: &mut Reader<'a>, shape: Shape) -> Result<Row<'a>> {
    Ok(Row { member: input.clone().bytes()?, piece: input.piece(shape)? })
}

/// An effect that could leave out its member, which no saved one does.
fn named<'a>(input: &mut Reader<'a>, shape: Shape, has_score: bool) -> Result<Effect<'a>> {
    let mut start = *input;
    ensure!(start.byte()? == 1, UNKNOWN);
    let (member, piece) = (start.bytes()?, input.piece(shape)?);
    let score = has_score.then(|| scores(input, 1)).transpose()?;
    Ok(Effect::Member { member, piece, score: score.map(|(fields, scores)| (fields, scores[0])) })
}

fn rows<'a>(
    view: Piece<'a>,
    gone: Option<Vec<Row<'a>>>,
    rows: Vec<Row<'a>>,
    input: &mut Reader<'a>,
) -> Result<Effect<'a>> {
    let (fields, scores) = scores(input, rows.len())?;
    Ok(Effect::Rows { view, gone, rows, fields, scores })
}

fn scores<'a>(input: &mut Reader<'a>, count: usize) -> Result<(u64, Vec<Piece<'a>>)> {
    let size = input.number()?;
    ensure!(size / MAX_FIELDS == count as u64, UNKNOWN);
    let fields = size % MAX_FIELDS + 1;
    Ok((fields, (0..count).map(|_| input.piece(Score(fields))).collect::<Result<_>>()?))
}

/// The name that commands know a view by.
pub fn view_name(view: Piece) -> Result<Vec<u8>> {
    name(view.start, 4)
}

/// The same for the view of [`Effect::Rows`], if that is open.
pub fn open_name(view: Piece) -> Result<Vec<u8>> {
    name(view.start, 2)
}

/// The period that an effect puts out of sight, if it does.
pub fn parked(tag: u8, piece: Piece) -> Result<Option<Vec<u8>>> {
    (tag == PARK).then(|| period_name(piece.start).map(String::into_bytes)).transpose()
}

fn name(mut input: Reader, window: u8) -> Result<Vec<u8>> {
    let name = match input.byte()? {
        kind if kind == window => format!("{}:last{}", unit(&mut input)?, input.number()?),
        0 => "all".to_owned(),
        1 => period_name(input)?,
        2 => format!("all:{}", period_name(input)?),
        _ => return Ok(input.bytes()?.to_vec()),
    };
    Ok(name.into_bytes())
}

fn unit(input: &mut Reader) -> Result<&'static str> {
    ["hour", "day", "week", "month", "year"].get(usize::from(input.byte()?)).copied().context(UNKNOWN)
}

fn period_name(mut input: Reader) -> Result<String> {
    let (unit, ordinal) = (unit(&mut input)?, input.signed()?);
    let day = |days: i64| date(1970, 1, 1).checked_add(0.days().try_days(days)?);
    let date = match unit {
        "hour" => format!("{}T{:02}", day(ordinal.div_euclid(24))?, ordinal.rem_euclid(24)),
        "day" => day(ordinal)?.to_string(),
        // Week 0 has the first day of 1970 as its Thursday.
        "week" => day(ordinal.saturating_mul(7))?.strftime("%G-W%V").to_string(),
        "month" => format!("{:04}-{:02}", ordinal / 12, ordinal % 12 + 1),
        _ => format!("{ordinal:04}"),
    };
    Ok(format!("{unit}:{date}"))
}
