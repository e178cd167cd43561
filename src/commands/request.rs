//! The arguments of `RANK.INCR` and `RANK.SET`, and of their batch forms.

use smallvec::SmallVec;

use super::args::{Args, Word};
use crate::board::{Condition, Deadline, FieldChange, Quoted, Result, Rules, Settings, ViewId, ViewName, fail, limits};
use crate::calendar::{MILLISECOND, SECOND};
use crate::score::Field;

/// The arguments of a write, after its members.
#[derive(Default)]
pub struct Request<'a> {
    /// One for each field of each member.
    pub changes: SmallVec<[FieldChange; 4]>,
    pub rules: Rules<'a>,
    pub view: ViewName,
    pub at: Option<i64>,
}

fn is_option(text: &[u8]) -> bool {
    const OPTIONS: &str = "FIELDS SET NX XX IFEQ VERSION ID AT VIEW META IN EX PX KEEPTTL PERSIST NOPARTIAL BEST ALLVIEWS NOMKBOARD AMEND";
    OPTIONS.split(' ').any(|option| text.eq_ignore_ascii_case(option.as_bytes()))
}

fn has_several_views(settings: &Settings) -> bool {
    usize::from(settings.has_all) + settings.periods.len() > 1
}

#[inline(always)]
fn change(args: &mut Args, field: &Field, adds: bool) -> Result<FieldChange> {
    if adds { args.value(field).map(FieldChange::Add) } else { args.value_to_set(field).map(FieldChange::Set) }
}

impl<'a> Request<'a> {
    /// Reads what follows the member of `RANK.INCR` (`adds`) or `RANK.SET`.
    #[inline(always)]
    pub fn parse_one(&mut self, args: &mut Args<'a>, settings: &Settings, adds: bool) -> Result<()> {
        let mut plain = 0;
        for field in &settings.fields {
            let is_value = args.at_number() || args.peek().is_some_and(|next| !is_option(next));
            self.changes.push(if is_value { change(args, field, adds)? } else { FieldChange::Keep });
            plain += usize::from(is_value);
        }
        args.end_values()?;
        while let Some(word) = args.option()? {
            match &*word {
                b"FIELDS" if plain > 0 => fail!("FIELDS cannot follow plain values; name every field, or none"),
                b"FIELDS" => {
                    let count = args.integer("the number of FIELDS", 1..=settings.fields.len() as u64)?;
                    (0..count).try_for_each(|_| self.named_value(args, settings, adds))?;
                }
                b"SET" if adds => self.named_value(args, settings, false)?,
                _ => self.single_option(word, args, settings, adds)?,
            }
        }
        if adds && plain == 0 && !args.has("FIELDS") {
            fail!("RANK.INCR needs a value to add after the member");
        }
        if self.rules.best && self.changes.contains(&FieldChange::Keep) {
            fail!("BEST needs a value for every field, as it compares whole scores");
        }
        if !adds && self.changes.iter().all(|change| *change == FieldChange::Keep) {
            self.changes.clear();
        }
        self.check(args, settings, adds)
    }

    fn named_value(&mut self, args: &mut Args, settings: &Settings, adds: bool) -> Result<()> {
        let name = args.next("a field's name after FIELDS or SET")?;
        let Some(index) = settings.fields.iter().position(|field| field.name == name) else {
            if settings.ratios.iter().any(|ratio| ratio.field.name == name) {
                fail!("field {} is a RATIO, which the board computes; write to its two fields", Quoted(name));
            }
            fail!("the board has no field {}; RANK.INFO lists its fields", Quoted(name));
        };
        if std::mem::replace(&mut self.changes[index], change(args, &settings.fields[index], adds)?)
            != FieldChange::Keep
        {
            fail!("field {} is given twice; a write either adds to a field or sets it", Quoted(name));
        }
        Ok(())
    }

    fn single_option(&mut self, word: Word, args: &mut Args<'a>, settings: &Settings, adds: bool) -> Result<()> {
        let rules = &mut self.rules;
        match &*word {
            b"NX" => rules.condition = Condition::IfAbsent,
            b"IFEQ" => rules.if_equal = Some(args.if_equal(&settings.schema)?),
            b"VERSION" => rules.version = Some(args.at_least("VERSION", 1)?),
            b"ID" => rules.id = Some(args.bytes("ID", limits::MEMBER_BYTES)?),
            b"META" => rules.meta = Some(args.bytes("META", limits::META_BYTES)?),
            b"IN" => {
                let name = args.next("the group after IN")?;
                let dimension = settings.group(name)? as u8;
                if rules.groups.iter().any(|group| group.0 == dimension) {
                    fail!("IN {} is given twice", Quoted(name));
                }
                rules.groups.push((dimension, args.bytes("a group's value", limits::MEMBER_BYTES)?));
            }
            b"EX" => rules.deadline = Deadline::After(args.duration("EX", SECOND)?),
            b"PX" => rules.deadline = Deadline::After(args.duration("PX", MILLISECOND)?),
            b"PERSIST" => rules.deadline = Deadline::Persist,
            b"NOPARTIAL" if adds => rules.no_partial = true,
            _ => self.shared_option(word, args, adds)?,
        }
        Ok(())
    }

    /// The options that batches take too.
    fn shared_option(&mut self, word: Word, args: &mut Args, adds: bool) -> Result<()> {
        match &*word {
            b"NX" if !adds => self.rules.condition = Condition::IfAbsent,
            b"XX" => self.rules.condition = Condition::IfPresent,
            b"KEEPTTL" => self.rules.deadline = Deadline::Keep,
            b"AT" => self.at = Some(args.time()?),
            b"VIEW" => self.view = args.view()?,
            b"BEST" if !adds => self.rules.best = true,
            b"ALLVIEWS" if !adds => {}
            b"NOMKBOARD" => {}
            b"AMEND" => self.rules.amend = true,
            _ => return Err(args.unknown()),
        }
        Ok(())
    }

    #[inline(always)]
    fn check(&self, args: &Args, settings: &Settings, adds: bool) -> Result<()> {
        args.exclusive(&["NX", "XX"])?;
        args.exclusive(&["EX", "PX", "KEEPTTL", "PERSIST"])?;
        args.exclusive(&["BEST", "ALLVIEWS"])?;
        args.exclusive(&["VIEW", "ALLVIEWS"])?;
        if !settings.windows.is_empty()
            && matches!(self.view, ViewName::Default | ViewName::Fixed(ViewId::Window(_)))
            && self.changes.iter().any(|change| matches!(change, FieldChange::Set(_)))
        {
            fail!("only increments reach a ROLLING window, so setting a value needs a VIEW that names another view");
        }
        if !adds
            && has_several_views(settings)
            && !self.changes.is_empty()
            && !["VIEW", "BEST", "ALLVIEWS"].iter().any(|option| args.has(option))
        {
            fail!("the board has several kinds of view, so setting a score needs VIEW, BEST or ALLVIEWS");
        }
        Ok(())
    }

    /// Reads a batch from its count on. Returns its members.
    pub fn parse_many(&mut self, args: &mut Args<'a>, settings: &Settings, adds: bool) -> Result<Vec<&'a [u8]>> {
        let count = args.list_len(1 + settings.fields.len())?;
        let mut members = Vec::with_capacity(count);
        self.changes.reserve(count * settings.fields.len());
        for _ in 0..count {
            members.push(args.member()?);
            for field in &settings.fields {
                self.changes.push(change(args, field, adds)?);
            }
        }
        args.end_numbers("the number after the key says how many members follow, each with a value for each field")?;
        while let Some(word) = args.option()? {
            self.shared_option(word, args, adds)?;
        }
        self.check(args, settings, adds)?;
        Ok(members)
    }
}
