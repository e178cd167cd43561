//! The words of `RANK.CREATE` and `RANK.ALTER`, read and written.

use super::args::{Args, TIES};
use super::fields::{self, NewFields, fixed};
use crate::board::{Definition, Quoted, Result, Series, fail, limits};
use crate::calendar::{Calendar, Window};
use crate::score::TieBreak;

pub const TIEBREAKS: [(&str, TieBreak); 3] =
    [("first", TieBreak::First), ("last", TieBreak::Last), ("member", TieBreak::Member)];
pub const WEEK_STARTS: [(&str, bool); 2] = [("mon", false), ("sun", true)];
const DEFAULT_KEEP: u32 = 30;

pub fn name_of<T: PartialEq>(choices: &[(&'static str, T)], value: T) -> &'static str {
    choices.iter().find(|choice| choice.1 == value).map_or("", |choice| choice.0)
}

/// Reads settings into `definition`: a default one for `RANK.CREATE`, the board's for `RANK.ALTER`.
pub struct Parser<'a, 'p> {
    args: &'p mut Args<'a>,
    definition: Definition,
    is_new: bool,
    is_rebuilding: bool,
    /// What has been given of the things that come once for each name.
    given: Vec<(&'static str, Vec<u8>)>,
    fields: NewFields<'a>,
}

impl<'a, 'p> Parser<'a, 'p> {
    pub fn create(args: &'p mut Args<'a>) -> Result<Definition> {
        let definition = Self::new(args, Definition::default(), true).run()?;
        if definition.alert_jump > 0 && definition.alert_top == 0 {
            fail!("ALERTJUMP needs ALERTTOP, which says what rows to watch");
        }
        Ok(definition)
    }

    /// The definition as it is to be, once any rebuild is over.
    pub fn alter(args: &'p mut Args<'a>, current: &Definition, is_rebuilding: bool) -> Result<Definition> {
        Self { is_rebuilding, ..Self::new(args, current.clone(), false) }.run()
    }

    fn new(args: &'p mut Args<'a>, definition: Definition, is_new: bool) -> Self {
        Self { args, definition, is_new, is_rebuilding: false, given: Vec::new(), fields: NewFields::default() }
    }

    fn run(mut self) -> Result<Definition> {
        while let Some(word) = self.args.option()? {
            let (args, definition) = (&mut *self.args, &mut self.definition);
            match &*word {
                b"FIELD" => self.field()?,
                b"GROUP" => self.group()?,
                b"ROLLING" => self.window()?,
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
        self.fields.finish(&mut self.definition)?;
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
        if self.args.take("TOTALS") {
            self.change_formula()?;
            let bit = 1 << self.definition.group(name)?;
            let is_off = !self.is_new && self.args.take("OFF");
            self.definition.totals = self.definition.totals & !bit | if is_off { 0 } else { bit };
        }
        Ok(())
    }

    fn change_formula(&self) -> Result<()> {
        if self.is_rebuilding {
            fail!("the board is still rebuilding for the last WEIGHT or TOTALS; wait until RANK.INFO has rebuilding 0");
        }
        Ok(())
    }

    fn window(&mut self) -> Result<()> {
        let len = self.args.integer("ROLLING", u64::from(*Window::LENS.start())..=u64::from(*Window::LENS.end()))?;
        let window = Window { len: len as u16, unit: self.args.unit("ROLLING")? };
        self.once("ROLLING", window.name().as_bytes())?;
        if !self.is_new && self.args.take("OFF") {
            self.definition.windows.retain(|other| *other != window);
        } else if !self.definition.windows.contains(&window) {
            self.definition.windows.push(window);
        }
        // Each may take the place of another, and no sound command has more.
        if self.given.iter().filter(|given| given.0 == "ROLLING").count() > 2 * limits::WINDOWS {
            fail!("the limit is 4 different ROLLING windows");
        }
        Ok(())
    }

    fn field(&mut self) -> Result<()> {
        let name = self.args.next("the name after FIELD")?;
        self.once("FIELD", name)?;
        if self.is_new {
            return self.fields.read(name, self.args);
        }
        let has_weight = fields::alter(&mut self.definition, name, self.args)?;
        if has_weight { self.change_formula() } else { Ok(()) }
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
    let mut words = fields::arguments(definition);
    let mut add = |text: String, name: Option<&[u8]>| {
        words.extend(text.split(' ').map(|word| word.to_uppercase().into_bytes()).chain(name.map(<[u8]>::to_vec)));
    };
    add(
        format!("TIEBREAK {} TIES {}", name_of(&TIEBREAKS, definition.tiebreak), name_of(&TIES, definition.ties)),
        None,
    );
    for (dimension, group) in definition.groups.iter().enumerate() {
        add("GROUP".into(), Some(group));
        definition.has_totals(dimension).then(|| add("TOTALS".into(), None));
    }
    definition.windows.iter().for_each(|window| add(format!("ROLLING {} {}", window.len, window.unit.name()), None));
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
