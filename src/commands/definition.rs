//! The words of `RANK.CREATE` and `RANK.ALTER`, read and written.

use super::args::{Args, TIES, Word};
use crate::board::{Cap, Definition, Quoted, Result, Series, fail, limits};
use crate::calendar::{Calendar, Unit};
use crate::score::{Field, Kind, MAX_FIELDS, TieBreak, Weight};

pub const TIEBREAKS: [(&str, TieBreak); 3] =
    [("first", TieBreak::First), ("last", TieBreak::Last), ("member", TieBreak::Member)];
pub const WEEK_STARTS: [(&str, bool); 2] = [("mon", false), ("sun", true)];
const DEFAULT_KEEP: u32 = 30;

pub fn name_of<T: PartialEq>(choices: &[(&'static str, T)], value: T) -> &'static str {
    choices.iter().find(|choice| choice.1 == value).map_or("", |choice| choice.0)
}

pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Int => "int",
        Kind::Decimal(_) => "decimal",
        Kind::Float => "float",
    }
}

/// Reads settings into `definition`: a default one for `RANK.CREATE`, the board's for `RANK.ALTER`.
pub struct Parser<'a, 'p> {
    args: &'p mut Args<'a>,
    definition: Definition,
    is_new: bool,
    /// What has been given of the things that come once for each name.
    given: Vec<(&'static str, Vec<u8>)>,
}

impl<'a, 'p> Parser<'a, 'p> {
    pub fn create(args: &'p mut Args<'a>) -> Result<Definition> {
        let definition = Definition { fields: Vec::new(), caps: Vec::new(), ..Definition::default() };
        let mut definition = Self { args, definition, is_new: true, given: Vec::new() }.run()?;
        if definition.fields.is_empty() {
            Definition { fields: definition.fields, caps: definition.caps, .. } = Definition::default();
        }
        if definition.alert_jump > 0 && definition.alert_top == 0 {
            fail!("ALERTJUMP needs ALERTTOP, which says what rows to watch");
        }
        Ok(definition)
    }

    pub fn alter(args: &'p mut Args<'a>, current: &Definition) -> Result<Definition> {
        Self { args, definition: current.clone(), is_new: false, given: Vec::new() }.run()
    }

    fn run(mut self) -> Result<Definition> {
        while let Some(word) = self.args.option()? {
            let (args, definition) = (&mut *self.args, &mut self.definition);
            match &*word {
                b"FIELD" => self.field()?,
                b"GROUP" => self.group()?,
                b"PERIOD" => self.series("PERIOD")?,
                b"AUTOSNAP" => self.series("AUTOSNAP")?,
                b"LATE" => definition.late = args.integer("LATE", 0..=limits::LATE_SECONDS)?,
                b"MEMBERTTL" => definition.member_ttl = args.integer("MEMBERTTL", 0..=limits::SECONDS)?,
                b"DEDUP" => definition.dedup = args.integer("DEDUP", 0..=limits::SECONDS)?,
                b"MAXLEN" => definition.max_len = args.at_least("MAXLEN", 0)?,
                b"ALERTTOP" => definition.alert_top = args.at_least("ALERTTOP", 0)?,
                b"ALERTJUMP" => definition.alert_jump = args.at_least("ALERTJUMP", 0)?,
                b"TIEBREAK" | b"TIES" | b"NOALL" | b"TZ" | b"DAYSTART" | b"WEEKSTART" if !self.is_new => {
                    return fixed(word);
                }
                b"TIEBREAK" => definition.tiebreak = args.choice("TIEBREAK", &TIEBREAKS)?,
                b"TIES" => definition.ties = args.ties()?,
                b"NOALL" => definition.has_all = false,
                b"TZ" => definition.zone = zone(args.next("the zone after TZ")?)?,
                b"DAYSTART" => definition.day_start_minutes = day_start(args.next("the time after DAYSTART")?)?,
                b"WEEKSTART" => definition.sunday_first = args.choice("WEEKSTART", &WEEK_STARTS)?,
                b"IFNOTEXISTS" if self.is_new => {}
                _ => return Err(args.unknown()),
            }
        }
        Ok(self.definition)
    }

    fn once(&mut self, what: &'static str, name: &[u8]) -> Result<()> {
        if name.len() > limits::NAME_BYTES {
            fail!("{what} name {} is past the limit of 256 bytes", Quoted(name));
        }
        if self.given.iter().any(|given| given.0 == what && given.1 == name) {
            fail!("{what} {} is given twice", Quoted(name));
        }
        self.given.push((what, name.to_vec()));
        Ok(())
    }

    fn group(&mut self) -> Result<()> {
        let name = self.args.next("the name after GROUP")?;
        self.once("GROUP", name)?;
        if self.definition.group(name).is_err() {
            if self.definition.groups.len() == limits::GROUPS {
                fail!("GROUP {} is past the limit of 8 groups", Quoted(name));
            }
            self.definition.groups.push(name.to_vec());
        }
        Ok(())
    }

    /// The index of the field that a `FIELD` clause is about.
    fn field_index(&mut self) -> Result<usize> {
        let name = self.args.next("the name after FIELD")?;
        if field_keyword(name).is_some() || matches!(&*Word::new(name), b"FIELD" | b"PER" | b"TOTAL") {
            fail!("{} is a keyword, so it cannot name a field; FIELD needs a name first", Quoted(name));
        }
        self.once("FIELD", name)?;
        let fields = &mut self.definition.fields;
        match fields.iter().position(|field| field.name == name) {
            Some(index) => Ok(index),
            None if !self.is_new => fail!("the board has no field {}, and RANK.ALTER cannot add one", Quoted(name)),
            None if fields.len() == MAX_FIELDS => fail!("FIELD {} is past the limit of 16 fields", Quoted(name)),
            None => {
                fields.push(Field::new(name, Kind::Int));
                self.definition.caps.push(None);
                Ok(fields.len() - 1)
            }
        }
    }

    fn field(&mut self) -> Result<()> {
        let index = self.field_index()?;
        let (args, field) = (&mut *self.args, &mut self.definition.fields[index]);
        let (mut given, mut cap) = (Vec::new(), None);
        while let Some(aspect) = args.peek().and_then(field_keyword) {
            let word = Word::new(args.next(aspect)?);
            if given.contains(&aspect) {
                fail!("field {} is given {aspect} twice", Quoted(&field.name));
            }
            given.push(aspect);
            match &*word {
                b"CAP" => {
                    cap = Some((
                        args.next("the amount after CAP")?,
                        if args.take("PER") { Some(args.unit("PER")?) } else { None },
                    ))
                }
                _ if !self.is_new => return fixed(word),
                b"INT" => field.kind = Kind::Int,
                b"DECIMAL" => field.kind = Kind::Decimal(args.integer("DECIMAL's digits", 0..=9)? as u8),
                b"FLOAT" => field.kind = Kind::Float,
                b"WEIGHT" => {
                    let text = args.next("the number after WEIGHT")?;
                    field.weight = Some(Weight::parse(text).or_else(|cause| fail!("WEIGHT {} {cause}", Quoted(text)))?);
                }
                order => field.ascending = order == b"ASC",
            }
        }
        // Only now is the type of the amount known.
        let Some((text, per)) = cap else {
            return if self.is_new {
                Ok(())
            } else {
                fail!("FIELD {} needs CAP, the one thing about it that can change", Quoted(&field.name))
            };
        };
        let slot = &mut self.definition.caps[index];
        *slot = match field.kind.parse(text) {
            Ok(0) => None,
            Ok(amount @ 1..) => Some(Cap { amount, per: per.or(slot.map(|cap| cap.per)).unwrap_or(Unit::Day) }),
            Ok(_) => fail!("CAP {} is negative", Quoted(text)),
            Err(cause) => fail!("CAP {} {cause}", Quoted(text)),
        };
        Ok(())
    }

    fn series(&mut self, what: &'static str) -> Result<()> {
        let unit = self.args.unit(what)?;
        self.once(what, unit.name().as_bytes())?;
        self.args.end_numbers("how many views to keep goes after KEEP")?;
        let (mut keep, mut top) = (None, None);
        loop {
            if keep.is_none() && self.args.take("KEEP") {
                keep = Some(self.args.integer("KEEP", 0..=limits::VIEWS.into())? as u32);
            } else if top.is_none() && self.args.take("TOP") {
                top = Some(self.args.at_least("TOP", u64::from(self.is_new))?);
            } else {
                break;
            }
        }
        let is_auto = what == "AUTOSNAP";
        let list = if is_auto { &mut self.definition.autosnaps } else { &mut self.definition.periods };
        let old = list.iter().position(|series| series.unit == unit).map(|index| list.remove(index));
        let keep = keep.or(old.map(|old| old.keep));
        if is_auto && (keep.is_none() || (self.is_new && keep == Some(0))) {
            fail!("AUTOSNAP needs KEEP and how many copies to keep, at least 1");
        }
        if !(is_auto && keep == Some(0)) {
            let top = top.or(old.and_then(|old| old.top)).filter(|&top| top > 0);
            list.push(Series { unit, keep: keep.unwrap_or(DEFAULT_KEEP), top });
            list.sort_by_key(|series| series.unit);
        }
        Ok(())
    }
}

/// What a keyword of the `FIELD` clause gives.
fn field_keyword(text: &[u8]) -> Option<&'static str> {
    match &*Word::new(text) {
        b"INT" | b"DECIMAL" | b"FLOAT" => Some("a type"),
        b"DESC" | b"ASC" => Some("a direction"),
        b"WEIGHT" => Some("WEIGHT"),
        b"CAP" => Some("CAP"),
        _ => None,
    }
}

fn fixed<T>(word: Word) -> Result<T> {
    fail!("RANK.ALTER cannot change {}; create a new board and import into it", String::from_utf8_lossy(&word))
}

fn zone(text: &[u8]) -> Result<String> {
    match std::str::from_utf8(text).ok().filter(|name| name.len() <= 64).and_then(Calendar::find_zone) {
        Some((_, name)) => Ok(name),
        None => fail!(
            "TZ {} is unknown; give an IANA name such as Asia/Shanghai, or an offset such as +08:00",
            Quoted(text)
        ),
    }
}

fn day_start(text: &[u8]) -> Result<u16> {
    Calendar::parse_clock(text).map_or_else(|| fail!("DAYSTART {} is not a time from 00:00 to 23:59", Quoted(text)), Ok)
}

pub fn day_start_text(definition: &Definition) -> String {
    format!("{:02}:{:02}", definition.day_start_minutes / 60, definition.day_start_minutes % 60)
}

/// The arguments of a `RANK.CREATE` that would give this definition.
pub fn arguments(definition: &Definition) -> Vec<Vec<u8>> {
    let mut words: Vec<Vec<u8>> = Vec::new();
    let mut add = |text: String, name: Option<&[u8]>| {
        words.extend(text.split(' ').map(|word| word.to_uppercase().into_bytes()).chain(name.map(<[u8]>::to_vec)));
    };
    for (field, cap) in definition.fields.iter().zip(&definition.caps) {
        add("FIELD".into(), Some(&field.name));
        let digits = if let Kind::Decimal(digits) = field.kind { format!(" {digits}") } else { String::new() };
        add(format!("{}{digits} {}", kind_name(field.kind), if field.ascending { "ASC" } else { "DESC" }), None);
        field.weight.iter().for_each(|weight| add(format!("WEIGHT {}", weight.to_text()), None));
        cap.iter().for_each(|cap| add(format!("CAP {} PER {}", field.kind.to_text(cap.amount), cap.per.name()), None));
    }
    add(
        format!("TIEBREAK {} TIES {}", name_of(&TIEBREAKS, definition.tiebreak), name_of(&TIES, definition.ties)),
        None,
    );
    definition.groups.iter().for_each(|group| add("GROUP".into(), Some(group)));
    for (what, list) in [("PERIOD", &definition.periods), ("AUTOSNAP", &definition.autosnaps)] {
        for series in list {
            add(format!("{what} {} KEEP {}", series.unit.name(), series.keep), None);
            series.top.iter().for_each(|top| add(format!("TOP {top}"), None));
        }
    }
    if !definition.has_all {
        add("NOALL".into(), None);
    }
    add("TZ".into(), Some(definition.zone.as_bytes()));
    add(
        format!("DAYSTART {} WEEKSTART {}", day_start_text(definition), name_of(&WEEK_STARTS, definition.sunday_first)),
        None,
    );
    add(format!("LATE {} DEDUP {}", definition.late, definition.dedup), None);
    let jump = if definition.alert_top > 0 { definition.alert_jump } else { 0 };
    let optional = [
        ("MEMBERTTL", definition.member_ttl),
        ("MAXLEN", definition.max_len),
        ("ALERTTOP", definition.alert_top),
        ("ALERTJUMP", jump),
    ];
    optional
        .iter()
        .filter(|setting| setting.1 > 0)
        .for_each(|(keyword, value)| add(format!("{keyword} {value}"), None));
    words
}
